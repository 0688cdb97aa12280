#![doc = include_str!("../README.md")]

mod batch_size;
#[cfg(feature = "serde")]
mod checkpoint;
pub mod cholesky;
mod deterministic;
mod driver;
mod error;
mod mu;
mod multistart;
mod objective;
mod oracle_check;
mod problem;
mod regularizer;
mod running_stats;
pub mod sets;
mod settings;
pub mod source;
mod stochastic;
mod subproblem;
mod termination;
pub mod vector;

pub use rand;

pub use batch_size::{Adaptive, Condition, Sampling, Sizes};
pub use driver::{ConvergenceTest, Descent, Run, State, Step, Tuned};
pub use error::Error;
pub use mu::Mu;
pub use multistart::solve_from_each;
pub use oracle_check::{Fault, check};
pub use problem::{Batch, Problem, Proximal, Sampled, Solution};
pub use sets::{FeasibleSet, WholeSpace};
pub use settings::Settings;
pub use source::{Draw, Generator, Part, Source};
pub use subproblem::solve_by_bundle_method;
pub use termination::{Outcome, Status, Stop};
