//! A region of x, and a search of it that needs no derivative: Δₙ(x) jumps at every kink.

use std::iter::zip;

use rand::RngExt;
use rand_distr::StandardNormal;

use crate::error::{self, Result};
use crate::random::{self, Stream};
use crate::sets::{Ball, Cuboid};
use crate::vector::{add_scaled, norm, scale};

/// The default number of random points at which one search evaluates Δₙ.
const DEFAULT_EVALUATION_COUNT: usize = 256;
/// A fraction 1 / `GLOBAL_SAMPLE_PERIOD` of the points is uniform, and the rest refine the best one.
const GLOBAL_SAMPLE_PERIOD: usize = 4;
/// Local steps decay geometrically from the region's half-width to this fraction of it (empirical).
const FINAL_STEP_LENGTH: f64 = 0.03;

#[derive(Clone, Debug, PartialEq)]
enum Shape {
    Ball { radius: f64 },
    Cuboid { low: Vec<f64>, high: Vec<f64> },
}

/// The domain of the search for the worst x, and its number of evaluations.
///
/// A search tries the centre, any points that you add, and then random points, ever closer to the
/// best so far. Random points never land on a kink, so add those that many samples share.
#[derive(Clone, Debug, PartialEq)]
pub struct Region {
    shape: Shape,
    center: Vec<f64>,
    extra_points: Vec<Vec<f64>>,
    evaluations: usize,
}

impl Region {
    /// The ball about `center`.
    pub fn ball(center: impl Into<Vec<f64>>, radius: f64) -> Result<Self> {
        let Ball { center, radius } = Ball::new(center, radius)?;
        Ok(Self::new(Shape::Ball { radius }, center))
    }

    /// The box between two corners. A coordinate whose bounds are equal stays fixed.
    pub fn cuboid(low: impl Into<Vec<f64>>, high: impl Into<Vec<f64>>) -> Result<Self> {
        let Cuboid { low, high } = Cuboid::new(low, high)?;
        let center = zip(&low, &high).map(|(low, high)| low.midpoint(*high)).collect();
        Ok(Self::new(Shape::Cuboid { low, high }, center))
    }

    fn new(shape: Shape, center: Vec<f64>) -> Self {
        Self { shape, center, extra_points: Vec::new(), evaluations: DEFAULT_EVALUATION_COUNT }
    }

    /// Adds a point that every search tries, such as a kink. It counts as part of the region.
    pub fn including(mut self, x: impl Into<Vec<f64>>) -> Result<Self> {
        let x = error::validate_vector(x)?;
        error::require_same_dim("the added point", self.dim(), x.len())?;
        self.extra_points.push(x);
        Ok(self)
    }

    /// Sets how many random points one search tries. Default 256; raise it with the dimension.
    #[must_use]
    pub fn evaluations(self, evaluations: usize) -> Self {
        Self { evaluations, ..self }
    }

    pub(crate) fn dim(&self) -> usize {
        self.center.len()
    }

    /// The point with the highest `score` that the search finds.
    pub(crate) fn maximize(
        &self,
        warm_start: Option<&[f64]>,
        rng: &mut Stream,
        score: impl Fn(&[f64]) -> Result<f64>,
    ) -> Result<Vec<f64>> {
        let update_if_better = |best: &mut (f64, Vec<f64>), x: Vec<f64>| {
            // Ties are accepted, so that the search can cross a plateau.
            score(&x).map(|value| (value >= best.0).then(|| *best = (value, x)))
        };
        let mut best = (score(&self.center)?, self.center.clone());
        for x in self.extra_points.iter().map(Vec::as_slice).chain(warm_start) {
            update_if_better(&mut best, x.to_vec())?;
        }
        let global_count = self.evaluations.div_ceil(GLOBAL_SAMPLE_PERIOD);
        for _ in 0..global_count {
            update_if_better(&mut best, self.sample_uniform(rng))?;
        }
        let local_count = self.evaluations - global_count;
        for step in 0..local_count {
            let length = FINAL_STEP_LENGTH.powf(step as f64 / local_count as f64);
            let x = self.sample_neighbor(&best.1, length, rng);
            update_if_better(&mut best, x)?;
        }
        Ok(best.1)
    }

    fn sample_uniform(&self, rng: &mut Stream) -> Vec<f64> {
        let mut x = self.center.clone();
        match &self.shape {
            Shape::Ball { radius } => {
                let distance = radius * rng.random::<f64>().powf((self.dim() as f64).recip());
                random::fill_on_sphere(&mut x, distance, rng);
                add_scaled(&mut x, 1.0, &self.center);
            }
            Shape::Cuboid { low, high } => {
                for (x, (&low, &high)) in zip(&mut x, zip(low, high)) {
                    *x = (*x + (high - *x) * rng.random_range(-1.0..1.0)).clamp(low, high);
                }
            }
        }
        x
    }

    /// A Gaussian step from `x` of about `length` half-widths, projected onto the region.
    fn sample_neighbor(&self, x: &[f64], length: f64, rng: &mut Stream) -> Vec<f64> {
        let std_dev = length / (self.dim() as f64).sqrt();
        let mut noise = || std_dev * rng.sample::<f64, _>(StandardNormal);
        let offsets = zip(x, &self.center);
        match &self.shape {
            Shape::Ball { radius } => {
                let mut x: Vec<_> = offsets.map(|(x, c)| x - c + radius * noise()).collect();
                let distance = norm(&x);
                if distance > *radius {
                    scale(&mut x, radius / distance);
                }
                add_scaled(&mut x, 1.0, &self.center);
                x
            }
            Shape::Cuboid { low, high } => zip(offsets, zip(low, high))
                .map(|((x, c), (&low, &high))| (x + (high - c) * noise()).clamp(low, high))
                .collect(),
        }
    }
}
