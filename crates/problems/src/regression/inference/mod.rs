//! Standard errors, confidence intervals and p-values.

mod covariance;
mod density;
mod sandwich;
mod student_t;

pub use covariance::{Covariance, NoErrors, Uncertainty};
pub(super) use sandwich::estimate_covariance;
