//! `ospdca._native`, which converts arguments and calls the libraries. The public classes and
//! functions are in `python/ospdca`.
#![cfg(feature = "extension")]

mod arrays;
mod constraint;
mod error;
mod minimize;
mod parameters;
mod pca;
mod pickle;
mod regression;
mod sets;
mod stream;
mod study;
mod thread_pool;
mod workspace;

// The GIL keeps `os.fork` from running while `thread_pool` or `stream` updates its shared state.
#[pyo3::pymodule(gil_used = true)]
mod _native {
    #[pymodule_export]
    use crate::{
        constraint::Constraint,
        minimize::minimize,
        pca::{PcaModel, PcaStream},
        regression::{RegressionModel, RegressionStream},
        sets::{ConvexSet, hausdorff},
        study::{sampling_error, sampling_error_over},
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}

/// The system allocator unmaps a fit's workspace when it is freed, and the resulting page faults
/// make the default fit 1.5 times as slow.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
