use rand::RngExt;
use rand_distr::{ChiSquared, StandardNormal};

use super::{Family, validate_dim};
use crate::error::{self, Result};
use crate::random::{self, RandomSet, Stream};
use crate::sets::Point;
use crate::vector::add_scaled;

/// φ = a·x, so S = {a}: the plain law of large numbers. L = √d, and E Δₙ² = d/n exactly.
#[derive(Clone, Copy, Debug)]
pub struct Smooth {
    dim: usize,
}

impl RandomSet for Smooth {
    type Average = Point;

    fn average(&self, n: usize, rng: &mut Stream) -> Result<Point> {
        error::require_nonzero("the sample size", n)?;
        let mut a = vec![0.0; self.dim];
        let mut mean = vec![0.0; self.dim];
        for _ in 0..n {
            random::fill_on_sphere(&mut a, self.lipschitz(), rng);
            add_scaled(&mut mean, (n as f64).recip(), &a);
        }
        Point::new(mean)
    }
}

impl Family for Smooth {
    type Expectation = Point;

    fn new(dim: usize) -> Result<Self> {
        Ok(Self { dim: validate_dim(dim)? })
    }

    fn dim(&self) -> usize {
        self.dim
    }

    fn lipschitz(&self) -> f64 {
        (self.dim as f64).sqrt()
    }

    fn expectation(&self) -> Result<Point> {
        Point::new(vec![0.0; self.dim])
    }

    /// By symmetry, the length of the running sum needs only its angle with each new a.
    fn closed_form(&self, n: usize, rng: &mut Stream) -> Option<Result<f64>> {
        // One dimension has no other coordinates.
        let chi_square = ChiSquared::new(self.dim as f64 - 1.0).ok();
        let mut squared_norm = 0f64;
        for _ in 0..n {
            let parallel: f64 = rng.sample(StandardNormal);
            let orthogonal_square = chi_square.map_or(0.0, |chi_square| rng.sample(chi_square));
            let cosine = parallel / (parallel * parallel + orthogonal_square).sqrt();
            squared_norm = (squared_norm + 2.0 * squared_norm.sqrt() * cosine + 1.0).max(0.0);
        }
        let checked = error::require_nonzero("the sample size", n);
        Some(checked.map(|()| self.lipschitz() * squared_norm.sqrt() / n as f64))
    }
}
