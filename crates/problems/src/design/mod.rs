//! The design matrix X of every estimator: dense or sparse rows, centered and scaled.
//!
//! Solvers access X only through the products, Gram matrices and subsets of a [`Design`], so each
//! solver serves both layouts.

mod buffer;
mod centered;
mod centered_products;
mod columns;
mod gram;
mod kernel;
mod layout;
mod matrix;
mod normal;
mod products;
mod record;
mod scaled;
mod simd_rows;
mod subsets;
#[cfg(test)]
mod tests;

pub use buffer::MatrixBuf;
pub(crate) use centered::CenteredMatrix;
pub(crate) use columns::map_columns;
pub(crate) use gram::Gram;
pub(crate) use layout::MatrixCow;
pub use matrix::Matrix;
pub(crate) use matrix::{MAX_ABS_VALUE, RowView};
pub(crate) use normal::{NormalFactor, NormalMatrix};
pub(crate) use scaled::{Design, Scaling};
pub(crate) use simd_rows::{MIN_COLUMNS_PER_NONZERO, pad_to_cache_line};
