//! The layout of formats 1 and 2, which have no version field, and its migration to format 3.
//!
//! In these formats an empty vector means that the value is absent.

use serde::Deserialize;

use super::format_1;
use super::format_3::{
    ActiveSetRecord, CoordinateRecord, DeterministicRecord, GradientRecord, IterateMeanRecord,
    LastStepRecord, LossRecord, MuValueRecord, ProgressRecord, ScaledStepsRecord, StateRecord,
    StepStatisticsRecord, StochasticRecord, ValidationRecord,
};
use crate::{Condition, Mu, Sampled, Settings, Sizes};

/// Format 1 has `average`, and lacks the fields from `started` to `exact`.
#[derive(Deserialize)]
pub(super) struct LegacyState {
    settings: Settings,
    sampled: Sampled,
    x: Vec<f64>,
    weight: Option<LegacyMu>,
    plan: LegacyPlan,
    progress: LegacyProgress,
    steps: u64,
    samples: u64,
    #[serde(default)]
    started: bool,
    #[serde(default)]
    finished: bool,
    tuned: Option<bool>,
    tracker: Option<LegacyStochastic>,
    exact: Option<LegacyDeterministic>,
    #[serde(default)]
    average: Option<format_1::Average>,
}

#[derive(Deserialize)]
struct LegacyMu {
    value: f64,
    start: f64,
    // The settings determine the bounds, but a positional format needs every field.
    #[serde(rename = "low")]
    _low: f64,
    #[serde(rename = "high")]
    _high: f64,
}

#[derive(Deserialize)]
struct LegacyPlan {
    #[serde(rename = "wanted")]
    requested: Sizes,
    needed: Sizes,
    condition: Condition,
}

#[derive(Deserialize)]
struct LegacyProgress {
    tolerance: f64,
    first_norm: f64,
    last_norm: f64,
    escaping: u32,
    residuals: Vec<f64>,
    certified_steps: usize,
}

#[derive(Deserialize)]
struct LegacyDeterministic {
    direction: Vec<f64>,
    gain: Option<f64>,
    reach: f64,
    stiffening: f64,
}

#[derive(Deserialize)]
struct LegacyStochastic {
    scale: LegacyPreconditioner,
    #[serde(rename = "pace")]
    mu_controller: LegacyMuController,
    average: LegacyAverage,
    monitor: LegacyMonitor,
    estimate: Vec<f64>,
    /// 0 before the first step.
    correction: f64,
    slope: Vec<f64>,
    #[serde(rename = "energy")]
    mean_squared_norm: f64,
    tuned: bool,
    #[serde(default, rename = "pressure")]
    mean_normal: Vec<f64>,
}

#[derive(Deserialize)]
struct LegacyPreconditioner {
    squares: Vec<f64>,
}

#[derive(Deserialize)]
struct LegacyMuController {
    recent: Vec<f64>,
    #[serde(rename = "energy")]
    mean_squared_step: f64,
    scatter: f64,
    heading: Vec<f64>,
    cosine: f64,
    variance: f64,
    #[serde(rename = "energies")]
    mean_squared_steps: Vec<f64>,
    factors: Vec<f64>,
}

#[derive(Deserialize)]
struct LegacyAverage {
    long: LegacyMean,
    short: LegacyMean,
    trend: f64,
    memory: f64,
}

#[derive(Deserialize)]
struct LegacyMean {
    x: Vec<f64>,
    /// The regularizer's subgradient if `zeros` is empty, and otherwise the mean sign of x.
    #[serde(rename = "reaction")]
    subgradient_or_sign: Vec<f64>,
    zeros: Vec<f64>,
}

#[derive(Deserialize)]
struct LegacyMonitor {
    values: [LegacyLosses; 2],
    slope: Vec<f64>,
    size: f64,
    variance: f64,
    scatter: f64,
    alarm: f64,
    #[serde(rename = "suspect")]
    cusum_run_length: f64,
}

#[derive(Deserialize)]
struct LegacyLosses {
    batches: f64,
    samples: f64,
    mean: f64,
    squares: f64,
}

fn into_non_empty(vector: Vec<f64>) -> Option<Vec<f64>> {
    (!vector.is_empty()).then_some(vector)
}

