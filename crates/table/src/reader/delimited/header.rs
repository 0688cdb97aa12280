//! Separates the header, titles and units at the top of a sample from the data below them.

use std::collections::HashSet;
use std::ops::Range;

use super::column_stats::{ColumnStats, collect_stats};
use super::commented_header::{CommentedHeader, find_commented_header, is_unit_line};
use super::non_data::has_hash_label;
use super::numeric_header::{self, NumericLine};
use super::pandas;
use super::sample::{ClassifiedLine, TextSample};
use super::splitter::{Splitter, WHITESPACE, decode_cell};
use crate::reader::lines::Line;
use crate::reader::message::quote_text;
use crate::reader::number::{CellClass, InferredMark, parse_cell};
use crate::reader::warning::Warning;

/// The maximum number of rows that are searched for a header or for row labels. It bounds the cost.
const MAX_SEARCHED_ROWS: usize = 1000;
/// The maximum number of lines of units or further names, above or below the main header line.
const MAX_EXTRA_HEADER_LINES: usize = 3;
/// With fewer rows, unsorted integers are too often distinct by chance to be row labels. Empirical.
const MIN_UNSORTED_LABELS: usize = 5;

pub struct Header<'a> {
    /// The column names, if the table has a header.
    pub names: Option<Vec<String>>,
    /// The number of leading columns that contain row labels.
    pub label_column_count: usize,
    /// The last line above the data.
    pub last_line: Option<Line<'a>>,
    /// The index of the first data row among the sample's rows.
    pub first_data_row: usize,
    pub warnings: Vec<Warning>,
}

/// A header of one or more uncommented lines.
struct HeaderLines {
    names: Vec<String>,
    label_column_count: usize,
    /// The rows that the names come from.
    name_rows: Range<usize>,
    first_data_row: usize,
}

/// Finds the header of `sample`. `has_header` overrides the inference of whether there is one.
pub fn find_header<'a>(sample: &TextSample<'a>, has_header: Option<bool>) -> Header<'a> {
    let detector = HeaderDetector::new(sample);
    let rows = &sample.rows;
    let certain_row = detector.find_first_certain_row();
    let title_count =
        (0..certain_row).find(|&index| !detector.is_title(&rows[index])).unwrap_or(certain_row);
    let header_row = match has_header {
        Some(false) => None,
        Some(true) => detector
            .find_header_row(certain_row)
            .or((title_count < rows.len()).then_some(title_count)),
        None => detector.find_header_row(certain_row),
    };

    let mut warnings = Vec::new();
    if has_header.is_none() {
        warnings.extend(detector.report_numeric_line(header_row, title_count));
    }
    let lines = header_row.map(|index| detector.parse_header_lines(index));
    let commented = match (&lines, header_row) {
        // A header of units may be the second line of a commented header.
        (Some(lines), Some(index)) if is_unit_line(&lines.names) => {
            find_commented_header(sample, rows[index].line.number).filter(|commented| {
                !is_unit_line(&commented.names) && lines.label_column_count == 0
            })
        }
        (None, _) if has_header != Some(false) => {
            rows.get(title_count).and_then(|row| find_commented_header(sample, row.line.number))
        }
        _ => None,
    };
    let first_data_row = lines.as_ref().map_or(title_count, |lines| lines.first_data_row);
    let label_column_count = lines.as_ref().map_or(0, |lines| lines.label_column_count);
    let (names, name_rows, mut skipped_lines) = match (commented, lines) {
        (Some(CommentedHeader { names, unit_lines }), _) => (Some(names), 0..0, unit_lines),
        (None, Some(lines)) => (Some(lines.names), lines.name_rows, Vec::new()),
        (None, None) => (None, 0..0, Vec::new()),
    };

    let skipped_rows = (0..first_data_row).filter(|index| !name_rows.contains(index));
    skipped_lines.extend(skipped_rows.map(|index| rows[index].line));
    if let Some(first) = skipped_lines.iter().min_by_key(|line| line.number) {
        warnings.push(Warning::SkippedPreamble {
            line_count: skipped_lines.len(),
            first_line: first.number,
            text: quote_text(first.text),
        });
    }
    // Without a header, a comment such as `# seed, 5` above a numeric column cannot be a row.
    let is_preamble = |line: &&Line| {
        header_row.is_none()
            && rows.get(first_data_row).is_some_and(|first| line.number < first.line.number)
            && (names.is_some() || (detector.is_numeric[0] && !has_hash_label(line.text)))
    };
    let last_comment = sample.comments.iter().rfind(is_preamble).copied();
    let last_row = rows[..first_data_row].last().map(|row| row.line);
    let last_line = last_row.into_iter().chain(last_comment).max_by_key(|line| line.number);
    Header { names, label_column_count, last_line, first_data_row, warnings }
}

