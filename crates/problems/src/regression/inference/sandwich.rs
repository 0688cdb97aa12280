//! The sandwich estimator V = H⁻¹JH⁻¹, where H = Σ v_i f_i x_i x_iᵀ and J is the variance of the score
//! Σ v_i (τ − [r_i < 0]) x_i. The cluster-robust J is that of Parente and Santos Silva (2016).

use faer::Mat;

use super::covariance::{Covariance, NoErrors};
use super::density::estimate_densities;
use crate::design::{Design, Gram, MatrixBuf, Scaling};
use crate::linalg::cholesky::DenseCholesky;
use crate::linalg::simd::axpy;
use crate::regression::data::Data;
use crate::regression::loss::CheckLoss;
use crate::regression::model::RegressionModel;
use crate::regression::preprocess::standardize::compute_scaling;
use crate::regression::settings::Regression;
use crate::regression::weights::Weights;
use crate::stats::moments::Moments;
use crate::{Matrix, interrupt};

/// The column limit, at which each dense d × d matrix takes 200 MB.
const MAX_COLUMN_COUNT: usize = 5000;
/// The minimum of n·min(τ, 1 − τ), the expected number of rows beyond the quantile. This and the next
/// three limits are empirical: below them the normal approximation is unreliable.
const MIN_TAIL_ROWS: f64 = 10.0;
/// The minimum of that number per parameter.
const MIN_TAIL_ROWS_PER_PARAMETER: f64 = 2.0;
/// The minimum of that number among the rows in which one column varies.
const MIN_VARYING_TAIL_ROWS: f64 = 5.0;
/// The minimum number of clusters.
const MIN_CLUSTER_COUNT: u64 = 15;
/// H is treated as singular if a variance inflation factor reaches this, which is about 0.02/ε.
const MAX_VARIANCE_INFLATION: f64 = 1e14;
/// The number of rows of V computed between interrupt checks: 13 GFLOP at the column limit.
const PRODUCT_BLOCK_ROWS: usize = 128;

/// The covariance of an unshrunk `model` that was fitted to `data`.
pub(crate) fn estimate_covariance(
    settings: &Regression,
    data: Data<'_>,
    weights: &Weights,
    model: &RegressionModel,
) -> Result<Covariance, NoErrors> {
    let is_in_model = |&j: &usize| {
        if settings.is_unpenalized() || settings.exempt.contains(&j) {
            model.redundant.binary_search(&j).is_err()
        } else {
            model.coefficients[j] != 0.0
        }
    };
    let columns = Vec::from_iter((0..model.coefficients.len()).filter(is_in_model));
    if columns.len() > MAX_COLUMN_COUNT {
        return Err(NoErrors::ManyColumns { max_column_count: MAX_COLUMN_COUNT });
    }
    let loss = CheckLoss::new(model.quantile);
    let parameter_count = columns.len() + usize::from(settings.intercept);
    let tail_row_count = loss.tail_probability() * weights.conservative_sample_size();
    let min_row_count = MIN_TAIL_ROWS.max(MIN_TAIL_ROWS_PER_PARAMETER * parameter_count as f64);
    if tail_row_count < min_row_count {
        return Err(NoErrors::ThinTail { row_count: tail_row_count, min_row_count });
    }

    let full_design = Design::unscaled(data.x);
    let selected_design;
    let x = if columns.len() == data.x.columns() {
        data.x
    } else {
        // A design needs at least one column, so an empty model gets a zero column, dropped later.
        selected_design = if columns.is_empty() {
            Design::from_buffer(MatrixBuf::from_row_major(vec![0.0; data.len()], 1))
        } else {
            full_design.select_columns(&columns)
        };
        selected_design.matrix().ok_or(NoErrors::Singular)?
    };
    let scaling = compute_scaling(
        &Moments::compute(x, &weights.normalized),
        settings.intercept,
        x.is_sparse(),
    );
    let design = Design::scaled(x, &scaling);
    let residuals = model.compute_residuals(data.x, data.y);
    let squared_norms = design.squared_row_norms(0..data.len());
    let densities = estimate_densities(&residuals, weights, &squared_norms, loss, parameter_count)?;
    let (score_variance, cluster_count) = match data.clusters {
        Some(labels) => {
            let (variance, cluster_count) = estimate_clustered_score_variance(
                &design, data, weights, labels, &residuals, loss,
            )?;
            (variance, Some(cluster_count))
        }
        None => (estimate_score_variance(&design, data, weights, loss), None),
    };
    let inverse_hessian = invert_hessian(&design, &scaling, weights, densities)?;
    let transform = unstandardize_rows(&inverse_hessian, &scaling, columns.len());
    let matrix = multiply_sandwich(&transform, &score_variance);
    if !matrix.iter().all(|value| value.is_finite()) {
        return Err(NoErrors::Singular);
    }

    let too_rare = columns
        .iter()
        .zip(count_varying_rows(x, weights))
        .filter(|(_, varying_count)| {
            loss.tail_probability() * varying_count < MIN_VARYING_TAIL_ROWS
        })
        .map(|(&j, _)| j)
        .collect();
    Ok(Covariance {
        columns,
        matrix,
        too_rare,
        conditional: !settings.is_unpenalized(),
        clusters: cluster_count,
        degrees_of_freedom: match cluster_count {
            Some(count) => count as f64 - 1.0,
            None => weights.effective_sample_size - parameter_count as f64,
        },
    })
}

