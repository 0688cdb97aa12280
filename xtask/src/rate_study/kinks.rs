//! The theorem is a supremum over x, so this moves the x of `box` from smooth to fully kinked.

use anyhow::Result;
use ospdca_plot::{Axis, Color, Figure, Panel, Series};
use serde::Serialize;
use subdiff_saa::Estimate;
use subdiff_saa::families::{Family, WeightedL1};

use super::options::{Options, find_max, sort_distinct};
use super::series::with_error_bars;

/// A line of `kinks.csv`.
#[derive(Serialize)]
pub struct KinkRecord {
    d: usize,
    kinks: usize,
    n: usize,
    mean: f64,
    stderr: f64,
}

pub fn sweep(options: &Options) -> Result<Vec<KinkRecord>> {
    let study = options.to_study(200);
    let n = options.supplementary_sample_size().min(1024);
    let max_dim = find_max(&options.dims);
    let mut rows = Vec::new();
    for d in sort_distinct([16, 4, 1].map(|part| max_dim.div_ceil(part))) {
        for kinks in sort_distinct((0..=8).map(|eighths| d * eighths / 8)) {
            let mean = study.measure_family(&WeightedL1::new(d)?.with_kinks(kinks)?, n)?.mean();
            rows.push(KinkRecord { d, kinks, n, mean: mean.value, stderr: mean.stderr });
        }
    }
    Ok(rows)
}

pub fn draw_figure(rows: &[KinkRecord]) -> Figure {
    let point = |row: &KinkRecord| {
        let rate = (row.d as f64 / row.n as f64).sqrt();
        let constant = Estimate { stderr: row.stderr / rate, ..(row.mean / rate).into() };
        (row.kinks as f64 / row.d as f64, constant)
    };
    let curves = rows.chunk_by(|a, b| a.d == b.d).map(|rows| {
        with_error_bars(Series::line, rows.iter().map(point)).label(format!("d = {}", rows[0].d))
    });
    // Each coordinate has variance 1/(3n), and half of the kinked ones count.
    let limit = (0..=20).map(|k| f64::from(k) / 20.0).map(|p| (p, ((1.0 - p / 2.0) / 3.0).sqrt()));
    let title = format!("box, from smooth to fully kinked, n = {}", rows[0].n);
    let x = Axis::linear("fraction p of the coordinates of x that are 0");
    Figure::new([Panel::new(title, x, Axis::linear("mean Δₙ / √(d/n)")).with_all(curves).with(
        Series::line(limit).dashed().color(Color::Gray).label("large-d limit √((1 − p/2)/3)"),
    )])
}
