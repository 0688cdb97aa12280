//! The loop that reads and fits a stream, and what is saved when it ends.

use std::mem;

use anyhow::{Context, Error, Result};
use ospdca_table::{Block, BlockReader, ErrorKind, encoding};

use super::checkpoint_file::CheckpointFile;
use super::live_report::{LiveReporter, ReportCost};
use super::model_file::ModelFile;
use super::throttle::Throttle;
use super::unterminated;
use super::watchdog::Watchdog;
use crate::args::FitArgs;
use crate::console::{self, Progress, StdoutState};
use crate::estimator::Model;
use crate::fit_config::FitConfig;
use crate::history::{CurrentPass, InputHistory};
use crate::pipeline::{StreamFit, StreamPipeline};
use crate::report::{InputState, Report};
use crate::stream_state::StreamState;
use crate::{files, saved, signals};

/// The rows times columns (4 MiB as `f64`) up to which a copy of the state is negligible in memory.
const MAX_SMALL_CELL_COUNT: u64 = 1 << 19;

pub struct StreamRunner<'a> {
    args: &'a FitArgs,
    config: &'a FitConfig,
    state: StreamState,
    input: CurrentPass,
    /// Added to this input's row numbers, so that they continue those of earlier inputs.
    row_number_offset: u64,
    /// Whether `state` contains exactly the rows that `input` counts, so that it may be saved.
    is_consistent: bool,
    reporter: LiveReporter<'a>,
    checkpoint: Option<&'a CheckpointFile>,
    model_file: Option<ModelFile<'a>>,
    model_throttle: Throttle,
    /// Whether the last intermediate save failed, so that a series of failures gets one warning.
    is_model_save_failing: bool,
}

pub struct StreamOutcome {
    pub fit: StreamFit,
    pub model: Model,
    pub termination: InputState,
    /// The number of data rows in earlier inputs.
    pub row_number_offset: u64,
    /// The failure of the final checkpoint, which does not prevent the other outputs.
    pub checkpoint_error: Option<Error>,
}

impl<'a> StreamRunner<'a> {
    /// `empty_block` has the input's columns and no rows.
    pub fn new(
        args: &'a FitArgs,
        config: &'a FitConfig,
        empty_block: &Block,
        resumed: Option<StreamState>,
        checkpoint: Option<&'a CheckpointFile>,
    ) -> Result<Self> {
        let input = CurrentPass::new(args.input.display_name(), args.skip_rows);
        let state = match resumed.zip(args.stream.resume.as_ref()) {
            Some((mut state, path)) => {
                let error_context = || format!("cannot resume from {}", path.display());
                state.check_compatibility(config, empty_block).with_context(error_context)?;
                if !args.stream.allow_repeats {
                    let warning = state.history.check_start_row(&input.pass);
                    console::print_notes(warning.with_context(error_context)?);
                }
                if let Some(fit) = &mut state.pipeline.fit {
                    fit.estimator.copy_inference_setting(&config.estimator);
                    console::print_notes((fit.estimator.tracks_drift() && !config.estimator.tracks_drift()).then_some(
                        "the checkpoint originates from release 0.1, whose streams tracked drift, \
                         so it continues as --follow; to weight all rows equally, start a new run",
                    ));
                }
                state
            }
            None => {
                StreamState::new(config, InputHistory::default(), StreamPipeline::new(empty_block))
            }
        };
        Ok(Self {
            args,
            config,
            row_number_offset: state.data_row_count.saturating_sub(args.skip_rows),
            state,
            input,
            is_consistent: true,
            reporter: LiveReporter::new(args, config),
            checkpoint,
            model_file: args.output.save.as_deref().map(ModelFile::new),
            model_throttle: Throttle::new(args.stream.checkpoint_every, args.skip_rows),
            is_model_save_failing: false,
        })
    }

