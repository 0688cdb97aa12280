//! Moving averages over the window of the estimate, and column selection from them.

use super::standardizer::{CoordinateChange, Standardizer};
use crate::design::Gram;
use crate::linalg::simd::{axpy, dot, sum_over};
use crate::regression::Select;
use crate::regression::problem::QuantileProblem;
use crate::regression::selection::PenaltySpec;
use crate::regression::selection::ebic::{Ebic, approximate_chi_square_quantile};
use crate::regression::selection::elimination::QuadraticModel;
use crate::regression::solver::Iterate;

/// The maximum column count for which the Gram matrix is stored (2 MB). A wider stream selects each
/// column independently.
const MAX_GRAM_COLUMN_COUNT: usize = 512;
/// The Gram matrix is estimated from about this number of the window's rows for each column.
const GRAM_ROWS_PER_COLUMN: f64 = 64.0;
/// A column with less than this fraction of its long-run variance is temporarily constant.
const MIN_VARIANCE_FRACTION: f64 = 1e-3;
/// No column is pruned if the joint χ² statistic of the candidates has a z-score above this.
const MAX_PRUNED_Z_SCORE: f64 = 6.0;

/// Moving averages in standardized coordinates. Each batch is measured before the estimate has seen it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct WindowStatistics {
    /// The number of rows that the means cover.
    pub row_count: f64,
    pub loss: f64,
    /// The best constant, and its loss.
    pub null_intercept: f64,
    pub null_loss: f64,
    /// s = 1/(2f(0)), for the density f of the residuals.
    pub residual_scale: f64,
    /// The effective rows for each row.
    pub efficiency: f64,
    /// The mean of zzᵀ, in row-major order, or `None` if there are too many columns.
    pub gram: Option<Vec<f64>>,
}

impl WindowStatistics {
    pub fn new(size: usize) -> Self {
        let gram = (size <= MAX_GRAM_COLUMN_COUNT + 1).then(|| vec![0.0; size * size]);
        Self {
            row_count: 0.0,
            loss: 0.0,
            null_intercept: 0.0,
            null_loss: 0.0,
            residual_scale: 1.0,
            efficiency: 1.0,
            gram,
        }
    }

    /// Returns the batch's loss.
    pub(super) fn add_batch(
        &mut self,
        batch: QuantileProblem<'_>,
        point: &Iterate,
        memory: u64,
    ) -> f64 {
        let rows = batch.datafit();
        let count = batch.y.len();
        // Twice the rate of a plain mean, so that the rows before a change are soon forgotten.
        self.row_count =
            (self.row_count + count as f64).min((memory as f64 / 2.0).max(count as f64));
        let fraction = count as f64 / self.row_count;
        let blend = |mean: &mut f64, value: f64| *mean += fraction * (value - *mean);
        let loss = batch.loss(point);
        blend(&mut self.loss, loss);
        blend(&mut self.residual_scale, batch.estimate_scale_from_residuals(&point.residual, 0));
        blend(&mut self.efficiency, batch.weights.effective_sample_size / count as f64);
        blend(&mut self.null_intercept, batch.null_intercept.unwrap_or(0.0));
        let constant = self.null_intercept;
        blend(
            &mut self.null_loss,
            sum_over([rows.weight, rows.y], move |[weight, y]| {
                weight * rows.loss.value(y - constant)
            }),
        );
        if let Some(mean_gram) = &mut self.gram {
            let stride =
                (self.row_count / (GRAM_ROWS_PER_COLUMN * point.beta.len() as f64)) as usize | 1;
            let subsample = Vec::from_iter((0..count).step_by(stride));
            let total: f64 = subsample.iter().map(|&i| rows.weight[i]).sum();
            if total > 0.0 {
                let gram = Gram::full(
                    batch.design,
                    Some(&subsample),
                    &Vec::from_iter(subsample.iter().map(|&i| rows.weight[i] / total)),
                );
                mean_gram
                    .iter_mut()
                    .zip(gram.into_values())
                    .for_each(|(mean, value)| blend(mean, value));
            }
        }
        loss
    }

