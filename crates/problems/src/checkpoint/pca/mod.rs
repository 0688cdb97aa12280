//! Records of PCA settings, models and streams.

mod format_1;
mod format_2;
mod model;
mod settings;
mod stream;
mod validation;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use self::model::ModelRecord;
use self::stream::StreamRecord;
use super::version::{FormatVersion, Versioned, deserialize_versioned};
use crate::pca::{OnlinePca, PcaModel};

impl Serialize for PcaModel {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        ModelRecord::from(self).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for PcaModel {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserialize_versioned(deserializer)
    }
}

impl Versioned for PcaModel {
    fn deserialize_fields<'de, D: Deserializer<'de>>(
        version: FormatVersion,
        fields: D,
    ) -> Result<Self, D::Error> {
        let model = match version {
            FormatVersion::V1 => format_1::ModelV1::deserialize(fields)?.into_model(),
            FormatVersion::V2 => format_2::ModelV2::deserialize(fields)?.migrate().try_into(),
            FormatVersion::V3 => ModelRecord::deserialize(fields)?.try_into(),
        };
        model.map_err(D::Error::custom)
    }
}

impl Serialize for OnlinePca {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        StreamRecord::from(self).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for OnlinePca {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserialize_versioned(deserializer)
    }
}

impl Versioned for OnlinePca {
    fn deserialize_fields<'de, D: Deserializer<'de>>(
        version: FormatVersion,
        fields: D,
    ) -> Result<Self, D::Error> {
        let record = match version {
            FormatVersion::V1 => format_1::StreamV1::deserialize(fields)?.migrate(),
            FormatVersion::V2 => Ok(format_2::StreamV2::deserialize(fields)?.migrate()),
            FormatVersion::V3 => Ok(StreamRecord::deserialize(fields)?),
        };
        record.and_then(Self::try_from).map_err(D::Error::custom)
    }
}
