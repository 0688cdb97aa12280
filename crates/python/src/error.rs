//! Conversion of errors and panics to Python exceptions.

use std::fmt::Display;
use std::panic::{self, AssertUnwindSafe};

use pyo3::exceptions::{PyMemoryError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;

pub fn to_value_error(error: impl Display) -> PyErr {
    PyValueError::new_err(error.to_string())
}

pub fn to_exception(error: problems::Error) -> PyErr {
    use problems::Error::{Magnitude, Memory, NotFinite, Pattern, Row};
    match error {
        Memory { .. } => PyMemoryError::new_err(error.to_string()),
        NotFinite { .. } | Row { .. } | Magnitude { .. } | Pattern { .. } => {
            to_value_error(format!("{error} (rows and columns are numbered from 1)"))
        }
        _ => to_value_error(error),
    }
}

/// Runs Python code inside a trait method that cannot return an error. An exception unwinds through
/// the library to [`catch_unwind`].
pub fn call_python<T>(code: impl FnOnce(Python<'_>) -> PyResult<T>) -> T {
    problems::interrupt::check();
    Python::attach(|py| py.check_signals().and_then(|()| code(py)))
        .unwrap_or_else(|exception| panic::resume_unwind(Box::new(exception)))
}

/// Returns a callback's exception unchanged, and converts a panic to a `RuntimeError`.
pub fn catch_unwind<T>(job: impl FnOnce() -> PyResult<T>) -> PyResult<T> {
    panic::catch_unwind(AssertUnwindSafe(job)).unwrap_or_else(|payload| {
        Err(payload.downcast::<PyErr>().map_or_else(
            |panic| {
                let text = panic.downcast_ref::<String>().map(String::as_str);
                let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message");
                PyRuntimeError::new_err(format!(
                    "internal error in ospdca, please report it: {text}"
                ))
            },
            |exception| *exception,
        ))
    })
}
