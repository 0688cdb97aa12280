//! Backward elimination on a quadratic model of the loss, which proposes starting points for DCA.
//!
//! The model covers the active columns (nonzero or unpenalised) and a pool of inactive ones.

use super::ebic::Ebic;
use super::penalty_spec::PenaltySpec;
use crate::design::{Design, Gram};
use crate::interrupt;
use crate::linalg::cholesky::DenseCholesky;
use crate::linalg::simd::{assign, axpy, clamp, dot, sum_over};
use crate::regression::problem::QuantileProblem;
use crate::regression::solver::Iterate;
use crate::stats::subsample::sample_one_in;

/// The limit on the pool, unless the active set is larger. Elimination takes cubic time in it.
pub(super) const MAX_POOL_SIZE: usize = 256;
/// If not all columns fit in the pool, it has one column per this number of rows, which limits
/// overfitting. Empirical.
const ROWS_PER_POOL_COLUMN: usize = 8;
/// The lower bound on the pool size, so that a tiny sample still yields proposals.
const MIN_POOL_SIZE: usize = 4;
/// A larger active set yields no proposals, since its quadratic model would take seconds.
const MAX_ACTIVE_COLUMNS: usize = 2048;
/// A row's weight in the Hessian is min(1, c/|residual|), where c is this multiple of the median
/// absolute residual, as in Huber's weights. Empirical.
const HUBER_THRESHOLD: f64 = 2.0;
/// The empirical lower bound on that weight. A column that affects a few rows with large residuals is
/// then detected, while a single outlier does not suffice.
const MIN_HESSIAN_WEIGHT: f64 = 0.2;
/// The Gram matrix is subsampled if it would take more multiplications than this, a few milliseconds.
const MAX_GRAM_MULTIPLICATIONS: usize = 10_000_000;
/// The subsample has at least this number of rows per column, to keep the matrix well conditioned.
const MIN_GRAM_ROWS_PER_COLUMN: usize = 32;
/// The subsample is rejected unless every diagonal entry is within this factor of 1, its value for a
/// standardised column. A rare column fails this test.
const MAX_DIAGONAL_RATIO: f64 = 1.5;
/// The quadratic model is approximate, so elimination runs at each of these empirical multiples of
/// the inclusion threshold. They ascend, so that each run continues the previous one.
const THRESHOLD_MULTIPLIERS: [f64; 4] = [0.7, 1.0, 1.5, 3.0];
/// The number of least significant active columns for which a swap is proposed. Each costs a DCA run.
const MAX_SWAP_COUNT: usize = 3;
/// A column is considered for a swap if its EBIC penalty exceeds this fraction of its χ² value.
/// Empirical.
const MIN_SWAP_PENALTY_RATIO: f64 = 0.1;
/// A swap is proposed if the replacement's score exceeds this fraction of the removed column's.
/// Empirical.
const MIN_SWAP_SCORE_RATIO: f64 = 0.75;
/// The relative regularisation of the Hessian's diagonal, which lets collinear columns be factorised.
const RELATIVE_RIDGE: f64 = 1e-10;
/// A column is collinear if its Schur complement is below this fraction of its diagonal entry. It is
/// 100 times `RELATIVE_RIDGE`, which is all that an exactly collinear column retains.
const COLLINEARITY_TOLERANCE: f64 = 1e-8;

/// Measures of how well a support is determined, according to the quadratic model.
#[derive(Clone, Copy, Default)]
pub(crate) struct SupportDiagnostics {
    /// The number of inactive columns.
    pub inactive_count: f64,
    /// The χ² statistic for the joint significance of the inactive columns.
    pub inactive_chi_square: f64,
    /// Σ min(1, EBIC penalty/χ²) over the support: about the number of marginally selected columns.
    pub marginal_count: f64,
}

#[derive(Default)]
pub(super) struct Proposals {
    /// Coefficient vectors, in the order in which to try them.
    pub starts: Vec<Vec<f64>>,
    pub diagnostics: SupportDiagnostics,
}

