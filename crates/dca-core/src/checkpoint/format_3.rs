//! The current record of a [`State`](crate::State). It holds settings and statistics, and no tuning
//! constant. Each field has the meaning of the working field that it restores.

use serde::{Deserialize, Serialize};

use crate::{Condition, Sampled, Settings, Sizes};

#[derive(Serialize, Deserialize)]
pub(super) struct StateRecord {
    pub settings: Settings,
    pub sampled: Sampled,
    pub x: Vec<f64>,
    pub mu: Option<MuValueRecord>,
    pub step_count: u64,
    pub sample_count: u64,
    pub requested_sizes: Sizes,
    pub required_sizes: Sizes,
    pub condition: Condition,
    pub has_started: bool,
    pub is_critical: bool,
    pub has_custom_step: Option<bool>,
    pub progress: ProgressRecord,
    /// `None` is the initial state.
    pub stochastic: Option<StochasticRecord>,
    /// `None` is the initial state.
    pub deterministic: Option<DeterministicRecord>,
}

/// The bounds of μ follow from the settings and the initial value.
#[derive(Serialize, Deserialize)]
pub(super) struct MuValueRecord {
    pub value: f64,
    pub initial: f64,
}

#[derive(Serialize, Deserialize)]
pub(super) struct ProgressRecord {
    pub next_tolerance: f64,
    pub initial_norm: f64,
    pub last_norm: f64,
    pub diverging_step_count: u32,
    /// Newest first.
    pub recent_residuals: Vec<f64>,
    pub certified_step_count: usize,
}

#[derive(Serialize, Deserialize)]
pub(super) struct DeterministicRecord {
    pub last_step: Option<LastStepRecord>,
    pub max_abs_coordinate: f64,
    pub mu_multiplier: f64,
}

#[derive(Serialize, Deserialize)]
pub(super) struct LastStepRecord {
    pub direction: Vec<f64>,
    pub decrease: f64,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct StochasticRecord {
    pub estimate: Option<Vec<f64>>,
    pub effective_sample_size: f64,
    pub trend: f64,
    /// The long-window and the short-window mean.
    pub iterate_means: Option<[IterateMeanRecord; 2]>,
    pub mean_normal: Option<Vec<f64>>,
    pub mean_squared_gradient: Option<Vec<f64>>,
    pub last_contraction: Option<f64>,
    pub last_step_was_full_solve: bool,
    pub step_statistics: Option<StepStatisticsRecord>,
    pub scaled_steps: Option<ScaledStepsRecord>,
    pub validation: ValidationRecord,
}

#[derive(Serialize, Deserialize)]
pub(super) struct IterateMeanRecord {
    pub x: Vec<f64>,
    pub active_set: ActiveSetRecord,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum ActiveSetRecord {
    Subgradient(Vec<f64>),
    Signs { mean_sign: Vec<f64>, zero_fraction: Vec<f64> },
}

/// The state of the controller of μ.
#[derive(Serialize, Deserialize)]
pub(super) struct StepStatisticsRecord {
    pub mean_iterate: Vec<f64>,
    pub mean_squared_step: f64,
    pub mean_squared_error: f64,
    pub last_direction: Vec<f64>,
    pub last_cosine: f64,
    pub cosine_variance: f64,
    pub coordinates: Option<CoordinateRecord>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct CoordinateRecord {
    pub mean_squared_steps: Vec<f64>,
    pub factors: Vec<f64>,
}

/// The state of the criticality test.
#[derive(Serialize, Deserialize)]
pub(super) struct ScaledStepsRecord {
    pub mean: Vec<f64>,
    pub mean_squared_norm: f64,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct ValidationRecord {
    /// Since the start of the previous block of batches, and of the current one.
    pub losses: [LossRecord; 2],
    pub last_gradient: Option<GradientRecord>,
    pub gradient_variance: f64,
    pub lag_variance: f64,
    pub cusum: f64,
    pub cusum_run_length: f64,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct LossRecord {
    pub batch_count: f64,
    pub sample_count: f64,
    pub mean: f64,
    pub sum_of_squares: f64,
}

#[derive(Serialize, Deserialize)]
pub(super) struct GradientRecord {
    pub gradient: Vec<f64>,
    pub batch_size: f64,
}
