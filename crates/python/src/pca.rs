//! Bindings of `problems::pca`.

use numpy::{IntoPyArray, PyArray1, PyArray2, PyArrayMethods, ToPyArray};
use problems::pca::{self, OnlinePca, Pca, Sparsity};
use pyo3::prelude::*;

use crate::arrays::{InputMatrix, OutputVector};
use crate::error::{to_exception, to_value_error};
use crate::parameters::Parameters;
use crate::pickle::{Reduction, decode_record, encode_record};
use crate::stream::SharedStream;
use crate::thread_pool::run_estimator;
use crate::workspace::Workspace;

fn parse_settings(parameters: &Parameters<'_>) -> PyResult<Pca> {
    let sparsity = match (parameters.get("nonzeros")?, parameters.get("penalty")?) {
        (None, None) => Sparsity::Dense,
        (Some(count), None) => Sparsity::Nonzeros(count),
        (None, Some(lambda)) => Sparsity::Penalty(lambda),
        (Some(_), Some(_)) => {
            return Err(to_value_error("nonzeros and penalty are both set: give one of them"));
        }
    };
    Ok(Pca {
        components: parameters.get("n_components")?,
        robust: parameters.get_flag("robust")?,
        sparsity,
        center: parameters.get_flag("center")?,
        scale: parameters.get_flag("scale")?,
        unit_rows: parameters.get_flag("unit_rows")?,
        half_life: parameters.get("half_life")?,
        missing: parameters.get_flag("missing")?,
    })
}

#[pyclass(frozen, module = "ospdca._native")]
pub struct PcaModel(pca::PcaModel);

#[pymethods]
impl PcaModel {
    #[new]
    fn new(record: &[u8]) -> PyResult<Self> {
        decode_record(record).map(Self)
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Reduction<'py>> {
        encode_record::<Self>(py, &self.0)
    }

    #[staticmethod]
    fn fit(parameters: Parameters<'_>, x: InputMatrix<'_>) -> PyResult<Self> {
        let settings = parse_settings(&parameters)?;
        let x = x.as_matrix()?;
        run_estimator(parameters.py(), Workspace::for_fit(x), || settings.fit(x)).map(Self)
    }

    #[getter]
    fn components<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let components = self.0.components();
        components.values().to_pyarray(py).reshape([components.rows(), components.columns()])
    }

    #[getter]
    fn component_count(&self) -> usize {
        self.0.components().rows()
    }

    #[getter]
    fn explained_variance<'py>(&self, py: Python<'py>) -> OutputVector<'py> {
        self.0.explained_variance().to_pyarray(py)
    }

    #[getter]
    fn explained_variance_ratio<'py>(&self, py: Python<'py>) -> OutputVector<'py> {
        self.0.explained_variance_ratio().to_pyarray(py)
    }

    #[getter]
    fn total_variance(&self) -> f64 {
        self.0.total_variance()
    }

    #[getter]
    fn center<'py>(&self, py: Python<'py>) -> OutputVector<'py> {
        self.0.center().to_pyarray(py)
    }

    #[getter]
    fn scale<'py>(&self, py: Python<'py>) -> OutputVector<'py> {
        self.0.scale().to_pyarray(py)
    }

    #[getter]
    fn cutoffs<'py>(&self, py: Python<'py>) -> OutputVector<'py> {
        self.0.cutoffs().to_pyarray(py)
    }

    #[getter]
    fn row_count(&self) -> u64 {
        self.0.rows()
    }

    #[getter]
    fn downweighted_fraction(&self) -> f64 {
        self.0.discounted()
    }

    #[getter]
    fn status(&self) -> String {
        self.0.status().to_string()
    }

    fn transform<'py>(&self, py: Python<'py>, x: InputMatrix<'_>) -> PyResult<OutputVector<'py>> {
        let x = x.as_matrix()?;
        let workspace = Workspace::for_output(x.rows(), self.component_count());
        Ok(run_estimator(py, workspace, || self.0.transform(x))?.into_pyarray(py))
    }

    fn inverse_transform<'py>(
        &self,
        py: Python<'py>,
        scores: InputMatrix<'_>,
    ) -> PyResult<OutputVector<'py>> {
        let scores = scores.as_matrix()?;
        let workspace = Workspace::for_output(scores.rows(), self.0.columns());
        Ok(run_estimator(py, workspace, || self.0.inverse_transform(scores))?.into_pyarray(py))
    }

    fn distances<'py>(
        &self,
        py: Python<'py>,
        x: InputMatrix<'_>,
    ) -> PyResult<(OutputVector<'py>, OutputVector<'py>, Bound<'py, PyArray1<bool>>)> {
        let x = x.as_matrix()?;
        // The scores, and three results for each row.
        let workspace = Workspace::for_output(x.rows(), self.component_count() + 3);
        let distances = run_estimator(py, workspace, || self.0.distances(x))?;
        Ok((
            PyArray1::from_iter(py, distances.iter().map(|row| row.score)),
            PyArray1::from_iter(py, distances.iter().map(|row| row.orthogonal)),
            PyArray1::from_iter(py, distances.iter().map(|row| row.outlier)),
        ))
    }
}

#[pyclass(frozen, module = "ospdca._native")]
pub struct PcaStream(SharedStream<OnlinePca>);

#[pymethods]
impl PcaStream {
    #[new]
    fn new(record: &[u8]) -> PyResult<Self> {
        decode_record(record).map(SharedStream::new).map(Self)
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Reduction<'py>> {
        encode_record::<Self>(py, &*self.0.snapshot(py)?)
    }

    #[staticmethod]
    fn start(parameters: Parameters<'_>, column_count: usize) -> PyResult<Self> {
        let stream = parse_settings(&parameters)?.online(column_count).map_err(to_exception)?;
        Ok(Self(SharedStream::new(stream)))
    }

    fn has_parameters(&self, parameters: Parameters<'_>) -> PyResult<bool> {
        Ok(*self.0.snapshot(parameters.py())?.settings() == parse_settings(&parameters)?)
    }

    /// The number of components that the rows so far determine.
    #[getter]
    fn component_count(&self, py: Python<'_>) -> PyResult<u64> {
        let stream = self.0.snapshot(py)?;
        Ok(stream.rows().min(stream.settings().components as u64))
    }

    fn push(&self, py: Python<'_>, x: InputMatrix<'_>) -> PyResult<()> {
        let chunk = x.as_matrix()?;
        let row_count = self.0.snapshot(py)?.rows() + chunk.rows() as u64;
        let workspace = Workspace::for_stream(row_count, chunk.columns());
        self.0.update(py, chunk, workspace, |stream| stream.push(chunk))
    }

    /// With `up_to_rank`, fewer rows than components give fewer components instead of an error.
    fn fit_model(&self, py: Python<'_>, up_to_rank: bool) -> PyResult<PcaModel> {
        let stream = self.0.snapshot(py)?;
        let workspace = Workspace::for_stream(stream.rows(), stream.columns());
        let fit = || if up_to_rank { stream.model_up_to_rank() } else { stream.model() };
        run_estimator(py, workspace, fit).map(PcaModel)
    }
}
