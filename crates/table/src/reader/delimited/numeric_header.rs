//! Distinguishes numeric column names (indices, years, wavelengths) from a row of data.
//!
//! The more numbers a line has, the weaker the pattern that suffices. The lengths are empirical.

/// The relative difference of two steps that still counts as even spacing, to allow for rounding.
const SPACING_RELATIVE_TOLERANCE: f64 = 0.01;

#[derive(Clone, Copy, PartialEq)]
pub enum NumericLine {
    Data,
    /// Read as data, with a warning.
    Ambiguous,
    Header,
}

/// Classifies the `values` of a table's first line, given the `next_values` of the line below it.
pub fn classify_line(values: &[f64], next_values: &[f64]) -> NumericLine {
    let is_grid = is_evenly_spaced(values) && !is_evenly_spaced(next_values);
    let are_years = values.iter().all(is_year) && !next_values.iter().any(is_year);
    let next_has_fraction = next_values.iter().any(|value| value.fract() != 0.0);
    match values.len() {
        _ if next_values.is_empty() || !is_monotonic(values) => NumericLine::Data,
        12.. if !is_monotonic(next_values) => NumericLine::Header,
        5.. if is_grid => NumericLine::Header,
        3.. if is_grid && is_index_range(values) && next_has_fraction => NumericLine::Header,
        2.. if are_years => NumericLine::Header,
        3.. if is_grid => NumericLine::Ambiguous,
        2 if is_index_range(values) => NumericLine::Ambiguous,
        _ => NumericLine::Data,
    }
}

/// Whether `values` could be names in a line whose other cells are names, as in `y,400,410`.
pub fn could_be_names(values: &[f64]) -> bool {
    match values {
        [value] => *value == 0.0 || is_year(value),
        _ if values.len() >= 5 => is_monotonic(values),
        _ => values.is_sorted_by(|a, b| a < b) && values.iter().all(|value| value.fract() == 0.0),
    }
}

/// Whether `values` is 0, 1, 2, …, which are pandas' default column names.
pub fn is_index_range(values: &[f64]) -> bool {
    values.iter().zip(0..).all(|(&value, index)| value == f64::from(index))
}

fn is_year(value: &f64) -> bool {
    (1900.0..=2100.0).contains(value) && value.fract() == 0.0
}

fn is_monotonic(values: &[f64]) -> bool {
    values.is_sorted_by(|a, b| a < b) || values.is_sorted_by(|a, b| a > b)
}

fn is_evenly_spaced(values: &[f64]) -> bool {
    values
        .array_windows()
        .all(|[a, b, c]| ((c - b) - (b - a)).abs() <= SPACING_RELATIVE_TOLERANCE * (b - a).abs())
}
