//! The preprocessed data that all fits to one set of rows share.

use std::cell::Cell;

use super::basis::OrthonormalBasis;
use super::collinearity::detect_collinearity;
use super::duplicates::{canonicalize_small_data, merge_duplicates};
use super::standardize::Standardization;
use crate::Error;
use crate::design::Design;
use crate::regression::data::Data;
use crate::regression::dca::DCA_TOLERANCE;
use crate::regression::loss::CheckLoss;
use crate::regression::problem::QuantileProblem;
use crate::regression::settings::Regression;
use crate::regression::weights::Weights;
use crate::stats::moments::Moments;

/// A standardised coefficient below this magnitude is within the solver's error, and is set to zero.
const ZERO_THRESHOLD: f64 = DCA_TOLERANCE / 8.0;

/// The intercept of the intercept-only model at one quantile.
#[derive(Clone, Copy)]
struct NullIntercept {
    quantile: f64,
    value: f64,
}

impl NullIntercept {
    /// The standardised response is centred at its median.
    const AT_MEDIAN: Self = Self { quantile: 0.5, value: 0.0 };
}

pub(crate) struct StandardizedData<'a> {
    design: Design<'a>,
    y: Vec<f64>,
    weights: Weights,
    /// Cached for the most recent quantile, since computing it takes a pass over the rows.
    null_intercept: Cell<NullIntercept>,
    /// The moments of the original columns.
    pub moments: Moments,
    pub standardization: Standardization,
    /// Present if `design` is an orthonormal basis of the standardised columns.
    basis: Option<OrthonormalBasis>,
    /// The number of rows before duplicates were merged.
    pub input_row_count: usize,
}

impl<'a> StandardizedData<'a> {
    pub fn new(settings: &Regression, data: Data<'a>) -> Result<Self, Error> {
        let canonical = canonicalize_small_data(data);
        let source = canonical.as_ref().map_or(data, |(_, distinct_rows)| distinct_rows.as_data());
        let weights = Weights::from_data(source)?;
        let moments = Moments::compute_checked(source.x, &weights.normalized)?;
        let mut standardization =
            Standardization::new(&moments, source, &weights, settings.intercept);
        let (distinct_indices, weights) = match canonical {
            Some((indices, _)) => (Some(indices), weights),
            None => match merge_duplicates(data, &weights) {
                Some((indices, merged_weights)) => (Some(indices), merged_weights),
                None => (None, weights),
            },
        };
        let y = match &distinct_indices {
            Some(indices) => {
                indices.iter().map(|&i| standardization.standardize_response(data.y[i])).collect()
            }
            None => data.y.iter().map(|&y| standardization.standardize_response(y)).collect(),
        };
        let build_design = |standardization: &Standardization| {
            let design = Design::scaled(data.x, &standardization.scaling);
            distinct_indices.as_ref().map(|indices| design.select_rows(indices)).unwrap_or(design)
        };
        let mut design = build_design(&standardization);
        let mut basis = None;
        if settings.is_unpenalized() {
            let collinearity =
                detect_collinearity(&design, &weights.normalized, &standardization.scaling)?;
            for &j in &collinearity.redundant_columns {
                standardization.scaling.factor[j] = 0.0;
            }
            basis = collinearity.basis;
            if let Some(basis) = &basis {
                design = basis.transform_design(&design);
            } else if !collinearity.redundant_columns.is_empty() {
                design = build_design(&standardization);
            }
        }
        Ok(Self {
            design,
            y,
            weights,
            null_intercept: Cell::new(NullIntercept::AT_MEDIAN),
            moments,
            standardization,
            basis,
            input_row_count: data.len(),
        })
    }

    pub fn problem(&self, quantile: f64) -> QuantileProblem<'_> {
        if self.null_intercept.get().quantile != quantile {
            let value = CheckLoss::new(quantile).fit_constant(&self.weights, &self.y);
            self.null_intercept.set(NullIntercept { quantile, value });
        }
        let has_intercept = self.standardization.scaling.intercept != Some(0.0);
        QuantileProblem {
            design: &self.design,
            y: &self.y,
            weights: &self.weights,
            quantile,
            null_intercept: has_intercept.then_some(self.null_intercept.get().value),
        }
    }

    /// Multiplies the scale of the response by `factor`.
    pub fn rescale_response(&mut self, factor: f64) {
        self.standardization.y_scale *= factor;
        self.null_intercept.set(NullIntercept::AT_MEDIAN);
        self.y.iter_mut().for_each(|y| *y /= factor);
    }

    /// Converts `beta` to the intercept and the coefficients in the units of the data.
    pub fn unstandardize_coefficients(&self, beta: &[f64]) -> (f64, Vec<f64>) {
        let mut beta = match &self.basis {
            Some(basis) => basis.to_column_coefficients(beta),
            None => beta.to_vec(),
        };
        beta.iter_mut().filter(|beta| beta.abs() < ZERO_THRESHOLD).for_each(|beta| *beta = 0.0);
        self.standardization.unstandardize_coefficients(&beta)
    }

    /// The inverse of [`unstandardize_coefficients`](Self::unstandardize_coefficients). `None` if the
    /// design is an orthonormal basis.
    pub fn standardize_coefficients(
        &self,
        intercept: f64,
        coefficients: &[f64],
    ) -> Option<Vec<f64>> {
        self.basis
            .is_none()
            .then(|| self.standardization.standardize_coefficients(intercept, coefficients))
    }
}
