//! The records in which an encoding and its counts are saved, in format 3.
//!
//! Format 2 saved no version number in these records, so the formats are distinguished by their keys.

use std::borrow::Cow;
use std::collections::BTreeSet;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::error::Error;
use super::features::{Column, ColumnType, Encoding, Feature};
use super::format_2::{EncodingV2, MissingCountsV2};
use super::levels::{CaseFolding, Levels};
use super::missing_counts::{MissingValueCounts, RowStats};
use super::settings::{Imputation, MissingPolicy};
use crate::reader::Location;

const FORMAT_VERSION: u32 = 3;

#[derive(Deserialize)]
#[serde(untagged, expecting = "invalid encoding: the fields match neither format 3 nor format 2")]
enum AnyFormat<Current, Legacy> {
    Format3(Current),
    Format2(Legacy),
}

#[derive(Serialize, Deserialize)]
struct EncodingRecord<'a> {
    format: u32,
    missing_policy: MissingPolicy,
    imputation: Imputation,
    case_folding: CaseFoldingRecord,
    columns: Vec<ColumnRecord<'a>>,
    features: Vec<FeatureRecord<'a>>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum CaseFoldingRecord {
    Words,
    All,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case")]
enum ColumnRecord<'a> {
    Numeric {
        name: Cow<'a, str>,
        fill_value: Option<f64>,
    },
    Categorical {
        name: Cow<'a, str>,
        /// Whether the type was inferred, rather than specified.
        inferred: bool,
        reference: Option<Cow<'a, str>>,
        /// Each merged spelling, with the name of its level.
        variants: Vec<(Cow<'a, str>, Cow<'a, str>)>,
    },
    Date {
        name: Cow<'a, str>,
    },
    Identifier {
        name: Cow<'a, str>,
    },
}

/// A feature, with the index of its column.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum FeatureRecord<'a> {
    Value(usize),
    Level(usize, Cow<'a, str>),
    MissingIndicator(usize),
}

impl<'a> From<&'a Column> for ColumnRecord<'a> {
    fn from(column: &'a Column) -> Self {
        let name = Cow::from(&column.name);
        match &column.column_type {
            ColumnType::Numeric { fill_value } => Self::Numeric { name, fill_value: *fill_value },
            ColumnType::Categorical(levels) => Self::Categorical {
                name,
                inferred: column.is_inferred_categorical,
                reference: levels.reference().map(Cow::from),
                variants: (levels.variants())
                    .map(|(variant, level)| (variant.into(), level.into()))
                    .collect(),
            },
            ColumnType::Date => Self::Date { name },
            ColumnType::Identifier => Self::Identifier { name },
        }
    }
}

impl<'a> From<&'a Encoding> for EncodingRecord<'a> {
    fn from(encoding: &'a Encoding) -> Self {
        let convert_feature = |feature: &'a Feature| match feature {
            Feature::Value(column) => FeatureRecord::Value(*column),
            Feature::Level(column, level) => FeatureRecord::Level(*column, level.into()),
            Feature::MissingIndicator(column) => FeatureRecord::MissingIndicator(*column),
        };
        Self {
            format: FORMAT_VERSION,
            missing_policy: encoding.missing_policy,
            imputation: encoding.imputation,
            case_folding: match encoding.case_folding {
                CaseFolding::Words => CaseFoldingRecord::Words,
                CaseFolding::All => CaseFoldingRecord::All,
            },
            columns: encoding.columns.iter().map(ColumnRecord::from).collect(),
            features: encoding.features.iter().map(convert_feature).collect(),
        }
    }
}

