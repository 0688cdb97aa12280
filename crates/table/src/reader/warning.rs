//! Warnings about what the reader excluded or inferred.

use std::fmt;

use super::message::{format_count, format_excluded_columns, format_names, quote_text};
use super::origin::Location;
use crate::remedy::{Diagnostic, Remedy};

/// A decision of the reader that the caller should report. It displays as one line.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Warning {
    /// Titles, units or other text above the data were skipped.
    SkippedPreamble {
        /// The number of skipped lines.
        line_count: usize,
        /// The line number of the first.
        first_line: u64,
        /// The text of the first, quoted.
        text: String,
    },
    /// This line contains numbers, and was read as the header.
    NumbersAsHeader(u64),
    /// This line could be a numeric header, and was read as data.
    NumbersAsData(u64),
    /// These columns were excluded because they contain text.
    TextColumns(Vec<String>),
    /// These columns were excluded because they have no values.
    EmptyColumns(Vec<String>),
    /// These columns were excluded because they are the row labels that pandas and R write.
    RowLabels(Vec<String>),
    /// Columns whose cells all end in the same unit were read as numbers.
    UnitSuffix {
        /// The names of the columns.
        columns: Vec<String>,
        /// The unit.
        unit: String,
    },
    /// The rows from this location to the end were skipped, because they are totals or notes.
    SkippedFooter(Location),
    /// The text is not UTF-8, and was decoded from this detected encoding.
    DetectedEncoding(&'static str),
    /// The model's LIBSVM indices start at 0, which does not occur in this table.
    NoIndexZero,
    /// Invalid rows were skipped, as the selection requested.
    SkippedInvalidRows {
        /// The number of skipped rows.
        row_count: u64,
        /// The error message of the first.
        first_error: String,
    },
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::SkippedPreamble { line_count, first_line, text } => {
                let lines = format_count(*line_count as u64, "line");
                write!(f, "skipped {lines} of text above the data, from line {first_line}: {text}")
            }
            Self::NumbersAsHeader(line) => write!(f, "read line {line} as column names"),
            Self::NumbersAsData(line) => write!(f, "read line {line} as data"),
            Self::TextColumns(names) => f.write_str(&format_excluded_columns(names, "of text")),
            Self::EmptyColumns(names) => {
                f.write_str(&format_excluded_columns(names, "without values"))
            }
            Self::RowLabels(names) => f.write_str(&format_excluded_columns(names, "of row labels")),
            Self::UnitSuffix { columns, unit } => {
                write!(
                    f,
                    "read {} as numbers in the unit {}",
                    format_names(columns),
                    quote_text(unit)
                )
            }
            Self::SkippedFooter(location) => {
                write!(f, "skipped the totals or notes below the data, from {location}")
            }
            Self::DetectedEncoding(name) => write!(f, "detected the text encoding {name}"),
            Self::NoIndexZero => f.write_str(
                "the model's indices start at 0, but no row has index 0; check that this file's \
                 indices do not start at 1",
            ),
            Self::SkippedInvalidRows { row_count, first_error } => {
                let rows = format_count(*row_count, "invalid row");
                write!(f, "skipped {rows}, the first in {first_error}")
            }
        }
    }
}

impl Diagnostic for Warning {
    fn remedies(&self) -> Vec<Remedy> {
        match self {
            Self::NumbersAsHeader(_) => vec![Remedy::DeclareNoHeader],
            Self::NumbersAsData(_) => vec![Remedy::DeclareHeader],
            Self::DetectedEncoding(_) => vec![Remedy::SetEncoding],
            _ => Vec::new(),
        }
    }
}