    /// Adds columns of zeros before the intercept, which was at `end`.
    pub(super) fn pad_columns(&mut self, end: usize, columns: usize) {
        self.gram = self.gram.take().and_then(|gram| {
            let mut padded = Self::new(columns + 1).gram?;
            let index = |j: usize| if j == end { columns } else { j };
            for (k, value) in gram.into_iter().enumerate() {
                padded[index(k / (end + 1)) * (columns + 1) + index(k % (end + 1))] = value;
            }
            Some(padded)
        });
    }

    pub(super) fn rebase(&mut self, CoordinateChange { gain, shift }: &CoordinateChange) {
        let Some(gram) = &mut self.gram else { return };
        let size = gain.len() + 1;
        // G′ = TGTᵀ: once along the rows, and once along the columns.
        for (across, along) in [(size, 1), (1, size)] {
            for (i, j) in (0..size).flat_map(|i| (0..size - 1).map(move |j| (i, j))) {
                let index = i * across + j * along;
                let last = i * across + (size - 1) * along;
                gram[index] = gain[j] * gram[index] + shift[j] * gram[last];
            }
        }
    }

    /// The estimate without the columns whose loss reduction is below their EBIC penalty, by backward
    /// elimination on a quadratic model that is minimal at the estimate.
    pub(super) fn prune_columns(
        &self,
        estimate: &[f64],
        standardizer: &Standardizer,
        request: &PenaltySpec,
        ebic: Ebic,
        select: Select,
    ) -> Vec<f64> {
        let size = estimate.len();
        let unit = ebic.loss_per_chi_square(self.residual_scale) * self.residual_scale;
        let price =
            |count: usize| unit * ebic.inclusion_threshold(request, self.residual_scale, count);
        let optional = Vec::from_iter(request.factors.iter().map(|&unit| unit > 0.0));
        let variances = Vec::from_iter(standardizer.std_devs().map(|spread| spread * spread));
        let quadratic = self.gram.clone().and_then(|mut hessian| {
            for j in 0..size - 1 {
                // The window has no information on such a column, so its long-run variance is used.
                if hessian[j * size + j] - hessian[j * size + size - 1].powi(2)
                    < MIN_VARIANCE_FRACTION * variances[j]
                {
                    hessian[j * size + j] += variances[j];
                }
            }
            Some((QuadraticModel::new(hessian.clone(), estimate, &vec![0.0; size])?, hessian))
        });
        let (beta, loss_increase) = if let Some((mut model, hessian)) = quadratic {
            model.eliminate_backward(&optional, price);
            let mut change = model.beta.clone();
            axpy(-1.0, estimate, &mut change);
            (
                model.beta,
                hessian
                    .chunks(size)
                    .zip(&change)
                    .map(|(row, own)| own * dot(row, &change))
                    .sum::<f64>()
                    / 2.0,
            )
        } else {
            let mut beta = estimate.to_vec();
            let mut loss_increase = 0.0;
            for (j, mean) in standardizer.means().enumerate() {
                let cost = beta[j].powi(2) * variances[j] / 2.0;
                if optional[j] && cost < price(1) {
                    beta[size - 1] +=
                        f64::from(standardizer.has_intercept) * mean * std::mem::take(&mut beta[j]);
                    loss_increase += cost;
                }
            }
            (beta, loss_increase)
        };
        let dropped = beta
            .iter()
            .zip(&optional)
            .filter(|(beta, optional)| **beta == 0.0 && **optional)
            .count();
        let may_keep_all = select == Select::Auto && request.lambda.or(request.alpha).is_none();
        if may_keep_all
            && loss_increase / unit
                > approximate_chi_square_quantile(dropped as f64, MAX_PRUNED_Z_SCORE)
        {
            estimate.to_vec()
        } else {
            beta
        }
    }
}
