//! Robust phase retrieval: recover x* up to its sign from b = |a·x*|, with noise and outliers.
//!
//! The loss ||a·x| − b| is G − H, with G = 2 max(|a·x|, b) and H = |a·x| + b.

use dca_core::rand::RngExt;
use dca_core::sets::Ball;
use dca_core::vector::dot;
use dca_core::{Error, FeasibleSet, Problem, Run, Sampled, Settings, Source, Stop, source};

/// The dimension of x.
pub const D: usize = 20;

/// A sample is a vector a and its measurement b.
pub struct PhaseRetrieval;

impl Problem for PhaseRetrieval {
    type Batch = Vec<([f64; D], f64)>;

    fn sampled(&self) -> Sampled {
        Sampled::Shared
    }

    fn g(&self, x: &[f64], batch: &Self::Batch, subgradient: &mut [f64]) -> f64 {
        mean(x, batch, subgradient, |z, b| if z > b { (2.0 * z, 2.0) } else { (2.0 * b, 0.0) })
    }

    fn h(&self, x: &[f64], batch: &Self::Batch, subgradient: &mut [f64]) -> f64 {
        mean(x, batch, subgradient, |z, b| (z + b, 1.0))
    }

    fn feasible_set(&self) -> &dyn FeasibleSet {
        &Ball::UNIT
    }
}

/// The batch mean of a function of z = |a·x| and b, given as its value and its derivative in z.
fn mean(
    x: &[f64],
    batch: &[([f64; D], f64)],
    subgradient: &mut [f64],
    term: impl Fn(f64, f64) -> (f64, f64),
) -> f64 {
    let batch_size = batch.len() as f64;
    let mut total = 0.0;
    for (a, b) in batch {
        let product = dot(a, x);
        let (value, derivative) = term(product.abs(), *b);
        let factor = derivative * product.signum() / batch_size;
        subgradient.iter_mut().zip(a).for_each(|(s, a)| *s += factor * a);
        total += value;
    }
    total / batch_size
}

fn truth() -> [f64; D] {
    std::array::from_fn(|j| 0.3 * (j as f64).sin())
}

/// Noisy measurements, of which 10% are replaced by outliers.
pub fn measurements() -> impl Source<Vec<([f64; D], f64)>> {
    let truth = truth();
    source::from_fn(move |_, rng| {
        let a: [f64; D] = std::array::from_fn(|_| rng.random_range(-1.0..1.0));
        let inlier = dot(&a, &truth).abs() + rng.random_range(-0.05..0.05);
        (a, if rng.random_bool(0.1) { rng.random_range(0.0..10.0) } else { inlier })
    })
}

/// The distance to x* or to −x*.
pub fn error(x: &[f64]) -> f64 {
    let sign = dot(x, &truth()).signum();
    x.iter().zip(truth()).map(|(x, truth)| (sign * x - truth).powi(2)).sum::<f64>().sqrt()
}

fn main() -> Result<(), Error> {
    // The origin is critical, so start elsewhere.
    let mut run = Run::new(&PhaseRetrieval, measurements(), &[0.1; D], Settings::default())?;
    let outcome = run.solve(Stop::default())?;
    println!("{} after {} steps and {} samples", outcome.status, outcome.steps, outcome.samples);
    println!("distance to the truth: {:.4}", error(&outcome.x));
    Ok(())
}
