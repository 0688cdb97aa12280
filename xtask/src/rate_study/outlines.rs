//! A picture of the averaged set of `lad` closing on its expectation, in the plane.

use std::f64::consts::TAU;

use anyhow::Result;
use ospdca_plot::{Axis, Color, Figure, Panel, Series};
use subdiff_saa::families::{Family, Lad};
use subdiff_saa::rand::SeedableRng;
use subdiff_saa::{ConvexSet, RandomSet, Stream, hausdorff};

fn boundary_point(set: &impl ConvexSet, u: &[f64]) -> Result<(f64, f64)> {
    let point = set.support(u)?.point;
    Ok((point[0], point[1]))
}

/// The boundary of a set in the plane, as a closed path.
pub fn trace_outline(set: &impl ConvexSet) -> Result<Vec<(f64, f64)>> {
    let directions = (0..=720).map(|k| (TAU * f64::from(k) / 720.0).sin_cos());
    directions.map(|(y, x)| boundary_point(set, &[x, y])).collect()
}

pub fn draw_figure(seed: u64) -> Result<Figure> {
    let family = Lad::new(2)?;
    let expectation = family.expectation()?;
    let panel = |n: usize| -> Result<Panel> {
        // Each sample starts with the one before it.
        let average = family.average(n, &mut Stream::seed_from_u64(seed))?;
        let distance = hausdorff(&average, &expectation)?;
        let u = &distance.direction;
        // The gap between the two supporting lines, set where it touches the expectation.
        let (x, y) = boundary_point(&expectation, u)?;
        let gap = average.support(u)?.value - expectation.support(u)?.value;
        let witness = Series::line([(x, y), (x + gap * u[0], y + gap * u[1])]);
        let title = format!("lad, n = {n}: Δₙ = {:.3}", distance.value);
        // Two corners that give the panels the same axes.
        let axis_limit = 1.2;
        Ok(Panel::new(title, Axis::linear("s₁"), Axis::linear("s₂"))
            .equal_scales()
            .including((-axis_limit, -axis_limit))
            .including((axis_limit, axis_limit))
            .with(
                Series::polygon(trace_outline(&expectation)?)
                    .dashed()
                    .color(Color::Gray)
                    .label("expectation"),
            )
            .with(Series::polygon(trace_outline(&average)?).label("average"))
            .with(witness.label("Δₙ")))
    };
    Ok(Figure::new([3, 12, 384].map(panel).into_iter().collect::<Result<Vec<_>>>()?))
}
