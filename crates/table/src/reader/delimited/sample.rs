//! The first lines of a file, split into classified cells.

use super::non_data::{has_comment_prefix, has_hash_label};
use super::separator::{CommentPredicate, Dialect, detect_dialect};
use super::splitter::{Splitter, WHITESPACE, decode_cell};
use crate::reader::lines::{Line, Lines};
use crate::reader::number::{CellClass, MissingCodes, classify_cell};
use crate::reader::options::MAX_COLUMNS;

pub struct TextSample<'a> {
    pub separator: u8,
    /// The cell count of a typical row.
    pub column_count: usize,
    /// The lines that are neither comments nor empty.
    pub rows: Vec<ClassifiedLine<'a>>,
    pub comments: Vec<Line<'a>>,
}

pub struct ClassifiedLine<'a> {
    pub line: Line<'a>,
    pub cells: Vec<CellClass>,
}

impl ClassifiedLine<'_> {
    pub fn number_count(&self) -> usize {
        self.cells.iter().filter(|cell| cell.is_number()).count()
    }

    /// The cell count without trailing empty cells.
    pub fn trimmed_len(&self) -> usize {
        self.cells.iter().rposition(|&cell| cell != CellClass::Empty).map_or(0, |last| last + 1)
    }

    /// Whether `next` is on the line directly below.
    pub fn is_directly_above(&self, next: &Self) -> bool {
        self.line.number + 1 == next.line.number
    }
}

impl<'a> TextSample<'a> {
    /// Lines such as `#1001,5` are rows only if no other line has a number. Failing those, so are
    /// lines such as `# 4 High St,5` below a header.
    pub fn new(bytes: &'a [u8]) -> Self {
        let sample = Self::detect_and_split(bytes, has_comment_prefix);
        if sample.has_numbers() || sample.comments.is_empty() {
            return sample;
        }
        let with_hash_labels =
            Self::detect_and_split(bytes, |line| has_comment_prefix(line) && !has_hash_label(line));
        if !with_hash_labels.has_numbers() && !sample.rows.is_empty() {
            let with_all_lines = Self::detect_and_split(bytes, |_| false);
            if with_all_lines.has_numbers() && with_all_lines.separator != WHITESPACE {
                return with_all_lines;
            }
        }
        with_hash_labels
    }

    pub fn with_single_column(bytes: &'a [u8]) -> Self {
        Self::split_lines(bytes, Dialect { separator: b'\t', column_count: 1 }, has_comment_prefix)
    }

    fn detect_and_split(bytes: &'a [u8], is_comment: CommentPredicate) -> Self {
        match detect_dialect(bytes, is_comment) {
            Some(dialect) => Self::split_lines(bytes, dialect, is_comment),
            None => Self::with_single_column(bytes),
        }
    }

    fn split_lines(bytes: &'a [u8], dialect: Dialect, is_comment: CommentPredicate) -> Self {
        let Dialect { separator, column_count } = dialect;
        let (comments, lines): (Vec<_>, Vec<_>) =
            Lines::new(bytes, Some(separator)).partition(|line| is_comment(line.text));
        let mut splitter = Splitter::new(separator);
        let classify_line = |line: Line<'a>| {
            let cells = splitter.map_cells(line.text, classify_cell).take(MAX_COLUMNS + 2);
            ClassifiedLine { line, cells: cells.collect() }
        };
        let rows =
            lines.into_iter().map(classify_line).filter(|row| row.trimmed_len() > 0).collect();
        Self { separator, column_count, rows, comments }
    }

    fn has_numbers(&self) -> bool {
        self.rows.iter().any(|row| row.number_count() > 0)
    }

    /// Reclassifies the cells that match `missing_codes` as missing.
    pub fn apply_missing_codes(&mut self, missing_codes: &MissingCodes) {
        if missing_codes.is_empty() {
            return;
        }
        let mut splitter = Splitter::new(self.separator);
        for row in &mut self.rows {
            let classes =
                splitter.map_cells(row.line.text, |cell| missing_codes.classify_cell(cell));
            row.cells.iter_mut().zip(classes).for_each(|(cell, class)| *cell = class);
        }
    }

    /// The cells of `line` as column names.
    pub fn split_names(&self, line: &[u8]) -> Vec<String> {
        // The limit bounds the memory for a long title, and still shows that it has too many cells.
        let max_name_count = 2 * self.column_count + 100;
        let mut splitter = Splitter::new(self.separator);
        let names: Vec<String> =
            splitter.map_cells(line, decode_cell).take(max_name_count).collect();
        if self.separator != WHITESPACE || names.len() <= self.column_count {
            return names;
        }
        // Above aligned columns, a single space is part of a name.
        let line = decode_cell(line).replace('\t', "  ");
        line.split("  ").map(str::trim).filter(|name| !name.is_empty()).map(str::to_owned).collect()
    }
}
