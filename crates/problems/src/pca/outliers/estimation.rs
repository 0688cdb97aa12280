//! Fits the outlier model. The steps follow ROBPCA (Hubert, Rousseeuw and Vanden Branden 2005):
//!
//! 1. Exclude rows whose distance from the column medians is extreme.
//! 2. Select the 75% of the rest with the lowest Stahel–Donoho outlyingness.
//! 3. Refine that support by the concentration steps (C-steps) of the MCD.
//! 4. Fit the subspace and the cutoffs to one of the two supports.

use dca_core::Generator;
use dca_core::rand::{RngExt, SeedableRng};
use statrs::distribution::ContinuousCDF;

use super::columns::{MAX_OUTLIER_FRACTION, compute_medians, compute_robust_scales};
use super::mcd::{SUPPORT_FRACTION, compute_trimmed_variance, estimate_univariate_mcd};
use super::model::OutlierModel;
use super::ties::{NormRange, TieSmoothing};
use crate::design::{CenteredMatrix, MatrixCow};
use crate::linalg::eigen::top_k_indices;
use crate::pca::settings::Pca;
use crate::pca::subspace::Subspace;
use crate::pca::subspace::distances::{apply_wilson_hilferty, chi_squared};
use crate::pca::subspace::scalar::{invert_each, reciprocal_or_zero};
use crate::pca::subspace::weighted_rows::{WeightedRows, select_rows};
use crate::stats::quantile::{median, select_rank};
use crate::stats::robust_scale::median_and_scaled_mad;
use crate::stats::subsample::sample_stratified;
use crate::{Error, Matrix, interrupt};

/// The rows to which the outlier model is fitted. They give a variance to about 3%.
const SAMPLE_ROW_COUNT: usize = 4096;
/// The rows on which the support is searched for. The search forms their Gram matrix.
const PILOT_ROW_COUNT: usize = 512;
/// The minimum ratio of rows to components in each sample and C-step, as in the MCD's rule n ≥ 5p.
const MIN_ROWS_PER_COMPONENT: usize = 5;
/// A norm is extreme if its robust z-score exceeds this value. Empirical.
const MAX_NORM_Z_SCORE: f64 = 4.0;
/// An extreme norm also exceeds this multiple of the median, since norms concentrate in high
/// dimensions. Empirical.
const MIN_EXTREME_NORM_RATIO: f64 = 1.5;
/// The number of projections for the outlyingness: ROBPCA's default.
const DIRECTION_COUNT: usize = 250;
/// The rank of the covariance model in a C-step, if there are enough rows: ROBPCA's default k_max.
const C_STEP_RANK: usize = 10;
/// The limit on C-steps from one start. Empirical.
const MAX_C_STEPS: usize = 10;
/// C-steps stop once at most this fraction of the rows enters or leaves the support. Empirical.
const C_STEP_TOLERANCE: f64 = 0.02;
/// The total number of values that all random starts read in one C-step. It bounds their time.
const RANDOM_START_VALUE_BUDGET: usize = 10_000;
/// The limit on random starts. Empirical.
const MAX_RANDOM_STARTS: usize = 30;
/// The bounds on the tail probability 1/(2n) of each cutoff (Chauvenet's criterion). Empirical.
const TAIL_PROBABILITY_RANGE: [f64; 2] = [0.001, 0.05];

