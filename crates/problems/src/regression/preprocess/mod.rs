//! The transformation of the caller's data into standardised data, and of coefficients back.

mod basis;
mod collinearity;
mod duplicates;
pub(crate) mod standardize;
mod standardized_data;

pub(super) use standardized_data::StandardizedData;