    /// Reads the input, saves the checkpoint, and only then fits the final model.
    pub fn run(mut self, mut reader: BlockReader, watchdog: &Watchdog) -> Result<StreamOutcome> {
        let termination = self.read_input(&mut reader);
        self.reporter.progress = Progress::with_visibility(false);
        if termination.is_err() {
            self.preserve_foreign_model();
        }
        if !self.is_consistent {
            console::print_notes(self.checkpoint.and_then(|file| file.roll_back().err()));
            return Err(termination.expect_err("only an error leaves the state inconsistent"));
        }
        console::print_warnings(reader.take_warnings());
        if self.args.input.file.is_file() && !self.args.stream.allow_repeats {
            console::print_notes(self.state.history.detect_edited_input(&self.input.pass));
        }
        drop(reader);
        // After a read error, the final fit serves only the checkpoint and the saved model.
        let has_file_output = self.checkpoint.is_some() || self.model_file.is_some();
        let termination = if has_file_output { termination } else { Ok(termination?) };

        let checkpoint_error = self
            .checkpoint
            .and_then(|file| file.save_before_fit(&self.state, &self.input.pass).err());
        watchdog.restart_grace_period();
        let result = self.fit_final_model();
        watchdog.restart_grace_period();
        if let Some(checkpoint) = self.checkpoint {
            // More rows resolve a shortage of rows. Any other error would recur on every resume.
            if result.as_ref().err().is_none_or(is_row_shortage) {
                console::print_notes(checkpoint.take_status());
            } else {
                console::print_notes(checkpoint.roll_back().err());
            }
        }

        let error = match (termination, result) {
            (Ok(termination), Ok((fit, model))) => {
                let row_number_offset = self.row_number_offset;
                return Ok(StreamOutcome {
                    fit,
                    model,
                    termination,
                    row_number_offset,
                    checkpoint_error,
                });
            }
            (Err(read_error), Ok((fit, model))) => {
                if let Some(file) = self.model_file.filter(|file| !file.is_foreign()) {
                    let report = Report::from_stream(self.config, &fit, &model);
                    console::print_notes(saved::save_model(file.path(), &report).err());
                }
                read_error
            }
            (Err(read_error), Err(_)) => read_error,
            (Ok(_), Err(fit_error)) => {
                self.preserve_foreign_model();
                fit_error
            }
        };
        console::print_notes(checkpoint_error);
        Err(error)
    }

    fn read_input(&mut self, reader: &mut BlockReader) -> Result<InputState> {
        let pending_blocks = mem::take(&mut self.state.pending_blocks);
        self.fit_blocks(&pending_blocks).inspect_err(|_| self.is_consistent = false)?;
        drop(pending_blocks);

        while self.reporter.stdout_state == StdoutState::Open {
            let is_end_of_input = match reader.next_block() {
                Ok(block) => block.is_none(),
                // Ctrl-C also terminates the pipe's writer, possibly in the middle of a row.
                Err(_) if signals::is_pending() => break,
                Err(error) => {
                    // `input` counts all rows of `--skip-rows`, even if the input has fewer.
                    self.is_consistent = !matches!(error.kind, ErrorKind::TooFewRows(..));
                    return Err(error.into());
                }
            };
            if signals::is_pending() && (is_end_of_input || reader.unterminated_row().is_some()) {
                break;
            } else if is_end_of_input {
                self.input.pass.is_finished = true;
                return Ok(InputState::Finished);
            }
            self.consume_block(reader).inspect_err(|_| self.is_consistent = false)?;
            self.reporter.progress.show_reading(reader);
            if signals::is_pending() {
                break;
            }
            self.run_periodic_saves();
        }
        Ok(InputState::Interrupted)
    }

    /// Records the reader's current block as consumed, and fits it.
    fn consume_block(&mut self, reader: &BlockReader) -> Result<()> {
        let block = reader.current_block();
        let (terminated, last_row) =
            unterminated::split_last_row(block, reader.unterminated_row()).unzip();
        let terminated = terminated.as_ref().unwrap_or(block);
        let earlier_passes =
            if self.args.stream.allow_repeats { &[] } else { &self.state.history.passes[..] };
        self.input.observe_rows(terminated, earlier_passes)?;

        // The unterminated row of an earlier input precedes this input's first row.
        let carried_row = (self.state.unterminated_row.take_if(|_| block.row_count() > 0))
            .filter(|row| !unterminated::is_reread(row, self.args.skip_rows, block))
            .map(|row| self.number_as_next_row(&row));
        let offset = self.row_number_offset.saturating_add(u64::from(carried_row.is_some()));
        let renumbered = (offset > 0).then(|| terminated.with_row_offset(offset));

        let ends_unterminated = reader.unterminated_row() == Some(reader.consumed_row_count());
        self.input
            .pass
            .set_consumed_row_count(reader.consumed_row_count() - u64::from(ends_unterminated));
        self.row_number_offset = offset;
        self.state.data_row_count = offset.saturating_add(self.input.pass.consumed_row_count);
        if last_row.is_some() {
            self.state.unterminated_row = last_row;
        }
        self.fit_blocks(carried_row.iter().chain([renumbered.as_ref().unwrap_or(terminated)]))
    }

    /// A copy of `row` whose number follows all data rows read so far.
    fn number_as_next_row(&self, row: &Block) -> Block {
        let preceding_count = row.origin(0).row.saturating_sub(1);
        row.with_row_offset(self.state.data_row_count.saturating_sub(preceding_count))
    }

