//! Encodes a stream's rows, and passes them to the online estimator.
//!
//! The encoding is learned from the first rows, which are buffered during a warm-up. Until that
//! ends, reports use a provisional encoding, which is learned again each time the buffer doubles.

use std::num::NonZeroU64;

use anyhow::{Result, ensure};
use ospdca_table::encoding::{Encoder, Encoding, Error, MissingValueCounts};
use ospdca_table::{Block, format_count};

use super::estimator::OnlineEstimator;
use super::fit_config::FitConfig;
use super::remedy::format_diagnostic;
use super::row_numbers::RowNumberMap;
use super::sample::DiagnosticSample;

/// The number of cells in the warm-up buffer (16 MiB), subject to the two row limits below.
const WARMUP_CELL_COUNT: usize = 1 << 21;
/// Empirical: the fewest rows from which to learn categories and fill values.
const MIN_WARMUP_ROW_COUNT: usize = 256;
/// Empirical: bounds the delay until the encoding of a narrow table is final.
const MAX_WARMUP_ROW_COUNT: usize = 32_768;

#[derive(Clone)]
pub struct StreamPipeline {
    /// The raw rows so far, or `None` after the warm-up.
    pub warmup_rows: Option<Block>,
    /// Provisional during the warm-up.
    pub fit: Option<StreamFit>,
    /// The rows of full warm-up buffers that were discarded because no row could be fitted.
    pub discarded_row_count: u64,
}

/// An encoding, and all that was accumulated from the rows that it encoded.
#[derive(Clone)]
pub struct StreamFit {
    pub encoding: Encoding,
    pub missing_values: MissingValueCounts,
    pub estimator: OnlineEstimator,
    pub sample: DiagnosticSample,
    pub row_numbers: RowNumberMap,
}

/// Receives the events of a [`StreamPipeline`].
pub trait StreamObserver {
    /// The number of rows between calls of `report_fit`, or `None` for no calls.
    fn report_interval(&self) -> Option<NonZeroU64>;
    fn report_fit(&mut self, fit: &StreamFit) -> Result<()>;
    /// Called at the end of the warm-up, with the final encoding.
    fn report_encoding(&mut self, warmup_rows: &Block, encoding: &Encoding);

    /// Whether a multiple of the interval lies in `(previous_row_count, row_count]`.
    fn is_report_due(&self, previous_row_count: u64, row_count: u64) -> bool {
        self.report_interval()
            .is_some_and(|interval| row_count / interval > previous_row_count / interval)
    }
}

impl StreamFit {
    /// Fits the `warmup_rows` from which `encoding` was learned.
    fn from_warmup(
        config: &FitConfig,
        mut encoding: Encoding,
        warmup_rows: &Block,
    ) -> Result<Self> {
        let (encoded, missing_values) = encoding
            .encode_all(warmup_rows.clone(), config.encoding_settings.has_frequency_weights)?;
        let mut fit = Self {
            estimator: config.build_estimator(&encoding).start_stream(encoding.feature_count())?,
            encoding,
            missing_values,
            sample: DiagnosticSample::default(),
            row_numbers: RowNumberMap::default(),
        };
        fit.push_encoded(config, &encoded)?;
        Ok(fit)
    }

    /// Whether `warmup_rows` are numeric and complete, so that any encoding leaves them unchanged.
    fn has_identity_encoding(&self, warmup_rows: &Block) -> bool {
        warmup_rows.dictionaries().is_empty() && self.missing_values.is_empty()
    }

    fn push_encoded(&mut self, config: &FitConfig, encoded: &Block) -> Result<()> {
        let rows = config.to_encoded_rows(encoded);
        let first_index = self.estimator.row_count();
        self.estimator
            .push(rows)
            .map_err(|error| config.schema.name_error_column(error, &self.encoding))?;
        if config.estimator.as_regression().is_some() {
            self.row_numbers.append_block(first_index, encoded);
        }
        if config.needs_sample {
            self.sample.offer_rows(rows);
        }
        Ok(())
    }

