//! The state of a stream after its complete batches.
//!
//! Each batch is preprocessed on arrival, by a preprocessor fitted to the sample of all rows so far.
//! If a refit shows that earlier rows had biased weights, as after an initial run of outliers, the
//! sketch is rebuilt from the sample.

use super::sample::{StreamSample, create_sample, update_sample};
use super::sketch::Sketch;
use crate::design::{MatrixBuf, MatrixCow};
use crate::error::ensure_record;
use crate::pca::imputation::missing::{NanPolicy, compute_missing_fractions};
use crate::pca::model::PcaModel;
use crate::pca::preprocessor::Preprocessor;
use crate::pca::settings::{Pca, Sparsity};
use crate::pca::subspace::components::fix_signs;
use crate::pca::subspace::weighted_rows::WeightedRows;
use crate::{Error, Matrix, interrupt};

/// The target number of stored values in a batch: 16 MB.
const BATCH_VALUE_COUNT: usize = 1 << 21;
/// The bounds on the rows of a batch. Empirical.
const BATCH_SIZE_RANGE: [usize; 2] = [256, 8192];
/// The minimum ratio of the batch size to the sketch's rank, which amortizes an update.
const MIN_ROWS_PER_RANK: usize = 4;
/// The batches in one half-life, so that weights within a batch are off by under 9%. It is also the
/// minimum batch size under forgetting.
const BATCHES_PER_HALF_LIFE: usize = 8;
/// The preprocessor is refitted once this fraction of the total weight has arrived since its last fit,
/// which takes O(log n) refits without forgetting.
const REFIT_WEIGHT_FRACTION: f64 = 0.5;
/// A relative bias in a variance up to this value never triggers a rebuild. Empirical.
const MAX_RELATIVE_BIAS: f64 = 0.03;
/// Nor does a bias up to this multiple of 1/√m: about two standard errors for a sample of m rows.
const BIAS_NOISE_MULTIPLIER: f64 = 3.0;
/// The sketch is also rebuilt if a column's observed fraction exceeds twice its previous value by this
/// margin. Empirical.
const OBSERVED_GROWTH_MARGIN: f64 = 0.01;

#[derive(Clone, Debug)]
pub(crate) struct StreamState {
    pub row_count: u64,
    /// The mean number of stored values in a row of the last batch, rounded up.
    pub values_per_row: usize,
    pub sketch: Sketch,
    /// Recent components, whose signs later components keep. `None` before the first batch.
    pub reference_components: Option<Vec<f64>>,
    pub sample: StreamSample,
    pub preprocessor: Preprocessor,
    /// The observed fraction of each column in the rows to which the imputer was fitted.
    pub observed_fractions: Option<Vec<f64>>,
    /// `row_count` when the preprocessor was last fitted.
    pub row_count_at_refit: u64,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum BatchKind {
    /// A complete batch, which more rows follow.
    Full,
    /// The pending rows, added to a copy of the state for a model. They always trigger a refit.
    Final,
}

pub(super) fn choose_batch_size(
    settings: &Pca,
    column_count: usize,
    values_per_row: usize,
) -> usize {
    let size = compute_max_batch_size(settings, column_count, values_per_row);
    let Some(half_life) = settings.half_life else { return size };
    let forgetting_size = half_life as usize / BATCHES_PER_HALF_LIFE;
    size.min(forgetting_size.max(settings.components).max(BATCHES_PER_HALF_LIFE))
}

fn compute_max_batch_size(settings: &Pca, column_count: usize, values_per_row: usize) -> usize {
    let [min_size, max_size] = BATCH_SIZE_RANGE;
    let size = (BATCH_VALUE_COUNT / values_per_row.max(1)).clamp(min_size, max_size);
    size.max(Sketch::choose_rank(settings, column_count).saturating_mul(MIN_ROWS_PER_RANK))
}

/// The maximum number of sampled rows. Without preprocessing, they only calibrate the cutoffs.
pub(crate) fn choose_sample_capacity(
    settings: &Pca,
    column_count: usize,
    values_per_row: usize,
    needs_preprocessing: bool,
) -> usize {
    let batch_size = compute_max_batch_size(settings, column_count, values_per_row);
    if needs_preprocessing { 2 * batch_size } else { batch_size / 4 }
}

impl StreamState {
    pub fn new(column_count: usize) -> Self {
        Self {
            row_count: 0,
            values_per_row: column_count,
            sketch: Sketch::new(column_count),
            reference_components: None,
            sample: create_sample(column_count),
            preprocessor: Preprocessor::default(),
            observed_fractions: None,
            row_count_at_refit: 0,
        }
    }

