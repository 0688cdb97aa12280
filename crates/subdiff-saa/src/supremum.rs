//! The sampling error over a region of x: supₓ E Δₙ(x), and E supₓ Δₙ(x).

use std::iter::repeat_with;

use crate::distance::estimate_distance_quickly;
use crate::error::{self, Result};
use crate::random::{self, Purpose, Stream};
use crate::region::Region;
use crate::sets::{ConvexSet, Mean};
use crate::study::{SamplingError, Study, map_in_parallel};

/// A function φ(x, ω), known by a way to draw ω and by its subdifferential in x.
#[derive(Clone, Copy, Debug)]
pub struct RandomFunction<D, F> {
    draw: D,
    subdifferential: F,
}

impl<D, F> RandomFunction<D, F> {
    /// `draw` gives one sample ω, of any type, and `subdifferential` gives ∂φ(x, ω).
    pub fn new<W, S>(draw: D, subdifferential: F) -> Self
    where
        D: Fn(&mut Stream) -> W,
        F: Fn(&[f64], &W) -> Result<S>,
    {
        Self { draw, subdifferential }
    }

    fn draw_samples<W>(&self, n: usize, rng: &mut Stream) -> Vec<W>
    where
        D: Fn(&mut Stream) -> W,
    {
        repeat_with(|| (self.draw)(rng)).take(n).collect()
    }

    fn average<W, S: ConvexSet>(&self, x: &[f64], samples: &[W]) -> Result<Mean<S>>
    where
        F: Fn(&[f64], &W) -> Result<S>,
    {
        Mean::try_new(samples.iter().map(|sample| (self.subdifferential)(x, sample)))
    }
}

/// Two lower bounds on the sampling error over a [`Region`]. Each comes from a search over x, which
/// can miss the worst point, and both are measured on the same samples.
#[derive(Clone, Debug, PartialEq)]
pub struct Suprema {
    /// Draws of Δₙ at [`worst_point`](Self::worst_point). Their mean estimates a lower bound on
    /// supₓ E Δₙ(x), which is what the [`Theorem`](crate::Theorem) bounds from above.
    pub sup_of_mean: SamplingError,
    /// The x with the largest mean error that was found. It is selected on separate samples,
    /// so that the draws have no selection bias.
    pub worst_point: Vec<f64>,
    /// Draws of the largest Δₙ(x) that was found for each sample. Their mean estimates a
    /// lower bound on E supₓ Δₙ(x), the subject of uniform laws of large numbers.
    pub mean_of_sup: SamplingError,
}

impl Study {
    /// Searches `region` for the largest sampling error of `function`, whose expected
    /// subdifferential at x is `expectation(x)`.
    ///
    /// ```
    /// use subdiff_saa::rand::RngExt;
    /// use subdiff_saa::sets::{Cuboid, Point};
    /// use subdiff_saa::{RandomFunction, Region, Study};
    ///
    /// // φ(x, ω) = max(x − ω, 0), with ω uniform on [0, 1].
    /// let hinge = RandomFunction::new(
    ///     |rng| rng.random::<f64>(),
    ///     |x, &omega| Cuboid::new([f64::from(x[0] > omega)], [f64::from(x[0] >= omega)]),
    /// );
    /// let region = Region::cuboid([0.0], [1.0])?;
    /// let suprema = Study::default().measure_over(&hinge, |x| Point::new(x), &region, 100)?;
    /// assert!(suprema.sup_of_mean.mean().value < suprema.mean_of_sup.mean().value);
    /// # Ok::<(), subdiff_saa::Error>(())
    /// ```
    pub fn measure_over<W: Send + Sync, S: ConvexSet, E: ConvexSet + Sync>(
        &self,
        function: &RandomFunction<
            impl Fn(&mut Stream) -> W + Sync,
            impl Fn(&[f64], &W) -> Result<S> + Sync,
        >,
        expectation: impl Fn(&[f64]) -> Result<E> + Sync,
        region: &Region,
        n: usize,
    ) -> Result<Suprema> {
        let dim = region.dim();
        self.validate(n)?;
        error::require_storable(
            "the sample size times the replicates",
            n.saturating_mul(self.replicates),
        )?;
        let expectation = |x: &[f64]| {
            let set = expectation(x)?;
            error::require_same_dim("the expectation", dim, set.dim()).map(|()| set)
        };
        let average = |x: &[f64], samples: &[W]| {
            let set = function.average(x, samples)?;
            error::require_same_dim("the subdifferential", dim, set.dim()).map(|()| set)
        };

        let pilot = |index| random::create_stream(self.seed, Purpose::Pilot { dim, n }, index);
        let worst_point = {
            let pilots =
                map_in_parallel(self.replicates, |k| Ok(function.draw_samples(n, &mut pilot(k))))?;
            region.maximize(None, &mut pilot(self.replicates), |x| {
                let expected = expectation(x)?;
                let error =
                    |k: usize| estimate_distance_quickly(&average(x, &pilots[k])?, &expected);
                Ok(map_in_parallel(pilots.len(), error)?.iter().sum())
            })?
        };

        let pairs = self.run_replicates(dim, n, |rng| {
            let samples = function.draw_samples(n, rng);
            let sample_worst_point = region.maximize(Some(&worst_point), rng, |x| {
                estimate_distance_quickly(&average(x, &samples)?, &expectation(x)?)
            })?;
            let mut error = |x| self.draw_distance(&average(x, &samples)?, &expectation(x)?, rng);
            let at_worst_point = error(&worst_point)?;
            let maximum = error(&sample_worst_point)?;
            Ok((
                at_worst_point,
                if maximum.value > at_worst_point.value { maximum } else { at_worst_point },
            ))
        })?;
        let (at_worst_point, maximum): (Vec<_>, Vec<_>) = pairs.into_iter().unzip();
        let [sup_of_mean, mean_of_sup] =
            [at_worst_point, maximum].map(|draws| SamplingError::from_draws(&draws, 0.0));
        Ok(Suprema { sup_of_mean, worst_point, mean_of_sup })
    }

    /// As [`measure_over`](Self::measure_over), where the expectation has no closed form. The
    /// average of at least `size` independent samples approximates it, so make `size` many times
    /// n. The [`floor`](SamplingError::floor) estimates its largest error over the region.
    pub fn measure_over_sampled<W: Send + Sync, S: ConvexSet + Sync>(
        &self,
        function: &RandomFunction<
            impl Fn(&mut Stream) -> W + Sync,
            impl Fn(&[f64], &W) -> Result<S> + Sync,
        >,
        size: usize,
        region: &Region,
        n: usize,
    ) -> Result<Suprema> {
        error::require_storable("the size of the sampled expectation", size)?;
        let rng = &mut random::create_stream(self.seed, Purpose::Reference, 0);
        let reference = function.draw_samples(size.next_multiple_of(2), rng);
        let mut suprema =
            self.measure_over(function, |x| function.average(x, &reference), region, n)?;

        // The two halves differ with four times the variance of their mean.
        let (first, second) = reference.split_at(reference.len() / 2);
        let x = region.maximize(None, rng, |x| {
            estimate_distance_quickly(&function.average(x, first)?, &function.average(x, second)?)
        })?;
        let half_distance =
            self.draw_distance(&function.average(&x, first)?, &function.average(&x, second)?, rng)?;
        suprema.sup_of_mean.floor = half_distance.value / 2.0;
        suprema.mean_of_sup.floor = half_distance.value / 2.0;
        Ok(suprema)
    }
}
