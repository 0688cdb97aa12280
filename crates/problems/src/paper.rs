//! The regression experiments of Ye, Cui and Wang (2025), as a [`Problem`] and a [`Source`].
//!
//! ```
//! use dca_core::{Run, Settings, Stop};
//! use problems::paper::{CappedL1, EXPERIMENTS};
//!
//! let experiment = EXPERIMENTS[0];
//! let start = vec![0.0; experiment.truth().len()];
//! let mut run = Run::new(&CappedL1::PAPER, experiment, &start, Settings::default())?;
//! assert!(experiment.error(&run.solve(Stop::samples(100_000))?.x) < 0.2);
//! # Ok::<(), dca_core::Error>(())
//! ```

use std::ops::Range;

use dca_core::rand::rngs::Xoshiro256PlusPlus;
use dca_core::rand::{RngExt, SeedableRng};
use dca_core::{Batch, Draw, Generator, Problem, Proximal, Sampled, Solution, Source};
use rand_distr::StandardNormal;

use crate::Matrix;
use crate::design::Design;
use crate::linalg::simd::{dot, vectorized};
use crate::regression::Penalty;
use crate::regression::loss::CheckLoss;
use crate::regression::penalty::PenaltyTerm;
use crate::regression::solver::{Datafit, Iterate, solve_once};

/// A batch of rows and their responses.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RegressionBatch {
    /// The features, in row-major order.
    pub x: Vec<f64>,
    /// One response for each row.
    pub y: Vec<f64>,
}

impl Batch for RegressionBatch {
    fn len(&self) -> usize {
        self.y.len()
    }

    fn clear(&mut self) {
        self.x.clear();
        self.y.clear();
    }

    fn part(&self, range: Range<usize>) -> Self {
        let row_length = self.x.len() / self.y.len().max(1);
        Self {
            x: self.x[range.start * row_length..range.end * row_length].to_vec(),
            y: self.y[range].to_vec(),
        }
    }
}

impl RegressionBatch {
    /// The features and uniform row weights, or `None` unless each row has `column_count` values.
    fn to_weighted_matrix(&self, column_count: usize) -> Option<(Matrix<'_>, Vec<f64>)> {
        let x = Matrix::new(&self.x, column_count).ok().filter(|x| x.rows() == self.len())?;
        Some((x, vec![1.0 / self.len() as f64; self.len()]))
    }
}

/// E|y − x·β| + λ Σ min(1, α|β_j|), with no intercept and no scaling.
///
/// G is the loss plus λα‖β‖₁, and h is λα‖β‖₁ minus the penalty. A batch whose rows have the wrong
/// length ends the run with [`dca_core::Error::NotFinite`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CappedL1 {
    /// λ, the penalty of a coefficient beyond 1/α.
    pub lambda: f64,
    /// α, the inverse of the magnitude beyond which the penalty is constant.
    pub alpha: f64,
}

impl CappedL1 {
    /// The paper's λ = 0.01 and α = 1.
    pub const PAPER: Self = Self { lambda: 0.01, alpha: 1.0 };

    fn to_penalty(self, column_count: usize) -> PenaltyTerm {
        let Self { lambda, alpha } = self;
        PenaltyTerm {
            kind: Penalty::CappedL1,
            strength: lambda * alpha,
            alpha,
            factors: vec![1.0; column_count],
        }
    }
}

impl Problem for CappedL1 {
    type Batch = RegressionBatch;

    fn sampled(&self) -> Sampled {
        Sampled::G
    }

    fn g(&self, x: &[f64], batch: &RegressionBatch, subgradient: &mut [f64]) -> f64 {
        let Some((features, weights)) = batch.to_weighted_matrix(x.len()) else { return f64::NAN };
        let design = &Design::unscaled(features);
        let loss = CheckLoss::new(0.5);
        let iterate =
            Iterate::new(Datafit { design, y: &batch.y, weight: &weights, loss }, x.to_vec());
        loss.weighted_sum(&weights, &iterate.residual)
            + self.to_penalty(x.len()).evaluate_l1_norm(x, &iterate.score, subgradient)
    }

    fn h(&self, x: &[f64], _: &RegressionBatch, subgradient: &mut [f64]) -> f64 {
        self.to_penalty(x.len()).evaluate_h(x, subgradient)
    }

    fn proximal_step(
        &self,
        step: &Proximal<'_>,
        batch: &RegressionBatch,
    ) -> Result<Solution, dca_core::Error> {
        let l1 = self.to_penalty(step.anchor.len()).l1_weights();
        let solution = batch.to_weighted_matrix(l1.len()).and_then(|(features, weights)| {
            let design = &Design::unscaled(features);
            let loss = CheckLoss::new(0.5);
            solve_once(Datafit { design, y: &batch.y, weight: &weights, loss }, &l1, step)
        });
        solution.ok_or(dca_core::Error::NotFinite { oracle: "the proximal step" })
    }
}

