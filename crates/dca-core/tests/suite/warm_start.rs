//! Continuing a run from a given point or μ.

use std::assert_matches;

use dca_core::{Error, Mu, Sampled, Settings, State};

use crate::fixtures::MeanEstimation;

const BOUNDED_MU: Mu = Mu::Within { start: 2.0, low: 1.0, high: 3.0 };

#[test]
fn warm_start_moves_iterate_and_retains_counts() {
    let (problem, batch) = (MeanEstimation::default(), vec![vec![0.0]; 64]);
    let mut state = State::new(&[1.0], Sampled::G, Settings::default().mu(BOUNDED_MU)).unwrap();
    state.step(&problem, &batch, &vec![]).unwrap();
    state.warm_start(&[8.0], 1e-3).unwrap();
    assert_eq!((state.estimate(), state.residual()), ([8.0].as_slice(), None));
    let step = state.step(&problem, &batch, &vec![]).unwrap();
    assert_eq!((step.step, step.samples, step.mu), (2, 128, 1.0));
    assert_eq!(step.estimate(), [4.0]);
    assert_matches!(state.warm_start(&[1.0, 2.0], 1.0), Err(Error::Dimension { name: "x", .. }));
    assert_matches!(state.warm_start(&[1.0], 0.0), Err(Error::Invalid { name: "mu", .. }));
}

#[test]
fn resumed_estimate_retains_effective_sample_size() {
    let mut state = State::resume(&[1.0], 4.0, 1_000_000, Sampled::G, Settings::default()).unwrap();
    let batch = vec![vec![2.0]; state.sizes().g];
    let step = state.step(&MeanEstimation::default(), &batch, &vec![]).unwrap();
    assert!(batch.len() > 100 && step.mu == 4.0 && (step.estimate()[0] - 1.0).abs() < 1e-3);
}

#[test]
fn raise_mu_and_lower_mu_respect_bounds() {
    let next_mu = |adjust: fn(&mut State, f64), limit| {
        let mut state = State::new(&[1.0], Sampled::G, Settings::default().mu(BOUNDED_MU)).unwrap();
        adjust(&mut state, limit);
        state.step(&MeanEstimation::default(), &vec![vec![0.0]; 16], &vec![]).unwrap().mu
    };
    assert_eq!([1.5, 2.5, 9.0].map(|limit| next_mu(State::raise_mu, limit)), [2.0, 2.5, 3.0]);
    assert_eq!([0.1, 1.5, 2.5].map(|limit| next_mu(State::lower_mu, limit)), [1.0, 1.5, 2.0]);
}
