//! Reads tables from delimited text, LIBSVM text and `.npy` arrays, uncompressed or gzipped.
//!
//! Open a [`Table`], look up its columns, and [`select`](Table::select) some of them. The rows are
//! then read in [`Block`]s with bounded memory, or all at once, with the same result. A missing cell
//! is NaN. The [`encoding`] module handles missing values and categories.
//!
//! Errors and warnings state their cause, and list their remedies through [`Diagnostic`].
//!
//! ```
//! use ospdca_table::{Options, Selection, Table};
//!
//! let text = "Day;Flow;Loss\nMon;80,5;42\nWed;62,25;28\n";
//! let table = Table::from_pipe("plant.csv", text.as_bytes(), &Options::default())?;
//! let mut reader = table.select(&Selection { target: Some(2), ..Selection::default() })?;
//!
//! let data = reader.load()?;
//! assert_eq!(data.features(), [80.5, 62.25]); // "Day" is text, and is excluded with a warning
//! assert_eq!(data.target(), [42.0, 28.0]);
//! # Ok::<(), ospdca_table::Error>(())
//! ```

pub mod encoding;
mod reader;
mod remedy;

pub use reader::*;
pub use remedy::{Diagnostic, Remedy};
