//! Fits the imputer by EM.

use super::conditional::{RIDGE, impute_with_covariance};
use super::missing::{fill_missing, for_each_missing};
use crate::design::MatrixCow;
use crate::pca::outliers::columns::compute_medians;
use crate::pca::outliers::fit_outlier_model;
use crate::pca::settings::Pca;
use crate::pca::subspace::Subspace;
use crate::pca::subspace::scalar::invert_each;
use crate::pca::subspace::statistics::MAX_NARROW_COLUMN_COUNT;
use crate::pca::subspace::weighted_rows::{WeightedRows, select_rows};
use crate::stats::subsample::sample_stratified;
use crate::{Error, Matrix, interrupt};

/// The target number of stored values in the EM sample: 16 MB.
const SAMPLE_VALUE_COUNT: usize = 1 << 21;
/// The bounds on the rows of the sample, which give a correlation to about ±0.02 and ±0.008.
const SAMPLE_ROW_COUNT_RANGE: [usize; 2] = [2048, 16_384];
/// On wide data the imputer's rank exceeds k by this number. On narrow data it is d − 1. Empirical.
const EXTRA_RANK: usize = 12;
/// The minimum ratio of rows to the imputer's rank, which limits overfitting. Empirical.
const MIN_ROWS_PER_RANK: usize = 4;
/// EM stops once the RMS change of the imputed values is this number of standard deviations, which is
/// below their sampling error.
const CONVERGENCE_TOLERANCE: f64 = 3e-3;
/// The iteration limit of EM. Empirical.
const MAX_ITERATIONS: usize = 50;

/// The subspace from which the missing values of `x` are imputed. Its columns are standardized, so it
/// is invariant to their units, and a constant column has scale 0.
pub(crate) fn fit_imputer(settings: &Pca, x: Matrix<'_>) -> Result<Subspace, Error> {
    let [min_size, max_size] = SAMPLE_ROW_COUNT_RANGE;
    let size = (SAMPLE_VALUE_COUNT * x.rows() / x.values().len().max(1)).clamp(min_size, max_size);
    let sample = select_rows(x, &sample_stratified(x.rows(), size.max(settings.components)));
    let sample = sample.matrix();
    let mut medians = compute_medians(sample);
    if medians.iter().any(|median| median.is_nan()) {
        medians = compute_medians(x);
        medians.iter_mut().filter(|median| median.is_nan()).for_each(|median| *median = 0.0);
    }
    let target_rank = if x.columns() <= MAX_NARROW_COLUMN_COUNT {
        MAX_NARROW_COLUMN_COUNT
    } else {
        settings.components + EXTRA_RANK
    };
    let max_rank = (sample.rows() / MIN_ROWS_PER_RANK).max(settings.components);
    let rank = target_rank.min(max_rank).min(x.columns() - 1).min(sample.rows()).max(1);
    let imputer_settings = Pca { scale: true, ..Pca::new(rank) };

    let mut rows = WeightedRows::unweighted(MatrixCow::Owned(fill_missing(sample, &medians)));
    if settings.robust {
        // Median imputation makes some inliers look outlying, so the weights are computed again.
        downweight_outliers(settings, sample, &mut rows)?;
        run_em(&imputer_settings, sample, &mut rows)?;
        downweight_outliers(settings, sample, &mut rows)?;
    }
    run_em(&imputer_settings, sample, &mut rows)
}

fn downweight_outliers(
    settings: &Pca,
    observed: Matrix<'_>,
    rows: &mut WeightedRows<'_>,
) -> Result<(), Error> {
    let x = rows.x.matrix();
    rows.sqrt_weights = Some(fit_outlier_model(settings, x, observed)?.compute_sqrt_weights(x)?);
    Ok(())
}

/// Alternates a fit to `rows` with the imputation of `observed` into `rows`.
fn run_em(
    settings: &Pca,
    observed: Matrix<'_>,
    rows: &mut WeightedRows<'_>,
) -> Result<Subspace, Error> {
    let mut iteration_count = 0;
    loop {
        interrupt::check();
        let (mut imputer, stats) = Subspace::fit_approximately(settings, rows)?;
        imputer.scale = stats.std_devs();
        imputer.explained_variance.iter_mut().for_each(|variance| *variance += RIDGE);
        imputer.total_variance += RIDGE * observed.columns() as f64;
        let (imputed, conditional_covariance) = impute_with_covariance(&imputer, observed)?;

        let inverse_scale = invert_each(&imputer.scale);
        let previous_values = rows.x.matrix().values();
        let mut squared_change = 0.0;
        let mut missing_weight = 0.0;
        for_each_missing(observed, |i, j, offset| {
            let change = imputed.values()[offset] - previous_values[offset];
            squared_change += (rows.sqrt_weight(i) * change * inverse_scale[j]).powi(2);
            missing_weight += rows.sqrt_weight(i).powi(2);
        });
        rows.x = MatrixCow::Owned(imputed);
        rows.extra_covariance = Some(conditional_covariance);
        iteration_count += 1;
        // The first iteration's fit lacks the conditional covariance.
        let has_converged =
            iteration_count > 1 && squared_change <= CONVERGENCE_TOLERANCE.powi(2) * missing_weight;
        if has_converged || iteration_count == MAX_ITERATIONS {
            return Ok(imputer);
        }
    }
}
