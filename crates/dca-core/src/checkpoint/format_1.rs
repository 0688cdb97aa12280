//! The part of format 1 (version 0.1) that differs from format 2.
//!
//! Format 1 has an `average` instead of a `tracker`. Its settings, iterate, estimate and counts are
//! retained. An automatic μ is estimated again, because its controller was different.

use serde::Deserialize;

use super::format_3::StochasticRecord;
use crate::stochastic::StochasticState;

#[derive(Deserialize)]
pub(super) struct Average {
    /// Empty before the first step.
    estimate: Vec<f64>,
    samples: f64,
}

impl Average {
    pub fn migrate(self) -> StochasticRecord {
        if self.estimate.is_empty() {
            return StochasticRecord { last_step_was_full_solve: true, ..Default::default() };
        }
        StochasticState::from_estimate(self.estimate, self.samples).into()
    }
}