struct HeaderDetector<'s, 'a> {
    sample: &'s TextSample<'a>,
    /// Whether each column is mostly numbers. All are true if no column is.
    is_numeric: Vec<bool>,
    has_numeric_column: bool,
}

impl<'s, 'a> HeaderDetector<'s, 'a> {
    fn new(sample: &'s TextSample<'a>) -> Self {
        let is_data = |row: &&ClassifiedLine| {
            row.cells.len() == sample.column_count && row.number_count() > 0
        };
        let data_rows = sample.rows.iter().filter(is_data).map(|row| &row.cells[..]);
        let columns = collect_stats(data_rows, sample.column_count);
        let has_numeric_column = columns.iter().any(ColumnStats::is_mostly_numeric);
        let is_numeric =
            columns.iter().map(|stats| stats.is_mostly_numeric() || !has_numeric_column);
        Self { sample, is_numeric: is_numeric.collect(), has_numeric_column }
    }

    /// Warns if a line of numbers became the header, or if row `first_row` could have.
    fn report_numeric_line(&self, header_row: Option<usize>, first_row: usize) -> Option<Warning> {
        let rows = &self.sample.rows;
        match header_row.map(|index| &rows[index]) {
            Some(row) => (row.number_count() > 0 && row.cells[0] != CellClass::Empty)
                .then_some(Warning::NumbersAsHeader(row.line.number)),
            None => (self.classify_numeric_line(first_row) == NumericLine::Ambiguous)
                .then(|| Warning::NumbersAsData(rows[first_row].line.number)),
        }
    }

    /// Reads the header at `header_row`, with the levels and units above and below it.
    fn parse_header_lines(&self, header_row: usize) -> HeaderLines {
        let rows = &self.sample.rows;
        let mut names = self.split_names(&rows[header_row]);
        if self.omits_label_name(&rows[header_row]) {
            names.insert(0, String::new());
        }
        let unnamed_count = pandas::count_unnamed_columns(&names);
        // pandas fills every cell of each header level, except in the label columns.
        let is_level = |row: &ClassifiedLine| {
            row.cells.len() == names.len()
                && !row.cells[unnamed_count..].contains(&CellClass::Empty)
        };
        let is_index_names = |row: &ClassifiedLine| self.is_index_name_row(row, header_row);
        let has_labels =
            unnamed_count > 0 && rows.last().is_some_and(|row| row.cells[0] != CellClass::Empty);
        let is_lower_line = |row: &&ClassifiedLine| {
            let is_unlabeled_level =
                has_labels && is_level(row) && row.cells[0] == CellClass::Empty;
            (self.is_unit_row(row) || is_unlabeled_level) && (is_level(row) || !is_index_names(row))
        };
        let lower_lines = rows[header_row + 1..].iter().take(MAX_EXTRA_HEADER_LINES);
        let mut end = header_row + 1 + lower_lines.take_while(is_lower_line).count();
        // A level of numeric names, as in a pivot table, is recognized only by the row below it.
        if let [row, next_row, ..] = &rows[end..]
            && unnamed_count > 0
            && pandas::has_duplicates(&names)
            && is_level(row)
        {
            let has_fraction =
                |row| self.parse_values(row).iter().any(|value| value.fract() != 0.0);
            let is_numeric_level =
                end == header_row + 1 && !has_fraction(row) && has_fraction(next_row);
            end += usize::from(is_numeric_level || is_index_names(next_row));
        }
        let is_upper_level = |&index: &usize| {
            rows[index].is_directly_above(&rows[index + 1]) && is_level(&rows[index])
        };
        let upper_levels = (0..header_row).rev().take_while(is_upper_level);
        let start = upper_levels.take(MAX_EXTRA_HEADER_LINES).last().unwrap_or(header_row);

        let is_multiline = end - start > 1;
        let mut lines = HeaderLines {
            names,
            label_column_count: unnamed_count,
            name_rows: header_row..header_row + 1,
            first_data_row: end,
        };
        let has_duplicates = |row| pandas::has_duplicates(&self.split_names(row));
        if is_multiline && rows[start..=header_row].iter().any(has_duplicates) {
            let levels: Vec<_> = rows[start..end].iter().map(|row| self.split_names(row)).collect();
            let labels =
                rows[end..].iter().take(MAX_SEARCHED_ROWS).map(|row| self.get_first_cell(row));
            let has_range_index = labels.zip(0..).all(|(label, index)| label.parse() == Ok(index));
            lines.names = pandas::join_levels(&levels);
            lines.name_rows = start..end;
            lines.label_column_count = unnamed_count.max(usize::from(has_range_index));
        }
        // Below a header of several levels, pandas writes the index names on a separate line.
        if is_multiline && rows.get(end).is_some_and(is_index_names) {
            lines.label_column_count = rows[end].trimmed_len();
            lines.first_data_row += 1;
        }
        lines
    }

