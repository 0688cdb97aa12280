//! Runs the `ospdca` binary as a user would.

mod encoding;
mod failed_runs;
mod files;
mod inference;
mod invalid_input;
mod leverage_points;
mod pca;
mod predict;
mod reports;
mod resume;
mod saved_files;
#[cfg(unix)]
mod signals;
mod streams;
mod support;
