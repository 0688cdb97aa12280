//! PCA, tested against spectra that are known by construction and against enumeration.

mod dense;
mod errors;
mod layouts;
mod missing;
mod outliers;
mod records;
mod robust;
mod sparse;
mod stream;
mod support;
mod ties;
