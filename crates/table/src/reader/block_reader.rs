//! Returns blocks in file order, while rayon's threads parse the following chunks.

use std::collections::VecDeque;
use std::mem;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};

use problems::memory_budget;

use super::block::Block;
use super::columns::select_names;
use super::error::{Error, ErrorKind, ParseError};
use super::format::{Chunk, ChunkStatus, Format, OpenedFormat};
use super::input::Input;
use super::number::MissingCodes;
use super::plan::ReadPlan;
use super::sequence::{RowSequence, SkippedErrors};
use super::sink::{ParsedChunk, Sink};
use super::warning::Warning;

/// The maximum number of chunks that are parsed ahead. It bounds the memory on any number of cores.
const MAX_QUEUED_CHUNKS: usize = 8;
/// The relative error that is allowed for in a file's estimated row count. Empirical.
const ROW_ESTIMATE_TOLERANCE: f64 = 0.1;

/// Reads the selected part of a table, [in blocks](Self::next_block) or [at once](Self::load).
pub struct BlockReader {
    file_name: String,
    column_names: Vec<String>,
    feature_names: Vec<String>,
    estimated_row_count: u64,
    input: Input,
    parser: Arc<ChunkParser>,
    /// The tasks in progress, in file order.
    queue: VecDeque<Receiver<ParseTask>>,
    /// Finished tasks, whose buffers are reused to avoid page faults.
    task_pool: Vec<ParseTask>,
    current_task: ParseTask,
    sequence: RowSequence,
    /// Whether no more chunks will be read.
    is_input_finished: bool,
    /// Why the next chunk could not be read. Its location is relative to the end of the queue.
    read_error: Option<ParseError>,
    /// The error to return after the rows that precede it.
    pending_error: Option<ParseError>,
    /// Whether an error or the end of the table was returned.
    is_closed: bool,
    unterminated_row: Option<u64>,
    warnings: Vec<Warning>,
}

struct ChunkParser {
    format: Box<dyn Format>,
    plan: ReadPlan,
    missing_codes: MissingCodes,
    empty_block: Block,
}

struct ParseTask {
    chunk: Chunk,
    output: ParsedChunk,
    line_count: Result<u64, ParseError>,
}

impl ChunkParser {
    fn create_task(&self) -> ParseTask {
        let output = ParsedChunk { block: self.empty_block.clone(), ..ParsedChunk::default() };
        ParseTask { chunk: Chunk::default(), output, line_count: Ok(0) }
    }

    fn run_task(&self, mut task: ParseTask) -> ParseTask {
        let mut sink = Sink::new(&self.plan, &self.missing_codes, &mut task.output);
        task.line_count = self.format.parse_chunk(&mut task.chunk, &mut sink);
        task
    }
}

impl BlockReader {
    pub(super) fn new(
        file_name: String,
        input: Input,
        opened: OpenedFormat,
        mut plan: ReadPlan,
        missing_codes: MissingCodes,
    ) -> Self {
        let OpenedFormat { format, columns, mut warnings, .. } = opened;
        warnings.append(&mut plan.warnings);
        let empty_block = plan.create_block(opened.is_sparse);
        let parser = ChunkParser { format, plan, missing_codes, empty_block };
        let selection = &parser.plan.selection;
        Self {
            file_name,
            feature_names: select_names(&columns.names, &parser.plan.feature_columns),
            column_names: columns.names,
            estimated_row_count: opened.estimated_row_count.saturating_sub(selection.skip_rows),
            input,
            queue: VecDeque::new(),
            task_pool: Vec::new(),
            current_task: parser.create_task(),
            sequence: RowSequence::new(selection, opened.allows_footer, opened.consumed_line_count),
            is_input_finished: false,
            read_error: None,
            pending_error: None,
            is_closed: false,
            unterminated_row: None,
            warnings,
            parser: Arc::new(parser),
        }
    }

    /// The feature names, in the order of the matrix columns.
    pub fn feature_names(&self) -> &[String] {
        &self.feature_names
    }

    /// A block of the selected columns without rows.
    pub fn empty_block(&self) -> &Block {
        &self.parser.empty_block
    }

    /// The block that [`next_block`](Self::next_block) returned last.
    pub fn current_block(&self) -> &Block {
        &self.current_task.output.block
    }

    /// The number of data rows returned or skipped so far. Passing it as
    /// [`skip_rows`](super::Selection::skip_rows) resumes at the next row.
    pub fn consumed_row_count(&self) -> u64 {
        self.sequence.consumed_row_count
    }

    /// The number of the last data row, once it has been read, if it has no line terminator. A file
    /// that is still being written may contain only part of that row.
    pub fn unterminated_row(&self) -> Option<u64> {
        self.unterminated_row
    }

    /// The approximate fraction of the file that has been read; `None` if its size is unknown.
    pub fn progress(&self) -> Option<f64> {
        let file = self.input.seekable_file()?;
        Some((self.input.position() as f64 / file.size as f64).min(1.0))
    }

    /// The warnings since the last call. Those about the layout are available at once; call this
    /// again after the last block for those about skipped rows.
    pub fn take_warnings(&mut self) -> Vec<Warning> {
        if let Some(SkippedErrors { row_count, first_error }) = self.sequence.skipped_errors.take()
        {
            let first_error = self.create_error(first_error).to_string();
            self.warnings.push(Warning::SkippedInvalidRows { row_count, first_error });
        }
        mem::take(&mut self.warnings)
    }

