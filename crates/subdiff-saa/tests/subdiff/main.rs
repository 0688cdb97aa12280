//! The integration tests, in one binary.

mod distance;
mod search;
mod sets;
mod study;
mod support;
mod supremum;
mod theory;
