//! The default solver, and mini-batch SGD and Adam on the same oracles.

use std::fmt;

use cpu_time::ThreadTime;
use dca_core::rand::SeedableRng;
use dca_core::{Batch, Draw, Error, Generator, Part, Problem, Run, Settings, Source};

use super::case::{Case, RowBatch};

/// The number of samples between two measurements of the tracking error. It is prime, so that the
/// measurements are not in phase with the batches or the drift.
const ERROR_MEASUREMENT_INTERVAL: u64 = 997;

#[derive(Clone, Copy)]
pub struct Score {
    pub error: f64,
    pub seconds: f64,
}

/// The squared errors of the current estimate over the last quarter of a stream with drift.
#[derive(Clone, Default)]
struct TrackingError {
    sum_of_squares: f64,
    measurement_count: u64,
}

impl TrackingError {
    /// Measures `x`, which is the estimate until sample `end_index`.
    fn record_estimate(&mut self, case: &Case, x: &[f64], end_index: u64) {
        loop {
            let sample_index =
                case.sample_count / 4 * 3 + self.measurement_count * ERROR_MEASUREMENT_INTERVAL;
            if !case.has_drift || sample_index >= end_index.min(case.sample_count) {
                break;
            }
            self.sum_of_squares += (case.compute_error)(x, sample_index).powi(2);
            self.measurement_count += 1;
        }
    }

    /// The RMS error under drift, and otherwise the error of `final_x`. Divergence gives infinity.
    fn compute_final_error(&self, case: &Case, final_x: &[f64]) -> f64 {
        let error = if case.has_drift {
            (self.sum_of_squares / self.measurement_count as f64).sqrt()
        } else {
            (case.compute_error)(final_x, case.sample_count)
        };
        if error.is_nan() { f64::INFINITY } else { error }
    }
}

