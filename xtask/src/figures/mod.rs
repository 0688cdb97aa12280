//! `cargo xtask figures`: the paper's experiments, as CSV records and the plots drawn from them.

mod methods;
mod options;
mod pca_data;
mod pca_estimators;
mod pca_report;
mod pca_sampling;
mod plots;
mod summary;
#[cfg(test)]
mod tests;
mod traces;

use anyhow::Result;

pub use self::options::Options;
use crate::report;

pub fn run(options: &Options) -> Result<()> {
    report::create_directory(&options.output_directory)?;
    pca_report::run_pca_experiments(&options.output_directory, options.seed_count)?;
    run_regression_experiments(options)
}

fn run_regression_experiments(options: &Options) -> Result<()> {
    let groups = traces::run_all_methods(options)?;
    let records = groups.iter().flat_map(|group| &group.traces).flat_map(|trace| &trace.records);
    report::write_csv(&options.output_directory.join("regression.csv"), records)?;
    for (name, figure) in plots::build_figures(&groups) {
        report::write_figure(&options.output_directory, name, &figure)?;
    }
    println!("{}", summary::format_tables(&groups));
    println!("Tables and plots are in {}", options.output_directory.display());
    Ok(())
}
