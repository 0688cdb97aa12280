//! Detects the totals and notes at the end of a table.
//!
//! Each row is classified from the rows above it only. A row that looks like a footer remains a
//! candidate until data follows it, so the result depends on neither timing nor chunk boundaries.

use std::collections::VecDeque;

use super::block::Block;
use super::origin::Location;
use super::sink::{FooterHint, ParsedChunk};

/// The maximum length of a footer, which bounds the number of deferred rows.
const MAX_FOOTER_ROWS: usize = 100;
/// With fewer rows above it, a row can equal their sum by chance, as in 0, 1, 2, 3.
const MIN_SUMMED_ROWS: u64 = 4;
/// The number of leading features that are summed. More would add cost but little evidence.
const MAX_SUMMED_FEATURES: usize = 12;
/// The tolerance of a non-integer total, since a spreadsheet sums its cells before it rounds them.
const TOTAL_RELATIVE_TOLERANCE: f64 = 5e-4;
/// The floating-point error that is allowed in a sum, relative to its largest term.
const SUMMATION_RELATIVE_TOLERANCE: f64 = 1e-9;

#[derive(Default)]
pub struct FooterDetector {
    /// Whether totals are part of the footer. Notes always are.
    detects_totals: bool,
    /// The locations of the rows since the last one that is certainly data.
    candidates: VecDeque<Location>,
    /// The labels of totals seen so far. A label that repeats is an ordinary category.
    seen_labels: Vec<&'static str>,
    /// The sums of the features, the target and the weights, in that order.
    sums: [ColumnSums; 3],
    summed_row_count: u64,
}

#[derive(Default)]
struct ColumnSums {
    totals: Vec<f64>,
    max_magnitudes: Vec<f64>,
}

impl FooterDetector {
    pub fn new(detects_totals: bool) -> Self {
        Self { detects_totals, ..Self::default() }
    }

    /// The number of trailing rows that are a footer if no data follows.
    pub fn candidate_count(&self) -> u64 {
        self.candidates.len() as u64
    }

    pub fn first_candidate(&self) -> Option<Location> {
        self.candidates.front().copied()
    }

    /// Classifies the rows of a `chunk` that starts after `line_offset` lines.
    pub fn scan_chunk(&mut self, chunk: &ParsedChunk, line_offset: u64) {
        let mut invalid_origins = chunk.errors.iter().map(|&(origin, _)| origin).peekable();
        let mut hints = chunk.footer_hints.iter().peekable();
        let mut valid_index = 0;
        for row in 1..=chunk.row_count {
            let invalid_origin = invalid_origins.next_if(|origin| origin.row == row);
            let is_candidate = match hints.next_if(|(hinted_row, _)| *hinted_row == row) {
                Some((_, FooterHint::Note)) => true,
                _ if !self.detects_totals => false,
                Some((_, FooterHint::Total(label))) if !self.seen_labels.contains(label) => {
                    self.seen_labels.push(label);
                    true
                }
                _ => invalid_origin.is_none() && self.accumulate_row(&chunk.block, valid_index),
            };
            if is_candidate {
                let origin = invalid_origin.unwrap_or_else(|| chunk.block.origin(valid_index));
                self.candidates.push_back(origin.location.offset_by(line_offset));
                self.candidates.drain(..self.candidates.len().saturating_sub(MAX_FOOTER_ROWS));
            } else {
                self.candidates.clear();
            }
            valid_index += usize::from(invalid_origin.is_none());
        }
    }

    /// Adds row `index` to the sums, and returns whether it was the sum of the rows above.
    fn accumulate_row(&mut self, block: &Block, index: usize) -> bool {
        let features = block.matrix.row_values(index);
        let row = [
            &features[..features.len().min(MAX_SUMMED_FEATURES)],
            block.target().get(index..=index).unwrap_or_default(),
            block.weights().get(index..=index).unwrap_or_default(),
        ];
        let is_total = self.summed_row_count >= MIN_SUMMED_ROWS && self.is_total(block, row);
        self.sums.iter_mut().zip(row).for_each(|(sums, values)| sums.add_row(values));
        self.summed_row_count += 1;
        is_total
    }

    /// Every number must equal its column's sum, and at least one must be unlikely to do so by
    /// chance: larger than all values above it, or not an integer.
    fn is_total(&self, block: &Block, row: [&[f64]; 3]) -> bool {
        let is_integer = |value: f64| value == value as i64 as f64;
        let mut is_significant = false;
        for (group, (sums, values)) in self.sums.iter().zip(row).enumerate() {
            for (column, &value) in values.iter().enumerate() {
                if value.is_nan() || (group == 0 && block.dictionaries.contains_key(&column)) {
                    continue;
                }
                let total = sums.totals[column];
                let max_magnitude = sums.max_magnitudes[column];
                let mut tolerance = SUMMATION_RELATIVE_TOLERANCE * max_magnitude;
                if !(is_integer(value) && is_integer(total)) {
                    tolerance += TOTAL_RELATIVE_TOLERANCE * value.abs();
                }
                if (value - total).abs() > tolerance {
                    return false;
                }
                is_significant |= value.abs() > max_magnitude || !is_integer(value);
            }
        }
        is_significant
    }
}

impl ColumnSums {
    fn add_row(&mut self, values: &[f64]) {
        self.totals.resize(values.len(), 0.0);
        self.max_magnitudes.resize(values.len(), 0.0);
        let columns = self.totals.iter_mut().zip(&mut self.max_magnitudes);
        for ((total, max_magnitude), &value) in columns.zip(values) {
            *total += if value.is_nan() { 0.0 } else { value };
            *max_magnitude =
                if value.abs() > *max_magnitude { value.abs() } else { *max_magnitude };
        }
    }
}
