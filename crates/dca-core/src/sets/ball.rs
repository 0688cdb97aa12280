//! The Euclidean ball.

use crate::error::require_positive;
use crate::vector::norm;
use crate::{Error, FeasibleSet};

/// The iteration limit of the weighted projection. Convergence is quadratic, so it is only a safeguard.
const MAX_NEWTON_ITERATIONS: usize = 100;

/// The Euclidean ball ‖x‖ ≤ radius, in any dimension.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ball {
    radius: f64,
}

impl Ball {
    /// The ball of radius 1.
    pub const UNIT: Self = Self { radius: 1.0 };

    /// The ball of a positive radius about the origin.
    pub fn new(radius: f64) -> Result<Self, Error> {
        require_positive("the ball's radius", radius)?;
        Ok(Self { radius })
    }
}

impl FeasibleSet for Ball {
    fn project(&self, x: &mut [f64]) {
        let scale_factor = self.radius / norm(x);
        if scale_factor < 1.0 {
            x.iter_mut().for_each(|x| *x *= scale_factor);
        }
    }

    /// The projection is w_j x_j / (w_j + λ). The inverse of its norm is concave in λ, so Newton's
    /// method converges monotonically from λ = 0.
    fn project_weighted(&self, x: &mut [f64], weights: &[f64]) -> bool {
        let mut lambda = 0.0;
        for _ in 0..MAX_NEWTON_ITERATIONS {
            let mut squared_norm = 0.0;
            // Minus half the derivative of `squared_norm` in λ.
            let mut derivative = 0.0;
            for (x, w) in x.iter().zip(weights) {
                let inverse = (w + lambda).recip();
                let square = (w * x * inverse).powi(2);
                squared_norm += square;
                derivative += square * inverse;
            }
            let relative_violation = squared_norm.sqrt() / self.radius - 1.0;
            if relative_violation <= 1e-14 {
                break;
            }
            lambda += relative_violation * squared_norm / derivative;
        }
        x.iter_mut().zip(weights).for_each(|(x, w)| *x *= w / (w + lambda));
        self.project(x);
        true
    }
}
