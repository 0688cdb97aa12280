//! The model files of formats 1 and 2, with the field names that they saved, and their migrations.

use std::borrow::Cow;

use ospdca_table::encoding::Encoding;
use serde::Deserialize;

use super::file_header::{FileHeader, FileKind};
use super::format_1;
use super::model_record::{ModelFileRecord, ModelRecord};
use crate::schema::Schema;

#[derive(Deserialize)]
pub struct ModelFileV1 {
    columns: format_1::Columns,
    model: ModelRecord,
}

impl ModelFileV1 {
    pub fn migrate(self) -> ModelFileRecord<'static> {
        let (schema, encoding) = self.columns.migrate();
        ModelFileV2 { table: schema, encoding, fences: None, model: self.model }.migrate()
    }
}

#[derive(Deserialize)]
pub struct ModelFileV2 {
    table: Schema,
    encoding: Encoding,
    fences: Option<OutlierBoundsV2>,
    model: ModelRecord,
}

#[derive(Deserialize)]
struct OutlierBoundsV2 {
    low: f64,
    high: f64,
}

impl ModelFileV2 {
    pub fn migrate(self) -> ModelFileRecord<'static> {
        ModelFileRecord {
            header: FileHeader::new(FileKind::Model),
            schema: self.table,
            encoding: Cow::Owned(self.encoding),
            outlier_bounds: self.fences.map(|bounds| [bounds.low, bounds.high]),
            model: self.model,
        }
    }
}
