//! The proximal weight μ, and its bounds.

use crate::Error;
use crate::error::{require, require_positive};
use crate::objective::Evaluation;
use crate::vector::metric_dot;

/// An automatic μ stays within this factor of its initial value. The convergence theorem needs
/// bounds, and these are too wide to bind in practice.
const AUTOMATIC_MU_RANGE: f64 = 1e30;

/// The rule for the proximal weight μ, the inverse of a step size.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Mu {
    /// Estimated from the problem, in its own units. On a stochastic problem μ decreases while the
    /// iterates lag and increases while they only fluctuate, and the coordinates are preconditioned.
    /// On a deterministic problem μ is as small as can be certified, and the steps are accelerated.
    #[default]
    Automatic,
    /// Adapts within given bounds, with no preconditioning and no acceleration.
    Within {
        /// The initial value.
        start: f64,
        /// The lower bound.
        low: f64,
        /// The upper bound.
        high: f64,
    },
    /// The same on every step.
    Fixed(f64),
}

impl Mu {
    pub(crate) fn validate(self) -> Result<(), Error> {
        self.initial_value().as_ref().map_or(Ok(()), BoundedMu::validate)
    }

    /// `None` if the initial value has to be estimated from the problem.
    pub(crate) fn initial_value(self) -> Option<BoundedMu> {
        match self {
            Self::Automatic => None,
            Self::Within { start, low, high } => Some(BoundedMu::new(start, low, high)),
            Self::Fixed(mu) => Some(BoundedMu::new(mu, mu, mu)),
        }
    }
}

/// The current μ, with its initial value and its bounds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct BoundedMu {
    pub value: f64,
    pub initial: f64,
    pub min: f64,
    max: f64,
}

impl BoundedMu {
    fn new(initial: f64, min: f64, max: f64) -> Self {
        Self { value: initial, initial, min, max }
    }

    /// The μ of [`Mu::Automatic`]. `initial` is clamped so that both bounds are normal floats.
    pub fn automatic(initial: f64) -> Self {
        let initial = initial.clamp(1e-250, 1e250);
        Self::new(initial, initial / AUTOMATIC_MU_RANGE, initial * AUTOMATIC_MU_RANGE)
    }

    /// An automatic μ that starts at ‖gradient‖ / length. The length is ‖x‖ or, near the origin,
    /// |f| / ‖gradient‖, the distance at which the linear model of f reaches zero.
    pub fn estimate_at(point: &Evaluation, metric: Option<&[f64]>) -> Self {
        let dual_metric = metric.map(|metric| Vec::from_iter(metric.iter().map(|m| m.recip())));
        let gradient_norm =
            metric_dot(dual_metric.as_deref(), &point.gradient, &point.gradient).sqrt();
        let x_norm = metric_dot(metric, &point.x, &point.x).sqrt();
        // Where g and h cancel, f is only roundoff, so a fraction of |g| bounds it below.
        let distance_to_zero = point.value.abs().max(1e-3 * point.g.abs()) / gradient_norm;
        let length = if x_norm > 1e-6 * distance_to_zero { x_norm } else { distance_to_zero };
        let length = [length, x_norm].into_iter().find(|l| l.is_normal()).unwrap_or(1.0);
        Self::automatic(if gradient_norm > 0.0 { gradient_norm / length } else { 1.0 })
    }

    pub fn validate(&self) -> Result<(), Error> {
        for mu in [self.initial, self.value] {
            require_positive("mu", mu)?;
            require_positive("the lower bound of mu", self.min)?;
            require_positive("the upper bound of mu", self.max)?;
            require(self.min <= mu && mu <= self.max, "mu", mu, "within its bounds")?;
        }
        Ok(())
    }

    /// The same bounds, with `mu` clamped to them.
    pub fn with_value(self, mu: f64) -> Self {
        Self { value: mu.clamp(self.min, self.max), ..self }
    }

    /// The same bounds, with the value unchecked. [`validate`](Self::validate) checks it.
    #[cfg(feature = "serde")]
    pub fn with_unchecked_value(self, mu: f64) -> Self {
        Self { value: mu, ..self }
    }
}