    /// Whether `row` has only leading text cells, below a header that may have label columns.
    fn is_index_name_row(&self, row: &ClassifiedLine, header_row: usize) -> bool {
        let header = &self.sample.rows[header_row];
        let may_have_labels = header.cells[0] == CellClass::Empty
            || pandas::has_duplicates(&self.split_names(header));
        may_have_labels
            && row.trimmed_len() < row.cells.len()
            && row.cells[..row.trimmed_len()].iter().all(|&cell| cell == CellClass::Text)
    }

    /// The number of text cells that `row` has in numeric columns.
    fn count_misplaced_text(&self, row: &ClassifiedLine) -> usize {
        let cells = row.cells.iter().zip(&self.is_numeric);
        cells.filter(|&(&cell, &is_numeric)| is_numeric && cell == CellClass::Text).count()
    }

    /// The first row that cannot be a title, not even one like `Year,2024,,`. The header is at or
    /// above it. It is the row count if there is none.
    fn find_first_certain_row(&self) -> usize {
        let rows = &self.sample.rows;
        let find_row = |min_number_count: usize| {
            rows.iter().position(|row| {
                row.cells.len() >= self.sample.column_count
                    && row.number_count() >= min_number_count
                    && self.count_misplaced_text(row) == 0
            })
        };
        let numeric_column_count = self.is_numeric.iter().filter(|&&is_numeric| is_numeric).count();
        find_row(numeric_column_count.min(2)).or_else(|| find_row(1)).unwrap_or(rows.len())
    }

    /// Whether a `row` above the first certain row is a title, in a table without a header.
    fn is_title(&self, row: &ClassifiedLine) -> bool {
        let is_full =
            row.cells.len() == self.sample.column_count && !row.cells.contains(&CellClass::Empty);
        match row.number_count() {
            _ if !row.cells.contains(&CellClass::Text) => false,
            0 => !(is_full && self.count_misplaced_text(row) == 0),
            1 => !is_full && row.cells[0] == CellClass::Text,
            number_count => {
                self.sample.separator == WHITESPACE
                    && !is_full
                    && 2 * number_count <= row.cells.len()
            }
        }
    }

    /// Whether a `row` below the header contains units, or a rule of dashes.
    fn is_unit_row(&self, row: &ClassifiedLine) -> bool {
        let misplaced_count = self.count_misplaced_text(row);
        let text_count = row.cells.iter().filter(|&&cell| cell == CellClass::Text).count();
        let starts_with_digit = |cell: &String| cell.starts_with(|c: char| c.is_ascii_digit());
        self.has_numeric_column
            && row.number_count() == 0
            && (misplaced_count > 1
                || (misplaced_count == 1 && text_count == 1 && row.cells.len() > 1))
            && !self.split_names(row).iter().any(starts_with_digit)
    }

    /// The row, at or above `certain_row`, that has the most distinct names.
    fn find_header_row(&self, certain_row: usize) -> Option<usize> {
        let TextSample { rows, separator, column_count, .. } = self.sample;
        let is_name = |name: &String| {
            !name.is_empty() && !name.starts_with(['(', '[', '-']) && !name.ends_with(':')
        };
        // Of two adjacent candidates, the first is the header and the second has units. The second
        // is preferred where any title could have the shape of a header.
        let prefers_lower =
            (*separator == WHITESPACE || *column_count == 1) && self.has_numeric_column;
        let rank_row = |&index: &usize| {
            let row = &rows[index];
            let names: HashSet<_> = self.split_names(row).into_iter().filter(is_name).collect();
            let is_contiguous = index == certain_row
                || rows[certain_row - 1].line.number
                    <= row.line.number + (certain_row - 1 - index) as u64;
            let priority = if prefers_lower { index } else { certain_row - index };
            (row.number_count() == 0 || index == certain_row, names.len(), is_contiguous, priority)
        };
        let searched_count = rows.len().min(certain_row + 1).min(MAX_SEARCHED_ROWS);
        let candidates = (0..searched_count).filter(|&index| self.could_be_header(index));
        candidates.max_by_key(rank_row).or_else(|| {
            // Names of another cell count directly above the data are still the header, so that the
            // mismatch is reported.
            let index = certain_row.checked_sub(1)?;
            let row = &rows[index];
            let is_adjacent = row.is_directly_above(rows.get(certain_row)?);
            let is_names =
                row.cells.len() > 1 && row.cells.iter().all(|&cell| cell == CellClass::Text);
            (is_adjacent && is_names && *separator != WHITESPACE).then_some(index)
        })
    }

