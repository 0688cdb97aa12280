//! Versioned records of models and streams, and the migrations from earlier formats.

pub(crate) mod pca;
pub(crate) mod regression_model;
pub(crate) mod regression_stream;
pub(crate) mod version;
