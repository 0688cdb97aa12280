//! The conversion of a fit from standardised units to a [`RegressionModel`].

use dca_core::Status;

use super::model::RegressionModel;
use super::penalty::PenaltyTerm;
use super::preprocess::standardize::Standardization;
use super::selection::PenaltySpec;
use super::settings::Regression;
use crate::Error;
use crate::linalg::simd::{find_non_finite, sum_over};

/// The statistics of an in-memory or streaming fit, in standardised units.
pub(super) struct FitSummary<'a> {
    pub quantile: f64,
    pub penalty: &'a PenaltyTerm,
    pub ridge: f64,
    pub beta: &'a [f64],
    pub loss: f64,
    pub null_loss: f64,
    pub status: Status,
    /// The criticality residual.
    pub residual: f64,
    pub row_count: u64,
}

impl FitSummary<'_> {
    /// Builds the model from an intercept and coefficients in the units of the data.
    ///
    /// # Errors
    /// [`Error::Overflow`] if a value of the model is not finite.
    pub fn to_model(
        &self,
        settings: &Regression,
        standardization: &Standardization,
        (intercept, coefficients): (f64, Vec<f64>),
    ) -> Result<RegressionModel, Error> {
        let Self { penalty, ridge, beta, .. } = *self;
        let y_scale = standardization.y_scale;
        let reference_factor = PenaltySpec::new(settings, standardization).reference_factor;
        let alpha = if penalty.kind.is_convex() {
            1.0
        } else {
            penalty.alpha / (reference_factor * y_scale)
        };
        let penalty_value = if ridge > 0.0 {
            ridge / 2.0
                * sum_over([beta, &penalty.factors], |[beta, factor]| (beta * factor).powi(2))
        } else {
            penalty.value(beta)
        };
        let loss = self.loss * y_scale;
        let scale_factors = &standardization.scaling.factor;
        let model = RegressionModel {
            intercept,
            coefficients,
            quantile: self.quantile,
            penalty: settings.penalty,
            lambda: settings.lambda.unwrap_or(penalty.strength / (reference_factor * alpha)),
            alpha: settings.alpha.unwrap_or(alpha),
            ridge: ridge / (y_scale * reference_factor * reference_factor),
            loss,
            null_loss: self.null_loss * y_scale,
            objective: loss + penalty_value * y_scale,
            residual: self.residual,
            status: self.status,
            rows: self.row_count,
            recent_rows: self.row_count,
            set_aside: 0,
            set_aside_rows: Vec::new(),
            distorted: false,
            drifted: false,
            errors: None,
            redundant: (0..scale_factors.len()).filter(|&j| scale_factors[j] == 0.0).collect(),
            trace: vec![loss],
        };
        require_finite("a coefficient", &model.coefficients)?;
        require_finite("the intercept", &[model.intercept])?;
        require_finite("the loss", &[model.null_loss, model.objective])?;
        require_finite("a penalty parameter", &[model.lambda, model.alpha, model.ridge])?;
        Ok(model)
    }
}

fn require_finite(quantity: &'static str, values: &[f64]) -> Result<(), Error> {
    find_non_finite(values).map_or(Ok(()), |_| Err(Error::Overflow { quantity }))
}
