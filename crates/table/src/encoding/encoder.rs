//! Applies an encoding to the rows of a block.

use std::borrow::Cow;

use problems::MatrixBuf;

use super::error::Error;
use super::features::{ColumnType, Encoding, Feature};
use super::missing_counts::MissingValueCounts;
use super::prediction_log::PredictionLog;
use super::settings::{Imputation, MissingPolicy, is_unusable};
use crate::reader::{Block, has_nan, memory_budget};

const BYTES_PER_MEGABYTE: usize = 1_000_000;

/// A cursor that encodes the rows of one block.
pub struct Encoder<'a> {
    block: &'a Block,
    /// If set, a row of weight 0 is skipped as if it were absent.
    has_frequency_weights: bool,
    next_row: usize,
    /// The level index of each spelling of each column, once it has been looked up.
    level_cache: Vec<Vec<Option<usize>>>,
    /// The current row's `(feature, value)` pairs, sorted by feature.
    entries: Vec<(usize, f64)>,
    /// The current row's columns with a missing value.
    missing_columns: Vec<usize>,
    /// The current row's spellings that are not recorded in the encoding, with their columns.
    new_spellings: Vec<(usize, &'a str)>,
}

impl<'a> Encoder<'a> {
    /// Starts at the first row of `block`.
    pub fn new(block: &'a Block, has_frequency_weights: bool) -> Self {
        let mut level_cache = Vec::new();
        for (&column, spellings) in block.dictionaries() {
            level_cache.resize(column, Vec::new());
            level_cache.push(vec![None; spellings.len()]);
        }
        Self {
            block,
            has_frequency_weights,
            next_row: 0,
            level_cache,
            entries: Vec::new(),
            missing_columns: Vec::new(),
            new_spellings: Vec::new(),
        }
    }

