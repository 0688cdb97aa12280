//! The estimator on a fixed set of rows: a convex fit, or a support search and an optional ridge fit.

use dca_core::Status;

use super::data::Data;
use super::dca::{compute_initial_iterate, run_dca};
use super::model::RegressionModel;
use super::penalty::Penalty;
use super::preprocess::StandardizedData;
use super::selection::ebic::Ebic;
use super::selection::search::{Candidate, SupportSearch};
use super::selection::{PenaltySpec, lasso, ridge};
use super::settings::{Regression, Select};
use super::solver::{Iterate, Workspace};
use super::standardized_fit::StandardizedFit;
use super::summary::FitSummary;
use crate::Error;
use crate::linalg::simd::max_abs;

/// If most responses are nearly equal, their MAD is far too small a scale for the others. A fit that
/// does not converge and has ‖β‖∞ above this empirical threshold is repeated at a larger scale.
const RESCALING_THRESHOLD: f64 = 1e3;
/// ‖β‖∞ at that larger scale: within the range for which the solver's tolerances are set.
const RESCALED_BETA_NORM: f64 = 10.0;

/// Fits one data set repeatedly, reusing the preprocessing and the solver's workspace.
pub(super) struct Estimator<'a> {
    pub settings: Regression,
    pub data: StandardizedData<'a>,
    /// The starting point of the next fit, which replaces the default starting points.
    pub warm_start: Option<Iterate>,
    workspace: Workspace,
    /// The result of the last support search, with which a ridge fit is compared.
    sparse_candidate: Option<Candidate>,
}

impl<'a> Estimator<'a> {
    pub fn new(settings: &Regression, data: Data<'a>) -> Result<Self, Error> {
        Ok(Self {
            settings: settings.clone(),
            data: StandardizedData::new(settings, data)?,
            warm_start: None,
            workspace: Workspace::default(),
            sparse_candidate: None,
        })
    }

    fn penalty_spec(&self) -> PenaltySpec {
        PenaltySpec::new(&self.settings, &self.data.standardization)
    }

    /// Starts the next fit from `model`, if it is representable in the standardised coordinates.
    pub fn set_warm_start(&mut self, model: &RegressionModel) {
        self.warm_start = self
            .data
            .standardize_coefficients(model.intercept, &model.coefficients)
            .filter(|beta| beta.iter().all(|beta| beta.abs() < crate::design::MAX_ABS_VALUE))
            .map(|beta| Iterate::new(self.data.problem(model.quantile).datafit(), beta));
    }

    /// Minimises the penalised loss at `quantile`, selecting λ and α if they are not specified.
    pub fn fit_quantile(&mut self, quantile: f64) -> Result<StandardizedFit, Error> {
        let problem = self.data.problem(quantile);
        let spec = self.penalty_spec();
        let workspace = &mut self.workspace;
        let mut warm_start = self.warm_start.take();
        if let Some(iterate) = &mut warm_start {
            // Its dual variables may belong to another quantile.
            iterate.set_duals_from_residuals(problem.datafit());
        }
        let fit = if spec.kind.is_convex() {
            let strength = match (spec.kind, spec.lambda) {
                (Penalty::L1, None) => {
                    let (strength, approximate_fit) = lasso::select_strength(problem, &spec)?;
                    warm_start = Some(approximate_fit);
                    strength
                }
                (_, lambda) => lambda.unwrap_or(0.0),
            };
            let penalty = spec.to_lasso(strength);
            let mut iterate = warm_start.unwrap_or_else(|| {
                compute_initial_iterate(
                    problem.datafit(),
                    &penalty,
                    &problem.null_beta(),
                    workspace,
                )
            });
            let start = iterate.beta.clone();
            let termination =
                run_dca(problem.datafit(), &penalty, &start, &mut iterate, workspace)?;
            StandardizedFit::new(quantile, penalty, iterate, termination)
        } else {
            let best = SupportSearch::new(problem, &spec, workspace).run(warm_start)?;
            self.sparse_candidate.insert(best).fit.clone()
        };
        let beta_norm = max_abs(&fit.iterate.beta);
        if fit.termination.status != Status::Converged
            && beta_norm > RESCALING_THRESHOLD
            && problem.loss(&fit.iterate) < problem.null_loss()
        {
            self.data.rescale_response(beta_norm / RESCALED_BETA_NORM);
            return self.fit_quantile(quantile);
        }
        Ok(fit)
    }

    /// A ridge fit, if the settings allow one and it predicts better than the last sparse fit.
    pub fn fit_ridge_if_better(&mut self) -> Result<Option<StandardizedFit>, Error> {
        let Regression { select, lambda, alpha, .. } = self.settings;
        match self.sparse_candidate.take() {
            Some(sparse) if select == Select::Auto && lambda.or(alpha).is_none() => {
                let problem = self.data.problem(sparse.fit.quantile);
                ridge::fit_if_better(problem, &self.penalty_spec(), &sparse)
            }
            _ => Ok(None),
        }
    }

    /// The residual scale 1/(2f) of `fit`, in the units of the response.
    pub fn estimate_residual_scale(&self, fit: &StandardizedFit) -> f64 {
        self.data.problem(fit.quantile).estimate_residual_scale(&fit.iterate)
            * self.data.standardization.y_scale
    }

    /// The EBIC penalty of the model's support in χ² units, or zero if the fit is unpenalised.
    pub fn ebic_penalty(&self, model: &RegressionModel) -> f64 {
        if self.settings.is_unpenalized() {
            return 0.0;
        }
        Ebic::new(self.data.problem(model.quantile), &self.penalty_spec())
            .total_penalty(model.nonzero_count())
    }

    /// Converts `fit` to the units of the data.
    pub fn build_model(&self, fit: &StandardizedFit) -> Result<RegressionModel, Error> {
        let problem = self.data.problem(fit.quantile);
        let standardization = &self.data.standardization;
        let summary = FitSummary {
            quantile: fit.quantile,
            penalty: &fit.penalty,
            ridge: fit.ridge,
            beta: &fit.iterate.beta,
            loss: problem.loss(&fit.iterate),
            null_loss: problem.null_loss(),
            status: fit.termination.status,
            residual: fit.termination.residual,
            row_count: self.data.input_row_count as u64,
        };
        let coefficients = self.data.unstandardize_coefficients(&fit.iterate.beta);
        let mut model = summary.to_model(&self.settings, standardization, coefficients)?;
        model.trace.splice(..0, fit.trace.iter().map(|loss| loss * standardization.y_scale));
        model.trace.dedup();
        Ok(model)
    }
}
