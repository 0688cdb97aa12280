//! A local search over the critical points of a nonconvex penalty. It minimises the EBIC, or the
//! objective if λ is specified.
//!
//! Zero is a critical point of any sufficiently steep penalty, so each DCA run starts from a proposal
//! of backward elimination. Proposals are generated at the empty model, at convex fits, and at each
//! improved candidate.

use super::ebic::{Ebic, approximate_chi_square_quantile};
use super::elimination::{MAX_POOL_SIZE, SupportDiagnostics, pools_all_columns, propose_starts};
use super::penalty_spec::PenaltySpec;
use crate::Error;
use crate::regression::dca::{DCA_TOLERANCE, MAX_L1_WEIGHT, run_dca};
use crate::regression::problem::QuantileProblem;
use crate::regression::solver::{Iterate, Workspace};
use crate::regression::standardized_fit::StandardizedFit;

/// The ℓ1 strengths of the convex starts, as fractions of the universal threshold: steps of about √2.
const CONVEX_START_FRACTIONS: [f64; 4] = [1.0, 0.7, 0.5, 0.35];
/// The quadratic model is accurate enough to skip the convex starts if 4τ(1 − τ)·n is at least this
/// multiple of its number of columns. Empirical.
const MIN_ROWS_PER_POOL_COLUMN: f64 = 8.0;
/// The convex starts are still tried if the joint χ² value of the inactive columns exceeds this
/// multiple of its null quantile at z = 2. Empirical.
const STRONG_SIGNAL_RATIO: f64 = 3.0;
/// The limit on the number of supports from which proposals are generated. It bounds the run time.
const MAX_EXPANDED_SUPPORTS: usize = 40;
/// With a specified λ, a support is ambiguous above this size: very many critical points have nearly
/// the same objective, and each is slow to reach. Empirical.
const AMBIGUOUS_SUPPORT_SIZE: usize = 128;
/// With a selected λ, a support is ambiguous above this number of marginal columns. Empirical.
const AMBIGUOUS_MARGINAL_COUNT: f64 = 10.0;
/// The number of improvements after which the search stops at an ambiguous support.
const MAX_AMBIGUOUS_IMPROVEMENTS: usize = 1;
/// The minimum improvement in the standardised objective, which excludes differences from roundoff.
const MIN_OBJECTIVE_DECREASE: f64 = 1e-12;
/// The minimum improvement in the EBIC in χ² units, for the same reason.
const MIN_EBIC_DECREASE: f64 = 1e-3;

/// A critical point, with the statistics by which it is compared with others.
#[derive(Clone)]
pub(crate) struct Candidate {
    pub(in crate::regression) fit: StandardizedFit,
    pub residual_scale: f64,
    pub support: Vec<usize>,
    pub diagnostics: SupportDiagnostics,
}

pub(crate) struct SupportSearch<'a> {
    problem: QuantileProblem<'a>,
    spec: PenaltySpec,
    ebic: Ebic,
    workspace: &'a mut Workspace,
    /// The supports at which a DCA run has started or ended.
    visited_supports: Vec<Vec<usize>>,
    /// The supports from which proposals have been generated.
    expanded_supports: Vec<(Vec<usize>, SupportDiagnostics)>,
    /// The loss after each DCA run.
    trace: Vec<f64>,
}

impl<'a> SupportSearch<'a> {
    pub fn new(
        problem: QuantileProblem<'a>,
        spec: &PenaltySpec,
        workspace: &'a mut Workspace,
    ) -> Self {
        Self {
            problem,
            spec: spec.clone(),
            ebic: Ebic::new(problem, spec),
            workspace,
            visited_supports: Vec::new(),
            expanded_supports: Vec::new(),
            trace: Vec::new(),
        }
    }

