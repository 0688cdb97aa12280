//! Shrinkage in place of selection, where many columns each matter a little:
//!
//! minimise the loss + (μ/2) Σ (unit_j·β_j)², with μ chosen by cross-validation.

use std::cell::OnceCell;

use dca_core::{Descent, Proximal, Solution, Tuned};

use super::admm::Admm;
use super::cross_validation::{
    Fold, assign_folds, cross_validate, estimate_loss_decrease, fold_target_gap,
    sort_rows_canonically,
};
use super::ebic::{Ebic, approximate_chi_square_quantile};
use super::penalty_spec::PenaltySpec;
use super::search::Candidate;
use crate::Error;
use crate::design::Design;
use crate::regression::dca::{DCA_TOLERANCE, Termination};
use crate::regression::problem::QuantileProblem;
use crate::regression::solver::{self, Datafit, Iterate, ProxTerm, Workspace};
use crate::regression::standardized_fit::StandardizedFit;

/// Shrinking must lower the held-out loss by this share of the noise. It must also do so by this many
/// standard errors, unless the unused columns' χ² value is so many deviations above its mean.
const LEAST_GAIN: f64 = 0.002;
const STANDARD_ERRORS: f64 = 2.0;
const SIGNAL_DEVIATIONS: f64 = 2.0;
/// Where no column was selected, there may be no signal at all, and it takes so many.
const FIRST_SIGNAL_DEVIATIONS: f64 = 3.0;
/// Each χ² unit gained by chance lowers the loss on a fit's own rows by one unit, and raises that on
/// other rows by 5/4 for a fit to four folds of five.
const OPTIMISM: f64 = 2.25;
/// μ falls by this factor, from the loss's own curvature. Below the last level, nearly collinear
/// columns would leave too few digits to certify the fit.
const RATIO: f64 = 0.25;
const MOST_LEVELS: usize = 12;
/// The last fit aims at this share of the tolerance, for more digits of β.
const AIM_SHARE: f64 = 1e-3;
/// Its own proximal weight lets it certify a gap where μ is tiny and the columns nearly collinear.
const DESCENT: Descent = Descent { mu: 1e-6, tolerance: DCA_TOLERANCE, steps: 200 };

/// The ridge fit, if it predicts better than the `sparse` one.
pub(in crate::regression) fn fit_if_better(
    sample: QuantileProblem<'_>,
    request: &PenaltySpec,
    sparse: &Candidate,
) -> Result<Option<StandardizedFit>, Error> {
    let ebic = Ebic::new(sample, request);
    let diagnostics = sparse.diagnostics;
    let used = sparse.support.len();
    // In χ² units: what the sparse fit leaves out, and what chance in its choice of columns costs.
    let left_out = (diagnostics.inactive_chi_square - diagnostics.inactive_count).max(0.0);
    let chance = ebic.marginal_penalty(used.max(1)) * diagnostics.marginal_count;
    let unit = ebic.loss_per_chi_square(sparse.residual_scale);
    let least = LEAST_GAIN * sparse.residual_scale;
    if 2.0 * (left_out + chance) * unit < least || sparse.residual_scale <= DCA_TOLERANCE {
        return Ok(None);
    }
    let order = sort_rows_canonically(sample);
    let folds = assign_folds(sample.weights, &order);
    if folds.is_empty() {
        return Ok(None);
    }
    let ridge = Ridge::new(sample, request, &order, sparse.residual_scale);

    // The sparse fit's held-out loss is that on its own rows, plus what fitting them gained by chance.
    let optimism = OPTIMISM * unit * (used as f64 + 1.0 + chance);
    let compare = |folds: &[Fold], residuals: &[f64]| {
        let own = folds.iter().flat_map(|fold| fold.select_held_out(&sparse.fit.iterate.residual));
        let decrease = estimate_loss_decrease(sample, folds, &Vec::from_iter(own), residuals);
        (decrease.mean + optimism, STANDARD_ERRORS * decrease.standard_error)
    };
    let deviations = if used == 0 { FIRST_SIGNAL_DEVIATIONS } else { SIGNAL_DEVIATIONS };
    let has_signal = diagnostics.inactive_chi_square
        > approximate_chi_square_quantile(diagnostics.inactive_count, deviations);
    if !has_signal && !Admm::suits(sample.design) {
        // Then one fold often shows that shrinking has no chance, and saves solving the others.
        let (gain, _) = compare(&folds[..1], &ridge.tune(&folds[..1]).1);
        if gain < least {
            return Ok(None);
        }
    }
    let (mu, residuals) = ridge.tune(&folds);
    let (gain, margin) = compare(&folds, &residuals);
    (gain > least && (has_signal || gain > margin)).then(|| ridge.fit(mu, request)).transpose()
}

/// The rows in coordinates where the penalty is the solver's own proximal term about zero.
struct Ridge<'a> {
    sample: QuantileProblem<'a>,
    units: &'a [f64],
    /// The rows in a fixed shuffle of their canonical order. Rough solves then give the same answer
    /// for any order of the table.
    order: Vec<usize>,
    /// The scaled and reordered copy of the design. Cross-validation by ADMM does not need it.
    design: OnceCell<Design<'static>>,
    y: Vec<f64>,
    /// What multiplies each column. An unpenalised one is made long, so that the proximal term, which
    /// for it is about its last value, hardly holds it.
    gains: Vec<f64>,
    /// 1 for an unpenalised column, and otherwise 0.
    free: Vec<f64>,
    noise: f64,
}

