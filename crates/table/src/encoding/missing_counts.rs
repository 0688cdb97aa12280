//! Counts the training rows that were dropped or imputed.

use std::collections::BTreeSet;

use super::features::Encoding;
use super::settings::Imputation;
use super::warning::{MissingRows, Warning};
use crate::reader::Location;

/// The missing values among the training rows so far.
#[derive(Clone, Debug, Default)]
pub struct MissingValueCounts {
    /// The number of rows that are not in `unusable`.
    pub(super) usable_row_count: u64,
    /// The rows that are empty, or lack their target or weight.
    pub(super) unusable: RowStats,
    pub(super) dropped: RowStats,
    pub(super) imputed: RowStats,
}

#[derive(Clone, Debug, Default)]
pub(super) struct RowStats {
    pub row_count: u64,
    pub first_location: Option<Location>,
    /// The columns that are missing in at least one of the rows.
    pub columns: BTreeSet<usize>,
}

impl RowStats {
    pub fn add_row(&mut self, location: Location, missing_columns: &[usize]) {
        self.row_count = self.row_count.saturating_add(1);
        self.first_location.get_or_insert(location);
        self.columns.extend(missing_columns);
    }

    fn summarize_rows(&self, encoding: &Encoding) -> Option<MissingRows> {
        let columns = self.columns.iter().filter_map(|&column| encoding.columns.get(column));
        Some(MissingRows {
            row_count: self.row_count,
            first_location: self.first_location?,
            columns: columns.map(|column| column.name.clone()).collect(),
        })
    }
}

impl MissingValueCounts {
    /// Whether no usable row had a missing feature.
    pub fn is_empty(&self) -> bool {
        self.dropped.row_count == 0 && self.imputed.row_count == 0
    }

    /// Reports what `encoding` did to the rows: which were dropped or imputed, and which spellings
    /// were merged. A stream adds to both until it ends, so call this after the last row.
    pub fn warnings(&self, encoding: &Encoding) -> Vec<Warning> {
        let unusable = self.unusable.summarize_rows(encoding);
        let dropped = self.dropped.summarize_rows(encoding).map(Warning::DroppedIncompleteRows);
        let imputed = self.imputed.summarize_rows(encoding);
        let warnings = match encoding.imputation {
            Imputation::MedianWithIndicator => [
                unusable.map(Warning::DroppedRowsWithoutTarget),
                dropped,
                imputed.map(Warning::ImputedRows),
            ],
            Imputation::Nan => [
                unusable.map(Warning::DroppedEmptyRows),
                dropped,
                imputed.map(Warning::RetainedIncompleteRows),
            ],
        };
        warnings.into_iter().flatten().chain(encoding.report_levels()).collect()
    }

    pub(super) fn add_usable_rows(&mut self, row_count: usize) {
        self.usable_row_count = self.usable_row_count.saturating_add(row_count as u64);
    }
}
