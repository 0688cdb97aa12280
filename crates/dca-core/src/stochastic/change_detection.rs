//! Validation of the estimate on fresh batches: its objective, the noise, and drift.

use super::iterate_averaging::{SHORT_WINDOW_EXPONENT, compute_update_weight};
use crate::Error;
use crate::error::{require_non_negative, require_vector};
use crate::running_stats::RunningStats;
use crate::vector::squared_distance;

/// The reference value and the decision threshold of Page's CUSUM test on the z-scores. Pure noise
/// reaches the threshold about once in 10⁷ scores.
const CUSUM_REFERENCE: f64 = 0.5;
const CUSUM_THRESHOLD: f64 = 14.0;
/// A z-score is clipped here, so that one outlying batch cannot trigger the test.
const MAX_CUSUM_SCORE: f64 = 3.0;
/// A CUSUM run longer than this fraction of the effective sample size is gradual drift, which the trend
/// tracks without a restart. It is empirical.
const MAX_CHANGE_POINT_DELAY: f64 = 0.25;
/// The maximum weight of one batch in a moving variance, which therefore spans at least four batches.
const MAX_VARIANCE_UPDATE_WEIGHT: f64 = 0.25;
/// The objective is a mean over the last two blocks of batches. A complete block spans this fraction
/// of the effective sample size, and has at least [`MIN_BLOCK_BATCHES`] batches for its standard error.
const BLOCK_FRACTION: f64 = 0.25;
const MIN_BLOCK_BATCHES: f64 = 10.0;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct ValidationMonitor {
    /// The validation losses since the start of the previous block, and of the current block. Unlike
    /// exponential decay, blocks discard the large losses of a distant start entirely.
    pub losses: [RunningStats; 2],
    pub last_gradient: Option<BatchGradient>,
    /// E‖s − E s‖² for the subgradient s of one sample.
    pub gradient_variance: f64,
    /// The moving average of batch size × lag statistic².
    pub lag_variance: f64,
    pub cusum: f64,
    /// The number of samples since `cusum` was last zero.
    pub cusum_run_length: f64,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct BatchGradient {
    pub gradient: Vec<f64>,
    pub batch_size: f64,
}

/// The evaluation of the estimate on one fresh batch.
pub(super) struct Validation {
    pub loss: f64,
    pub gradient: Vec<f64>,
    /// The rate at which the loss decreases as the estimate moves towards later iterates, or `None` if
    /// those equal the estimate.
    pub lag_statistic: Option<f64>,
}

impl ValidationMonitor {
    /// Adds the validation on `batch_size` samples, which represents `interval` samples of the stream.
    /// Returns the z-score of the lag statistic, and whether a change point was detected.
    pub(super) fn add_validation(
        &mut self,
        Validation { loss, gradient, lag_statistic }: Validation,
        batch_size: f64,
        interval: f64,
        effective_sample_size: f64,
    ) -> (f64, bool) {
        let [_, block] = self.losses;
        if block.sample_count * interval / batch_size >= BLOCK_FRACTION * effective_sample_size
            && block.batch_count >= MIN_BLOCK_BATCHES
        {
            self.losses = [block, RunningStats::default()];
        }
        self.losses.iter_mut().for_each(|stats| stats.add_batch(loss, batch_size));

        let weight = compute_update_weight(interval / effective_sample_size, SHORT_WINDOW_EXPONENT)
            .min(MAX_VARIANCE_UPDATE_WEIGHT);
        let update_variance = |old: f64, new: f64| {
            if old > 0.0 { old + weight * (new - old) } else { new }.min(1e300)
        };
        if let Some(last) = &self.last_gradient {
            let variance = squared_distance(&gradient, &last.gradient)
                / (batch_size.recip() + last.batch_size.recip());
            self.gradient_variance = update_variance(self.gradient_variance, variance);
        }
        self.last_gradient = Some(BatchGradient { gradient, batch_size });
        let z_score = lag_statistic.map(|lag| {
            self.lag_variance = update_variance(self.lag_variance, batch_size * lag * lag);
            lag * (batch_size / self.lag_variance).sqrt()
        });
        // Constant iterates count as evidence against a lag.
        let z_score = z_score.filter(|z| z.is_finite()).unwrap_or(-1.0);

        self.cusum = (self.cusum + z_score.min(MAX_CUSUM_SCORE) - CUSUM_REFERENCE).max(0.0);
        self.cusum_run_length =
            if self.cusum > 0.0 { self.cusum_run_length + interval } else { 0.0 };
        let mut is_change_point = false;
        if self.cusum > CUSUM_THRESHOLD {
            is_change_point =
                self.cusum_run_length < MAX_CHANGE_POINT_DELAY * effective_sample_size;
            self.cusum = 0.0;
            self.cusum_run_length = 0.0;
        }
        (z_score, is_change_point)
    }

    pub fn has_noise_estimate(&self) -> bool {
        self.losses[0].batch_count >= MIN_BLOCK_BATCHES
    }

    /// The mean validation loss of the recent estimates, and its standard error.
    pub fn objective(&self) -> Option<(f64, f64)> {
        self.losses[0].mean_and_standard_error()
    }

    pub(super) fn validate(&self, dimension: usize) -> Result<(), Error> {
        if let Some(BatchGradient { gradient, batch_size }) = &self.last_gradient {
            require_vector("the last validation gradient", gradient, dimension)?;
            require_non_negative("the last validation batch size", *batch_size)?;
        }
        for stats in self.losses {
            require_non_negative("the validation batch count", stats.batch_count)?;
            require_non_negative("the validation sample count", stats.sample_count)?;
            require_non_negative("the sum of squares of the losses", stats.sum_of_squares)?;
        }
        require_non_negative("the gradient variance", self.gradient_variance)?;
        require_non_negative("the variance of the lag statistic", self.lag_variance)?;
        require_non_negative("the CUSUM statistic", self.cusum)?;
        require_non_negative("the CUSUM run length", self.cusum_run_length)
    }
}
