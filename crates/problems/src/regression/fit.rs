//! The entry points for data in memory.

use super::data::Data;
use super::inference::{NoErrors, estimate_covariance};
use super::loss::validate_quantile;
use super::model::RegressionModel;
use super::outliers::{SubsetEstimator, with_screening};
use super::settings::{Outliers, Regression};
use super::standardized_fit::StandardizedFit;
use super::weights::Weights;
use crate::Error;
use crate::error::require_length;

impl Regression {
    /// Finds a certified critical point of the objective on all rows that are not
    /// [excluded](RegressionModel::set_aside_rows). With a convex penalty it is a global minimum.
    ///
    /// # Errors
    /// If a setting is out of range, there are no rows, a feature is not finite, or a coefficient
    /// overflows.
    pub fn fit(&self, data: Data<'_>) -> Result<RegressionModel, Error> {
        self.fit_models(data, &[self.quantile], None)?.pop().ok_or(Error::NoRows)
    }

    /// Like [`fit`](Self::fit), with a warm start from the model `start` instead of the default
    /// starting points. It is faster when the data and the settings have changed little.
    ///
    /// # Errors
    /// As for `fit`, and if `start` and `data` differ in their number of columns.
    pub fn fit_from(
        &self,
        data: Data<'_>,
        start: &RegressionModel,
    ) -> Result<RegressionModel, Error> {
        require_length("columns", start.coefficients.len(), data.x.columns())?;
        self.fit_models(data, &[self.quantile], Some(start))?.pop().ok_or(Error::NoRows)
    }

    /// Returns the [`fit`](Self::fit) at each of `quantiles`, in their order, ignoring
    /// [`quantile`](Self::quantile). The fits share their preprocessing, and each convex fit is
    /// warm-started from the next lower quantile.
    ///
    /// # Errors
    /// As for `fit`.
    pub fn fit_quantiles(
        &self,
        data: Data<'_>,
        quantiles: &[f64],
    ) -> Result<Vec<RegressionModel>, Error> {
        self.fit_models(data, quantiles, None)
    }

    fn fit_models(
        &self,
        data: Data<'_>,
        quantiles: &[f64],
        warm_start: Option<&RegressionModel>,
    ) -> Result<Vec<RegressionModel>, Error> {
        quantiles.iter().try_for_each(|&quantile| validate_quantile(quantile))?;
        with_screening(self, data, |screening| {
            if let Some(model) = warm_start {
                screening.set_warm_start(model);
            }
            let mut ascending_order = Vec::from_iter(0..quantiles.len());
            ascending_order.sort_by(|&a, &b| quantiles[a].total_cmp(&quantiles[b]));
            let mut indexed_models = Vec::new();
            for index in ascending_order {
                let subset = screening.fit_and_select(quantiles[index])?;
                indexed_models.push((index, finalize_model(subset)?));
                screening.warm_start_from_convex_fits();
            }
            // Distortion is tested once, at the quantile closest to the median.
            let distance_from_median = |model: &RegressionModel| (model.quantile - 0.5).abs();
            if self.outliers == Outliers::Auto
                && self.has_fixed_objective()
                && let Some((_, central_model)) = indexed_models.iter().min_by(|(_, a), (_, b)| {
                    distance_from_median(a).total_cmp(&distance_from_median(b))
                })
                && screening.is_distorted(central_model)?
            {
                indexed_models.iter_mut().for_each(|(_, model)| model.distorted = true);
            }
            indexed_models.sort_by_key(|&(index, _)| index);
            Ok(indexed_models.into_iter().map(|(_, model)| model).collect())
        })
    }
}

/// The model of the subset's last fit, or of a ridge fit that predicts better, with its covariance if
/// the settings request one.
fn finalize_model(subset: &mut SubsetEstimator<'_>) -> Result<RegressionModel, Error> {
    if let Some(ridge_fit) = subset.estimator.fit_ridge_if_better()? {
        subset.last_fit = Some(ridge_fit);
    }
    let mut model = subset.build_model()?;
    let settings = &subset.estimator.settings;
    if settings.errors {
        model.errors = Some(if subset.last_fit.as_ref().is_some_and(StandardizedFit::is_shrunk) {
            Err(NoErrors::Shrunk)
        } else {
            estimate_covariance(settings, subset.data, &Weights::from_data(subset.data)?, &model)
        });
    }
    Ok(model)
}
