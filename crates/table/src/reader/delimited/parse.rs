//! Parses the rows of delimited text whose layout is known.

use std::collections::BTreeMap;

use super::non_data;
use super::splitter::{Splitter, WHITESPACE, trim_leading_spaces};
use super::units::strip_unit;
use crate::reader::error::{ErrorKind, ParseError};
use crate::reader::fast_decimal;
use crate::reader::format::{Chunk, ChunkStatus, Format};
use crate::reader::input::Input;
use crate::reader::lines::{self, Lines};
use crate::reader::message::quote_text;
use crate::reader::number::{self, CellClass, InferredMark, classify_cell};
use crate::reader::origin::Location;
use crate::reader::plan::Role;
use crate::reader::sink::{FooterHint, Sink};

pub struct Delimited {
    pub separator: u8,
    /// The decimal mark of each column.
    pub marks: Vec<InferredMark>,
    /// Whether each column is mostly numbers.
    pub is_numeric: Vec<bool>,
    /// The unit that follows each number of a column, by column index.
    pub units: BTreeMap<usize, String>,
}

/// A column index, and the error in its cell.
type CellError = (usize, ErrorKind);

impl Delimited {
    fn column_count(&self) -> usize {
        self.marks.len()
    }

    /// Whether `line` is a data row. A line of only separators is one if it has all the cells.
    pub fn is_data_row(&self, line: &[u8], splitter: &mut Splitter) -> bool {
        if non_data::has_comment_prefix(line) {
            return !self.is_comment(line, splitter);
        }
        !self.is_blank(line)
            || splitter.map_cells(line, |_| ()).count() >= self.column_count().max(2)
    }

    /// A line that starts with `#` is a row if its other cells fit the table, so that no row is lost.
    fn is_comment(&self, line: &[u8], splitter: &mut Splitter) -> bool {
        let cells: Vec<CellClass> = splitter.map_cells(line, classify_cell).collect();
        let has_label = non_data::has_hash_label(line);
        let matches_types = if self.is_numeric[1..].contains(&true) {
            let mut typed_cells = cells.iter().zip(&self.is_numeric);
            typed_cells.any(|(&cell, &is_numeric)| is_numeric && cell != CellClass::Text)
                || self.has_unit_cell(line, splitter)
        } else {
            cells.len() >= self.column_count() && (has_label || !self.is_numeric[0])
        };
        let trimmed_len =
            cells.iter().rposition(|&cell| cell != CellClass::Empty).map_or(0, |last| last + 1);
        let matches_length = (trimmed_len..=cells.len()).contains(&self.column_count())
            && self.separator != WHITESPACE;
        let is_padded_comment = trimmed_len == 1 && !has_label;
        !(matches_types && (has_label || matches_length)) || is_padded_comment
    }

    /// Whether `line` has a number with its column's unit.
    fn has_unit_cell(&self, line: &[u8], splitter: &mut Splitter) -> bool {
        self.units.iter().any(|(&column, unit)| {
            let text = splitter.skip_cells(splitter.trim_line(line), column).unwrap_or_default();
            strip_unit(splitter.split_first(text).0, unit).is_some()
        })
    }

    /// Whether `text` has only separators and whitespace.
    fn is_blank(&self, text: &[u8]) -> bool {
        text.iter().all(|&byte| byte == self.separator || byte.is_ascii_whitespace())
    }

    /// The kind of footer that `line` would be, if no data followed it.
    fn detect_footer_hint(&self, line: &[u8], splitter: &mut Splitter) -> Option<FooterHint> {
        if line.first().is_none_or(|&byte| byte.is_ascii_digit() || byte == b'-') {
            return None;
        }
        if self.column_count() > 1 && self.is_blank(line) {
            return Some(FooterHint::Note);
        }
        let (first_cell, rest) = splitter.split_first(splitter.trim_line(line));
        let is_only_cell = rest.is_none_or(|rest| self.is_numeric[0] && self.is_blank(rest));
        if self.column_count() > 1 && is_only_cell && non_data::is_prose(first_cell) {
            Some(FooterHint::Note)
        } else {
            non_data::match_total_label(first_cell).map(FooterHint::Total)
        }
    }

    /// For each column, the end of the run of columns that the fast path can parse from there: those
    /// that are numeric, have no unit and share a decimal mark.
    fn find_fast_path_ends(&self, roles: &[Role]) -> Vec<usize> {
        let mut ends: Vec<usize> = (0..=roles.len()).collect();
        for column in (0..roles.len()).rev() {
            if roles[column] == Role::Number && !self.units.contains_key(&column) {
                let shares_mark = self.marks.get(column + 1) == Some(&self.marks[column]);
                ends[column] = if shares_mark { ends[column + 1] } else { column + 1 };
            }
        }
        ends
    }

