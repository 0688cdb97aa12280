//! Invariants that hold on every sample path.

use std::cell::RefCell;
use std::collections::HashSet;

use dca_core::rand::{Rng, SeedableRng};
use dca_core::{Adaptive, Generator, Problem, Run, Sampled, Sampling, Settings, State, source};
use proptest::prelude::*;

use crate::fixtures::{AbsoluteLoss, STOCHASTIC_MODES, TestSet};
use crate::fixtures::{create_config, create_row_source, sample_uniform};

const DIMENSION: usize = 4;
const ROW_COUNT: usize = 40;

fn sampling_strategy() -> impl Strategy<Value = Sampling> {
    let adaptive = Sampling::Adaptive(Adaptive::default());
    prop::sample::select(vec![Sampling::Automatic, Sampling::OSDCA, Sampling::Fixed(3), adaptive])
}

proptest! {
    #![proptest_config(create_config(60))]

    /// An exact solve decreases ḡ − h̄ by μ‖d‖². A gap ε moves x by at most √(2ε/μ).
    #[test]
    fn each_step_decreases_batch_objective(
        seed: u64, set in TestSet::strategy(0..4), sampled in prop::sample::select(&STOCHASTIC_MODES),
    ) {
        let rng = &mut Generator::seed_from_u64(seed);
        let problem = AbsoluteLoss::with_random_rows(rng, sampled, ROW_COUNT, DIMENSION, set);
        let mut x = sample_uniform(rng, DIMENSION);
        problem.set.project(&mut x);
        let mut state = State::new(&x, sampled, Settings::default().tolerance(1e-11)).unwrap();
        for _ in 0..10 {
            let [g_batch, h_batch] = [state.sizes().g, state.sizes().h]
                .map(|size| Vec::from_iter((0..size).map(|_| sample_uniform(rng, DIMENSION + 1))));
            let h_samples = if sampled == Sampled::Shared { &g_batch } else { &h_batch };
            let f = |x: &[f64]| problem.g(x, &g_batch, &mut []) - problem.h(x, h_samples, &mut []);
            let initial_value = f(state.x());
            let step = state.step(&problem, &g_batch, &h_batch).unwrap();
            let slack = step.step_norm * (2.0 * step.mu * step.gap).sqrt() + step.gap + 1e-13;
            prop_assert!(step.certified);
            prop_assert!(initial_value - f(&step.x) >= step.mu * step.step_norm.powi(2) - slack);
        }
    }

    #[test]
    fn iterates_and_estimates_are_feasible_from_infeasible_start(
        seed: u64, set in TestSet::strategy(1..4), sampled in prop::sample::select(&STOCHASTIC_MODES),
        sampling in sampling_strategy(),
    ) {
        let rng = &mut Generator::seed_from_u64(seed);
        let problem = AbsoluteLoss::with_random_rows(rng, sampled, ROW_COUNT, DIMENSION, set);
        let settings = Settings::default().sampling(sampling).seed(seed);
        let run = Run::new(&problem, create_row_source(DIMENSION), &[3.0; DIMENSION], settings);
        for step in run.unwrap().take(15).map(Result::unwrap) {
            prop_assert!(set.contains(&step.x) && set.contains(step.estimate()), "{step:?}");
        }
    }

    /// Each sample is a unique identifier, from an iterator or from the generator.
    #[test]
    fn no_sample_is_used_twice(
        seed: u64, sampled in prop::sample::select(&STOCHASTIC_MODES), sampling in sampling_strategy(),
        stream_length in 1..2000_u64,
    ) {
        let settings = Settings::default().sampling(sampling).seed(seed);
        let problem = SampleRecorder { sampled, sample_ids: Default::default() };
        let iterator_run = Run::new(&problem, source::from_iter(0..stream_length), &[1.0], settings);
        let generator_run = Run::new(&problem, source::from_fn(|_, rng| rng.next_u64()), &[1.0], settings);
        let runs: [&mut dyn Iterator<Item = _>; 2] =
            [&mut iterator_run.unwrap(), &mut generator_run.unwrap().take(15)];
        for run in runs {
            let mut used_ids = HashSet::new();
            for step in run {
                let [g_ids, h_ids] = problem.sample_ids.take();
                if sampled == Sampled::Shared {
                    prop_assert_eq!(&g_ids, &h_ids);
                } else {
                    prop_assert!(g_ids.is_disjoint(&h_ids));
                }
                prop_assert!(g_ids.union(&h_ids).all(|&id| used_ids.insert(id)));
                prop_assert_eq!(used_ids.len() as u64, step.unwrap().samples);
            }
        }
    }
}

/// Minimises x²/2, and records the samples that `g` and `h` receive.
struct SampleRecorder {
    sampled: Sampled,
    sample_ids: RefCell<[HashSet<u64>; 2]>,
}

impl Problem for SampleRecorder {
    type Batch = Vec<u64>;

    fn sampled(&self) -> Sampled {
        self.sampled
    }

    fn g(&self, x: &[f64], batch: &Vec<u64>, subgradient: &mut [f64]) -> f64 {
        self.sample_ids.borrow_mut()[0].extend(batch);
        subgradient[0] = x[0];
        x[0] * x[0] / 2.0
    }

    fn h(&self, _: &[f64], batch: &Vec<u64>, _: &mut [f64]) -> f64 {
        self.sample_ids.borrow_mut()[1].extend(batch);
        0.0
    }
}
