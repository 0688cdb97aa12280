//! Integration tests of `problems::regression`.

mod collinearity;
mod convex;
mod datasets;
mod inference;
mod layouts;
mod one_pass;
mod oracle;
mod outliers;
mod proximal_step;
mod records;
mod selection;
mod stream_checkpoint;
mod synthetic;
mod tall_data;
mod tracking;
mod validation;
