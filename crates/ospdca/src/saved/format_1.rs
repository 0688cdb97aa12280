//! The checkpoint and the columns of format 1, and their migration.
//! Embedded library types migrate themselves.
//!
//! Format 1 had no encoding: each numeric column was a feature, text columns were ignored, and
//! rows with missing values were dropped.

use ospdca_table::encoding::{Encoding, EncodingSettings, Imputation, MissingValueCounts};
use serde::Deserialize;

use super::checkpoint_record::EstimatorRecord;
use super::format_2::LegacyPass;
use crate::estimator::{FOLLOW_OPTION, OnlineEstimator};
use crate::fit_config::{self, DEFAULT_CONFIDENCE_LEVEL, FitConfig};
use crate::history::InputHistory;
use crate::pipeline::{StreamFit, StreamPipeline};
use crate::row_numbers::RowNumberMap;
use crate::sample::DiagnosticSample;
use crate::schema::{Schema, infer_first_index};
use crate::stream_state::StreamState;

#[derive(Deserialize)]
pub struct Checkpoint {
    schema: Columns,
    history: Vec<LegacyPass>,
    online: EstimatorRecord<'static>,
}

#[derive(Deserialize)]
pub struct Columns {
    features: Vec<String>,
    target: Option<String>,
    weight: Option<String>,
    numbered: Option<usize>,
}

impl Columns {
    pub fn migrate(self) -> (Schema, Encoding) {
        let Self { features, target, weight, numbered } = self;
        let first_index = infer_first_index(&features);
        // Only a regression has a target.
        let filling =
            if target.is_some() { Imputation::MedianWithIndicator } else { Imputation::Nan };
        (
            Schema {
                target,
                weight,
                cluster: None,
                unnamed_column_count: numbered,
                first_index,
                missing_codes: Vec::new(),
                units: Default::default(),
            },
            Encoding::identity(features, filling),
        )
    }
}

impl Checkpoint {
    pub fn migrate(self) -> StreamState {
        let (schema, encoding) = self.schema.migrate();
        let online = OnlineEstimator::from(self.online);
        let estimator = online.to_estimator();
        let exempt = estimator.as_regression().map(|settings| settings.exempt.clone());
        let config = FitConfig {
            estimator,
            schema,
            columns: fit_config::InputColumns {
                names: encoding.column_names(),
                text_columns: None,
            },
            encoding_settings: EncodingSettings::default(),
            exempt_columns: exempt.unwrap_or_default(),
            confidence_level: DEFAULT_CONFIDENCE_LEVEL,
            needs_sample: true,
        };
        let fit = StreamFit {
            encoding,
            missing_values: MissingValueCounts::default(),
            sample: DiagnosticSample::starting_at(online.row_count()),
            estimator: online,
            row_numbers: RowNumberMap::default(),
        };
        let pipeline = StreamPipeline { warmup_rows: None, fit: Some(fit), discarded_row_count: 0 };
        let passes = self.history.into_iter().map(|pass| pass.migrate().into()).collect();
        let mut state = StreamState::new(&config, InputHistory { passes }, pipeline);
        // The option did not exist, so a resumed run may set it or not.
        state.options.retain(|(name, _)| name != FOLLOW_OPTION);
        state
    }
}
