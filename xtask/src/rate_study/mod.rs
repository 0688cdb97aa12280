//! `cargo xtask rate-study`: the sampling error of subdifferentials against the √(d/n) theorem.

mod estimators;
mod families;
mod grid;
mod kinks;
mod options;
mod outlines;
mod plots;
mod rate_check;
mod selectors;
mod series;
mod suprema;
pub mod time_search;

use anyhow::{Result, ensure};
use rayon::prelude::*;

use crate::report;
use families::{FAMILIES, NamedFamily};
pub use options::Options;
use options::find_max;

/// The limit on n × d. Each thread holds one sample at 12 bytes a value, so this is 3 GiB.
const MAX_SAMPLE_VALUE_COUNT: usize = 1 << 28;

pub fn run(options: &Options) -> Result<()> {
    let selected: Vec<_> = FAMILIES.iter().filter(|family| options.includes(family.name)).collect();
    run_families(&selected, options)
}

fn run_families(families: &[&NamedFamily], options: &Options) -> Result<()> {
    let d = find_max(&options.dims);
    let n = find_max(&options.sizes);
    let out = &options.out;
    ensure!(
        d.saturating_mul(n) <= MAX_SAMPLE_VALUE_COUNT,
        "d = {d} with n = {n} is too large: keep d·n within {MAX_SAMPLE_VALUE_COUNT}"
    );
    report::create_directory(out)?;

    let cells = grid::measure(families, options)?;
    let rate_checks: Vec<_> =
        grid::group_by_family(&cells).map(rate_check::RateCheck::from_cells).collect();
    report::write_csv(&out.join("rates.csv"), &cells)?;
    rate_check::write_slopes(&out.join("slopes.csv"), &rate_checks)?;
    let mut figures = plots::draw_figures(&cells);

    let comparisons = estimators::compare(options)?;
    if !comparisons.is_empty() {
        report::write_csv(&out.join("estimators.csv"), comparisons.as_flattened())?;
        figures.push(("rate-estimators", estimators::draw_figure(&comparisons)));
        println!("{}", estimators::format_table(&comparisons));
    }
    if options.includes("box") {
        let sweep = kinks::sweep(options)?;
        report::write_csv(&out.join("kinks.csv"), &sweep)?;
        figures.push(("rate-kinks", kinks::draw_figure(&sweep)));
    }
    if options.includes("lad") {
        figures.push(("rate-sets", outlines::draw_figure(options.seed)?));
        figures.push(("rate-selectors", selectors::draw_figure(options.seed)?));
        let rows = suprema::measure(options)?;
        report::write_csv(&out.join("suprema.csv"), rows.as_flattened())?;
        figures.push(("rate-suprema", suprema::draw_figure(&rows)));
        println!("{}", suprema::format_table(&rows));
    }
    figures.par_iter().try_for_each(|(name, figure)| report::write_figure(out, name, figure))?;

    println!(
        "{}\nTables and plots are in {}",
        rate_check::format_table(&rate_checks),
        out.display()
    );
    let failures: Vec<_> =
        rate_checks.iter().flat_map(|rate_check| rate_check.list_failures()).collect();
    ensure!(failures.is_empty(), "the study failed these checks:\n  {}", failures.join("\n  "));
    Ok(())
}

#[cfg(test)]
mod tests;
