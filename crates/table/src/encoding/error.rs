//! The errors of learning and applying an encoding.

use super::settings::MAX_LEVELS;
use crate::remedy::{Diagnostic, Remedy};

/// The reason why a table cannot be encoded. Names and cells are stored quoted.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A column is numeric but for flags, mixed units, missing-value codes or other text.
    #[error("column {column} is numeric, but contains {cell}, which is not a plain number")]
    TextInNumericColumn {
        /// The column name.
        column: String,
        /// The most frequent cell that is not a number.
        cell: String,
    },
    /// This column has more than [`MAX_LEVELS`] levels.
    #[error("column {0} exceeds the limit of {MAX_LEVELS} levels")]
    TooManyLevels(String),
    /// All these columns were excluded.
    #[error("no feature remains, because every column contains dates or identifiers: {0}")]
    NoFeatures(String),
    /// Every row was dropped for a missing value in one of these columns.
    #[error("no row remains, because every row has a missing value in one of {0}")]
    NoCompleteRows(String),
    /// Every row is empty, or lacks its target or weight.
    #[error("no row remains, because every row is empty or has a missing target or weight")]
    NoUsableRows,
    /// The features exceed the memory budget, which is given in megabytes.
    #[error("the encoded table exceeds the memory budget of {0} MB")]
    TooLarge(usize),
    /// A saved encoding is inconsistent.
    #[error("invalid encoding: {0}")]
    InvalidRecord(String),
}

impl Diagnostic for Error {
    fn remedies(&self) -> Vec<Remedy> {
        match self {
            Self::TextInNumericColumn { .. } => vec![
                Remedy::CorrectCell,
                Remedy::DeclareMissingCode,
                Remedy::ReadAsCategorical,
                Remedy::DropColumn,
            ],
            Self::TooManyLevels(_) => vec![Remedy::DropColumn],
            Self::NoFeatures(_) => vec![Remedy::ReadAsCategorical],
            Self::NoCompleteRows(_) => vec![Remedy::SetMissingPolicy],
            Self::TooLarge(_) => vec![Remedy::Stream],
            Self::NoUsableRows | Self::InvalidRecord(_) => Vec::new(),
        }
    }
}
