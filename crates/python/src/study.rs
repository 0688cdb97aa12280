//! The sampling error of a subdifferential that Python computes, a whole batch at a time.

use numpy::ToPyArray;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use subdiff_saa::rand::RngExt;
use subdiff_saa::{Expectation, RandomFunction, RandomSet, Region, SamplingError, Stream, Study};

use crate::error::{call_python, to_value_error};
use crate::sets::{ConvexSet, SearchOptions, SharedSet};
use crate::thread_pool::run_interruptible;

#[derive(FromPyObject)]
pub struct Experiment {
    /// `draw(n, seed)` returns a batch.
    draw: Py<PyAny>,
    /// `average(x, batch)` returns its mean subdifferential.
    average: Py<PyAny>,
    /// `expectation(x)`. Without it, the mean of `reference_size` samples approximates it.
    expectation: Option<Py<PyAny>>,
    reference_size: usize,
    n: usize,
    replicates: usize,
    seed: u64,
    search: SearchOptions,
}

impl Experiment {
    fn to_study(&self) -> Study {
        Study { replicates: self.replicates, seed: self.seed, estimator: self.search.into() }
    }

    fn draw(&self, n: usize, rng: &mut Stream) -> Py<PyAny> {
        call_python(|py| self.draw.call1(py, (n, rng.random::<u64>())))
    }

    fn average(&self, x: &[f64], batch: &Py<PyAny>) -> SharedSet {
        call_python(|py| extract_set(self.average.bind(py).call1((x.to_pyarray(py), batch))?))
    }
}

fn extract_set(result: Bound<'_, PyAny>) -> PyResult<SharedSet> {
    result.extract::<ConvexSet>()?.into_interruptible()
}

fn evaluate_expectation(expectation: &Py<PyAny>, x: &[f64]) -> SharedSet {
    call_python(|py| extract_set(expectation.bind(py).call1((x.to_pyarray(py),))?))
}

struct SubdifferentialAtPoint<'a>(&'a Experiment, &'a [f64]);

impl RandomSet for SubdifferentialAtPoint<'_> {
    type Average = SharedSet;

    fn average(&self, n: usize, rng: &mut Stream) -> subdiff_saa::Result<SharedSet> {
        Ok(self.0.average(self.1, &self.0.draw(n, rng)))
    }
}

fn convert_to_dict<'py>(py: Python<'py>, error: &SamplingError) -> PyResult<Bound<'py, PyDict>> {
    let fields = PyDict::new(py);
    fields.set_item("mean", error.mean().value)?;
    fields.set_item("standard_error", error.mean().stderr)?;
    fields.set_item("floor", error.floor)?;
    fields.set_item("unconfirmed", error.unconfirmed)?;
    fields.set_item("draws", error.draws.to_pyarray(py))?;
    Ok(fields)
}

#[pyfunction]
pub fn sampling_error(
    py: Python<'_>,
    experiment: Experiment,
    x: Vec<f64>,
) -> PyResult<Bound<'_, PyDict>> {
    let study = experiment.to_study();
    let random = SubdifferentialAtPoint(&experiment, &x);
    let measure = || match &experiment.expectation {
        Some(expectation) => study.measure(
            &random,
            &Expectation::exact(evaluate_expectation(expectation, &x)),
            experiment.n,
        ),
        None => study.measure(
            &random,
            &study.sample_expectation(&random, experiment.reference_size)?,
            experiment.n,
        ),
    };
    convert_to_dict(py, &run_interruptible(py, || measure().map_err(to_value_error))?)
}

/// A centre with a radius, or two corners.
#[derive(FromPyObject)]
pub enum Shape {
    Ball(Vec<f64>, f64),
    Cuboid(Vec<f64>, Vec<f64>),
}

#[pyfunction]
pub fn sampling_error_over(
    py: Python<'_>,
    experiment: Experiment,
    shape: Shape,
    including: Vec<Vec<f64>>,
    evaluations: usize,
) -> PyResult<(Bound<'_, PyDict>, Bound<'_, PyDict>, Vec<f64>)> {
    let measure = || {
        let region = match shape {
            Shape::Ball(center, radius) => Region::ball(center, radius),
            Shape::Cuboid(low, high) => Region::cuboid(low, high),
        };
        let region =
            including.into_iter().try_fold(region?.evaluations(evaluations), Region::including)?;
        // To the library, a batch of n is a single sample.
        let function = RandomFunction::new(
            |rng| experiment.draw(experiment.n, rng),
            |x, batch| Ok(experiment.average(x, batch)),
        );
        match &experiment.expectation {
            Some(expectation) => experiment.to_study().measure_over(
                &function,
                |x| Ok(evaluate_expectation(expectation, x)),
                &region,
                1,
            ),
            None => {
                let batches = experiment.reference_size.div_ceil(experiment.n);
                experiment.to_study().measure_over_sampled(&function, batches, &region, 1)
            }
        }
    };
    let suprema = run_interruptible(py, || measure().map_err(to_value_error))?;
    Ok((
        convert_to_dict(py, &suprema.sup_of_mean)?,
        convert_to_dict(py, &suprema.mean_of_sup)?,
        suprema.worst_point,
    ))
}
