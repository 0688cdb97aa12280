//! Pickling. A native object is saved as the library's versioned record, in MessagePack.

use pyo3::PyTypeInfo;
use pyo3::prelude::*;
use pyo3::types::PyType;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::to_value_error;

/// The return value of `__reduce__`: a class, and the arguments of its constructor.
pub type Reduction<'py> = (Bound<'py, PyType>, (Vec<u8>,));

pub fn encode_record<'py, Class: PyTypeInfo>(
    py: Python<'py>,
    value: &impl Serialize,
) -> PyResult<Reduction<'py>> {
    Ok((py.get_type::<Class>(), (rmp_serde::to_vec_named(value).map_err(to_value_error)?,)))
}

pub fn decode_record<T: DeserializeOwned>(record: &[u8]) -> PyResult<T> {
    rmp_serde::from_slice(record).map_err(to_value_error)
}
