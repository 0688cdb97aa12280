//! The one-pass fit to all rows of a stream: the in-memory fit on a calibrated priority sample.

mod calibration;
mod drift;
mod importance;
mod priority_sample;
mod residuals;
mod running_fit;
mod stream;
mod weighted_sample;

pub(crate) use importance::ImportanceModel;
pub(crate) use priority_sample::{PrioritySample, SampledRows};
pub(crate) use running_fit::RunningFit;
pub(crate) use stream::OnePassStream;
