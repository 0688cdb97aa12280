//! The outer loop, and the two iterations that it runs: [`Run`] and [`Descent`].

mod descent;
mod outer_loop;
pub(crate) mod progress;
mod run;
mod state;
mod step;

pub use descent::{ConvergenceTest, Descent, Tuned};
pub use run::Run;
pub use state::State;
pub use step::Step;