    /// Fits `blocks`, which are already recorded as consumed.
    fn fit_blocks<'b>(&mut self, blocks: impl IntoIterator<Item = &'b Block>) -> Result<()> {
        let blocks = Vec::from_iter(blocks.into_iter().filter(|block| block.row_count() > 0));
        if let Some(checkpoint) = self.checkpoint.filter(|_| !blocks.is_empty()) {
            self.prepare_recovery(checkpoint, &blocks);
        }
        for block in blocks {
            let result = self.state.pipeline.push(self.config, block, &mut self.reporter);
            result.with_context(|| self.args.input.display_name())?;
        }
        if let Some(checkpoint) = self.checkpoint.filter(|_| self.input.is_prefix_complete()) {
            checkpoint.confirm();
        }
        Ok(())
    }

    /// Ensures that `checkpoint` does not have to wait if fitting `blocks` is slow.
    fn prepare_recovery(&mut self, checkpoint: &CheckpointFile, blocks: &[&Block]) {
        let count_rows = |block: &&Block| match self.config.encoding_settings.has_frequency_weights
        {
            true => block.weights().iter().filter(|weight| !weight.is_nan()).sum(),
            false => block.row_count() as f64,
        };
        let added_row_count = blocks.iter().map(count_rows).sum::<f64>() as u64;
        let Self { state, input: CurrentPass { pass, .. }, reporter, .. } = self;
        let column_count = state.columns.names.len() as u64;
        let is_large = state.row_count().saturating_mul(column_count) > MAX_SMALL_CELL_COUNT;
        // Memory peaks in a full fit, so a large state is not also kept as a snapshot during one.
        match reporter.predict_cost(state.pipeline.fit.as_ref(), added_row_count) {
            ReportCost::QuickFit if is_large => checkpoint.discard_snapshot(),
            ReportCost::PossiblySlowFit if is_large => {
                state.pending_blocks = blocks.iter().copied().cloned().collect();
                // A persistent failure is reported by the next periodic or final save.
                let _ = checkpoint.save_before_fit(state, pass);
                state.pending_blocks.clear();
            }
            cost => checkpoint.store_snapshot(state, pass, blocks, cost != ReportCost::Negligible),
        }
    }

    fn run_periodic_saves(&mut self) {
        let pass = &self.input.pass;
        let print_warning =
            |warning| self.reporter.progress.suspend(|| console::print_notes(warning));
        // A device or a named pipe would receive every intermediate model.
        let model_file = self.model_file.as_mut().filter(|file| {
            self.model_throttle.is_due(pass.consumed_row_count)
                && !files::is_special_file(file.path())
        });
        // The state is saved before the model's fit, which may be slow.
        if let Some(checkpoint) = self.checkpoint
            && (model_file.is_some() || checkpoint.is_due(pass))
        {
            print_warning(checkpoint.save_periodic(&self.state, pass));
        }
        let Some((model_file, fit)) = model_file.zip(self.state.pipeline.fit.as_ref()) else {
            return;
        };
        let result = self.model_throttle.run_task(pass.consumed_row_count, || {
            // There may be too few rows yet. A persistent error is reported by the final fit.
            let Ok(model) = fit.estimator.fit_model() else { return Ok(()) };
            model_file.save_intermediate(&Report::from_stream(self.config, fit, &model))
        });
        let was_failing = mem::replace(&mut self.is_model_save_failing, result.is_err());
        let error = result.err().filter(|_| !was_failing);
        print_warning(error.map(|error| format!("{error:#}; will retry")));
    }

    /// After a failure, leaves a model that this run did not write at the path of `--save`, and
    /// ensures that the run does not write there again.
    fn preserve_foreign_model(&mut self) {
        let Some(file) = &mut self.model_file else { return };
        // Without a checkpoint, the intermediate model is the only result of the rows so far.
        match file.roll_back(self.checkpoint.is_none()) {
            Ok(copy_path) => console::print_notes(copy_path.map(|path| {
                format!("moved this run's last intermediate model to {}", path.display())
            })),
            Err(error) => console::print_notes([format!("{error:#}")]),
        }
        if let Some(file) = self.model_file.take_if(|file| file.is_foreign()) {
            console::print_notes([format!(
                "{} is unchanged, because the run failed",
                file.path().display()
            )]);
        }
    }

    /// Fits all rows, including an unterminated one. The state cannot be saved afterwards.
    fn fit_final_model(&mut self) -> Result<(StreamFit, Model)> {
        let last_row = self.state.unterminated_row.as_ref().map(|row| self.number_as_next_row(row));
        let Self { args, config, state: StreamState { pipeline, .. }, reporter, .. } = self;
        let mut try_fit = || {
            last_row.iter().try_for_each(|row| pipeline.push(config, row, reporter))?;
            pipeline.end_warmup(config, reporter)?;
            console::print_notes(pipeline.collect_warnings());
            let fit = pipeline.fit.take().ok_or(problems::Error::NoRows)?;
            let model = fit.estimator.fit_model();
            let model =
                model.map_err(|error| config.schema.name_error_column(error, &fit.encoding))?;
            anyhow::Ok((fit, model))
        };
        try_fit().with_context(|| args.input.display_name())
    }
}

/// Whether more rows could resolve `error`.
fn is_row_shortage(error: &Error) -> bool {
    use encoding::Error::{NoCompleteRows, NoFeatures, NoUsableRows};
    use problems::Error::{Components, NoRows};
    matches!(error.downcast_ref(), Some(NoRows | Components { .. }))
        || matches!(error.downcast_ref(), Some(NoUsableRows | NoCompleteRows(_) | NoFeatures(_)))
}
