//! Recognizes lines that are not data: comments, totals and notes.

use crate::reader::number::{CellClass, classify_cell};

/// The error values of spreadsheets. They start with `#`, but are cells rather than comments.
const SPREADSHEET_ERRORS: [&[u8]; 8] =
    [b"#N/A", b"#DIV/0!", b"#VALUE!", b"#REF!", b"#NAME?", b"#NUM!", b"#NULL!", b"#SPILL!"];

/// The labels that spreadsheets give to a row of totals or averages.
const TOTAL_LABELS: [&str; 13] = [
    "total",
    "totals",
    "grand total",
    "sum",
    "average",
    "mean",
    "summe",
    "gesamt",
    "gesamtergebnis",
    "mittelwert",
    "somme",
    "totale",
    "totaal",
];

/// Whether `line` starts with `#` or a Markdown fence. Below the header it may still be a row.
pub fn has_comment_prefix(line: &[u8]) -> bool {
    let line = line.trim_ascii_start();
    line.starts_with(b"```")
        || (line.starts_with(b"#")
            && !SPREADSHEET_ERRORS.iter().any(|error| line.starts_with(error)))
}

/// Whether `line` starts with a label such as `#1001`, rather than with `#` and a space.
pub fn has_hash_label(line: &[u8]) -> bool {
    let is_label_byte = |byte: &u8| byte.is_ascii_alphanumeric() || !byte.is_ascii();
    matches!(line.trim_ascii_start(), [b'#', next, ..] if is_label_byte(next))
}

/// The entry of `TOTAL_LABELS` that `cell` equals, ignoring case and a final colon.
pub fn match_total_label(cell: &[u8]) -> Option<&'static str> {
    let word = cell.strip_suffix(b":").unwrap_or(cell);
    TOTAL_LABELS.into_iter().find(|label| word.eq_ignore_ascii_case(label.as_bytes()))
}

/// Whether the only `cell` of a line is prose, rather than an invalid number or a truncated row.
pub fn is_prose(cell: &[u8]) -> bool {
    !matches!(cell, [b'0'..=b'9' | b'-' | b'+' | b'#', ..])
        && classify_cell(cell) == CellClass::Text
}
