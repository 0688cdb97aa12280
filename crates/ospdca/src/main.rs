//! The `ospdca` command: it reads tables, calls `problems`, and prints and saves the results.
//!
//! `regress` and `pca` become a [`job`], share [`fit`], and differ only in
//! [`estimator`] and [`report`]. Each module uses only those in the groups above its own.

mod allocator;
mod args;
mod estimator;
mod files;
mod history;
mod remedy;
mod row_numbers;
mod signals;

mod console;
mod sample;
mod schema;

mod fit_config;
mod residuals;

mod job;
mod pipeline;

mod report;
mod stream_state;

mod saved;

mod outputs;
mod stream;

mod fit;
mod predict;

use std::process::ExitCode;

use clap::Parser;

use args::Command;

/// The exit code is 0 on success, 2 for a usage error, and 1 for any other error.
fn main() -> ExitCode {
    let result = match Command::parse() {
        Command::Regress(args) => fit::run_fit(args.into()),
        Command::Pca(args) => fit::run_fit(args.into()),
        Command::Predict(args) => predict::run_predict(&args),
    };
    let exit_code = result.map_or_else(
        |error| {
            console::print_error(&error);
            if error.is::<args::UsageError>() { 2 } else { 1 }
        },
        |()| 0,
    );
    signals::raise_pending_signal();
    ExitCode::from(exit_code)
}