/// Whether the pool contains every column, which requires at least two rows per column.
pub(super) fn pools_all_columns(problem: QuantileProblem<'_>) -> bool {
    let feature_count = problem.design.column_count() - 1;
    feature_count <= MAX_POOL_SIZE.min(problem.weights.observation_count as usize / 2)
}

/// Proposes starting points near `iterate`. `None` if the active set is too large, or the quadratic
/// model is singular.
pub(super) fn propose_starts(
    problem: QuantileProblem<'_>,
    spec: &PenaltySpec,
    iterate: &Iterate,
    residual_scale: f64,
) -> Option<Proposals> {
    let ebic = Ebic::new(problem, spec);
    let row_count = problem.weights.observation_count as usize;
    let column_count = iterate.beta.len();
    let (active, mut pool): (Vec<usize>, Vec<usize>) =
        (0..column_count).partition(|&j| iterate.beta[j] != 0.0 || !spec.is_penalized(j));
    if active.len() > MAX_ACTIVE_COLUMNS.min(row_count.max(MIN_POOL_SIZE).saturating_mul(3) / 4) {
        return None;
    }
    let hessian_weights = compute_hessian_weights(problem, iterate);
    let inactive_count = pool.len() as f64;
    let mut inactive_chi_square =
        pool.iter().map(|&j| (iterate.score[j] / ebic.score_std_dev).powi(2)).sum();
    if !pools_all_columns(problem) {
        let pool_size = (row_count / ROWS_PER_POOL_COLUMN)
            .clamp(MIN_POOL_SIZE, MAX_POOL_SIZE.max(active.len()));
        truncate_pool(&mut pool, pool_size, problem.design, iterate, &hessian_weights);
    }
    let mut model_columns = [&active[..], &pool].concat();
    model_columns.sort_unstable();

    let (gram, gram_variance) = estimate_gram(problem.design, &model_columns, &hessian_weights);
    // The model is the loss times `residual_scale`, so that its Hessian is the Gram matrix.
    let model_per_chi_square = ebic.loss_per_chi_square(residual_scale) * residual_scale;
    let build_model = |columns: &[usize]| {
        let gram_indices =
            Vec::from_iter(columns.iter().filter_map(|j| model_columns.binary_search(j).ok()));
        let beta = Vec::from_iter(columns.iter().map(|&j| iterate.beta[j]));
        let score = Vec::from_iter(columns.iter().map(|&j| residual_scale * iterate.score[j]));
        QuadraticModel::new(gram.submatrix(&gram_indices), &beta, &score)
    };
    let mut full_model = build_model(&model_columns)?;
    let active_model = build_model(&active)?;
    if model_columns.len() == column_count {
        inactive_chi_square =
            (full_model.initial_decrease - active_model.initial_decrease) / model_per_chi_square;
    }
    // Indices into `active`.
    let support_positions = (0..active.len()).filter(|&k| spec.is_penalized(active[k]));
    let penalty_ratio = |k: usize| {
        (ebic.marginal_penalty(active.len()) * model_per_chi_square / active_model.removal_cost(k))
            .min(1.0)
    };
    let marginal_count = support_positions.clone().map(penalty_ratio).sum();

    // Sampling error in the Gram matrix attributes that fraction of the total decrease to each column.
    let threshold_scale = model_per_chi_square + gram_variance * full_model.initial_decrease;
    let removable_mask = Vec::from_iter(model_columns.iter().map(|&j| spec.is_penalized(j)));
    let mut starts = Vec::from_iter(THRESHOLD_MULTIPLIERS.map(|multiplier| {
        full_model.eliminate_backward(&removable_mask, |support_size| {
            multiplier
                * ebic.inclusion_threshold(spec, residual_scale, support_size)
                * threshold_scale
        });
        let mut start = vec![0.0; column_count];
        model_columns.iter().zip(&full_model.beta).for_each(|(&j, &beta)| start[j] = beta);
        start
    }));
    // The proposal at the multiplier 1 is tried first.
    starts.swap(0, 1);

    let mut swap_positions =
        Vec::from_iter(support_positions.filter(|&k| penalty_ratio(k) > MIN_SWAP_PENALTY_RATIO));
    swap_positions
        .sort_by(|&a, &b| active_model.removal_cost(a).total_cmp(&active_model.removal_cost(b)));
    starts.extend(swap_positions.iter().take(MAX_SWAP_COUNT).filter_map(|&k| {
        propose_swap(problem.design, iterate, active[k], &hessian_weights, residual_scale)
    }));
    let diagnostics = SupportDiagnostics { inactive_count, inactive_chi_square, marginal_count };
    Some(Proposals { starts, diagnostics })
}

