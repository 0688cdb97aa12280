//! The figure of the `selectors` example of `subdiff-saa`.

#[path = "../../../crates/subdiff-saa/examples/selectors/trial.rs"]
mod trial;

use anyhow::Result;
use ospdca_plot::{Axis, Color, Figure, Panel, Series};
use subdiff_saa::Stream;
use subdiff_saa::rand::SeedableRng;
use subdiff_saa::sets::Ball;

use super::outlines::trace_outline;
use trial::{RADIUS, SELECTORS, Trial};

/// Few enough samples that the sets differ visibly.
const PLOTTED_SAMPLE_SIZE: usize = 6;
const SIZES: [usize; 5] = [4, 16, 64, 256, 1024];
const REPLICATES: usize = 40;
/// The ratio in n between the selectors' columns of points, which keeps them apart.
const COLUMN_SPACING: f64 = 1.25;

pub fn draw_figure(seed: u64) -> Result<Figure> {
    let rng = &mut Stream::seed_from_u64(seed);
    Ok(Figure::new([plot_one_sample(rng)?, plot_against_n(rng)?]))
}

fn plot_one_sample(rng: &mut Stream) -> Result<Panel> {
    let trial = Trial::run(PLOTTED_SAMPLE_SIZE, rng)?;
    let disc = |radius: f64| trace_outline(&Ball::new([0.0; 2], radius)?);
    let means = trial.means.iter().zip(SELECTORS).enumerate();
    let title = format!("Mean subgradients of one sample, n = {PLOTTED_SAMPLE_SIZE}");
    Ok(Panel::new(title, Axis::linear("s₁"), Axis::linear("s₂"))
        .equal_scales()
        .with(
            Series::line(disc(RADIUS + trial.delta)?)
                .color(Color::Black)
                .dashed()
                .label("within Δₙ"),
        )
        .with(Series::polygon(disc(RADIUS)?).color(Color::Gray).label("true set"))
        .with(Series::line(trace_outline(&trial.average)?).color(Color::Nth(4)).label("average"))
        .with_all(
            means.map(|(k, (&[x, y], name))| {
                Series::points([(x, y)]).color(Color::Nth(k)).label(name)
            }),
        ))
}

fn plot_against_n(rng: &mut Stream) -> Result<Panel> {
    let trials = SIZES.map(|n| (0..REPLICATES).map(|_| Trial::run(n, rng)).collect());
    let trials: Vec<Vec<Trial>> = trials.into_iter().collect::<Result<_, _>>()?;
    let relative_errors = |k: usize| {
        let shift = COLUMN_SPACING.powf(k as f64 - (SELECTORS.len() - 1) as f64 / 2.0);
        let points = SIZES.iter().zip(&trials).flat_map(|(&n, trials)| {
            trials.iter().map(move |trial| (shift * n as f64, trial.errors()[k] / trial.delta))
        });
        Series::points(points).color(Color::Nth(k)).label(SELECTORS[k])
    };
    let title = format!("{REPLICATES} samples of each size");
    Ok(Panel::new(title, Axis::log2("samples n"), Axis::linear("distance from the true set / Δₙ"))
        .with_all((0..SELECTORS.len()).map(relative_errors))
        .with(Series::horizontal(1.0)))
}
