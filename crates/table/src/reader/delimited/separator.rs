//! Chooses the separator under which the most digits of a sample belong to numbers.

use std::borrow::Cow;
use std::collections::BTreeMap;

use memchr::{memchr, memchr2};

use super::splitter::{Splitter, WHITESPACE};
use super::units::parse_with_unit;
use crate::reader::lines::{Lines, find_closing_quote};
use crate::reader::number::{CellClass, classify_cell};
use crate::reader::options::MAX_COLUMNS;

/// The candidate separators. An earlier one wins a tie.
const SEPARATORS: [u8; 5] = [b',', b'\t', b';', b'|', WHITESPACE];
/// The maximum number of evenly spaced lines that are scored. It bounds the cost of detection.
const MAX_SCORED_LINES: usize = 64;

pub type CommentPredicate = fn(&[u8]) -> bool;

/// A separator, and the cell count of a typical row under it.
#[derive(Clone, Copy)]
pub struct Dialect {
    pub separator: u8,
    pub column_count: usize,
}

/// The score of a separator on the rows of one cell count. Later fields only break ties.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Score {
    /// The digits that belong to numbers.
    digit_count: usize,
    /// The same, in rows where splitting at whitespace leaves another separator inside a text cell,
    /// as in `Flat 12 b,5`.
    weak_digit_count: usize,
    row_count: usize,
    /// The rows where commas leave no space inside a number: `0,5 100,0` is two numbers, not three.
    unspaced_row_count: usize,
}

/// The best dialect for `sample`, or `None` if it has a single column under every separator.
pub fn detect_dialect(sample: &[u8], is_comment: CommentPredicate) -> Option<Dialect> {
    let masked = remove_quoted_separators(sample, is_comment);
    let lines: Vec<&[u8]> = Lines::new(&masked, None)
        .map(|line| line.text)
        .filter(|line| !line.trim_ascii().is_empty() && !is_comment(line))
        .collect();
    let stride = lines.len() / MAX_SCORED_LINES + 1;
    let scored_lines: Vec<&[u8]> = lines.into_iter().step_by(stride).collect();
    // `max_by_key` returns the last maximum.
    let candidates =
        SEPARATORS.iter().rev().filter_map(|&separator| score_separator(&scored_lines, separator));
    candidates.max_by_key(|&(_, score)| score).map(|(dialect, _)| dialect)
}

/// Removes the candidate separators and line breaks inside quoted cells, so that no candidate can
/// score by splitting one. A quote opens or closes a cell only next to a separator or a line break.
fn remove_quoted_separators(sample: &[u8], is_comment: CommentPredicate) -> Cow<'_, [u8]> {
    if memchr(b'"', sample).is_none() {
        return Cow::Borrowed(sample);
    }
    let is_line_break = |byte: &u8| matches!(byte, b'\n' | b'\r');
    let is_boundary = |byte: &u8| SEPARATORS.contains(byte) || is_line_break(byte);
    let mut masked = Vec::with_capacity(sample.len());
    let mut rest = sample;
    while let [byte, tail @ ..] = rest {
        if masked.last().is_none_or(is_line_break)
            && let line = &rest[..memchr2(b'\n', b'\r', rest).unwrap_or(rest.len())]
            && is_comment(line)
        {
            rest = &rest[line.len()..];
        } else if *byte == b'"'
            && masked.last().is_none_or(is_boundary)
            && let Some(length) = find_closing_quote(tail)
            && tail.get(length + 1).is_none_or(is_boundary)
        {
            let (quoted_cell, after_cell) = rest.split_at(length + 2);
            masked.extend(quoted_cell.iter().filter(|byte| !is_boundary(byte)));
            rest = after_cell;
        } else {
            masked.push(*byte);
            rest = tail;
        }
    }
    Cow::Owned(masked)
}

/// Scores `separator` on the rows of its best cell count, unless that count is 1.
fn score_separator(lines: &[&[u8]], separator: u8) -> Option<(Dialect, Score)> {
    let mut splitter = Splitter::new(separator);
    let mut scores_by_cell_count: BTreeMap<usize, Score> = BTreeMap::new();
    for line in lines {
        let has_tab = line.contains(&b'\t');
        let mut digit_count = 0;
        let mut has_other_separator = false;
        let score_cell = |cell: &[u8]| {
            if classify_cell(cell) != CellClass::Text || parse_with_unit(cell).is_some() {
                digit_count += cell.iter().filter(|byte| byte.is_ascii_digit()).count();
            } else {
                has_other_separator |= has_tab || cell.iter().any(|byte| b",;|".contains(byte));
            }
        };
        let cell_count = splitter.map_cells(line, score_cell).take(MAX_COLUMNS + 2).count();
        let score = scores_by_cell_count.entry(cell_count).or_default();
        if separator == WHITESPACE && has_other_separator {
            score.weak_digit_count += digit_count;
        } else {
            score.digit_count += digit_count;
        }
        score.row_count += 1;
        let has_spaced_digits = line
            .array_windows()
            .any(|&[a, space, b]| space == b' ' && a.is_ascii_digit() && b.is_ascii_digit());
        score.unspaced_row_count += usize::from(separator != b',' || !has_spaced_digits);
    }
    let (column_count, score) = scores_by_cell_count
        .into_iter()
        .max_by_key(|(_, score)| (score.digit_count + score.weak_digit_count, score.row_count))?;
    (column_count > 1).then_some((Dialect { separator, column_count }, score))
}
