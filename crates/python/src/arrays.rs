//! NumPy and SciPy arrays as slices and matrices.

use std::fmt::Display;

use numpy::{AllowTypeChange, PyArray1, PyArrayLikeDyn, PyReadonlyArray1};
use problems::Matrix;
use pyo3::prelude::*;

use crate::error::{to_exception, to_value_error};

pub type InputVector<'py> = PyReadonlyArray1<'py, f64>;
pub type OutputVector<'py> = Bound<'py, PyArray1<f64>>;

/// An `ospdca._arrays.InputMatrix`, which borrows the caller's buffers.
#[derive(FromPyObject)]
pub struct InputMatrix<'py> {
    values: InputVector<'py>,
    shape: (usize, usize),
    /// The row offsets and column indices of a CSR matrix.
    pattern: Option<(PyReadonlyArray1<'py, usize>, PyReadonlyArray1<'py, u32>)>,
}

impl InputMatrix<'_> {
    pub fn as_matrix(&self) -> PyResult<Matrix<'_>> {
        let values = self.values.as_slice()?;
        let (_, column_count) = self.shape;
        match &self.pattern {
            None => Matrix::new(values, column_count),
            Some((offsets, indices)) => {
                Matrix::sparse(offsets.as_slice()?, indices.as_slice()?, values, column_count)
            }
        }
        .map_err(to_exception)
    }
}

/// Copies the vector that a callback returned into `destination`. Errors refer to it as `name`.
pub fn copy_vector(
    name: impl Display,
    source: &Bound<'_, PyAny>,
    destination: &mut [f64],
) -> PyResult<()> {
    let vector = source.extract::<PyArrayLikeDyn<'_, f64, AllowTypeChange>>()?;
    let vector = vector.as_array();
    if vector.ndim() > 1 || vector.len() != destination.len() {
        return Err(to_value_error(format!(
            "{name} has shape {:?}, but must have shape [{}]",
            vector.shape(),
            destination.len()
        )));
    }
    destination.iter_mut().zip(vector).for_each(|(entry, value)| *entry = *value);
    Ok(())
}
