//! The record of [`Regression`]. It has no version of its own, so a new field needs a default.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::regression::{Outliers, Penalty, Regression, Select};

#[derive(Serialize, Deserialize)]
struct SettingsRecord {
    quantile: f64,
    penalty: Penalty,
    lambda: Option<f64>,
    alpha: Option<f64>,
    intercept: bool,
    standardize: bool,
    exempt: Vec<usize>,
    // Format 1 lacks the remaining fields.
    #[serde(default)]
    select: Select,
    #[serde(default)]
    outliers: Outliers,
    #[serde(default)]
    errors: bool,
}

impl Serialize for Regression {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let record = SettingsRecord {
            quantile: self.quantile,
            penalty: self.penalty,
            lambda: self.lambda,
            alpha: self.alpha,
            intercept: self.intercept,
            standardize: self.standardize,
            exempt: self.exempt.clone(),
            select: self.select,
            outliers: self.outliers,
            errors: self.errors,
        };
        record.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Regression {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let record = SettingsRecord::deserialize(deserializer)?;
        Ok(Self {
            quantile: record.quantile,
            penalty: record.penalty,
            lambda: record.lambda,
            alpha: record.alpha,
            intercept: record.intercept,
            standardize: record.standardize,
            exempt: record.exempt,
            select: record.select,
            outliers: record.outliers,
            errors: record.errors,
        })
    }
}
