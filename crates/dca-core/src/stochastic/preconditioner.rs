//! The diagonal metric m of the proximal term (μ/2) Σ m_j d_j².

use crate::Error;
use crate::error::{require_non_negative, require_vector};
use crate::vector::update_moving_average;

/// The minimum m_j, as a fraction of their mean, so that roundoff in a gradient is not amplified.
const MIN_RELATIVE_WEIGHT: f64 = 1e-7;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Preconditioner {
    /// The moving average of batch size × gradient_j², for each coordinate.
    pub mean_squared_gradient: Vec<f64>,
}

impl Preconditioner {
    /// The update of `previous` in which one batch's `gradient` has the given `weight`.
    pub(super) fn from_gradient(
        previous: Option<&Self>,
        gradient: &[f64],
        batch_size: f64,
        weight: f64,
    ) -> Self {
        let mut squares = Vec::from_iter(gradient.iter().map(|s| (batch_size * s * s).min(1e300)));
        if let Some(previous) = previous {
            update_moving_average(&mut squares, 1.0 - weight, &previous.mean_squared_gradient);
        }
        Self { mean_squared_gradient: squares }
    }

    /// The root mean squares times `factors`, normalized to mean 1. It is `None` if they are all zero.
    pub(super) fn compute_metric(&self, factors: Option<&[f64]>) -> Option<Vec<f64>> {
        let mut metric = Vec::from_iter(self.mean_squared_gradient.iter().map(|s| s.sqrt()));
        if let Some(factors) = factors {
            metric.iter_mut().zip(factors).for_each(|(m, factor)| *m *= factor);
        }
        let normalizer = metric.len() as f64 / metric.iter().sum::<f64>();
        metric.iter_mut().for_each(|m| *m = (*m * normalizer).max(MIN_RELATIVE_WEIGHT));
        normalizer.is_normal().then_some(metric)
    }

    pub(super) fn validate(&self, dimension: usize) -> Result<(), Error> {
        let name = "the mean squared gradient";
        require_vector(name, &self.mean_squared_gradient, dimension)?;
        self.mean_squared_gradient.iter().try_for_each(|&square| require_non_negative(name, square))
    }
}
