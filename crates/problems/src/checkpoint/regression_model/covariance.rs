//! The record of [`Covariance`], which is the same in formats 2 and 3.

use std::borrow::Cow;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::regression::Covariance;

#[derive(Serialize, Deserialize)]
struct CovarianceRecord<'a> {
    columns: Cow<'a, [usize]>,
    matrix: Cow<'a, [f64]>,
    too_rare: Cow<'a, [usize]>,
    conditional: bool,
    #[serde(rename = "clusters")]
    cluster_count: Option<u64>,
    degrees_of_freedom: f64,
}

impl Serialize for Covariance {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let record = CovarianceRecord {
            columns: Cow::Borrowed(&self.columns),
            matrix: Cow::Borrowed(&self.matrix),
            too_rare: Cow::Borrowed(&self.too_rare),
            conditional: self.conditional,
            cluster_count: self.clusters,
            degrees_of_freedom: self.degrees_of_freedom,
        };
        record.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Covariance {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let record = CovarianceRecord::deserialize(deserializer)?;
        Ok(Self {
            columns: record.columns.into_owned(),
            matrix: record.matrix.into_owned(),
            too_rare: record.too_rare.into_owned(),
            conditional: record.conditional,
            clusters: record.cluster_count,
            degrees_of_freedom: record.degrees_of_freedom,
        })
    }
}