    /// Encodes and fits `block` in chunks that end where a report is due.
    fn push_raw(
        &mut self,
        config: &FitConfig,
        block: &Block,
        observer: &mut impl StreamObserver,
    ) -> Result<()> {
        let mut encoder = Encoder::new(block, config.encoding_settings.has_frequency_weights);
        loop {
            let previous_row_count = self.estimator.row_count();
            let max_chunk_length = match observer.report_interval() {
                None => usize::MAX,
                // With frequency weights, any row may cross a multiple of the interval.
                Some(_) if config.encoding_settings.has_frequency_weights => 1,
                Some(interval) => usize::try_from(interval.get() - previous_row_count % interval)
                    .unwrap_or(usize::MAX),
            };
            let chunk = encoder.encode_next_batch(
                &mut self.encoding,
                &mut self.missing_values,
                max_chunk_length,
            )?;
            let Some(chunk) = chunk else { return Ok(()) };
            self.push_encoded(config, &chunk)?;
            if observer.is_report_due(previous_row_count, self.estimator.row_count()) {
                observer.report_fit(self)?;
            }
        }
    }
}

impl StreamPipeline {
    /// `empty_block` has the stream's columns and no rows.
    pub fn new(empty_block: &Block) -> Self {
        Self { warmup_rows: Some(empty_block.clone()), fit: None, discarded_row_count: 0 }
    }

    /// The number of fitted rows.
    pub fn row_count(&self) -> u64 {
        self.fit.as_ref().map_or(0, |fit| fit.estimator.row_count())
    }

    pub fn is_empty(&self) -> bool {
        self.fit.is_none() && self.warmup_rows.as_ref().is_none_or(|rows| rows.row_count() == 0)
    }

    pub fn push(
        &mut self,
        config: &FitConfig,
        block: &Block,
        observer: &mut impl StreamObserver,
    ) -> Result<()> {
        let warmup_capacity = (WARMUP_CELL_COUNT / config.columns.names.len())
            .clamp(MIN_WARMUP_ROW_COUNT, MAX_WARMUP_ROW_COUNT);
        let mut start = 0;
        while start < block.row_count() {
            // During the warm-up, a chunk ends where the encoding is next learned.
            let rows_until_update = self.warmup_rows.as_ref().map(|buffer| {
                let next_size = (buffer.row_count() + 1).next_power_of_two().min(warmup_capacity);
                next_size.saturating_sub(buffer.row_count()).max(1)
            });
            let end =
                block.row_count().min(rows_until_update.map_or(usize::MAX, |count| start + count));
            let subset = (end - start < block.row_count()).then(|| block.select_rows(start..end));
            let chunk = subset.as_ref().unwrap_or(block);
            match self.fit.as_mut().map_or(Ok(()), |fit| fit.push_raw(config, chunk, observer)) {
                // The rows are still buffered, and a persistent error recurs when they are refitted.
                Err(error) if self.warmup_rows.is_some() && error.is::<problems::Error>() => {
                    self.fit = None;
                }
                result => result?,
            }
            if let Some(buffer) = &mut self.warmup_rows {
                buffer.append(chunk);
                let is_final = buffer.row_count() >= warmup_capacity;
                let is_current =
                    self.fit.as_ref().is_some_and(|fit| fit.has_identity_encoding(buffer));
                if rows_until_update == Some(chunk.row_count()) && (is_final || !is_current) {
                    self.update_encoding(config, is_final, observer)?;
                }
            }
            start = end;
        }
        Ok(())
    }

    /// Ends the warm-up with the rows that are buffered, at the end of the input.
    pub fn end_warmup(
        &mut self,
        config: &FitConfig,
        observer: &mut impl StreamObserver,
    ) -> Result<()> {
        if let Some(buffer) = self.warmup_rows.take().filter(|buffer| buffer.row_count() > 0) {
            self.replace_encoding(config, config.learn_encoding(&buffer)?, &buffer)?;
            self.fit.iter().for_each(|fit| observer.report_encoding(&buffer, &fit.encoding));
        }
        Ok(())
    }

