//! The crate's error type, and the argument checks that return it.

/// The error of a fit, a prediction or deserialization. Rows and columns are numbered from 1.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The data has no rows, or all weights are zero.
    #[error("there are no rows to fit: at least one row must have a weight above zero")]
    NoRows,
    /// The number of values is not a multiple of the number of columns.
    #[error(
        "{value_count} values do not form complete rows of {column_count} columns: check the column count"
    )]
    Shape {
        /// The number of values.
        value_count: usize,
        /// The number of columns.
        column_count: usize,
    },
    /// An argument's length does not match the other arguments.
    #[error("expected {expected} {elements} but got {actual}: the lengths must match")]
    Length {
        /// The kind of element, in the plural.
        elements: &'static str,
        /// The length that the other arguments imply.
        expected: usize,
        /// The length that was passed.
        actual: usize,
    },
    /// A feature is NaN or infinite.
    #[error("row {row}, column {column} is {value}: remove the row or impute a finite value")]
    NotFinite {
        /// The row of the value.
        row: usize,
        /// The column of the value.
        column: usize,
        /// The invalid value.
        value: f64,
    },
    /// A row's response, weight or count is out of range.
    #[error("the {field} of row {row} is {}: it must be {requirement}", format_number(*.value))]
    Row {
        /// `"response"`, `"weight"` or `"count"`.
        field: &'static str,
        /// The row of the value.
        row: usize,
        /// The invalid value.
        value: f64,
        /// The valid range.
        requirement: &'static str,
    },
    /// A setting is out of range.
    #[error("{name} is {}: it must be {requirement}", format_number(*.value))]
    Setting {
        /// The name of the setting.
        name: &'static str,
        /// The invalid value.
        value: f64,
        /// The valid range.
        requirement: &'static str,
    },
    /// The number of principal components exceeds the number of rows or columns.
    #[error(
        "cannot find {component_count} components, since the number of {dimension} is \
         {max_component_count}: ask for at most {max_component_count}"
    )]
    Components {
        /// The requested number of components.
        component_count: usize,
        /// The number of rows or columns.
        max_component_count: usize,
        /// `"rows"` or `"columns"`.
        dimension: &'static str,
    },
    /// A column's variance would overflow or underflow.
    #[error("column {column} {violation}: rescale it")]
    Magnitude {
        /// The column.
        column: usize,
        /// The limit that the column violates.
        violation: &'static str,
    },
    /// A value of the fitted model is outside the range of `f64`.
    #[error("{quantity} overflows: rescale the response or the columns")]
    Overflow {
        /// The name of the value.
        quantity: &'static str,
    },
    /// The row offsets or column indices of a sparse matrix are inconsistent.
    #[error("row {row} of the sparse matrix {violation}")]
    Pattern {
        /// The first invalid row.
        row: usize,
        /// The requirement that the row violates.
        violation: &'static str,
    },
    /// The workspace would exceed the available memory.
    #[error("insufficient memory: about {:.2} GB is required; {remedy}", *bytes as f64 / 1e9)]
    Memory {
        /// The size of the workspace.
        bytes: usize,
        /// How to reduce that size.
        remedy: &'static str,
    },
    /// An eigendecomposition or a singular value decomposition failed.
    #[error("a matrix decomposition did not converge: check the data for extreme values")]
    Decomposition,
    /// The `dca-core` solver failed.
    #[error(transparent)]
    Core(#[from] dca_core::Error),
    /// A deserialised model or checkpoint violates an invariant. The text names the field, its value
    /// and the requirement, as in "reservoir weight -1 at index 7 must be positive".
    #[error("invalid checkpoint or model: {0}; restore it from a backup or fit again")]
    InvalidRecord(String),
}

/// Formats very large and very small values with an exponent, and integers without `.0`.
fn format_number(value: f64) -> String {
    format!("{value:?}").trim_end_matches(".0").to_owned()
}

/// Returns [`Error::InvalidRecord`] with a formatted message unless the condition is true. Write the
/// condition so that NaN fails it.
macro_rules! ensure_record {
    ($condition:expr, $($message:tt)+) => {
        match $condition {
            true => {}
            false => return Err($crate::Error::InvalidRecord(format!($($message)+))),
        }
    };
}
pub(crate) use ensure_record;

/// Returns [`Error::Setting`] unless `is_valid`. Write the condition so that NaN fails it.
pub(crate) fn require_setting(
    is_valid: bool,
    name: &'static str,
    value: f64,
    requirement: &'static str,
) -> Result<(), Error> {
    if is_valid { Ok(()) } else { Err(Error::Setting { name, value, requirement }) }
}

/// Returns [`Error::Length`] unless `actual` equals `expected`.
pub(crate) fn require_length(
    elements: &'static str,
    expected: usize,
    actual: usize,
) -> Result<(), Error> {
    if expected == actual { Ok(()) } else { Err(Error::Length { elements, expected, actual }) }
}
