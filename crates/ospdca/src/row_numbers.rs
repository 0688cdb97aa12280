//! Maps the index of a fitted row to its data row number in the input.

use ospdca_table::Block;

/// The maximum number of runs that a stream stores (4 MiB). Later rows have no known number.
const MAX_RUN_COUNT: usize = 1 << 18;

/// A run-length encoding of row numbers. Each skipped or dropped row starts a new run.
#[derive(Clone, Default)]
pub struct RowNumberMap {
    pub runs: Vec<RowRun>,
    /// The exclusive upper bound on the indices whose number is known.
    pub end_index: u64,
}

/// The start of a run of fitted rows that are consecutive in the input.
#[derive(Clone, Copy)]
pub struct RowRun {
    /// Among the fitted rows, from 0.
    pub first_index: u64,
    /// Among the data rows, from 1.
    pub first_row_number: u64,
}

impl RowRun {
    /// The number of the row at `index`, if the run extends that far.
    fn extrapolate_row_number(self, index: u64) -> Option<u64> {
        self.first_row_number.checked_add(index.checked_sub(self.first_index)?)
    }
}

impl RowNumberMap {
    /// The map for an in-memory fit, whose run count is not limited.
    pub fn from_block(block: &Block) -> Self {
        let mut map = Self::default();
        map.append_runs(0, block);
        map
    }

    /// Adds a block of a stream, whose first row has `first_index`.
    pub fn append_block(&mut self, first_index: u64, block: &Block) {
        if self.runs.len() < MAX_RUN_COUNT {
            self.append_runs(first_index, block);
        }
        if let Some(last_run) = self.runs.get(MAX_RUN_COUNT - 1) {
            self.end_index = last_run.first_index;
            self.runs.truncate(MAX_RUN_COUNT);
        }
    }

    /// The data row number of the fitted row at `index`, if it is known.
    pub fn get(&self, index: u64) -> Option<u64> {
        let run_index = self.runs.partition_point(|run| run.first_index <= index).checked_sub(1)?;
        self.runs[run_index].extrapolate_row_number(index).filter(|_| index < self.end_index)
    }

    fn append_runs(&mut self, first_index: u64, block: &Block) {
        for (row, origin) in block.origin_runs() {
            let index = first_index.saturating_add(row as u64);
            let continuation = self.runs.last().and_then(|run| run.extrapolate_row_number(index));
            if continuation != Some(origin.row) {
                self.runs.push(RowRun { first_index: index, first_row_number: origin.row });
            }
        }
        self.end_index = first_index.saturating_add(block.row_count() as u64);
    }
}
