//! Validates the rows that a format parses, and adds their selected cells to a block.

use super::block::{Block, intern};
use super::columns::normalize_cluster_label;
use super::error::{ErrorKind, ParseError};
use super::message::quote_text;
use super::number::{self, MissingCodes};
use super::origin::{Location, Origin};
use super::plan::{ReadPlan, Role};

/// The parameters of the 64-bit FNV-1a hash.
const FNV_OFFSET_BASIS: u64 = 0xCBF2_9CE4_8422_2325;
const FNV_PRIME: u64 = 0x100_0000_01B3;

/// The result of parsing one chunk. Its origins are relative to the chunk.
#[derive(Default)]
pub struct ParsedChunk {
    /// The valid rows.
    pub block: Block,
    /// The number of data rows, including invalid ones.
    pub row_count: u64,
    pub errors: Vec<(Origin, ParseError)>,
    /// The numbers of the rows, valid or not, that are a footer if no data follows them.
    pub footer_hints: Vec<(u64, FooterHint)>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum FooterHint {
    /// The row starts with this label of a total.
    Total(&'static str),
    /// The row is prose, or has only empty cells.
    Note,
}

/// The cells of a row that are not features. Each is `None` if it is not selected.
#[derive(Clone, Copy)]
struct NonFeatureCells {
    target: Option<f64>,
    weight: Option<f64>,
    cluster: Option<f64>,
}

/// Receives rows with all columns of the table, and keeps the selected ones.
pub struct Sink<'a> {
    pub plan: &'a ReadPlan,
    pub missing_codes: &'a MissingCodes,
    output: &'a mut ParsedChunk,
}

impl<'a> Sink<'a> {
    /// Clears `output`, and reuses its allocations.
    pub fn new(
        plan: &'a ReadPlan,
        missing_codes: &'a MissingCodes,
        output: &'a mut ParsedChunk,
    ) -> Self {
        output.block.clear();
        output.errors.clear();
        output.footer_hints.clear();
        output.row_count = 0;
        Self { plan, missing_codes, output }
    }

    /// The dictionary code of a `cell` of the text feature `feature`; NaN if it is missing.
    pub fn encode_text(&mut self, feature: usize, cell: &[u8]) -> Result<f64, ErrorKind> {
        if self.is_missing_text(cell) {
            return Ok(f64::NAN);
        }
        let text = str::from_utf8(cell).map_err(|_| ErrorKind::InvalidUtf8(quote_text(cell)))?;
        Ok(intern(self.output.block.dictionaries.entry(feature).or_default(), text))
    }

    /// The FNV-1a hash of a cluster label, folded to the 53 bits that an `f64` represents exactly;
    /// NaN if the label is missing.
    pub fn hash_cluster_label(&self, cell: &[u8]) -> f64 {
        if self.is_missing_text(cell) {
            return f64::NAN;
        }
        let normalized = str::from_utf8(cell).map(normalize_cluster_label);
        let bytes = normalized.as_ref().map_or(cell, String::as_bytes);
        let mix_byte = |hash: u64, &byte: &u8| (hash ^ u64::from(byte)).wrapping_mul(FNV_PRIME);
        let hash = bytes.iter().fold(FNV_OFFSET_BASIS, mix_byte);
        ((hash ^ hash >> 53) % (1 << 53)) as f64
    }

    fn is_missing_text(&self, cell: &[u8]) -> bool {
        number::is_missing_text(cell) || self.missing_codes.matches_text(cell)
    }

    /// Adds a row of a purely numeric format. Cells that are selected as text are formatted first.
    pub fn push_numeric_row(&mut self, row: &[f64], location: Location) {
        let ReadPlan { selection, text_features, .. } = self.plan;
        let format_cell = |column: usize| format_number(row[column]);
        let raw_cells = selection.raw_columns.iter().map(|&column| format_cell(column)).collect();
        if text_features.is_empty() && self.missing_codes.is_empty() && selection.cluster.is_none()
        {
            return self.push_validated(row, raw_cells, location);
        }
        let mut encoded = row.to_vec();
        for &(column, feature) in text_features {
            let code = self.encode_text(feature, format_cell(column).as_bytes());
            encoded[column] = code.unwrap_or(f64::NAN);
        }
        if let Some(column) = selection.cluster {
            encoded[column] = self.hash_cluster_label(format_cell(column).as_bytes());
        }
        self.push_row(&mut encoded, raw_cells, location);
    }

    /// Adds a row whose text cells and cluster label are already encoded.
    pub fn push_row(&mut self, row: &mut [f64], raw_cells: Vec<String>, location: Location) {
        if !self.missing_codes.is_empty() {
            for (value, &role) in row.iter_mut().zip(&self.plan.roles) {
                if role == Role::Number {
                    *value = self.missing_codes.mask_value(*value);
                }
            }
        }
        self.push_validated(row, raw_cells, location);
    }

