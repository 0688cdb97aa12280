//! Sampling rules and baselines on the first principal component.

use std::time::Instant;

use anyhow::Result;
use dca_core::rand::SeedableRng;
use dca_core::vector::dot;
use dca_core::{Generator, Mu, Run, Sampling, Settings, source};
use problems::Matrix;
use problems::pca::{Pca, PcaProblem};

use super::pca_data::{
    Measurement, PcaRecord, compute_sine_error, make_power_law, make_records, sample_gaussian,
};
use super::traces::compute_quartiles;

/// The samples of each trial.
const SAMPLE_COUNT: usize = 100_000;

/// S(p)DCA rereads all its samples on every step, so its time grows with their square.
const AGGREGATED_SAMPLE_COUNT: usize = 2_000;

/// The samples and the start that all methods share for one seed.
struct Trial {
    samples: Vec<f64>,
    start: Vec<f64>,
}

impl Trial {
    fn new(std_devs: &[f64], seed: u64) -> Self {
        let mut rng = Generator::seed_from_u64(seed);
        let mut start = sample_gaussian(1, &vec![1.0; std_devs.len()], &mut rng);
        normalize(&mut start);
        Self { samples: sample_gaussian(SAMPLE_COUNT, std_devs, &mut rng), start }
    }

    /// The error of the DCA estimate at each sample count, after the steps that are complete by then.
    fn run_dca(
        &self,
        problem: PcaProblem,
        settings: Settings,
        max_samples: usize,
        compute_error: &dyn Fn(&[f64]) -> f64,
    ) -> Result<Vec<Measurement>> {
        let samples = self.samples.chunks_exact(self.start.len()).map(<[f64]>::to_vec);
        let mut run = Run::new(&problem, source::from_iter(samples), &self.start, settings)?;
        let mut measurements = Vec::new();
        let clock = Instant::now();
        let is_aggregated = max_samples < SAMPLE_COUNT;
        for sample_count in list_sample_counts(max_samples) {
            let next_batch_size =
                |run: &Run<'_, _, _>| if is_aggregated { 1 } else { run.state().sizes().h as u64 };
            while run.state().samples() + next_batch_size(&run) <= sample_count as u64
                && run.next().transpose()?.is_some()
            {}
            measurements.push([
                sample_count as f64,
                clock.elapsed().as_secs_f64(),
                compute_error(run.state().estimate()),
            ]);
        }
        Ok(measurements)
    }

    /// Projected stochastic gradient, inlined so that its time has no framework overhead.
    fn run_oja(
        &self,
        rate: LearningRate,
        compute_error: &dyn Fn(&[f64]) -> f64,
    ) -> Vec<Measurement> {
        let mut w = self.start.clone();
        let clock = Instant::now();
        let mut samples = self.samples.chunks_exact(w.len()).zip(1..);
        let mut used_count = 0;
        let measure = |sample_count: usize| {
            for (z, t) in samples.by_ref().take(sample_count - used_count) {
                let step = rate.size / if rate.decays { f64::from(t) } else { 1.0 } * dot(z, &w);
                w.iter_mut().zip(z).for_each(|(w, z)| *w += step * z);
                normalize(&mut w);
            }
            used_count = sample_count;
            [sample_count as f64, clock.elapsed().as_secs_f64(), compute_error(&w)]
        };
        list_sample_counts(SAMPLE_COUNT).map(measure).collect()
    }

    /// The time is that of all `push` calls and the latest `model` call.
    fn run_online_pca(&self, compute_error: &dyn Fn(&[f64]) -> f64) -> Result<Vec<Measurement>> {
        let column_count = self.start.len();
        let mut online = Pca { center: false, ..Pca::new(1) }.online(column_count)?;
        let mut push_seconds = 0.0;
        let measure = |sample_count: usize| {
            let clock = Instant::now();
            online.push(Matrix::new(
                &self.samples[online.rows() as usize * column_count..sample_count * column_count],
                column_count,
            )?)?;
            let previous_seconds = push_seconds;
            push_seconds += clock.elapsed().as_secs_f64();
            let model = online.model()?;
            Ok([
                sample_count as f64,
                previous_seconds + clock.elapsed().as_secs_f64(),
                compute_error(model.components().values()),
            ])
        };
        list_sample_counts(SAMPLE_COUNT).map(measure).collect()
    }
}

