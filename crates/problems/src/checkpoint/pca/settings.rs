//! The record of the settings. It has no version, since formats 1 to 3 share its layout.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::pca::{Pca, Sparsity};

#[derive(Serialize, Deserialize)]
#[serde(remote = "Pca")]
struct SettingsRecord {
    components: usize,
    robust: bool,
    sparsity: Sparsity,
    center: bool,
    scale: bool,
    unit_rows: bool,
    half_life: Option<f64>,
    /// Absent in format 1.
    #[serde(default)]
    missing: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Sparsity", rename_all = "kebab-case")]
enum SparsityRecord {
    Dense,
    Nonzeros(usize),
    Penalty(f64),
}

impl Serialize for Pca {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        SettingsRecord::serialize(self, serializer)
    }
}

impl<'de> Deserialize<'de> for Pca {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        SettingsRecord::deserialize(deserializer)
    }
}

impl Serialize for Sparsity {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        SparsityRecord::serialize(self, serializer)
    }
}

impl<'de> Deserialize<'de> for Sparsity {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        SparsityRecord::deserialize(deserializer)
    }
}
