use std::f64::consts::PI;

use statrs::function::gamma::ln_gamma;

use super::{Family, draw_mean_of_segments, validate_dim};
use crate::error::Result;
use crate::random::{RandomSet, Stream};
use crate::sets::{Ball, Zonotope};

/// φ = |a·x| at x = 0, a noiseless absolute loss at the truth, so S = \[−a, a\]. L = √d.
///
/// The expectation is the ball of radius √d Γ(d/2) / (√π Γ((d + 1)/2)).
#[derive(Clone, Copy, Debug)]
pub struct Lad {
    dim: usize,
}

impl RandomSet for Lad {
    type Average = Zonotope;

    fn average(&self, n: usize, rng: &mut Stream) -> Result<Zonotope> {
        draw_mean_of_segments(self.dim, n, rng, |_| 1.0)
    }
}

impl Family for Lad {
    type Expectation = Ball;

    fn new(dim: usize) -> Result<Self> {
        Ok(Self { dim: validate_dim(dim)? })
    }

    fn dim(&self) -> usize {
        self.dim
    }

    fn lipschitz(&self) -> f64 {
        (self.dim as f64).sqrt()
    }

    fn expectation(&self) -> Result<Ball> {
        let d = self.dim as f64;
        let radius = (d / PI).sqrt() * (ln_gamma(d / 2.0) - ln_gamma((d + 1.0) / 2.0)).exp();
        Ball::new(vec![0.0; self.dim], radius)
    }
}
