//! The configuration of a fit on the selected columns of a table, in memory or on a stream.

use ospdca_table::Block;
use ospdca_table::encoding::{self, Encoding, EncodingSettings, MissingPolicy, Warning};
use serde_json::{Value, json};

use super::estimator::{EncodedRows, Estimator};
use super::schema::Schema;

/// The conventional confidence level.
pub const DEFAULT_CONFIDENCE_LEVEL: f64 = 0.95;

pub struct FitConfig {
    pub estimator: Estimator,
    pub schema: Schema,
    pub columns: InputColumns,
    pub encoding_settings: EncodingSettings,
    /// The ascending indices in `columns` of the unpenalized columns.
    pub exempt_columns: Vec<usize>,
    pub confidence_level: f64,
    /// Whether a sample of the rows is needed, for a plot or a saved model.
    pub needs_sample: bool,
}

/// The columns from which the features are computed.
#[derive(Clone)]
pub struct InputColumns {
    pub names: Vec<String>,
    /// The ascending indices of the columns that are read as text. `None` if text is excluded.
    pub text_columns: Option<Vec<usize>>,
}

impl InputColumns {
    pub fn is_text(&self, column: usize) -> bool {
        self.text_columns.as_ref().is_some_and(|indices| indices.binary_search(&column).is_ok())
    }
}

impl FitConfig {
    pub fn learn_encoding(&self, block: &Block) -> Result<Encoding, encoding::Error> {
        Encoding::learn(&self.columns.names, block, &self.encoding_settings)
    }

    /// The estimator, with the exempt columns mapped to the features of `encoding`.
    pub fn build_estimator(&self, encoding: &Encoding) -> Estimator {
        let mut estimator = self.estimator.clone();
        if let Estimator::Regress { settings, .. } = &mut estimator {
            let is_exempt = |&feature: &usize| {
                self.exempt_columns.binary_search(&encoding.source_column(feature)).is_ok()
            };
            settings.exempt = (0..encoding.feature_count()).filter(is_exempt).collect();
        }
        estimator
    }

    pub fn to_encoded_rows<'a>(&self, block: &'a Block) -> EncodedRows<'a> {
        EncodedRows { block, has_frequency_weights: self.encoding_settings.has_frequency_weights }
    }

    /// Warnings about suspicious values in `block`, which is not yet encoded.
    pub fn diagnose_input(&self, block: &Block) -> Vec<Warning> {
        let target_name = self.schema.target.as_deref();
        encoding::diagnose_input(&self.columns.names, target_name, block, &self.encoding_settings)
    }

    /// The option names and values that a resumed run must repeat. A default value is null.
    pub fn list_resume_options(&self) -> Vec<(String, Value)> {
        let Self { schema, encoding_settings: settings, .. } = self;
        let join_list = |items: &[String]| json!((!items.is_empty()).then(|| items.join(",")));
        let exempt_names: Vec<String> = self
            .exempt_columns
            .iter()
            .filter_map(|&index| self.columns.names.get(index).cloned())
            .collect();
        let missing_policy =
            Some(settings.missing_policy).filter(|&policy| policy != MissingPolicy::Auto);
        let table_options = [
            ("--target", json!(schema.target)),
            (
                if settings.has_frequency_weights { "--counts" } else { "--weight" },
                json!(schema.weight),
            ),
            ("--cluster", json!(schema.cluster)),
            ("--exempt", join_list(&exempt_names)),
            ("--na", join_list(&schema.missing_codes)),
            ("--missing", json!(missing_policy)),
        ];
        let options = self.estimator.list_options().into_iter().chain(table_options);
        options.map(|(name, value)| (name.to_owned(), value)).collect()
    }
}
