//! The bundle method and the regression's specialized solver share no code, and must agree.

use dca_core::rand::{RngExt, SeedableRng};
use dca_core::{Draw, Generator, Mu, Part, Problem, Proximal, Run, Sampled, Sampling, Settings};
use dca_core::{Source, Stop, solve_by_bundle_method};
use problems::paper::{CappedL1, EXPERIMENTS, Experiment, RegressionBatch};

fn distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum::<f64>().sqrt()
}

#[test]
fn solutions_agree_within_their_gaps() {
    let problem = CappedL1::PAPER;
    let rng = &mut Generator::seed_from_u64(1);
    for (size, columns) in [(1, 3), (10, 50), (200, 2), (300, 60), (5_000, 20)] {
        for mu in [1e-3, 1.0, 100.0] {
            let mut stream = Experiment { columns, ..EXPERIMENTS[0] };
            let mut batch = RegressionBatch::default();
            stream.draw(Draw { step: 100, part: Part::G, size }, rng, &mut batch);
            let prox_center: Vec<f64> =
                stream.truth().iter().map(|truth| truth + rng.random_range(-1.5..1.5)).collect();
            let mut h_subgradient = vec![0.0; columns];
            problem.h(&prox_center, &batch, &mut h_subgradient);
            let step =
                Proximal { anchor: &prox_center, tilt: &h_subgradient, mu, tolerance: 1e-10 };
            let custom = problem.proximal_step(&step, &batch).unwrap();
            let bundle = solve_by_bundle_method(&problem, &step, &batch).unwrap();
            let max_distance: f64 =
                [custom.gap, bundle.gap].map(|gap| (2.0 * (gap + 1e-14) / mu).sqrt()).iter().sum();
            let case = format!("{size} x {columns} at mu = {mu}");
            assert!(custom.certified && bundle.certified, "{case}");
            assert!(distance(&custom.x, &bundle.x) <= max_distance, "{case}");
        }
    }
}

/// [`CappedL1::PAPER`] without its `proximal_step`.
struct WithoutCustomStep;

impl Problem for WithoutCustomStep {
    type Batch = RegressionBatch;

    fn sampled(&self) -> Sampled {
        CappedL1::PAPER.sampled()
    }

    fn g(&self, x: &[f64], batch: &RegressionBatch, subgradient: &mut [f64]) -> f64 {
        CappedL1::PAPER.g(x, batch, subgradient)
    }

    fn h(&self, x: &[f64], batch: &RegressionBatch, subgradient: &mut [f64]) -> f64 {
        CappedL1::PAPER.h(x, batch, subgradient)
    }
}

#[test]
fn final_iterates_agree() {
    let stream = Experiment { columns: 20, ..EXPERIMENTS[2] };
    let settings = Settings::default().sampling(Sampling::Fixed(200)).mu(Mu::Fixed(1.0));
    let solve = |problem: &dyn Problem<Batch = RegressionBatch>| {
        let run = Run::new(problem, stream, &[0.0; 20], settings.tolerance(1e-12).averaging(false));
        run.unwrap().solve(Stop::steps(80)).unwrap().x
    };
    let custom_x = solve(&CappedL1::PAPER);
    let error = stream.error(&custom_x);
    let difference = distance(&custom_x, &solve(&WithoutCustomStep));
    assert!(error < 0.5 && difference < 1e-4, "error {error}, difference {difference}");
}
