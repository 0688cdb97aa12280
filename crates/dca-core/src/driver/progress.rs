//! Statistics of the past steps: the next tolerance, the recent residuals, and divergence.

use crate::Error;
use crate::error::require_non_negative;

/// The next tolerance, as a fraction of the last step's decrease μ‖d‖². The error of a step is then
/// about √(2·0.01) = 14% of its length.
const TOLERANCE_FRACTION: f64 = 0.01;
/// The minimum tolerance, as a fraction of μ‖x‖². It determines a step to about seven digits of x.
const MIN_RELATIVE_TOLERANCE: f64 = 1e-14;
/// The residual of a stochastic problem is the maximum over this number of steps, because a single
/// residual can be small by chance.
pub(crate) const RESIDUAL_WINDOW: usize = 5;
/// A run has diverged after [`DIVERGENCE_STEP_COUNT`] consecutive steps that increase ‖x‖ beyond
/// this multiple of its initial value. Both are empirical.
const DIVERGENCE_NORM_RATIO: f64 = 1e12;
const DIVERGENCE_STEP_COUNT: u32 = 30;
/// A larger ‖x‖ counts as divergence at once, because its square overflows from 10¹⁵⁴.
const MAX_NORM: f64 = 1e120;

pub(crate) fn require_bounded_norm(norm: f64) -> Result<(), Error> {
    if norm > MAX_NORM { Err(Error::Unbounded { norm }) } else { Ok(()) }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Progress {
    /// The tolerance of the next stochastic step, for a solver that needs it in advance.
    pub next_tolerance: f64,
    /// The first nonzero ‖x‖.
    pub initial_norm: f64,
    pub last_norm: f64,
    /// The consecutive steps that increased ‖x‖ beyond [`DIVERGENCE_NORM_RATIO`].
    pub diverging_step_count: u32,
    /// Newest first.
    pub recent_residuals: [f64; RESIDUAL_WINDOW],
    /// The steps since the start, a warm start or an inexact step.
    pub certified_step_count: usize,
}

impl Progress {
    pub fn record_residual(&mut self, residual: f64, certified: bool) {
        self.recent_residuals.rotate_right(1);
        self.recent_residuals[0] = residual.min(f64::MAX);
        self.certified_step_count =
            if certified { self.certified_step_count.saturating_add(1) } else { 0 };
    }

    /// Sets the next tolerance from the last step. Call [`record_norm`](Self::record_norm) first.
    pub fn update_tolerance(&mut self, mu: f64, step_norm: f64, last_tolerance: f64) {
        // One step can be short by chance, so the tolerance decreases by a bounded factor.
        let decrease = (mu * step_norm * step_norm).max(TOLERANCE_FRACTION * last_tolerance);
        let min_tolerance = MIN_RELATIVE_TOLERANCE * mu * self.last_norm * self.last_norm;
        self.next_tolerance = (TOLERANCE_FRACTION * decrease).max(min_tolerance).min(1e300);
    }

    /// The maximum residual of the last `step_count` steps.
    pub fn max_residual(&self, step_count: usize) -> f64 {
        self.recent_residuals.iter().take(step_count).copied().fold(0.0, f64::max)
    }

    /// Records the norm of a new iterate. If the run has diverged, it changes nothing.
    pub fn record_norm(&mut self, norm: f64) -> Result<(), Error> {
        require_bounded_norm(norm)?;
        let is_diverging = self.has_large_norm() && norm > 1.001 * self.last_norm;
        let count = if is_diverging { self.diverging_step_count.saturating_add(1) } else { 0 };
        if count >= DIVERGENCE_STEP_COUNT {
            return Err(Error::Unbounded { norm });
        }
        self.diverging_step_count = count;
        self.last_norm = norm;
        if self.initial_norm == 0.0 {
            self.initial_norm = norm;
        }
        Ok(())
    }

    /// Reports an overflow at a very large ‖x‖ as divergence, which is its cause.
    pub fn diagnose_error(&self, error: Error) -> Error {
        match error {
            Error::NotFinite { .. } if self.has_large_norm() => {
                Error::Unbounded { norm: self.last_norm }
            }
            other => other,
        }
    }

    fn has_large_norm(&self) -> bool {
        self.last_norm > DIVERGENCE_NORM_RATIO * self.initial_norm
    }

    pub fn validate(&self) -> Result<(), Error> {
        require_non_negative("the next step tolerance", self.next_tolerance)?;
        require_non_negative("the norm of the first iterate", self.initial_norm)?;
        require_non_negative("the norm of the last iterate", self.last_norm)?;
        self.recent_residuals.iter().try_for_each(|&r| require_non_negative("a residual", r))
    }
}