    fn could_be_header(&self, index: usize) -> bool {
        let row = &self.sample.rows[index];
        if !self.has_header_shape(row) {
            return false;
        }
        let text_count = self.count_misplaced_text(row);
        let values = self.parse_values(row);
        if text_count > values.len() {
            true
        } else if text_count > 0 {
            let is_word = |(name, &is_numeric): (&String, &bool)| {
                is_numeric
                    && name.starts_with(char::is_alphabetic)
                    && !name.ends_with(char::is_numeric)
            };
            numeric_header::could_be_names(&values)
                && self.split_names(row).iter().zip(&self.is_numeric).any(is_word)
        } else {
            let unnamed_count =
                row.cells.iter().take_while(|&&cell| cell == CellClass::Empty).count();
            let has_pandas_shape =
                unnamed_count > 0 && values.len() + unnamed_count == row.cells.len();
            (has_pandas_shape && numeric_header::is_index_range(&values))
                || self.classify_numeric_line(index) == NumericLine::Header
        }
    }

    /// Whether `row` has a cell for each column, and more nonempty cells than a padded title.
    fn has_header_shape(&self, row: &ClassifiedLine) -> bool {
        let column_count = self.sample.column_count;
        if self.omits_label_name(row) {
            return true;
        }
        if self.sample.separator == WHITESPACE {
            return self.split_names(row).len() == column_count;
        }
        let name_count = row.cells.iter().filter(|&&cell| cell != CellClass::Empty).count();
        let is_padded_title = 2 * name_count < column_count.min(4)
            || (row.trimmed_len() == 1 && self.is_numeric[1..].contains(&true));
        // Either the header or the rows may have a trailing separator.
        row.trimmed_len() <= column_count && row.cells.len() + 1 >= column_count && !is_padded_title
    }

    fn classify_numeric_line(&self, index: usize) -> NumericLine {
        let get_values =
            |index| self.sample.rows.get(index).map_or(Vec::new(), |row| self.parse_values(row));
        numeric_header::classify_line(&get_values(index), &get_values(index + 1))
    }

    /// Whether `header` is one cell short because R and pandas write no name above the row labels.
    /// As in R, the labels need only be distinct.
    fn omits_label_name(&self, header: &ClassifiedLine) -> bool {
        let TextSample { rows, column_count, separator, .. } = self.sample;
        let later_rows = &rows[rows.partition_point(|row| row.line.number <= header.line.number)..];
        let is_full = |row: &&ClassifiedLine| row.cells.len() == *column_count;
        if header.cells.len() + 1 != *column_count
            || !later_rows
                .first()
                .is_some_and(|next| header.is_directly_above(next) && is_full(&next))
        {
            return false;
        }
        let data_rows: Vec<_> = later_rows.iter().filter(is_full).take(MAX_SEARCHED_ROWS).collect();
        let labels: Vec<String> = data_rows.iter().map(|row| self.get_first_cell(row)).collect();
        let is_quoted = |row: &&ClassifiedLine| row.line.text.trim_ascii_start().starts_with(b"\"");
        let integers: Option<Vec<i64>> = labels.iter().map(|label| label.parse().ok()).collect();
        // With commas as separators, an extra cell may also come from an unquoted decimal comma.
        let accepts_unsorted = *separator != b',' || data_rows.len() >= MIN_UNSORTED_LABELS;
        let are_labels = match integers {
            _ if data_rows.iter().all(is_quoted) => true,
            Some(integers) => accepts_unsorted || integers.is_sorted(),
            // R labels a second copy of row 15 as `15.1`.
            None => data_rows
                .iter()
                .any(|row| matches!(row.cells[0], CellClass::Text | CellClass::Integer)),
        };
        are_labels
            && !pandas::has_duplicates(&labels)
            && data_rows.iter().any(|row| row.trimmed_len() == *column_count)
    }

    fn split_names(&self, row: &ClassifiedLine) -> Vec<String> {
        self.sample.split_names(row.line.text)
    }

    fn get_first_cell(&self, row: &ClassifiedLine) -> String {
        decode_cell(Splitter::new(self.sample.separator).split_first(row.line.text).0)
    }

    /// The values of the cells of `row` that are numbers.
    fn parse_values(&self, row: &ClassifiedLine) -> Vec<f64> {
        let parse_value = |cell: &[u8]| {
            parse_cell(cell, InferredMark::LikelyPoint).ok().filter(|value| !value.is_nan())
        };
        Splitter::new(self.sample.separator)
            .map_cells(row.line.text, parse_value)
            .flatten()
            .collect()
    }
}
