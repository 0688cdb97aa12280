//! The records of a table's schema and input columns, which both saved files embed.
//!
//! The file's header has the version, which these records do not see. Each therefore has a required
//! key that its format 2 form lacks.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::schema_format_2::{InputColumnsV2, SchemaV2};
use crate::fit_config::InputColumns;
use crate::schema::Schema;

#[derive(Deserialize)]
#[serde(untagged, expecting = "invalid schema: the fields match neither format 3 nor format 2")]
enum AnyFormat<Current, Legacy> {
    Format3(Current),
    Format2(Legacy),
}

#[derive(Serialize, Deserialize)]
struct SchemaRecord {
    target: Option<String>,
    weight: Option<String>,
    cluster: Option<String>,
    unnamed_column_count: Option<usize>,
    first_index: usize,
    missing_codes: Vec<String>,
    units: BTreeMap<String, String>,
}

impl Serialize for Schema {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let record = SchemaRecord {
            target: self.target.clone(),
            weight: self.weight.clone(),
            cluster: self.cluster.clone(),
            unnamed_column_count: self.unnamed_column_count,
            first_index: self.first_index,
            missing_codes: self.missing_codes.clone(),
            units: self.units.clone(),
        };
        record.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Schema {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let record = match AnyFormat::<SchemaRecord, SchemaV2>::deserialize(deserializer)? {
            AnyFormat::Format3(record) => record,
            AnyFormat::Format2(record) => return Ok(record.migrate()),
        };
        Ok(Self {
            target: record.target,
            weight: record.weight,
            cluster: record.cluster,
            unnamed_column_count: record.unnamed_column_count,
            first_index: record.first_index,
            missing_codes: record.missing_codes,
            units: record.units,
        })
    }
}

#[derive(Serialize, Deserialize)]
struct InputColumnsRecord {
    column_names: Vec<String>,
    text_columns: Option<Vec<usize>>,
}

impl Serialize for InputColumns {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let record = InputColumnsRecord {
            column_names: self.names.clone(),
            text_columns: self.text_columns.clone(),
        };
        record.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for InputColumns {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let record =
            match AnyFormat::<InputColumnsRecord, InputColumnsV2>::deserialize(deserializer)? {
                AnyFormat::Format3(record) => record,
                AnyFormat::Format2(record) => return Ok(record.migrate()),
            };
        Ok(Self { names: record.column_names, text_columns: record.text_columns })
    }
}
