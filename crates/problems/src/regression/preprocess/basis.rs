//! An orthonormal basis of the standardised columns, by Gram–Schmidt in column order.

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatMut, MatRef, Par};

use crate::design::{Design, MatrixBuf, Scaling};
use crate::linalg::simd::{axpy, sum_over};
use crate::{Matrix, interrupt};

/// A unit direction v with ‖Xv‖ at most this is null: it is below the solver's tolerance.
pub(super) const NULL_NORM: f64 = 1e-9;
/// A unit direction v with ‖Xv‖ at most this is ill-conditioned. The solver's normal equations square
/// the norm, and would lose six digits or more.
pub(super) const ILL_CONDITIONED_NORM: f64 = 1e-3;
/// A column is independent only if its orthogonal component exceeds this multiple of its estimated
/// roundoff error. The multiple is an empirical safety factor.
const ROUNDOFF_SAFETY_FACTOR: f64 = 16.0;
/// The cap on that threshold. The estimate is far too large after a chain of nearly equal columns.
const MAX_ROUNDOFF_THRESHOLD: f64 = 1e-6;
/// A column whose norm shrinks below this fraction during projection has lost two digits of
/// orthogonality, and is projected again on all earlier basis vectors.
const REORTHOGONALIZATION_RATIO: f64 = 1e-2;
/// The number of columns that are projected together, as a matrix product.
const COLUMN_BLOCK_SIZE: usize = 64;
/// The minimum number of rows added per QR factorisation, which amortises the cost of each call.
const MIN_QR_BLOCK_ROWS: usize = 1024;

pub(super) struct OrthonormalBasis {
    /// Entry j expresses basis vector j as a linear combination of the standardised columns. It is
    /// zero if column j is redundant.
    combinations: Vec<Vec<f64>>,
    /// Whether some independent column is nearly a linear combination of earlier ones.
    pub is_ill_conditioned: bool,
}

impl OrthonormalBasis {
    /// Orthonormalises the intercept and then the nonconstant columns, under the row `weights`.
    pub fn new(design: &Design<'_>, weights: &[f64], scaling: &Scaling) -> Self {
        let feature_count = scaling.factor.len();
        let intercept_column = (scaling.intercept != Some(0.0)).then_some(feature_count);
        let varying_columns = (0..feature_count).filter(|&j| scaling.factor[j] != 0.0);
        let column_order = Vec::from_iter(intercept_column.into_iter().chain(varying_columns));
        Self::orthonormalize(compute_r_factor(design, weights), &column_order, scaling)
    }

    /// Block Gram–Schmidt on the columns of `r_factor`, in `column_order`.
    fn orthonormalize(r_factor: Mat<f64>, column_order: &[usize], scaling: &Scaling) -> Self {
        let (height, column_count) = r_factor.shape();
        // The identity is stacked below the matrix, so that the same operations that orthogonalise a
        // column also accumulate its linear combination.
        let augmented_entry = |i: usize, j: usize| {
            if i < height { r_factor[(i, j)] } else { f64::from(i - height == j) }
        };
        let project_out = |mut columns: MatMut<'_, f64>, basis: MatRef<'_, f64>| {
            // The second pass removes the roundoff error of the first.
            for _ in 0..2 {
                let components =
                    basis.get(..height, ..).transpose() * columns.as_ref().get(..height, ..);
                matmul(columns.as_mut(), Accum::Add, basis, components, -1.0, Par::Seq);
            }
        };
        let mut basis = Mat::zeros(height + column_count, height.min(column_count));
        let mut rank = 0;
        let mut combinations = vec![vec![0.0; column_count]; column_count];
        let mut is_ill_conditioned = false;
        for block_columns in column_order.chunks(COLUMN_BLOCK_SIZE) {
            let rank_before_block = rank;
            let mut block = Mat::from_fn(height + column_count, block_columns.len(), |i, k| {
                augmented_entry(i, block_columns[k])
            });
            project_out(block.as_mut(), basis.get(.., ..rank_before_block));
            for (k, &j) in block_columns.iter().enumerate() {
                interrupt::check();
                let column_norm = |block: &Mat<f64>| block.col(k).get(..height).norm_l2();
                let initial_norm = column_norm(&block);
                project_out(block.subcols_mut(k, 1), basis.get(.., rank_before_block..rank));
                if column_norm(&block) < REORTHOGONALIZATION_RATIO * initial_norm {
                    project_out(block.subcols_mut(k, 1), basis.get(.., ..rank));
                }
                let norm = column_norm(&block);
                let roundoff = estimate_roundoff(&block.col_as_slice(k)[height..], scaling);
                let threshold =
                    NULL_NORM + (ROUNDOFF_SAFETY_FACTOR * roundoff).min(MAX_ROUNDOFF_THRESHOLD);
                if norm > threshold && rank < basis.ncols() {
                    axpy(1.0 / norm, block.col_as_slice(k), basis.col_as_slice_mut(rank));
                    combinations[j].copy_from_slice(&basis.col_as_slice(rank)[height..]);
                    rank += 1;
                    is_ill_conditioned |= norm <= ILL_CONDITIONED_NORM;
                }
            }
        }
        Self { combinations, is_ill_conditioned }
    }