    /// Encodes up to `max_rows` training rows, or returns `None` at the end of the block.
    ///
    /// A new level, or a column's first missing value, adds a feature to `encoding`. Such a row starts
    /// a new batch, so the result does not depend on how a stream is split into blocks.
    pub fn encode_next_batch(
        &mut self,
        encoding: &mut Encoding,
        counts: &mut MissingValueCounts,
        max_rows: usize,
    ) -> Result<Option<Cow<'a, Block>>, Error> {
        let block = self.block;
        let row_count = block.row_count();
        if self.next_row == row_count {
            return Ok(None);
        }
        let is_identity = encoding.is_identity();
        if self.next_row == 0
            && row_count <= max_rows
            && is_identity
            && !block.has_missing_values()
            && !(self.has_frequency_weights && block.weights().contains(&0.0))
        {
            self.next_row = row_count;
            counts.add_usable_rows(row_count);
            return Ok(Some(Cow::Borrowed(block)));
        }
        let mut batch = Block::default();
        while self.next_row < row_count && batch.row_count() < max_rows {
            let row = self.next_row;
            if is_unusable(block, row) {
                counts.unusable.add_row(block.origin(row).location, &[]);
            } else if self.has_frequency_weights && block.weights()[row] == 0.0 {
                // A frequency of 0 represents no observation.
            } else if is_identity
                && batch.row_count() > 0
                && encoding.feature_count() == block.matrix().column_count()
                && !has_nan(block.matrix().row_values(row))
            {
                batch.append_rows(block, [row]);
                counts.add_usable_rows(1);
            } else if !self.try_consume_row(encoding, counts, &mut batch, max_rows)? {
                break;
            }
            self.next_row += 1;
        }
        Ok((batch.row_count() > 0).then_some(Cow::Owned(batch)))
    }

    /// Encodes every row for prediction, and also returns the indices of the rows that cannot be
    /// predicted because of a missing value. An unknown level is encoded as the reference level.
    pub fn encode_for_prediction(
        mut self,
        encoding: &Encoding,
        log: &mut PredictionLog,
    ) -> (Cow<'a, MatrixBuf>, Vec<usize>) {
        if encoding.is_identity() && !self.block.has_missing_values() {
            return (Cow::Borrowed(self.block.matrix()), Vec::new());
        }
        self.match_spellings(encoding, log);
        let mut matrix = self.create_matrix(encoding);
        let mut incomplete_rows = Vec::new();
        for row in 0..self.block.row_count() {
            self.encode_row(encoding, row);
            if self.missing_columns.is_empty() || self.is_imputed(encoding) {
                for &column in &self.missing_columns {
                    log.record_imputation(column);
                }
                for &(column, level) in &self.new_spellings {
                    log.record_unknown_level(column, level);
                }
            } else {
                self.entries.clear();
                incomplete_rows.push(row);
            }
            matrix.push_entries(self.entries.iter().copied());
        }
        (Cow::Owned(matrix), incomplete_rows)
    }

    /// Whether `encoding` has a replacement for each missing value of the current row. A model of
    /// format 1 has no fill values.
    fn is_imputed(&self, encoding: &Encoding) -> bool {
        encoding.missing_policy == MissingPolicy::Fill
            && (encoding.imputation == Imputation::Nan
                || !self.entries.iter().any(|(_, value)| value.is_nan()))
    }

    /// Fills the level cache, and logs each spelling that is not the name of its level.
    fn match_spellings(&mut self, encoding: &Encoding, log: &mut PredictionLog) {
        for (&column, spellings) in self.block.dictionaries() {
            let Some(levels) = encoding.columns[column].levels() else { continue };
            for (spelling, cached) in spellings.iter().zip(&mut self.level_cache[column]) {
                *cached = (levels.find_exact(spelling))
                    .or_else(|| levels.find_similar(spelling, encoding.case_folding));
                let name = cached.map(|index| &levels.as_slice()[index].name);
                if let Some(name) = name.filter(|&name| name != spelling) {
                    log.record_variant(column, spelling, name);
                }
            }
        }
    }

    /// Drops the next row or appends it to `batch`. Returns `false`, without consuming the row, if it
    /// adds a feature and `batch` is not empty.
    fn try_consume_row(
        &mut self,
        encoding: &mut Encoding,
        counts: &mut MissingValueCounts,
        batch: &mut Block,
        max_rows: usize,
    ) -> Result<bool, Error> {
        let block = self.block;
        let row = self.next_row;
        self.encode_row(encoding, row);
        if !self.missing_columns.is_empty() {
            encoding.missing_policy = encoding.missing_policy.resolve(
                counts.dropped.row_count as f64 + 1.0,
                counts.usable_row_count as f64 + 1.0,
            );
            if encoding.missing_policy != MissingPolicy::Fill {
                counts.dropped.add_row(block.origin(row).location, &self.missing_columns);
                counts.add_usable_rows(1);
                return Ok(true);
            }
        }
        if self.record_new_variants(encoding) {
            self.encode_row(encoding, row);
        }
        let new_features = self.list_new_features(encoding);
        if !new_features.is_empty() {
            if batch.row_count() > 0 {
                return Ok(false);
            }
            new_features.into_iter().try_for_each(|feature| encoding.add_feature(feature))?;
            self.encode_row(encoding, row);
        }
        if batch.row_count() == 0 {
            let mut matrix = self.create_matrix(encoding);
            let value_count =
                encoding.feature_count().saturating_mul(max_rows.min(block.row_count() - row));
            if !matrix.is_sparse() && matrix.try_reserve(value_count).is_err() {
                return Err(Error::TooLarge(memory_budget() / BYTES_PER_MEGABYTE));
            }
            *batch = Block::from_matrix(matrix);
        }
        if !self.missing_columns.is_empty() {
            counts.imputed.add_row(block.origin(row).location, &self.missing_columns);
        }
        batch.push_with_features(block, row, &self.entries);
        counts.add_usable_rows(1);
        Ok(true)
    }

    /// Matches the current row's new spellings to existing levels, and returns whether any matched.
    fn record_new_variants(&mut self, encoding: &mut Encoding) -> bool {
        let mut has_match = false;
        for &(column, spelling) in &self.new_spellings {
            let case_folding = encoding.case_folding;
            if let Some(levels) = encoding.columns[column].levels_mut()
                && let Some(index) = levels.find_similar(spelling, case_folding)
            {
                levels.add_variant(index, spelling);
                let cell = self.block.matrix().get(self.next_row, column);
                self.level_cache[column][cell as usize] = Some(index);
                has_match = true;
            }
        }
        has_match
    }

    /// The features that the current row needs and `encoding` does not have.
    fn list_new_features(&self, encoding: &Encoding) -> Vec<Feature> {
        let levels = (self.new_spellings.iter())
            .map(|&(column, spelling)| Feature::Level(column, spelling.to_owned()));
        let indicators = (self.missing_columns.iter())
            .filter(|_| encoding.imputation == Imputation::MedianWithIndicator)
            .filter(|&&column| encoding.columns[column].indicator_feature.is_none())
            .map(|&column| Feature::MissingIndicator(column));
        levels.chain(indicators).collect()
    }

    /// An empty matrix in the layout that suits the encoded rows.
    fn create_matrix(&self, encoding: &Encoding) -> MatrixBuf {
        let input = self.block.matrix();
        if input.is_sparse() {
            MatrixBuf::new(encoding.feature_count(), true)
        } else {
            MatrixBuf::for_density(encoding.feature_count(), input.column_count())
        }
    }

    /// Makes `row` the current row, with the features that it has if it is retained.
    fn encode_row(&mut self, encoding: &Encoding, row: usize) {
        let Self { block, level_cache, entries, missing_columns, new_spellings, .. } = self;
        entries.clear();
        missing_columns.clear();
        new_spellings.clear();
        for (index, cell) in block.matrix().row_entries(row) {
            let column = &encoding.columns[index];
            let get_spelling = || block.dictionaries()[&index][cell as usize].as_str();
            match &column.column_type {
                ColumnType::Date | ColumnType::Identifier => {}
                column_type if cell.is_nan() => {
                    if let ColumnType::Numeric { fill_value } = column_type {
                        let value = fill_value.unwrap_or(f64::NAN);
                        entries.extend(column.value_feature.map(|feature| (feature, value)));
                    }
                    entries.extend(column.indicator_feature.map(|feature| (feature, 1.0)));
                    missing_columns.push(index);
                }
                ColumnType::Numeric { .. } => {
                    entries.extend(column.value_feature.map(|feature| (feature, cell)));
                }
                ColumnType::Categorical(levels) => {
                    let cached = &mut level_cache[index][cell as usize];
                    *cached = cached.or_else(|| levels.find_exact(get_spelling()));
                    match *cached {
                        Some(level) => {
                            let feature = levels.as_slice()[level].feature;
                            entries.extend(feature.map(|feature| (feature, 1.0)));
                        }
                        None => new_spellings.push((index, get_spelling())),
                    }
                }
            }
        }
        entries.sort_unstable_by_key(|&(feature, _)| feature);
    }
}

