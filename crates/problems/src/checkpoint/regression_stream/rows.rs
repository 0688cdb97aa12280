//! The records of raw rows and of column moments, which both streaming methods save.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::Error;
use crate::design::MatrixBuf;
use crate::error::ensure_record;
use crate::regression::data::OwnedData;
use crate::stats::moments::Moments;

#[derive(Serialize, Deserialize)]
pub(super) struct RowsRecord<'a> {
    pub features: Cow<'a, MatrixBuf>,
    pub responses: Cow<'a, [f64]>,
    pub weights: Cow<'a, [f64]>,
    pub counts: Cow<'a, [f64]>,
    /// They are used only if there is one for every row.
    pub cluster_labels: Cow<'a, [u64]>,
}

impl<'a> RowsRecord<'a> {
    pub fn new(rows: &'a OwnedData) -> Self {
        Self {
            features: Cow::Borrowed(&rows.x),
            responses: Cow::Borrowed(&rows.y),
            weights: Cow::Borrowed(&rows.weights),
            counts: Cow::Borrowed(&rows.counts),
            cluster_labels: Cow::Borrowed(&rows.clusters),
        }
    }

    pub fn restore(self, column_count: usize) -> Result<OwnedData, Error> {
        let rows = OwnedData {
            x: self.features.into_owned(),
            y: self.responses.into_owned(),
            weights: self.weights.into_owned(),
            counts: self.counts.into_owned(),
            clusters: self.cluster_labels.into_owned(),
            ..OwnedData::new(column_count)
        };
        rows.validate(column_count)?;
        Ok(rows)
    }
}

/// The weighted mean and variance of each column.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct MomentsRecord<'a> {
    pub means: Cow<'a, [f64]>,
    pub variances: Cow<'a, [f64]>,
}

impl<'a> MomentsRecord<'a> {
    pub fn new(moments: &'a Moments) -> Self {
        Self { means: Cow::Borrowed(&moments.mean), variances: Cow::Borrowed(&moments.variance) }
    }

    pub fn restore(self, column_count: usize) -> Result<Moments, Error> {
        Ok(Moments {
            mean: restore_array("means", self.means, column_count)?,
            variance: restore_array("variances", self.variances, column_count)?,
        })
    }
}

/// The values of the array `field`, which must have the `expected_length`.
pub(super) fn restore_array<T: Clone>(
    field: &str,
    values: Cow<'_, [T]>,
    expected_length: usize,
) -> Result<Vec<T>, Error> {
    let length = values.len();
    ensure_record!(
        length == expected_length,
        "`{field}` has length {length}, expected {expected_length}"
    );
    Ok(values.into_owned())
}
