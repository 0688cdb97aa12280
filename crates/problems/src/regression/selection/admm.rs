//! Rough ridge fits to all the folds of a small table at once, by ADMM (Boyd and others 2011).
//!
//! With v a row's residual plus its scaled multiplier u = clamp(v, the loss's slopes over σ), a round is
//!
//! β = (XᵀWX + (μ/σ)·P)⁻¹ XᵀW (y − v + 2u),   v += α·(y − Xβ − v + u).
//!
//! The matrix is factored once for each μ, so neither a weak μ nor collinear columns slow the rounds, as
//! they do the exact solver. Each fold is one lane of the two products with X.

use pulp::Simd;

use super::cross_validation::Fold;
use crate::design::{Design, Gram};
use crate::linalg::cholesky::DenseCholesky;
use crate::linalg::panel::{CACHE_LINE_LEN, Panel, Product, multiply};
use crate::linalg::simd::axpy;
use crate::regression::problem::QuantileProblem;

/// With more rows for each column the exact solver's row screening wins. With more columns or values,
/// the factors and the dense copy of X take too much time and memory.
const MOST_ROWS_PER_COLUMN: usize = 128;
const MOST_COLUMNS: usize = 1280;
const MOST_VALUES: usize = 1 << 23;
/// σ as a multiple of the loss's curvature, and the over-relaxation α.
const STIFFNESS: f64 = 1.4;
const RELAXATION: f64 = 1.6;
/// Rounds end once σ times the mean square of y − Xβ − v + u is this share of the aim.
const LAST_MOVE: f64 = 0.5;
const MOST_ROUNDS: usize = 200;
/// The share of μ that keeps unpenalised columns determined.
const FREE_RIDGE: f64 = 1e-6;

pub(super) struct Admm<'a> {
    sample: QuantileProblem<'a>,
    folds: &'a [Fold],
    x: Panel,
    grams: Vec<Vec<f64>>,
    /// The diagonal of P.
    ridges: Vec<f64>,
    sigma: f64,
    /// A line for each row, with a lane for each fold: W, v, Xβ and W(y − v + 2u).
    weights: Panel,
    v: Panel,
    fitted: Panel,
    targets: Panel,
}

impl<'a> Admm<'a> {
    pub fn suits(design: &Design<'_>) -> bool {
        let rows = design.row_count();
        let columns = design.column_count();
        columns <= rows.min(MOST_COLUMNS)
            && rows <= MOST_ROWS_PER_COLUMN * columns
            && rows * columns <= MOST_VALUES
    }

    /// At the empty model, for all the folds and the penalty (μ/2) Σ (unit_j·β_j)².
    pub fn new(sample: QuantileProblem<'a>, folds: &'a [Fold], units: &[f64], noise: f64) -> Self {
        let QuantileProblem { design, y, null_intercept: constant, .. } = sample;
        let mut x = Panel::zeros(y.len(), units.len());
        let [mut weights, mut v, fitted, targets] =
            [(); 4].map(|()| Panel::zeros(y.len(), folds.len()));
        for (i, ((x, weights), v)) in
            x.padded_rows_mut().zip(weights.padded_rows_mut()).zip(v.padded_rows_mut()).enumerate()
        {
            design.write_row(i, 1.0, x);
            weights
                .iter_mut()
                .zip(folds)
                .for_each(|(out, fold)| *out = fold.training_weights.normalized[i]);
            v.fill(y[i] - constant.unwrap_or(0.0));
        }
        // A fold is fitted to the rows that the others leave out.
        let mut grams = vec![vec![0.0; units.len().pow(2)]; folds.len()];
        for (k, fold) in folds.iter().enumerate() {
            let part = Gram::full(design, Some(&fold.held_out_indices), &fold.held_out_weights)
                .into_values();
            for (_, (gram, other)) in
                grams.iter_mut().zip(folds).enumerate().filter(|(j, _)| *j != k)
            {
                axpy(1.0 / (1.0 - other.held_out_weights.iter().sum::<f64>()), &part, gram);
            }
        }
        let ridge = |&unit: &f64| if unit > 0.0 { unit * unit } else { FREE_RIDGE };
        let ridges = units.iter().map(ridge).collect();
        Self {
            sample,
            folds,
            x,
            grams,
            ridges,
            sigma: STIFFNESS / noise,
            weights,
            v,
            fitted,
            targets,
        }
    }

