//! Rules for the batch sizes: the default, the paper's and the baselines.

mod adaptive;
mod plan;
mod rule;

pub use adaptive::Adaptive;
pub(crate) use adaptive::StepFeedback;
pub(crate) use plan::BatchPlan;
pub use plan::{Condition, Sizes};
pub(crate) use rule::PlanInput;
pub use rule::Sampling;
