//! The top level of a regression stream's record in format 3.
//!
//! A record borrows the stream's arrays when it is written, and owns them when it is read. Its `restore`
//! method validates everything that could cause a panic later.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::one_pass::OnePassRecord;
use super::rows::RowsRecord;
use super::tracking::TrackerRecord;
use crate::Error;
use crate::checkpoint::version::Format;
use crate::regression::online::estimator::StreamMethod;
use crate::regression::{OnlineRegression, Regression};

#[derive(Serialize, Deserialize)]
pub(super) struct StreamRecord<'a> {
    #[serde(skip_deserializing)]
    pub format: Format,
    pub settings: Cow<'a, Regression>,
    pub column_count: usize,
    /// Includes the pending rows.
    pub row_count: u64,
    /// The rows of the incomplete batch.
    pub pending_rows: RowsRecord<'a>,
    pub method: MethodRecord<'a>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum MethodRecord<'a> {
    OnePass(Box<OnePassRecord<'a>>),
    TrackingWarmUp,
    Tracking(Box<TrackerRecord<'a>>),
}

impl<'a> StreamRecord<'a> {
    pub fn new(stream: &'a OnlineRegression) -> Self {
        let method = match &stream.method {
            StreamMethod::OnePass(stream) => {
                MethodRecord::OnePass(Box::new(OnePassRecord::new(stream)))
            }
            StreamMethod::TrackingWarmUp => MethodRecord::TrackingWarmUp,
            StreamMethod::Tracking(tracker) => {
                MethodRecord::Tracking(Box::new(TrackerRecord::new(tracker)))
            }
        };
        Self {
            format: Format,
            settings: Cow::Borrowed(&stream.settings),
            column_count: stream.column_count,
            row_count: stream.row_count,
            pending_rows: RowsRecord::new(&stream.pending_rows),
            method,
        }
    }

    pub fn restore(self) -> Result<OnlineRegression, Error> {
        let column_count = self.column_count;
        self.settings.check(column_count)?;
        let method = match self.method {
            MethodRecord::OnePass(record) => {
                StreamMethod::OnePass(Box::new(record.restore(column_count)?))
            }
            MethodRecord::TrackingWarmUp => StreamMethod::TrackingWarmUp,
            MethodRecord::Tracking(record) => {
                StreamMethod::Tracking(Box::new(record.restore(column_count)?))
            }
        };
        Ok(OnlineRegression {
            settings: self.settings.into_owned(),
            column_count,
            row_count: self.row_count,
            pending_rows: self.pending_rows.restore(column_count)?,
            method,
        })
    }
}