impl LegacyState {
    pub fn migrate(self) -> StateRecord {
        let is_format_1 = self.tracker.is_none();
        let mu = self.weight.filter(|_| !is_format_1 || self.settings.mu != Mu::Automatic);
        let format_1_average = self.average.map(format_1::Average::migrate);
        StateRecord {
            settings: self.settings,
            sampled: self.sampled,
            x: self.x,
            mu: mu.map(|mu| MuValueRecord { value: mu.value, initial: mu.start }),
            step_count: self.steps,
            sample_count: self.samples,
            requested_sizes: self.plan.requested,
            required_sizes: self.plan.needed,
            condition: self.plan.condition,
            has_started: self.started,
            is_critical: self.finished,
            has_custom_step: self.tuned,
            progress: ProgressRecord {
                next_tolerance: self.progress.tolerance,
                initial_norm: self.progress.first_norm,
                last_norm: self.progress.last_norm,
                diverging_step_count: self.progress.escaping,
                recent_residuals: self.progress.residuals,
                certified_step_count: self.progress.certified_steps,
            },
            stochastic: self.tracker.map(LegacyStochastic::migrate).or(format_1_average),
            deterministic: self.exact.map(LegacyDeterministic::migrate),
        }
    }
}

impl LegacyDeterministic {
    fn migrate(self) -> DeterministicRecord {
        let last_step = into_non_empty(self.direction).zip(self.gain);
        DeterministicRecord {
            last_step: last_step
                .map(|(direction, decrease)| LastStepRecord { direction, decrease }),
            max_abs_coordinate: self.reach,
            mu_multiplier: self.stiffening,
        }
    }
}

impl LegacyStochastic {
    fn migrate(self) -> StochasticRecord {
        let LegacyAverage { long, short, trend, memory } = self.average;
        let has_means = !long.x.is_empty() || !short.x.is_empty();
        let mean_squared_norm = self.mean_squared_norm;
        StochasticRecord {
            estimate: into_non_empty(self.estimate),
            effective_sample_size: memory,
            trend,
            iterate_means: has_means.then(|| [long, short].map(LegacyMean::migrate)),
            mean_normal: into_non_empty(self.mean_normal),
            mean_squared_gradient: into_non_empty(self.scale.squares),
            last_contraction: (self.correction != 0.0).then_some(self.correction),
            last_step_was_full_solve: self.tuned,
            step_statistics: self.mu_controller.migrate(),
            scaled_steps: into_non_empty(self.slope)
                .map(|mean| ScaledStepsRecord { mean, mean_squared_norm }),
            validation: self.monitor.migrate(),
        }
    }
}

impl LegacyMean {
    fn migrate(self) -> IterateMeanRecord {
        let active_set = match into_non_empty(self.zeros) {
            Some(zero_fraction) => {
                ActiveSetRecord::Signs { mean_sign: self.subgradient_or_sign, zero_fraction }
            }
            None => ActiveSetRecord::Subgradient(self.subgradient_or_sign),
        };
        IterateMeanRecord { x: self.x, active_set }
    }
}

impl LegacyMuController {
    fn migrate(self) -> Option<StepStatisticsRecord> {
        let mean_squared_steps = self.mean_squared_steps;
        Some(StepStatisticsRecord {
            mean_iterate: into_non_empty(self.recent)?,
            mean_squared_step: self.mean_squared_step,
            mean_squared_error: self.scatter,
            last_direction: self.heading,
            last_cosine: self.cosine,
            cosine_variance: self.variance,
            coordinates: into_non_empty(self.factors)
                .map(|factors| CoordinateRecord { mean_squared_steps, factors }),
        })
    }
}

impl LegacyMonitor {
    fn migrate(self) -> ValidationRecord {
        ValidationRecord {
            losses: self.values.map(|losses| LossRecord {
                batch_count: losses.batches,
                sample_count: losses.samples,
                mean: losses.mean,
                sum_of_squares: losses.squares,
            }),
            last_gradient: into_non_empty(self.slope)
                .map(|gradient| GradientRecord { gradient, batch_size: self.size }),
            gradient_variance: self.variance,
            lag_variance: self.scatter,
            cusum: self.alarm,
            cusum_run_length: self.cusum_run_length,
        }
    }
}
