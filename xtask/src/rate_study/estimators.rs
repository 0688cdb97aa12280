//! How much of the distance plain sampling and the refined search find, on the same samples.

use std::iter::zip;

use anyhow::Result;
use ospdca_plot::{Axis, Color, Figure, Panel, Series};
use serde::Serialize;
use subdiff_saa::families::{Family, Lad, WeightedL1};
use subdiff_saa::{Estimate, Estimator, Expectation, SamplingError, Study};

use super::options::{Options, sort_distinct};
use super::series::{find_min, with_error_bars};
use crate::report;

/// The directions of the plain sampling baseline: 32 times those of the default search.
const SAMPLED_DIRECTIONS: usize = 4096;

/// A line of `estimators.csv`.
#[derive(Serialize)]
pub struct EstimatorRecord {
    family: &'static str,
    d: usize,
    n: usize,
    replicates: usize,
    estimator: &'static str,
    mean: f64,
    stderr: f64,
    /// The mean and the minimum, over the replicates, of the ratio to the reference.
    #[serde(rename = "share")]
    mean_ratio: f64,
    #[serde(rename = "worst_share")]
    min_ratio: f64,
}

/// The refined search, plain sampling and the reference, at one dimension.
type Comparison = [EstimatorRecord; 3];

/// `box` against its closed form, and `lad` against a search with 50 times the effort.
pub fn compare(options: &Options) -> Result<Vec<Comparison>> {
    let dims = |family, extra: &[usize]| match options.includes(family) {
        true => sort_distinct(options.dims.iter().chain(extra).copied()),
        false => Vec::new(),
    };
    let box_dims = dims("box", &[3, 200]);
    let lad_dims = dims("lad", &[3]);
    let progress = report::create_progress_bar("estimators", lad_dims.iter().sum::<usize>() as u64);
    let n = options.supplementary_sample_size();
    let mut rows = Vec::new();
    for d in box_dims {
        let family = WeightedL1::new(d)?;
        let study = options.to_study(32);
        let exact = study.measure_family(&family, n)?;
        rows.push(compare_at_dimension(("box", &family), study, n, ("exact", &exact))?);
    }
    for d in lad_dims {
        let family = Lad::new(d)?;
        let study = Study { replicates: 8, ..options.to_study(8) };
        let default = Estimator::default();
        let estimator = Estimator {
            directions: 50 * default.directions,
            starts: 10 * default.starts,
            steps: 5 * default.steps,
            ..default
        };
        let best = Study { estimator, ..study }.measure_family(&family, n)?;
        rows.push(compare_at_dimension(
            ("lad", &family),
            study,
            n,
            ("50 times the effort", &best),
        )?);
        progress.inc(d as u64);
    }
    Ok(rows)
}

fn compare_at_dimension(
    (name, family): (&'static str, &impl Family),
    study: Study,
    n: usize,
    (reference, best): (&'static str, &SamplingError),
) -> Result<Comparison> {
    let row = |estimator, actual: &SamplingError| {
        // In one dimension `lad` has no error at all, only rounding.
        let ratio = |(actual, &best): (&f64, &f64)| if best < 1e-12 { 1.0 } else { actual / best };
        let ratios = || zip(&actual.draws, &best.draws).map(ratio);
        let Estimate { value: mean, stderr, .. } = actual.mean();
        let d = family.dim();
        let replicates = study.replicates;
        let mean_ratio = ratios().sum::<f64>() / replicates as f64;
        let min_ratio = find_min(ratios());
        EstimatorRecord {
            family: name,
            d,
            n,
            replicates,
            estimator,
            mean,
            stderr,
            mean_ratio,
            min_ratio,
        }
    };
    let expectation = Expectation::exact(family.expectation()?);
    let measure = |estimator| Study { estimator, ..study }.measure(family, &expectation, n);
    // With no bracket, so that low dimensions test the search too.
    let refined = measure(Estimator { bracket: None, ..study.estimator })?;
    let sampled = measure(Estimator::sampling(SAMPLED_DIRECTIONS))?;
    Ok([row("refined", &refined), row("sampled", &sampled), row(reference, best)])
}

fn group_by_family(comparisons: &[Comparison]) -> impl Iterator<Item = &[Comparison]> {
    comparisons.chunk_by(|a, b| a[0].family == b[0].family)
}

pub fn format_table(comparisons: &[Comparison]) -> String {
    let line = |comparisons: &[Comparison]| {
        let [refined, sampled] = [0, 1].map(|estimator_index| {
            format!(
                "{:.3}%",
                100.0 * find_min(comparisons.iter().map(|rows| rows[estimator_index].mean_ratio))
            )
        });
        let EstimatorRecord { family, d, estimator: reference, .. } =
            comparisons[comparisons.len() - 1][2];
        [family.into(), d.to_string(), reference.into(), sampled, refined]
    };
    let header = ["family", "d up to", "reference", "sampled, worst d", "refined, worst d"];
    report::format_table(header, group_by_family(comparisons).map(line))
}

pub fn draw_figure(comparisons: &[Comparison]) -> Figure {
    Figure::new(group_by_family(comparisons).map(|comparisons| {
        let points = |estimator_index: usize| {
            let rows = comparisons.iter().map(move |rows| &rows[estimator_index]);
            rows.map(|row| (row.d as f64, Estimate { stderr: row.stderr, ..row.mean.into() }))
        };
        let EstimatorRecord { family, n, estimator: reference, .. } = comparisons[0][2];
        let sampled = format!("{SAMPLED_DIRECTIONS} sampled directions");
        let best = Series::line(points(2).map(|(d, mean)| (d, mean.value)));
        Panel::new(format!("{family}, n = {n}"), Axis::log2("dimension d"), Axis::log("mean Δₙ"))
            .with(with_error_bars(Series::line, points(0)).label("refined by ascent"))
            .with(with_error_bars(Series::line, points(1)).label(sampled))
            .with(best.dashed().color(Color::Black).label(reference))
    }))
}
