//! The defaults on a stochastic problem.
//!
//! One quantity determines the others: W, the effective sample size of the estimate. The iterates
//! should correct an error within a relaxation time of about √(kW) samples, for noise of effective rank
//! k. With a much shorter time their fluctuation would bias the average, and with a much longer one
//! they would lag behind it. A batch is a fixed fraction of that time, and μ is controlled to match.

pub(crate) mod change_detection;
pub(crate) mod criticality_test;
pub(crate) mod iterate_averaging;
pub(crate) mod mu_controller;
pub(crate) mod preconditioner;
mod solve;
pub(crate) mod state;

pub(crate) use solve::StepRequest;
pub(crate) use state::{MIN_BATCH_SIZE, StochasticState};