/// A drifting stream. At step t, x is uniform on [−1, 1]^d and y = x·(β* + δ_t) + N(0, 1), where
/// every coordinate of δ_t is (−1)^t · drift / t².
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Experiment {
    /// The letter that labels it in the figures.
    pub name: &'static str,
    /// The dimension d.
    pub columns: usize,
    /// The first two coordinates of β*. The others are zero.
    pub leading: [f64; 2],
    /// The amplitude of the drift.
    pub drift: f64,
}

/// The paper's five experiments.
pub const EXPERIMENTS: [Experiment; 5] = [
    Experiment { name: "a", columns: 50, leading: [10.0, -15.0], drift: 100.0 },
    Experiment { name: "b", columns: 200, leading: [10.0, -15.0], drift: 100.0 },
    Experiment { name: "c", columns: 100, leading: [5.0, -5.0], drift: 100.0 },
    Experiment { name: "d", columns: 200, leading: [5.0, -5.0], drift: 100.0 },
    Experiment { name: "e", columns: 50, leading: [5.0, -5.0], drift: 5000.0 },
];

impl Experiment {
    /// β*
    pub fn truth(&self) -> Vec<f64> {
        self.leading.into_iter().chain(std::iter::repeat(0.0)).take(self.columns).collect()
    }

    /// ‖β − β*‖
    pub fn error(&self, beta: &[f64]) -> f64 {
        beta.iter()
            .zip(self.truth())
            .map(|(beta, truth)| (beta - truth).powi(2))
            .sum::<f64>()
            .sqrt()
    }
}

impl Source<RegressionBatch> for Experiment {
    fn draw(&mut self, draw: Draw, rng: &mut Generator, batch: &mut RegressionBatch) {
        let sign = if draw.step.is_multiple_of(2) { 1.0 } else { -1.0 };
        let shift = sign * self.drift / (draw.step as f64).powi(2);
        let beta: Vec<f64> = self.truth().iter().map(|truth| truth + shift).collect();
        // ChaCha would take longer than the solver, so it only seeds a faster generator. Each feature has
        // 16 random bits, whose discretization error is far below the sampling error.
        let mut rng = Xoshiro256PlusPlus::from_rng(rng);
        let mut words = vec![0u64; self.columns.div_ceil(4)];
        batch.x.reserve(draw.size * self.columns);
        for _ in 0..draw.size {
            words.fill_with(|| rng.random());
            let row_start = batch.x.len();
            let bits = pulp::bytemuck::cast_slice::<u64, i16>(&words);
            let uniform =
                bits[..self.columns].iter().map(|&bits| (f64::from(bits) + 0.5) / 32768.0);
            vectorized(
                #[inline(always)]
                || batch.x.extend(uniform),
            );
            batch.y.push(dot(&batch.x[row_start..], &beta) + rng.sample::<f64, _>(StandardNormal));
        }
    }
}

/// [`CappedL1`] without its custom step, so that the default settings take linearized steps. Its `g`
/// is the loss alone, and [`Problem::l1`] declares the ℓ1 term.
#[derive(Clone, Debug, PartialEq)]
pub struct Linearised {
    alpha: f64,
    l1: Vec<f64>,
}

impl Linearised {
    /// The problem on rows of `column_count` features.
    pub fn new(CappedL1 { lambda, alpha }: CappedL1, column_count: usize) -> Self {
        Self { alpha, l1: vec![lambda * alpha; column_count] }
    }
}

impl Problem for Linearised {
    type Batch = RegressionBatch;

    fn sampled(&self) -> Sampled {
        Sampled::G
    }

    fn g(&self, x: &[f64], batch: &RegressionBatch, subgradient: &mut [f64]) -> f64 {
        if x.is_empty() || batch.x.len() != x.len() * batch.len() {
            return f64::NAN;
        }
        let weight = (batch.len() as f64).recip();
        let mut total = 0.0;
        vectorized(
            #[inline(always)]
            || {
                for (row, y) in batch.x.chunks_exact(x.len()).zip(&batch.y) {
                    let residual = dot(row, x) - y;
                    let factor = weight.copysign(residual);
                    subgradient
                        .iter_mut()
                        .zip(row)
                        .for_each(|(component, a)| *component += factor * a);
                    total += residual.abs();
                }
            },
        );
        weight * total
    }

    fn h(&self, x: &[f64], _: &RegressionBatch, subgradient: &mut [f64]) -> f64 {
        let threshold = self.alpha.recip();
        let mut total = 0.0;
        for ((component, x), weight) in subgradient.iter_mut().zip(x).zip(&self.l1) {
            if x.abs() > threshold {
                *component = weight.copysign(*x);
                total += weight * (x.abs() - threshold);
            }
        }
        total
    }

    fn l1(&self) -> &[f64] {
        &self.l1
    }
}
