//! Problems, sets and sources that the tests share.

use std::cell::{Cell, RefCell};
use std::ops::Range;

use dca_core::rand::RngExt;
use dca_core::sets::{Ball, Bounds, Simplex};
use dca_core::vector::{dot, norm};
use dca_core::{Error, FeasibleSet, Generator, Problem, Proximal, Sampled, Solution, Source};
use dca_core::{WholeSpace, source};
use proptest::strategy::Strategy;
use proptest::test_runner::{Config, RngSeed};

pub const STOCHASTIC_MODES: [Sampled; 4] = [Sampled::G, Sampled::H, Sampled::Both, Sampled::Shared];

/// A reproducible configuration of proptest.
pub fn create_config(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

pub fn distance(a: &[f64], b: &[f64]) -> f64 {
    assert_eq!(a.len(), b.len());
    a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum::<f64>().sqrt()
}

/// Uniform on [−1, 1) in each coordinate.
pub fn sample_uniform(rng: &mut Generator, dimension: usize) -> Vec<f64> {
    (0..dimension).map(|_| rng.random_range(-1.0..1.0)).collect()
}

/// The basic feasible sets, with fixed parameters.
#[derive(Clone, Copy, Debug)]
pub enum TestSet {
    Unconstrained,
    /// [−0.1, 0.2] in each coordinate.
    Box,
    /// Radius 0.3.
    Ball,
    Simplex,
}

impl TestSet {
    pub const ALL: [Self; 4] = [Self::Unconstrained, Self::Box, Self::Ball, Self::Simplex];

    /// One of `ALL[indices]`.
    pub fn strategy(indices: Range<usize>) -> impl Strategy<Value = Self> {
        indices.prop_map(|index| Self::ALL[index])
    }

    pub fn build(self, dimension: usize) -> Box<dyn FeasibleSet> {
        match self {
            Self::Unconstrained => Box::new(WholeSpace),
            Self::Box => Box::new(create_box(dimension)),
            Self::Ball => Box::new(Ball::new(0.3).unwrap()),
            Self::Simplex => Box::new(Simplex::UNIT),
        }
    }

    /// A membership test that is independent of the projection.
    pub fn contains(self, x: &[f64]) -> bool {
        match self {
            Self::Unconstrained => true,
            Self::Box => x.iter().all(|x| (-0.1..=0.2).contains(x)),
            Self::Ball => norm(x) <= 0.3 + 1e-12,
            Self::Simplex => {
                x.iter().all(|&x| x >= 0.0) && (x.iter().sum::<f64>() - 1.0).abs() <= 1e-12
            }
        }
    }
}

/// The set of [`TestSet::Box`].
pub fn create_box(dimension: usize) -> Bounds {
    Bounds::new(vec![-0.1; dimension], vec![0.2; dimension]).unwrap()
}

/// G = |a·x − b| and H = ¼|a·x|, for rows (a, b). A deterministic part uses `rows`.
pub struct AbsoluteLoss {
    pub sampled: Sampled,
    pub rows: Vec<Vec<f64>>,
    pub set: Box<dyn FeasibleSet>,
    pub g_call_count: Cell<usize>,
}

impl AbsoluteLoss {
    pub fn new(sampled: Sampled, rows: Vec<Vec<f64>>, set: Box<dyn FeasibleSet>) -> Self {
        Self { sampled, rows, set, g_call_count: Cell::new(0) }
    }

    pub fn with_random_rows(
        rng: &mut Generator,
        sampled: Sampled,
        row_count: usize,
        dimension: usize,
        set: TestSet,
    ) -> Self {
        let rows = (0..row_count).map(|_| sample_uniform(rng, dimension + 1)).collect();
        Self::new(sampled, rows, set.build(dimension))
    }

    /// The mean of `scale`·|a·x − `response_factor`·b|.
    fn evaluate_mean(
        &self,
        x: &[f64],
        batch: &[Vec<f64>],
        subgradient: &mut [f64],
        [scale, response_factor]: [f64; 2],
    ) -> f64 {
        let rows = if batch.is_empty() { &self.rows } else { batch };
        let weight = scale / rows.len() as f64;
        let evaluate_row = |row: &Vec<f64>| {
            let residual = dot(&row[..x.len()], x) - response_factor * row[x.len()];
            subgradient.iter_mut().zip(row).for_each(|(s, a)| *s += weight * residual.signum() * a);
            weight * residual.abs()
        };
        rows.iter().map(evaluate_row).sum()
    }
}

impl Problem for AbsoluteLoss {
    type Batch = Vec<Vec<f64>>;

    fn sampled(&self) -> Sampled {
        self.sampled
    }

    fn g(&self, x: &[f64], batch: &Self::Batch, subgradient: &mut [f64]) -> f64 {
        self.g_call_count.update(|count| count + 1);
        self.evaluate_mean(x, batch, subgradient, [1.0, 1.0])
    }

    fn h(&self, x: &[f64], batch: &Self::Batch, subgradient: &mut [f64]) -> f64 {
        self.evaluate_mean(x, batch, subgradient, [0.25, 0.0])
    }

    fn feasible_set(&self) -> &dyn FeasibleSet {
        &*self.set
    }
}

/// A source of uniform rows (a, b) for [`AbsoluteLoss`].
pub fn create_row_source(dimension: usize) -> impl Source<Vec<Vec<f64>>> {
    source::from_fn(move |_, rng| sample_uniform(rng, dimension + 1))
}

/// G = ½‖x − z‖² + l1·‖x‖₁ and H = 0, with a closed-form step.
#[derive(Default)]
pub struct MeanEstimation {
    pub l1: f64,
    /// The name and the batch size of each call.
    pub call_log: RefCell<Vec<(&'static str, usize)>>,
}

impl Problem for MeanEstimation {
    type Batch = Vec<Vec<f64>>;

    fn sampled(&self) -> Sampled {
        Sampled::G
    }

    fn g(&self, x: &[f64], batch: &Self::Batch, subgradient: &mut [f64]) -> f64 {
        self.call_log.borrow_mut().push(("g", batch.len()));
        for (j, s) in subgradient.iter_mut().enumerate() {
            *s = x[j] - column_mean(batch, j) + self.l1 * x[j].signum();
        }
        let loss: f64 = batch.iter().map(|z| distance(x, &z[..x.len()]).powi(2) / 2.0).sum();
        loss / batch.len() as f64 + self.l1 * x.iter().map(|x| x.abs()).sum::<f64>()
    }

    fn h(&self, _: &[f64], batch: &Self::Batch, _: &mut [f64]) -> f64 {
        self.call_log.borrow_mut().push(("h", batch.len()));
        0.0
    }

    fn proximal_step(&self, step: &Proximal<'_>, batch: &Self::Batch) -> Result<Solution, Error> {
        self.call_log.borrow_mut().push(("step", batch.len()));
        let targets =
            step.anchor.iter().enumerate().map(|(j, x)| column_mean(batch, j) + step.mu * x);
        let x = targets.map(|target| (target - target.clamp(-self.l1, self.l1)) / (1.0 + step.mu));
        Ok(Solution { x: x.collect(), gap: 0.0, certified: true })
    }
}

pub fn column_mean(batch: &[Vec<f64>], column: usize) -> f64 {
    batch.iter().map(|z| z[column]).sum::<f64>() / batch.len() as f64
}

/// A source for [`MeanEstimation`]: `mean` plus uniform noise of variance ⅓ in each coordinate.
pub fn create_noisy_source(mean: &[f64]) -> impl Source<Vec<Vec<f64>>> {
    source::from_fn(|_, rng| mean.iter().map(|mean| mean + rng.random_range(-1.0..1.0)).collect())
}

/// The oracles of `inner` with another ℓ1 term and set, and without its custom step.
pub struct Regularized<P> {
    pub inner: P,
    pub l1: Vec<f64>,
    pub set: Box<dyn FeasibleSet>,
}

pub fn remove_custom_step<P>(inner: P) -> Regularized<P> {
    Regularized { inner, l1: Vec::new(), set: Box::new(WholeSpace) }
}

impl<P: Problem> Problem for Regularized<P> {
    type Batch = P::Batch;

    fn sampled(&self) -> Sampled {
        self.inner.sampled()
    }

    fn g(&self, x: &[f64], batch: &P::Batch, subgradient: &mut [f64]) -> f64 {
        self.inner.g(x, batch, subgradient)
    }

    fn h(&self, x: &[f64], batch: &P::Batch, subgradient: &mut [f64]) -> f64 {
        self.inner.h(x, batch, subgradient)
    }

    fn l1(&self) -> &[f64] {
        &self.l1
    }

    fn feasible_set(&self) -> &dyn FeasibleSet {
        &*self.set
    }
}

/// A deterministic problem from closures for g and h.
pub struct FromOracles<G, H>(pub G, pub H);

impl<G, H> Problem for FromOracles<G, H>
where
    G: Fn(&[f64], &mut [f64]) -> f64,
    H: Fn(&[f64], &mut [f64]) -> f64,
{
    type Batch = ();

    fn sampled(&self) -> Sampled {
        Sampled::Neither
    }

    fn g(&self, x: &[f64], _: &(), subgradient: &mut [f64]) -> f64 {
        self.0(x, subgradient)
    }

    fn h(&self, x: &[f64], _: &(), subgradient: &mut [f64]) -> f64 {
        self.1(x, subgradient)
    }
}

/// A stochastic problem from functions for g and h, on batches of vectors.
pub struct FromBatchOracles(pub Sampled, pub BatchOracle, pub BatchOracle);

type BatchOracle = fn(&[f64], &[Vec<f64>], &mut [f64]) -> f64;

impl Problem for FromBatchOracles {
    type Batch = Vec<Vec<f64>>;

    fn sampled(&self) -> Sampled {
        self.0
    }

    fn g(&self, x: &[f64], batch: &Self::Batch, subgradient: &mut [f64]) -> f64 {
        self.1(x, batch, subgradient)
    }

    fn h(&self, x: &[f64], batch: &Self::Batch, subgradient: &mut [f64]) -> f64 {
        self.2(x, batch, subgradient)
    }
}

pub fn zero_oracle(_: &[f64], _: &mut [f64]) -> f64 {
    0.0
}

/// A deterministic problem in one variable. The functions return the value and derivative of g and h.
pub struct Univariate(pub fn(f64) -> [f64; 2], pub fn(f64) -> [f64; 2]);

impl Problem for Univariate {
    type Batch = ();

    fn sampled(&self) -> Sampled {
        Sampled::Neither
    }

    fn g(&self, x: &[f64], _: &(), subgradient: &mut [f64]) -> f64 {
        let [value, derivative] = self.0(x[0]);
        subgradient[0] = derivative;
        value
    }

    fn h(&self, x: &[f64], _: &(), subgradient: &mut [f64]) -> f64 {
        let [value, derivative] = self.1(x[0]);
        subgradient[0] = derivative;
        value
    }
}
