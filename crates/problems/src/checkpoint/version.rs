//! The format version of a record, and deserialization that dispatches on it.
//!
//! A record is written with a first field `#[serde(skip_deserializing)] format: Format`. The type
//! that it describes implements [`Versioned`], and its `Deserialize` calls [`deserialize_versioned`].

use std::fmt;
use std::marker::PhantomData;

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{Error as _, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

const FORMAT_FIELD: &str = "format";
/// An upper bound on the fields of a record. A format without field names, such as postcard, yields
/// no more fields than it is asked for.
const MAX_FIELD_COUNT: usize = 32;

/// A format that this release reads. The discriminant is the value of the `format` field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "u32")]
pub(crate) enum FormatVersion {
    V1 = 1,
    V2 = 2,
    V3 = 3,
}

impl FormatVersion {
    /// The format that this release writes.
    const CURRENT: Self = Self::V3;
}

impl TryFrom<u32> for FormatVersion {
    type Error = String;

    fn try_from(version: u32) -> Result<Self, String> {
        match version {
            1 => Ok(Self::V1),
            2 => Ok(Self::V2),
            3 => Ok(Self::V3),
            _ => Err(format!(
                "this release reads format versions 1 to {}, not {version}; use a newer release",
                Self::CURRENT as u32
            )),
        }
    }
}

/// The `format` field of a record. It serializes as the current version, and deserializes from any
/// [`FormatVersion`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(into = "u32", from = "FormatVersion")]
pub(crate) struct Format;

impl From<Format> for u32 {
    fn from(_: Format) -> u32 {
        FormatVersion::CURRENT as u32
    }
}

impl From<FormatVersion> for Format {
    fn from(_: FormatVersion) -> Self {
        Self
    }
}

/// A type whose record has a different layout in each format version.
pub(crate) trait Versioned: Sized {
    /// Deserializes the record of this `version` from `fields`, which holds every field but
    /// `format`, and then migrates and validates it.
    fn deserialize_fields<'de, D: Deserializer<'de>>(
        version: FormatVersion,
        fields: D,
    ) -> Result<Self, D::Error>;
}

/// Reads the `format` field of a record, and passes the other fields on. They are buffered only if
/// `format` is not the first field.
pub(crate) fn deserialize_versioned<'de, T: Versioned, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<T, D::Error> {
    let visitor = VersionedVisitor(PhantomData);
    if deserializer.is_human_readable() {
        deserializer.deserialize_any(visitor)
    } else {
        deserializer.deserialize_struct("Record", &[FORMAT_FIELD; MAX_FIELD_COUNT], visitor)
    }
}

struct VersionedVisitor<T>(PhantomData<T>);

impl<'de, T: Versioned> Visitor<'de> for VersionedVisitor<T> {
    type Value = T;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "a record with a `{FORMAT_FIELD}` field")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<T, A::Error> {
        // A tool such as `jq --sort-keys` may have moved other fields ahead of `format`.
        let mut fields = serde_json::Map::new();
        let version = loop {
            match map.next_key::<String>()? {
                None => return Err(A::Error::missing_field(FORMAT_FIELD)),
                Some(key) if key == FORMAT_FIELD => break map.next_value()?,
                Some(key) => fields.insert(key, map.next_value()?),
            };
        };
        if fields.is_empty() {
            return T::deserialize_fields(version, MapAccessDeserializer::new(map));
        }
        while let Some((key, value)) = map.next_entry()? {
            fields.insert(key, value);
        }
        T::deserialize_fields(version, fields).map_err(A::Error::custom)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut sequence: A) -> Result<T, A::Error> {
        let version =
            sequence.next_element()?.ok_or_else(|| A::Error::missing_field(FORMAT_FIELD))?;
        T::deserialize_fields(version, SeqAccessDeserializer::new(sequence))
    }
}
