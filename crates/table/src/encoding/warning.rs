//! The warnings of learning and applying an encoding.

use std::fmt;

use crate::reader::{Location, format_count, format_excluded_columns, format_names, quote_text};
use crate::remedy::{Diagnostic, Remedy};

/// The pairs of spellings in one message. More would not fit a terminal line or two.
const MAX_LISTED_VARIANTS: usize = 5;

/// A decision of the encoding, or a suspicious input, that the user should know of.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Warning {
    /// These columns were excluded as dates or times.
    ExcludedDates(Vec<String>),
    /// These columns were excluded as identifiers.
    ExcludedIdentifiers(Vec<String>),
    /// A column was read as categorical, although most of its cells contain a number.
    NumericLevels {
        /// The column name.
        column: String,
        /// The most frequent cell that is not a plain number.
        cell: String,
    },
    /// Spelling variants were merged into their levels.
    MergedSpellings {
        /// The column name.
        column: String,
        /// Each variant, with the name of its level.
        variants: Vec<(String, String)>,
    },
    /// Spellings that differ only in case are distinct levels.
    CaseSensitiveLevels {
        /// The column name.
        column: String,
        /// The names of those levels.
        levels: Vec<String>,
    },
    /// These features have a distinct integer in each row, as a row number has.
    RowNumbers(Vec<String>),
    /// A repeated extreme value may be a missing-value code.
    SuspectedMissingCode {
        /// The value.
        code: f64,
        /// The names of the columns that contain it.
        columns: Vec<String>,
    },
    /// The relative weights are all integers, so they may be frequency weights.
    IntegerWeights,
    /// Rows were dropped for a missing target or weight.
    DroppedRowsWithoutTarget(MissingRows),
    /// Rows were dropped because all their values are missing.
    DroppedEmptyRows(MissingRows),
    /// Rows were dropped for a missing feature.
    DroppedIncompleteRows(MissingRows),
    /// Rows with a missing feature were imputed.
    ImputedRows(MissingRows),
    /// Rows with a missing feature were passed to an estimator that fits the observed values.
    RetainedIncompleteRows(MissingRows),
    /// A prediction imputed the missing values of a column.
    ImputedValues {
        /// The column name.
        column: String,
        /// The number of imputed values.
        count: u64,
        /// A description of the replacement, such as `the reference level "Oslo"`.
        replacement: String,
    },
    /// A prediction treated levels that the model does not have as the reference level.
    UnknownLevels {
        /// The column name.
        column: String,
        /// The number of rows with such a level.
        row_count: u64,
        /// The first few such levels.
        levels: Vec<String>,
    },
}

/// A set of rows with missing values.
#[derive(Clone, Debug, PartialEq)]
pub struct MissingRows {
    /// The number of rows.
    pub row_count: u64,
    /// The location of the first row.
    pub first_location: Location,
    /// The names of the feature columns with a missing value.
    pub columns: Vec<String>,
}

impl fmt::Display for Warning {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let message = match self {
            Self::ExcludedDates(columns) => format_excluded_columns(columns, "of dates or times"),
            Self::ExcludedIdentifiers(columns) => {
                format_excluded_columns(columns, "of identifiers (nearly all values are distinct)")
            }
            Self::NumericLevels { column, cell } => format!(
                "read column {} as categorical, because it mixes numbers with text, such as {}",
                quote_text(column),
                quote_text(cell)
            ),
            Self::MergedSpellings { column, variants } => format!(
                "merged spelling variants in column {}: {}",
                quote_text(column),
                format_variants(variants)
            ),
            Self::CaseSensitiveLevels { column, levels } => format!(
                "column {} has distinct levels that differ only in case: {}",
                quote_text(column),
                format_names(levels)
            ),
            Self::RowNumbers(columns) => {
                format!("using row numbers or identifiers as a feature: {}", format_names(columns))
            }
            Self::SuspectedMissingCode { code, columns } => {
                format!("{code} is a repeated extreme value in {}", format_names(columns))
            }
            Self::IntegerWeights => "all weights are integers".to_owned(),
            Self::DroppedRowsWithoutTarget(rows) => format!(
                "dropped {} with a missing target or weight, first at {}",
                format_count(rows.row_count, "row"),
                rows.first_location
            ),
            Self::DroppedEmptyRows(rows) => format!(
                "dropped {} without values, first at {}",
                format_count(rows.row_count, "row"),
                rows.first_location
            ),
            Self::DroppedIncompleteRows(rows) => format!(
                "dropped {} with missing values in {}, first at {}",
                format_count(rows.row_count, "row"),
                format_names(&rows.columns),
                rows.first_location
            ),
            Self::ImputedRows(rows) => format!(
                "imputed {} with missing values in {}, and added missing-value indicators",
                format_count(rows.row_count, "row"),
                format_names(&rows.columns)
            ),
            Self::RetainedIncompleteRows(rows) => format!(
                "fitted the observed values of {} with missing values in {}",
                format_count(rows.row_count, "row"),
                format_names(&rows.columns)
            ),
            Self::ImputedValues { column, count, replacement } => format!(
                "imputed {} in column {} with {replacement}",
                format_count(*count, "missing value"),
                quote_text(column)
            ),
            Self::UnknownLevels { column, row_count, levels } => format!(
                "used the reference level for {} with an unknown level in column {}: {}",
                format_count(*row_count, "row"),
                quote_text(column),
                format_names(levels)
            ),
        };
        formatter.write_str(&message)
    }
}

impl Diagnostic for Warning {
    fn remedies(&self) -> Vec<Remedy> {
        match self {
            Self::NumericLevels { .. } => vec![Remedy::CorrectCell, Remedy::DeclareMissingCode],
            Self::RowNumbers(_) => vec![Remedy::DropColumn],
            Self::SuspectedMissingCode { code, .. } => vec![Remedy::DeclareMissingNumber(*code)],
            Self::IntegerWeights => vec![Remedy::UseFrequencyWeights],
            Self::ImputedRows(_) | Self::RetainedIncompleteRows(_) | Self::ImputedValues { .. } => {
                vec![Remedy::SetMissingPolicy]
            }
            _ => Vec::new(),
        }
    }
}

fn format_variants(variants: &[(String, String)]) -> String {
    let format_pair = |(variant, level): &(String, String)| {
        format!("{} into {}", quote_text(variant), quote_text(level))
    };
    let pairs: Vec<String> = variants.iter().take(MAX_LISTED_VARIANTS).map(format_pair).collect();
    match variants.len() - pairs.len() {
        0 => pairs.join(", "),
        omitted_count => format!("{} and {omitted_count} more", pairs.join(", ")),
    }
}
