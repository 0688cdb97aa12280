//! A table's schema and input columns in format 2, with the field names that it saved.

use serde::Deserialize;

use crate::fit_config::InputColumns;
use crate::schema::Schema;

#[derive(Deserialize)]
pub struct SchemaV2 {
    target: Option<String>,
    weight: Option<String>,
    cluster: Option<String>,
    numbered: Option<usize>,
    first_index: usize,
    na: Vec<String>,
}

impl SchemaV2 {
    pub fn migrate(self) -> Schema {
        Schema {
            target: self.target,
            weight: self.weight,
            cluster: self.cluster,
            unnamed_column_count: self.numbered,
            first_index: self.first_index,
            missing_codes: self.na,
            units: Default::default(),
        }
    }
}

#[derive(Deserialize)]
pub struct InputColumnsV2 {
    names: Vec<String>,
    texts: Option<Vec<usize>>,
}

impl InputColumnsV2 {
    pub fn migrate(self) -> InputColumns {
        InputColumns { names: self.names, text_columns: self.texts }
    }
}
