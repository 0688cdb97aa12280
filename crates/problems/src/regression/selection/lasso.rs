//! Selection of the ℓ1 penalty strength by cross-validation.

use dca_core::{ConvergenceTest, Descent, Proximal, Solution, Tuned};

use super::PenaltySpec;
use super::cross_validation::{
    assign_folds, cross_validate, fold_target_gap, sort_rows_canonically,
};
use super::ebic::Ebic;
use crate::Error;
use crate::regression::dca::{DCA_TOLERANCE, run_dca};
use crate::regression::problem::QuantileProblem;
use crate::regression::solver::{self, Datafit, Iterate, ProxTerm, Workspace};

/// The first strength of the path, as a multiple of the universal threshold, which is the largest score
/// that noise is likely to give. It is empirical.
const INITIAL_STRENGTH_FACTOR: f64 = 1.3;
/// The ratio of successive strengths. It is empirical.
const STRENGTH_RATIO: f64 = 0.55;
/// The maximum length of the path, whose last strength is then about 10⁻⁵ of the first.
const MAX_PATH_LENGTH: usize = 20;
/// With more candidate columns than this, an exact fit is much slower than an approximate one. It is
/// empirical.
const MAX_EXACT_FIT_COLUMNS: usize = 128;
/// The limit on the proximal steps of an approximate fit. It is empirical.
const MAX_APPROXIMATE_STEPS: u64 = 8;

/// Returns the strength with the minimum held-out loss, and an iterate near its fit.
pub(crate) fn select_strength(
    problem: QuantileProblem<'_>,
    spec: &PenaltySpec,
) -> Result<(f64, Iterate), Error> {
    let initial_strength = INITIAL_STRENGTH_FACTOR * Ebic::new(problem, spec).universal_threshold();
    let folds = assign_folds(problem.weights, &sort_rows_canonically(problem));
    let workspace = &mut Workspace::default();
    let null_beta = problem.null_beta();
    let mut full_fit = Iterate::new(problem.datafit(), null_beta.clone());
    run_dca(
        problem.datafit(),
        &spec.to_lasso(initial_strength),
        &null_beta,
        &mut full_fit,
        workspace,
    )?;
    let residual_scale = problem.estimate_residual_scale(&full_fit);

    let mut refit = |problem: QuantileProblem<'_>, strength: f64, iterate: &mut Iterate| {
        let penalty = spec.to_lasso(strength);
        let l1_weights = penalty.l1_weights();
        let is_candidate =
            |&j: &usize| iterate.beta[j] != 0.0 || iterate.score[j].abs() > l1_weights[j];
        let candidate_count = (0..l1_weights.len()).filter(is_candidate).count();
        if candidate_count <= MAX_EXACT_FIT_COLUMNS {
            let start = iterate.beta.clone();
            return run_dca(problem.datafit(), &penalty, &start, iterate, workspace).map(drop);
        }
        let lasso = ApproximateLasso {
            loss_term: problem.datafit(),
            l1_weights: &l1_weights,
            target_gap: fold_target_gap(problem, residual_scale, candidate_count),
            iterate,
            workspace,
        };
        lasso.fit(strength / residual_scale)
    };
    let fold_problems = Vec::from_iter(
        folds.iter().map(|fold| QuantileProblem { weights: &fold.training_weights, ..problem }),
    );
    let mut fold_fits = Vec::from_iter(
        fold_problems.iter().map(|fold| Iterate::new(fold.datafit(), full_fit.beta.clone())),
    );
    let path_length = if folds.is_empty() { 0 } else { MAX_PATH_LENGTH };
    let path = std::iter::successors(Some(initial_strength), |last| Some(last * STRENGTH_RATIO));
    let best = cross_validate(
        problem,
        &folds,
        residual_scale,
        path.take(path_length),
        |index, strength| {
            refit(fold_problems[index], strength, &mut fold_fits[index])
                .map(|()| folds[index].select_held_out(&fold_fits[index].residual))
        },
    )?;
    let strength = best.map_or(initial_strength, |(strength, _)| strength);
    refit(problem, strength, &mut full_fit)?;
    Ok((strength, full_fit))
}

/// The lasso as a DC problem with h = 0, whose steps are solved only to `target_gap`.
struct ApproximateLasso<'a> {
    loss_term: Datafit<'a>,
    l1_weights: &'a [f64],
    target_gap: f64,
    iterate: &'a mut Iterate,
    workspace: &'a mut Workspace,
}

impl ApproximateLasso<'_> {
    /// Takes proximal steps at a fixed `mu` until the decrease μ‖d‖² is at most the target gap.
    fn fit(mut self, mu: f64) -> Result<(), Error> {
        let test = ConvergenceTest::StepNorm((self.target_gap / mu).sqrt());
        let start = self.iterate.beta.clone();
        let descent = Descent { mu, tolerance: DCA_TOLERANCE, steps: MAX_APPROXIMATE_STEPS };
        descent.run_until(test, &mut self, &start)?;
        Ok(())
    }
}

impl Tuned for ApproximateLasso<'_> {
    fn tilt(&mut self, _: &[f64], _: &mut [f64]) {}

    fn solve(&mut self, step: &Proximal<'_>) -> Result<Solution, dca_core::Error> {
        let subproblem =
            ProxTerm { target_gap: self.target_gap, ..ProxTerm::new(self.l1_weights, step) };
        let gap = solver::solve(self.loss_term, &subproblem, self.iterate, self.workspace);
        Ok(Solution { x: self.iterate.beta.clone(), gap, certified: gap <= self.target_gap })
    }
}
