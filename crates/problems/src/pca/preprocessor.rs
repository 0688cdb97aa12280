//! Imputation and outlier downweighting, fitted to a table or to a stream's sample.

use super::imputation::conditional::impute_with_covariance;
use super::imputation::em::fit_imputer;
use super::outliers::{OutlierModel, fit_outlier_model};
use super::settings::Pca;
use super::subspace::Subspace;
use super::subspace::weighted_rows::WeightedRows;
use crate::design::MatrixCow;
use crate::{Error, Matrix};

#[derive(Clone, Debug, Default)]
pub(crate) struct Preprocessor {
    /// Predicts a missing value from the other values of its row.
    pub imputer: Option<Subspace>,
    pub outlier_model: Option<OutlierModel>,
}

impl Preprocessor {
    /// Fits an imputer if `has_missing`, and an outlier model if the fit is robust.
    pub fn fit(settings: &Pca, x: Matrix<'_>, has_missing: bool) -> Result<Self, Error> {
        let imputer = has_missing.then(|| fit_imputer(settings, x)).transpose()?;
        let mut preprocessor = Self { imputer, outlier_model: None };
        if settings.robust {
            let imputed = preprocessor.apply(x, has_missing)?;
            preprocessor.outlier_model = Some(fit_outlier_model(settings, imputed.x.matrix(), x)?);
        }
        Ok(preprocessor)
    }

    /// Imputes `x` if it `has_missing` values, and weights its rows.
    pub fn apply<'a>(&self, x: Matrix<'a>, has_missing: bool) -> Result<WeightedRows<'a>, Error> {
        let mut rows = WeightedRows::unweighted(MatrixCow::Borrowed(x));
        if has_missing && let Some(imputer) = &self.imputer {
            let (imputed, conditional_covariance) = impute_with_covariance(imputer, x)?;
            rows.x = MatrixCow::Owned(imputed);
            rows.extra_covariance = Some(conditional_covariance);
        }
        if let Some(outlier_model) = &self.outlier_model {
            rows.sqrt_weights = Some(outlier_model.compute_sqrt_weights(rows.x.matrix())?);
            rows.fixed_scale = Some(outlier_model.subspace.scale.clone());
        }
        Ok(rows)
    }
}
