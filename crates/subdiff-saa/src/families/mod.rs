//! Random subdifferentials in every dimension, with kinks of positive probability and an exact
//! expectation. Throughout, a is uniform on the sphere of radius √d, so that E aaᵀ = I.

mod lad;
mod packing;
mod phase;
mod smooth;
mod weighted_l1;

pub use lad::Lad;
pub use packing::{CappedBall, Packing};
pub use phase::{ExpectedPhase, Phase};
pub use smooth::Smooth;
pub use weighted_l1::WeightedL1;

use crate::error::{self, Result};
use crate::random::{self, RandomSet, Stream};
use crate::sets::{ConvexSet, Zonotope};
use crate::vector::scale;

/// A random subdifferential that exists in every dimension and whose expectation is known.
pub trait Family: RandomSet + Sized {
    /// The type of E S(ω).
    type Expectation: ConvexSet + Sync;

    /// The member of the family in dimension `dim`.
    fn new(dim: usize) -> Result<Self>;

    /// The dimension d.
    fn dim(&self) -> usize;

    /// A Lipschitz constant L of φ(·, ω) near x, for every ω.
    fn lipschitz(&self) -> f64;

    /// The set E S(ω).
    fn expectation(&self) -> Result<Self::Expectation>;

    /// Draws Δₙ with no search, if a closed form allows it.
    fn closed_form(&self, _n: usize, _rng: &mut Stream) -> Option<Result<f64>> {
        None
    }
}

fn validate_dim(dim: usize) -> Result<usize> {
    error::require_storable("the dimension", dim).map(|()| dim)
}

/// The mean of the `n` segments weight(a)·\[−a, a\].
fn draw_mean_of_segments(
    dim: usize,
    n: usize,
    rng: &mut Stream,
    weight: impl Fn(&[f64]) -> f64,
) -> Result<Zonotope> {
    error::require_storable("the sample size times d", n.saturating_mul(dim))?;
    let mut generators = vec![0.0; n * dim];
    for a in generators.chunks_exact_mut(dim) {
        random::fill_on_sphere(a, (dim as f64).sqrt(), rng);
        scale(a, weight(a) / n as f64);
    }
    Zonotope::new(vec![0.0; dim], generators)
}
