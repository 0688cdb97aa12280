//! The reader's errors and their locations.

use std::{fmt, io};

use super::message::quote_text;
use super::options::{MAX_COLUMNS, MAX_LINE_BYTES};
use super::origin::Location;
use super::selection::Selection;
use crate::remedy::{Diagnostic, Remedy};

/// An error in reading a table.
#[derive(Debug, thiserror::Error)]
pub struct Error {
    /// The name of the file.
    pub file: Box<str>,
    /// The line or row of the error, if it has one.
    pub location: Option<Location>,
    /// The name of the column of the error, if it has one.
    pub column: Option<String>,
    /// The cause.
    pub kind: ErrorKind,
    column_use: ColumnUse,
}

/// How the selection uses the column of an error, which limits the remedies.
#[derive(Clone, Copy, Debug, PartialEq)]
enum ColumnUse {
    /// A feature, in a selection that includes text.
    Feature,
    /// A feature, in a selection that excludes text.
    NumericFeature,
    /// The target or the weight, or no column.
    Required,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.file)?;
        if let Some(location) = self.location {
            write!(f, ", {location}")?;
        }
        if let Some(column) = &self.column {
            write!(f, ", column {}", quote_text(column))?;
        }
        write!(f, ": {}", self.kind)
    }
}

impl Diagnostic for Error {
    fn remedies(&self) -> Vec<Remedy> {
        use Remedy::*;
        let mut remedies = match self.kind {
            ErrorKind::Binary(_) | ErrorKind::InvalidUtf8(_) => vec![SetEncoding],
            ErrorKind::TooLarge(_) => vec![Stream],
            ErrorKind::NotANumber(_) | ErrorKind::UnitMismatch(..) => {
                vec![CorrectCell, DeclareMissingCode, ReadAsCategorical, DropColumn]
            }
            ErrorKind::AmbiguousDecimalMark(_) => vec![SetDecimalMark],
            ErrorKind::DecimalMarkMismatch(_) => vec![CorrectCell, SetDecimalMark],
            ErrorKind::AmbiguousNumberFormat(_) => vec![CorrectCell, DropColumn],
            ErrorKind::NumberInEmptyColumn(_) => vec![DropColumn, ReadFromFile],
            ErrorKind::MissingCluster => vec![CorrectCell, SkipInvalidRows],
            ErrorKind::UnknownFeatureCount | ErrorKind::IndexOutOfRange(..) => {
                vec![SetFeatureCount]
            }
            _ => Vec::new(),
        };
        remedies.retain(|remedy| match remedy {
            ReadAsCategorical => self.column_use == ColumnUse::Feature,
            DropColumn => self.column_use != ColumnUse::Required,
            _ => true,
        });
        remedies
    }
}

