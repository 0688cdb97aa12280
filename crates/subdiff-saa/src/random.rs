//! Random sets, and the streams that they draw from.

use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

use crate::error::{self, Result};
use crate::sets::{ConvexSet, Mean};
use crate::vector::{dot, scale};

/// The random number generator that the library passes to a [`RandomSet`].
pub type Stream = rand_chacha::ChaCha8Rng;

/// A random convex set S(ω), such as the subdifferential ∂φ(x, ω) at a fixed x.
///
/// A closure that draws one S(ω) is a `RandomSet`. Implement the trait yourself where the average
/// can be drawn without drawing each of its terms.
pub trait RandomSet: Sync {
    /// The type of a sample average.
    type Average: ConvexSet + Send + Sync;

    /// Draws (1/n) Σ S(ωᵢ) from `n` independent samples.
    fn average(&self, n: usize, rng: &mut Stream) -> Result<Self::Average>;
}

impl<S, F> RandomSet for F
where
    S: ConvexSet + Send + Sync,
    F: Fn(&mut Stream) -> Result<S> + Sync,
{
    type Average = Mean<S>;

    fn average(&self, n: usize, rng: &mut Stream) -> Result<Mean<S>> {
        error::require_storable("the sample size", n)?;
        Mean::try_new((0..n).map(|_| self(rng)))
    }
}

/// What a stream is for. Streams of different purposes are independent.
#[derive(Clone, Copy)]
pub(crate) enum Purpose {
    Directions,
    Replicate { dim: usize, n: usize },
    Reference,
    Pilot { dim: usize, n: usize },
}

pub(crate) fn create_stream(seed: u64, purpose: Purpose, index: usize) -> Stream {
    let key_words = match purpose {
        Purpose::Directions => [seed, 0, 0, 0],
        Purpose::Replicate { dim, n } => [seed, 1, dim as u64, n as u64],
        Purpose::Reference => [seed, 2, 0, 0],
        Purpose::Pilot { dim, n } => [seed, 3, dim as u64, n as u64],
    };
    let mut key = [0; 32];
    key.copy_from_slice(key_words.map(u64::to_le_bytes).as_flattened());
    let mut rng = Stream::from_seed(key);
    rng.set_stream(index as u64);
    rng
}

/// Fills `point` with a uniform draw from the sphere of the given radius.
pub(crate) fn fill_on_sphere(point: &mut [f64], radius: f64, rng: &mut Stream) {
    point.fill_with(|| rng.sample(StandardNormal));
    scale(point, radius / dot(point, point).sqrt());
}
