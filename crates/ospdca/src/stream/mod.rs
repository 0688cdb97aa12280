//! One pass over the input, with live reports, checkpoints and a clean stop on a signal.

mod checkpoint_file;
mod live_report;
mod model_file;
mod runner;
mod throttle;
mod unterminated;
mod watchdog;

pub use checkpoint_file::CheckpointFile;
pub use runner::{StreamOutcome, StreamRunner};
pub use unterminated::adjust_skip_rows;
pub use watchdog::Watchdog;
