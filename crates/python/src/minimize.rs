//! A `dca-core` run on a problem whose functions and samples are Python's.

use std::ops::Range;
use std::time::Duration;

use dca_core::{
    Adaptive, Draw, FeasibleSet, Generator, Mu, Part, Run, Sampled, Sampling, Settings, Step, Stop,
};
use numpy::ToPyArray;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arrays::copy_vector;
use crate::constraint::Constraint;
use crate::error::{call_python, catch_unwind, to_value_error};
use crate::parameters::Parameters;

/// An `ospdca._batches.Batch` with its samples and their count, or `None` if the batch is empty.
#[derive(Default)]
pub struct PythonBatch<'py>(Option<BatchContents<'py>>);

#[derive(FromPyObject)]
struct BatchContents<'py> {
    samples: Bound<'py, PyAny>,
    size: usize,
    part: Bound<'py, PyAny>,
}

impl<'py> PythonBatch<'py> {
    fn samples(&self) -> Option<&Bound<'py, PyAny>> {
        self.0.as_ref().map(|batch| &batch.samples)
    }
}

impl dca_core::Batch for PythonBatch<'_> {
    fn len(&self) -> usize {
        self.0.as_ref().map_or(0, |batch| batch.size)
    }

    fn clear(&mut self) {
        self.0 = None;
    }

    fn part(&self, Range { start, end }: Range<usize>) -> Self {
        Self(
            self.0.as_ref().map(|batch| call_python(|_| batch.part.call1((start, end))?.extract())),
        )
    }
}

/// `draw(size, is_for_h, retained_samples)`, which has a NumPy generator of its own.
struct PythonSource<'py>(Bound<'py, PyAny>);

impl<'py> dca_core::Source<PythonBatch<'py>> for PythonSource<'py> {
    fn draw(
        &mut self,
        Draw { size, part, .. }: Draw,
        _: &mut Generator,
        batch: &mut PythonBatch<'py>,
    ) {
        batch.0 =
            call_python(|_| self.0.call1((size, part == Part::H, batch.samples()))?.extract());
    }
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct PythonProblem<'py> {
    g: Bound<'py, PyAny>,
    h: Option<Bound<'py, PyAny>>,
    #[pyo3(from_py_with = parse_sampled)]
    sampled: Sampled,
    constraint: Constraint,
    l1: Vec<f64>,
}

