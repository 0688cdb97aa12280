//! A test of whether the mean step is zero.

use crate::Error;
use crate::error::{require_non_negative, require_vector};
use crate::vector::{dot, update_moving_average};

/// The test needs an effective sample size of at least this constant, and of at least
/// [`MIN_SAMPLES_PER_COORDINATE`] × dimension. They set the accuracy at convergence, and are empirical.
const MIN_EFFECTIVE_SAMPLE_SIZE: f64 = 2e5;
const MIN_SAMPLES_PER_COORDINATE: f64 = 500.0;
/// The test passes if the mean step is within this number of standard errors of zero.
const MAX_Z_SCORE: f64 = 2.0;

/// Moving averages of the scaled steps μd.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct CriticalityTest {
    pub mean_scaled_step: Vec<f64>,
    /// The moving average of batch size × ‖μd‖².
    pub mean_squared_norm: f64,
}

impl CriticalityTest {
    pub(super) fn new(dimension: usize) -> Self {
        Self { mean_scaled_step: vec![0.0; dimension], mean_squared_norm: 0.0 }
    }

    pub(super) fn add_step(&mut self, step: &[f64], mu: f64, batch_size: f64, weight: f64) {
        let scaled_step: Vec<f64> = step.iter().map(|d| mu * d).collect();
        update_moving_average(&mut self.mean_scaled_step, weight, &scaled_step);
        let squared_norm = (batch_size * dot(&scaled_step, &scaled_step)).min(1e300);
        self.mean_squared_norm += weight * (squared_norm - self.mean_squared_norm);
    }

    /// Σ (m_j × the mean of μd_j)², the squared norm of the mean gradient mapping.
    pub(super) fn squared_gradient_norm(&self, metric: Option<&[f64]>) -> f64 {
        let coordinates = self.mean_scaled_step.iter().enumerate();
        coordinates.map(|(j, s)| metric.map_or(*s, |m| s * m[j])).map(|s| s * s).sum()
    }

    pub(super) fn is_met(&self, effective_sample_size: f64) -> bool {
        let mean = &self.mean_scaled_step;
        let min_size =
            MIN_EFFECTIVE_SAMPLE_SIZE.max(MIN_SAMPLES_PER_COORDINATE * mean.len() as f64);
        effective_sample_size >= min_size
            && dot(mean, mean)
                <= MAX_Z_SCORE.powi(2) * self.mean_squared_norm / effective_sample_size
    }

    pub(super) fn validate(&self, dimension: usize) -> Result<(), Error> {
        require_vector("the mean scaled step", &self.mean_scaled_step, dimension)?;
        require_non_negative("the mean squared norm of the scaled steps", self.mean_squared_norm)
    }
}
