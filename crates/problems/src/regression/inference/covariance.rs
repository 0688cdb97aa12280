//! The covariance of the coefficients, and the intervals and p-values that follow from it.

use super::student_t::StudentT;
use crate::Error;
use crate::error::ensure_record;

/// The heteroskedasticity-robust sampling covariance of a model's coefficients.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Covariance {
    /// The zero-based indices of the columns in the model.
    pub columns: Vec<usize>,
    /// The row-major matrix, with one row for each of `columns` and a last row for the intercept.
    pub matrix: Vec<f64>,
    /// The indices of the columns that vary in too few rows for a reliable variance estimate.
    pub too_rare: Vec<usize>,
    /// Whether the columns were selected on the same rows. Inference is then conditional on the
    /// selection, and overstates the significance of a marginally selected column.
    pub conditional: bool,
    /// The number of clusters, if the data has cluster labels.
    pub clusters: Option<u64>,
    /// The degrees of freedom of the t distribution for intervals and p-values.
    pub degrees_of_freedom: f64,
}

/// The reason that valid standard errors are unavailable.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum NoErrors {
    /// The penalty shrinks some nonzero coefficient towards zero.
    #[error("the coefficients are shrunk, so confidence intervals would be biased")]
    Shrunk,
    /// The stream tracks drift.
    #[error("confidence intervals are undefined for time-varying coefficients")]
    Following,
    /// The smaller side of the quantile has too few rows.
    #[error(
        "only about {row_count:.0} rows lie beyond the quantile, and {min_row_count:.0} are required"
    )]
    ThinTail {
        /// The expected number of rows on that side.
        row_count: f64,
        /// The number required for the model's number of coefficients.
        min_row_count: f64,
    },
    /// Too many residuals are equal for their density at zero to be estimated.
    #[error("too many residuals are tied for their density at zero to be estimated")]
    Tied,
    /// There are too few clusters.
    #[error("there are only {cluster_count} clusters, and {min_cluster_count} are required")]
    FewClusters {
        /// The number of clusters.
        cluster_count: u64,
        /// The required number.
        min_cluster_count: u64,
    },
    /// The model has too many columns for a dense covariance matrix.
    #[error("the model uses more than {max_column_count} columns")]
    ManyColumns {
        /// The limit.
        max_column_count: usize,
    },
    /// The estimated Hessian is singular.
    #[error("the Hessian is singular: rows with small residuals do not identify every coefficient")]
    Singular,
}

/// The uncertainty of one coefficient.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Uncertainty {
    /// The standard error.
    pub standard_error: f64,
    /// The lower and upper confidence limits.
    pub interval: [f64; 2],
    /// The two-sided p-value for the null hypothesis that the coefficient is zero.
    pub p_value: f64,
}

impl Covariance {
    /// Checks that the covariance can belong to a model with `coefficient_count` coefficients.
    pub(crate) fn validate(&self, coefficient_count: usize) -> Result<(), Error> {
        let size = self.columns.len() + 1;
        ensure_record!(
            Some(self.matrix.len()) == size.checked_mul(size),
            "the covariance matrix has {} entries, but must be {size} × {size}",
            self.matrix.len()
        );
        for &j in &self.columns {
            ensure_record!(
                j < coefficient_count,
                "covariance column index {j} must be less than the column count {coefficient_count}"
            );
        }
        self.distribution().map(drop)
    }

    fn distribution(&self) -> Result<StudentT, Error> {
        let nu = self.degrees_of_freedom;
        StudentT::new(nu).ok_or_else(|| {
            Error::InvalidRecord(format!("degrees of freedom {nu} must be positive"))
        })
    }

    /// One entry per coefficient and a last one for the intercept, at the confidence `level`.
    pub(crate) fn compute_uncertainties(
        &self,
        coefficients: &[f64],
        intercept: f64,
        level: f64,
    ) -> Result<Vec<Option<Uncertainty>>, Error> {
        self.validate(coefficients.len())?;
        let distribution = self.distribution()?;
        let critical_value = distribution.critical_value(level);
        let indices = self.columns.iter().copied().chain([coefficients.len()]);
        let variances = self.matrix.iter().step_by(self.columns.len() + 2);
        let mut uncertainties = vec![None; coefficients.len() + 1];
        for (j, &variance) in indices.zip(variances) {
            if variance > 0.0 && self.too_rare.binary_search(&j).is_err() {
                let estimate = coefficients.get(j).copied().unwrap_or(intercept);
                let standard_error = variance.sqrt();
                let half_width = critical_value * standard_error;
                uncertainties[j] = Some(Uncertainty {
                    standard_error,
                    interval: [estimate - half_width, estimate + half_width],
                    p_value: distribution.two_sided_p_value(estimate / standard_error),
                });
            }
        }
        Ok(uncertainties)
    }
}
