//! The kernels of `dca-core`: the bundle method, the overhead of one outer step, and a projection.

use criterion::{BatchSize, BenchmarkId, Criterion};
use dca_core::rand::{RngExt, SeedableRng};
use dca_core::sets::Simplex;
use dca_core::{Draw, Error, FeasibleSet, Generator, Part, Problem, Proximal, Sampled, Settings};
use dca_core::{Solution, Source, State, solve_by_bundle_method};
use problems::paper::{CappedL1, EXPERIMENTS, Experiment, RegressionBatch};

fn bench_bundle_step(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("bundle step");
    group.sample_size(10);
    for (size, columns) in [(100, 10), (1_000, 50), (1_000, 200), (100_000, 50)] {
        let mut stream = Experiment { columns, ..EXPERIMENTS[0] };
        let mut batch = RegressionBatch::default();
        let draw = Draw { step: 1_000, part: Part::G, size };
        stream.draw(draw, &mut Generator::seed_from_u64(0), &mut batch);
        let prox_center = stream.truth();
        let mut h_subgradient = vec![0.0; columns];
        CappedL1::PAPER.h(&prox_center, &batch, &mut h_subgradient);
        let step =
            Proximal { anchor: &prox_center, tilt: &h_subgradient, mu: 1.0, tolerance: 1e-9 };
        group.bench_function(BenchmarkId::from_parameter(format!("{size}x{columns}")), |bencher| {
            bencher.iter(|| solve_by_bundle_method(&CappedL1::PAPER, &step, &batch));
        });
    }
}

/// G = ½‖x − z·1‖² for one number z, so that the outer loop dominates the time.
struct ScalarMean;

impl Problem for ScalarMean {
    type Batch = Vec<f64>;

    fn sampled(&self) -> Sampled {
        Sampled::G
    }

    fn g(&self, x: &[f64], batch: &Vec<f64>, subgradient: &mut [f64]) -> f64 {
        subgradient.iter_mut().zip(x).for_each(|(s, x)| *s = x - batch[0]);
        subgradient.iter().map(|s| s * s / 2.0).sum()
    }

    fn h(&self, _: &[f64], _: &Vec<f64>, _: &mut [f64]) -> f64 {
        0.0
    }

    fn proximal_step(&self, step: &Proximal<'_>, batch: &Vec<f64>) -> Result<Solution, Error> {
        let x = step.anchor.iter().map(|x| (step.mu * x + batch[0]) / (step.mu + 1.0)).collect();
        Ok(Solution { x, gap: 0.0, certified: true })
    }
}

fn bench_outer_step(criterion: &mut Criterion) {
    for dimension in [10, 100_000] {
        let mut state = State::new(&vec![1.0; dimension], Sampled::G, Settings::default()).unwrap();
        let rng = &mut Generator::seed_from_u64(0);
        criterion.bench_function(&format!("outer step/{dimension}"), |bencher| {
            bencher.iter(|| state.step(&ScalarMean, &vec![rng.random()], &vec![]).unwrap());
        });
    }
}

fn bench_simplex_projection(criterion: &mut Criterion) {
    let rng = &mut Generator::seed_from_u64(0);
    let point: Vec<f64> = (0..10_000).map(|_| rng.random()).collect();
    criterion.bench_function("simplex projection/10000", |bencher| {
        bencher.iter_batched_ref(
            || point.clone(),
            |x| Simplex::UNIT.project(x),
            BatchSize::SmallInput,
        );
    });
}

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    [bench_bundle_step, bench_outer_step, bench_simplex_projection]
        .iter()
        .for_each(|bench| bench(&mut criterion));
    criterion.final_summary();
}
