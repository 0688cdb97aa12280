//! The batch sizes of one step, and the convergence condition that they meet.

use crate::error::require;
use crate::{Error, Sampled};

/// A batch size for each part. It is 0 for a deterministic part, and for H under [`Sampled::Shared`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sizes {
    /// N_g.
    pub g: usize,
    /// N_h.
    pub h: usize,
}

impl Sizes {
    /// N_g + N_h.
    pub fn total(self) -> usize {
        self.g.saturating_add(self.h)
    }

    /// Rounds both sizes up, and sets the size of a part that has no batch to 0.
    pub(super) fn round_up(sampled: Sampled, g: f64, h: f64) -> Self {
        let round =
            |has_batch, size: f64| if has_batch { (size.ceil() as usize).max(1) } else { 0 };
        let g = if sampled == Sampled::Shared { g.max(h) } else { g };
        Self { g: round(sampled.has_g_batch(), g), h: round(sampled.has_h_batch(), h) }
    }

    pub(super) fn is_at_least(self, other: Self) -> bool {
        self.g >= other.g && self.h >= other.h
    }
}

/// Which of the convergence theorem's conditions a step's batch sizes met, or why they met neither.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    /// The problem is deterministic, so no condition is needed.
    Exact,
    /// Condition (1): the last step's decrease exceeds the bound on the sampling error.
    Progress,
    /// Condition (2): the sizes are at least a sequence N̂ with Σ N̂^−α < ∞.
    Summable,
    /// Outside the theorem: the rule's sizes or caps grow too slowly, or it reuses samples.
    NotSummable,
    /// Outside the theorem: the maximum batch size is smaller than a condition requires.
    BatchLimit,
    /// Outside the theorem: the step received fewer samples than a condition requires.
    ShortBatch,
}

impl Condition {
    /// Whether the theorem covers the step.
    pub fn within_theorem(self) -> bool {
        matches!(self, Self::Exact | Self::Progress | Self::Summable)
    }
}

/// The batch sizes of the next step.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct BatchPlan {
    pub requested: Sizes,
    /// The minimum sizes for which `condition` holds.
    pub required: Sizes,
    pub condition: Condition,
}

impl BatchPlan {
    /// A plan that requests exactly the sizes that `condition` requires.
    pub(super) fn new(sizes: Sizes, condition: Condition) -> Self {
        Self { requested: sizes, required: sizes, condition }
    }

    /// Sizes from a schedule, which meets condition (2) if it is summable for each sampled part.
    pub(super) fn from_schedule(
        sampled: Sampled,
        sizes: Sizes,
        is_g_summable: bool,
        is_h_summable: bool,
    ) -> Self {
        let is_summable =
            (is_g_summable || !sampled.has_g_batch()) && (is_h_summable || !sampled.has_h_batch());
        Self::new(sizes, if is_summable { Condition::Summable } else { Condition::NotSummable })
    }

    pub fn condition_met_by(self, sizes: Sizes) -> Condition {
        if sizes.is_at_least(self.required) || !self.condition.within_theorem() {
            self.condition
        } else if sizes.is_at_least(self.requested) {
            Condition::BatchLimit
        } else {
            Condition::ShortBatch
        }
    }

    pub fn validate(self, sampled: Sampled, max_batch_size: usize) -> Result<(), Error> {
        let Sizes { g, h } = self.requested;
        for (size, has_batch) in [(g, sampled.has_g_batch()), (h, sampled.has_h_batch())] {
            let (range, expected) = match has_batch {
                true => (1..=max_batch_size, "from 1 to largest_batch"),
                false => (0..=0, "0 for a part that has no batch"),
            };
            require(range.contains(&size), "the next batch size", size as f64, expected)?;
        }
        Ok(())
    }
}