    /// The warnings about dropped rows and imputed values.
    pub fn collect_warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        if self.discarded_row_count > 0 {
            let rows = format_count(self.discarded_row_count, "row");
            warnings.push(format!("dropped the first {rows} because of missing values"));
        }
        if let Some(fit) = &self.fit {
            let missing_value_warnings = fit.missing_values.warnings(&fit.encoding);
            warnings
                .extend(missing_value_warnings.iter().map(|warning| format_diagnostic(warning)));
        }
        warnings
    }

    /// Checks that a loaded pipeline has the columns of `config` and of `empty_block`.
    pub fn validate_shape(&self, config: &FitConfig, empty_block: &Block) -> Result<()> {
        let column_count = config.columns.names.len();
        ensure!(
            self.warmup_rows.is_some() || self.fit.is_some(),
            "invalid checkpoint: it has neither warm-up rows nor a fit; restore a backup"
        );
        ensure!(
            self.warmup_rows
                .iter()
                .all(|rows| rows.matches_schema(empty_block, config.schema.role_flags())),
            "invalid checkpoint: its warm-up rows do not match the {column_count} input columns; \
             restore a backup"
        );
        let Some(StreamFit { encoding, estimator: online, sample, .. }) = &self.fit else {
            return Ok(());
        };
        let has_same_type = |column| encoding.is_text(column) == config.columns.is_text(column);
        ensure!(
            encoding.column_names().len() == column_count && (0..column_count).all(has_same_type),
            "invalid checkpoint: its encoding does not match the {column_count} input columns; \
             restore a backup"
        );
        let feature_count = encoding.feature_count();
        ensure!(
            online.column_count() == feature_count && sample.is_within_width(feature_count),
            "invalid checkpoint: its estimator or sample does not match the {feature_count} \
             encoded features; restore a backup"
        );
        Ok(())
    }

    /// Learns the encoding from the buffer. The warm-up ends if `is_final` and that succeeds.
    fn update_encoding(
        &mut self,
        config: &FitConfig,
        is_final: bool,
        observer: &mut impl StreamObserver,
    ) -> Result<()> {
        let Some(buffer) = self.warmup_rows.take() else { return Ok(()) };
        let previous_row_count = self.row_count();
        self.warmup_rows = match config.learn_encoding(&buffer) {
            Ok(encoding) => {
                if is_final {
                    observer.report_encoding(&buffer, &encoding);
                }
                self.replace_encoding(config, encoding, &buffer)?;
                (!is_final).then_some(buffer)
            }
            // The error may disappear with more rows.
            Err(_) if !is_final => Some(buffer),
            Err(Error::NoUsableRows | Error::NoCompleteRows(_)) => {
                self.fit = None;
                self.discarded_row_count =
                    self.discarded_row_count.saturating_add(buffer.row_count() as u64);
                Some(buffer.select_rows([]))
            }
            Err(error) => return Err(error.into()),
        };
        match &self.fit {
            Some(fit) if observer.is_report_due(previous_row_count, self.row_count()) => {
                observer.report_fit(fit)
            }
            _ => Ok(()),
        }
    }

    /// Switches to `encoding`, and refits `warmup_rows` unless it leaves them unchanged.
    fn replace_encoding(
        &mut self,
        config: &FitConfig,
        encoding: Encoding,
        warmup_rows: &Block,
    ) -> Result<()> {
        match &mut self.fit {
            Some(fit) if fit.has_identity_encoding(warmup_rows) => fit.encoding = encoding,
            _ => self.fit = Some(StreamFit::from_warmup(config, encoding, warmup_rows)?),
        }
        Ok(())
    }
}
