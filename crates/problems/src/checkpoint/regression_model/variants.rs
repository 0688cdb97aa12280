//! The saved names of the regression's enum variants, which are the same in every format.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::regression::{NoErrors, Outliers, Penalty, Select};

#[derive(Serialize, Deserialize)]
#[serde(remote = "Penalty", rename_all = "kebab-case")]
enum PenaltyRecord {
    CappedL1,
    Mcp,
    Scad,
    L1,
    None,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Select", rename_all = "kebab-case")]
enum SelectRecord {
    Auto,
    Sparse,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Outliers", rename_all = "kebab-case")]
enum OutliersRecord {
    Auto,
    Drop,
    Keep,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "NoErrors", rename_all = "kebab-case")]
enum NoErrorsRecord {
    Shrunk,
    Following,
    ThinTail {
        #[serde(rename = "rows")]
        row_count: f64,
        #[serde(rename = "needed")]
        min_row_count: f64,
    },
    Tied,
    FewClusters {
        #[serde(rename = "clusters")]
        cluster_count: u64,
        #[serde(rename = "needed")]
        min_cluster_count: u64,
    },
    ManyColumns {
        #[serde(rename = "most")]
        max_column_count: usize,
    },
    Singular,
}

/// Implements `Serialize` and `Deserialize` for a type through its `#[serde(remote)]` record.
macro_rules! impl_serde_through_record {
    ($type:ty, $record:ty) => {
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
    };
}

impl_serde_through_record!(Penalty, PenaltyRecord);
impl_serde_through_record!(Select, SelectRecord);
impl_serde_through_record!(Outliers, OutliersRecord);
impl_serde_through_record!(NoErrors, NoErrorsRecord);
