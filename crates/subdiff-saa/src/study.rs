//! Monte Carlo estimates of Δₙ = Hausdorff((1/n) Σ S(ωᵢ), E S(ω)).

use rand::RngExt;
use rayon::prelude::*;

use crate::distance::{Estimator, Guarantee};
use crate::error::{self, Result};
use crate::families::Family;
use crate::random::{self, Purpose, RandomSet, Stream};
use crate::sets::{ConvexSet, Mean};
use crate::statistics::Estimate;

/// The number of independent parts of a sampled expectation, whose variance estimates its error.
const REFERENCE_PART_COUNT: usize = 8;

/// The set E S(ω) that sample averages are measured against.
#[derive(Clone, Debug)]
pub struct Expectation<S> {
    set: S,
    floor: f64,
}

impl<S: ConvexSet> Expectation<S> {
    /// An expectation known in closed form. Without one, use [`Study::sample_expectation`].
    pub fn exact(set: S) -> Self {
        Self { set, floor: 0.0 }
    }
}

/// Independent draws of Δₙ at one n. Each is exact where it comes from a closed form, and otherwise
/// the [`value`](crate::Distance::value) that the estimator found, which is a lower bound.
#[derive(Clone, Debug, PartialEq)]
pub struct SamplingError {
    /// One Δₙ for each replicate.
    pub draws: Vec<f64>,
    /// The estimated distance of a sampled expectation from the true one, or 0 for an exact one.
    /// Each draw has an error of this order, so only draws well above it are informative.
    pub floor: f64,
    /// How many draws are neither exact, certified nor [confirmed](crate::Search::is_confirmed).
    /// This concerns the search over directions, not the search over x.
    pub unconfirmed: usize,
}

/// One draw of Δₙ.
#[derive(Clone, Copy)]
pub(crate) struct DistanceDraw {
    pub value: f64,
    is_confirmed: bool,
}

impl SamplingError {
    pub(crate) fn from_draws(draws: &[DistanceDraw], floor: f64) -> Self {
        let unconfirmed = draws.iter().filter(|draw| !draw.is_confirmed).count();
        Self { draws: draws.iter().map(|draw| draw.value).collect(), floor, unconfirmed }
    }

    /// The estimate of E Δₙ.
    pub fn mean(&self) -> Estimate {
        Estimate::from_sample(&self.draws)
    }

    /// The estimate of E Δₙ².
    pub fn mean_square(&self) -> Estimate {
        Estimate::from_sample(&self.draws.iter().map(|draw| draw * draw).collect::<Vec<_>>())
    }
}

/// The settings of a Monte Carlo study of Δₙ.
///
/// Replicates run in parallel. Each (seed, d, n, replicate) has its own random stream, so results
/// do not depend on the number of threads, and two estimators see the same samples.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Study {
    /// Independent draws of Δₙ for each n, at least 2. Default 32.
    pub replicates: usize,
    /// Seeds the samples. Default 0.
    pub seed: u64,
    /// Finds each distance, from fresh directions in every replicate.
    pub estimator: Estimator,
}

impl Default for Study {
    fn default() -> Self {
        Self { replicates: 32, seed: 0, estimator: Estimator::default() }
    }
}

impl Study {
    /// Draws Δₙ for any random set, through the estimator.
    pub fn measure(
        &self,
        random: &impl RandomSet,
        expectation: &Expectation<impl ConvexSet + Sync>,
        n: usize,
    ) -> Result<SamplingError> {
        let draws = self.run_replicates(expectation.set.dim(), n, |rng| {
            self.draw_distance(&random.average(n, rng)?, &expectation.set, rng)
        })?;
        Ok(SamplingError::from_draws(&draws, expectation.floor))
    }

    /// Draws Δₙ for a family: from its closed form if it has one, and through the estimator if not.
    pub fn measure_family(&self, family: &impl Family, n: usize) -> Result<SamplingError> {
        let draws =
            self.run_replicates(family.dim(), n, |rng| match family.closed_form(n, rng) {
                Some(value) => Ok(DistanceDraw { value: value?, is_confirmed: true }),
                None => self.draw_distance(&family.average(n, rng)?, &family.expectation()?, rng),
            })?;
        Ok(SamplingError::from_draws(&draws, 0.0))
    }

    /// Approximates an unknown expectation by the average of at least `size` samples, which are
    /// independent of every replicate. Make `size` many times the largest n: the
    /// [`floor`](SamplingError::floor) is about Δₙ·√(n / `size`).
    pub fn sample_expectation<R: RandomSet>(
        &self,
        random: &R,
        size: usize,
    ) -> Result<Expectation<Mean<R::Average>>> {
        error::require_nonzero("the sample size", size)?;
        let stream = |index| random::create_stream(self.seed, Purpose::Reference, index);
        let draw_part =
            |part| random.average(size.div_ceil(REFERENCE_PART_COUNT), &mut stream(part));
        let set = Mean::new(map_in_parallel(REFERENCE_PART_COUNT, draw_part)?)?;
        let part_distances = map_in_parallel(REFERENCE_PART_COUNT, |part| {
            self.draw_distance(&set.parts()[part], &set, &mut stream(REFERENCE_PART_COUNT + part))
        })?;
        // A part differs from the mean of all parts with (part count − 1) times the variance of that mean.
        let floor = SamplingError::from_draws(&part_distances, 0.0).mean().value
            / (REFERENCE_PART_COUNT as f64 - 1.0).sqrt();
        Ok(Expectation { set, floor })
    }

    pub(crate) fn draw_distance(
        &self,
        a: &impl ConvexSet,
        b: &impl ConvexSet,
        rng: &mut Stream,
    ) -> Result<DistanceDraw> {
        let seed = self.estimator.seed ^ rng.random::<u64>();
        let distance = Estimator { seed, ..self.estimator }.distance(a, b)?;
        let is_certified = matches!(distance.guarantee, Guarantee::Bracket { .. });
        Ok(DistanceDraw {
            value: distance.value,
            is_confirmed: is_certified || distance.search.is_confirmed(),
        })
    }

    pub(crate) fn validate(&self, n: usize) -> Result<()> {
        error::require_nonzero("the sample size", n)?;
        let is_valid = (2..=1 << 24).contains(&self.replicates);
        error::require(
            is_valid,
            "the number of replicates",
            self.replicates as f64,
            "from 2 to 2²⁴",
        )
    }

    pub(crate) fn run_replicates<T: Send>(
        &self,
        dim: usize,
        n: usize,
        draw: impl Fn(&mut Stream) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let Self { replicates, seed, .. } = *self;
        self.validate(n)?;
        map_in_parallel(replicates, |index| {
            draw(&mut random::create_stream(seed, Purpose::Replicate { dim, n }, index))
        })
    }
}

/// The results in order, or the first error in that order, on any number of threads.
pub(crate) fn map_in_parallel<T: Send>(
    count: usize,
    job: impl Fn(usize) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let results: Vec<_> = (0..count).into_par_iter().with_max_len(1).map(&job).collect();
    results.into_iter().collect()
}
