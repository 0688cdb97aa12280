//! The regression's accuracy: recovery of planted coefficients, coverage of its confidence intervals,
//! and cross-validated error on data files.

mod coverage;
mod cross_validation;
mod dataset;
mod planted;
mod recovery;
mod streams;

use anyhow::Result;
use clap::ValueEnum;

#[derive(clap::Args)]
pub struct Options {
    /// Runs for each case of recovery; the other studies scale their runs with it
    #[arg(long = "runs", value_name = "RUNS", default_value_t = 40)]
    run_count: u64,
    /// Studies to run, separated by commas [default: all]
    #[arg(long = "parts", value_name = "STUDY", value_delimiter = ',')]
    studies: Vec<Study>,
    /// Instead, cross-validate on files, each given as FILE[:TARGET[:DROP,..]]
    files: Vec<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Study {
    /// The default fit's support and error, relative to an oracle that knows the support
    Recovery,
    /// Its error with corrupted features, relative to its fit to the clean rows
    LeverageOutliers,
    /// Both streaming methods on a million stationary rows, and tracking under linear drift
    Streams,
    /// The coverage of 95% confidence intervals
    Coverage,
}

pub fn run(Options { run_count, studies, files }: &Options) -> Result<()> {
    if !files.is_empty() {
        print!("{}", cross_validation::tabulate_errors(files)?);
        return Ok(());
    }
    for study in if studies.is_empty() { Study::value_variants() } else { &studies[..] } {
        let table = match study {
            Study::Recovery => recovery::tabulate_recovery(*run_count),
            Study::LeverageOutliers => recovery::tabulate_leverage_outliers(*run_count),
            Study::Streams => streams::tabulate_streams(*run_count),
            Study::Coverage => coverage::tabulate_coverage(*run_count),
        };
        println!("{}", table?);
    }
    Ok(())
}
