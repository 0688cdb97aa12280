//! The reports and warnings that a stream prints while it runs.

use std::num::NonZeroU64;
use std::time::Duration;

use anyhow::Result;
use ospdca_table::Block;
use ospdca_table::encoding::Encoding;
use serde_json::Value;

use super::throttle::Throttle;
use crate::args::FitArgs;
use crate::console::{self, Progress, StdoutState};
use crate::fit_config::FitConfig;
use crate::pipeline::{StreamFit, StreamObserver};
use crate::report::{self, InputState, Report};
use crate::signals;

/// A model that needs a full fit is refitted when the row count n has grown by n divided by this
/// constant, so the number of fits is logarithmic in n.
const REFIT_GROWTH_DIVISOR: u64 = 10;
/// A pipe may deliver rows slowly, so its model is also refitted after this time.
const PIPE_REFIT_INTERVAL: Duration = Duration::from_secs(1);
/// A quarter of the grace period after a signal, so that a similar fit ends well within it.
const MAX_QUICK_FIT_DURATION: Duration = Duration::from_millis(500);
/// The ratio of row counts up to which one fit's duration predicts the next one's. Empirical.
const MAX_PREDICTABLE_GROWTH: f64 = 1.25;

/// The expected cost of the reports within a block.
#[derive(Clone, Copy, PartialEq)]
pub enum ReportCost {
    /// There is no report, or it reuses the last model, or its model is cheap to update.
    Negligible,
    /// A full fit, like a previous one that took at most `MAX_QUICK_FIT_DURATION`.
    QuickFit,
    PossiblySlowFit,
}

pub struct LiveReporter<'a> {
    config: &'a FitConfig,
    report_interval: Option<NonZeroU64>,
    /// Whether standard output still has a reader.
    pub stdout_state: StdoutState,
    pub progress: Progress,
    refit_throttle: Throttle,
    /// The report of the latest fit, or `None` if that failed.
    latest_report: Option<Value>,
}

impl<'a> LiveReporter<'a> {
    pub fn new(args: &FitArgs, config: &'a FitConfig) -> Self {
        let is_file = !args.input.is_stdin() && args.input.file.is_file();
        let refit_interval = if is_file { Duration::MAX } else { PIPE_REFIT_INTERVAL };
        Self {
            config,
            report_interval: args.stream.report_every.and_then(NonZeroU64::new),
            stdout_state: StdoutState::Open,
            progress: Progress::new(),
            refit_throttle: Throttle::new(refit_interval, 0),
            latest_report: None,
        }
    }

    /// Predicts the cost of the reports while `fit` grows by `added_row_count` rows.
    pub fn predict_cost(&self, fit: Option<&StreamFit>, added_row_count: u64) -> ReportCost {
        let previous_row_count = fit.map_or(0, |fit| fit.estimator.row_count());
        let row_count = previous_row_count.saturating_add(added_row_count);
        let is_incremental = fit.is_some_and(|fit| fit.estimator.has_incremental_model());
        let fitted_count = self.refit_throttle.last_row_count();
        if !self.is_report_due(previous_row_count, row_count)
            || !(is_incremental || self.is_model_stale(row_count))
        {
            ReportCost::Negligible
        } else if self.refit_throttle.last_duration() > MAX_QUICK_FIT_DURATION
            || row_count as f64 > MAX_PREDICTABLE_GROWTH * fitted_count as f64
        {
            ReportCost::PossiblySlowFit
        } else if is_incremental {
            ReportCost::Negligible
        } else {
            ReportCost::QuickFit
        }
    }

    fn is_model_stale(&self, row_count: u64) -> bool {
        let fitted_count = self.refit_throttle.last_row_count();
        let next_refit_count = fitted_count.saturating_add(fitted_count / REFIT_GROWTH_DIVISOR);
        // The row count can also decrease, if a new provisional encoding drops more rows.
        !(fitted_count..next_refit_count).contains(&row_count)
            || self.refit_throttle.is_due(row_count)
    }
}

impl StreamObserver for LiveReporter<'_> {
    fn report_interval(&self) -> Option<NonZeroU64> {
        self.report_interval
    }

    fn report_fit(&mut self, fit: &StreamFit) -> Result<()> {
        if self.stdout_state == StdoutState::Closed || signals::is_pending() {
            return Ok(());
        }
        let row_count = fit.estimator.row_count();
        if fit.estimator.has_incremental_model() || self.is_model_stale(row_count) {
            // There may be too few rows yet. A persistent error is reported by the final fit.
            let model = self.refit_throttle.run_task(row_count, || fit.estimator.fit_model()).ok();
            self.latest_report = model.map(|model| {
                let report = Report::from_stream(self.config, fit, &model);
                Report { input_state: InputState::Running, ..report }.build_json()
            });
        }
        if let Some(json) = &mut self.latest_report {
            let fitted_count = self.refit_throttle.last_row_count();
            if row_count > fitted_count {
                report::mark_as_repeated(json, fitted_count, row_count);
            }
            self.stdout_state =
                self.progress.suspend(|| console::write_stdout(format!("{json}\n").as_bytes()))?;
        }
        Ok(())
    }

    fn report_encoding(&mut self, warmup_rows: &Block, encoding: &Encoding) {
        let warnings =
            encoding.warnings().into_iter().chain(self.config.diagnose_input(warmup_rows));
        self.progress.suspend(|| console::print_warnings(warnings));
    }
}
