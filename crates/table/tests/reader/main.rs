//! The reader's integration tests, in one target so that they link once.

mod annotations;
mod formats;
mod properties;
mod record;
mod streaming;
mod support;
