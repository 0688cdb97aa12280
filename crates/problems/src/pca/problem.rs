//! PCA as a sampled problem, for use with any batch size rule of `dca-core`.

use dca_core::{FeasibleSet, Problem, Proximal, Sampled, Solution};

use super::subspace::scalar::sign;
use crate::Matrix;
use crate::design::CenteredMatrix;
use crate::linalg::eigen::{Eigen, flatten_columns, view_as_columns};
use crate::linalg::simd::dot;

/// Minimizes −E H(W, z) over the matrices W of spectral norm at most 1, from samples z that are
/// already centered. The iterate x is W in column-major order. W = 0 is a critical point, so the start
/// must be nonzero.
///
/// ```
/// use dca_core::{Run, Settings, Stop, rand::RngExt, source};
/// use problems::pca::PcaProblem;
///
/// let rows = source::from_fn(|_, rng| vec![rng.random_range(-3.0..3.0), rng.random_range(-1.0..1.0)]);
/// let problem = PcaProblem::absolute(2);
/// let mut run = Run::new(&problem, rows, &[0.6, 0.8], Settings::default())?;
/// assert!(run.solve(Stop::samples(100_000))?.x[0] > 0.99);
/// # Ok::<(), dca_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PcaProblem {
    column_count: usize,
    objective: Objective,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Objective {
    /// H = ½ ‖Wᵀz‖²
    Variance,
    /// H = ‖Wᵀz‖₁
    AbsoluteScore,
}

impl PcaProblem {
    /// Expected PCA of samples of length `column_count`: H = ½ ‖Wᵀz‖².
    pub fn expected(column_count: usize) -> Self {
        Self { column_count, objective: Objective::Variance }
    }

    /// L1 PCA of samples of length `column_count`: H = ‖Wᵀz‖₁, which is sampled and nonsmooth.
    pub fn absolute(column_count: usize) -> Self {
        Self { column_count, objective: Objective::AbsoluteScore }
    }

    fn has_valid_length(&self, x: &[f64]) -> bool {
        self.column_count > 0 && !x.is_empty() && x.len().is_multiple_of(self.column_count)
    }
}

/// An iterate or a sample of invalid length gives NaN, which the driver reports as an error.
impl Problem for PcaProblem {
    type Batch = Vec<Vec<f64>>;

    fn sampled(&self) -> Sampled {
        Sampled::H
    }

    fn g(&self, _: &[f64], _: &Self::Batch, subgradient: &mut [f64]) -> f64 {
        subgradient.fill(0.0);
        0.0
    }

    fn h(&self, x: &[f64], batch: &Self::Batch, subgradient: &mut [f64]) -> f64 {
        if !self.has_valid_length(x) || batch.iter().any(|z| z.len() != self.column_count) {
            return f64::NAN;
        }
        let values = batch.concat();
        let rows = CenteredMatrix::from_centered(Matrix::new_unchecked(&values, self.column_count));
        let w = view_as_columns(x, self.column_count);
        let (sum, homogeneity_degree) = match self.objective {
            Objective::Variance => (rows.back_project_scores(w, |score| score), 2.0),
            Objective::AbsoluteScore => (rows.back_project_scores(w, sign), 1.0),
        };
        let sum = flatten_columns(sum.as_ref());
        subgradient.iter_mut().zip(sum).for_each(|(y, sum)| *y = sum / batch.len() as f64);
        dot(x, subgradient) / homogeneity_degree
    }

    fn feasible_set(&self) -> &dyn FeasibleSet {
        self
    }

    fn proximal_step(
        &self,
        step: &Proximal<'_>,
        _: &Self::Batch,
    ) -> Result<Solution, dca_core::Error> {
        let mut x: Vec<_> =
            step.anchor.iter().zip(step.tilt).map(|(x, y)| x + y / step.mu).collect();
        self.project(&mut x);
        Ok(Solution { x, gap: 0.0, certified: true })
    }
}

impl FeasibleSet for PcaProblem {
    /// Clips the singular values at 1. A failed decomposition writes NaN, which the driver reports.
    fn project(&self, x: &mut [f64]) {
        if !self.has_valid_length(x) {
            return;
        }
        let w = view_as_columns(x, self.column_count);
        let Ok(gram) = Eigen::decompose((w.transpose() * w).as_ref()) else {
            return x.fill(f64::NAN);
        };
        let shrinkage =
            gram.scale_vectors(|square| square.max(1.0).sqrt().recip()) * gram.vectors.transpose();
        let projected = flatten_columns((w * shrinkage).as_ref());
        x.copy_from_slice(&projected);
    }
}
