//! The state of a tracking fit, its step on a batch, and its model.

use dca_core::{Sampled, Settings, State, Status};

use super::loss_trace::LossTrace;
use super::mu_bound::{curvature_bound, lower_bound};
use super::standardizer::Standardizer;
use super::step::{RowRange, StepProblem};
use super::window::WindowStatistics;
use crate::Error;
use crate::batcher::BatchBuffer;
use crate::design::{Design, MatrixCow};
use crate::regression::data::OwnedData;
use crate::regression::loss::CheckLoss;
use crate::regression::penalty::PenaltyTerm;
use crate::regression::problem::QuantileProblem;
use crate::regression::selection::PenaltySpec;
use crate::regression::selection::ebic::Ebic;
use crate::regression::solver::{Datafit, Iterate};
use crate::regression::summary::FitSummary;
use crate::regression::weights::Weights;
use crate::regression::{Data, Penalty, Regression, RegressionModel};
use crate::stats::moments::Moments;

/// The maximum number of values in a batch (32 MB). The first batch has this size, within the limits
/// on its rows below, and is fitted in memory.
const MAX_BATCH_VALUE_COUNT: usize = 1 << 22;
const FIRST_BATCH_SIZE_LIMITS: (usize, usize) = (256, 32_768);
/// In a shorter batch autocorrelated noise would be mistaken for drift. The value is empirical.
const MIN_BATCH_SIZE: usize = 128;
/// A batch has at least one row for this number of columns, which amortizes the work on each column.
const MAX_COLUMNS_PER_ROW: usize = 8;
/// An average that keeps up with drift is about as precise as a fit to this fraction of its window.
const EFFECTIVE_WINDOW_FRACTION: f64 = 0.5;

