//! Applies a saved model to a table, block by block.

mod columns;
mod csv_buffer;
mod predictor;

use std::io::{self, IsTerminal};

use anyhow::{Context, Result, anyhow};
use ospdca_table::encoding::MissingPolicy;
use ospdca_table::{BlockReader, DataType, Features, Options, Selection, StreamOptions, Table};

use super::args::PredictArgs;
use super::console::{self, Progress, StdoutState};
use super::outputs;
use super::remedy::format_prediction_diagnostic;
use super::saved::SavedModel;
use super::schema::find_columns;
use columns::{ColumnIndices, list_required_columns, locate_columns};
use csv_buffer::CsvBuffer;
use predictor::Predictor;

/// The lines of a pipe to wait for while its header or decimal marks are ambiguous. Empirical.
const MAX_DETECTION_LINES: usize = 100;

pub fn run_predict(args: &PredictArgs) -> Result<()> {
    outputs::check_stdout(&args.input)?;
    let mut saved = SavedModel::load(&args.model)?;
    if args.input.missing != MissingPolicy::Auto {
        saved.encoding.set_missing_policy(args.input.missing);
    }
    let mut output = CsvBuffer::default();
    let (mut reader, mut predictor) = open_input(args, saved, &mut output)?;
    console::print_warnings(reader.take_warnings());

    let mut warnings = WarningPrinter::default();
    let result = write_predictions(args, &mut reader, &mut predictor, &mut output, &mut warnings);
    // The rows that were printed before an error or a closed pipe need their warnings too.
    console::print_warnings(reader.take_warnings());
    warnings.print_changed(predictor.list_warnings());
    result
}

/// Opens the columns that the model requires, and writes the header line to `output`.
fn open_input(
    args: &PredictArgs,
    saved: SavedModel,
    output: &mut CsvBuffer,
) -> Result<(BlockReader, Predictor)> {
    let names = saved.encoding.column_names();
    let options = Options {
        stream: Some(StreamOptions {
            min_sample_lines: 1,
            max_sample_lines: MAX_DETECTION_LINES,
            ..StreamOptions::default()
        }),
        missing_codes: [&saved.schema.missing_codes[..], &args.input.na].concat(),
        expected_features: names.clone(),
        first_index: Some(saved.schema.first_index),
        ..args.input.to_reader_options()
    };
    let table = Table::open(&args.input.file, &options)?;
    let required = list_required_columns(&saved, &table, args.details);
    let ColumnIndices { features, target } =
        locate_columns(&table, &saved.schema, &names, &required)
            .with_context(|| format!("cannot apply {}", args.model.display()))?;
    let numeric_features = (required.iter().zip(&features))
        .filter(|&(&index, _)| !saved.encoding.is_text(index))
        .map(|(&index, &column)| (&names[index], column));
    numeric_features
        .chain(saved.schema.target.iter().zip(target.filter(|_| args.details)))
        .try_for_each(|(name, column)| saved.schema.check_unit(name, table.column_unit(column)))
        .with_context(|| format!("cannot apply {}", args.model.display()))?;
    if args.details && target.is_none() && !saved.model.regressions().is_empty() {
        console::print_notes(["the table has no target column, so the residuals are empty"]);
    }
    let get_kind = |&column: &usize| {
        if saved.encoding.is_text(column) { DataType::Text } else { DataType::Numbers }
    };
    let kinds = features.iter().copied().zip(required.iter().map(get_kind)).collect();
    let copied_columns = find_columns(&table, &args.keep)?;
    let predictor = Predictor::new(saved, &required, args.details);

    copied_columns.iter().for_each(|&column| output.push_text(&table.column_names()[column]));
    predictor.list_output_names().iter().for_each(|name| output.push_text(name));
    output.end_line();
    let selection = Selection {
        type_overrides: kinds,
        features: Features::Only(features),
        include_text: true,
        target: target.filter(|_| args.details),
        raw_columns: copied_columns,
        preserve_alignment: true,
        ..Selection::default()
    };
    Ok((table.select(&selection)?, predictor))
}

fn write_predictions(
    args: &PredictArgs,
    reader: &mut BlockReader,
    predictor: &mut Predictor,
    output: &mut CsvBuffer,
    warnings: &mut WarningPrinter,
) -> Result<()> {
    let progress = Progress::with_visibility(!io::stdout().is_terminal());
    let is_pipe = args.input.is_stdin() || !args.input.file.is_file();
    while let Some(block) =
        reader.next_block().map_err(|error| anyhow!(format_prediction_diagnostic(&error)))?
    {
        predictor.predict_block(block, output).with_context(|| args.input.display_name())?;
        if console::write_stdout(output.as_bytes())? == StdoutState::Closed {
            return Ok(());
        }
        output.clear();
        // A pipe may never end, so each warning is also printed when it first applies.
        if is_pipe {
            let messages = predictor.list_warnings();
            if messages.len() > warnings.printed.len() {
                progress.suspend(|| warnings.print_changed(messages));
            }
        }
        progress.show_reading(reader);
    }
    drop(progress);
    console::write_stdout(output.as_bytes())?;
    Ok(())
}

#[derive(Default)]
struct WarningPrinter {
    printed: Vec<String>,
}

impl WarningPrinter {
    /// Prints the `messages` that differ from those of the previous call.
    fn print_changed(&mut self, messages: Vec<String>) {
        console::print_notes(messages.iter().filter(|message| !self.printed.contains(message)));
        self.printed = messages;
    }
}