/// Retains the `pool_size` columns with the largest score statistics score_j²/H_jj.
fn truncate_pool(
    pool: &mut Vec<usize>,
    pool_size: usize,
    design: &Design<'_>,
    iterate: &Iterate,
    hessian_weights: &[f64],
) {
    if pool_size < pool.len() {
        let diagonal = Gram::diagonal(design, None, hessian_weights).into_values();
        let statistic = |j: usize| iterate.score[j].powi(2) / (diagonal[j] + f64::MIN_POSITIVE);
        pool.select_nth_unstable_by(pool_size, |&i, &j| {
            statistic(j).total_cmp(&statistic(i)).then(i.cmp(&j))
        });
        pool.truncate(pool_size);
    }
}

/// Replaces column `removed` by the inactive column with the largest score in its absence, if that
/// score is comparable to its own. A column that is correlated with `removed` has a small score while
/// `removed` is active, so it is not in the pool.
fn propose_swap(
    design: &Design<'_>,
    iterate: &Iterate,
    removed: usize,
    hessian_weights: &[f64],
    residual_scale: f64,
) -> Option<Vec<f64>> {
    let mut removed_beta = vec![0.0; iterate.beta.len()];
    removed_beta[removed] = iterate.beta[removed] / residual_scale;
    let mut dual_change = vec![0.0; hessian_weights.len()];
    design.multiply(&removed_beta, &mut dual_change);
    dual_change.iter_mut().zip(hessian_weights).for_each(|(change, weight)| *change *= weight);
    let mut scores = iterate.score.clone();
    design.add_transpose_product(&dual_change, &mut scores);
    let replacement = (0..scores.len() - 1)
        .filter(|&j| iterate.beta[j] == 0.0)
        .max_by(|&a, &b| scores[a].abs().total_cmp(&scores[b].abs()))?;
    let mut start = iterate.beta.clone();
    start[removed] = 0.0;
    start[replacement] = residual_scale * scores[replacement];
    (scores[replacement].abs() > MIN_SWAP_SCORE_RATIO * scores[removed].abs()).then_some(start)
}

/// The weight of each row in the model's Hessian, normalised to sum to 1.
fn compute_hessian_weights(problem: QuantileProblem<'_>, iterate: &Iterate) -> Vec<f64> {
    let weight = &problem.weights.normalized;
    let residual = &iterate.residual;
    let threshold =
        HUBER_THRESHOLD * problem.weights.quantile(0.5, residual, f64::abs) + f64::MIN_POSITIVE;
    let mut hessian_weights = vec![0.0; weight.len()];
    assign!(hessian_weights, |weight, residual| weight
        * clamp(threshold / residual.abs(), MIN_HESSIAN_WEIGHT, 1.0));
    let total = sum_over([&hessian_weights], |[weight]| weight);
    hessian_weights.iter_mut().for_each(|weight| *weight /= total);
    hessian_weights
}

/// The weighted Gram matrix of `columns`, and the sampling variance of its entries, which is zero if
/// all rows are used.
fn estimate_gram(design: &Design<'_>, columns: &[usize], weights: &[f64]) -> (Gram, f64) {
    let compute_gram = |design: &Design<'_>, weights: &[f64]| {
        if columns.len() == design.column_count() {
            Gram::full(design, None, weights)
        } else {
            Gram::full(&design.select_columns(columns), None, weights)
        }
    };
    let sample_size = (MAX_GRAM_MULTIPLICATIONS / columns.len().pow(2))
        .max(MIN_GRAM_ROWS_PER_COLUMN * columns.len());
    let stride = (weights.len() / sample_size) | 1;
    if stride > 1 && !design.is_sparse() {
        let subsample = sample_one_in(stride, weights.len());
        let sample_weights = Vec::from_iter(subsample.iter().map(|&i| weights[i] * stride as f64));
        let gram = compute_gram(&design.select_rows(&subsample), &sample_weights);
        let valid_diagonal = 1.0 / MAX_DIAGONAL_RATIO..MAX_DIAGONAL_RATIO;
        if (0..columns.len() - 1).all(|k| valid_diagonal.contains(&gram.get(k, k))) {
            return (gram, 1.0 / subsample.len() as f64);
        }
    }
    (compute_gram(design, weights), 0.0)
}

