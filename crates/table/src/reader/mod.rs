//! Readers of delimited text, LIBSVM text and `.npy` arrays.

mod block;
mod block_reader;
mod columns;
mod delimited;
mod error;
mod fast_decimal;
mod footer;
mod format;
mod gzip;
mod input;
mod libsvm;
mod lines;
mod message;
mod npy;
mod number;
mod options;
mod origin;
mod plan;
mod record;
mod selection;
mod sequence;
mod sink;
mod table;
pub(crate) mod text;
mod unsupported;
mod warning;

pub use block::{Block, Dictionary, has_nan};
pub use block_reader::BlockReader;
pub use columns::normalize_name;
pub(crate) use columns::{deduplicate_names, normalize_whitespace};
pub use error::{Error, ErrorKind};
pub use message::{
    escape_control_characters, format_count, format_excluded_columns, format_names, quote_text,
};
pub use options::{DecimalMark, Options, StreamOptions};
pub use origin::{Location, Origin};
pub use problems::memory_budget;
pub use selection::{DataType, Features, Selection};
pub use table::Table;
pub use warning::Warning;