    /// Adds a row from its `(column, value)` entries in ascending order. It overwrites `entries`.
    pub fn push_sparse_row(&mut self, entries: &mut Vec<(usize, f64)>, location: Location) {
        let ReadPlan { selection, roles, feature_indices, .. } = self.plan;
        if !self.output.block.matrix.is_sparse() || !selection.raw_columns.is_empty() {
            let mut row = vec![0.0; roles.len()];
            entries.iter().for_each(|&(column, value)| row[column] = value);
            return self.push_numeric_row(&row, location);
        }
        if !self.missing_codes.is_empty() {
            for (_, value) in entries.iter_mut() {
                *value = self.missing_codes.mask_value(*value);
            }
        }
        let get_cell = |column: usize| {
            let position = entries.binary_search_by_key(&column, |entry| entry.0);
            position.map_or(0.0, |index| entries[index].1)
        };
        let hash_cell =
            |column| self.hash_cluster_label(format_number(get_cell(column)).as_bytes());
        let non_features = NonFeatureCells {
            target: selection.target.map(get_cell),
            weight: selection.weight.map(get_cell),
            cluster: selection.cluster.map(hash_cell),
        };
        if let Err(error) = self.validate_row(entries.iter().copied(), non_features, location) {
            return self.reject_row(location, error);
        }
        let to_feature = |&(column, value): &(usize, f64)| Some((feature_indices[column]?, value));
        let matrix = &mut self.output.block.matrix;
        if self.plan.is_sorted {
            matrix.push_entries(entries.iter().filter_map(to_feature));
        } else {
            entries.retain_mut(|entry| to_feature(entry).map(|feature| *entry = feature).is_some());
            entries.sort_unstable_by_key(|entry| entry.0);
            matrix.push_entries(entries.iter().copied());
        }
        self.finish_row(non_features, Vec::new(), location);
    }

    /// Records an invalid row.
    pub fn reject_row(&mut self, location: Location, error: ParseError) {
        self.output.row_count += 1;
        self.output.errors.push((Origin { row: self.output.row_count, location }, error));
    }

    /// Marks the row that was last added or rejected as a possible footer.
    pub fn add_footer_hint(&mut self, hint: FooterHint) {
        self.output.footer_hints.push((self.output.row_count, hint));
    }

    /// Adds a dense row if it is valid, and rejects it otherwise.
    fn push_validated(&mut self, row: &[f64], raw_cells: Vec<String>, location: Location) {
        let ReadPlan { selection, feature_ranges, feature_columns, .. } = self.plan;
        let get_cell = |column: usize| row[column];
        let non_features = NonFeatureCells {
            target: selection.target.map(get_cell),
            weight: selection.weight.map(get_cell),
            cluster: selection.cluster.map(get_cell),
        };
        let cells = row.iter().copied().enumerate();
        if let Err(error) = self.validate_row(cells, non_features, location) {
            return self.reject_row(location, error);
        }
        let matrix = &mut self.output.block.matrix;
        match matrix.is_sparse() {
            true => matrix.push_entries(feature_columns.iter().copied().map(get_cell).enumerate()),
            false => matrix.push_slices(feature_ranges.iter().map(|range| &row[range.clone()])),
        }
        self.finish_row(non_features, raw_cells, location);
    }

    /// Rejects a negative weight, a missing cluster label, and a selected cell that is out of range.
    /// Clears the block's `is_complete` if a cell may be missing.
    #[inline]
    fn validate_row(
        &mut self,
        cells: impl Iterator<Item = (usize, f64)> + Clone,
        NonFeatureCells { target, weight, cluster }: NonFeatureCells,
        location: Location,
    ) -> Result<(), ParseError> {
        let ReadPlan { selection, roles, .. } = self.plan;
        if let Some(weight) = weight.filter(|&weight| weight < 0.0) {
            return Err(ParseError::new(
                location,
                selection.weight,
                ErrorKind::NegativeWeight(weight),
            ));
        }
        if cluster.is_some_and(f64::is_nan) && !target.is_some_and(f64::is_nan) {
            return Err(ParseError::new(location, selection.cluster, ErrorKind::MissingCluster));
        }
        let limit = selection.max_magnitude.unwrap_or(f64::MAX);
        // NaN fails this test too. The loop has no early exit, so that it is vectorized.
        if cells.clone().fold(true, |is_in_range, (_, value)| is_in_range & (value.abs() <= limit))
        {
            return Ok(());
        }
        self.output.block.is_complete = false;
        for (column, value) in cells.filter(|(_, value)| value.abs() > limit) {
            let kind = match roles[column] {
                Role::Number if value.is_infinite() => ErrorKind::Infinite(value.to_string()),
                Role::Number if selection.target != Some(column) => {
                    ErrorKind::OutOfRange(value, limit)
                }
                _ => continue,
            };
            return Err(ParseError::new(location, Some(column), kind));
        }
        Ok(())
    }

    /// Completes the row whose features were just pushed.
    fn finish_row(&mut self, cells: NonFeatureCells, raw_cells: Vec<String>, location: Location) {
        let ParsedChunk { block, row_count, .. } = &mut *self.output;
        *row_count += 1;
        block.target.extend(cells.target);
        block.weights.extend(cells.weight);
        block.clusters.extend(cells.cluster.map(|hash| hash as u64));
        if !raw_cells.is_empty() {
            block.raw_cells.push(raw_cells);
        }
        block.origins.push(block.row_count() - 1, Origin { row: *row_count, location });
    }
}

/// Formats a number as a text cell. NaN is empty, and adding 0 turns -0 into 0.
fn format_number(value: f64) -> String {
    if value.is_nan() { String::new() } else { (value + 0.0).to_string() }
}
