//! A block of table rows: features, responses, weights, clusters and origins.

use std::collections::{BTreeMap, TryReserveError};

use indexmap::IndexSet;
use problems::MatrixBuf;

use super::origin::{Origin, OriginRuns};

/// The distinct values of a text column, in order of first occurrence.
pub type Dictionary = IndexSet<String, foldhash::fast::RandomState>;

/// Rows of a table. A missing cell is NaN, and a text cell is its index in the column's dictionary.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Block {
    pub(super) matrix: MatrixBuf,
    pub(super) dictionaries: BTreeMap<usize, Dictionary>,
    pub(super) target: Vec<f64>,
    pub(super) weights: Vec<f64>,
    pub(super) clusters: Vec<u64>,
    pub(super) raw_cells: Vec<Vec<String>>,
    pub(super) origins: OriginRuns,
    /// True only if no cell is missing. The parser sets it, which saves a pass over the values.
    pub(super) is_complete: bool,
}

impl Block {
    /// An empty block whose features will be appended to `matrix`, which must have no rows.
    pub fn from_matrix(matrix: MatrixBuf) -> Self {
        Self { matrix, ..Self::default() }
    }

    /// The number of rows, which may be 0.
    pub fn row_count(&self) -> usize {
        self.matrix.row_count()
    }

    /// The feature matrix.
    pub fn matrix(&self) -> &MatrixBuf {
        &self.matrix
    }

    /// The stored values of [`matrix`](Self::matrix) in row-major order. LIBSVM rows are sparse.
    pub fn features(&self) -> &[f64] {
        self.matrix.values()
    }

    /// The dictionary of each text feature, by feature index.
    pub fn dictionaries(&self) -> &BTreeMap<usize, Dictionary> {
        &self.dictionaries
    }

    /// The response of each row; empty if no target was selected.
    pub fn target(&self) -> &[f64] {
        &self.target
    }

    /// The weight of each row; empty if no weight column was selected.
    pub fn weights(&self) -> &[f64] {
        &self.weights
    }

    /// A deterministic hash of each row's cluster label; empty if no cluster column was selected.
    pub fn clusters(&self) -> &[u64] {
        &self.clusters
    }

    /// The unparsed cells of `row` in the selection's raw columns.
    pub fn raw_cells(&self, row: usize) -> &[String] {
        self.raw_cells.get(row).map_or(&[], Vec::as_slice)
    }

    /// The origin of `row`.
    pub fn origin(&self, row: usize) -> Origin {
        self.origins.get(row)
    }

    /// The index and the origin of the first row of each run of consecutive lines.
    pub fn origin_runs(&self) -> impl Iterator<Item = (usize, Origin)> {
        self.origins.runs.iter().copied()
    }

    /// The origin of the last row, if there is one.
    pub fn last_origin(&self) -> Option<Origin> {
        let row_count = self.row_count();
        (row_count > 0 && self.origins.covers(row_count)).then(|| self.origin(row_count - 1))
    }

    /// A copy with `row_offset` added to each row number.
    pub fn with_row_offset(&self, row_offset: u64) -> Self {
        let mut block = self.clone();
        block.origins.shift(row_offset, 0);
        block
    }

    /// A copy of the rows at `indices`.
    pub fn select_rows(&self, indices: impl IntoIterator<Item = usize>) -> Self {
        let matrix = MatrixBuf::new(self.matrix.column_count(), self.matrix.is_sparse());
        let mut block = Self::with_text_features(matrix, self.dictionaries.keys().copied());
        block.append_rows(self, indices);
        block
    }

    /// Appends all rows of a block with the same columns.
    pub fn append(&mut self, other: &Self) {
        let first_row = self.row_count();
        self.is_complete &= other.is_complete;
        self.matrix.append(&other.matrix);
        self.target.extend_from_slice(&other.target);
        self.weights.extend_from_slice(&other.weights);
        self.clusters.extend_from_slice(&other.clusters);
        self.raw_cells.extend_from_slice(&other.raw_cells);
        self.origins.append(first_row, &other.origins);
        self.merge_dictionaries(first_row, other);
    }

    /// Appends the rows at `indices` of a block with the same columns.
    pub fn append_rows(&mut self, other: &Self, indices: impl IntoIterator<Item = usize>) {
        let first_row = self.row_count();
        self.is_complete &= other.is_complete;
        for row in indices {
            self.push_non_features(other, row);
            self.matrix.append_row(&other.matrix, row);
        }
        self.merge_dictionaries(first_row, other);
    }

