//! Saves a [`State`] in the current format, and loads one from any format. A loaded state is validated,
//! so a corrupt record is an error and not a later panic.

use std::fmt;

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, DeserializeSeed, IntoDeserializer, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::format_2::LegacyState;
use super::format_3::{
    DeterministicRecord, LastStepRecord, MuValueRecord, ProgressRecord, StateRecord,
};
use crate::batch_size::BatchPlan;
use crate::deterministic::proximal_dca::{DeterministicState, LastDcStep};
use crate::driver::progress::Progress;
use crate::error::require_positive;
use crate::mu::BoundedMu;
use crate::subproblem::SolverKind;
use crate::{Error, State};

/// The format that this release writes.
const CURRENT_FORMAT: u32 = 3;
const ENVELOPE_FIELDS: &[&str] = &["format", "state"];

/// The layout from format 3 on. The version precedes the record, so that a newer format is reported as
/// such, and not as an invalid field.
#[derive(Serialize, Deserialize)]
struct Envelope {
    #[serde(deserialize_with = "deserialize_format")]
    format: u32,
    state: StateRecord,
}

fn deserialize_format<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u32, D::Error> {
    match u32::deserialize(deserializer)? {
        CURRENT_FORMAT => Ok(CURRENT_FORMAT),
        format => Err(de::Error::custom(format_args!(
            "the solver state has format version {format}, but this release reads version \
             {CURRENT_FORMAT} and the unversioned layouts of earlier releases"
        ))),
    }
}

impl Serialize for State {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Envelope { format: CURRENT_FORMAT, state: self.clone().into() }.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for State {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let record = deserializer.deserialize_struct("Envelope", ENVELOPE_FIELDS, RecordVisitor)?;
        record.try_into().map_err(de::Error::custom)
    }
}

/// Selects the layout by the first key, so that the input is read once and is not buffered.
struct RecordVisitor;

impl<'de> Visitor<'de> for RecordVisitor {
    type Value = StateRecord;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a solver state")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, fields: A) -> Result<StateRecord, A::Error> {
        // A positional format has no keys, but the two layouts differ in their number of fields.
        let is_envelope = fields.size_hint().is_none_or(|count| count == ENVELOPE_FIELDS.len());
        deserialize_layout(SeqAccessDeserializer::new(fields), is_envelope)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<StateRecord, A::Error> {
        let first_key: Option<String> = entries.next_key()?;
        let Some(key) = &first_key else { return Err(de::Error::missing_field("format")) };
        let is_envelope = ENVELOPE_FIELDS.contains(&key.as_str());
        deserialize_layout(
            MapAccessDeserializer::new(PeekedMap { first_key, entries }),
            is_envelope,
        )
    }
}

fn deserialize_layout<'de, D: Deserializer<'de>>(
    deserializer: D,
    is_envelope: bool,
) -> Result<StateRecord, D::Error> {
    if is_envelope {
        Envelope::deserialize(deserializer).map(|envelope| envelope.state)
    } else {
        LegacyState::deserialize(deserializer).map(LegacyState::migrate)
    }
}

/// A map whose first key has been read, and is yielded again.
struct PeekedMap<A> {
    first_key: Option<String>,
    entries: A,
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for PeekedMap<A> {
    type Error = A::Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, A::Error> {
        match self.first_key.take() {
            Some(key) => seed.deserialize(key.into_deserializer()).map(Some),
            None => self.entries.next_key_seed(seed),
        }
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, A::Error> {
        self.entries.next_value_seed(seed)
    }
}

impl From<State> for StateRecord {
    fn from(state: State) -> Self {
        let progress = state.progress;
        let deterministic = state.deterministic;
        Self {
            settings: state.settings,
            sampled: state.sampled,
            x: state.x,
            mu: state.mu.map(|mu| MuValueRecord { value: mu.value, initial: mu.initial }),
            step_count: state.step_count,
            sample_count: state.sample_count,
            requested_sizes: state.batch_plan.requested,
            required_sizes: state.batch_plan.required,
            condition: state.batch_plan.condition,
            has_started: state.has_started,
            is_critical: state.is_critical,
            has_custom_step: state.solver_kind.map(|kind| kind == SolverKind::Custom),
            progress: ProgressRecord {
                next_tolerance: progress.next_tolerance,
                initial_norm: progress.initial_norm,
                last_norm: progress.last_norm,
                diverging_step_count: progress.diverging_step_count,
                recent_residuals: progress.recent_residuals.to_vec(),
                certified_step_count: progress.certified_step_count,
            },
            stochastic: (state.stochastic != Default::default()).then(|| state.stochastic.into()),
            deterministic: (deterministic != Default::default()).then(|| DeterministicRecord {
                last_step: (deterministic.last_step).map(|LastDcStep { direction, decrease }| {
                    LastStepRecord { direction, decrease }
                }),
                max_abs_coordinate: deterministic.max_abs_coordinate,
                mu_multiplier: deterministic.mu_multiplier,
            }),
        }
    }
}

impl TryFrom<StateRecord> for State {
    type Error = Error;

    fn try_from(record: StateRecord) -> Result<Self, Error> {
        let given_mu = record.settings.mu.initial_value();
        let mu = match record.mu {
            Some(MuValueRecord { value, initial }) => {
                require_positive("the initial mu", initial)?;
                let bounds = given_mu.unwrap_or_else(|| BoundedMu::automatic(initial));
                Some(bounds.with_unchecked_value(value))
            }
            None => given_mu,
        };
        let progress = record.progress;
        let residual_at = |index| progress.recent_residuals.get(index).copied();
        let deterministic = record.deterministic.map(|record| DeterministicState {
            last_step: (record.last_step)
                .map(|LastStepRecord { direction, decrease }| LastDcStep { direction, decrease }),
            max_abs_coordinate: record.max_abs_coordinate,
            mu_multiplier: record.mu_multiplier,
        });
        let state = Self {
            settings: record.settings,
            sampled: record.sampled,
            x: record.x,
            mu,
            batch_plan: BatchPlan {
                requested: record.requested_sizes,
                required: record.required_sizes,
                condition: record.condition,
            },
            progress: Progress {
                next_tolerance: progress.next_tolerance,
                initial_norm: progress.initial_norm,
                last_norm: progress.last_norm,
                diverging_step_count: progress.diverging_step_count,
                // A residual that the record lacks must not satisfy a threshold.
                recent_residuals: std::array::from_fn(|i| residual_at(i).unwrap_or(f64::MAX)),
                certified_step_count: progress.certified_step_count,
            },
            step_count: record.step_count,
            sample_count: record.sample_count,
            has_started: record.has_started,
            is_critical: record.is_critical,
            solver_kind: record.has_custom_step.map(|has_custom_step| match has_custom_step {
                true => SolverKind::Custom,
                false => SolverKind::BuiltIn,
            }),
            stochastic: record.stochastic.map(Into::into).unwrap_or_default(),
            deterministic: deterministic.unwrap_or_default(),
        };
        state.validate()?;
        Ok(state)
    }
}
