//! A stochastic problem as the solvers see it: g, h, a projection and a stream of rows.

use std::ops::Range;

use dca_core::rand::rngs::Xoshiro256PlusPlus;
use dca_core::rand::{RngExt, SeedableRng};
use dca_core::vector::{dot, norm};
use dca_core::{Batch, Draw, FeasibleSet, Generator, Problem, Sampled, Source, WholeSpace};
use rand_distr::StandardNormal;

pub type Rng = Xoshiro256PlusPlus;
/// Given x, a row and a weight, returns the row's loss and adds its weighted subgradient.
type RowOracle = Box<dyn Fn(&[f64], &[f64], f64, &mut [f64]) -> f64>;
/// Returns the value at x and adds a subgradient.
pub type Oracle = Box<dyn Fn(&[f64], &mut [f64]) -> f64>;
type RowSampler = Box<dyn Fn(StreamPosition, &mut Rng, &mut Vec<f64>)>;
type ErrorMetric = Box<dyn Fn(&[f64], u64) -> f64>;

#[derive(Clone, Copy)]
pub struct StreamPosition {
    pub sample_index: u64,
    pub step_index: u64,
}

/// G or H: a mean over rows plus a deterministic term.
#[derive(Default)]
pub struct ConvexPart {
    row_term: Option<RowOracle>,
    deterministic_term: Option<Oracle>,
}

pub struct Case {
    pub start: Vec<f64>,
    /// The length of the stream.
    pub sample_count: u64,
    pub baseline_batch_size: usize,
    /// Appends one row.
    pub sample_row: RowSampler,
    pub g: ConvexPart,
    pub h: ConvexPart,
    pub set: Box<dyn FeasibleSet>,
    pub metric_name: &'static str,
    /// The error of x at a given sample index.
    pub compute_error: ErrorMetric,
    /// Whether the minimiser drifts. The error is then an RMS over the last quarter of the stream.
    pub has_drift: bool,
}

impl Case {
    /// An unconstrained case that starts at the origin. Its error is the distance to `truth`.
    pub fn new(
        truth: &[f64],
        sample_count: u64,
        sample_row: impl Fn(StreamPosition, &mut Rng, &mut Vec<f64>) + 'static,
    ) -> Self {
        let truth = truth.to_vec();
        Self {
            start: vec![0.0; truth.len()],
            sample_count,
            baseline_batch_size: 32,
            sample_row: Box::new(sample_row),
            g: ConvexPart::default(),
            h: ConvexPart::default(),
            set: Box::new(WholeSpace),
            metric_name: "distance",
            compute_error: Box::new(move |x, _| distance(x, &truth)),
            has_drift: false,
        }
    }

    pub fn create_stream(&self) -> CaseStream<'_> {
        CaseStream { case: self, drawn_count: 0 }
    }
}

impl ConvexPart {
    pub fn from_row_oracle(
        oracle: impl Fn(&[f64], &[f64], f64, &mut [f64]) -> f64 + 'static,
    ) -> Self {
        Self { row_term: Some(Box::new(oracle)), deterministic_term: None }
    }

    /// For rows (a, b). `loss` maps the prediction a·x and b to the loss and its derivative in a·x.
    pub fn from_linear_loss(loss: impl Fn(f64, f64) -> (f64, f64) + 'static) -> Self {
        Self::from_row_oracle(move |x, row, weight, subgradient| {
            let (value, derivative) = loss(dot(x, &row[..x.len()]), row[x.len()]);
            if derivative != 0.0 {
                subgradient.iter_mut().zip(row).for_each(|(s, a)| *s += weight * derivative * a);
            }
            value
        })
    }

    pub fn with_deterministic_term(
        self,
        term: impl Fn(&[f64], &mut [f64]) -> f64 + 'static,
    ) -> Self {
        Self { deterministic_term: Some(Box::new(term)), ..self }
    }

    fn evaluate(&self, x: &[f64], batch: &RowBatch, subgradient: &mut [f64]) -> f64 {
        let value = self.deterministic_term.as_ref().map_or(0.0, |term| term(x, subgradient));
        let Some(row_term) = &self.row_term else { return value };
        let weight = (batch.row_count as f64).recip();
        let rows = batch.values.chunks_exact(batch.row_length());
        value + weight * rows.map(|row| row_term(x, row, weight, subgradient)).sum::<f64>()
    }
}

impl Problem for Case {
    type Batch = RowBatch;

    fn sampled(&self) -> Sampled {
        Sampled::Shared
    }

    fn g(&self, x: &[f64], batch: &RowBatch, subgradient: &mut [f64]) -> f64 {
        self.g.evaluate(x, batch, subgradient)
    }

    fn h(&self, x: &[f64], batch: &RowBatch, subgradient: &mut [f64]) -> f64 {
        self.h.evaluate(x, batch, subgradient)
    }

    fn feasible_set(&self) -> &dyn FeasibleSet {
        &*self.set
    }
}

/// Rows of equal length, in row-major order.
#[derive(Default)]
pub struct RowBatch {
    values: Vec<f64>,
    row_count: usize,
}

impl RowBatch {
    fn row_length(&self) -> usize {
        self.values.len() / self.row_count
    }
}

impl Batch for RowBatch {
    fn len(&self) -> usize {
        self.row_count
    }

    fn clear(&mut self) {
        self.values.clear();
        self.row_count = 0;
    }

    fn part(&self, Range { start, end }: Range<usize>) -> Self {
        let row_length = self.row_length();
        let values = self.values[start * row_length..end * row_length].to_vec();
        Self { values, row_count: end - start }
    }
}

/// A stream that ends after [`Case::sample_count`] rows, so that all solvers have the same budget.
pub struct CaseStream<'a> {
    case: &'a Case,
    pub drawn_count: u64,
}

impl Source<RowBatch> for CaseStream<'_> {
    fn draw(&mut self, draw: Draw, rng: &mut Generator, batch: &mut RowBatch) {
        let rng = &mut Rng::from_rng(rng);
        let end = self.case.sample_count.min(self.drawn_count + draw.size as u64);
        for sample_index in self.drawn_count..end {
            let position = StreamPosition { sample_index, step_index: draw.step };
            (self.case.sample_row)(position, rng, &mut batch.values);
            batch.row_count += 1;
        }
        self.drawn_count = end;
    }
}

pub fn sample_normal(rng: &mut Rng) -> f64 {
    rng.sample(StandardNormal)
}

pub fn sample_normal_vector(rng: &mut Rng, dimension: usize, std_dev: f64) -> Vec<f64> {
    (0..dimension).map(|_| std_dev * sample_normal(rng)).collect()
}

pub fn sample_unit_vector(rng: &mut Rng, dimension: usize) -> Vec<f64> {
    let x = sample_normal_vector(rng, dimension, 1.0);
    let length = norm(&x);
    x.iter().map(|x| x / length).collect()
}

/// Appends standard Gaussian features a to `values`, and returns a·truth.
pub fn append_gaussian_features(rng: &mut Rng, values: &mut Vec<f64>, truth: &[f64]) -> f64 {
    values.extend(truth.iter().map(|_| sample_normal(rng)));
    dot(&values[values.len() - truth.len()..], truth)
}

pub fn distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum::<f64>().sqrt()
}
