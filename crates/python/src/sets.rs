//! The convex sets of `subdiff-saa`, and the distance between two.

use std::sync::Arc;

use numpy::ToPyArray;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use subdiff_saa::sets::{
    Ball, Cuboid, Ellipsoid, Mean, Point, Polytope, Scaled, Segment, Sum, Zonotope,
};
use subdiff_saa::{ConvexSet as _, Estimator, Guarantee};

use crate::arrays::{InputVector, OutputVector, copy_vector};
use crate::error::{call_python, to_value_error};
use crate::thread_pool::run_interruptible;

/// Sums and multiples are evaluated and dropped recursively, so deeper nesting could overflow the stack.
const MAX_NESTING_DEPTH: usize = 200;

pub type SharedSet = Arc<dyn subdiff_saa::ConvexSet + Send + Sync>;

#[pyclass(frozen, from_py_object, module = "ospdca._native")]
#[derive(Clone)]
pub struct ConvexSet {
    set: SharedSet,
    depth: usize,
}

fn wrap_set(
    depth: usize,
    set: subdiff_saa::Result<impl subdiff_saa::ConvexSet + Send + Sync + 'static>,
) -> PyResult<ConvexSet> {
    if depth > MAX_NESTING_DEPTH {
        return Err(to_value_error(format!(
            "the set is nested too deeply (over {MAX_NESTING_DEPTH} levels): pass all terms to one Sum or Mean"
        )));
    }
    Ok(ConvexSet { set: Arc::new(set.map_err(to_value_error)?), depth })
}

struct CustomSet {
    dim: usize,
    support_point: Py<PyAny>,
}

impl subdiff_saa::ConvexSet for CustomSet {
    fn dim(&self) -> usize {
        self.dim
    }

    fn support_point(&self, u: &[f64], point: &mut [f64]) {
        call_python(|py| {
            let result = self.support_point.bind(py).call1((u.to_pyarray(py),))?;
            copy_vector("the support point", &result, point)
        });
    }
}

/// The origin. As a term of a sum it changes nothing, and lets Ctrl-C stop a search.
struct InterruptCheck(usize);

impl subdiff_saa::ConvexSet for InterruptCheck {
    fn dim(&self) -> usize {
        self.0
    }

    fn support_point(&self, _: &[f64], point: &mut [f64]) {
        problems::interrupt::check();
        point.fill(0.0);
    }

    fn summands(&self) -> usize {
        0
    }
}

impl ConvexSet {
    pub fn into_interruptible(self) -> PyResult<SharedSet> {
        let interrupt_check = InterruptCheck(self.set.dim());
        Ok(Arc::new(Sum::new(self.set, interrupt_check).map_err(to_value_error)?))
    }
}

#[pymethods]
impl ConvexSet {
    #[staticmethod]
    fn point(coordinates: InputVector<'_>) -> PyResult<Self> {
        wrap_set(0, Point::new(coordinates.as_slice()?))
    }

    #[staticmethod]
    fn segment(start: InputVector<'_>, end: InputVector<'_>) -> PyResult<Self> {
        wrap_set(0, Segment::new(start.as_slice()?, end.as_slice()?))
    }

    #[staticmethod]
    fn cuboid(low: InputVector<'_>, high: InputVector<'_>) -> PyResult<Self> {
        wrap_set(0, Cuboid::new(low.as_slice()?, high.as_slice()?))
    }

    #[staticmethod]
    fn ball(center: InputVector<'_>, radius: f64) -> PyResult<Self> {
        wrap_set(0, Ball::new(center.as_slice()?, radius))
    }

    #[staticmethod]
    fn ellipsoid(center: InputVector<'_>, axes: InputVector<'_>) -> PyResult<Self> {
        wrap_set(0, Ellipsoid::new(center.as_slice()?, axes.as_slice()?))
    }

    #[staticmethod]
    fn zonotope(center: InputVector<'_>, generators: InputVector<'_>) -> PyResult<Self> {
        wrap_set(0, Zonotope::new(center.as_slice()?, generators.as_slice()?))
    }

    #[staticmethod]
    fn polytope(dim: usize, vertices: InputVector<'_>) -> PyResult<Self> {
        wrap_set(0, Polytope::new(dim, vertices.as_slice()?))
    }

    #[staticmethod]
    fn custom(dim: usize, support_point: Py<PyAny>) -> PyResult<Self> {
        wrap_set(0, Ok(CustomSet { dim, support_point }))
    }

    #[staticmethod]
    fn mean(sets: Vec<Self>) -> PyResult<Self> {
        let depth = sets.iter().map(|part| part.depth + 1).max().unwrap_or(0);
        wrap_set(depth, Mean::new(sets.into_iter().map(|part| part.set)))
    }

    fn scaled(&self, factor: f64) -> PyResult<Self> {
        wrap_set(self.depth + 1, Scaled::new(factor, self.set.clone()))
    }

    #[getter]
    fn dim(&self) -> usize {
        self.set.dim()
    }

    fn support<'py>(&self, py: Python<'py>, u: Vec<f64>) -> PyResult<(f64, OutputVector<'py>)> {
        let support = run_interruptible(py, || self.set.support(&u).map_err(to_value_error))?;
        Ok((support.value, support.point.to_pyarray(py)))
    }
}

/// An `ospdca.Search`.
#[derive(Clone, Copy, FromPyObject)]
pub struct SearchOptions {
    directions: usize,
    starts: usize,
    steps: usize,
    bracket: Option<f64>,
    seed: u64,
}

impl From<SearchOptions> for Estimator {
    fn from(SearchOptions { directions, starts, steps, bracket, seed }: SearchOptions) -> Self {
        Self { directions, starts, steps, bracket, seed }
    }
}

#[pyfunction]
pub fn hausdorff(
    py: Python<'_>,
    a: ConvexSet,
    b: ConvexSet,
    one_sided: bool,
    search: SearchOptions,
) -> PyResult<Bound<'_, PyDict>> {
    let estimator = Estimator::from(search);
    let a = a.set;
    let b = b.into_interruptible()?;
    let distance = run_interruptible(py, || {
        if one_sided { estimator.one_sided(&a, &b) } else { estimator.distance(&a, &b) }
            .map_err(to_value_error)
    })?;
    let fields = PyDict::new(py);
    let is_certified = matches!(distance.guarantee, Guarantee::Bracket { .. });
    fields.set_item("value", distance.value)?;
    fields.set_item("upper", distance.upper())?;
    fields.set_item("direction", distance.direction.to_pyarray(py))?;
    fields.set_item("confirmed", is_certified || distance.search.is_confirmed())?;
    Ok(fields)
}