/// Fits the outlier model to the complete rows `x`. `observed` is `x` before imputation.
pub(crate) fn fit_outlier_model(
    settings: &Pca,
    x: Matrix<'_>,
    observed: Matrix<'_>,
) -> Result<OutlierModel, Error> {
    let scale = if settings.scale {
        compute_robust_scales(observed, settings.center)
    } else {
        vec![1.0; x.columns()]
    };
    let inverse_scale = invert_each(&scale);
    let mut column_sample = sample_stratified(x.rows(), PILOT_ROW_COUNT);
    let center = if settings.center {
        compute_medians(select_rows(x, &column_sample).matrix())
    } else {
        vec![0.0; x.columns()]
    };
    let z = CenteredMatrix::new(x, &center, &inverse_scale);
    let norms = z.row_norms();
    let (candidates, norm_range) = screen_by_norm(&norms, settings.components);
    // A row that is extreme in one column only may hold an ordinary value of a tied column.
    column_sample.retain(|&i| {
        norms[i] <= norm_range.max_inlier || compute_trimmed_norm(&z, i) <= norm_range.max_inlier
    });
    let column_sample = select_rows(observed, &column_sample);
    let [min_tail, max_tail] = TAIL_PROBABILITY_RANGE;
    let estimator = SupportEstimator {
        settings,
        scale: &scale,
        smoothing: TieSmoothing::estimate(column_sample.matrix(), &scale, norm_range),
        tail_probability: (0.5 / x.rows() as f64).clamp(min_tail, max_tail),
    };

    let sample_candidates = |size: usize| {
        let size = size.max(MIN_ROWS_PER_COMPONENT * settings.components);
        let positions = sample_stratified(candidates.len(), size);
        select_rows(x, &Vec::from_iter(positions.into_iter().map(|k| candidates[k])))
    };
    let pilot = sample_candidates(PILOT_ROW_COUNT);
    let pilot = pilot.matrix();
    let support_size = estimator.support_size(pilot);
    let outlyingness =
        compute_outlyingness(&CenteredMatrix::new(pilot, &center, &inverse_scale), support_size);
    let (pilot_model, covariance_model) =
        estimator.fit_pilot(pilot, select_smallest(outlyingness, support_size))?;
    if pilot.rows() == candidates.len() {
        return Ok(pilot_model);
    }
    let sample = sample_candidates(SAMPLE_ROW_COUNT);
    let (support, _) = estimator.select_support(&covariance_model, sample.matrix())?;
    Ok(estimator.fit_model(sample.matrix(), &support)?.0)
}

/// Fits to supports. A support is a mask of row weights: 1 for a selected row, and 0 otherwise.
struct SupportEstimator<'a> {
    settings: &'a Pca,
    scale: &'a [f64],
    smoothing: TieSmoothing,
    tail_probability: f64,
}

/// The result of C-steps from one start.
struct LocalOptimum {
    covariance_model: Subspace,
    /// The rows nearest to `covariance_model`.
    support: Vec<f64>,
    log_determinant: f64,
}

