//! A priority sample of a stream's rows (Duffield, Lund and Thorup 2007).
//!
//! A row's priority is its importance divided by a uniform draw, and the rows with the highest
//! priorities are retained. If t is the highest priority that was dropped, a retained row has the
//! sampling weight max(1, t/importance), which is unbiased for any order of the stream.

use crate::regression::Data;
use crate::regression::data::OwnedData;
use crate::stats::quantile::select_rank;
use crate::stats::reservoir::{Reservoir, RowStore};
use crate::stats::subsample::hash_to_uniform;

/// The capacity in rows is this multiple of the column count, within the two limits below. The three
/// values trade precision for the time of a fit, and are empirical.
const ROWS_PER_COLUMN: usize = 320;
const MIN_CAPACITY: usize = 20_480;
const MAX_CAPACITY: usize = 98_304;
/// The maximum number of stored values at capacity (72 MB), which overrides [`MIN_CAPACITY`].
const MAX_VALUE_COUNT: usize = 9 << 20;

/// The rows of a [`PrioritySample`], in stream order.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct SampledRows {
    pub data: OwnedData,
    /// The zero-based index of each row in the stream.
    pub stream_indices: Vec<u64>,
    pub importances: Vec<f64>,
}

impl RowStore for SampledRows {
    fn retain_rows(&mut self, keep_mask: &[bool]) {
        self.data.retain(keep_mask);
        self.stream_indices.retain_rows(keep_mask);
        self.importances.retain_rows(keep_mask);
    }
}

/// The reservoir retains the lowest keys, so its keys and its threshold are negated priorities.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct PrioritySample(Reservoir<f64, SampledRows>);

impl PrioritySample {
    /// An empty sample, which admits every row with a positive importance.
    pub fn new(column_count: usize) -> Self {
        let rows = SampledRows {
            data: OwnedData::new(column_count),
            stream_indices: Vec::new(),
            importances: Vec::new(),
        };
        Self::from_rows(rows, 0.0)
    }

    pub fn from_rows(rows: SampledRows, priority_threshold: f64) -> Self {
        let keys = compute_keys(&rows.importances, rows.stream_indices.iter().copied());
        Self(Reservoir::from_parts(keys, -priority_threshold, rows))
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn rows(&self) -> &SampledRows {
        self.0.rows()
    }

    pub fn data(&self) -> Data<'_> {
        self.rows().data.as_data()
    }

    pub fn column_count(&self) -> usize {
        self.rows().data.x.column_count()
    }

    /// The highest priority that was dropped, or 0 if none was.
    pub fn priority_threshold(&self) -> f64 {
        -self.0.threshold()
    }

    /// The mean number of stored values in a row, including the response.
    pub fn mean_row_length(&self) -> usize {
        self.rows().data.x.values().len() / self.len().max(1) + 1
    }

    /// The number of rows that [`shrink_to_capacity`](Self::shrink_to_capacity) retains.
    fn capacity(&self) -> usize {
        let row_count =
            ROWS_PER_COLUMN.saturating_mul(self.column_count()).clamp(MIN_CAPACITY, MAX_CAPACITY);
        row_count.min(MAX_VALUE_COUNT / self.mean_row_length()).max(1)
    }

    /// Whether it exceeds twice its capacity. The slack amortizes the cost of shrinking.
    pub fn is_full(&self) -> bool {
        self.len() > 2 * self.capacity()
    }

    pub fn pad_columns(&mut self, column_count: usize) {
        self.0.rows_mut().data.x.pad_columns(column_count);
    }

    /// Offers a `batch` whose first row has the stream index `first_index`. Returns the indices within
    /// the batch of the rows that were admitted.
    pub fn offer_batch(
        &mut self,
        batch: Data<'_>,
        first_index: u64,
        importances: &[f64],
    ) -> Vec<usize> {
        self.0.offer_batch(&compute_keys(importances, first_index..), |rows, admitted| {
            rows.data.append_rows(batch, admitted);
            rows.stream_indices.extend(admitted.iter().map(|&i| first_index + i as u64));
            rows.importances.extend(admitted.iter().map(|&i| importances[i]));
        })
    }

    /// Replaces the importance of every row. The sample stays unbiased only if no row was dropped yet.
    pub fn set_importances(&mut self, importances: Vec<f64>) {
        let keys = compute_keys(&importances, self.rows().stream_indices.iter().copied());
        self.0.keys_mut().copy_from_slice(&keys);
        self.0.rows_mut().importances = importances;
    }

    /// Raises the priority threshold until a full sample is down to its capacity. `before_eviction`
    /// receives the current rows, and whether each is retained.
    pub fn shrink_to_capacity(&mut self, before_eviction: impl FnOnce(Data<'_>, &[bool])) {
        let threshold = select_rank(&mut self.0.keys().to_vec(), self.capacity());
        before_eviction(self.data(), &self.0.keep_mask(threshold));
        self.0.lower_threshold(threshold);
    }

    /// The reciprocal of each row's inclusion probability.
    pub fn sampling_weights(&self) -> Vec<f64> {
        let threshold = self.priority_threshold();
        self.rows().importances.iter().map(|importance| (threshold / importance).max(1.0)).collect()
    }
}

/// The uniform draw depends only on the stream index, so that chunking and resuming change nothing.
fn compute_keys(importances: &[f64], stream_indices: impl Iterator<Item = u64>) -> Vec<f64> {
    let rows = importances.iter().zip(stream_indices);
    rows.map(|(importance, index)| -importance / hash_to_uniform(index)).collect()
}
