//! The names of the target, features and outputs, and the order in which a report lists features.

use ospdca_table::encoding::Encoding;
use problems::pca::PcaModel;
use problems::regression::RegressionModel;

use crate::schema::Schema;

const INTERCEPT_NAME: &str = "(intercept)";

pub fn format_quantile_name(model: &RegressionModel) -> String {
    format!("q{}", model.quantile)
}

pub fn format_component_names(model: &PcaModel) -> Vec<String> {
    (1..=model.components().rows()).map(|number| format!("pc{number}")).collect()
}

/// A *term* is a feature or the intercept. The intercept's index is the feature count.
pub struct FeatureNames<'a> {
    pub target: Option<&'a str>,
    pub features: Vec<String>,
    /// The feature indices, sorted by their columns.
    pub order: Vec<usize>,
    encoding: &'a Encoding,
}

impl<'a> FeatureNames<'a> {
    pub fn new(schema: &'a Schema, encoding: &'a Encoding) -> Self {
        Self {
            target: schema.target.as_deref(),
            features: encoding.feature_names(),
            order: encoding.feature_order(),
            encoding,
        }
    }

    pub fn select_names(&self, features: &[usize]) -> Vec<String> {
        features.iter().filter_map(|&feature| self.features.get(feature).cloned()).collect()
    }

    pub fn term_name(&self, term: usize) -> String {
        self.features.get(term).map_or(INTERCEPT_NAME, String::as_str).to_owned()
    }

    /// The terms of the intercept and then of `features`.
    pub fn prepend_intercept(&self, features: &[usize]) -> Vec<usize> {
        [&[self.features.len()], features].concat()
    }

    /// The features with a nonzero coefficient in at least one of `models`, in column order.
    pub fn list_selected<'m>(
        &self,
        models: impl IntoIterator<Item = &'m RegressionModel> + Copy,
    ) -> Vec<usize> {
        let is_selected =
            |&feature: &usize| models.into_iter().any(|model| model.coefficients[feature] != 0.0);
        self.order.iter().copied().filter(is_selected).collect()
    }

    /// The reference level of each categorical column that has a `selected` feature.
    pub fn format_references(&self, selected: &[usize]) -> String {
        let is_selected =
            |column| selected.iter().any(|&feature| self.encoding.source_column(feature) == column);
        let references: Vec<String> = (self.encoding.reference_levels())
            .filter(|&(column, ..)| is_selected(column))
            .map(|(_, name, level)| format!("{name}={level}"))
            .collect();
        references.join(", ")
    }
}
