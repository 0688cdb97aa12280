//! Dispatches each form of a report on the kind of model.

use anyhow::Result;
use ospdca_plot::Figure;
use serde_json::{Value, json};

use super::context::Report;
use super::json::build_regression_json;
use super::{pca, quantiles, regression, regression_plot, warnings};
use crate::estimator::{Model, is_unconverged};

impl Report<'_> {
    pub fn format_text(&self) -> String {
        let (name, explanation) = self.describe_status(self.model.status());
        let status = format!("{name} ({explanation})");
        match self.model {
            Model::Regress(model) => regression::format_report(self, model, status),
            Model::Quantiles(models) => quantiles::format_report(self, models, status),
            Model::Pca(model) => pca::format_report(model, &self.feature_names(), status),
        }
    }

    pub fn build_json(&self) -> Value {
        let names = self.feature_names();
        let mut json = match self.model {
            Model::Regress(model) => {
                let mut json = build_regression_json(self, model, &names);
                if !self.path.is_empty() {
                    json["path"] = self
                        .path
                        .iter()
                        .map(|step| build_regression_json(self, step, &names))
                        .collect();
                }
                json
            }
            Model::Quantiles(models) => {
                let fits = models.iter().map(|model| build_regression_json(self, model, &names));
                json!({ "fits": fits.collect::<Value>() })
            }
            Model::Pca(model) => pca::build_json(model, &names),
        };
        json["status"] = self.describe_status(self.model.status()).0.into();
        json
    }

    /// The warnings for standard error, which a reader of only the JSON also sees.
    pub fn list_warnings(&self) -> Vec<String> {
        let mut messages = match self.model {
            Model::Pca(model) => pca::warn_of_outliers(model).into_iter().collect(),
            _ => warnings::list_regression_warnings(self),
        };
        let status = self.model.status();
        if is_unconverged(status) {
            messages.push(format!(
                "the fit did not converge ({status}), so it may be inaccurate; check for extreme \
                 values and nearly collinear columns"
            ));
        }
        messages
    }

    pub fn build_figure(&self) -> Result<Figure> {
        let figure = match self.model {
            Model::Regress(model) => regression_plot::build_figure(self, model),
            Model::Quantiles(models) => quantiles::build_figure(self, models),
            Model::Pca(model) => pca::build_figure(model, self.sample),
        };
        figure.map_err(|error| self.config.schema.name_error_column(error, self.encoding))
    }
}
