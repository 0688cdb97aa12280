//! Records where the rows to predict differ from what the model was trained on.

use std::collections::BTreeMap;

use super::features::{ColumnType, Encoding};
use super::settings::Imputation;
use super::warning::Warning;
use crate::reader::quote_text;

/// The unknown levels of a column that are stored as examples.
const MAX_UNKNOWN_LEVELS: usize = 5;
/// The spelling variants of a column that are stored, which bounds the memory of a stream.
const MAX_VARIANTS: usize = 1000;

/// The imputed values, unknown levels and merged spellings of a prediction.
#[derive(Clone, Debug, Default)]
pub struct PredictionLog {
    columns: BTreeMap<usize, ColumnLog>,
}

#[derive(Clone, Debug, Default)]
struct ColumnLog {
    imputed_count: u64,
    unknown_count: u64,
    unknown_levels: Vec<String>,
    /// The level name of each merged spelling.
    variants: BTreeMap<String, String>,
}

impl PredictionLog {
    /// Reports the entries so far. `encoding` is the one with which the rows were encoded.
    pub fn warnings(&self, encoding: &Encoding) -> Vec<Warning> {
        let mut warnings = Vec::new();
        for (&index, log) in &self.columns {
            let Some(column) = encoding.columns.get(index) else { continue };
            if log.imputed_count > 0 {
                warnings.push(Warning::ImputedValues {
                    column: column.name.clone(),
                    count: log.imputed_count,
                    replacement: describe_replacement(&column.column_type, encoding.imputation),
                });
            }
            if log.unknown_count > 0 {
                warnings.push(Warning::UnknownLevels {
                    column: column.name.clone(),
                    row_count: log.unknown_count,
                    levels: log.unknown_levels.clone(),
                });
            }
            if !log.variants.is_empty() {
                let variants = log.variants.clone().into_iter().collect();
                warnings.push(Warning::MergedSpellings { column: column.name.clone(), variants });
            }
        }
        warnings
    }

    pub(super) fn record_imputation(&mut self, column: usize) {
        self.columns.entry(column).or_default().imputed_count += 1;
    }

    pub(super) fn record_unknown_level(&mut self, column: usize, level: &str) {
        let log = self.columns.entry(column).or_default();
        log.unknown_count += 1;
        let examples = &mut log.unknown_levels;
        if examples.len() < MAX_UNKNOWN_LEVELS && !examples.iter().any(|example| example == level) {
            examples.push(level.to_owned());
        }
    }

    pub(super) fn record_variant(&mut self, column: usize, spelling: &str, level: &str) {
        let variants = &mut self.columns.entry(column).or_default().variants;
        if variants.len() < MAX_VARIANTS {
            variants.insert(spelling.to_owned(), level.to_owned());
        }
    }
}

fn describe_replacement(column_type: &ColumnType, imputation: Imputation) -> String {
    match (column_type, imputation) {
        (ColumnType::Numeric { fill_value: Some(value) }, Imputation::MedianWithIndicator) => {
            format!("the training median {value}")
        }
        (ColumnType::Categorical(levels), _) => match levels.reference() {
            Some(reference) => format!("the reference level {}", quote_text(reference)),
            None => "0 for every level".to_owned(),
        },
        _ => "the expected value given the other columns".to_owned(),
    }
}