    /// Writes the selected cells of `line` to `row`.
    fn parse_row(
        &self,
        line: &[u8],
        fast_path_ends: &[usize],
        sink: &mut Sink,
        splitter: &mut Splitter,
        row: &mut [f64],
    ) -> Result<(), CellError> {
        let column_count = self.column_count();
        let mut column = 0;
        let mut remaining = Some(splitter.trim_line(line));
        while column < column_count {
            let Some(text) = remaining.map(trim_leading_spaces) else {
                return Err((column, ErrorKind::RaggedRow(column, column_count)));
            };
            let mark = self.marks[column];
            let values = &mut row[column..fast_path_ends[column]];
            let (parsed_count, rest) =
                fast_decimal::parse_cells(text, mark.as_byte(), self.separator, values);
            if parsed_count > 0 {
                column += parsed_count;
                remaining = rest;
                continue;
            }
            let (cell, rest) = splitter.split_first(text);
            remaining = rest;
            let value = match sink.plan.roles[column] {
                Role::Number if sink.missing_codes.matches_text(cell) => Ok(f64::NAN),
                Role::Number => self.parse_number(column, cell),
                Role::Text(feature) => sink.encode_text(feature, cell),
                Role::ClusterLabel => Ok(sink.hash_cluster_label(cell)),
                Role::ExpectEmpty
                    if number::is_finite_number(cell, mark)
                        && !sink.missing_codes.matches_text(cell) =>
                {
                    Err(ErrorKind::NumberInEmptyColumn(quote_text(cell)))
                }
                Role::ExpectEmpty | Role::Ignore => Ok(0.0),
            };
            row[column] = value.map_err(|kind| (column, kind))?;
            column += 1;
        }
        let find_nonempty =
            |rest| splitter.map_cells(rest, <[u8]>::is_empty).position(|is_empty| !is_empty);
        match remaining.and_then(find_nonempty) {
            Some(index) => {
                Err((column_count, ErrorKind::RaggedRow(column_count + index + 1, column_count)))
            }
            None => Ok(()),
        }
    }

    /// The general path for a `cell` of a numeric column.
    fn parse_number(&self, column: usize, cell: &[u8]) -> Result<f64, ErrorKind> {
        let mark = self.marks[column];
        if let Some(unit) = self.units.get(&column) {
            return match strip_unit(cell, unit) {
                Some(number) => number::parse_cell(number, mark),
                // Only a missing cell may lack the unit.
                None => number::parse_cell(cell, mark)
                    .ok()
                    .filter(|value| value.is_nan())
                    .ok_or_else(|| ErrorKind::UnitMismatch(quote_text(cell), quote_text(unit))),
            };
        }
        match number::parse_boolean(cell) {
            Some(value) if !self.is_numeric[column] => Ok(value),
            _ => number::parse_cell(cell, mark),
        }
    }

    /// Reports a wrong cell count in preference to `cell_error`, because a missing or extra separator
    /// shifts cells into other columns.
    fn diagnose_row(&self, line: &[u8], location: Location, cell_error: CellError) -> ParseError {
        let column_count = self.column_count();
        let mut cell_count = 0;
        let mut trimmed_len = 0;
        for is_empty in Splitter::new(self.separator).map_cells(line, <[u8]>::is_empty) {
            cell_count += 1;
            if !is_empty {
                trimmed_len = cell_count;
            }
        }
        let (column, kind) = match cell_count < column_count || trimmed_len > column_count {
            true => (cell_count, ErrorKind::RaggedRow(cell_count, column_count)),
            false => cell_error,
        };
        ParseError::new(location, Some(column), kind)
    }
}

/// The unparsed cells of `line` in `columns`.
fn copy_cells(
    line: &[u8],
    columns: &[usize],
    splitter: &mut Splitter,
) -> Result<Vec<String>, CellError> {
    if columns.is_empty() {
        return Ok(Vec::new());
    }
    let copy_cell = |&column: &usize| {
        let text = splitter.skip_cells(splitter.trim_line(line), column).unwrap_or_default();
        let cell = splitter.split_first(text).0;
        String::from_utf8(cell.to_vec())
            .map_err(|_| (column, ErrorKind::InvalidUtf8(quote_text(cell))))
    };
    columns.iter().map(copy_cell).collect()
}

impl Format for Delimited {
    fn read_chunk(&self, input: &mut Input, chunk: &mut Chunk) -> Result<ChunkStatus, ParseError> {
        lines::read_chunk(input, chunk, Some(self.separator))
    }

    fn parse_chunk(&self, chunk: &mut Chunk, sink: &mut Sink) -> Result<u64, ParseError> {
        let mut splitter = Splitter::new(self.separator);
        let mut row = vec![0.0; self.column_count()];
        let fast_path_ends = self.find_fast_path_ends(&sink.plan.roles);
        let selection = &sink.plan.selection;
        // Spreadsheets save an empty cell of a one-column table as a blank line.
        let keeps_blank_lines = self.column_count() == 1 && selection.preserve_alignment;
        let mut lines = Lines::new(&chunk.bytes, Some(self.separator));
        for line in &mut lines {
            // A chunk starts with the previous line's terminator, which is not a blank line.
            let is_empty_cell =
                keeps_blank_lines && line.offset > 0 && line.text.trim_ascii().is_empty();
            if !is_empty_cell && !self.is_data_row(line.text, &mut splitter) {
                continue;
            }
            let location = Location::Line(line.number);
            let result = self
                .parse_row(line.text, &fast_path_ends, sink, &mut splitter, &mut row)
                .and_then(|()| copy_cells(line.text, &selection.raw_columns, &mut splitter));
            match result {
                Ok(raw_cells) => sink.push_row(&mut row, raw_cells, location),
                Err(error) => {
                    sink.reject_row(location, self.diagnose_row(line.text, location, error))
                }
            }
            if let Some(hint) = self.detect_footer_hint(line.text, &mut splitter) {
                sink.add_footer_hint(hint);
            }
        }
        Ok(lines.break_count)
    }
}