impl SupportEstimator<'_> {
    fn support_size(&self, x: Matrix<'_>) -> usize {
        let size = (SUPPORT_FRACTION * x.rows() as f64).ceil() as usize;
        size.max(self.settings.components + 2).min(x.rows())
    }

    /// Returns the outlier model of the pilot rows `x`, and the covariance model of its support.
    ///
    /// The MCD detects outliers in directions of low variance, which the outlyingness misses. But a
    /// tight cluster lowers the determinant, so C-steps can draw it into the support and mask it. The
    /// `initial_support` therefore wins if it rejects significantly more weight.
    fn fit_pilot(
        &self,
        x: Matrix<'_>,
        initial_support: Vec<f64>,
    ) -> Result<(OutlierModel, Subspace), Error> {
        let rank = C_STEP_RANK.min(x.rows() / MIN_ROWS_PER_COMPONENT).min(x.columns());
        let rank = rank.max(self.settings.components);
        let (initial_model, initial_weight) = self.fit_model(x, &initial_support)?;
        let optimum = self.minimize_determinant(x, initial_support.clone(), rank)?;
        let (mcd_model, mcd_weight) = self.fit_model(x, &optimum.support)?;
        // √n/2 bounds the standard deviation of a binomial count.
        if initial_weight < mcd_weight - (x.rows() as f64).sqrt() / 2.0 {
            return Ok((initial_model, self.fit_subspace(x, &initial_support, rank)?));
        }
        Ok((mcd_model, optimum.covariance_model))
    }

    /// The outlier model of `support`, and the total weight that it gives the rows of `x`.
    fn fit_model(&self, x: Matrix<'_>, support: &[f64]) -> Result<(OutlierModel, f64), Error> {
        let component_count = self.settings.components;
        let support_size = self.support_size(x);
        let trimmed_variance =
            compute_trimmed_variance(component_count, support_size as f64 / x.rows() as f64);
        let mut subspace = self.fit_subspace(x, support, component_count)?;
        self.smoothing.raise_variances(&mut subspace, trimmed_variance);

        let distances = subspace.compute_distances(x)?;
        // Fitting multiplies a row's squared distance by 1 − leverage, and a new row's by 1 + leverage.
        let to_out_of_sample = |(&[score, orthogonal], &weight): (&[f64; 2], &f64)| {
            let fraction = if weight > 0.0 { subspace.residual_fraction(score) } else { 1.0 };
            apply_wilson_hilferty(orthogonal * ((2.0 - fraction) / fraction).sqrt())
        };
        let mut transformed = Vec::from_iter(distances.iter().zip(support).map(to_out_of_sample));
        let (location, std_dev) = estimate_univariate_mcd(&mut transformed, support_size);
        subspace.set_cutoffs((location, std_dev), self.tail_probability);
        subspace.cutoffs[0] /= trimmed_variance.sqrt();

        let squared_noise_quantile = self.smoothing.max_orthogonal_variance(&subspace)
            * chi_squared(1).inverse_cdf(1.0 - self.tail_probability);
        let min_cutoff = location.powf(1.5).hypot(squared_noise_quantile.sqrt()).min(f64::MAX);
        subspace.cutoffs[1] = subspace.cutoffs[1].max(min_cutoff);

        let model = OutlierModel { subspace, has_tied_columns: self.smoothing.has_tied_columns() };
        let total_weight = distances.into_iter().map(|row| model.to_sqrt_weight(row).powi(2)).sum();
        Ok((model, total_weight))
    }

    /// Ordinary PCA of the rows in `support`, with `rank` components.
    fn fit_subspace(&self, x: Matrix<'_>, support: &[f64], rank: usize) -> Result<Subspace, Error> {
        let rows = WeightedRows {
            sqrt_weights: Some(support.to_vec()),
            extra_covariance: self.smoothing.trimmed_covariance.clone(),
            fixed_scale: Some(self.scale.to_vec()),
            ..WeightedRows::unweighted(MatrixCow::Borrowed(x))
        };
        let settings = Pca { center: self.settings.center, ..Pca::new(rank.min(x.rows())) };
        Ok(Subspace::fit_approximately(&settings, &rows)?.0)
    }

    /// FAST-MCD (Rousseeuw and Van Driessen 1999) from `initial_support`. A small table has many local
    /// optima, so it also gets random starts, but only at full `rank`, where determinants compare.
    fn minimize_determinant(
        &self,
        x: Matrix<'_>,
        initial_support: Vec<f64>,
        rank: usize,
    ) -> Result<LocalOptimum, Error> {
        let mut best = self.run_c_steps(x, initial_support, rank)?;
        if rank < x.columns() {
            return Ok(best);
        }
        let mut rng = Generator::seed_from_u64(0);
        for _ in 0..(RANDOM_START_VALUE_BUDGET / (x.rows() * x.columns())).min(MAX_RANDOM_STARTS) {
            let keys = (0..x.rows()).map(|_| rng.random()).collect();
            let candidate = self.run_c_steps(x, select_smallest(keys, rank + 2), rank)?;
            if candidate.log_determinant < best.log_determinant {
                best = candidate;
            }
        }
        Ok(best)
    }

    /// Alternates a fit to the support with the selection of the rows nearest to that fit.
    fn run_c_steps(
        &self,
        x: Matrix<'_>,
        mut support: Vec<f64>,
        rank: usize,
    ) -> Result<LocalOptimum, Error> {
        let mut step_count = 0;
        loop {
            interrupt::check();
            let covariance_model = self.fit_subspace(x, &support, rank)?;
            let (next_support, log_determinant) = self.select_support(&covariance_model, x)?;
            let changed_count = next_support.iter().zip(&support).filter(|(a, b)| a != b).count();
            support = next_support;
            step_count += 1;
            if changed_count as f64 <= C_STEP_TOLERANCE * x.rows() as f64
                || step_count == MAX_C_STEPS
            {
                return Ok(LocalOptimum { covariance_model, support, log_determinant });
            }
        }
    }

    /// The rows of `x` with the smallest Mahalanobis distances, and the log determinant of the
    /// covariance. It is that of `covariance_model`, with one variance in all orthogonal directions.
    fn select_support(
        &self,
        covariance_model: &Subspace,
        x: Matrix<'_>,
    ) -> Result<(Vec<f64>, f64), Error> {
        let mut subspace = covariance_model.clone();
        self.smoothing.raise_variances(&mut subspace, 1.0);
        let distances = subspace.compute_distances(x)?;
        // Subtracting the explained variance from the total would cancel if one variance is huge.
        let median_orthogonal =
            median(&mut Vec::from_iter(distances.iter().map(|&[_, orthogonal]| orthogonal)));
        let codimension = (x.columns() - subspace.component_count()) as f64;
        let roundoff_variance = subspace.roundoff_distance().powi(2);
        let orthogonal_variance = (median_orthogonal.powi(2) * reciprocal_or_zero(codimension))
            .max(self.smoothing.max_orthogonal_variance(&subspace))
            + roundoff_variance;
        let to_squared_distance = |[score, orthogonal]: [f64; 2]| {
            score * score + orthogonal * orthogonal / orthogonal_variance
        };
        let squared_distances = distances.into_iter().map(to_squared_distance).collect();
        let log_variances =
            subspace.explained_variance.iter().map(|variance| (variance + roundoff_variance).ln());
        let log_determinant = log_variances.sum::<f64>() + codimension * orthogonal_variance.ln();
        Ok((select_smallest(squared_distances, self.support_size(x)), log_determinant))
    }
}

