//! Typed access to a dictionary of parameters, with errors that name the parameter and its value.

use std::fmt::Display;

use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::error::to_value_error;

#[derive(FromPyObject)]
pub struct Parameters<'py>(Bound<'py, PyDict>);

impl<'py> Parameters<'py> {
    pub fn py(&self) -> Python<'py> {
        self.0.py()
    }

    pub fn get<T: FromPyObjectOwned<'py>>(&self, name: &str) -> PyResult<T> {
        let value = self.0.as_any().get_item(name)?;
        value.extract().map_err(|error: T::Error| {
            let error: PyErr = error.into();
            reject_value(name, &value, error.value(self.py()))
        })
    }

    /// The truth value of a parameter, as Python's `bool` gives it.
    pub fn get_flag(&self, name: &str) -> PyResult<bool> {
        self.0.as_any().get_item(name)?.is_truthy()
    }

    /// The variant that a string parameter names.
    pub fn get_choice<T: Copy>(&self, name: &str, choices: &[(&str, T)]) -> PyResult<T> {
        let value = self.0.as_any().get_item(name)?;
        let text = value.extract::<String>().ok();
        let choice = choices.iter().find(|(key, _)| text.as_deref() == Some(key));
        choice.map(|&(_, variant)| variant).ok_or_else(|| {
            let keys = Vec::from_iter(choices.iter().map(|(key, _)| format!("'{key}'")));
            reject_value(name, &value, format_args!("expected one of {}", keys.join(", ")))
        })
    }
}

fn reject_value(name: &str, value: &Bound<'_, PyAny>, reason: impl Display) -> PyErr {
    to_value_error(format!("invalid {name} {value:?}: {reason}"))
}
