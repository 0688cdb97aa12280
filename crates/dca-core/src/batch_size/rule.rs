//! The choice of rule, and the rules that are fixed schedules.

use super::adaptive::{Adaptive, StepFeedback};
use super::plan::{BatchPlan, Condition, Sizes};
use crate::error::{require_non_negative, require_positive};
use crate::{Error, Sampled};

/// The automatic sizes meet condition (2) where they are at least this multiple of t^2.3 for G and of
/// t^1.1 for H. Any positive multiple is summable, with α_g = 0.45 and α_h = 0.95, and a small one
/// covers many steps.
const SUMMABLE_BOUND_FACTOR: f64 = 1e-12;

/// The rule for the batch sizes N_g and N_h of step t, counted from 1.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Sampling {
    /// Batches grow with the effective sample size of the estimate, so they stay bounded under drift.
    /// The theorem covers them while they are at least 10⁻¹²·t^2.3 for G and 10⁻¹²·t^1.1 for H, which
    /// holds on a stationary stream.
    #[default]
    Automatic,
    /// The paper's adaptive rule.
    Adaptive(Adaptive),
    /// N_g = ⌈t^g⌉ and N_h = ⌈t^h⌉. The theorem requires g > 2 and h > 1.
    Polynomial {
        /// G's exponent.
        g: f64,
        /// H's exponent.
        h: f64,
    },
    /// The same size on every step. The iterates then stall at a noise floor.
    Fixed(usize),
    /// The baseline S(p)DCA: each step adds the given number of samples, and reuses all earlier ones.
    /// Memory use grows with the run, regardless of the maximum batch size.
    Aggregated(usize),
}

/// The arguments of [`Sampling::plan_batches`].
pub(crate) struct PlanInput {
    pub sampled: Sampled,
    /// The index t of the step to plan.
    pub step_index: u64,
    /// The size that [`Sampling::Automatic`] uses for each part, before the two limits.
    pub automatic_size: f64,
    pub min_batch_size: usize,
    pub max_batch_size: usize,
    pub last_step: Option<StepFeedback>,
}

impl Sampling {
    /// The baseline osDCA, which requires N = ⌈t^2.1⌉ for both parts where H is nonsmooth.
    pub const OSDCA: Self = Self::Polynomial { g: 2.1, h: 2.1 };

    pub(crate) fn validate(self) -> Result<(), Error> {
        match self {
            Self::Automatic => Ok(()),
            Self::Adaptive(rule) => rule.validate(),
            Self::Polynomial { g, h } => {
                require_non_negative("the exponent for G", g)?;
                require_non_negative("the exponent for H", h)
            }
            Self::Fixed(size) | Self::Aggregated(size) => {
                require_positive("the batch size", size as f64)
            }
        }
    }

    pub(crate) fn retains_samples(self) -> bool {
        matches!(self, Self::Aggregated(_))
    }

    pub(crate) fn plan_batches(self, input: &PlanInput) -> BatchPlan {
        let sampled = input.sampled;
        let t = input.step_index as f64;
        let mut plan = match self {
            _ if sampled == Sampled::Neither => BatchPlan::new(Sizes::default(), Condition::Exact),
            Self::Automatic => {
                let size = input.automatic_size.max(input.min_batch_size as f64);
                let requested = Sizes::round_up(sampled, size, size);
                let [min_g, min_h] = [2.3, 1.1].map(|power| SUMMABLE_BOUND_FACTOR * t.powf(power));
                let required = Sizes::round_up(sampled, min_g, min_h);
                let is_summable = requested.is_at_least(required);
                let plan = BatchPlan::from_schedule(sampled, requested, is_summable, is_summable);
                BatchPlan { required, ..plan }
            }
            Self::Adaptive(rule) => rule.plan_batches(sampled, t, input.last_step),
            Self::Polynomial { g, h } => {
                let sizes = Sizes::round_up(sampled, t.powf(g), t.powf(h));
                let g_exponent = if sampled == Sampled::Shared { g.max(h) } else { g };
                BatchPlan::from_schedule(sampled, sizes, g_exponent > 2.0, h > 1.0)
            }
            Self::Fixed(size) | Self::Aggregated(size) => {
                let sizes = Sizes::round_up(sampled, size as f64, size as f64);
                BatchPlan::new(sizes, Condition::NotSummable)
            }
        };
        plan.requested.g = plan.requested.g.min(input.max_batch_size);
        plan.requested.h = plan.requested.h.min(input.max_batch_size);
        plan
    }
}
