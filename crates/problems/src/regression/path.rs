//! The regularisation path.

use super::data::Data;
use super::model::RegressionModel;
use super::outliers::{SubsetEstimator, with_screening};
use super::settings::Regression;
use super::standardized_fit::StandardizedFit;
use crate::Error;

/// The ratio of consecutive values of λ.
const LAMBDA_RATIO: f64 = 2.0;
/// The step limit above the selected λ. It only guarantees termination: the model is empty sooner.
const MAX_INCREASING_STEPS: i32 = 64;
/// The step limit below the selected λ, which ends the path at λ/1024.
const MAX_DECREASING_STEPS: i32 = 10;
/// The path ends at a model with at least this number of penalised columns. Larger models are slow
/// to fit and too large to interpret.
const MAX_SUPPORT_SIZE: usize = 500;
/// The path ends before a λ at which more columns than this would enter at once, for the same reason.
const MAX_ENTERING_COLUMNS: usize = 200;

impl Regression {
    /// The regularisation path at the α of [`fit`](Self::fit). Each λ is half the previous one. The
    /// path starts at an empty model, and contains the model of `fit` unless that is a ridge fit.
    ///
    /// It ends at 1/1024 of the λ of `fit`, at a model with 500 columns or half as many columns as
    /// there are rows, or before a λ at which over 200 columns would enter at once.
    ///
    /// The fits share their preprocessing and their excluded rows, and each is warm-started from its
    /// neighbour.
    ///
    /// # Errors
    /// As for `fit`.
    pub fn path(&self, data: Data<'_>) -> Result<Vec<RegressionModel>, Error> {
        with_screening(self, data, |screening| {
            let subset = screening.fit_and_select(self.quantile)?;
            let selected = subset.build_model()?;
            if self.is_unpenalized() {
                return Ok(vec![selected]);
            }
            let candidate_count =
                (data.x.columns() - selected.redundant.len()).saturating_sub(self.exempt.len());
            let max_support_size = candidate_count.min(data.len() / 2).min(MAX_SUPPORT_SIZE);
            subset.estimator.settings.alpha = (!self.penalty.is_convex()).then_some(selected.alpha);

            let selected_fit = subset.last_fit.clone();
            let mut path =
                extend_path(subset, &selected, LAMBDA_RATIO, MAX_INCREASING_STEPS, |model| {
                    self.count_penalized_nonzeros(model) == 0
                })?;
            subset.last_fit = selected_fit;
            let denser_models = extend_path(
                subset,
                &selected,
                1.0 / LAMBDA_RATIO,
                MAX_DECREASING_STEPS,
                |model| self.count_penalized_nonzeros(model) >= max_support_size,
            )?;
            path.reverse();
            path.push(selected);
            path.extend(denser_models);
            Ok(path)
        })
    }

    fn count_penalized_nonzeros(&self, model: &RegressionModel) -> usize {
        let exempt_count = self.exempt.iter().filter(|&&j| model.coefficients[j] != 0.0).count();
        model.nonzero_count().saturating_sub(exempt_count)
    }
}

/// Fits λ = start.lambda·ratioᵏ for k from 1 to `max_steps`, until a model `is_last`. `start` is the
/// model of the subset's last fit, and is not included in the result.
fn extend_path(
    subset: &mut SubsetEstimator<'_>,
    start: &RegressionModel,
    ratio: f64,
    max_steps: i32,
    is_last: impl Fn(&RegressionModel) -> bool,
) -> Result<Vec<RegressionModel>, Error> {
    let mut models = Vec::new();
    for step in 1..=max_steps {
        let Some(previous_fit) = subset.last_fit.take() else { break };
        if is_last(models.last().unwrap_or(start))
            || count_entering_columns(&previous_fit, ratio) > MAX_ENTERING_COLUMNS
        {
            break;
        }
        subset.estimator.settings.lambda = Some(start.lambda * ratio.powi(step));
        subset.estimator.warm_start = Some(previous_fit.iterate);
        subset.last_fit = Some(subset.estimator.fit_quantile(start.quantile)?);
        models.push(subset.build_model()?);
    }
    Ok(models)
}

/// The number of zero coefficients that violate the KKT conditions once λ is multiplied by `ratio`.
fn count_entering_columns(fit: &StandardizedFit, ratio: f64) -> usize {
    let StandardizedFit { iterate, penalty, .. } = fit;
    (0..iterate.beta.len())
        .filter(|&j| iterate.beta[j] == 0.0)
        .filter(|&j| iterate.score[j].abs() > ratio * penalty.derivative(j, 0.0))
        .count()
}
