//! The columns and rows that the caller requests.

/// The part of a table to read. By default, every numeric column is a feature.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// The columns of the feature matrix.
    pub features: Features,
    /// Whether text and Boolean columns are features too.
    pub include_text: bool,
    /// Columns to read as another type than the inferred one.
    pub type_overrides: Vec<(usize, DataType)>,
    /// The response column.
    pub target: Option<usize>,
    /// The weight column. A negative weight is an error.
    pub weight: Option<usize>,
    /// The column of cluster labels, which are text or numbers. A row that has a response and no
    /// label is an error.
    pub cluster: Option<usize>,
    /// Columns whose cells are also returned unparsed, whatever their other role.
    pub raw_columns: Vec<usize>,
    /// Keeps rows of totals, and the blank lines of a one-column table, so that predictions align
    /// with the rows of the file.
    pub preserve_alignment: bool,
    /// A feature or weight with a larger absolute value is an error.
    pub max_magnitude: Option<f64>,
    /// The number of data rows to skip, as
    /// [`consumed_row_count`](super::BlockReader::consumed_row_count) counts them.
    pub skip_rows: u64,
    /// Skips and counts invalid rows instead of returning an error.
    pub skip_bad_rows: bool,
}

/// The feature columns of a [`Selection`]. The cells of excluded columns are not validated.
#[derive(Clone, Debug)]
pub enum Features {
    /// Every usable column in file order, except these and the target, weight and cluster columns.
    AllExcept(Vec<usize>),
    /// Exactly these columns, in this order. The list may be empty.
    Only(Vec<usize>),
}

impl Default for Features {
    fn default() -> Self {
        Self::AllExcept(Vec::new())
    }
}

/// The inferred type of a column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DataType {
    /// Numbers. A few cells may be text, and their rows are then invalid.
    Numbers,
    /// `true` and `false`, which are read as 1 and 0.
    Booleans,
    /// Text, some of which may look like numbers.
    Text,
    /// Numbers mixed with flags, units or placeholders, such as `3.5 p`, `<0.1` or `-`. A selection
    /// that includes text reads it as text. Any other reads it as numbers, so that its first
    /// annotated cell is an error instead of the column being excluded.
    AnnotatedNumbers,
    /// No values in the rows that were examined.
    Empty,
    /// The row labels that pandas and R write.
    RowLabels,
}
