//! The steps that `regress` and `pca` share: check the outputs, read, encode, fit, save and print.

use anyhow::{Context, Error, Result, bail};
use ospdca_plot::Format;
use ospdca_table::{BlockReader, Options, StreamOptions, Table};

use super::args::{FitArgs, UsageError};
use super::console::{self, Progress};
use super::fit_config::FitConfig;
use super::job::Job;
use super::report::Report;
use super::row_numbers::RowNumberMap;
use super::sample::DiagnosticSample;
use super::stream::{self, CheckpointFile, StreamOutcome, StreamRunner, Watchdog};
use super::stream_state::StreamState;
use super::{files, outputs, saved, signals};

/// The number of lines of a pipe to wait for before detecting its layout. Empirical. A smaller
/// `--report-every` replaces it, so that the first report is not delayed.
const DETECTION_LINE_COUNT: u64 = 10;
/// While the layout is ambiguous, detection waits for `--report-every` lines, clamped to these two
/// limits. Empirical.
const MIN_AMBIGUOUS_LINE_LIMIT: u64 = 100;
const MAX_AMBIGUOUS_LINE_LIMIT: u64 = 1000;

pub fn run_fit(mut job: Job) -> Result<()> {
    job.validate_options()?;
    if let Some(path) =
        job.args.output.plot.as_ref().filter(|path| Format::from_path(path).is_none())
    {
        bail!(UsageError(format!("--plot {}: the extension must be .png or .svg", path.display())));
    }
    let lock = outputs::reserve_outputs(&job.args)?;
    if !job.args.stream.is_enabled() {
        // No signal handler is installed, so a signal terminates the fit immediately.
        let (reader, config) = open_input(&job, None, None)?;
        return fit_in_memory(&job, &config, reader);
    }
    let resumed = job.args.stream.resume.as_deref().map(saved::load_checkpoint).transpose()?;
    job.args.skip_rows = stream::adjust_skip_rows(job.args.skip_rows, resumed.as_ref());
    let checkpoint = CheckpointFile::from_args(&job.args, lock);
    Watchdog::supervise(checkpoint.as_ref(), |watchdog| {
        fit_stream(&job, resumed, checkpoint.as_ref(), watchdog)
    })
}

fn open_input(
    job: &Job,
    resumed: Option<&StreamState>,
    live: Option<StreamOptions>,
) -> Result<(BlockReader, FitConfig)> {
    let options = Options {
        stream: live,
        expected_features: resumed.map(|state| state.columns.names.clone()).unwrap_or_default(),
        first_index: resumed.map(|state| state.schema.first_index),
        ..job.args.input.to_reader_options()
    };
    let table = Table::open(&job.args.input.file, &options)?;
    let (mut reader, config) = job.select_columns(table, resumed.map(|state| &state.columns))?;
    console::print_warnings(reader.take_warnings());
    // The constructor validates the settings, so invalid ones are rejected before the rows are read.
    config.estimator.start_stream(config.columns.names.len())?;
    Ok((reader, config))
}

fn fit_stream(
    job: &Job,
    resumed: Option<StreamState>,
    checkpoint: Option<&CheckpointFile>,
    watchdog: &Watchdog,
) -> Result<()> {
    let report_interval = job.args.stream.report_every.unwrap_or(u64::MAX);
    let live = StreamOptions {
        min_sample_lines: report_interval.min(DETECTION_LINE_COUNT) as usize,
        max_sample_lines: report_interval.clamp(MIN_AMBIGUOUS_LINE_LIMIT, MAX_AMBIGUOUS_LINE_LIMIT)
            as usize,
        stop_flag: signals::install_handlers()?,
    };
    let (reader, config) = open_input(job, resumed.as_ref(), Some(live))?;
    let runner = StreamRunner::new(&job.args, &config, reader.empty_block(), resumed, checkpoint)?;
    let StreamOutcome { fit, model, termination, row_number_offset, checkpoint_error } =
        runner.run(reader, watchdog)?;
    let report = Report {
        input_state: termination,
        row_number_offset,
        ..Report::from_stream(&config, &fit, &model)
    };
    write_outputs(&job.args, &report, checkpoint_error)
}

fn fit_in_memory(job: &Job, config: &FitConfig, mut reader: BlockReader) -> Result<()> {
    let progress = Progress::new();
    let input_name = || job.args.input.display_name();
    let print_warnings = |warnings| progress.suspend(|| console::print_warnings(warnings));
    let raw_rows = reader.load_with_progress(|reader| progress.show_reading(reader))?;
    progress.suspend(|| console::print_warnings(reader.take_warnings()));
    drop(reader);

    progress.show_fitting();
    let mut encoding = config.learn_encoding(&raw_rows).with_context(input_name)?;
    print_warnings(encoding.warnings());
    print_warnings(config.diagnose_input(&raw_rows));
    let (encoded, missing_values) = encoding
        .encode_all(raw_rows, config.encoding_settings.has_frequency_weights)
        .with_context(input_name)?;
    print_warnings(missing_values.warnings(&encoding));

    let rows = config.to_encoded_rows(&encoded);
    let estimator = config.build_estimator(&encoding);
    let add_context =
        |error| config.schema.name_error_column(error, &encoding).context(input_name());
    let model = estimator.fit(rows).map_err(add_context)?;
    let path =
        if job.computes_path { estimator.fit_path(rows).map_err(add_context)? } else { Vec::new() };
    drop(progress);

    let mut sample = DiagnosticSample::default();
    if config.needs_sample {
        sample.offer_rows(rows);
    }
    let row_numbers = RowNumberMap::from_block(&encoded);
    let report = Report::new(config, &encoding, &model, &sample, &row_numbers);
    write_outputs(&job.args, &Report { path: &path, ..report }, None)
}

/// Attempts every output even if one fails. Returns the first error, and prints the others.
fn write_outputs(args: &FitArgs, report: &Report, checkpoint_error: Option<Error>) -> Result<()> {
    let FitArgs { output, stream, .. } = args;
    let save_result = output.save.as_ref().map_or(Ok(()), |path| saved::save_model(path, report));
    let plot = output.plot.as_ref().and_then(|path| Some((path, Format::from_path(path)?)));
    let plot_result = plot.map_or(Ok(()), |(path, format)| {
        let image = report.build_figure()?.render(format)?;
        files::replace_file(path, |file| Ok(file.write_all(&image)?))
    });
    let is_json = output.json || stream.report_every.is_some();
    let text = if is_json { format!("{}\n", report.build_json()) } else { report.format_text() };
    let print_result = console::write_stdout(text.as_bytes());
    console::print_notes(report.list_warnings());

    let errors = [checkpoint_error, save_result.err(), plot_result.err(), print_result.err()];
    let mut errors = errors.into_iter().flatten();
    let result = errors.next().map_or(Ok(()), Err);
    errors.for_each(|error| console::print_error(&error));
    result
}
