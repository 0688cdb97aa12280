//! The records of format 2, with the field names that it saved, and their migrations. Format 1 had no
//! encoding.

use std::collections::BTreeSet;

use serde::Deserialize;

use super::error::Error;
use super::features::{Column, ColumnType, Encoding, Feature};
use super::levels::{CaseFolding, Levels};
use super::missing_counts::{MissingValueCounts, RowStats};
use super::settings::{Imputation, MissingPolicy};
use crate::reader::Location;

#[derive(Deserialize)]
pub struct EncodingV2 {
    missing: MissingPolicy,
    filling: ImputationV2,
    columns: Vec<ColumnV2>,
    features: Vec<FeatureV2>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
enum ImputationV2 {
    Marked,
    Nan,
}

#[derive(Deserialize)]
#[serde(tag = "holds", rename_all = "kebab-case")]
enum ColumnV2 {
    Numbers { name: String, fill: Option<f64> },
    Levels { name: String, reference: Option<String> },
    Dates { name: String },
    Identifiers { name: String },
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
enum FeatureV2 {
    Value(usize),
    Level(usize, String),
    Gap(usize),
}

impl EncodingV2 {
    pub fn migrate(self) -> Result<Encoding, Error> {
        let migrate_column = |column| match column {
            ColumnV2::Numbers { name, fill } => {
                Column::new(name, ColumnType::Numeric { fill_value: fill })
            }
            ColumnV2::Levels { name, reference } => {
                Column::new(name, ColumnType::Categorical(Levels::with_reference(reference).into()))
            }
            ColumnV2::Dates { name } => Column::new(name, ColumnType::Date),
            ColumnV2::Identifiers { name } => Column::new(name, ColumnType::Identifier),
        };
        let mut encoding = Encoding {
            missing_policy: self.missing,
            imputation: match self.filling {
                ImputationV2::Marked => Imputation::MedianWithIndicator,
                ImputationV2::Nan => Imputation::Nan,
            },
            // The coefficients were fitted with every difference of case merged.
            case_folding: CaseFolding::All,
            columns: self.columns.into_iter().map(migrate_column).collect(),
            features: Vec::new(),
        };
        for feature in self.features {
            encoding.add_feature(match feature {
                FeatureV2::Value(column) => Feature::Value(column),
                FeatureV2::Level(column, level) => Feature::Level(column, level),
                FeatureV2::Gap(column) => Feature::MissingIndicator(column),
            })?;
        }
        Ok(encoding)
    }
}

#[derive(Deserialize)]
pub struct MissingCountsV2 {
    rows: u64,
    void: RowStatsV2,
    dropped: RowStatsV2,
    filled: RowStatsV2,
}

#[derive(Deserialize)]
struct RowStatsV2 {
    rows: u64,
    first: Option<Location>,
    columns: BTreeSet<usize>,
}

impl MissingCountsV2 {
    pub fn migrate(self) -> MissingValueCounts {
        let migrate_stats = |stats: RowStatsV2| RowStats {
            row_count: stats.rows,
            first_location: stats.first,
            columns: stats.columns,
        };
        MissingValueCounts {
            usable_row_count: self.rows,
            unusable: migrate_stats(self.void),
            dropped: migrate_stats(self.dropped),
            imputed: migrate_stats(self.filled),
        }
    }
}
