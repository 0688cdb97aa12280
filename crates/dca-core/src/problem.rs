//! The trait that describes a problem, and the types of its convex subproblem.

use std::ops::Range;

use crate::error::{Error, require_dimension, require_finite_output};
use crate::sets::{FeasibleSet, WholeSpace};

/// The samples of one step, in a layout of the problem's choice. The default value is empty.
///
/// `Vec<T>` suits most problems, and `()` deterministic ones.
pub trait Batch: Default {
    /// The number of samples.
    fn len(&self) -> usize;

    /// Whether there are no samples.
    fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Removes the samples and retains the allocation.
    fn clear(&mut self);

    /// A copy of the samples in `range`. Standard errors and [`check`](crate::check) use it.
    fn part(&self, range: Range<usize>) -> Self;
}

impl<T: Clone> Batch for Vec<T> {
    fn len(&self) -> usize {
        self.len()
    }

    fn clear(&mut self) {
        self.clear();
    }

    fn part(&self, range: Range<usize>) -> Self {
        self[range].to_vec()
    }
}

impl Batch for () {
    fn len(&self) -> usize {
        0
    }

    fn clear(&mut self) {}

    fn part(&self, _: Range<usize>) {}
}

/// Which parts of f = E G − E H are known only through samples. A deterministic part receives an
/// empty batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sampled {
    /// Both parts are deterministic, and the method is deterministic proximal DCA.
    Neither,
    /// G is sampled and h is deterministic.
    G,
    /// g is deterministic and H is sampled.
    H,
    /// Each part has a batch of its own.
    Both,
    /// Both parts use one batch, which is drawn as G's.
    Shared,
}

impl Sampled {
    pub(crate) fn has_g_batch(self) -> bool {
        matches!(self, Self::G | Self::Both | Self::Shared)
    }

    pub(crate) fn has_h_batch(self) -> bool {
        matches!(self, Self::H | Self::Both)
    }
}

/// Minimise E G(x, ξ) − E H(x, ζ) over a closed convex set C, where G and H are convex in x.
///
/// Three methods are required. Each of the others adds a capability.
pub trait Problem {
    /// The container of the samples.
    type Batch: Batch;

    /// Which parts are sampled.
    fn sampled(&self) -> Sampled;

    /// Returns ḡ(x), the mean of G over the batch, and writes one of its subgradients.
    ///
    /// `subgradient` is zero on entry, and `x` is feasible.
    fn g(&self, x: &[f64], batch: &Self::Batch, subgradient: &mut [f64]) -> f64;

    /// Returns h̄(x), the mean of H over the batch, and writes one of its subgradients.
    ///
    /// `subgradient` is zero on entry, and `x` is feasible.
    fn h(&self, x: &[f64], batch: &Self::Batch, subgradient: &mut [f64]) -> f64;

    /// The set C; by default the whole space.
    fn feasible_set(&self) -> &dyn FeasibleSet {
        &WholeSpace
    }

    /// The weights w of a term Σ w_j|x_j| that is added to `g`, one for each coordinate; by default
    /// none. Unlike a term inside `g`, it gives exact zeros and does not slow the steps.
    fn l1(&self) -> &[f64] {
        &[]
    }

    /// Returns a validation loss at `x` on G's batch, and writes its gradient into the zeroed
    /// `gradient`. The default returns `None`, which selects ḡ − h̄.
    ///
    /// A stochastic run evaluates this loss plus the ℓ1 term at its estimate, on fresh batches, to
    /// detect drift and to report the objective and the noise. Override it where the estimate is
    /// post-processed, so that ḡ − h̄ does not measure its quality. The loss need not be convex.
    fn validation_loss(
        &self,
        _x: &[f64],
        _batch: &Self::Batch,
        _gradient: &mut [f64],
    ) -> Option<f64> {
        None
    }

    /// Solves one step's convex subproblem on G's batch, the ℓ1 term included. Override it where the
    /// subproblem has a closed form or a specialized solver.
    ///
    /// The default returns [`Error::NoCustomStep`]. A run then solves that subproblem and all later
    /// ones with its built-in solvers, which can precondition the coordinates and stop at a deadline.
    /// An override may call [`solve_by_bundle_method`](crate::solve_by_bundle_method) for the cases
    /// that it does not handle.
    fn proximal_step(&self, _step: &Proximal<'_>, _batch: &Self::Batch) -> Result<Solution, Error> {
        Err(Error::NoCustomStep)
    }
}

/// One step's subproblem: minimise ḡ(x) + Σ w_j|x_j| − tilt·x + (μ/2)‖x − anchor‖² over C.
///
/// The paper merges the last two terms into one quadratic about anchor + tilt/μ, which loses `anchor`
/// to roundoff when μ is small.
#[derive(Clone, Copy, Debug)]
pub struct Proximal<'a> {
    /// The proximal center, which is the current iterate.
    pub anchor: &'a [f64],
    /// The linear term, which is a subgradient of h̄ at the proximal center.
    pub tilt: &'a [f64],
    /// The proximal weight μ.
    pub mu: f64,
    /// The optimality gap to reach.
    pub tolerance: f64,
}

/// An approximate minimiser of a [`Proximal`] subproblem.
#[derive(Clone, Debug, PartialEq)]
pub struct Solution {
    /// A feasible point.
    pub x: Vec<f64>,
    /// An upper bound on its value minus the minimum, so that ‖x − x*‖² ≤ 2·gap/μ.
    pub gap: f64,
    /// Whether the solver met its tolerance.
    pub certified: bool,
}

impl Solution {
    /// Checks the output of a custom solver.
    pub(crate) fn validate(&self, dimension: usize) -> Result<(), Error> {
        require_dimension("the proximal step", self.x.len(), dimension)?;
        require_finite_output("the proximal step", self.gap, &self.x)
    }
}
