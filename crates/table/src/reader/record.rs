//! The saved records of a block, an origin and a location.
//!
//! Checkpoint formats 1 to 3 share these records, so their field names are fixed. The matrix has
//! its own record. A block's raw cells are not saved.

use std::borrow::Cow;
use std::collections::BTreeMap;

use problems::MatrixBuf;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::block::{Block, Dictionary};
use super::origin::{Location, Origin, OriginRuns};

#[derive(Serialize, Deserialize)]
enum LocationRecord {
    Line(u64),
    Row(u64),
}

#[derive(Serialize, Deserialize)]
struct OriginRecord {
    row: u64,
    #[serde(rename = "place")]
    location: Location,
}

/// Borrows when it is written, so that saving copies no rows.
#[derive(Serialize, Deserialize)]
struct BlockRecord<'a> {
    #[serde(rename = "grid")]
    features: Cow<'a, MatrixBuf>,
    #[serde(rename = "texts")]
    dictionaries: Cow<'a, BTreeMap<usize, Dictionary>>,
    target: Cow<'a, [f64]>,
    weights: Cow<'a, [f64]>,
    /// Absent from the earliest checkpoints.
    #[serde(default)]
    clusters: Cow<'a, [u64]>,
    /// The row index and the origin of the first row of each run of consecutive lines.
    origins: Cow<'a, [(usize, Origin)]>,
}

impl BlockRecord<'_> {
    /// Returns a description of the inconsistency if the fields do not form a block.
    fn into_block(self) -> Result<Block, String> {
        let Self { features, dictionaries, target, weights, clusters, origins } = self;
        let row_count = features.row_count();
        let lengths =
            [("target", target.len()), ("weights", weights.len()), ("clusters", clusters.len())];
        for (field, length) in lengths {
            if length != 0 && length != row_count {
                return Err(format!("{field} has {length} values for {row_count} rows"));
            }
        }
        for (&feature, dictionary) in dictionaries.iter() {
            if feature >= features.column_count() || features.is_sparse() {
                return Err(format!("text feature {feature} is not a column of a dense matrix"));
            }
            let entry_count = dictionary.len();
            let mut codes = (0..row_count).map(|row| features.get(row, feature));
            if let Some(code) = codes.find(|&code| !code.is_nan() && code as usize >= entry_count) {
                return Err(format!(
                    "code {code} of feature {feature} must be below its {entry_count} text values"
                ));
            }
        }
        let origins = OriginRuns { runs: origins.into_owned() };
        if !origins.covers(row_count) {
            return Err(format!("the origins do not cover {row_count} rows"));
        }
        Ok(Block {
            dictionaries: dictionaries.into_owned(),
            target: target.into_owned(),
            weights: weights.into_owned(),
            clusters: clusters.into_owned(),
            origins,
            ..Block::from_matrix(features.into_owned())
        })
    }
}

impl Serialize for Block {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let record = BlockRecord {
            features: Cow::Borrowed(self.matrix()),
            dictionaries: Cow::Borrowed(&self.dictionaries),
            target: Cow::Borrowed(&self.target),
            weights: Cow::Borrowed(&self.weights),
            clusters: Cow::Borrowed(&self.clusters),
            origins: Cow::Borrowed(&self.origins.runs),
        };
        record.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Block {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        BlockRecord::deserialize(deserializer)?
            .into_block()
            .map_err(|reason| D::Error::custom(format!("invalid saved rows: {reason}")))
    }
}

impl Serialize for Origin {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        OriginRecord { row: self.row, location: self.location }.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Origin {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let record = OriginRecord::deserialize(deserializer)?;
        Ok(Self { row: record.row, location: record.location })
    }
}

impl Serialize for Location {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let record = match *self {
            Self::Line(line) => LocationRecord::Line(line),
            Self::Row(row) => LocationRecord::Row(row),
        };
        record.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Location {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(match LocationRecord::deserialize(deserializer)? {
            LocationRecord::Line(line) => Self::Line(line),
            LocationRecord::Row(row) => Self::Row(row),
        })
    }
}
