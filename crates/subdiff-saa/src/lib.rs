#![doc = include_str!("../README.md")]

mod distance;
mod error;
pub mod families;
mod random;
mod region;
pub mod sets;
mod statistics;
mod study;
mod supremum;
mod theorem;
#[doc(hidden)]
pub mod vector;

pub use distance::{Distance, Estimator, Guarantee, Search, hausdorff};
pub use error::{Error, Result};
pub use random::{RandomSet, Stream};
pub use region::Region;
pub use sets::{ConvexSet, Support};
pub use statistics::{Estimate, Slope};
pub use study::{Expectation, SamplingError, Study};
pub use supremum::{RandomFunction, Suprema};
pub use theorem::Theorem;
pub use {rand, rand_distr};