impl<'a> Ridge<'a> {
    fn new(
        sample: QuantileProblem<'a>,
        request: &'a PenaltySpec,
        order: &[usize],
        noise: f64,
    ) -> Self {
        let mut ranks = Vec::from_iter(0..order.len());
        ranks.sort_unstable_by_key(|rank| rank.reverse_bits());
        let order = Vec::from_iter(ranks.into_iter().map(|rank| order[rank]));
        let long = (request.factors.len() as f64).sqrt();
        let gains = Vec::from_iter(
            request.factors.iter().map(|&unit| if unit > 0.0 { 1.0 / unit } else { long }),
        );
        let design = OnceCell::new();
        let y = order.iter().map(|&i| sample.y[i]).collect();
        let free = request.factors.iter().map(|&unit| f64::from(unit == 0.0)).collect();
        Self { sample, units: &request.factors, order, design, y, gains, free, noise }
    }

    /// The problem on rows with these shares, at the empty model.
    fn on(&self, shares: &[f64]) -> Objective<'_> {
        let weight = Vec::from_iter(self.order.iter().map(|&i| shares[i]));
        let beta = self
            .sample
            .null_beta()
            .iter()
            .zip(&self.gains)
            .map(|(beta, gain)| beta / gain)
            .collect();
        let point = Iterate::new(self.rows(&weight), beta);
        Objective {
            ridge: self,
            weight,
            point,
            work: Workspace::default(),
            mu: 0.0,
            aim: AIM_SHARE * DCA_TOLERANCE,
        }
    }

    fn rows<'b>(&'b self, weight: &'b [f64]) -> Datafit<'b> {
        let design = self
            .design
            .get_or_init(|| self.sample.design.select_rows(&self.order).scale_columns(&self.gains));
        Datafit { design, y: &self.y, weight, ..self.sample.datafit() }
    }

    /// The best μ on these folds, and its held-out residuals. Each gets one rough step.
    fn tune(&self, folds: &[Fold]) -> (f64, Vec<f64>) {
        let columns_per_row = self.gains.len() as f64 / self.sample.weights.observation_count;
        let aim = fold_target_gap(self.sample, self.noise, self.gains.len());
        let levels = std::iter::successors(Some(columns_per_row.max(1.0) / self.noise), |mu| {
            Some(mu * RATIO)
        });
        let walk = |held_out: &mut dyn FnMut(usize, f64) -> Vec<f64>| {
            cross_validate(self.sample, folds, self.noise, levels.take(MOST_LEVELS), |k, mu| {
                Ok::<_, std::convert::Infallible>(held_out(k, mu))
            })
        };
        let Ok(best) = if Admm::suits(self.sample.design) {
            let mut admm = Admm::new(self.sample, folds, self.units, self.noise);
            walk(&mut |k, mu| {
                if k == 0 {
                    admm.fit(mu, aim);
                }
                admm.held_out(k)
            })
        } else {
            let mut fits = Vec::from_iter(
                folds
                    .iter()
                    .map(|fold| Objective { aim, ..self.on(&fold.training_weights.normalized) }),
            );
            walk(&mut |k, mu| folds[k].select_held_out(&fits[k].residuals_at(mu)))
        };
        best.unwrap_or_default()
    }

    fn fit(&self, mu: f64, request: &PenaltySpec) -> Result<StandardizedFit, Error> {
        let mut objective = Objective { mu, ..self.on(&self.sample.weights.normalized) };
        let start = objective.point.beta.clone();
        let end = DESCENT.run(&mut objective, &start)?;
        let beta = end.x.iter().zip(&self.gains).map(|(beta, gain)| beta * gain).collect();
        let point = Iterate::new(self.sample.datafit(), beta);
        let ending = Termination { status: end.status, residual: end.residual };
        Ok(StandardizedFit {
            ridge: mu,
            ..StandardizedFit::new(self.sample.quantile, request.to_lasso(0.0), point, ending)
        })
    }
}

/// g is the loss plus (μ/2)‖β‖², and h is that term on the unpenalised columns.
struct Objective<'a> {
    ridge: &'a Ridge<'a>,
    weight: Vec<f64>,
    point: Iterate,
    work: Workspace,
    mu: f64,
    aim: f64,
}

impl Objective<'_> {
    /// The residuals after one step at this μ, in the sample's order.
    fn residuals_at(&mut self, mu: f64) -> Vec<f64> {
        let Ridge { sample, order, free, .. } = self.ridge;
        self.step(
            &Vec::from_iter(self.point.beta.iter().zip(free).map(|(beta, free)| beta * free)),
            mu,
        );
        let mut residuals = vec![0.0; sample.y.len()];
        order.iter().zip(&self.point.residual).for_each(|(&i, &residual)| residuals[i] = residual);
        residuals
    }

    /// Minimises the loss + (μ/2)‖β − anchor‖², and returns the gap.
    fn step(&mut self, anchor: &[f64], mu: f64) -> f64 {
        let zeros = &vec![0.0; anchor.len()];
        let step =
            ProxTerm::new(zeros, &Proximal { anchor, tilt: zeros, mu, tolerance: DCA_TOLERANCE });
        let rows = self.ridge.rows(&self.weight);
        solver::solve(
            rows,
            &ProxTerm { target_gap: self.aim, ..step },
            &mut self.point,
            &mut self.work,
        )
    }
}

impl Tuned for Objective<'_> {
    fn tilt(&mut self, beta: &[f64], tilt: &mut [f64]) {
        (0..beta.len()).for_each(|j| tilt[j] = self.mu * self.ridge.free[j] * beta[j]);
    }

    fn solve(&mut self, step: &Proximal<'_>) -> Result<Solution, dca_core::Error> {
        let mu = self.mu + step.mu;
        let anchor =
            step.anchor.iter().zip(step.tilt).map(|(anchor, tilt)| (step.mu * anchor + tilt) / mu);
        let gap = self.step(&Vec::from_iter(anchor), mu);
        Ok(Solution { x: self.point.beta.clone(), gap, certified: gap <= step.tolerance })
    }
}
