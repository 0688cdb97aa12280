//! Delimited text. The layout is inferred once from a sample, and then applied to every row.

mod column_stats;
mod commented_header;
mod header;
mod layout;
mod non_data;
mod numeric_header;
mod pandas;
mod parse;
mod sample;
mod separator;
mod splitter;
mod units;

pub use layout::open;