    /// Adds a `batch` whose values have been validated.
    pub(super) fn add_batch(
        &mut self,
        settings: &Pca,
        batch: Matrix<'_>,
        kind: BatchKind,
    ) -> Result<(), Error> {
        interrupt::check();
        let first_row = self.row_count;
        let stored = MatrixCow::in_best_layout(batch);
        let has_missing = settings.missing && NanPolicy::TreatAsMissing.validate_values(batch)?;
        let needs_imputer = has_missing || self.preprocessor.imputer.is_some();
        let needs_preprocessing = settings.robust || needs_imputer;
        if kind == BatchKind::Full {
            self.values_per_row = batch.values().len().div_ceil(batch.rows());
        }
        let capacity = choose_sample_capacity(
            settings,
            batch.columns(),
            self.values_per_row,
            needs_preprocessing,
        );
        let sampled_indices =
            update_sample(&mut self.sample, settings, stored.matrix(), first_row, capacity);
        self.row_count += batch.rows() as u64;

        let total_weight = self.sample.len() as f64 / self.sample.threshold();
        let new_weight = (self.row_count - self.row_count_at_refit) as f64;
        let is_refit_due = kind == BatchKind::Final
            || new_weight >= REFIT_WEIGHT_FRACTION * total_weight
            || settings.robust && self.preprocessor.outlier_model.is_none()
            || needs_imputer && self.preprocessor.imputer.is_none();
        let was_rebuilt = needs_preprocessing
            && is_refit_due
            && self.refit_preprocessor(settings, needs_imputer)?;
        if !was_rebuilt {
            let rows = self.preprocess(stored.matrix(), has_missing)?;
            let sqrt_weights = sampled_indices.iter().map(|&i| rows.sqrt_weight(i));
            self.sample.rows_mut().sqrt_weights.extend(sqrt_weights);
            self.sketch = self.sketch.with_rows(settings, &rows)?;
        }
        if self.reference_components.is_none()
            || kind == BatchKind::Full && is_sign_update_due(settings, first_row, self.row_count)
        {
            let components = self.sketch.compute_components(settings)?.vectors;
            self.reference_components =
                Some(fix_signs(components.as_ref(), self.reference_components.as_deref()));
        }
        Ok(())
    }

    pub(super) fn build_model(&self, settings: &Pca) -> Result<PcaModel, Error> {
        let solution = self.sketch.compute_components(settings)?;
        let reference = self.reference_components.as_deref();
        let model =
            PcaModel::new(settings, &self.sketch.stats, solution, self.row_count, reference);
        let has_missing = self.preprocessor.imputer.is_some();
        let sample = self.preprocess(self.sample.rows().x.matrix(), has_missing)?;
        model.calibrate(&sample, self.preprocessor.outlier_model.as_ref())
    }