/// The indices of the rows whose norm is neither extreme nor zero, or of all rows if that leaves at
/// most `component_count`. Rows at the medians carry no scale information, and may be the majority.
fn screen_by_norm(norms: &[f64], component_count: usize) -> (Vec<usize>, NormRange) {
    let mut indices = Vec::from_iter((0..norms.len()).filter(|&i| norms[i] != 0.0));
    let finite_norm = |i: &usize| norms[*i].min(f64::MAX);
    let (median, std_dev) =
        median_and_scaled_mad(&mut Vec::from_iter(indices.iter().map(finite_norm)));
    let mut max_inlier = (median + MAX_NORM_Z_SCORE * std_dev).max(MIN_EXTREME_NORM_RATIO * median);
    let extreme_count = indices.iter().filter(|i| finite_norm(i) > max_inlier).count();
    if extreme_count as f64 > MAX_OUTLIER_FRACTION * indices.len() as f64 {
        max_inlier = f64::INFINITY;
    }
    indices.retain(|i| finite_norm(i) <= max_inlier);
    if indices.len() <= component_count {
        indices = (0..norms.len()).collect();
    }
    (indices, NormRange { median, max_inlier })
}

/// The norm of one row of `z` without its entry of maximum magnitude.
fn compute_trimmed_norm(z: &CenteredMatrix<'_>, row: usize) -> f64 {
    let mut values = z.row(row);
    let max_abs = values.norm_max();
    if let Some(value) = values.iter_mut().find(|value| value.abs() == max_abs) {
        *value = 0.0;
    }
    values.norm_l2()
}

/// Each row's maximum standardized distance from the median along lines through two rows (Stahel 1981,
/// Donoho 1982). The scale on a line is the distance that covers `support_size` rows.
fn compute_outlyingness(z: &CenteredMatrix<'_>, support_size: usize) -> Vec<f64> {
    let gram = z.row_gram();
    let mut rng = Generator::seed_from_u64(0);
    let mut outlyingness = vec![0.0f64; z.row_count()];
    for _ in 0..DIRECTION_COUNT {
        let [a, b] = [(); 2].map(|()| gram.col_as_slice(rng.random_range(0..z.row_count())));
        let mut distances = Vec::from_iter(a.iter().zip(b).map(|(a, b)| a - b));
        let center = median(&mut distances.clone());
        distances.iter_mut().for_each(|projection| *projection = (*projection - center).abs());
        let inverse_scale =
            reciprocal_or_zero(select_rank(&mut distances.clone(), support_size - 1));
        for (maximum, distance) in outlyingness.iter_mut().zip(distances) {
            *maximum = maximum.max(distance * inverse_scale);
        }
    }
    outlyingness
}

/// The support of the `size` rows with the smallest `keys`.
fn select_smallest(mut keys: Vec<f64>, size: usize) -> Vec<f64> {
    keys.iter_mut().for_each(|key| *key = -key.min(f64::MAX));
    let mut support = vec![0.0; keys.len()];
    top_k_indices(&keys, size).into_iter().for_each(|i| support[i] = 1.0);
    support
}
