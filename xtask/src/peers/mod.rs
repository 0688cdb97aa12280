//! `cargo xtask peers`: speed relative to other software, on the same data.
//!
//! The scripts in `xtask/peers` make the data, run both sides and check the results. This module
//! installs what they need, and reports the rows that they print.

mod results;
mod setup;
pub mod time_fit;

use std::io::{BufRead, BufReader};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::Stdio;

use anyhow::{Result, ensure};
use clap::ValueEnum;

use crate::report;
use results::Comparison;
use setup::Peers;

#[derive(clap::Args)]
pub struct Options {
    /// Directory for the tables and the plot
    #[arg(long, value_name = "DIR", default_value = "out/peers")]
    out: PathBuf,
    /// Jobs to run, separated by commas [default: all]
    #[arg(long, value_name = "JOB", value_delimiter = ',')]
    jobs: Vec<Job>,
    /// Use a tenth of the rows, and a few of the steps and real tables; the targets are for the full sizes
    #[arg(long)]
    quick: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Job {
    /// One proximal step beside ReHLine
    Step,
    /// The unpenalised fit beside quantreg
    Exact,
    /// The fit of a category with many levels beside quantreg's sparse solver
    Indicators,
    /// A fit with standard errors beside quantreg and pyfixest
    Errors,
    /// 99 quantiles beside quantreg
    Quantiles,
    /// The default fit beside conquer
    Default,
    /// The default fit of many moderate effects beside the unpenalised one
    ManyEffects,
    /// The default fit of data with bad leverage points beside lmrob
    Contaminated,
    /// The default fit of real tables beside LassoCV
    Real,
    /// The default fit of a sparse table beside LassoCV and skglm
    Sparse,
    /// Both streamed regressions beside SGDRegressor
    Stream,
    /// A streamed fit of a CSV file beside polars reading it
    Csv,
    /// PCA in memory beside scikit-learn
    Pca,
    /// Online PCA beside IncrementalPCA
    OnlinePca,
    /// Robust PCA beside PcaHubert
    RobustPca,
    /// PCA of a sparse table beside scikit-learn
    SparsePca,
    /// The Hausdorff search beside NumPy
    Search,
    /// Large fits on two threads beside one
    Threads,
}

impl Job {
    fn needs_r(self) -> bool {
        use Job::*;
        matches!(self, Exact | Indicators | Errors | Quantiles | Default | Contaminated | RobustPca)
    }
}

pub fn run(options: &Options) -> Result<()> {
    report::create_directory(&options.out)?;
    let threads = read_thread_count()?;
    let peers = Peers::install(threads, options.quick)?;
    let size = if options.quick { ", at the quick sizes" } else { "" };
    let mut notes = vec![
        format!(
            "Measured on {}{size}. Threads for each side: {threads}.",
            setup::describe_hardware()?
        ),
        format!("Versions: {}.", peers.versions()?),
    ];

    let mut comparisons = Vec::new();
    let mut failures = 0;
    for job in if options.jobs.is_empty() { Job::value_variants() } else { &options.jobs } {
        let value = job.to_possible_value().expect("no job is hidden");
        let name = value.get_name();
        if job.needs_r() && !peers.has_r() {
            notes.push(format!("`{name}` was skipped: it needs the R packages in fits.R."));
        } else if let Err(error) = measure(&peers, name, &mut comparisons) {
            notes.push(format!("`{name}` failed: {error:#}."));
            failures += 1;
        }
    }

    let page = results::format_markdown(&notes, &comparisons);
    print!("{page}");
    std::fs::write(options.out.join("peers.md"), page)?;
    report::write_csv(
        &options.out.join("peers.csv"),
        comparisons.iter().map(Comparison::to_record),
    )?;
    if let Some(figure) = results::draw_figure(&comparisons) {
        report::write_figure(&options.out, "peers", &figure)?;
    }
    eprintln!("the results are in {}", options.out.display());
    ensure!(failures == 0, "{failures} of the jobs failed");
    Ok(())
}

fn read_thread_count() -> Result<NonZeroUsize> {
    let text = std::env::var("RAYON_NUM_THREADS").unwrap_or_else(|_| "1".into());
    text.parse().map_err(|_| anyhow::anyhow!("RAYON_NUM_THREADS is {text:?}; give 1 or more"))
}

fn measure(peers: &Peers, job: &str, comparisons: &mut Vec<Comparison>) -> Result<()> {
    let mut child = peers.script(job).stdout(Stdio::piped()).spawn()?;
    for line in BufReader::new(child.stdout.take().expect("it is piped")).lines() {
        let comparison: Comparison = serde_json::from_str(&line?)?;
        eprintln!("{comparison}");
        comparisons.push(comparison);
    }
    let status = child.wait()?;
    ensure!(status.success(), "its script ended with {status}");
    Ok(())
}
