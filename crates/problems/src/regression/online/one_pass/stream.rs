//! The state of a one-pass fit, and its update by a batch.

use super::drift::detect_drift;
use super::importance::{BatchScores, ImportanceModel};
use super::priority_sample::PrioritySample;
use super::running_fit::{add_dropped_scores, estimate_band_half_width};
use super::weighted_sample::WeightedSample;
use crate::Error;
use crate::batcher::BatchBuffer;
use crate::design::MatrixCow;
use crate::regression::data::OwnedData;
use crate::regression::loss::CheckLoss;
use crate::regression::{Data, Regression, RegressionModel};
use crate::stats::reservoir::RowStore;

/// The target number of values in a batch (512 KB), so that the passes over it run in cache.
const BATCH_VALUE_COUNT: usize = 1 << 16;
/// The minimum number of values in a batch for each column, which amortizes the work on each column
/// of a wide sparse stream.
const MIN_VALUES_PER_COLUMN: usize = 4;
/// The limits on the rows in a batch. Both are empirical.
const MIN_BATCH_SIZE: usize = 64;
const MAX_BATCH_SIZE: usize = 4096;
/// The running fits are refitted whenever the row count has grown by this factor, so n rows take
/// O(log n) fits.
const REFIT_GROWTH_FACTOR: u64 = 4;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct OnePassStream {
    pub quantiles: Vec<f64>,
    /// The number of rows in the batches so far.
    pub row_count: u64,
    pub sample: PrioritySample,
    /// `None` until the sample is first full. Until then a row's importance is its weight, and every
    /// row with a positive weight is retained.
    pub importance_model: Option<ImportanceModel>,
}

impl OnePassStream {
    pub fn new(column_count: usize, quantiles: &[f64]) -> Self {
        Self {
            quantiles: quantiles.to_vec(),
            row_count: 0,
            sample: PrioritySample::new(column_count),
            importance_model: None,
        }
    }

    /// The number of rows in the next batch.
    pub fn batch_size(&self) -> usize {
        if self.sample.is_empty() {
            return MIN_BATCH_SIZE;
        }
        let value_count = BATCH_VALUE_COUNT.max(MIN_VALUES_PER_COLUMN * self.sample.column_count());
        (value_count / self.sample.mean_row_length()).clamp(MIN_BATCH_SIZE, MAX_BATCH_SIZE)
    }

    pub fn pad_columns(&mut self, column_count: usize) {
        self.sample.pad_columns(column_count);
        if let Some(model) = &mut self.importance_model {
            model.pad_columns(column_count);
        }
    }

    pub fn add_batch(&mut self, settings: &Regression, batch: Data<'_>) {
        let x = MatrixCow::in_best_layout(batch.x);
        self.offer_batch(Data { x: x.matrix(), ..batch });
        self.row_count += batch.len() as u64;
        if self.sample.is_full() {
            if self.importance_model.is_none() {
                self.importance_model = Some(self.start_sampling(settings));
            }
            self.shrink_sample();
        }
        let is_refit_due = |model: &mut ImportanceModel| {
            self.row_count / REFIT_GROWTH_FACTOR >= model.refit_row_count
        };
        if let Some(mut model) = self.importance_model.take_if(is_refit_due) {
            self.refit(&mut model, settings);
            self.importance_model = Some(model);
        }
    }

    fn offer_batch(&mut self, batch: Data<'_>) {
        let Some(model) = &mut self.importance_model else {
            self.sample.offer_batch(batch, self.row_count, &batch.combined_weights());
            return;
        };
        let BatchScores { importances, signs } = model.score_batch(batch);
        let admitted = self.sample.offer_batch(batch, self.row_count, &importances);
        let mut keep_mask = vec![false; batch.len()];
        admitted.iter().for_each(|&i| keep_mask[i] = true);
        for ((fit, signs), &quantile) in
            model.running_fits.iter_mut().zip(&signs).zip(&self.quantiles)
        {
            let loss = CheckLoss::new(quantile);
            add_dropped_scores(&mut fit.dropped_score, batch, signs, &keep_mask, loss);
            fit.arrival_signs.extend(admitted.iter().map(|&i| signs[i]));
        }
    }

    /// Makes the first running fits, and scores the rows so far against them.
    fn start_sampling(&mut self, settings: &Regression) -> ImportanceModel {
        let mut model = ImportanceModel::new(self.sample.column_count(), self.quantiles.len());
        self.refit(&mut model, settings);
        let BatchScores { importances, signs } = model.score_batch(self.sample.data());
        self.sample.set_importances(importances);
        for (fit, signs) in model.running_fits.iter_mut().zip(signs) {
            fit.arrival_signs = signs;
        }
        model
    }

    fn shrink_sample(&mut self) {
        let fits = self.importance_model.iter_mut().flat_map(|model| &mut model.running_fits);
        self.sample.shrink_to_capacity(|data, keep_mask| {
            for (fit, &quantile) in fits.zip(&self.quantiles) {
                let loss = CheckLoss::new(quantile);
                add_dropped_scores(
                    &mut fit.dropped_score,
                    data,
                    &fit.arrival_signs,
                    keep_mask,
                    loss,
                );
                fit.arrival_signs.retain_rows(keep_mask);
            }
        });
    }

    /// The sample is unbiased under any running fit, so one whose refit fails is left unchanged.
    fn refit(&self, importance_model: &mut ImportanceModel, settings: &Regression) {
        for (fit, &quantile) in importance_model.running_fits.iter_mut().zip(&self.quantiles) {
            let sample = WeightedSample::new(&self.sample, fit, quantile, self.sample.data());
            if let Ok(model) = sample.fit_approximately(settings) {
                fit.band_half_width = estimate_band_half_width(&model, sample.data());
                fit.intercept = model.intercept;
                fit.coefficients = model.coefficients;
            }
        }
        importance_model.refit_row_count = self.row_count;
    }

    /// The model at each quantile, from the sample and the `pending_rows` that follow the last batch.
    pub fn fit_models(
        &self,
        settings: &Regression,
        pending_rows: Data<'_>,
    ) -> Result<Vec<RegressionModel>, Error> {
        let sampled_rows = self.sample.data();
        let mut rows = OwnedData::new(self.sample.column_count());
        rows.x.adapt_layout_to(sampled_rows.x);
        rows.x.reserve(sampled_rows.x.values().len() + pending_rows.x.values().len());
        rows.extend(sampled_rows);
        rows.extend(pending_rows);
        let rows = rows.as_data();
        let sampled_indices = self.sample.rows().stream_indices.iter().copied();
        let stream_indices =
            Vec::from_iter(sampled_indices.chain(self.row_count..).take(rows.len()));

        let add_diagnostics = |mut model: RegressionModel, data: Data<'_>| {
            model.drifted = detect_drift(&model, data, &stream_indices);
            model.set_aside_rows.iter_mut().for_each(|row| *row = stream_indices[*row as usize]);
            model
        };
        let Some(importance_model) = &self.importance_model else {
            let models = settings.fit_quantiles(rows, &self.quantiles)?;
            return Ok(models.into_iter().map(|model| add_diagnostics(model, rows)).collect());
        };
        let fits = importance_model.running_fits.iter().zip(&self.quantiles);
        fits.map(|(fit, &quantile)| {
            let mut sample = WeightedSample::new(&self.sample, fit, quantile, rows);
            Ok(add_diagnostics(sample.fit(settings)?, sample.data()))
        })
        .collect()
    }
}
