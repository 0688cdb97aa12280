//! The feedback controller of μ.
//!
//! Let x̄ be an exponential moving average of the iterates with rate b. If each step removes a fraction a
//! of the error (the contraction) and adds noise, then in any dimension
//!
//! ```text
//! −2 E d·(x − x̄) / E‖d‖² = a / (a + b − ab).
//! ```
//!
//! The left side, the reversion, needs only the steps, and is negative while the iterates lag behind a
//! minimiser. μ increases while it exceeds the right side for the target a, and otherwise decreases.

use crate::Error;
use crate::error::{require_non_negative, require_vector};
use crate::vector::{difference, metric_dot, update_moving_average};

/// The rate b. This and the next four constants are empirical.
const ITERATE_AVERAGE_RATE: f64 = 1.0 / 16.0;
/// The rate of the moving averages of ‖d‖² and of the squared control error.
const STEP_AVERAGE_RATE: f64 = 0.125;
/// The rate of the moving variance of the cosines, which needs more steps.
const COSINE_VARIANCE_RATE: f64 = 0.02;
/// The change of ln μ for a control error of one standard deviation.
const LEARNING_RATE: f64 = 0.15;
/// The change of the logarithm of one coordinate's factor for a unit control error.
const COORDINATE_LEARNING_RATE: f64 = 0.01;
/// One coordinate's control error is clipped here, at about three standard deviations.
const MAX_COORDINATE_ERROR: f64 = 2.0 / ITERATE_AVERAGE_RATE;
/// A coordinate's factor stays between this constant and its inverse, so that the metric is bounded.
const MAX_COORDINATE_FACTOR: f64 = 1e4;

/// The controller's state. It exists from the first step on.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct MuController {
    /// x̄.
    pub mean_iterate: Vec<f64>,
    pub mean_squared_step: f64,
    /// The moving average of the squared difference between the two sides of the equation.
    pub mean_squared_error: f64,
    /// The last step, normalized.
    pub last_direction: Vec<f64>,
    /// The cosine between the last two steps.
    pub last_cosine: f64,
    pub cosine_variance: f64,
    /// `None` until a preconditioned step has been observed.
    pub coordinates: Option<CoordinateControl>,
}

/// The same controller for each coordinate's entry of the metric.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct CoordinateControl {
    pub mean_squared_steps: Vec<f64>,
    pub factors: Vec<f64>,
}

impl MuController {
    /// The state after the first `step`, from `prox_center`.
    pub(super) fn new(prox_center: &[f64], step: &[f64], metric: Option<&[f64]>) -> Self {
        Self {
            mean_iterate: prox_center.to_vec(),
            mean_squared_step: metric_dot(metric, step, step).min(f64::MAX),
            mean_squared_error: 0.0,
            last_direction: vec![0.0; step.len()],
            last_cosine: 0.0,
            cosine_variance: 0.0,
            coordinates: None,
        }
    }

    /// The effective rank tr(Σ)²/tr(Σ²) of the noise. It is much lower than the dimension where
    /// coordinates are correlated, or fixed by constraints.
    pub(super) fn effective_rank(&self) -> f64 {
        self.cosine_variance.recip().min(self.mean_iterate.len() as f64).max(1.0)
    }

    pub(super) fn coordinate_factors(&self) -> Option<&[f64]> {
        self.coordinates.as_ref().map(|control| control.factors.as_slice())
    }

    /// Observes `step` from `prox_center`, and returns the change of ln μ. Both learning rates are
    /// divided by `learning_rate_decay`.
    pub(super) fn update_log_mu(
        &mut self,
        prox_center: &[f64],
        step: &[f64],
        metric: Option<&[f64]>,
        target_contraction: f64,
        learning_rate_decay: f64,
    ) -> f64 {
        let squared_step = metric_dot(metric, step, step).min(f64::MAX);
        self.update_cosine_variance(step, squared_step.sqrt(), metric);
        let offset = difference(prox_center, &self.mean_iterate);
        let reversion = -2.0 * metric_dot(metric, step, &offset);
        update_moving_average(&mut self.mean_iterate, ITERATE_AVERAGE_RATE, prox_center);
        self.mean_squared_step += STEP_AVERAGE_RATE * (squared_step - self.mean_squared_step);
        let a = target_contraction;
        let b = ITERATE_AVERAGE_RATE;
        let target = a / (a + b - a * b);
        if metric.is_some() {
            let learning_rate = COORDINATE_LEARNING_RATE / learning_rate_decay;
            self.update_coordinate_factors(step, &offset, target, learning_rate);
        }
        let error = (reversion - target * squared_step) / self.mean_squared_step;
        if !(error * error).is_finite() {
            return 0.0;
        }
        self.mean_squared_error += STEP_AVERAGE_RATE * (error * error - self.mean_squared_error);
        LEARNING_RATE / learning_rate_decay * error
            / (self.mean_squared_error + target * target).sqrt()
    }

    /// Independent steps of effective rank k have cosines of variance 1/k. Differencing successive
    /// cosines removes the contribution of a trend.
    fn update_cosine_variance(&mut self, step: &[f64], step_norm: f64, metric: Option<&[f64]>) {
        if step_norm.is_normal() {
            let projection = metric_dot(metric, step, &self.last_direction);
            let cosine = projection.clamp(-step_norm, step_norm) / step_norm;
            let variance = (cosine - self.last_cosine).powi(2) / 2.0;
            self.cosine_variance += COSINE_VARIANCE_RATE * (variance - self.cosine_variance);
            self.last_direction = step.iter().map(|d| d / step_norm).collect();
            self.last_cosine = cosine;
        }
    }

    /// One coordinate's reversion is noisy, so `learning_rate` is small.
    fn update_coordinate_factors(
        &mut self,
        step: &[f64],
        offset: &[f64],
        target: f64,
        learning_rate: f64,
    ) {
        let control = self.coordinates.get_or_insert_with(|| CoordinateControl {
            mean_squared_steps: step.iter().map(|d| d * d).collect(),
            factors: vec![1.0; step.len()],
        });
        let entries = control.mean_squared_steps.iter_mut().zip(&mut control.factors);
        for ((mean_square, factor), (d, offset)) in entries.zip(step.iter().zip(offset)) {
            *mean_square = (*mean_square + ITERATE_AVERAGE_RATE * (d * d - *mean_square))
                .clamp(f64::MIN_POSITIVE, f64::MAX);
            let error = (-d * (2.0 * offset + target * d) / *mean_square)
                .clamp(-MAX_COORDINATE_ERROR, MAX_COORDINATE_ERROR);
            // A second-order expansion of exp(log_change).
            let log_change = learning_rate * error;
            *factor = (*factor * (1.0 + log_change + log_change * log_change / 2.0))
                .clamp(1.0 / MAX_COORDINATE_FACTOR, MAX_COORDINATE_FACTOR);
        }
    }

    pub(super) fn validate(&self, dimension: usize) -> Result<(), Error> {
        require_vector("the mean iterate", &self.mean_iterate, dimension)?;
        require_vector("the last step direction", &self.last_direction, dimension)?;
        if let Some(CoordinateControl { mean_squared_steps, factors }) = &self.coordinates {
            require_vector("the mean squared steps", mean_squared_steps, dimension)?;
            require_vector("the metric factors", factors, dimension)?;
        }
        require_non_negative("the variance of the step cosines", self.cosine_variance)?;
        require_non_negative("the mean squared step", self.mean_squared_step)?;
        require_non_negative("the mean squared control error", self.mean_squared_error)
    }
}