/// Oja's step size: `size`, or `size`/t if it decays.
#[derive(Clone, Copy)]
struct LearningRate {
    size: f64,
    decays: bool,
}

/// Eight logarithmically spaced counts per decade, from 100 to `max_samples`.
fn list_sample_counts(max_samples: usize) -> impl Iterator<Item = usize> {
    (16..)
        .map(|k| 10f64.powf(f64::from(k) / 8.0).round() as usize)
        .take_while(move |&sample_count| sample_count <= max_samples)
}

/// The paper lowers the batch size that a nonsmooth H needs from t^(2+ε), as in osDCA, to t^(1+ε).
pub fn compare_batch_sizes(seed_count: u64) -> Result<Vec<PcaRecord>> {
    let polynomial =
        |h| Settings::default().sampling(Sampling::Polynomial { g: h, h }).mu(Mu::Fixed(1.0));
    let methods = [
        ("ospDCA, N = t^1.1", polynomial(1.1)),
        ("osDCA, N = t^2.1", polynomial(2.1)),
        ("default rule", Settings::default()),
    ];
    let std_devs = make_power_law(20, -0.2);
    let mut records = Vec::new();
    for seed in 0..seed_count {
        let trial = Trial::new(&std_devs, seed);
        for (experiment, averaging) in [("sizes-last", false), ("sizes-average", true)] {
            for (method, settings) in methods {
                let measurements = trial.run_dca(
                    PcaProblem::absolute(20),
                    settings.averaging(averaging),
                    SAMPLE_COUNT,
                    &compute_sine_error,
                )?;
                records.extend(make_records(experiment, method, seed, measurements));
            }
        }
    }
    Ok(records)
}

/// Oja's rule gets the best step size of a grid, selected in hindsight on the same samples.
pub fn compare_methods(seed_count: u64) -> Result<Vec<PcaRecord>> {
    let std_devs = make_power_law(100, -0.5);
    // An average of unit vectors is shorter than 1, so only its direction is evaluated.
    let compute_suboptimality = |w: &[f64]| {
        1.0 - w.iter().zip(&std_devs).map(|(w, std_dev)| (w * std_dev).powi(2)).sum::<f64>()
            / dot(w, w)
    };
    let constant = (0..5).map(|k| LearningRate { size: 5e-5 * f64::from(1 << k), decays: false });
    let rates: Vec<_> = constant
        .chain([1.0, 1.5, 2.0, 3.0, 4.0, 8.0].map(|size| LearningRate { size, decays: true }))
        .collect();
    let aggregated =
        Settings::default().sampling(Sampling::Aggregated(1)).mu(Mu::Fixed(1.0)).averaging(false);
    let mut records = Vec::new();
    let mut oja_runs = vec![Vec::new(); rates.len()];
    for seed in 0..seed_count {
        let trial = Trial::new(&std_devs, seed);
        let problem = PcaProblem::expected(100);
        for (method, measurements) in [
            (
                "ospDCA",
                trial.run_dca(
                    problem,
                    Settings::default(),
                    SAMPLE_COUNT,
                    &compute_suboptimality,
                )?,
            ),
            (
                "S(p)DCA",
                trial.run_dca(
                    problem,
                    aggregated,
                    AGGREGATED_SAMPLE_COUNT,
                    &compute_suboptimality,
                )?,
            ),
            ("OnlinePca", trial.run_online_pca(&compute_suboptimality)?),
        ] {
            records.extend(make_records("methods", method, seed, measurements));
        }
        for (runs, &rate) in oja_runs.iter_mut().zip(&rates) {
            let method = format!("Oja, step {}{}", rate.size, if rate.decays { "/t" } else { "" });
            runs.extend(make_records(
                "methods",
                &method,
                seed,
                trial.run_oja(rate, &compute_suboptimality),
            ));
        }
    }
    let median_final_error = |runs: &[PcaRecord]| {
        compute_quartiles(
            runs.iter().filter(|record| record.x == SAMPLE_COUNT as f64).map(|record| record.error),
        )[1]
    };
    records.extend(
        oja_runs
            .into_iter()
            .min_by(|a, b| median_final_error(a).total_cmp(&median_final_error(b)))
            .into_iter()
            .flatten(),
    );
    Ok(records)
}

fn normalize(w: &mut [f64]) {
    let factor = dot(w, w).sqrt().recip();
    w.iter_mut().for_each(|w| *w *= factor);
}
