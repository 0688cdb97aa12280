//! The position of each row in its file.

use std::fmt;

/// A 1-based position in a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    /// A line of text, as an editor numbers it.
    Line(u64),
    /// A row of an array.
    Row(u64),
}

impl Location {
    /// The location `line_count` lines (or array rows) later.
    pub(super) fn offset_by(self, line_count: u64) -> Self {
        match self {
            Self::Line(line) => Self::Line(line.saturating_add(line_count)),
            Self::Row(row) => Self::Row(row.saturating_add(line_count)),
        }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Line(line) => write!(f, "line {line}"),
            Self::Row(row) => write!(f, "row {row}"),
        }
    }
}

/// A row's number among the data rows, and its location in the file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Origin {
    /// The 1-based row number. Skipped, invalid and incomplete rows are counted.
    pub row: u64,
    /// The line or array row.
    pub location: Location,
}

impl Origin {
    fn offset_by(self, row_count: u64, line_count: u64) -> Self {
        Self {
            row: self.row.saturating_add(row_count),
            location: self.location.offset_by(line_count),
        }
    }
}

/// The origins of a block's rows, run-length encoded.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct OriginRuns {
    /// The row index and the origin of the first row of each run of consecutive lines.
    pub runs: Vec<(usize, Origin)>,
}

impl OriginRuns {
    pub fn get(&self, index: usize) -> Origin {
        let run_count = self.runs.partition_point(|&(start, _)| start <= index);
        extrapolate_run(self.runs[run_count - 1], index)
    }

    pub fn push(&mut self, index: usize, origin: Origin) {
        if self.runs.last().is_none_or(|&run| extrapolate_run(run, index) != origin) {
            self.runs.push((index, origin));
        }
    }

    /// Adds the origins of a block that is appended at row `index`.
    pub fn append(&mut self, index: usize, other: &Self) {
        other.runs.iter().for_each(|&(start, origin)| self.push(index + start, origin));
    }

    /// Adds `row_count` to every row number, and `line_count` to every location.
    pub fn shift(&mut self, row_count: u64, line_count: u64) {
        for (_, origin) in &mut self.runs {
            *origin = origin.offset_by(row_count, line_count);
        }
    }

    /// Whether the runs partition the indices `0..row_count`.
    pub fn covers(&self, row_count: usize) -> bool {
        self.runs.first().map_or(row_count == 0, |&(start, _)| start == 0)
            && self.runs.is_sorted_by(|a, b| a.0 < b.0)
            && self.runs.last().is_none_or(|&(start, _)| start < row_count)
    }
}

fn extrapolate_run((start, origin): (usize, Origin), index: usize) -> Origin {
    let offset = (index - start) as u64;
    origin.offset_by(offset, offset)
}
