//! The randomized test of a problem's oracles.

use std::assert_matches;

use dca_core::vector::dot;
use dca_core::{Fault, Sampled, check};

use crate::fixtures::{AbsoluteLoss, FromBatchOracles, FromOracles, Regularized, TestSet};
use crate::fixtures::{STOCHASTIC_MODES, create_row_source, zero_oracle};

const X: [f64; 30] = [1.0; 30];

fn half_squared_norm(x: &[f64], gradient: &mut [f64]) -> f64 {
    gradient.copy_from_slice(x);
    dot(x, x) / 2.0
}

#[test]
fn accepts_correct_oracles() {
    for sampled in STOCHASTIC_MODES {
        for set in TestSet::ALL {
            let problem = AbsoluteLoss::new(sampled, vec![vec![1.0, -2.0, 3.0, 0.5]], set.build(3));
            for x in [0.0, 1e-8, 0.1, 1e8] {
                assert_eq!(check(&problem, create_row_source(3), &[x; 3]), Ok(()));
            }
        }
    }
}

#[test]
fn identifies_incorrect_subgradient_coordinate() {
    let incorrect_h = |x: &[f64], gradient: &mut [f64]| {
        let value = half_squared_norm(x, gradient);
        gradient[17] *= 1.1;
        value
    };
    assert_matches!(
        check(&FromOracles(half_squared_norm, incorrect_h), (), &X),
        Err(Fault::Subgradient { part: "h", coordinate: Some(17), .. })
    );
}

#[test]
fn detects_nonconvex_g() {
    let sine = |x: &[f64], gradient: &mut [f64]| {
        gradient[0] = x[0].cos();
        x[0].sin()
    };
    assert_matches!(
        check(&FromOracles(sine, zero_oracle), (), &X),
        Err(Fault::NotConvex { part: "g", .. })
    );
}

#[test]
fn detects_non_euclidean_projection() {
    let normalize = |x: &mut [f64]| {
        let total: f64 = x.iter().map(|x| x.abs()).sum();
        x.iter_mut().for_each(|x| *x = x.abs() / total);
    };
    let inner = FromOracles(half_squared_norm, zero_oracle);
    let problem = Regularized { inner, l1: vec![], set: Box::new(normalize) };
    assert_matches!(check(&problem, (), &X), Err(Fault::Projection { .. }));
}

#[test]
fn detects_sum_instead_of_batch_mean() {
    let batch_sum = |x: &[f64], batch: &[Vec<f64>], gradient: &mut [f64]| {
        gradient[0] = batch.iter().map(|z| x[0] - z[0]).sum();
        batch.iter().map(|z| (x[0] - z[0]).powi(2) / 2.0).sum()
    };
    let problem = FromBatchOracles(Sampled::G, batch_sum, |_, _, _| 0.0);
    assert_eq!(check(&problem, create_row_source(1), &[0.0]), Err(Fault::NotAMean { part: "g" }));
}
