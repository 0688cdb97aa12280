//! All output: results to standard output, and warnings, errors and progress to standard error.
//!
//! Control characters are escaped here, so that names, cells and paths cannot control a terminal.

use std::cell::OnceCell;
use std::error::Error;
use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use indicatif::{HumanCount, ProgressBar, ProgressFinish, ProgressStyle};
use ospdca_table::{self as table, BlockReader, Diagnostic, escape_control_characters};

use super::remedy::format_diagnostic;

/// The state of standard output after a write.
#[derive(Clone, Copy, PartialEq)]
pub enum StdoutState {
    Open,
    /// The reader closed the pipe, as `head` does. This is not an error.
    Closed,
}

/// Writes `bytes` to standard output: escaped on a terminal, and unchanged to a pipe or a file.
pub fn write_stdout(bytes: &[u8]) -> Result<StdoutState> {
    let mut stdout = io::stdout().lock();
    let result = if stdout.is_terminal() {
        stdout.write_all(escape_control_characters(&String::from_utf8_lossy(bytes)).as_bytes())
    } else {
        stdout.write_all(bytes)
    };
    match result.and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(StdoutState::Closed),
        result => result.map(|()| StdoutState::Open).context("cannot write to standard output"),
    }
}

pub fn print_notes(notes: impl IntoIterator<Item = impl Display>) {
    for note in notes {
        write_stderr("note", &note.to_string());
    }
}

/// Prints the warnings of `ospdca-table` with their remedies.
pub fn print_warnings(warnings: impl IntoIterator<Item = impl Diagnostic>) {
    print_notes(warnings.into_iter().map(|warning| format_diagnostic(&warning)));
}

/// Prints `error` with its chain of causes, and the remedies of those from `ospdca-table`.
pub fn print_error(error: &anyhow::Error) {
    let causes: Vec<String> = error.chain().map(format_cause).collect();
    write_stderr("error", &causes.join(": "));
}

fn format_cause(cause: &(dyn Error + 'static)) -> String {
    if let Some(error) = cause.downcast_ref::<table::Error>() {
        format_diagnostic(error)
    } else if let Some(error) = cause.downcast_ref::<table::encoding::Error>() {
        format_diagnostic(error)
    } else {
        cause.to_string()
    }
}

fn write_stderr(label: &str, message: &str) {
    // Standard error is always escaped, because a log is usually displayed on a terminal later.
    let line = format!("{label}: {}\n", escape_control_characters(message));
    // A failure to write to standard error cannot be reported.
    let _ = io::stderr().write_all(line.as_bytes());
}

/// A progress bar that is drawn only on a terminal, and is cleared when dropped.
pub struct Progress {
    /// `None` if the bar is disabled.
    start_time: Option<Instant>,
    bar: OnceCell<ProgressBar>,
}

impl Progress {
    /// Work that ends sooner draws no bar, which would only flicker.
    const DISPLAY_DELAY: Duration = Duration::from_millis(200);
    /// The position that means 100%, for a resolution of 0.1%.
    const BAR_LENGTH: u64 = 1000;

    pub fn new() -> Self {
        Self::with_visibility(true)
    }

    pub fn with_visibility(is_visible: bool) -> Self {
        let start_time = (is_visible && io::stderr().is_terminal()).then(Instant::now);
        Self { start_time, bar: OnceCell::new() }
    }

    /// Shows the row count and the position of `reader`.
    pub fn show_reading(&self, reader: &BlockReader) {
        let elapsed = self.start_time.map(|start_time| start_time.elapsed());
        let Some(elapsed) = elapsed.filter(|&elapsed| elapsed >= Self::DISPLAY_DELAY) else {
            return;
        };
        let fraction = reader.progress();
        let bar = self.get_or_create_bar(match fraction {
            Some(_) => "{msg} {wide_bar} {percent}%, {eta} left",
            None => "{spinner} {msg}, {elapsed}",
        });
        let row_count = reader.consumed_row_count();
        let row_rate = (row_count as f64 / elapsed.as_secs_f64()) as u64;
        bar.set_message(format!("{} rows, {} rows/s", HumanCount(row_count), HumanCount(row_rate)));
        bar.set_position((fraction.unwrap_or(0.0) * Self::BAR_LENGTH as f64) as u64);
    }

    /// Replaces the bar with a spinner that ticks on its own thread.
    pub fn show_fitting(&self) {
        const SPINNER_TEMPLATE: &str = "{spinner} fitting, {elapsed}";
        if self.start_time.is_some() {
            let bar = self.get_or_create_bar(SPINNER_TEMPLATE);
            bar.set_style(build_style(SPINNER_TEMPLATE));
            bar.enable_steady_tick(Self::DISPLAY_DELAY);
        }
    }

    /// Hides the bar while `print` runs.
    pub fn suspend<T>(&self, print: impl FnOnce() -> T) -> T {
        match self.bar.get() {
            Some(bar) => bar.suspend(print),
            None => print(),
        }
    }

    fn get_or_create_bar(&self, template: &str) -> &ProgressBar {
        self.bar.get_or_init(|| {
            ProgressBar::new(Self::BAR_LENGTH)
                .with_finish(ProgressFinish::AndClear)
                .with_style(build_style(template))
        })
    }
}

fn build_style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("the template is valid")
}
