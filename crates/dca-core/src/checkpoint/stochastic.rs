//! Conversions between [`StochasticState`] and its record.

use super::format_3::{
    ActiveSetRecord, CoordinateRecord, GradientRecord, IterateMeanRecord, LossRecord,
    ScaledStepsRecord, StepStatisticsRecord, StochasticRecord, ValidationRecord,
};
use crate::running_stats::RunningStats;
use crate::stochastic::change_detection::{BatchGradient, ValidationMonitor};
use crate::stochastic::criticality_test::CriticalityTest;
use crate::stochastic::iterate_averaging::{ActiveSetStats, IterateAverage, IterateMean};
use crate::stochastic::mu_controller::{CoordinateControl, MuController};
use crate::stochastic::preconditioner::Preconditioner;
use crate::stochastic::state::{StepKind, StochasticState};

impl From<StochasticState> for StochasticRecord {
    fn from(state: StochasticState) -> Self {
        Self {
            estimate: state.estimate,
            effective_sample_size: state.average.effective_sample_size,
            trend: state.average.trend,
            iterate_means: state.average.means.map(|means| means.map(Into::into)),
            mean_normal: state.mean_normal,
            mean_squared_gradient: state.preconditioner.map(|value| value.mean_squared_gradient),
            last_contraction: state.last_contraction,
            last_step_was_full_solve: state.last_step_kind == StepKind::FullSolve,
            step_statistics: state.mu_controller.map(Into::into),
            scaled_steps: state.criticality_test.map(|test| ScaledStepsRecord {
                mean: test.mean_scaled_step,
                mean_squared_norm: test.mean_squared_norm,
            }),
            validation: state.monitor.into(),
        }
    }
}

impl From<StochasticRecord> for StochasticState {
    fn from(record: StochasticRecord) -> Self {
        Self {
            preconditioner: (record.mean_squared_gradient)
                .map(|mean_squared_gradient| Preconditioner { mean_squared_gradient }),
            mu_controller: record.step_statistics.map(Into::into),
            average: IterateAverage {
                means: record.iterate_means.map(|means| means.map(Into::into)),
                trend: record.trend,
                effective_sample_size: record.effective_sample_size,
            },
            monitor: record.validation.into(),
            criticality_test: record.scaled_steps.map(|steps| CriticalityTest {
                mean_scaled_step: steps.mean,
                mean_squared_norm: steps.mean_squared_norm,
            }),
            estimate: record.estimate,
            last_contraction: record.last_contraction,
            last_step_kind: match record.last_step_was_full_solve {
                true => StepKind::FullSolve,
                false => StepKind::Linearized,
            },
            mean_normal: record.mean_normal,
        }
    }
}

impl From<IterateMean> for IterateMeanRecord {
    fn from(mean: IterateMean) -> Self {
        let active_set = match mean.active_set {
            ActiveSetStats::Subgradient(subgradient) => ActiveSetRecord::Subgradient(subgradient),
            ActiveSetStats::Signs { mean_sign, zero_fraction } => {
                ActiveSetRecord::Signs { mean_sign, zero_fraction }
            }
        };
        Self { x: mean.x, active_set }
    }
}

impl From<IterateMeanRecord> for IterateMean {
    fn from(record: IterateMeanRecord) -> Self {
        let active_set = match record.active_set {
            ActiveSetRecord::Subgradient(subgradient) => ActiveSetStats::Subgradient(subgradient),
            ActiveSetRecord::Signs { mean_sign, zero_fraction } => {
                ActiveSetStats::Signs { mean_sign, zero_fraction }
            }
        };
        Self { x: record.x, active_set }
    }
}

impl From<MuController> for StepStatisticsRecord {
    fn from(controller: MuController) -> Self {
        Self {
            mean_iterate: controller.mean_iterate,
            mean_squared_step: controller.mean_squared_step,
            mean_squared_error: controller.mean_squared_error,
            last_direction: controller.last_direction,
            last_cosine: controller.last_cosine,
            cosine_variance: controller.cosine_variance,
            coordinates: controller.coordinates.map(|control| CoordinateRecord {
                mean_squared_steps: control.mean_squared_steps,
                factors: control.factors,
            }),
        }
    }
}

impl From<StepStatisticsRecord> for MuController {
    fn from(record: StepStatisticsRecord) -> Self {
        Self {
            mean_iterate: record.mean_iterate,
            mean_squared_step: record.mean_squared_step,
            mean_squared_error: record.mean_squared_error,
            last_direction: record.last_direction,
            last_cosine: record.last_cosine,
            cosine_variance: record.cosine_variance,
            coordinates: record.coordinates.map(|coordinates| CoordinateControl {
                mean_squared_steps: coordinates.mean_squared_steps,
                factors: coordinates.factors,
            }),
        }
    }
}

impl From<ValidationMonitor> for ValidationRecord {
    fn from(monitor: ValidationMonitor) -> Self {
        Self {
            losses: monitor.losses.map(|losses| LossRecord {
                batch_count: losses.batch_count,
                sample_count: losses.sample_count,
                mean: losses.mean,
                sum_of_squares: losses.sum_of_squares,
            }),
            last_gradient: (monitor.last_gradient).map(|last| GradientRecord {
                gradient: last.gradient,
                batch_size: last.batch_size,
            }),
            gradient_variance: monitor.gradient_variance,
            lag_variance: monitor.lag_variance,
            cusum: monitor.cusum,
            cusum_run_length: monitor.cusum_run_length,
        }
    }
}

impl From<ValidationRecord> for ValidationMonitor {
    fn from(record: ValidationRecord) -> Self {
        Self {
            losses: record.losses.map(|losses| RunningStats {
                batch_count: losses.batch_count,
                sample_count: losses.sample_count,
                mean: losses.mean,
                sum_of_squares: losses.sum_of_squares,
            }),
            last_gradient: (record.last_gradient)
                .map(|last| BatchGradient { gradient: last.gradient, batch_size: last.batch_size }),
            gradient_variance: record.gradient_variance,
            lag_variance: record.lag_variance,
            cusum: record.cusum,
            cusum_run_length: record.cusum_run_length,
        }
    }
}
