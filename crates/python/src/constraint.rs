//! Bindings of `dca_core::sets`.

use std::sync::Arc;

use dca_core::sets::{Ball, Bounds, Intersection, Polyhedron, Product, Simplex};
use dca_core::{Error, FeasibleSet, WholeSpace};
use numpy::ToPyArray;
use pyo3::prelude::*;

use crate::arrays::copy_vector;
use crate::error::{call_python, to_value_error};

#[pyclass(frozen, from_py_object, module = "ospdca._native")]
#[derive(Clone)]
pub struct Constraint(Arc<dyn FeasibleSet + Send + Sync>);

impl FeasibleSet for Constraint {
    fn project(&self, x: &mut [f64]) {
        self.0.project(x);
    }

    fn project_weighted(&self, x: &mut [f64], weights: &[f64]) -> bool {
        self.0.project_weighted(x, weights)
    }

    fn dimension(&self) -> Option<usize> {
        self.0.dimension()
    }
}

fn wrap_set(set: Result<impl FeasibleSet + Send + Sync + 'static, Error>) -> PyResult<Constraint> {
    Ok(Constraint(Arc::new(set.map_err(to_value_error)?)))
}

/// The normal a and the right-hand side b of each linear constraint.
type LinearConstraints = Vec<(Vec<f64>, f64)>;

#[pymethods]
impl Constraint {
    #[staticmethod]
    fn whole_space() -> Self {
        Self(Arc::new(WholeSpace))
    }

    #[staticmethod]
    fn ball(radius: f64) -> PyResult<Self> {
        wrap_set(Ball::new(radius))
    }

    #[staticmethod]
    fn simplex(total: f64) -> PyResult<Self> {
        wrap_set(Simplex::new(total))
    }

    #[staticmethod]
    fn bounds(lower: Vec<f64>, upper: Vec<f64>) -> PyResult<Self> {
        wrap_set(Bounds::new(lower, upper))
    }

    #[staticmethod]
    fn polyhedron(
        lower: Vec<f64>,
        upper: Vec<f64>,
        equal: LinearConstraints,
        at_most: LinearConstraints,
    ) -> PyResult<Self> {
        wrap_set(Bounds::new(lower, upper).and_then(|bounds| {
            let set = equal
                .iter()
                .try_fold(Polyhedron::within(bounds), |set, (a, b)| set.equal(a, *b))?;
            at_most.iter().try_fold(set, |set, (a, b)| set.at_most(a, *b))
        }))
    }

    #[staticmethod]
    fn product(blocks: Vec<(usize, Self)>) -> PyResult<Self> {
        wrap_set(
            blocks
                .into_iter()
                .try_fold(Product::default(), |product, (size, set)| product.with(size, set)),
        )
    }

    #[staticmethod]
    fn intersection(sets: Vec<Self>) -> PyResult<Self> {
        wrap_set(sets.into_iter().try_fold(Intersection::default(), Intersection::with))
    }

    #[staticmethod]
    fn projection(project: Py<PyAny>) -> Self {
        Self(Arc::new(move |x: &mut [f64]| {
            call_python(|py| {
                copy_vector("the projection", &project.bind(py).call1((x.to_pyarray(py),))?, x)
            })
        }))
    }
}