/// A convex quadratic, and its minimiser subject to the eliminated coefficients being zero.
pub(crate) struct QuadraticModel {
    /// Row-major. The row and the column of an eliminated coefficient are zero.
    inverse_hessian: Vec<f64>,
    hessian_diagonal: Vec<f64>,
    /// The minimiser.
    pub beta: Vec<f64>,
    /// The decrease from the expansion point to the minimiser before any elimination.
    initial_decrease: f64,
}

impl QuadraticModel {
    /// The quadratic whose gradient at `beta` is −`score`. `None` unless `hessian` is positive
    /// semidefinite.
    pub fn new(mut hessian: Vec<f64>, beta: &[f64], score: &[f64]) -> Option<Self> {
        let size = beta.len();
        let hessian_diagonal = hessian.iter().step_by(size + 1).copied().collect();
        for entry in hessian.iter_mut().step_by(size + 1) {
            *entry += RELATIVE_RIDGE * (*entry + RELATIVE_RIDGE);
        }
        let inverse_hessian = DenseCholesky::factor(hessian, size)?.inverse();
        let newton_step = Vec::from_iter(inverse_hessian.chunks(size).map(|row| dot(row, score)));
        let initial_decrease = dot(&newton_step, score) / 2.0;
        let mut minimizer = newton_step;
        axpy(1.0, beta, &mut minimizer);
        Some(Self { inverse_hessian, hessian_diagonal, beta: minimizer, initial_decrease })
    }

    /// The increase in the minimum if coefficient `j` is eliminated. It is zero for a collinear column.
    fn removal_cost(&self, j: usize) -> f64 {
        let schur_complement = 1.0 / self.inverse_hessian[j * self.beta.len() + j];
        let curvature = schur_complement - COLLINEARITY_TOLERANCE * self.hessian_diagonal[j];
        self.beta[j].powi(2) / 2.0 * curvature.max(0.0)
    }

    /// Repeatedly eliminates the coefficient in `removable_mask` with the lowest removal cost, while
    /// that cost is below `threshold(number of remaining removable coefficients)`. Ties eliminate the
    /// highest index.
    pub fn eliminate_backward(
        &mut self,
        removable_mask: &[bool],
        threshold: impl Fn(usize) -> f64,
    ) {
        let size = self.beta.len();
        loop {
            interrupt::check();
            let remaining = (0..size)
                .rev()
                .filter(|&j| removable_mask[j] && self.inverse_hessian[j * size + j] > 0.0);
            let threshold = threshold(remaining.clone().count());
            let costs = remaining.map(|j| (self.removal_cost(j), j));
            match costs.min_by(|a, b| a.0.total_cmp(&b.0)) {
                Some((cost, j)) if cost < threshold => self.eliminate_coefficient(j),
                _ => return,
            }
        }
    }

    /// Fixes coefficient `j` at zero, by a rank-one update of the inverse Hessian.
    fn eliminate_coefficient(&mut self, j: usize) {
        let size = self.beta.len();
        let pivot_row = self.inverse_hessian[j * size..][..size].to_vec();
        axpy(-self.beta[j] / pivot_row[j], &pivot_row, &mut self.beta);
        for (row, &entry) in self.inverse_hessian.chunks_mut(size).zip(&pivot_row) {
            if entry != 0.0 {
                axpy(-entry / pivot_row[j], &pivot_row, row);
                row[j] = 0.0;
            }
        }
        self.inverse_hessian[j * size..][..size].fill(0.0);
        self.beta[j] = 0.0;
    }
}