/// The number of rows in the first batch. The length of a sparse row is not known yet, and is assumed
/// to be short.
pub(crate) fn first_batch_size(column_count: usize, is_sparse: bool) -> usize {
    let (min_size, max_size) = FIRST_BATCH_SIZE_LIMITS;
    if is_sparse {
        max_size
    } else {
        (MAX_BATCH_VALUE_COUNT / column_count.max(1)).clamp(min_size, max_size)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Tracker {
    pub standardizer: Standardizer,
    pub solver: State,
    /// The last step's μ.
    pub mu: f64,
    pub window: WindowStatistics,
    /// What the first batch selected, in the data's units: λ·√(effective rows) for the lasso, and
    /// otherwise α, which is used if λ is given.
    pub selected_hyperparameter: f64,
    pub max_batch_size: usize,
    /// The number of rows in the batches so far.
    pub row_count: u64,
    /// The number of those rows that were excluded as outliers.
    pub outlier_count: u64,
    /// The value of `row_count` at the last step that failed.
    pub last_failure_row_count: Option<u64>,
    pub loss_trace: LossTrace,
}

/// A solver state at the estimate `beta`, which is an average over `window_length` rows.
pub(crate) fn resume_solver(
    penalty: Penalty,
    beta: &[f64],
    mu: f64,
    window_length: u64,
    max_batch_size: usize,
) -> Result<State, Error> {
    let min_batch_size = MIN_BATCH_SIZE.max(beta.len() / MAX_COLUMNS_PER_ROW).min(max_batch_size);
    // Under a nonconvex penalty the model drops columns itself, and refits the remaining ones.
    let settings = Settings::default().plain_mean(!penalty.is_convex());
    let settings = settings.smallest_batch(min_batch_size).largest_batch(max_batch_size);
    Ok(State::resume(beta, mu, window_length, Sampled::G, settings)?)
}

/// The first μ: eight times the curvature, so that a step corrects about a ninth of the error.
pub(crate) fn initial_mu(residual_scale: f64) -> f64 {
    8.0 / residual_scale
}

impl Tracker {
    /// Starts from the in-memory fit to the first batch, and then steps through its rows to estimate
    /// the drift. `None` if no row has a positive weight.
    pub fn from_first_batch(settings: &Regression, batch: Data<'_>) -> Option<Self> {
        let x = MatrixCow::in_best_layout(batch.x);
        let batch = Data { x: x.matrix(), ..batch };
        let first = settings.to_pilot_settings().fit(batch).ok();
        let outliers = Vec::from_iter(
            first.iter().flat_map(|model| &model.set_aside_rows).map(|&i| i as usize),
        );
        let inliers = (!outliers.is_empty()).then(|| OwnedData::without_rows(batch, &outliers));
        let inliers = inliers.as_ref().map_or(batch, OwnedData::as_data);
        let weights = Weights::from_data(inliers).ok()?;
        let standardizer = Standardizer::new(inliers, &weights, settings.intercept);
        let zeros = vec![0.0; batch.x.columns()];
        let (intercept, slopes) = first.as_ref().map_or((standardizer.y_center, &zeros), |model| {
            (model.intercept, &model.coefficients)
        });
        let beta = standardizer.standardization().standardize_coefficients(intercept, slopes);
        let selected_hyperparameter = first.as_ref().map_or(1.0, |model| match settings.penalty {
            Penalty::L1 => model.lambda * weights.effective_sample_size.sqrt(),
            _ => model.alpha,
        });
        let max_batch_size = (MAX_BATCH_VALUE_COUNT / (batch.x.values().len() / batch.len() + 1))
            .clamp(FIRST_BATCH_SIZE_LIMITS.0, FIRST_BATCH_SIZE_LIMITS.1);
        let mu = initial_mu(
            first
                .as_ref()
                .map_or(1.0, |model| (model.loss / standardizer.y_scale).clamp(1e-3, 1.0)),
        );
        let mut tracker = Self {
            solver: resume_solver(
                settings.penalty,
                &beta,
                mu,
                (inliers.len() as u64).min(4 * (beta.len() + MIN_BATCH_SIZE) as u64),
                max_batch_size,
            )
            .ok()?,
            mu,
            window: WindowStatistics::new(beta.len()),
            standardizer,
            selected_hyperparameter,
            max_batch_size,
            row_count: outliers.len() as u64,
            outlier_count: outliers.len() as u64,
            last_failure_row_count: None,
            loss_trace: LossTrace::default(),
        };
        tracker.add_batch(settings, inliers);
        Some(tracker)
    }

    /// The number of rows in the next batch.
    pub fn batch_size(&self) -> usize {
        self.solver.sizes().g.max(1)
    }

    pub fn pad_columns(&mut self, penalty: Penalty, columns: usize) -> Result<(), Error> {
        let mut beta = self.solver.estimate().to_vec();
        let end = beta.len() - 1;
        beta.splice(end..end, vec![0.0; columns - end]);
        self.solver =
            resume_solver(penalty, &beta, self.mu, self.solver.memory(), self.max_batch_size)?;
        self.standardizer.pad_columns(columns);
        self.window.pad_columns(end, columns);
        Ok(())
    }

    /// Takes as many steps as the rows fill, and one on any that are left.
    pub fn add_batch(&mut self, settings: &Regression, rows: Data<'_>) {
        let mut start = 0;
        while start < rows.len() {
            let end = rows.len().min(start + self.batch_size());
            self.row_count = self.row_count.saturating_add((end - start) as u64);
            if !matches!(
                self.step(settings, OwnedData::slice_rows(rows, start..end)),
                Ok(true) | Err(Error::NoRows)
            ) {
                self.last_failure_row_count = Some(self.row_count);
            }
            start = end;
        }
    }

    /// Returns whether the step was certified.
    fn step(&mut self, settings: &Regression, batch: Data<'_>) -> Result<bool, Error> {
        let x = MatrixCow::in_best_layout(batch.x);
        let batch = Data { x: x.matrix(), ..batch };
        let mut weights = Weights::from_data(batch)?;
        let mut batch_moments = Moments::compute(batch.x, &weights.normalized);
        let unusual = if settings.excludes_outliers() {
            self.standardizer.find_unusual_columns(&batch_moments)
        } else {
            Vec::new()
        };
        let outliers = self.standardizer.find_outliers(
            batch,
            &unusual,
            self.solver.estimate(),
            self.window.residual_scale,
        );
        self.outlier_count = self.outlier_count.saturating_add(outliers.len() as u64);
        let inliers = (!outliers.is_empty()).then(|| OwnedData::without_rows(batch, &outliers));
        let batch = inliers.as_ref().map_or(batch, OwnedData::as_data);
        if inliers.is_some() {
            weights = Weights::from_data(batch)?;
            batch_moments = Moments::compute(batch.x, &weights.normalized);
        }

        let importance = self.standardizer.add_batch(batch, &batch_moments);
        if let Some(change) = self.standardizer.rebase(self.row_count, batch.x.is_sparse()) {
            self.solver = resume_solver(
                settings.penalty,
                &change.coefficients(self.solver.estimate()),
                self.mu,
                self.solver.memory(),
                self.max_batch_size,
            )?;
            self.window.rebase(&change);
        }
        let scale = self.standardizer.standardization();
        let design = Design::scaled(batch.x, &scale.scaling);
        let y = Vec::from_iter(batch.y.iter().map(|&y| scale.standardize_response(y)));
        let sample = QuantileProblem {
            design: &design,
            y: &y,
            weights: &weights,
            quantile: settings.quantile,
            null_intercept: settings
                .intercept
                .then(|| CheckLoss::new(settings.quantile).fit_constant(&weights, &y)),
        };
        let weight = Vec::from_iter(weights.normalized.iter().map(|share| share * importance));
        let rows = Datafit { weight: &weight, ..sample.datafit() };
        let estimate = &Iterate::new(rows, self.solver.estimate().to_vec());
        let loss = self.window.add_batch(sample, estimate, self.solver.memory());
        self.loss_trace.push(loss * scale.y_scale, batch.len());

        let penalty = self.penalty(settings, &self.request(settings), self.solver.estimate());
        let problem = StepProblem {
            rows,
            estimate,
            penalty: &penalty,
            residual_scale: self.window.residual_scale,
        };
        self.solver.raise_mu(lower_bound(&problem, self.window.loss, self.mu));
        let step = match self.solver.step(&problem, &RowRange(0..batch.len()), &RowRange::default())
        {
            // The objective is bounded below, so this is a jump from coefficients that were almost
            // zero. A new state measures growth from the current iterate.
            Err(dca_core::Error::Unbounded { .. }) => {
                let beta = self.solver.x();
                let window_length = batch.len() as u64;
                self.solver = resume_solver(
                    settings.penalty,
                    beta,
                    self.mu,
                    window_length,
                    self.max_batch_size,
                )?;
                return Ok(true);
            }
            step => step?,
        };
        // The controller of μ learns only from the steps, so a zero step would leave μ unchanged
        // forever. That happens once μ is so large that the possible decrease is below the gap tolerance.
        // The curvature bound is then restored, and μ backtracks further wherever that does not apply.
        if step.step_norm == 0.0 {
            self.solver.lower_mu(curvature_bound(self.window.residual_scale).min(step.mu / 2.0));
        }
        self.mu = step.mu;
        Ok(step.certified)
    }

    /// The penalty's settings in standardized coordinates. The scale factors may be stale, so the
    /// penalty factors are corrected to the current standard deviations.
    fn request(&self, settings: &Regression) -> PenaltySpec {
        let mut request = PenaltySpec::new(settings, &self.standardizer.standardization());
        if settings.standardize {
            let std_devs = self.standardizer.std_devs();
            request.factors.iter_mut().zip(std_devs).for_each(|(unit, std_dev)| *unit *= std_dev);
        }
        if request.lambda.is_some() && request.alpha.is_none() {
            request.alpha = Some(
                self.selected_hyperparameter * request.reference_factor * self.standardizer.y_scale,
            );
        }
        request
    }

    fn ebic(&self, settings: &Regression, request: &PenaltySpec) -> Ebic {
        let rows =
            (EFFECTIVE_WINDOW_FRACTION * self.window.efficiency * self.solver.memory() as f64)
                .max(1.0);
        Ebic::with_sample_size(rows, settings.quantile, request)
    }

    fn penalty(&self, settings: &Regression, request: &PenaltySpec, beta: &[f64]) -> PenaltyTerm {
        let ebic = self.ebic(settings, request);
        match (request.kind, request.lambda) {
            (Penalty::L1, None) => request.to_lasso(
                self.selected_hyperparameter * request.reference_factor / ebic.sample_size.sqrt(),
            ),
            (Penalty::L1 | Penalty::None, lambda) => request.to_lasso(lambda.unwrap_or(0.0)),
            _ => ebic.calibrate_penalty(
                request,
                self.window.residual_scale,
                request.support(beta).len().min(1),
            ),
        }
    }

    /// The model after a further step on the `pending_rows`, which is taken on a copy.
    pub fn fit_model(
        &self,
        settings: &Regression,
        pending_rows: Data<'_>,
    ) -> Result<RegressionModel, Error> {
        let mut tracker = self.clone();
        tracker.add_batch(settings, pending_rows);
        tracker.to_model(settings)
    }

    fn to_model(&self, settings: &Regression) -> Result<RegressionModel, Error> {
        let request = self.request(settings);
        let estimate = self.solver.estimate();
        let penalty = self.penalty(settings, &request, estimate);
        let beta = match request.kind.is_convex() {
            true => estimate.to_vec(),
            false => self.window.prune_columns(
                estimate,
                &self.standardizer,
                &request,
                self.ebic(settings, &request),
                settings.select,
            ),
        };
        let scale = self.standardizer.standardization();
        let has_failed = self
            .last_failure_row_count
            .is_some_and(|rows| self.row_count.saturating_sub(rows) <= self.solver.memory());
        let summary = FitSummary {
            quantile: settings.quantile,
            penalty: &penalty,
            ridge: 0.0,
            beta: &beta,
            loss: self.window.loss,
            null_loss: self.window.null_loss,
            status: if has_failed { Status::InexactStep } else { Status::EndOfStream },
            residual: self.solver.residual().unwrap_or(0.0),
            row_count: self.solver.memory(),
        };
        let model = summary.to_model(settings, &scale, scale.unstandardize_coefficients(&beta))?;
        Ok(RegressionModel {
            set_aside: self.outlier_count,
            trace: self.loss_trace.points.clone(),
            ..model
        })
    }
}