    /// Searches from the empty model and the convex starts, or only from `warm_start` if there is one.
    pub fn run(mut self, mut warm_start: Option<Iterate>) -> Result<Candidate, Error> {
        let is_cold_start = warm_start.is_none();
        if let (Some(lambda), None) = (self.spec.lambda, self.spec.alpha) {
            // If only λ is specified, α is that of the fit with both selected from the data.
            let default_spec = PenaltySpec { lambda: None, ..self.spec.clone() };
            let default_fit = SupportSearch::new(self.problem, &default_spec, self.workspace)
                .run(warm_start)?
                .fit;
            self.spec.alpha = Some(default_fit.penalty.alpha.min(MAX_L1_WEIGHT / lambda));
            warm_start = Some(default_fit.iterate);
        }
        let mut best = match warm_start {
            Some(iterate) => {
                let residual_scale = self.problem.estimate_residual_scale(&iterate);
                let candidate = self.run_dca(iterate.clone(), &iterate.beta, residual_scale)?;
                self.improve_candidate(candidate)?
            }
            None => {
                self.search_from(Iterate::new(self.problem.datafit(), self.problem.null_beta()))?
            }
        };
        if is_cold_start {
            best = self.try_convex_starts(best)?;
        }
        best.fit.trace = self.trace;
        Ok(best)
    }

    fn try_convex_starts(&mut self, mut best: Candidate) -> Result<Candidate, Error> {
        let problem = self.problem;
        if self.spec.lambda.is_some() {
            // DCA from zero, whose first step is the lasso fit.
            let candidate =
                self.run_dca(best.fit.iterate.clone(), &problem.null_beta(), best.residual_scale)?;
            let candidate = self.improve_candidate(candidate)?;
            best = self.select_better(best, candidate);
        }
        let SupportDiagnostics { inactive_count, inactive_chi_square, .. } = best.diagnostics;
        let pool_size = self.ebic.column_count.min(MAX_POOL_SIZE as f64);
        let median_equivalent_size =
            self.ebic.sample_size * problem.check_loss().derivative_variance();
        let is_model_accurate = median_equivalent_size >= MIN_ROWS_PER_POOL_COLUMN * pool_size
            && best.residual_scale > DCA_TOLERANCE;
        let signal_threshold =
            STRONG_SIGNAL_RATIO * approximate_chi_square_quantile(inactive_count, 2.0);
        if is_model_accurate && inactive_chi_square <= signal_threshold {
            return Ok(best);
        }
        let fractions =
            if pools_all_columns(problem) { &[0.0][..] } else { &CONVEX_START_FRACTIONS };
        let universal_threshold = self.ebic.universal_threshold();
        for strength in fractions.iter().map(|fraction| fraction * universal_threshold) {
            let mut iterate = best.fit.iterate.clone();
            let entering_count =
                iterate.score.iter().filter(|score| score.abs() > strength).count();
            if strength > 0.0 && entering_count + best.support.len() > MAX_POOL_SIZE {
                break;
            }
            let start = iterate.beta.clone();
            let lasso = self.spec.to_lasso(strength);
            run_dca(problem.datafit(), &lasso, &start, &mut iterate, self.workspace)?;
            let candidate = self.search_from(iterate)?;
            best = self.select_better(best, candidate);
        }
        Ok(best)
    }

    /// Runs DCA from the first proposal at `iterate`, which need not be a critical point, and improves
    /// the result.
    fn search_from(&mut self, iterate: Iterate) -> Result<Candidate, Error> {
        let residual_scale = self.problem.estimate_residual_scale(&iterate);
        let start = propose_starts(self.problem, &self.spec, &iterate, residual_scale)
            .and_then(|proposals| proposals.starts.into_iter().next())
            .unwrap_or_else(|| iterate.beta.clone());
        let candidate = self.run_dca(iterate, &start, residual_scale)?;
        self.improve_candidate(candidate)
    }

    /// First-improvement local search: moves to the first proposal that leads to a better candidate,
    /// until none does.
    fn improve_candidate(&mut self, mut best: Candidate) -> Result<Candidate, Error> {
        let mut improvement_count = 0;
        loop {
            if let Some((_, diagnostics)) =
                self.expanded_supports.iter().find(|(support, _)| *support == best.support)
            {
                return Ok(Candidate { diagnostics: *diagnostics, ..best });
            }
            let proposals =
                propose_starts(self.problem, &self.spec, &best.fit.iterate, best.residual_scale)
                    .unwrap_or_default();
            best.diagnostics = proposals.diagnostics;
            self.expanded_supports.push((best.support.clone(), best.diagnostics));
            let is_ambiguous = match self.spec.lambda {
                Some(_) => best.support.len() > AMBIGUOUS_SUPPORT_SIZE,
                None => best.diagnostics.marginal_count > AMBIGUOUS_MARGINAL_COUNT,
            };
            if self.expanded_supports.len() > MAX_EXPANDED_SUPPORTS
                || is_ambiguous && improvement_count >= MAX_AMBIGUOUS_IMPROVEMENTS
            {
                return Ok(best);
            }
            match self.find_improvement(&best, &proposals.starts)? {
                Some(candidate) => best = candidate,
                None => return Ok(best),
            }
            improvement_count += 1;
        }
    }

