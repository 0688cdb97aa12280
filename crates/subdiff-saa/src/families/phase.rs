use std::f64::consts::PI;

use super::{Family, draw_mean_of_segments, validate_dim};
use crate::error::Result;
use crate::random::{RandomSet, Stream};
use crate::sets::{ConvexSet, Zonotope};
use crate::vector::{norm, normalize, scale};

/// Phase retrieval, which is only weakly convex: φ = |(a·x)² − a₁²| at x = e₁, so
/// S = 2a₁ \[−a, a\]. Near that point L = 2d.
///
/// For a unit u, E σ(u, S) = (4/π) (√(1 − u₁²) + u₁ asin u₁).
#[derive(Clone, Copy, Debug)]
pub struct Phase {
    dim: usize,
}

/// The expectation of [`Phase`].
#[derive(Clone, Copy, Debug)]
pub struct ExpectedPhase {
    dim: usize,
}

impl ConvexSet for ExpectedPhase {
    fn dim(&self) -> usize {
        self.dim
    }

    fn support_point(&self, u: &[f64], point: &mut [f64]) {
        point.copy_from_slice(u);
        normalize(point);
        // Unlike √(1 − u₁²) and asin u₁, these keep their digits near the poles.
        let cosine = norm(&point[1..]);
        let angle = point[0].atan2(cosine);
        scale(point, 4.0 / PI * cosine);
        point[0] += 4.0 / PI * angle;
    }
}

impl RandomSet for Phase {
    type Average = Zonotope;

    fn average(&self, n: usize, rng: &mut Stream) -> Result<Zonotope> {
        draw_mean_of_segments(self.dim, n, rng, |a| 2.0 * a[0])
    }
}

impl Family for Phase {
    type Expectation = ExpectedPhase;

    fn new(dim: usize) -> Result<Self> {
        Ok(Self { dim: validate_dim(dim)? })
    }

    fn dim(&self) -> usize {
        self.dim
    }

    fn lipschitz(&self) -> f64 {
        2.0 * self.dim as f64
    }

    fn expectation(&self) -> Result<ExpectedPhase> {
        Ok(ExpectedPhase { dim: self.dim })
    }
}