impl Encoding {
    /// Encodes the `block` from which the encoding was learned. A complete numeric block is returned
    /// without a copy.
    pub fn encode_all(
        &mut self,
        block: Block,
        has_frequency_weights: bool,
    ) -> Result<(Block, MissingValueCounts), Error> {
        let mut encoder = Encoder::new(&block, has_frequency_weights);
        if !self.is_identity() || block.has_missing_values() {
            let column_count = block.matrix().column_count();
            // A sparse row has one entry for each column, and its index at most doubles the size.
            let is_dense = !encoder.create_matrix(self).is_sparse();
            let values_per_row = if is_dense { self.feature_count() } else { 2 * column_count };
            let budget = memory_budget();
            if block.size_in_bytes() / column_count * values_per_row > budget {
                return Err(Error::TooLarge(budget / BYTES_PER_MEGABYTE));
            }
        }
        // `learn` resolved the policy on all these rows, so a prefix of them must not change it.
        let missing_policy = self.missing_policy;
        if missing_policy == MissingPolicy::Auto {
            self.missing_policy = MissingPolicy::Drop;
        }
        let mut counts = MissingValueCounts::default();
        let encoded = encoder.encode_next_batch(self, &mut counts, usize::MAX);
        self.missing_policy = missing_policy;
        match encoded? {
            Some(Cow::Owned(encoded)) => Ok((encoded, counts)),
            Some(Cow::Borrowed(_)) => Ok((block, counts)),
            None => Err(Error::NoUsableRows),
        }
    }
}