    /// The first candidate that is better than `incumbent`, among the `starts` with a new support.
    fn find_improvement(
        &mut self,
        incumbent: &Candidate,
        starts: &[Vec<f64>],
    ) -> Result<Option<Candidate>, Error> {
        for start in starts {
            if !self.visited_supports.contains(&self.spec.support(start)) {
                let candidate =
                    self.run_dca(incumbent.fit.iterate.clone(), start, incumbent.residual_scale)?;
                if self.is_better(&candidate, incumbent) {
                    return Ok(Some(candidate));
                }
            }
        }
        Ok(None)
    }

    /// Runs DCA from `start`. `iterate` only warm-starts the subproblem solver.
    ///
    /// A selected λ and α are then recalibrated to the residual scale of the result, so that they do
    /// not depend on the path of the search.
    fn run_dca(
        &mut self,
        mut iterate: Iterate,
        start: &[f64],
        initial_residual_scale: f64,
    ) -> Result<Candidate, Error> {
        let problem = self.problem;
        let spec = &self.spec;
        let start_support = spec.support(start);
        let mut penalty =
            self.ebic.calibrate_penalty(spec, initial_residual_scale, start_support.len());
        let mut termination =
            run_dca(problem.datafit(), &penalty, start, &mut iterate, self.workspace)?;
        let mut residual_scale = problem.estimate_residual_scale(&iterate);
        if spec.lambda.is_none() {
            let beta = iterate.beta.clone();
            let recalibrated =
                self.ebic.calibrate_penalty(spec, residual_scale, spec.support(&beta).len());
            // A zero coefficient must satisfy its new KKT condition, and a nonzero one must be
            // unshrunk under both penalties.
            let remains_critical = |j: usize| match beta[j] {
                0.0 => iterate.score[j].abs() <= recalibrated.strength * spec.factors[j],
                beta => {
                    penalty.derivative(j, beta) == 0.0 && recalibrated.derivative(j, beta) == 0.0
                }
            };
            if !(0..beta.len()).all(remains_critical) {
                termination =
                    run_dca(problem.datafit(), &recalibrated, &beta, &mut iterate, self.workspace)?;
                residual_scale = problem.estimate_residual_scale(&iterate);
            }
            penalty = recalibrated;
        }
        let support = spec.support(&iterate.beta);
        self.visited_supports.extend([start_support, support.clone()]);
        self.trace.push(problem.loss(&iterate));
        let fit = StandardizedFit::new(problem.quantile, penalty, iterate, termination);
        Ok(Candidate { fit, residual_scale, support, diagnostics: SupportDiagnostics::default() })
    }

    fn select_better(&self, incumbent: Candidate, candidate: Candidate) -> Candidate {
        if self.is_better(&candidate, &incumbent) { candidate } else { incumbent }
    }

    fn is_better(&self, candidate: &Candidate, incumbent: &Candidate) -> bool {
        let decrease = self.problem.loss_decrease(&incumbent.fit.iterate, &candidate.fit.iterate);
        if self.spec.lambda.is_some() {
            let penalty = |Candidate { fit, .. }: &Candidate| fit.penalty.value(&fit.iterate.beta);
            return decrease > penalty(candidate) - penalty(incumbent) + MIN_OBJECTIVE_DECREASE;
        }
        let residual_scale = if decrease > 0.0 { candidate } else { incumbent }.residual_scale;
        let penalty_increase = self.ebic.total_penalty(candidate.support.len())
            - self.ebic.total_penalty(incumbent.support.len());
        self.ebic.deviance(decrease, residual_scale) > penalty_increase + MIN_EBIC_DECREASE
    }
}