    /// Appends `row` of `other`, with the `(index, value)` entries `features` instead of its own.
    pub fn push_with_features(&mut self, other: &Self, row: usize, features: &[(usize, f64)]) {
        self.is_complete = false;
        self.push_non_features(other, row);
        self.matrix.push_entries(features.iter().copied());
    }

    /// Whether any feature, response or weight is missing.
    pub fn has_missing_values(&self) -> bool {
        !self.is_complete && [self.features(), &self.target, &self.weights].into_iter().any(has_nan)
    }

    /// The approximate memory that the rows occupy.
    pub fn size_in_bytes(&self) -> usize {
        /// An estimate for a `String`, its short allocation, its hash and its index slot.
        const BYTES_PER_DICTIONARY_ENTRY: usize = 80;
        let entry_count: usize = self.dictionaries.values().map(Dictionary::len).sum();
        self.matrix.size_in_bytes()
            + size_of_val(self.target())
            + size_of_val(self.weights())
            + size_of_val(self.clusters())
            + entry_count * BYTES_PER_DICTIONARY_ENTRY
    }

    /// Whether this block has the feature columns of `other`, and a target, weights and clusters
    /// exactly where the flags are set.
    pub fn matches_schema(
        &self,
        other: &Self,
        [has_target, has_weights, has_clusters]: [bool; 3],
    ) -> bool {
        let expected_length = |is_present: bool| if is_present { self.row_count() } else { 0 };
        self.matrix.column_count() == other.matrix.column_count()
            && self.dictionaries.keys().eq(other.dictionaries.keys())
            && self.target.len() == expected_length(has_target)
            && self.weights.len() == expected_length(has_weights)
            && self.clusters.len() == expected_length(has_clusters)
    }

    /// An empty block with a dictionary for each of `text_features`.
    pub(super) fn with_text_features(
        matrix: MatrixBuf,
        text_features: impl Iterator<Item = usize>,
    ) -> Self {
        let dictionaries = text_features.map(|feature| (feature, Dictionary::default())).collect();
        Self { dictionaries, is_complete: true, ..Self::from_matrix(matrix) }
    }

    /// Reserves capacity for `block_count` more blocks of the size of `other`.
    pub(super) fn try_reserve(
        &mut self,
        other: &Self,
        block_count: f64,
    ) -> Result<(), TryReserveError> {
        let scale_length = |values: &[f64]| (values.len() as f64 * block_count) as usize;
        self.matrix.try_reserve(scale_length(other.features()))?;
        self.target.try_reserve(scale_length(other.target()))?;
        self.weights.try_reserve(scale_length(other.weights()))
    }

    pub(super) fn clear(&mut self) {
        self.matrix.clear();
        self.dictionaries.values_mut().for_each(Dictionary::clear);
        self.target.clear();
        self.weights.clear();
        self.clusters.clear();
        self.raw_cells.clear();
        self.origins.runs.clear();
        self.is_complete = true;
    }

    /// Appends everything but the features of `row` of `other`. The features must follow.
    fn push_non_features(&mut self, other: &Self, row: usize) {
        self.target.extend(other.target.get(row));
        self.weights.extend(other.weights.get(row));
        self.clusters.extend(other.clusters.get(row));
        self.raw_cells.extend(other.raw_cells.get(row).cloned());
        self.origins.push(self.row_count(), other.origin(row));
    }

    /// Recodes the text cells from `first_row` on, which still index the dictionaries of `other`.
    fn merge_dictionaries(&mut self, first_row: usize, other: &Self) {
        let pairs = self.dictionaries.iter_mut().zip(other.dictionaries.values());
        for ((&feature, destination), source) in pairs {
            let mut new_codes = vec![None; source.len()];
            let cells = self.matrix.dense_column_mut(feature, first_row);
            for cell in cells.filter(|cell| !cell.is_nan()) {
                let code = *cell as usize;
                *cell = *new_codes[code].get_or_insert_with(|| intern(destination, &source[code]));
            }
        }
    }
}

/// The index of `text` in `dictionary`, to which it is added if it is new.
pub(super) fn intern(dictionary: &mut Dictionary, text: &str) -> f64 {
    let index = dictionary.get_index_of(text);
    index.unwrap_or_else(|| dictionary.insert_full(text.to_owned()).0) as f64
}

/// Whether any of `values` is NaN. The loop has no early exit, so that it is vectorized.
pub fn has_nan(values: &[f64]) -> bool {
    values.iter().fold(false, |has_nan, value| has_nan | value.is_nan())
}