pub fn run_default_solver(case: &Case, seed: u64) -> Result<Score, Error> {
    let start_time = ThreadTime::now();
    let mut tracking_error = TrackingError::default();
    let mut run =
        Run::new(case, case.create_stream(), &case.start, Settings::default().seed(seed))?;
    while run.next().transpose()?.is_some() {
        let state = run.state();
        let end_index = state.samples() + state.sizes().g as u64;
        tracking_error.record_estimate(case, state.estimate(), end_index);
    }
    let seconds = start_time.elapsed().as_secs_f64();
    Ok(Score { error: tracking_error.compute_final_error(case, run.state().estimate()), seconds })
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Optimizer {
    Sgd,
    Adam,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Schedule {
    /// A constant learning rate, and the mean of the second half of the iterates.
    Averaged,
    /// A learning rate that decays linearly to zero at the last sample, and the last iterate.
    Decaying,
    /// A constant learning rate, and the last iterate.
    Constant,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Baseline {
    optimizer: Optimizer,
    schedule: Schedule,
    learning_rate: f64,
}

impl fmt::Display for Baseline {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let optimizer = match self.optimizer {
            Optimizer::Sgd => "SGD",
            Optimizer::Adam => "Adam",
        };
        let schedule = format!("{:?}", self.schedule).to_lowercase();
        write!(formatter, "{optimizer} {:.0e} {schedule}", self.learning_rate)
    }
}

/// Both optimizers at learning rates from 10⁻⁴ to 30, two per decade, under each applicable schedule.
fn create_grid(case: &Case) -> Vec<Baseline> {
    let schedules: &[_] = if case.has_drift {
        &[Schedule::Constant]
    } else {
        &[Schedule::Averaged, Schedule::Decaying]
    };
    let mut grid = Vec::new();
    for &schedule in schedules {
        for optimizer in [Optimizer::Sgd, Optimizer::Adam] {
            let rates = (-8..=3).map(|k| 10f64.powf(f64::from(k) / 2.0));
            grid.extend(rates.map(|learning_rate| Baseline { optimizer, schedule, learning_rate }));
        }
    }
    grid
}

struct BaselineState {
    baseline: Baseline,
    x: Vec<f64>,
    mean_x: Vec<f64>,
    averaged_count: f64,
    /// Adam's moving averages of the subgradient and of its square.
    moments: Vec<[f64; 2]>,
    tracking_error: TrackingError,
}

impl BaselineState {
    /// `progress` is the fraction of the stream before this batch. The last argument is scratch space.
    fn take_step(
        &mut self,
        case: &Case,
        batch: &RowBatch,
        step_index: u64,
        progress: f64,
        [g_subgradient, h_subgradient]: &mut [Vec<f64>; 2],
    ) {
        g_subgradient.fill(0.0);
        h_subgradient.fill(0.0);
        case.g(&self.x, batch, g_subgradient);
        case.h(&self.x, batch, h_subgradient);
        let Baseline { optimizer, schedule, learning_rate } = self.baseline;
        let rate =
            learning_rate * if schedule == Schedule::Decaying { 1.0 - progress } else { 1.0 };
        let gradient = g_subgradient.iter().zip(&*h_subgradient).map(|(g, h)| g - h);
        let coordinates = self.x.iter_mut().zip(gradient);
        match optimizer {
            Optimizer::Sgd => coordinates.for_each(|(x, gradient)| *x -= rate * gradient),
            Optimizer::Adam => {
                // Adam's default β₁ = 0.9, β₂ = 0.999 and ε = 10⁻⁸, with bias correction.
                let rate = rate * (1.0 - 0.999_f64.powf(step_index as f64)).sqrt()
                    / (1.0 - 0.9_f64.powf(step_index as f64));
                for ((x, gradient), [first, second]) in coordinates.zip(&mut self.moments) {
                    *first += 0.1 * (gradient - *first);
                    *second += 0.001 * (gradient * gradient - *second);
                    *x -= rate * *first / (second.sqrt() + 1e-8);
                }
            }
        }
        case.set.project(&mut self.x);
        if schedule == Schedule::Averaged && progress >= 0.5 {
            self.averaged_count += 1.0;
            let weight = self.averaged_count.recip();
            self.mean_x.iter_mut().zip(&self.x).for_each(|(mean, x)| *mean += weight * (x - *mean));
        }
    }
}

/// Runs the baselines in lockstep on one stream. Each score has the total time of all of them.
pub fn run_baselines(case: &Case, baselines: &[Baseline], seed: u64) -> Vec<Score> {
    let start_time = ThreadTime::now();
    let zeros = vec![0.0; case.start.len()];
    let mut start = case.start.clone();
    case.set.project(&mut start);
    let create_state = |&baseline| BaselineState {
        baseline,
        x: start.clone(),
        mean_x: zeros.clone(),
        averaged_count: 0.0,
        moments: vec![[0.0; 2]; start.len()],
        tracking_error: TrackingError::default(),
    };
    let mut states: Vec<_> = baselines.iter().map(create_state).collect();
    let mut stream = case.create_stream();
    let mut batch = RowBatch::default();
    let rng = &mut Generator::seed_from_u64(seed);
    let scratch = &mut [zeros.clone(), zeros];
    let size = case.baseline_batch_size;
    for step_index in 1..=case.sample_count.div_ceil(size as u64) {
        let progress = stream.drawn_count as f64 / case.sample_count as f64;
        batch.clear();
        stream.draw(Draw { step: step_index, part: Part::G, size }, rng, &mut batch);
        for state in &mut states {
            // A baseline that has diverged cannot recover.
            if !state.x[0].is_nan() {
                state.take_step(case, &batch, step_index, progress, scratch);
            }
            state.tracking_error.record_estimate(case, &state.x, stream.drawn_count + size as u64);
        }
    }
    let seconds = start_time.elapsed().as_secs_f64();
    let compute_score = |state: &BaselineState| {
        let x = if state.averaged_count > 0.0 { &state.mean_x } else { &state.x };
        Score { error: state.tracking_error.compute_final_error(case, x), seconds }
    };
    states.iter().map(compute_score).collect()
}

/// The baseline of the grid with the minimum error on the stream of `seed`.
pub fn tune_baseline(case: &Case, seed: u64) -> Baseline {
    let grid = create_grid(case);
    let scores = run_baselines(case, &grid, seed);
    let best = grid.into_iter().zip(scores).min_by(|a, b| a.1.error.total_cmp(&b.1.error));
    best.expect("the grid is not empty").0
}
