//! The saved records of the `serde` feature, and the migrations from earlier formats.
//!
//! No working struct derives `Serialize`, so its fields can be renamed freely. A change to a record needs
//! a new format version and a migration.

mod format_1;
mod format_2;
mod format_3;
mod public_types;
mod state;
mod stochastic;
