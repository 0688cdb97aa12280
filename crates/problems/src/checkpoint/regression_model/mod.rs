//! The records of [`RegressionModel`](crate::regression::RegressionModel) and of its settings.

mod covariance;
mod format_1;
mod model;
mod settings;
mod variants;
