//! The estimator's settings and their validation.

use std::ops::RangeInclusive;

use super::loss::validate_quantile;
use super::penalty::Penalty;
use crate::Error;
use crate::error::require_setting;
use crate::memory::require_memory;

/// The valid positive values of λ and α. Their product then neither overflows nor underflows.
const PARAMETER_RANGE: RangeInclusive<f64> = 1e-140..=1e140;
/// The column limit of an unpenalised fit, whose d × d matrices take 3.2 GB each at this size.
const MAX_UNPENALIZED_COLUMNS: usize = 20_000;
/// A lower bound on the `f64` values that any fit allocates per column, for the memory check.
const MIN_VALUES_PER_COLUMN: usize = 24;

/// Minimises mean ρ_τ(y − b − x·β) + λ Σ p(α·s_j·|β_j|), where ρ_τ(r) = 2r(τ − \[r < 0\]), p is the
/// [`Penalty`], and s_j is the standard deviation of column j.
///
/// The default is median regression with the capped-ℓ1 penalty, and λ and α selected from the data.
#[derive(Clone, Debug, PartialEq)]
pub struct Regression {
    /// τ, strictly between 0 and 1.
    pub quantile: f64,
    /// The penalty function p.
    pub penalty: Penalty,
    /// λ, or `None` to select it from the data.
    pub lambda: Option<f64>,
    /// α, or `None` to select it from the data. It applies only to the nonconvex penalties.
    pub alpha: Option<f64>,
    /// Whether to fit the unpenalised intercept b. Without it, s_j is the root mean square.
    pub intercept: bool,
    /// If false, s_j = 1, so the penalty applies to the coefficients in the units of the data.
    pub standardize: bool,
    /// The zero-based indices of the unpenalised columns.
    pub exempt: Vec<usize>,
    /// Whether a ridge fit that predicts better may replace the sparse fit.
    pub select: Select,
    /// The treatment of bad leverage points.
    pub outliers: Outliers,
    /// Whether to estimate the [`Covariance`](super::Covariance) of the coefficients.
    pub errors: bool,
}

/// The candidate models when λ and α of a nonconvex penalty are selected from the data.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Select {
    /// The sparse fit, unless a ridge fit on all columns has a lower cross-validated loss.
    #[default]
    Auto,
    /// Always the sparse fit.
    Sparse,
}

/// The treatment of bad leverage points: rows with outlying features that distort the fit to the
/// other rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outliers {
    /// Exclude them if λ is selected from the data. With a specified λ or no penalty, fit all rows
    /// and report whether the model is [`distorted`](super::RegressionModel::distorted).
    #[default]
    Auto,
    /// Always exclude them.
    Drop,
    /// Fit all rows, without screening.
    Keep,
}

impl Default for Regression {
    fn default() -> Self {
        Self {
            quantile: 0.5,
            penalty: Penalty::default(),
            lambda: None,
            alpha: None,
            intercept: true,
            standardize: true,
            exempt: Vec::new(),
            select: Select::Auto,
            outliers: Outliers::Auto,
            errors: false,
        }
    }
}

impl Regression {
    /// Validates the settings for data with `column_count` columns. Every fit calls it first.
    ///
    /// # Errors
    /// [`Error::Setting`] for the first invalid setting, or [`Error::Memory`].
    pub fn check(&self, column_count: usize) -> Result<(), Error> {
        validate_quantile(self.quantile)?;
        if let Some(lambda) = self.lambda {
            let is_in_range = lambda == 0.0 || PARAMETER_RANGE.contains(&lambda);
            require_setting(is_in_range, "lambda", lambda, "0, or from 1e-140 to 1e140")?;
            let has_penalty = self.penalty != Penalty::None;
            require_setting(has_penalty, "lambda", lambda, "omitted when the penalty is none")?;
        }
        if let Some(alpha) = self.alpha {
            require_setting(
                PARAMETER_RANGE.contains(&alpha),
                "alpha",
                alpha,
                "from 1e-140 to 1e140",
            )?;
            let requirement = "omitted unless the penalty is capped-l1, mcp or scad";
            require_setting(!self.penalty.is_convex(), "alpha", alpha, requirement)?;
        }
        require_setting(column_count > 0, "the number of columns", 0.0, "at least 1")?;
        require_setting(
            !self.is_unpenalized() || column_count <= MAX_UNPENALIZED_COLUMNS,
            "the number of columns",
            column_count as f64,
            "at most 20000 unless there is a penalty",
        )?;
        require_memory(column_count.saturating_mul(MIN_VALUES_PER_COLUMN), "use fewer columns")?;
        for &j in &self.exempt {
            let requirement = "less than the number of columns";
            require_setting(j < column_count, "an exempt column index", j as f64, requirement)?;
        }
        Ok(())
    }

    pub(super) fn is_unpenalized(&self) -> bool {
        self.penalty == Penalty::None || self.lambda == Some(0.0)
    }

    /// Whether the caller has specified the objective, so that λ is not selected from the data.
    pub(super) fn has_fixed_objective(&self) -> bool {
        self.is_unpenalized() || self.lambda.is_some()
    }

    pub(super) fn excludes_outliers(&self) -> bool {
        self.outliers == Outliers::Drop
            || self.outliers == Outliers::Auto && !self.has_fixed_objective()
    }

    /// The settings of a stream's pilot fit, which skips the ridge, the covariance and the test for
    /// distortion.
    pub(super) fn to_pilot_settings(&self) -> Self {
        let outliers = if self.excludes_outliers() { Outliers::Drop } else { Outliers::Keep };
        Self { select: Select::Sparse, outliers, errors: false, ..self.clone() }
    }
}
