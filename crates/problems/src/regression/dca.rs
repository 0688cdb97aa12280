//! Proximal DCA on the check loss plus a penalty. `dca-core` drives the steps, and `solver` solves them.

use dca_core::{Descent, Proximal, Solution, Status, Tuned};

use super::penalty::PenaltyTerm;
use super::solver::{self, Datafit, Iterate, ProxTerm, Workspace};
use crate::Error;

/// The certified duality gap of each step, and the final criticality residual, in standardized units.
pub(super) const DCA_TOLERANCE: f64 = 1e-9;
/// The proximal weight, in standardized units. It is so small that each step nearly minimises its convex
/// majorant, which takes the fewest steps on a deterministic problem.
const INITIAL_MU: f64 = 1e-10;
/// The gap that the solver attempts, as a fraction of the certified one. The error of β is of the order
/// of the gap's square root, so the solver continues as far as roundoff allows.
const TARGET_GAP_FRACTION: f64 = 1e-6;
/// The step limit of one descent, as a safeguard against cycling.
const MAX_STEP_COUNT: u64 = 1000;
/// The maximum ℓ1 weight that the solver receives. The score of a standardized column is below 2, so any
/// larger weight has the same solution.
pub(super) const MAX_L1_WEIGHT: f64 = 4.0;

/// How a descent ended.
#[derive(Clone, Copy, Debug)]
pub(super) struct Termination {
    pub status: Status,
    /// The ∞-norm of the difference between a subgradient of g and one of h.
    pub residual: f64,
}

/// Moves `iterate` to a critical point whose objective is at most that of `start`. The solver is
/// warm-started from the initial `iterate`.
pub(super) fn run_dca(
    loss_term: Datafit<'_>,
    penalty: &PenaltyTerm,
    start: &[f64],
    iterate: &mut Iterate,
    workspace: &mut Workspace,
) -> Result<Termination, Error> {
    let descent = Descent { mu: INITIAL_MU, tolerance: DCA_TOLERANCE, steps: MAX_STEP_COUNT };
    let outcome =
        descent.run(&mut PenalizedLoss { loss_term, penalty, iterate, workspace }, start)?;
    Ok(Termination { status: outcome.status, residual: outcome.residual })
}

/// An iterate near the minimiser for a convex `penalty`, to warm-start a descent.
pub(super) fn compute_initial_iterate(
    loss_term: Datafit<'_>,
    penalty: &PenaltyTerm,
    start: &[f64],
    workspace: &mut Workspace,
) -> Iterate {
    let zeros = vec![0.0; start.len()];
    let step = Proximal { anchor: start, tilt: &zeros, mu: INITIAL_MU, tolerance: DCA_TOLERANCE };
    solver::initialize_iterate(loss_term, &ProxTerm::new(&penalty.l1_weights(), &step), workspace)
}

/// g is the loss plus the penalty's ℓ1 norm, and h is that norm minus the penalty.
struct PenalizedLoss<'a> {
    loss_term: Datafit<'a>,
    penalty: &'a PenaltyTerm,
    iterate: &'a mut Iterate,
    workspace: &'a mut Workspace,
}

impl Tuned for PenalizedLoss<'_> {
    fn tilt(&mut self, beta: &[f64], h_subgradient: &mut [f64]) {
        self.penalty.evaluate_h(beta, h_subgradient);
    }

    fn solve(&mut self, step: &Proximal<'_>) -> Result<Solution, dca_core::Error> {
        let mut l1_weights = self.penalty.l1_weights();
        let mut linear_term = step.tilt.to_vec();
        // A large ℓ1 weight and the linear term that cancels it would round the score away.
        for (weight, linear) in l1_weights.iter_mut().zip(&mut linear_term) {
            if *weight > MAX_L1_WEIGHT {
                let net_weight = (*weight - linear.abs()).min(MAX_L1_WEIGHT);
                *linear = linear.clamp(-MAX_L1_WEIGHT, MAX_L1_WEIGHT);
                *weight = linear.abs() + net_weight;
            }
        }
        let clamped_step = ProxTerm::new(&l1_weights, &Proximal { tilt: &linear_term, ..*step });
        let subproblem =
            ProxTerm { target_gap: TARGET_GAP_FRACTION * step.tolerance, ..clamped_step };
        let gap = solver::solve(self.loss_term, &subproblem, self.iterate, self.workspace);
        Ok(Solution { x: self.iterate.beta.clone(), gap, certified: gap <= step.tolerance })
    }
}
