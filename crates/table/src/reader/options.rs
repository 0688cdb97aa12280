//! The options for opening a table, and the reader's size limits.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use encoding_rs::Encoding;

/// The maximum column count. It bounds the memory for names and per-column state.
pub(super) const MAX_COLUMNS: usize = 1_000_000;
/// The maximum length of a line. It bounds the buffer if a quote or a line never ends.
pub(super) const MAX_LINE_BYTES: usize = 64 << 20;
/// The target size of a chunk: large enough to amortize a task, and small enough to stay in cache.
pub(super) const CHUNK_BYTES: usize = 256 << 10;

/// Options for opening a table. By default, everything is inferred from the data.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Set this if the rows will be streamed. A pipe may then be slow or unbounded, and is never
    /// scanned to its end.
    pub stream: Option<StreamOptions>,
    /// Whether delimited text has a line of column names.
    pub has_header: Option<bool>,
    /// The decimal mark of delimited text.
    pub decimal_mark: Option<DecimalMark>,
    /// The encoding of text that has no byte-order mark.
    pub encoding: Option<&'static Encoding>,
    /// Additional missing-value codes. A numeric code matches by value.
    pub missing_codes: Vec<String>,
    /// The minimum number of LIBSVM features. A streamed pipe needs this or `expected_features`.
    pub min_feature_count: Option<usize>,
    /// The feature names of a saved model. A LIBSVM table has these columns even if no row does.
    pub expected_features: Vec<String>,
    /// The first LIBSVM index (0 or 1) of that model. A table that uses the other is rejected.
    pub first_index: Option<usize>,
}

/// How many lines of a streamed pipe are sampled to infer its layout.
#[derive(Clone, Debug, Default)]
pub struct StreamOptions {
    /// The number of lines to wait for, however slowly they arrive.
    pub min_sample_lines: usize,
    /// The maximum number of lines to wait for while the layout is still ambiguous.
    pub max_sample_lines: usize,
    /// Ends the wait when it is set, for example by a signal handler.
    pub stop_flag: Arc<AtomicBool>,
}

/// The mark between the integer part and the fractional part of a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecimalMark {
    /// 1,234.5
    Point,
    /// 1.234,5
    Comma,
}