    /// Fits the preprocessor to the sample. Returns whether the sketch was also rebuilt from the
    /// sample, in which case it includes the current batch.
    fn refit_preprocessor(&mut self, settings: &Pca, needs_imputer: bool) -> Result<bool, Error> {
        let x = self.sample.rows().x.matrix();
        let rate = self.sample.threshold();
        ensure_record!(x.rows() > 0, "the row sample is empty at sampling rate {rate:e}");
        self.preprocessor = Preprocessor::fit(settings, x, needs_imputer)?;
        self.row_count_at_refit = self.row_count;

        let observed_fractions = needs_imputer.then(|| {
            Vec::from_iter(compute_missing_fractions(x).into_iter().map(|missing| 1.0 - missing))
        });
        let has_grown = |(&previous, &current): (&f64, &f64)| {
            current > if previous == 0.0 { 0.0 } else { 2.0 * previous + OBSERVED_GROWTH_MARGIN }
        };
        let has_new_column = (self.observed_fractions.iter().flatten())
            .zip(observed_fractions.iter().flatten())
            .any(has_grown);
        self.observed_fractions = observed_fractions;
        let mut rows = self.preprocessor.apply(x, needs_imputer)?;
        if !has_new_column && !self.has_biased_weights(&rows)? {
            return Ok(false);
        }

        // Without forgetting, the exact row count is more accurate than the estimate from the rate.
        let expansion_factor = match settings.half_life {
            None => self.row_count as f64 / rows.represented_count,
            Some(_) => rate.recip(),
        };
        let sqrt_weights = Vec::from_iter((0..x.rows()).map(|i| rows.sqrt_weight(i)));
        rows.sqrt_weights =
            Some(sqrt_weights.iter().map(|weight| weight * expansion_factor.sqrt()).collect());
        rows.represented_count *= expansion_factor;
        self.sketch = Sketch::new(x.columns()).with_rows(settings, &rows)?;
        self.sample.rows_mut().sqrt_weights = sqrt_weights;
        Ok(true)
    }

    /// Whether the weights with which the sampled rows entered the sketch, compared with those in
    /// `reweighted`, bias a score variance or the orthogonal variance of the outlier model.
    fn has_biased_weights(&self, reweighted: &WeightedRows<'_>) -> Result<bool, Error> {
        let Some(outlier_model) = &self.preprocessor.outlier_model else { return Ok(false) };
        let subspace = &outlier_model.subspace;
        let x = reweighted.x.matrix();
        let scores = subspace.standardize(x).multiply(subspace.loadings());
        let distances = subspace.compute_distances(x)?;
        let roundoff_variance = subspace.roundoff_distance().powi(2);
        let mut biases = vec![0.0; subspace.component_count() + 1];
        let mut sums_of_squares = biases.clone();
        for (i, scores) in scores.chunks_exact(subspace.component_count()).enumerate() {
            let current = reweighted.sqrt_weight(i);
            let previous = self.sample.rows().sqrt_weights.get(i).copied().unwrap_or(current);
            let [_, orthogonal] = &distances[i];
            for (k, value) in scores.iter().chain([orthogonal]).enumerate() {
                biases[k] += (previous * value).powi(2) - (current * value).powi(2);
                sums_of_squares[k] += (current * value).powi(2) + roundoff_variance;
            }
        }
        let tolerance = MAX_RELATIVE_BIAS.max(BIAS_NOISE_MULTIPLIER / (x.rows() as f64).sqrt());
        Ok(biases.iter().zip(&sums_of_squares).any(|(bias, sum)| bias.abs() > tolerance * sum))
    }

    /// Applies the preprocessor. A column with no observed value in the sample has no center yet, so
    /// its values are treated as missing.
    fn preprocess<'a>(&self, x: Matrix<'a>, has_missing: bool) -> Result<WeightedRows<'a>, Error> {
        let Some(observed_fractions) =
            self.observed_fractions.as_ref().filter(|fractions| fractions.contains(&0.0))
        else {
            return self.preprocessor.apply(x, has_missing);
        };
        let mut masked = MatrixBuf::from_matrix(x);
        let values = masked.values_mut();
        let mut offset = 0;
        for row in x.iter() {
            row.for_each(|j, _| {
                if observed_fractions[j] == 0.0 {
                    values[offset] = f64::NAN;
                }
                offset += 1;
            });
        }
        Ok(self.preprocessor.apply(masked.matrix(), true)?.into_owned())
    }
}

/// Sparse components need a search, so their reference is updated only when they can have changed
/// substantially: when the row count passes a power of 2, or a multiple of the half-life.
fn is_sign_update_due(settings: &Pca, previous_row_count: u64, row_count: u64) -> bool {
    settings.sparsity == Sparsity::Dense
        || previous_row_count.ilog2() < row_count.ilog2()
        || settings.half_life.is_some_and(|half_life| {
            previous_row_count / (half_life as u64) < row_count / (half_life as u64)
        })
}