    /// The next rows, or `None` at the end. All rows before an invalid one are returned before its
    /// error, and none after it. While a pipe is idle, an empty block is returned every 50 ms, so
    /// that the caller can handle an interrupt.
    pub fn next_block(&mut self) -> Result<Option<&Block>, Error> {
        let read_error = self.fill_queue();
        if let Some(receiver) = self.queue.pop_front() {
            self.finish_task(receiver.recv().expect("every task sends its result"));
        } else if let Some(error) = read_error {
            self.is_input_finished = true;
            self.is_closed = true;
            return Err(self.create_error(error.offset_by(self.sequence.parsed_line_count)));
        } else if !self.is_input_finished {
            self.current_task.output.block.clear();
        } else {
            return self.close().map(|()| None);
        }
        Ok(Some(self.current_block()))
    }

    /// Reads all remaining rows into memory. It is an error if there are none.
    pub fn load(&mut self) -> Result<Block, Error> {
        self.load_with_progress(|_| ())
    }

    /// As [`load`](Self::load), and calls `on_block` after each block, for a progress bar.
    pub fn load_with_progress(&mut self, mut on_block: impl FnMut(&Self)) -> Result<Block, Error> {
        let mut data = self.parser.empty_block.clone();
        let budget = memory_budget();
        let estimated_row_count = self.estimated_row_count as f64;
        while let Some(block) = self.next_block()? {
            // The first block predicts the total size, so that the matrix is allocated only once.
            let block_count = match data.row_count() {
                0 => estimated_row_count / block.row_count().max(1) as f64,
                _ => 0.0,
            };
            let block_bytes = block.matrix.size_in_bytes() as f64;
            let min_total_bytes = (1.0 - ROW_ESTIMATE_TOLERANCE) * block_count * block_bytes;
            let is_representative = block.row_count() > 0 && !block.matrix.is_sparse();
            let max_block_count = (1.0 + ROW_ESTIMATE_TOLERANCE) * block_count;
            let reserved_block_count = max_block_count.min(budget as f64 / block_bytes).max(1.0);
            if (is_representative && min_total_bytes > budget as f64)
                || data.size_in_bytes() + block.size_in_bytes() > budget
                || data.try_reserve(block, reserved_block_count).is_err()
            {
                return Err(self.create_error(ErrorKind::TooLarge(budget / 1_000_000)));
            }
            data.append(block);
            on_block(self);
        }
        if data.row_count() == 0 {
            return Err(match self.sequence.skipped_errors.take() {
                Some(skipped) => self.create_error(skipped.first_error),
                None => self.create_error(ErrorKind::Empty),
            });
        }
        Ok(data)
    }

    /// Reads chunks and starts parsing them, until the queue is full or no input is available.
    /// Returns the error that stopped reading, once the queue is empty.
    fn fill_queue(&mut self) -> Option<ParseError> {
        // A small table is not worth starting threads for, and a pool thread that waited for the
        // pool could deadlock.
        let is_sequential = self.sequence.parsed_row_count == 0
            || (self.input.is_exhausted() && self.queue.is_empty())
            || rayon::current_thread_index().is_some()
            || rayon::current_num_threads() == 1;
        let capacity = if is_sequential { 1 } else { MAX_QUEUED_CHUNKS };
        while !self.is_input_finished && self.read_error.is_none() && self.queue.len() < capacity {
            if !self.queue.is_empty() && self.input.has_timed_out() {
                break;
            }
            let mut task = self.task_pool.pop().unwrap_or_else(|| self.parser.create_task());
            task.chunk.offset = self.input.position();
            match self.parser.format.read_chunk(&mut self.input, &mut task.chunk) {
                Ok(ChunkStatus::Ready) => self.start_task(task, is_sequential),
                Ok(ChunkStatus::Pending) => break,
                Ok(ChunkStatus::EndOfInput) => self.is_input_finished = true,
                Err(error) => self.read_error = Some(error),
            }
        }
        self.read_error.take_if(|_| self.queue.is_empty() && !self.is_input_finished)
    }

    fn start_task(&mut self, task: ParseTask, is_sequential: bool) {
        let parser = Arc::clone(&self.parser);
        let (sender, receiver) = mpsc::sync_channel(1);
        // Sending fails only if the reader was dropped or has failed.
        let parse = move || drop(sender.send(parser.run_task(task)));
        if is_sequential {
            parse();
        } else {
            rayon::spawn_fifo(parse);
        }
        self.queue.push_back(receiver);
    }

    /// Adds the rows of `task` to the sequence, and makes its block the current one.
    fn finish_task(&mut self, mut task: ParseTask) {
        let result = mem::replace(&mut task.line_count, Ok(0))
            .and_then(|line_count| self.sequence.push_chunk(&mut task.output, line_count));
        if let Err(error) = result {
            self.is_input_finished = true;
            self.pending_error = Some(error);
            self.queue.clear();
        }
        let is_unterminated = task.chunk.is_unterminated && task.output.row_count > 0;
        self.unterminated_row = is_unterminated.then_some(self.sequence.parsed_row_count);
        self.task_pool.push(mem::replace(&mut self.current_task, task));
    }

    /// Runs after the last block: returns the pending error, or adds the footer's warning.
    fn close(&mut self) -> Result<(), Error> {
        let skip_rows = self.parser.plan.selection.skip_rows;
        if mem::replace(&mut self.is_closed, true) {
            Ok(())
        } else if let Some(error) = self.pending_error.take() {
            Err(self.create_error(error))
        } else if self.consumed_row_count() < skip_rows {
            Err(self.create_error(ErrorKind::TooFewRows(skip_rows, self.consumed_row_count())))
        } else {
            self.warnings.extend(self.sequence.footer_start().map(Warning::SkippedFooter));
            Ok(())
        }
    }

    fn create_error(&self, error: impl Into<ParseError>) -> Error {
        let selection = &self.parser.plan.selection;
        error.into().into_column_error(&self.file_name, &self.column_names, selection)
    }
}
