//! Robust and sparse PCA as proximal DCA: maximize a convex h(W) over a nonconvex set on which the
//! proximal step has a closed-form global solution.

use dca_core::{ConvergenceTest, Descent, Proximal, Solution, Status, Tuned};
use faer::{Mat, MatMut, MatRef};

use crate::linalg::eigen::{flatten_columns, top_k_abs_indices, view_as_columns};
use crate::linalg::krylov::Operator;
use crate::linalg::simd::{dot, soft_threshold};
use crate::{Error, interrupt};

/// The constraint on the columns of W. A convex h attains its maximum over the unit ball on the
/// sphere, so the columns stay normalized, which also avoids the critical point W = 0.
#[derive(Clone, Copy)]
pub(super) enum Constraint {
    /// Each unit column is orthogonal to the earlier ones (Gram–Schmidt). It is the limit of weighting
    /// each column's h far above that of the next.
    OrderedOrthonormal,
    /// Unit columns, with this maximum number of nonzeros in each.
    Nonzeros(usize),
    /// Unit columns with the penalty λ Σ min(|w|, λ) = λ ‖w‖₁ − λ Σ max(|w| − λ, 0).
    CappedL1 { lambda: f64 },
}

pub(super) struct Ascent<'a> {
    /// Maps each column to a subgradient of h there. For the variance it is the covariance matrix.
    pub subgradient: Operator<'a>,
    /// p in h(tw) = t^p h(w): 2 for the variance, and 1 for the mean absolute score.
    pub homogeneity_degree: f64,
    pub constraint: Constraint,
    pub dimension: usize,
    /// The proximal weight. It is small relative to h, so steps are long, and positive, so a column
    /// with a zero subgradient stays fixed.
    pub mu: f64,
}

impl Ascent<'_> {
    /// Iterates from `start` until the norm of a step is at most `tolerance`.
    pub fn run(
        &self,
        start: MatRef<'_, f64>,
        tolerance: f64,
        max_steps: u64,
    ) -> Result<(Mat<f64>, Status), Error> {
        let mut start = flatten_columns(start);
        self.project(&mut start);
        let descent = Descent { mu: self.mu, tolerance, steps: max_steps };
        let outcome =
            descent.run_until(ConvergenceTest::StepNorm(tolerance), &mut &*self, &start)?;
        Ok((view_as_columns(&outcome.x, self.dimension).to_owned(), outcome.status))
    }

    /// h minus the penalty, for each column of `w`.
    pub fn evaluate_objectives(&self, w: MatRef<'_, f64>) -> Vec<f64> {
        let subgradient = (self.subgradient)(w);
        let evaluate_column = |j| {
            // Euler's identity for a homogeneous function.
            let h = w.col(j).transpose() * subgradient.col(j) / self.homogeneity_degree;
            let Constraint::CappedL1 { lambda } = self.constraint else { return h };
            h - w.col(j).iter().map(|w| lambda * w.abs().min(lambda)).sum::<f64>()
        };
        (0..w.ncols()).map(evaluate_column).collect()
    }

    fn project(&self, x: &mut [f64]) {
        let column_count = x.len() / self.dimension;
        match self.constraint {
            Constraint::OrderedOrthonormal => {
                let qr = view_as_columns(x, self.dimension).qr();
                let signs = qr.thin_R().diagonal().column_vector().map(|r| r.signum());
                MatMut::from_column_major_slice_mut(x, self.dimension, column_count)
                    .copy_from(qr.compute_thin_Q() * signs.as_diagonal());
            }
            Constraint::Nonzeros(max_nonzeros) => {
                x.chunks_exact_mut(self.dimension).for_each(|w| keep_top_loadings(w, max_nonzeros));
            }
            Constraint::CappedL1 { .. } => x.chunks_exact_mut(self.dimension).for_each(normalize),
        }
    }
}

impl Tuned for &Ascent<'_> {
    fn tilt(&mut self, x: &[f64], h_subgradient: &mut [f64]) {
        interrupt::check();
        let w = view_as_columns(x, self.dimension);
        MatMut::from_column_major_slice_mut(h_subgradient, w.nrows(), w.ncols())
            .copy_from((self.subgradient)(w));
        if let Constraint::CappedL1 { lambda } = self.constraint {
            for (entry, x) in h_subgradient.iter_mut().zip(x).filter(|(_, x)| x.abs() > lambda) {
                *entry += lambda.copysign(*x);
            }
        }
    }

    fn solve(&mut self, step: &Proximal<'_>) -> Result<Solution, dca_core::Error> {
        let mut x = Vec::from_iter(step.anchor.iter().zip(step.tilt).map(|(x, y)| step.mu * x + y));
        if let Constraint::CappedL1 { lambda } = self.constraint {
            for w in x.chunks_exact_mut(self.dimension) {
                if w.iter().any(|w| w.abs() > lambda) {
                    w.iter_mut().for_each(|w| *w = soft_threshold(*w, lambda));
                } else {
                    keep_top_loadings(w, 1);
                }
            }
        }
        self.project(&mut x);
        Ok(Solution { x, gap: 0.0, certified: true })
    }
}

/// Zeroes all but the `count` entries of largest magnitude, and normalizes `w`.
fn keep_top_loadings(w: &mut [f64], count: usize) {
    let retained =
        Vec::from_iter(top_k_abs_indices(w.iter(), count).into_iter().map(|j| (j, w[j])));
    w.fill(0.0);
    retained.into_iter().for_each(|(j, value)| w[j] = value);
    normalize(w);
}

fn normalize(w: &mut [f64]) {
    let norm = dot(w, w).sqrt();
    w.iter_mut().for_each(|w| *w /= norm);
}
