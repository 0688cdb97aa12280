#![doc = include_str!("../README.md")]

mod batcher;
mod checkpoint;
mod design;
mod error;
pub mod interrupt;
mod linalg;
mod memory;
pub mod paper;
pub mod pca;
pub mod regression;
pub mod stats;

pub use dca_core::Status;
pub use design::{Matrix, MatrixBuf};
pub use error::Error;
pub use memory::{free_address_space, memory_budget, require_address_space};