/// The scale factor of each column of the design, including the intercept's.
fn column_factors(scaling: &Scaling) -> impl Iterator<Item = f64> {
    scaling.factor.iter().chain(&scaling.intercept).copied()
}

/// H⁻¹ in standardised coordinates, row-major.
fn invert_hessian(
    design: &Design<'_>,
    scaling: &Scaling,
    weights: &Weights,
    densities: Vec<f64>,
) -> Result<Vec<f64>, NoErrors> {
    let size = design.column_count();
    let weighted_densities = Vec::from_iter(
        densities.into_iter().zip(&weights.normalized).map(|(density, weight)| density * weight),
    );
    let mean_density: f64 = weighted_densities.iter().sum();
    let mut hessian = Gram::full(design, None, &weighted_densities).into_values();
    // A column with the factor 0 is all zeros. Any positive diagonal entry makes H invertible.
    for (j, _) in column_factors(scaling).enumerate().filter(|&(_, factor)| factor == 0.0) {
        hessian[j * size + j] = mean_density;
    }
    let inverse = DenseCholesky::factor(hessian, size).ok_or(NoErrors::Singular)?.inverse();
    let is_regular =
        (0..size).all(|j| inverse[j * size + j] * mean_density < MAX_VARIANCE_INFLATION);
    is_regular.then_some(inverse).ok_or(NoErrors::Singular)
}

/// Converts the rows of H⁻¹ to the units of the data. The result has one row for each of the first
/// `coefficient_count` columns, and a last row for the intercept.
fn unstandardize_rows(
    inverse_hessian: &[f64],
    scaling: &Scaling,
    coefficient_count: usize,
) -> Mat<f64> {
    let size = scaling.factor.len() + 1;
    let mut rows = Vec::from_iter(
        inverse_hessian
            .chunks(size)
            .zip(column_factors(scaling))
            .map(|(row, factor)| Vec::from_iter(row.iter().map(|value| value * factor))),
    );
    let mut intercept_row = rows.pop().unwrap_or_default();
    for (row, center) in rows.iter().zip(&scaling.center) {
        axpy(-center, row, &mut intercept_row);
    }
    rows.truncate(coefficient_count);
    rows.push(intercept_row);
    Mat::from_fn(rows.len(), size, |i, j| rows[i][j])
}

/// The entries of the symmetric matrix A·J·Aᵀ, for A = `transform` and J = `score_variance`.
fn multiply_sandwich(transform: &Mat<f64>, score_variance: &[f64]) -> Vec<f64> {
    let size = transform.nrows();
    let score_variance = Matrix::new_unchecked(score_variance, transform.ncols()).view();
    let mut product = Mat::zeros(size, size);
    for start in (0..size).step_by(PRODUCT_BLOCK_ROWS) {
        interrupt::check();
        let row_count = PRODUCT_BLOCK_ROWS.min(size - start);
        let block = transform.subrows(start, row_count) * score_variance * transform.transpose();
        product.subrows_mut(start, row_count).copy_from(block);
    }
    product.col_iter().flat_map(|column| column.iter().copied()).collect()
}

