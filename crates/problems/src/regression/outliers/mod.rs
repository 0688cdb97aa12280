//! Screening for bad leverage points. It calls the estimator, with and without the candidate rows.

mod leverage;
mod screening;
mod z_scores;

pub(super) use screening::{SubsetEstimator, with_screening};
