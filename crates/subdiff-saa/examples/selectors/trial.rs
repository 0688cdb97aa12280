//! Four selectors of a subgradient of φ(x, a) = |a·x| at x = 0, on one sample in the plane.
//!
//! With a uniform on the unit circle, ∂φ is the segment from −a to a, and its expectation is a disc.
//! A selector chooses an end of each segment.

use std::f64::consts::{FRAC_2_PI, TAU};

use subdiff_saa::rand::RngExt;
use subdiff_saa::sets::{Ball, Mean, Segment};
use subdiff_saa::{Estimator, Result, Stream, hausdorff};

/// The radius of the true subdifferential, E |a₁|.
pub const RADIUS: f64 = FRAC_2_PI;
pub const SELECTORS: [&str; 4] = ["coin flips", "rightmost", "greedy", "adversary"];

type Vector = [f64; 2];

pub struct Trial {
    /// A certified upper bound on Δₙ.
    pub delta: f64,
    /// The mean subgradient of each selector.
    pub means: [Vector; 4],
    /// The average of the segments, which contains every mean that a selector can produce.
    #[allow(dead_code, reason = "only the rate study's figure draws it")]
    pub average: Mean<Segment>,
}

impl Trial {
    pub fn run(n: usize, rng: &mut Stream) -> Result<Self> {
        let angles = (0..n).map(|_| rng.random_range(0.0..TAU));
        let sample: Vec<Vector> = angles.map(|angle| [angle.cos(), angle.sin()]).collect();
        let segments = sample.iter().map(|&[x, y]| Segment::new([-x, -y], [x, y]));
        let average = Mean::new(segments.collect::<Result<Vec<_>>>()?)?;
        let expectation = Ball::new([0.0; 2], RADIUS)?;
        let delta = hausdorff(&average, &expectation)?.upper().expect("the plane has a bracket");

        // The adversary sees the whole sample, and selects along the witness of the one-sided distance.
        let worst_direction = Estimator::default().one_sided(&average, &expectation)?.direction;
        let means = [
            average_selections(&sample, |_, _| rng.random()),
            average_selections(&sample, |a, _| a[0] > 0.0),
            average_selections(&sample, |a, partial_sum| is_aligned(a, &partial_sum)),
            average_selections(&sample, |a, _| is_aligned(a, &worst_direction)),
        ];
        Ok(Self { delta, means, average })
    }

    /// The distance of each mean from the true subdifferential.
    pub fn errors(&self) -> [f64; 4] {
        self.means.map(|[x, y]| (x.hypot(y) - RADIUS).max(0.0))
    }
}

fn is_aligned(a: Vector, u: &[f64]) -> bool {
    a[0] * u[0] + a[1] * u[1] >= 0.0
}

/// The mean of ±a, with + where `select` says so, given a and the sum of its earlier choices.
fn average_selections(sample: &[Vector], mut select: impl FnMut(Vector, Vector) -> bool) -> Vector {
    let sum = sample.iter().fold([0.0; 2], |sum, &a| {
        let sign = if select(a, sum) { 1.0 } else { -1.0 };
        [sum[0] + sign * a[0], sum[1] + sign * a[1]]
    });
    sum.map(|coordinate| coordinate / sample.len() as f64)
}
