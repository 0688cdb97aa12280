//! The records of the public value types, which have the same layout in every format.
//!
//! Each is a remote definition: the compiler checks it against its type, and a renamed field or variant
//! needs a `rename` attribute here to keep its saved name.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{Adaptive, Condition, Mu, Sampled, Sampling, Settings, Sizes, Status};

macro_rules! implement_serde_through_record {
    ($($type:ty => $record:ty),* $(,)?) => {$(
        impl Serialize for $type {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                <$record>::serialize(self, serializer)
            }
        }

        impl<'de> Deserialize<'de> for $type {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                <$record>::deserialize(deserializer)
            }
        }
    )*};
}

implement_serde_through_record! {
    Adaptive => AdaptiveRecord,
    Condition => ConditionRecord,
    Mu => MuRecord,
    Sampled => SampledRecord,
    Sampling => SamplingRecord,
    Settings => SettingsRecord,
    Sizes => SizesRecord,
    Status => StatusRecord,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Adaptive", rename = "Adaptive")]
struct AdaptiveRecord {
    c_g: f64,
    c_h: f64,
    alpha_g: f64,
    alpha_h: f64,
    rho_g: f64,
    rho_h: f64,
    cap_g: f64,
    cap_h: f64,
    first: usize,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Condition", rename = "Condition")]
enum ConditionRecord {
    Exact,
    Progress,
    Summable,
    NotSummable,
    BatchLimit,
    ShortBatch,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Mu", rename = "Mu")]
enum MuRecord {
    Automatic,
    Within { start: f64, low: f64, high: f64 },
    Fixed(f64),
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Sampled", rename = "Sampled")]
enum SampledRecord {
    Neither,
    G,
    H,
    Both,
    Shared,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Sampling", rename = "Sampling")]
enum SamplingRecord {
    Automatic,
    Adaptive(Adaptive),
    Polynomial { g: f64, h: f64 },
    Fixed(usize),
    Aggregated(usize),
}

/// The keys are the names of the setters. Format 1 lacks the two that have defaults.
#[derive(Serialize, Deserialize)]
#[serde(remote = "Settings", rename = "Settings")]
struct SettingsRecord {
    sampling: Sampling,
    mu: Mu,
    tolerance: Option<f64>,
    averaging: bool,
    #[serde(default)]
    plain_mean: bool,
    #[serde(default, rename = "smallest_batch")]
    min_batch_size: usize,
    #[serde(rename = "largest_batch")]
    max_batch_size: usize,
    seed: u64,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Sizes", rename = "Sizes")]
struct SizesRecord {
    g: usize,
    h: usize,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Status", rename = "Status", rename_all = "kebab-case")]
enum StatusRecord {
    Converged,
    EndOfStream,
    StepLimit,
    SampleLimit,
    TimeLimit,
    InexactStep,
}
