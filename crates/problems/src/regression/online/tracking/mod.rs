//! Tracking of drifting coefficients: the paper's algorithm on fresh batches.
//!
//! `dca-core` chooses each batch size and μ, and averages the iterates over a window whose length
//! adapts to the drift. The regression's own solver takes each step. The model is that average, without
//! the columns whose loss reduction is below their EBIC penalty at the window's length.

mod loss_trace;
mod mu_bound;
mod standardizer;
mod step;
mod tracker;
mod window;

pub(crate) use loss_trace::{LossTrace, MAX_LOG2_ROWS_PER_POINT};
pub(crate) use standardizer::{Standardizer, compute_initial_ranges};
pub(crate) use tracker::{Tracker, first_batch_size, initial_mu, resume_solver};
pub(crate) use window::WindowStatistics;
