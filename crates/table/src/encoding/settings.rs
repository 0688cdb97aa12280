//! The settings from which an encoding is learned.

use serde::{Deserialize, Serialize};

use crate::reader::Block;

/// The maximum number of levels of a categorical column. Each level is a feature, so this limit
/// bounds the memory of a stream.
pub const MAX_LEVELS: usize = 100_000;

/// The reciprocal of the maximum fraction of rows that `Auto` drops. A convention, not a derived bound.
const ROWS_PER_DROPPED_ROW: f64 = 10.0;

/// The settings of [`Encoding::learn`](super::Encoding::learn).
#[derive(Clone, Debug, Default)]
pub struct EncodingSettings {
    /// Whether rows with a missing feature are dropped or imputed.
    pub missing_policy: MissingPolicy,
    /// How the missing values of a retained row are encoded.
    pub imputation: Imputation,
    /// The indices of text columns that are categorical whatever type would be inferred.
    pub categorical_columns: Vec<usize>,
    /// Whether the weights are frequency weights.
    pub has_frequency_weights: bool,
    /// Whether the model has no intercept, so that the first categorical column has no reference.
    pub no_intercept: bool,
    /// Whether other rows will be encoded later, so that complete columns need a fill value too.
    pub encodes_later_rows: bool,
}

impl EncodingSettings {
    /// The number of observations that `row` represents, which is 0 if the row is unusable.
    pub(super) fn get_frequency(&self, block: &Block, row: usize) -> f64 {
        match block.weights().get(row) {
            _ if is_unusable(block, row) => 0.0,
            Some(&frequency) if self.has_frequency_weights => frequency,
            _ => 1.0,
        }
    }
}

/// Whether `row` lacks its target or its weight. In a table without a target, a row is unusable if
/// all its values are missing.
pub(super) fn is_unusable(block: &Block, row: usize) -> bool {
    let matrix = block.matrix();
    let is_missing = |value: &f64| value.is_nan();
    let is_empty = || {
        matrix.row_values(row).len() == matrix.column_count()
            && matrix.row_values(row).iter().all(is_missing)
    };
    block.target().get(row).map_or_else(is_empty, is_missing)
        || block.weights().get(row).is_some_and(is_missing)
}

/// The treatment of rows with a missing feature.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum MissingPolicy {
    /// Drop them if they are at most 10% of the rows, and otherwise impute.
    #[default]
    #[serde(rename = "auto")]
    Auto,
    /// Drop them.
    #[serde(rename = "drop")]
    Drop,
    /// Impute their missing values.
    #[serde(rename = "fill")]
    Fill,
}

impl MissingPolicy {
    /// The policy in effect when `incomplete_count` of `row_count` rows have a missing feature.
    pub(super) fn resolve(self, incomplete_count: f64, row_count: f64) -> Self {
        let exceeds_limit = ROWS_PER_DROPPED_ROW * incomplete_count > row_count;
        if self == Self::Auto && exceeds_limit { Self::Fill } else { self }
    }
}

/// The encoding of a missing value in a retained row.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Imputation {
    /// The column's median or reference level, and a 1 in the column's missing-value indicator.
    #[default]
    #[serde(rename = "median-with-indicator")]
    MedianWithIndicator,
    /// NaN, for an estimator that fits the observed values.
    #[serde(rename = "nan")]
    Nan,
}