    /// Whether column `j` is constant or a linear combination of earlier columns.
    pub fn is_redundant(&self, j: usize) -> bool {
        self.combinations[j][j] == 0.0
    }

    /// A dense design whose columns are the basis vectors.
    pub fn transform_design(&self, design: &Design<'_>) -> Design<'static> {
        let column_count = self.combinations.len();
        let transform = Mat::from_fn(column_count, column_count, |i, j| self.combinations[j][i]);
        let mut values = vec![0.0; design.row_count() * column_count];
        let mut block = Vec::new();
        let output_blocks = values.chunks_mut(design.rows_per_block() * column_count);
        for (row_range, output) in design.row_blocks().zip(output_blocks) {
            interrupt::check();
            block.resize(output.len(), 0.0);
            let output = MatMut::from_row_major_slice_mut(output, row_range.len(), column_count);
            for (i, row) in row_range.zip(block.chunks_mut(column_count)) {
                design.write_row(i, 1.0, row);
            }
            let input = Matrix::new_unchecked(&block, column_count).view();
            matmul(output, Accum::Replace, input, &transform, 1.0, Par::Seq);
        }
        Design::from_buffer(MatrixBuf::from_row_major(values, column_count))
    }

    /// Converts coefficients of the basis vectors to coefficients of the standardised columns.
    pub fn to_column_coefficients(&self, beta: &[f64]) -> Vec<f64> {
        let mut coefficients = vec![0.0; beta.len()];
        for (&beta, combination) in beta.iter().zip(&self.combinations) {
            axpy(beta, combination, &mut coefficients);
        }
        coefficients
    }
}

/// The roundoff error of a linear `combination` of standardised columns. A standardised value
/// inherits an error of ε(1 + |mean|/scale) from the original value.
fn estimate_roundoff(combination: &[f64], scaling: &Scaling) -> f64 {
    let terms = [&scaling.center[..], &scaling.factor, combination];
    f64::EPSILON
        * sum_over(terms, |[center, factor, coefficient]| {
            coefficient.abs() * (1.0 + (center * factor).abs())
        })
}

/// The factor R of the QR factorisation of √W·X. Unlike the Gram matrix, it does not square the
/// condition number.
fn compute_r_factor(design: &Design<'_>, weights: &[f64]) -> Mat<f64> {
    let column_count = design.column_count();
    let block_row_count = (2 * column_count).max(MIN_QR_BLOCK_ROWS);
    let mut r_factor = Mat::zeros(0, column_count);
    for start in (0..weights.len()).step_by(block_row_count) {
        interrupt::check();
        let row_range = start..weights.len().min(start + block_row_count);
        let mut block = vec![0.0; row_range.len() * column_count];
        for (i, row) in row_range.zip(block.chunks_mut(column_count)) {
            design.write_row(i, weights[i].sqrt(), row);
        }
        let stacked =
            faer::concat![[r_factor], [Matrix::new_unchecked(&block, column_count).view()]];
        r_factor = stacked.qr().thin_R().to_owned();
    }
    r_factor
}
