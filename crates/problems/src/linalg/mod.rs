//! Linear algebra kernels and deterministic parallelism, independent of any estimator.

pub(crate) mod cholesky;
pub(crate) mod eigen;
pub(crate) mod krylov;
pub(crate) mod panel;
pub(crate) mod parallel;
pub(crate) mod simd;
pub(crate) mod sparse_cholesky;
