//! The interface of a file format. To add one, write an `open` function that detects it and returns
//! an [`OpenedFormat`], and call that function from `detect_format` in `table.rs`.

use std::collections::BTreeMap;

use super::error::ParseError;
use super::input::Input;
use super::plan::Columns;
use super::selection::DataType;
use super::sink::Sink;
use super::warning::Warning;

/// A format's parser, and the metadata that opening the table produced.
pub struct OpenedFormat {
    pub format: Box<dyn Format>,
    pub columns: Columns,
    /// The index of the first feature, if the format numbers its features.
    pub first_index: Option<usize>,
    /// Whether rows list only their nonzero cells.
    pub is_sparse: bool,
    /// Whether totals and notes may follow the data.
    pub allows_footer: bool,
    /// The exact or estimated row count; 0 if it is unknown.
    pub estimated_row_count: u64,
    /// The number of lines that opening consumed.
    pub consumed_line_count: u64,
    pub warnings: Vec<Warning>,
}

impl OpenedFormat {
    /// A dense table of numeric columns.
    pub fn new(
        format: impl Format + 'static,
        names: Vec<String>,
        estimated_row_count: u64,
    ) -> Self {
        let types = vec![DataType::Numbers; names.len()];
        Self {
            format: Box::new(format),
            columns: Columns { names, types, units: BTreeMap::new(), default_target: None },
            first_index: None,
            is_sparse: false,
            allows_footer: false,
            estimated_row_count,
            consumed_line_count: 0,
            warnings: Vec::new(),
        }
    }
}

/// Consecutive complete rows, which can be parsed independently of the rest of the file.
#[derive(Default)]
pub struct Chunk {
    pub bytes: Vec<u8>,
    /// The offset of the chunk in the input.
    pub offset: u64,
    /// Whether the chunk is the last line of the input, and has no line terminator.
    pub is_unterminated: bool,
}

pub enum ChunkStatus {
    /// The chunk contains the next rows.
    Ready,
    /// A pipe has not yet sent a complete row.
    Pending,
    EndOfInput,
}

pub trait Format: Send + Sync {
    /// Takes the next chunk from `input`. This runs sequentially, so it should do little work.
    fn read_chunk(&self, input: &mut Input, chunk: &mut Chunk) -> Result<ChunkStatus, ParseError>;

    /// Passes each row of `chunk`, valid or not, to `sink`, and returns the number of lines (or array
    /// rows) in the chunk. Locations are relative to the chunk. This runs on many threads at once.
    fn parse_chunk(&self, chunk: &mut Chunk, sink: &mut Sink) -> Result<u64, ParseError>;
}
