//! Splits a line into cells.

use csv_core::{ReadFieldResult, Reader, ReaderBuilder, Terminator};

/// The separator that denotes any run of spaces and tabs.
pub const WHITESPACE: u8 = b' ';

pub struct Splitter {
    separator: u8,
    /// Built at the first quote, because most files have none.
    csv_reader: Option<Box<Reader>>,
    unquoted_cell: Vec<u8>,
}

impl Splitter {
    pub fn new(separator: u8) -> Self {
        Self { separator, csv_reader: None, unquoted_cell: Vec::new() }
    }

    /// Removes the whitespace around `line` if whitespace is the separator.
    pub fn trim_line<'a>(&self, line: &'a [u8]) -> &'a [u8] {
        if self.separator == WHITESPACE { line.trim_ascii() } else { line }
    }

    /// The first cell of `text`, unquoted and trimmed, and the text after its separator, if any.
    pub fn split_first<'a: 's, 's>(&'s mut self, text: &'a [u8]) -> (&'s [u8], Option<&'a [u8]>) {
        let separator = self.separator;
        let alternate = if separator == WHITESPACE { b'\t' } else { separator };
        let text =
            if separator == b'\t' { trim_leading_spaces(text) } else { text.trim_ascii_start() };
        if text.first() != Some(&b'"') {
            return match text.iter().position(|&byte| byte == separator || byte == alternate) {
                Some(end) => (text[..end].trim_ascii(), Some(&text[end + 1..])),
                None => (text.trim_ascii(), None),
            };
        }
        let csv_reader = self.csv_reader.get_or_insert_with(|| {
            let terminator = Terminator::Any(alternate);
            Box::new(ReaderBuilder::new().delimiter(separator).terminator(terminator).build())
        });
        csv_reader.reset();
        self.unquoted_cell.resize(self.unquoted_cell.len().max(text.len()), 0);
        let (result, input_length, output_length) =
            csv_reader.read_field(text, &mut self.unquoted_cell);
        let rest = matches!(result, ReadFieldResult::Field { .. }).then(|| &text[input_length..]);
        (self.unquoted_cell[..output_length].trim_ascii(), rest)
    }

    /// The text after the first `cell_count` cells of `text`, if there is any.
    pub fn skip_cells<'a>(
        &mut self,
        mut text: &'a [u8],
        mut cell_count: usize,
    ) -> Option<&'a [u8]> {
        // Counting within a block of 32 bytes is vectorized.
        let count_byte = |block: &[u8; 32], target: u8| {
            usize::from(block.iter().map(|&byte| u8::from(byte == target)).sum::<u8>())
        };
        while cell_count > 0 {
            if self.separator != WHITESPACE
                && let Some(block) = text.first_chunk()
                && count_byte(block, b'"') == 0
                && (1..=cell_count).contains(&count_byte(block, self.separator))
            {
                cell_count -= count_byte(block, self.separator);
                text = &text[block.iter().rposition(|&byte| byte == self.separator)? + 1..];
            } else {
                text = self.split_first(text).1?;
                cell_count -= 1;
            }
        }
        Some(text)
    }

    /// Applies `map_cell` to each cell of `line`, lazily.
    pub fn map_cells<T>(
        &mut self,
        line: &[u8],
        mut map_cell: impl FnMut(&[u8]) -> T,
    ) -> impl Iterator<Item = T> {
        let mut remaining = Some(self.trim_line(line));
        std::iter::from_fn(move || {
            let (cell, rest) = self.split_first(remaining?);
            remaining = rest;
            Some(map_cell(cell))
        })
    }
}

/// Removes leading spaces but not tabs, which may be separators.
pub fn trim_leading_spaces(mut text: &[u8]) -> &[u8] {
    while let [b' ', rest @ ..] = text {
        text = rest;
    }
    text
}

pub fn decode_cell(cell: &[u8]) -> String {
    String::from_utf8_lossy(cell).into_owned()
}
