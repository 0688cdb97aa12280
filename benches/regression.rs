//! Benchmarks of the regression's proximal step, its in-memory fits and its streams.

use std::cell::LazyCell;

use criterion::Criterion;
use dca_core::Generator;
use dca_core::rand::{RngExt, SeedableRng};
use problems::Matrix;
use problems::regression::{Data, OnlineRegression, Penalty, ProximalStep, Regression};
use rand_distr::StudentT;

/// The first two coefficients. The others are zero.
const TRUE_BETA: [f64; 2] = [10.0, -15.0];
/// The (row count, column count) of each data set.
const SHAPES: [(usize, usize); 5] =
    [(300, 10), (100, 2_000), (10_000, 200), (20_000, 50), (500_000, 50)];

/// Uniform features, and responses with t₂ noise.
fn generate_data(row_count: usize, column_count: usize) -> (Vec<f64>, Vec<f64>) {
    let mut rng = Generator::seed_from_u64(0);
    let noise = StudentT::new(2.0).unwrap();
    let x = Vec::from_iter((0..row_count * column_count).map(|_| rng.random_range(-1.0..1.0)));
    let y = x
        .chunks(column_count)
        .map(|row| TRUE_BETA[0] * row[0] + TRUE_BETA[1] * row[1] + rng.sample(noise))
        .collect();
    (x, y)
}

/// Pushes `data` as one chunk, and returns the model's loss.
fn fit_stream(mut stream: OnlineRegression, data: Data<'_>) -> f64 {
    stream.push(data).unwrap();
    stream.model().unwrap().loss
}

fn main() {
    let mut criterion = Criterion::default().sample_size(10).configure_from_args();
    let default = Regression::default();
    let unpenalized = Regression { penalty: Penalty::None, ..Regression::default() };
    let with_errors = Regression { errors: true, ..unpenalized.clone() };
    let deciles = Vec::from_iter((1..10).map(|k| f64::from(k) / 10.0));
    for (row_count, column_count) in SHAPES {
        let dataset = LazyCell::new(|| generate_data(row_count, column_count));
        let mut run_benchmark = |name: &str, routine: &dyn Fn(Data<'_>) -> f64| {
            criterion.bench_function(&format!("{name}/{row_count}x{column_count}"), |bencher| {
                let (x, y) = &*dataset;
                let data = Data::new(Matrix::new(x, column_count).unwrap(), y).unwrap();
                bencher.iter(|| routine(data));
            });
        };
        // The proximal centre is at a distance of 0.1 from the true coefficients.
        let offset = 0.1 / (column_count as f64).sqrt();
        let center =
            &Vec::from_iter((0..column_count).map(|j| TRUE_BETA.get(j).unwrap_or(&0.0) + offset));
        let l1 = &vec![0.01; column_count];
        for mu in [1.0, 0.1, 0.01] {
            let step = ProximalStep { quantile: 0.5, l1, mu, center, tolerance: 1e-9 };
            run_benchmark(&format!("step/mu={mu}"), &|data| step.solve(data).unwrap().gap);
        }
        if row_count > column_count {
            run_benchmark("exact", &|data| unpenalized.fit(data).unwrap().loss);
            run_benchmark("errors", &|data| with_errors.fit(data).unwrap().loss);
            run_benchmark("deciles", &|data| {
                unpenalized.fit_quantiles(data, &deciles).unwrap()[0].loss
            });
        }
        run_benchmark("default", &|data| default.fit(data).unwrap().loss);
        run_benchmark("stream", &|data| fit_stream(default.stream(column_count).unwrap(), data));
        run_benchmark("follow", &|data| fit_stream(default.online(column_count).unwrap(), data));
    }
    criterion.final_summary();
}
