//! A systematic sample of the encoded rows, for plots and for the residual quartiles.

use std::collections::HashSet;

use problems::MatrixBuf;
use problems::stats::reservoir::Reservoir;

use super::estimator::EncodedRows;

/// The maximum sample size. Empirical: enough for a scatter plot and for quartiles.
const MAX_ROW_COUNT: usize = 3000;
/// The maximum number of stored nonzeros (6 MiB with their indices), which limits wide rows.
const MAX_NONZERO_COUNT: usize = 1 << 19;
/// A sample of at most this size is never thinned, even if it exceeds `MAX_NONZERO_COUNT`.
const MIN_ROW_COUNT: usize = 64;
/// 2⁶⁴/φ, the difference between consecutive keys. Multiples of the golden ratio φ are
/// equidistributed modulo 1, and do not alias with a period in the data.
const KEY_INCREMENT: u64 = 0x9E37_79B9_7F4A_7C15;

/// The row at index `i` has the key `(i + 1) * KEY_INCREMENT` modulo 2⁶⁴.
#[derive(Clone)]
pub struct DiagnosticSample {
    reservoir: Reservoir<u64, Vec<SampledRow>>,
    nonzero_count: usize,
    /// The key of the last row that was offered.
    last_key: u64,
}

#[derive(Clone)]
pub struct SampledRow {
    /// The indices of the nonzero features.
    pub feature_indices: Vec<u32>,
    pub values: Vec<f64>,
    pub target: f64,
    /// The frequency weight, which is 1 without `--counts`.
    pub frequency_weight: f64,
}

impl SampledRow {
    /// The index and value of each nonzero feature.
    pub fn entries(&self) -> impl Iterator<Item = (usize, f64)> {
        self.feature_indices.iter().map(|&index| index as usize).zip(self.values.iter().copied())
    }
}

impl Default for DiagnosticSample {
    fn default() -> Self {
        Self::starting_at(0)
    }
}

impl DiagnosticSample {
    /// An empty sample whose next row has `row_index`.
    pub fn starting_at(row_index: u64) -> Self {
        let reservoir = Reservoir::new(u64::MAX, Vec::new());
        Self::from_parts(reservoir, row_index.wrapping_mul(KEY_INCREMENT))
    }

    pub fn from_parts(reservoir: Reservoir<u64, Vec<SampledRow>>, last_key: u64) -> Self {
        Self { nonzero_count: count_nonzeros(reservoir.rows()), reservoir, last_key }
    }

    pub fn reservoir(&self) -> &Reservoir<u64, Vec<SampledRow>> {
        &self.reservoir
    }

    pub fn last_key(&self) -> u64 {
        self.last_key
    }

    pub fn rows(&self) -> &[SampledRow] {
        self.reservoir.rows()
    }

    /// A copy without the rows at `row_indices`, which count all rows that were offered.
    pub fn exclude_rows(&self, row_indices: &[u64]) -> Self {
        let compute_key = |index: &u64| index.wrapping_add(1).wrapping_mul(KEY_INCREMENT);
        let excluded_keys: HashSet<u64> = row_indices.iter().map(compute_key).collect();
        self.select_rows(self.reservoir.keys().iter().map(|key| !excluded_keys.contains(key)))
    }

    /// A copy with the sampled rows whose entry in `keep_mask` is true.
    pub fn select_rows(&self, keep_mask: impl Iterator<Item = bool>) -> Self {
        let mut reservoir = self.reservoir.clone();
        reservoir.retain_rows(&Vec::from_iter(keep_mask));
        Self::from_parts(reservoir, self.last_key)
    }

    pub fn offer_rows(
        &mut self,
        EncodedRows { block, has_frequency_weights: counted }: EncodedRows,
    ) {
        for row in 0..block.row_count() {
            self.last_key = self.last_key.wrapping_add(KEY_INCREMENT);
            let is_admitted = self.reservoir.offer_row(self.last_key, |rows| {
                let nonzeros = block.matrix().row_entries(row).filter(|&(_, value)| value != 0.0);
                let (feature_indices, values): (_, Vec<f64>) =
                    nonzeros.map(|(index, value)| (index as u32, value)).unzip();
                self.nonzero_count += values.len();
                let target = block.target().get(row).copied().unwrap_or_default();
                let count = if counted { block.weights()[row] } else { 1.0 };
                rows.push(SampledRow { feature_indices, values, target, frequency_weight: count });
            });
            let is_wide = self.nonzero_count > MAX_NONZERO_COUNT;
            let capacity = if is_wide { MIN_ROW_COUNT } else { MAX_ROW_COUNT };
            if is_admitted && self.reservoir.len() > capacity {
                // Evicting a quarter of the rows at a time amortizes the pass over the sample.
                self.reservoir.lower_threshold(self.reservoir.threshold() / 4 * 3);
                self.nonzero_count = count_nonzeros(self.rows());
            }
        }
    }

    /// The sampled features as a matrix with `column_count` columns.
    pub fn to_matrix(&self, column_count: usize) -> MatrixBuf {
        let nonzeros_per_row = self.nonzero_count / self.rows().len().max(1);
        let mut matrix = MatrixBuf::for_density(column_count, nonzeros_per_row);
        self.rows().iter().for_each(|row| matrix.push_entries(row.entries()));
        matrix
    }

    /// Whether every feature index is below `column_count`.
    pub fn is_within_width(&self, column_count: usize) -> bool {
        self.rows().iter().all(|row| row.entries().all(|(index, _)| index < column_count))
    }
}

fn count_nonzeros(rows: &[SampledRow]) -> usize {
    rows.iter().map(|row| row.values.len()).sum()
}
