//! Formats standard errors, confidence intervals and p-values.

use problems::regression::{Covariance, NoErrors, RegressionModel, Uncertainty};

use super::context::Report;
use super::format::format_number;

/// Smaller p-values are printed as a bound, because the asymptotic tail is unreliable there.
const MIN_PRINTED_P_VALUE: f64 = 1e-4;

/// The estimate and any uncertainty of each feature's coefficient, and then of the intercept.
pub struct TermEstimates {
    pub values: Vec<f64>,
    pub uncertainties: Vec<Option<Uncertainty>>,
}

impl TermEstimates {
    pub fn new(report: &Report, model: &RegressionModel) -> Self {
        let values = [&model.coefficients[..], &[model.intercept]].concat();
        let uncertainties = model
            .uncertainty(report.config.confidence_level)
            .unwrap_or_else(|_| vec![None; values.len()]);
        Self { values, uncertainties }
    }

    pub fn has_uncertainty(&self) -> bool {
        self.uncertainties.iter().any(Option::is_some)
    }

    /// The cells below [`format_headings`], which are empty if `term` has no standard error.
    pub fn format_cells(&self, term: usize) -> [String; 4] {
        self.uncertainties[term].map_or_else(Default::default, |uncertainty| {
            let [low, high] = uncertainty.interval.map(format_number);
            let p_value = match uncertainty.p_value {
                ..MIN_PRINTED_P_VALUE => format!("<{MIN_PRINTED_P_VALUE}"),
                p_value => format!("{p_value:.4}"),
            };
            [format_number(uncertainty.standard_error), low, high, p_value]
        })
    }
}

pub fn format_headings(report: &Report) -> [String; 4] {
    let level = format_confidence_level(report);
    ["std. error".into(), format!("{level} low"), format!("{level} high"), "p-value".into()]
}

/// The level as a percentage, rounded to six decimals to remove floating-point error.
pub fn format_confidence_level(report: &Report) -> String {
    format!("{}%", (1e8 * report.config.confidence_level).round() / 1e6)
}

pub fn get_covariance(model: &RegressionModel) -> Option<&Covariance> {
    model.errors.as_ref()?.as_ref().ok()
}

/// The assumptions of the standard errors of `models`; empty if they have none.
pub fn describe_covariance(report: &Report, models: &[RegressionModel]) -> String {
    let Some(covariance) = models.iter().find_map(get_covariance) else { return String::new() };
    let mut description = "heteroskedasticity-robust".to_owned();
    if let Some((count, column)) = covariance.clusters.zip(report.config.schema.cluster.as_ref()) {
        description += &format!(", clustered by {column} ({count} clusters)");
    }
    if covariance.conditional {
        description += "; conditional on the selected columns";
    }
    description
}

/// The reason why `model` has no standard errors although they were requested, and the remedy.
pub fn describe_covariance_error(model: &RegressionModel) -> Option<String> {
    let error = model.errors.as_ref()?.as_ref().err()?;
    let remedy = match error {
        NoErrors::Shrunk if model.ridge > 0.0 => "use --select sparse, or --penalty none",
        NoErrors::Shrunk => {
            "use --penalty none, or the default penalty without --lambda and --alpha"
        }
        NoErrors::Following => "fit the period of interest without --follow",
        NoErrors::ThinTail { .. } => "use a --quantile nearer to 0.5, fewer columns or more rows",
        NoErrors::Tied => {
            "if the target is rounded or a count, add uniform noise as wide as its step; if it is \
             mostly one value, use a --quantile beyond that value"
        }
        NoErrors::FewClusters { .. } => {
            "use a --cluster column with finer groups, or --errors with this column as --categorical"
        }
        NoErrors::ManyColumns { .. } => {
            "exclude columns with --drop, or select fewer with a larger --lambda"
        }
        _ => "exclude rare or nearly collinear columns with --drop",
    };
    Some(format!("{error}; {remedy}"))
}
