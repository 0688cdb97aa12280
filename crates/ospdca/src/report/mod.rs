//! Presents a fitted model as text, JSON, warnings and a figure.

mod context;
mod format;
mod inference;
mod json;
mod names;
mod pca;
mod quantiles;
mod regression;
mod regression_plot;
mod render;
mod warnings;

pub use context::{InputState, Report};
pub use json::mark_as_repeated;
pub use names::{format_component_names, format_quantile_name};
