//! The integration tests, as one binary so that they link once.

mod batch_size;
mod bundle;
mod capabilities;
#[cfg(feature = "serde")]
mod checkpoint;
mod conic_program;
mod deterministic;
mod errors;
mod fixtures;
mod joki;
mod oracle_check;
mod properties;
mod sets;
mod stochastic;
mod termination;
mod warm_start;
