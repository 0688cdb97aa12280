//! Encodes a table's columns as features: a categorical column becomes indicators of its levels, and
//! a row with missing values is dropped or imputed.
//!
//! An [`Encoding`] is learned once, saved with the model, and applied by an [`Encoder`].
//!
//! ```
//! use ospdca_table::encoding::{Encoding, EncodingSettings};
//! use ospdca_table::{Options, Selection, Table};
//!
//! let text = "size,town\n1,Oslo\n2,oslo\n3,Graz\n4,Oslo\n";
//! let table = Table::from_pipe("shops.csv", text.as_bytes(), &Options::default())?;
//! let mut reader = table.select(&Selection { include_text: true, ..Selection::default() })?;
//! let data = reader.load()?;
//!
//! let mut encoding = Encoding::learn(reader.feature_names(), &data, &EncodingSettings::default())?;
//! let (design, _) = encoding.encode_all(data, false)?;
//! assert_eq!(encoding.feature_names(), ["size", "town=Graz"]);
//! assert_eq!(design.features(), [1.0, 0.0, 2.0, 0.0, 3.0, 1.0, 4.0, 0.0]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod diagnostics;
mod encoder;
mod error;
mod features;
mod format_2;
mod learn;
mod levels;
mod missing_counts;
mod prediction_log;
mod record;
mod settings;
mod spelling;
mod warning;

pub use diagnostics::diagnose_input;
pub use encoder::Encoder;
pub use error::Error;
pub use features::Encoding;
pub use missing_counts::MissingValueCounts;
pub use prediction_log::PredictionLog;
pub use settings::{EncodingSettings, Imputation, MAX_LEVELS, MissingPolicy};
pub use warning::{MissingRows, Warning};
