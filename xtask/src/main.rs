//! The experiments and benchmarks of this workspace, one module to a task.

// Replaces the printing macros in every module with ones that do not panic on a closed pipe. A task
// piped into `head` then still writes its files.
#[macro_use]
extern crate anstream;

mod accuracy;
mod figures;
mod peers;
mod rate_study;
mod report;
mod solver_suite;
mod time_step;

use std::process::ExitCode;

use clap::Parser;

/// As in the `ospdca` command.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The experiments and benchmarks of this workspace.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Measure the sampling error of subdifferentials against the √(d/n) theorem
    RateStudy(rate_study::Options),
    /// Rerun the paper's experiments, and plot them
    Figures(figures::Options),
    /// Run the generic solver against tuned SGD and Adam, and on deterministic problems
    SolverSuite(solver_suite::Options),
    /// Time this workspace beside other software, on the same data
    Peers(peers::Options),
    /// Time one fit on arrays from a directory
    TimeFit(peers::time_fit::Options),
    /// Time one proximal step of the regression on arrays from a directory
    TimeStep(time_step::Options),
    /// Measure how well the default regression selects and predicts
    Accuracy(accuracy::Options),
    /// Time one Hausdorff search on given samples
    TimeSearch(rate_study::time_search::Options),
}

fn main() -> ExitCode {
    let outcome = run(Task::parse()).inspect_err(|error| eprintln!("error: {error:#}"));
    outcome.map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn run(task: Task) -> anyhow::Result<()> {
    match task {
        Task::RateStudy(options) => rate_study::run(&options),
        Task::Figures(options) => figures::run(&options),
        Task::SolverSuite(options) => solver_suite::run(&options),
        Task::Peers(options) => peers::run(&options),
        Task::TimeFit(options) => peers::time_fit::run(&options),
        Task::TimeStep(options) => time_step::run(&options),
        Task::Accuracy(options) => accuracy::run(&options),
        Task::TimeSearch(options) => rate_study::time_search::run(&options),
    }
}