fn evaluate_oracle(
    name: &str,
    function: &Bound<'_, PyAny>,
    x: &[f64],
    batch: &PythonBatch<'_>,
    subgradient_buffer: &mut [f64],
) -> f64 {
    call_python(|py| {
        let result = function.call1((x.to_pyarray(py), batch.samples()))?;
        let pair = result.extract::<[Bound<'_, PyAny>; 2]>();
        let pair = pair.and_then(|[mean, subgradient]| Ok((mean.extract::<f64>()?, subgradient)));
        let (mean, subgradient) = pair.map_err(|_| {
            to_value_error(format!(
                "{name} must return a pair: one number, its mean over the batch, and a subgradient"
            ))
        })?;
        copy_vector(format_args!("the subgradient of {name}"), &subgradient, subgradient_buffer)?;
        Ok(mean)
    })
}

impl<'py> dca_core::Problem for PythonProblem<'py> {
    type Batch = PythonBatch<'py>;

    fn sampled(&self) -> Sampled {
        self.sampled
    }

    fn g(&self, x: &[f64], batch: &Self::Batch, subgradient: &mut [f64]) -> f64 {
        evaluate_oracle("g", &self.g, x, batch, subgradient)
    }

    fn h(&self, x: &[f64], batch: &Self::Batch, subgradient: &mut [f64]) -> f64 {
        self.h.as_ref().map_or(0.0, |h| evaluate_oracle("h", h, x, batch, subgradient))
    }

    fn feasible_set(&self) -> &dyn FeasibleSet {
        &self.constraint
    }

    fn l1(&self) -> &[f64] {
        &self.l1
    }
}

fn parse_sampled(value: &Bound<'_, PyAny>) -> PyResult<Sampled> {
    match value.extract::<Option<String>>()?.as_deref() {
        None => Ok(Sampled::Neither),
        Some("shared") => Ok(Sampled::Shared),
        Some("separate") => Ok(Sampled::Both),
        Some("g") => Ok(Sampled::G),
        Some("h") => Ok(Sampled::H),
        Some(other) => Err(to_value_error(format!(
            "sampled is '{other}', but must be 'shared', 'separate', 'g' or 'h'"
        ))),
    }
}

/// Converts the class name and the fields of a rule from `ospdca.sampling`.
fn parse_sampling(options: &Parameters<'_>) -> PyResult<Sampling> {
    let Some((name, rule)) = options.get::<Option<(String, Parameters<'_>)>>("sampling")? else {
        return Ok(Sampling::Automatic);
    };
    match name.as_str() {
        "Fixed" => Ok(Sampling::Fixed(rule.get("size")?)),
        "Aggregated" => Ok(Sampling::Aggregated(rule.get("size")?)),
        "Polynomial" => Ok(Sampling::Polynomial { g: rule.get("g")?, h: rule.get("h")? }),
        "Adaptive" => Ok(Sampling::Adaptive(Adaptive {
            c_g: rule.get("c_g")?,
            c_h: rule.get("c_h")?,
            alpha_g: rule.get("alpha_g")?,
            alpha_h: rule.get("alpha_h")?,
            rho_g: rule.get("rho_g")?,
            rho_h: rule.get("rho_h")?,
            cap_g: rule.get("cap_g")?,
            cap_h: rule.get("cap_h")?,
            first: rule.get("first")?,
        })),
        _ => Err(to_value_error(format!("sampling is a {name}, which ospdca.sampling lacks"))),
    }
}

fn parse_settings(options: &Parameters<'_>) -> PyResult<Settings> {
    let mu = match options.get("mu") {
        Ok((start, low, high)) => Mu::Within { start, low, high },
        Err(_) => options.get::<Option<f64>>("mu")?.map_or(Mu::Automatic, Mu::Fixed),
    };
    let settings = Settings::default()
        .sampling(parse_sampling(options)?)
        .mu(mu)
        .averaging(options.get_flag("averaging")?)
        .smallest_batch(options.get("smallest_batch")?)
        .largest_batch(options.get("largest_batch")?)
        .seed(options.get("seed")?);
    let tolerance: Option<f64> = options.get("step_tolerance")?;
    Ok(tolerance.map_or(settings, |gap| settings.tolerance(gap)))
}

fn parse_stop(options: &Parameters<'_>) -> PyResult<Stop> {
    let time = options.get::<Option<f64>>("max_time")?.map(Duration::try_from_secs_f64).transpose();
    let rules = [
        options.get::<Option<u64>>("max_steps")?.map(Stop::steps),
        options.get::<Option<u64>>("max_samples")?.map(Stop::samples),
        time.map_err(|error| to_value_error(format!("invalid max_time: {error}")))?.map(Stop::time),
        options.get::<Option<f64>>("residual")?.map(Stop::residual),
        options.get_flag("until_critical")?.then_some(Stop::CRITICAL),
    ];
    Ok(rules.into_iter().flatten().fold(Stop::END_OF_STREAM, Stop::or))
}

fn convert_to_dict<'py>(py: Python<'py>, step: &Step) -> PyResult<Bound<'py, PyDict>> {
    let fields = PyDict::new(py);
    fields.set_item("step", step.step)?;
    fields.set_item("x", step.estimate().to_pyarray(py))?;
    fields.set_item("iterate", step.x.to_pyarray(py))?;
    fields.set_item("samples", step.samples)?;
    fields.set_item("mu", step.mu)?;
    fields.set_item("certified", step.certified)?;
    Ok(fields)
}

/// Holds the GIL throughout, since the Python callbacks take nearly all the time.
#[pyfunction]
pub fn minimize<'py>(
    problem: PythonProblem<'py>,
    draw: Bound<'py, PyAny>,
    x0: Vec<f64>,
    options: Parameters<'py>,
    callback: Option<Bound<'py, PyAny>>,
) -> PyResult<Bound<'py, PyDict>> {
    let py = options.py();
    let settings = parse_settings(&options)?;
    let stop = parse_stop(&options)?;
    let mut source = PythonSource(draw);
    let on_step = |step: &Step| {
        if let Some(callback) = &callback {
            call_python(|py| callback.call1((convert_to_dict(py, step)?,)).map(drop));
        }
    };
    let outcome = catch_unwind(|| {
        if options.get_flag("check")? {
            dca_core::check(&problem, &mut source, &x0).map_err(to_value_error)?;
        }
        Run::new(&problem, source, &x0, settings)
            .and_then(|mut run| run.solve_watched(stop, on_step))
            .map_err(|error| {
                to_value_error(error.to_string().replace("dca_core::check", "check=True"))
            })
    })?;
    let fields = PyDict::new(py);
    fields.set_item("x", outcome.x.to_pyarray(py))?;
    fields.set_item("status", outcome.status.to_string())?;
    fields.set_item("objective", outcome.objective)?;
    fields.set_item("standard_error", outcome.standard_error)?;
    fields.set_item("residual", outcome.residual)?;
    fields.set_item("steps", outcome.steps)?;
    fields.set_item("samples", outcome.samples)?;
    fields.set_item("inexact_steps", outcome.inexact_steps)?;
    fields.set_item("steps_outside_theorem", outcome.steps_outside_theorem)?;
    Ok(fields)
}
