//! The checkpoint of an [`OnlineRegression`]. Each earlier format is migrated to the current record.

mod format_1;
mod format_2;
mod one_pass;
mod record;
mod rows;
mod tracking;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use self::format_1::StreamV1;
use self::format_2::StreamV2;
use self::record::StreamRecord;
use super::version::{FormatVersion, Versioned, deserialize_versioned};
use crate::regression::OnlineRegression;

impl Serialize for OnlineRegression {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        StreamRecord::new(self).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for OnlineRegression {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserialize_versioned(deserializer)
    }
}

impl Versioned for OnlineRegression {
    fn deserialize_fields<'de, D: Deserializer<'de>>(
        version: FormatVersion,
        fields: D,
    ) -> Result<Self, D::Error> {
        let record = match version {
            FormatVersion::V1 => StreamV1::deserialize(fields)?.migrate(),
            FormatVersion::V2 => Ok(StreamV2::deserialize(fields)?.migrate()),
            FormatVersion::V3 => Ok(StreamRecord::deserialize(fields)?),
        };
        record.and_then(StreamRecord::restore).map_err(D::Error::custom)
    }
}
