//! The error of `lad` over the whole unit ball of x: supₓ E Δₙ beside E supₓ Δₙ.

use anyhow::Result;
use ospdca_plot::{Axis, Color, Figure, Panel, Series};
use serde::Serialize;
use subdiff_saa::families::{Family, Lad};
use subdiff_saa::rand::RngExt;
use subdiff_saa::rand_distr::StandardNormal;
use subdiff_saa::sets::{Ball, Segment};
use subdiff_saa::vector::dot;
use subdiff_saa::{ConvexSet, Estimate, RandomFunction, Region, Slope, Stream};

use super::options::{Options, sort_distinct};
use super::series::with_error_bars;
use crate::report;

/// The dimension, which is low enough for a derivative-free search over x.
const D: usize = 8;
/// Every x that is tried costs a pass over the sample, so the grid's larger sizes are left out.
const MAX_SAMPLE_SIZE: usize = 4096;
const QUANTITIES: [&str; 2] = ["sup of mean", "mean of sup"];

type Vector = [f64; D];

/// A line of `suprema.csv`.
#[derive(Serialize)]
pub struct SupremumRecord {
    quantity: &'static str,
    d: usize,
    n: usize,
    replicates: usize,
    mean: f64,
    stderr: f64,
}

fn draw_on_sphere(rng: &mut Stream) -> Vector {
    let normals: Vector = std::array::from_fn(|_| rng.sample(StandardNormal));
    let factor = (D as f64 / dot(&normals, &normals)).sqrt();
    normals.map(|normal| factor * normal)
}

/// ∂|a·x|, which is one end of [−a, a] unless a·x = 0.
fn subdifferential(x: &[f64], a: &Vector) -> subdiff_saa::Result<Segment> {
    let product = dot(a, x);
    let [low, high] = if product == 0.0 { [-1.0, 1.0] } else { [product.signum(); 2] };
    Segment::new(a.map(|a| low * a), a.map(|a| high * a))
}

/// The two quantities at each sample size.
pub fn measure(options: &Options) -> Result<Vec<[SupremumRecord; 2]>> {
    let function = RandomFunction::new(draw_on_sphere, subdifferential);
    // E |a·x| is a multiple of ‖x‖. Its subdifferential is a ball at 0, and elsewhere a point of it.
    let at_kink = Lad::new(D)?.expectation()?;
    let expectation = |x: &[f64]| match x == [0.0; D] {
        true => Ok(at_kink.clone()),
        false => Ball::new(at_kink.support(x)?.point, 0.0),
    };
    let study = options.to_study(32);
    let region = Region::ball([0.0; D], 1.0)?;
    let rows = |n: usize| {
        let suprema = study.measure_over(&function, expectation, &region, n)?;
        let means = [suprema.sup_of_mean.mean(), suprema.mean_of_sup.mean()];
        Ok(std::array::from_fn(|k| {
            let Estimate { value: mean, stderr, samples: replicates } = means[k];
            SupremumRecord { quantity: QUANTITIES[k], d: D, n, replicates, mean, stderr }
        }))
    };
    sort_distinct(options.sizes.iter().map(|&n| n.min(MAX_SAMPLE_SIZE)))
        .into_iter()
        .map(rows)
        .collect()
}

fn extract_curve(rows: &[[SupremumRecord; 2]], quantity: usize) -> Vec<(f64, Estimate)> {
    let point = |row: &SupremumRecord| {
        (row.n as f64, Estimate { value: row.mean, stderr: row.stderr, samples: row.replicates })
    };
    rows.iter().map(|pair| point(&pair[quantity])).collect()
}

pub fn format_table(rows: &[[SupremumRecord; 2]]) -> String {
    let line = |quantity: usize| {
        let curve = extract_curve(rows, quantity);
        let constants = curve.iter().map(|(n, mean)| mean.value / (D as f64 / n).sqrt());
        let constant = constants.sum::<f64>() / curve.len() as f64;
        let slope = super::rate_check::format_slope(Slope::fit(&[curve], 0.95).ok());
        [QUANTITIES[quantity].into(), slope, format!("{constant:.2}")]
    };
    report::format_table(
        ["lad over x, lower bounds", "slope in n", "over √(d/n)"],
        [0, 1].map(line),
    )
}

pub fn draw_figure(rows: &[[SupremumRecord; 2]]) -> Figure {
    let measured =
        |quantity| with_error_bars(Series::line, extract_curve(rows, quantity).into_iter());
    let guide = |power: f64| {
        let sizes = rows.iter().map(|[row, _]| row.n as f64);
        Series::line(sizes.map(|n| (n, (D as f64 / n).powf(power)))).dashed()
    };
    let title = format!("lad over the unit ball of x, d = {D}");
    Figure::new([Panel::new(
        title,
        Axis::log2("samples n"),
        Axis::log("lower bound from a search"),
    )
    .with(measured(0).label("sup over x of E Δₙ"))
    .with(measured(1).label("E of sup over x of Δₙ"))
    .with(guide(0.25).color(Color::Black).label("(d/n)^¼"))
    .with(guide(0.5).color(Color::Gray).label("√(d/n)"))])
}