impl EncodingRecord<'_> {
    fn into_encoding(self) -> Result<Encoding, Error> {
        check_version(self.format)?;
        let mut encoding = Encoding {
            missing_policy: self.missing_policy,
            imputation: self.imputation,
            case_folding: match self.case_folding {
                CaseFoldingRecord::Words => CaseFolding::Words,
                CaseFoldingRecord::All => CaseFolding::All,
            },
            columns: Vec::with_capacity(self.columns.len()),
            features: Vec::with_capacity(self.features.len()),
        };
        // A variant can be added only after the feature of its level.
        let mut column_variants = Vec::new();
        for (index, column) in self.columns.into_iter().enumerate() {
            let is_inferred_categorical =
                matches!(column, ColumnRecord::Categorical { inferred: true, .. });
            let (name, column_type) = match column {
                ColumnRecord::Numeric { name, fill_value } => {
                    (name, ColumnType::Numeric { fill_value })
                }
                ColumnRecord::Categorical { name, reference, variants, .. } => {
                    column_variants.push((index, variants));
                    let levels = Levels::with_reference(reference.map(Cow::into_owned));
                    (name, ColumnType::Categorical(levels.into()))
                }
                ColumnRecord::Date { name } => (name, ColumnType::Date),
                ColumnRecord::Identifier { name } => (name, ColumnType::Identifier),
            };
            encoding.columns.push(Column {
                is_inferred_categorical,
                ..Column::new(name.into_owned(), column_type)
            });
        }
        for feature in self.features {
            encoding.add_feature(match feature {
                FeatureRecord::Value(column) => Feature::Value(column),
                FeatureRecord::Level(column, level) => Feature::Level(column, level.into_owned()),
                FeatureRecord::MissingIndicator(column) => Feature::MissingIndicator(column),
            })?;
        }
        for (column, variants) in column_variants {
            for (variant, level) in variants {
                encoding.add_variant(column, &variant, &level)?;
            }
        }
        Ok(encoding)
    }
}

impl Serialize for Encoding {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        EncodingRecord::from(self).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Encoding {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let encoding = match AnyFormat::<EncodingRecord, EncodingV2>::deserialize(deserializer)? {
            AnyFormat::Format3(record) => record.into_encoding(),
            AnyFormat::Format2(record) => record.migrate(),
        };
        encoding.map_err(D::Error::custom)
    }
}

#[derive(Serialize, Deserialize)]
struct MissingCountsRecord {
    format: u32,
    usable_row_count: u64,
    unusable: RowStatsRecord,
    dropped: RowStatsRecord,
    imputed: RowStatsRecord,
}

#[derive(Serialize, Deserialize)]
struct RowStatsRecord {
    row_count: u64,
    first_location: Option<Location>,
    columns: BTreeSet<usize>,
}

impl From<RowStats> for RowStatsRecord {
    fn from(RowStats { row_count, first_location, columns }: RowStats) -> Self {
        Self { row_count, first_location, columns }
    }
}

impl From<RowStatsRecord> for RowStats {
    fn from(RowStatsRecord { row_count, first_location, columns }: RowStatsRecord) -> Self {
        Self { row_count, first_location, columns }
    }
}

impl Serialize for MissingValueCounts {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let record = MissingCountsRecord {
            format: FORMAT_VERSION,
            usable_row_count: self.usable_row_count,
            unusable: self.unusable.clone().into(),
            dropped: self.dropped.clone().into(),
            imputed: self.imputed.clone().into(),
        };
        record.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for MissingValueCounts {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match AnyFormat::<MissingCountsRecord, MissingCountsV2>::deserialize(deserializer)? {
            AnyFormat::Format3(record) => {
                check_version(record.format).map_err(D::Error::custom)?;
                Ok(Self {
                    usable_row_count: record.usable_row_count,
                    unusable: record.unusable.into(),
                    dropped: record.dropped.into(),
                    imputed: record.imputed.into(),
                })
            }
            AnyFormat::Format2(record) => Ok(record.migrate()),
        }
    }
}

fn check_version(version: u32) -> Result<(), Error> {
    if version == FORMAT_VERSION {
        return Ok(());
    }
    Err(Error::InvalidRecord(format!("expected format {FORMAT_VERSION}, but found {version}")))
}
