//! Joins parsed chunks into one sequence of rows. It numbers the rows, defers those that may be a
//! footer, drops those to skip, and stops at the first invalid one.

use std::collections::VecDeque;
use std::mem;

use super::block::Block;
use super::error::ParseError;
use super::footer::FooterDetector;
use super::origin::Location;
use super::selection::Selection;
use super::sink::ParsedChunk;

pub struct RowSequence {
    skip_rows: u64,
    skip_bad_rows: bool,
    /// `None` for a format that has no footers.
    footer_detector: Option<FooterDetector>,
    /// The valid rows after the first `consumed_row_count`.
    deferred_rows: Block,
    /// The invalid rows after the first `consumed_row_count`, with their row numbers.
    deferred_errors: VecDeque<(u64, ParseError)>,
    pub parsed_row_count: u64,
    pub parsed_line_count: u64,
    /// The number of data rows that were returned or skipped.
    pub consumed_row_count: u64,
    pub skipped_errors: Option<SkippedErrors>,
}

/// The invalid rows that `skip_bad_rows` skipped.
pub struct SkippedErrors {
    pub row_count: u64,
    pub first_error: ParseError,
}

impl RowSequence {
    pub fn new(selection: &Selection, allows_footer: bool, header_line_count: u64) -> Self {
        Self {
            skip_rows: selection.skip_rows,
            skip_bad_rows: selection.skip_bad_rows,
            footer_detector: allows_footer
                .then(|| FooterDetector::new(!selection.preserve_alignment)),
            deferred_rows: Block::default(),
            deferred_errors: VecDeque::new(),
            parsed_row_count: 0,
            parsed_line_count: header_line_count,
            consumed_row_count: 0,
            skipped_errors: None,
        }
    }

    /// The location of the footer, if the input ends here.
    pub fn footer_start(&self) -> Option<Location> {
        self.footer_detector.as_ref()?.first_candidate()
    }

    /// Adds the next `chunk`, which has `line_count` lines, and leaves in its block the rows to
    /// return now. An error belongs to the row after those.
    pub fn push_chunk(
        &mut self,
        chunk: &mut ParsedChunk,
        line_count: u64,
    ) -> Result<(), ParseError> {
        let row_offset = self.parsed_row_count;
        let line_offset = self.parsed_line_count;
        if let Some(detector) = &mut self.footer_detector {
            detector.scan_chunk(chunk, line_offset);
        }
        let ParsedChunk { block, errors, row_count, .. } = chunk;
        block.origins.shift(row_offset, line_offset);
        for (origin, error) in errors.drain(..) {
            self.deferred_errors.push_back((row_offset + origin.row, error.offset_by(line_offset)));
        }
        self.parsed_row_count += *row_count;
        self.parsed_line_count += line_count;
        if self.deferred_rows.row_count() > 0 {
            self.deferred_rows.append(block);
            *block = mem::take(&mut self.deferred_rows);
        }

        let footer_length =
            self.footer_detector.as_ref().map_or(0, FooterDetector::candidate_count);
        self.consumed_row_count = self.parsed_row_count - footer_length;
        let result = self.consume_errors();
        let ready_rows = self.skip_rows.saturating_add(1)..=self.consumed_row_count;
        let is_ready = |&index: &usize| ready_rows.contains(&block.origin(index).row);
        let is_deferred = |&index: &usize| block.origin(index).row > self.consumed_row_count;
        // Row numbers ascend, so the first and the last row decide for the whole block.
        let length = block.row_count();
        if length > 0 && !(is_ready(&0) && is_ready(&(length - 1))) {
            self.deferred_rows = block.select_rows((0..length).filter(is_deferred));
            *block = block.select_rows((0..length).filter(is_ready));
        }
        result
    }

    /// Skips the errors among the consumed rows, or stops the sequence before the first.
    fn consume_errors(&mut self) -> Result<(), ParseError> {
        let last_row = self.consumed_row_count;
        while let Some((row, error)) =
            self.deferred_errors.pop_front_if(|(row, _)| *row <= last_row)
        {
            if row <= self.skip_rows {
                continue;
            }
            if !self.skip_bad_rows {
                self.consumed_row_count = row - 1;
                return Err(error);
            }
            let none_skipped = SkippedErrors { row_count: 0, first_error: error };
            self.skipped_errors.get_or_insert(none_skipped).row_count += 1;
        }
        Ok(())
    }
}
