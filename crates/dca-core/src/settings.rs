//! The settings of a run.

use crate::error::require_positive;
use crate::{Error, Mu, Sampling};

/// How a run chooses its batch sizes, μ and tolerances. The defaults need no tuning.
///
/// [`State::new`](crate::State::new) validates the values.
///
/// ```
/// use dca_core::{Mu, Sampling, Settings};
///
/// let baseline = Settings::default().sampling(Sampling::Fixed(100)).mu(Mu::Fixed(1.0));
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Settings {
    pub(crate) sampling: Sampling,
    pub(crate) mu: Mu,
    pub(crate) tolerance: Option<f64>,
    pub(crate) averaging: bool,
    pub(crate) plain_mean: bool,
    pub(crate) min_batch_size: usize,
    pub(crate) max_batch_size: usize,
    pub(crate) seed: u64,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            sampling: Sampling::default(),
            mu: Mu::default(),
            tolerance: None,
            averaging: true,
            plain_mean: false,
            min_batch_size: 0,
            max_batch_size: 1 << 20,
            seed: 0,
        }
    }
}

impl Settings {
    /// The rule for batch sizes; by default [`Sampling::Automatic`].
    pub fn sampling(self, sampling: Sampling) -> Self {
        Self { sampling, ..self }
    }

    /// The rule for the proximal weight; by default [`Mu::Automatic`].
    pub fn mu(self, mu: Mu) -> Self {
        Self { mu, ..self }
    }

    /// A fixed optimality gap for every subproblem. By default the gap is a fraction of the step's
    /// decrease μ‖d‖², so it tightens as the run converges. With a fixed gap, convergence means that no
    /// step can decrease the objective by more than `gap`.
    pub fn tolerance(self, gap: f64) -> Self {
        Self { tolerance: Some(gap), ..self }
    }

    /// Whether the estimate of a stochastic problem is a weighted average of the iterates (the
    /// default) or the last iterate. It has no effect on the iterates.
    pub fn averaging(self, averaging: bool) -> Self {
        Self { averaging, ..self }
    }

    /// Whether the average of custom steps is left unthresholded. By default a coordinate whose
    /// median is zero is set to zero, with no compensation in correlated coordinates. Pass `true` if
    /// you select the coordinates yourself.
    pub fn plain_mean(self, plain_mean: bool) -> Self {
        Self { plain_mean, ..self }
    }

    /// The minimum batch size of [`Sampling::Automatic`], which is otherwise 16. Increase it where each
    /// call of `g` or `h` has a high fixed cost. [`largest_batch`](Self::largest_batch) takes precedence.
    pub fn smallest_batch(self, min_batch_size: usize) -> Self {
        Self { min_batch_size, ..self }
    }

    /// The maximum batch size, which bounds memory use; by default 2²⁰.
    pub fn largest_batch(self, max_batch_size: usize) -> Self {
        Self { max_batch_size, ..self }
    }

    /// The seed of the generators that the source receives; by default 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    pub(crate) fn validate(&self) -> Result<(), Error> {
        self.sampling.validate()?;
        self.mu.validate()?;
        self.tolerance.map_or(Ok(()), |gap| require_positive("the step tolerance", gap))?;
        require_positive("largest_batch", self.max_batch_size as f64)
    }
}