/// The sum of the squared normalised weights of the observations that row `i` represents.
fn sum_squared_weights(data: Data<'_>, weights: &Weights, i: usize) -> f64 {
    if weights.normalized[i] > 0.0 {
        weights.normalized[i].powi(2) / data.frequency(i)
    } else {
        0.0
    }
}

/// J = τ(1 − τ) Σ v_i² x_i x_iᵀ, for independent rows.
fn estimate_score_variance(
    design: &Design<'_>,
    data: Data<'_>,
    weights: &Weights,
    loss: CheckLoss,
) -> Vec<f64> {
    // The score is half the derivative of the loss.
    let variance = loss.derivative_variance() / 4.0;
    let row_variances =
        Vec::from_iter((0..data.len()).map(|i| variance * sum_squared_weights(data, weights, i)));
    Gram::full(design, None, &row_variances).into_values()
}

/// J = G/(G − 1) Σ s_g s_gᵀ, where s_g is the summed score of cluster g. Also returns G.
fn estimate_clustered_score_variance(
    design: &Design<'_>,
    data: Data<'_>,
    weights: &Weights,
    labels: &[u64],
    residuals: &[f64],
    loss: CheckLoss,
) -> Result<(Vec<f64>, u64), NoErrors> {
    let row_score = |i: usize| loss.derivative_from_right(residuals[i]) / 2.0;
    let mut row_order = Vec::from_iter((0..data.len()).filter(|&i| weights.normalized[i] > 0.0));
    row_order.sort_by_key(|&i| labels[i]);
    let clusters = row_order.chunk_by(|&i, &k| labels[i] == labels[k]);
    let cluster_count = clusters.clone().count() as u64;
    if cluster_count < MIN_CLUSTER_COUNT {
        return Err(NoErrors::FewClusters { cluster_count, min_cluster_count: MIN_CLUSTER_COUNT });
    }
    let column_count = design.column_count();
    let mut cluster_scores = MatrixBuf::new(column_count, design.is_sparse());
    let mut cluster_score = vec![0.0; column_count];
    let mut scaled_row = vec![0.0; column_count];
    for cluster in clusters {
        cluster_score.fill(0.0);
        for &i in cluster {
            interrupt::check();
            design.write_row(i, weights.normalized[i] * row_score(i), &mut scaled_row);
            axpy(1.0, &scaled_row, &mut cluster_score);
        }
        cluster_scores.push(Matrix::new_unchecked(&cluster_score, column_count).row(0));
    }
    let small_sample_factors =
        vec![cluster_count as f64 / (cluster_count - 1) as f64; cluster_count as usize];
    let score_design = Design::unscaled(cluster_scores.matrix());
    let mut variance = Gram::full(&score_design, None, &small_sample_factors).into_values();
    if data.is_sample {
        // A sampled row represents other rows with different scores. Its squared sampling weight is
        // unbiased for products of distinct rows, but overcounts the product of a row with itself.
        let diagonal_excess = Vec::from_iter((0..data.len()).map(|i| {
            let excess_weight =
                weights.normalized[i].powi(2) - sum_squared_weights(data, weights, i);
            row_score(i).powi(2) * excess_weight.max(0.0)
        }));
        axpy(-1.0, &Gram::full(design, None, &diagonal_excess).into_values(), &mut variance);
    }
    Ok((variance, cluster_count))
}

/// For each column, the number of observations that differ from 0 or from 1, whichever is smaller.
fn count_varying_rows(x: Matrix<'_>, weights: &Weights) -> Vec<f64> {
    let mut nonzero_counts = vec![0.0; x.columns()];
    let mut one_counts = vec![0.0; x.columns()];
    for (i, row) in x.iter().enumerate().filter(|&(i, _)| weights.normalized[i] > 0.0) {
        let frequency = weights.frequency(i);
        row.for_each(|j, value| {
            nonzero_counts[j] += frequency * f64::from(value != 0.0);
            one_counts[j] += frequency * f64::from(value == 1.0);
        });
    }
    let counts = nonzero_counts.into_iter().zip(one_counts);
    counts.map(|(nonzero, ones)| nonzero.min(weights.observation_count - ones)).collect()
}