/// The cause of an [`Error`]. Text from the file is stored quoted, truncated and escaped.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The operating system could not read the file.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The table has no data rows.
    #[error("the table has no data rows")]
    Empty,
    /// The file has the signature of this unsupported format.
    #[error(
        "unsupported format: {0}; convert the file to delimited text (CSV), LIBSVM or .npy, \
         uncompressed or gzipped"
    )]
    UnsupportedFormat(&'static str),
    /// The file has no known signature, and a NUL byte at this offset.
    #[error(
        "unsupported binary format, or UTF-16 without a byte-order mark (NUL byte at offset {0}); \
         the supported formats are delimited text (CSV), LIBSVM and .npy"
    )]
    Binary(usize),
    /// A text cell is not UTF-8, although the first rows were.
    #[error("{0} is not valid UTF-8, unlike the first rows")]
    InvalidUtf8(String),
    /// The file violates its format, or uses a feature of it that is not supported.
    #[error("{0}")]
    Format(String),
    /// A line exceeds the length limit.
    #[error("a line exceeds the limit of {} MiB, or a quote is never closed", MAX_LINE_BYTES >> 20)]
    LineTooLong,
    /// The column count exceeds the limit.
    #[error("the table exceeds the limit of {MAX_COLUMNS} columns")]
    TooManyColumns,
    /// The table exceeds this memory budget, in MB.
    #[error("the table exceeds the memory budget of {0} MB")]
    TooLarge(usize),
    /// No column has the requested name or number. The second field lists the columns.
    #[error("there is no column {0}; the columns are {1}")]
    NoSuchColumn(String, String),
    /// The requested name matches all the columns in the second field.
    #[error("{0} matches each of the columns {1}; specify the exact name or the column number")]
    AmbiguousColumn(String, String),
    /// The selection leaves no features. The field lists the columns.
    #[error("no column remains to use as a feature; the columns are {0}")]
    NoFeatures(String),
    /// The number of rows to skip, and the smaller number that the table has.
    #[error("cannot skip {0} rows, because the table has only {1}")]
    TooFewRows(u64, u64),
    /// The cell count of a row, and the column count of the table.
    #[error(
        "the table has {1} columns but this row has {0}; check for a missing or unquoted separator"
    )]
    RaggedRow(usize, usize),
    /// A cell of a numeric column is not a number.
    #[error("{0} is not a number")]
    NotANumber(String),
    /// A cell, and the unit that it lacks although the first rows of its column have it.
    #[error("{0} is not a number with the unit {1}, unlike the first rows of its column")]
    UnitMismatch(String, String),
    /// A value, and the maximum magnitude of the selection that it exceeds.
    #[error("{0:e} is outside the range ±{1:e}; correct the cell, or rescale the column")]
    OutOfRange(f64, f64),
    /// A cell is infinite, or overflows an `f64`.
    #[error(
        "{0} is not a finite number; correct the cell, or replace it with NaN if it is missing"
    )]
    Infinite(String),
    /// A cell's comma or point could be a decimal mark or a thousands separator.
    #[error("{0} is ambiguous, because the decimal mark is unknown")]
    AmbiguousDecimalMark(String),
    /// A cell's decimal mark differs from that of its column.
    #[error("{0} does not have the decimal mark of its column")]
    DecimalMarkMismatch(String),
    /// A cell is a percentage, or a negative number in accounting format.
    #[error("{0} is ambiguous; percentages and negative amounts must be plain numbers")]
    AmbiguousNumberFormat(String),
    /// A column that was excluded as empty contains a number in a later row.
    #[error("{0} is a number, but the column was excluded because its first rows are empty")]
    NumberInEmptyColumn(String),
    /// A weight is negative.
    #[error("the weight {0} is negative; weights must be at least 0")]
    NegativeWeight(f64),
    /// A row has a response but no cluster label.
    #[error("the cluster label is missing")]
    MissingCluster,
    /// A streamed LIBSVM pipe was opened without a feature count.
    #[error("the feature count of a LIBSVM stream is unknown, because it cannot be scanned")]
    UnknownFeatureCount,
    /// A LIBSVM index, and the first and last valid indices.
    #[error("index {0} is outside the range {1} to {2}")]
    IndexOutOfRange(usize, usize, usize),
}

/// An [`Error`] from code that knows neither the file name nor the column names.
#[derive(Debug)]
pub(super) struct ParseError {
    location: Option<Location>,
    column: Option<usize>,
    kind: ErrorKind,
}

impl ParseError {
    pub fn new(location: Location, column: Option<usize>, kind: ErrorKind) -> Self {
        Self { location: Some(location), column, kind }
    }

    /// Moves the location down by `line_count` lines.
    pub fn offset_by(self, line_count: u64) -> Self {
        Self { location: self.location.map(|location| location.offset_by(line_count)), ..self }
    }

    /// Converts an error that occurred before any columns were selected.
    pub fn into_error(self, file: &str) -> Error {
        self.into_column_error(file, &[], &Selection::default())
    }

    pub fn into_column_error(
        self,
        file: &str,
        column_names: &[String],
        selection: &Selection,
    ) -> Error {
        let Self { location, column, kind } = self;
        let column_use = match [None, selection.target, selection.weight].contains(&column) {
            true => ColumnUse::Required,
            false if selection.include_text => ColumnUse::Feature,
            false => ColumnUse::NumericFeature,
        };
        let column = column.and_then(|column| column_names.get(column)).cloned();
        Error { file: file.into(), location, column, kind, column_use }
    }
}

impl<K: Into<ErrorKind>> From<K> for ParseError {
    fn from(kind: K) -> Self {
        Self { location: None, column: None, kind: kind.into() }
    }
}