    /// Goes on to this μ, to within about `aim` of each objective.
    pub fn fit(&mut self, mu: f64, aim: f64) {
        let size = self.ridges.len();
        let count = self.folds.len();
        let factor = |gram: &Vec<f64>| {
            let mut matrix = gram.clone();
            let diagonal = matrix.iter_mut().step_by(size + 1).zip(&self.ridges);
            diagonal.for_each(|(sum, ridge)| *sum += mu / self.sigma * ridge);
            DenseCholesky::factor(matrix, size)
        };
        let factors = Vec::from_iter(self.grams.iter().map_while(factor));
        move_rows(self, 0.0);
        let mut column = vec![0.0; size];
        for _ in 0..MOST_ROUNDS {
            crate::interrupt::check();
            let mut beta = Panel::zeros(size, count);
            multiply(Product::AddTransposed, &mut beta, &self.x, &self.targets, &[]);
            for (k, factor) in factors.iter().enumerate() {
                column.iter_mut().zip(beta.padded_rows()).for_each(|(out, line)| *out = line[k]);
                factor.solve(&mut column);
                column
                    .iter()
                    .zip(beta.padded_rows_mut())
                    .for_each(|(value, line)| line[k] = *value);
            }
            multiply(Product::Set, &mut self.fitted, &self.x, &beta, &[]);
            if self.sigma * move_rows(self, RELAXATION) <= LAST_MOVE * aim * count as f64 {
                break;
            }
        }
    }

    /// The residuals of the rows that fold `k` leaves out.
    pub fn held_out(&self, k: usize) -> Vec<f64> {
        let y = self.sample.y;
        let fitted = self.fitted.cache_lines_with_stride().0;
        self.folds[k].held_out_indices.iter().map(|&i| y[i] - fitted[i][k]).collect()
    }
}

/// Moves v, and sets the targets. Returns the weighted sum of squares of y − Xβ − v + u.
#[pulp::with_simd(move_rows = pulp::Arch::new())]
#[inline(always)]
fn move_rows_with<S: Simd>(simd: S, admm: &mut Admm<'_>, relaxation: f64) -> f64 {
    let Admm { sample, sigma, weights, v, fitted, targets, .. } = admm;
    let loss = sample.check_loss();
    let [low, high, relaxation, two, mut squares] =
        [loss.left_derivative / *sigma, loss.right_derivative / *sigma, relaxation, 2.0, 0.0]
            .map(|value| simd.splat_f64s(value));
    let [weights, v, fitted, targets] =
        [weights, v, fitted, targets].map(|panel| S::as_mut_simd_f64s(panel.padded_values_mut()).0);
    for k in 0..sample.y.len() * CACHE_LINE_LEN / S::F64_LANES {
        let y = simd.splat_f64s(sample.y[k * S::F64_LANES / CACHE_LINE_LEN]);
        let u = simd.min_f64s(simd.max_f64s(v[k], low), high);
        let miss = simd.add_f64s(simd.sub_f64s(simd.sub_f64s(y, v[k]), fitted[k]), u);
        squares = simd.mul_add_e_f64s(simd.mul_f64s(weights[k], miss), miss, squares);
        v[k] = simd.mul_add_e_f64s(relaxation, miss, v[k]);
        let u = simd.min_f64s(simd.max_f64s(v[k], low), high);
        targets[k] = simd.mul_f64s(weights[k], simd.mul_add_e_f64s(two, u, simd.sub_f64s(y, v[k])));
    }
    simd.reduce_sum_f64s(squares)
}

#[cfg(test)]
mod tests {
    use super::super::cross_validation::{assign_folds, sort_rows_canonically};
    use super::*;
    use crate::Matrix;
    use crate::regression::weights::Weights;
    use crate::regression::{Data, ProximalStep};
    use crate::stats::subsample::hash_to_uniform;

    #[test]
    fn each_fold_nears_its_exact_fit() {
        let rows = 200;
        let columns = 12;
        // The last column repeats the first, and the rows have unequal weights.
        let cell =
            |k: usize| hash_to_uniform((k - usize::from(k % columns == 11) * 11) as u64) - 0.5;
        let x = Vec::from_iter((0..rows * columns).map(cell));
        let y = Vec::from_iter(
            (0..rows).map(|i| 3.0 * x[columns * i] + hash_to_uniform(9999 + i as u64) - 0.5),
        );
        let masses = Vec::from_iter((0..rows).map(|i| (1 + i % 3) as f64));
        let data = Data::new(Matrix::new_unchecked(&x, columns), &y).unwrap();
        let design = &Design::unscaled(data.x);
        let weights = &Weights::from_data(data.weighted(&masses).unwrap()).unwrap();
        let sample =
            QuantileProblem { design, y: &y, weights, quantile: 0.7, null_intercept: None };
        let (folds, zeros) =
            (assign_folds(weights, &sort_rows_canonically(sample)), &vec![0.0; columns]);
        let mut admm = Admm::new(sample, &folds, &vec![1.0; columns], 0.5);
        for mu in [0.1, 1e-5] {
            (0..20).for_each(|_| admm.fit(mu, 1e-12));
            for (k, fold) in folds.iter().enumerate() {
                let step =
                    ProximalStep { quantile: 0.7, l1: zeros, mu, center: zeros, tolerance: 1e-12 };
                let beta = step
                    .solve(data.weighted(&fold.training_weights.normalized).unwrap())
                    .unwrap()
                    .x;
                for (&i, found) in fold.held_out_indices.iter().zip(admm.held_out(k)) {
                    assert!((y[i] - data.x.row(i).dot(&beta) - found).abs() < 5e-3);
                }
            }
        }
    }
}
