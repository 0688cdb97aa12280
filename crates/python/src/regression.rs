//! Bindings of `problems::regression`.

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1, ToPyArray};
use problems::regression::{self, Data, OnlineRegression, Outliers, Penalty, Regression, Select};
use pyo3::prelude::*;

use crate::arrays::{InputMatrix, InputVector, OutputVector};
use crate::error::to_exception;
use crate::parameters::Parameters;
use crate::pickle::{Reduction, decode_record, encode_record};
use crate::stream::SharedStream;
use crate::thread_pool::run_estimator;
use crate::workspace::Workspace;

const PENALTIES: &[(&str, Penalty)] = &[
    ("capped-l1", Penalty::CappedL1),
    ("mcp", Penalty::Mcp),
    ("scad", Penalty::Scad),
    ("l1", Penalty::L1),
    ("none", Penalty::None),
];
const SELECTION_MODES: &[(&str, Select)] = &[("auto", Select::Auto), ("sparse", Select::Sparse)];
const OUTLIER_POLICIES: &[(&str, Outliers)] =
    &[("auto", Outliers::Auto), ("drop", Outliers::Drop), ("keep", Outliers::Keep)];

fn parse_settings(parameters: &Parameters<'_>) -> PyResult<Regression> {
    Ok(Regression {
        quantile: parameters.get("quantile")?,
        penalty: parameters.get_choice("penalty", PENALTIES)?,
        lambda: parameters.get("lam")?,
        alpha: parameters.get("alpha")?,
        intercept: parameters.get_flag("fit_intercept")?,
        standardize: parameters.get_flag("standardize")?,
        exempt: parameters.get("exempt")?,
        select: parameters.get_choice("select", SELECTION_MODES)?,
        outliers: parameters.get_choice("outliers", OUTLIER_POLICIES)?,
        errors: parameters.get_flag("errors")?,
    })
}

/// An `ospdca._training_data.TrainingData`.
#[derive(FromPyObject)]
pub struct TrainingData<'py> {
    x: InputMatrix<'py>,
    y: InputVector<'py>,
    counts: Option<InputVector<'py>>,
    weights: Option<InputVector<'py>>,
    clusters: Option<PyReadonlyArray1<'py, u64>>,
}

impl TrainingData<'_> {
    fn as_data(&self) -> PyResult<Data<'_>> {
        let mut data = Data::new(self.x.as_matrix()?, self.y.as_slice()?).map_err(to_exception)?;
        if let Some(counts) = &self.counts {
            data = data.counted(counts.as_slice()?).map_err(to_exception)?;
        }
        if let Some(weights) = &self.weights {
            data = data.weighted(weights.as_slice()?).map_err(to_exception)?;
        }
        if let Some(labels) = &self.clusters {
            data = data.clustered(labels.as_slice()?).map_err(to_exception)?;
        }
        Ok(data)
    }

    fn run_fit<T: Send>(
        &self,
        parameters: &Parameters<'_>,
        fit: impl FnOnce(&Regression, Data<'_>) -> Result<T, problems::Error> + Send,
    ) -> PyResult<T> {
        let settings = parse_settings(parameters)?;
        let data = self.as_data()?;
        let workspace = Workspace::for_fit(self.x.as_matrix()?);
        run_estimator(parameters.py(), workspace, || fit(&settings, data))
    }
}

/// What the summary reports about the standard errors.
#[derive(IntoPyObject)]
pub struct CovarianceInfo {
    cluster_count: Option<u64>,
    is_conditional: bool,
    has_rare_columns: bool,
}

#[pyclass(frozen, module = "ospdca._native")]
pub struct RegressionModel(regression::RegressionModel);

fn wrap_models(models: Vec<regression::RegressionModel>) -> Vec<RegressionModel> {
    models.into_iter().map(RegressionModel).collect()
}

#[pymethods]
impl RegressionModel {
    #[new]
    fn new(record: &[u8]) -> PyResult<Self> {
        decode_record(record).map(Self)
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Reduction<'py>> {
        encode_record::<Self>(py, &self.0)
    }

    #[staticmethod]
    fn fit(
        parameters: Parameters<'_>,
        data: TrainingData<'_>,
        quantiles: Vec<f64>,
    ) -> PyResult<Vec<Self>> {
        data.run_fit(&parameters, |settings, data| settings.fit_quantiles(data, &quantiles))
            .map(wrap_models)
    }

    #[staticmethod]
    fn fit_path(parameters: Parameters<'_>, data: TrainingData<'_>) -> PyResult<Vec<Self>> {
        data.run_fit(&parameters, |settings, data| settings.path(data)).map(wrap_models)
    }

    fn refit(&self, parameters: Parameters<'_>, data: TrainingData<'_>) -> PyResult<Self> {
        data.run_fit(&parameters, |settings, data| settings.fit_from(data, &self.0)).map(Self)
    }

    #[staticmethod]
    fn predict<'py>(
        py: Python<'py>,
        models: Vec<Py<Self>>,
        x: InputMatrix<'_>,
    ) -> PyResult<OutputVector<'py>> {
        let models = Vec::from_iter(models.iter().map(|model| &model.get().0));
        let x = x.as_matrix()?;
        Workspace::for_output(x.rows(), models.len()).require().map_err(to_exception)?;
        let predictions = py.detach(|| match models[..] {
            [model] => model.predict(x),
            _ => {
                let models = Vec::from_iter(models.into_iter().cloned());
                regression::RegressionModel::predict_without_crossing(&models, x)
            }
        });
        Ok(predictions.map_err(to_exception)?.into_pyarray(py))
    }

    /// The standard error, interval bounds and p-value of each coefficient, then of the intercept.
    fn compute_uncertainty<'py>(&self, py: Python<'py>, level: f64) -> PyResult<OutputVector<'py>> {
        let terms = self.0.uncertainty(level).map_err(to_exception)?;
        let values = terms.into_iter().flat_map(|term| {
            term.map_or([f64::NAN; 4], |term| {
                [term.standard_error, term.interval[0], term.interval[1], term.p_value]
            })
        });
        Ok(PyArray1::from_iter(py, values))
    }

    #[getter]
    fn coefficients<'py>(&self, py: Python<'py>) -> OutputVector<'py> {
        self.0.coefficients.to_pyarray(py)
    }

    #[getter]
    fn excluded_rows<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<isize>> {
        PyArray1::from_iter(py, self.0.set_aside_rows.iter().map(|&row| row as isize))
    }

    #[getter]
    fn redundant_columns<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<isize>> {
        PyArray1::from_iter(py, self.0.redundant.iter().map(|column| column.cast_signed()))
    }

    #[getter]
    fn covariance_info(&self) -> Option<CovarianceInfo> {
        let covariance = self.0.errors.as_ref()?.as_ref().ok()?;
        Some(CovarianceInfo {
            cluster_count: covariance.clusters,
            is_conditional: covariance.conditional,
            has_rare_columns: !covariance.too_rare.is_empty(),
        })
    }

    /// Why the standard errors that were requested are not available.
    #[getter]
    fn covariance_error(&self) -> Option<String> {
        self.0.errors.as_ref()?.as_ref().err().map(ToString::to_string)
    }

    #[getter]
    fn intercept(&self) -> f64 {
        self.0.intercept
    }

    #[getter]
    fn quantile(&self) -> f64 {
        self.0.quantile
    }

    #[getter]
    fn lam(&self) -> f64 {
        self.0.lambda
    }

    #[getter]
    fn alpha(&self) -> f64 {
        self.0.alpha
    }

    #[getter]
    fn ridge(&self) -> f64 {
        self.0.ridge
    }

    #[getter]
    fn loss(&self) -> f64 {
        self.0.loss
    }

    #[getter]
    fn objective(&self) -> f64 {
        self.0.objective
    }

    #[getter]
    fn pseudo_r_squared(&self) -> f64 {
        self.0.explained()
    }

    #[getter]
    fn status(&self) -> String {
        self.0.status.to_string()
    }

    #[getter]
    fn row_count(&self) -> u64 {
        self.0.rows
    }

    #[getter]
    fn recent_row_count(&self) -> u64 {
        self.0.recent_rows
    }

    #[getter]
    fn excluded_row_count(&self) -> u64 {
        self.0.set_aside
    }

    #[getter]
    fn is_distorted(&self) -> bool {
        self.0.distorted
    }

    #[getter]
    fn has_drifted(&self) -> bool {
        self.0.drifted
    }
}

#[pyclass(frozen, module = "ospdca._native")]
pub struct RegressionStream(SharedStream<OnlineRegression>);

#[pymethods]
impl RegressionStream {
    #[new]
    fn new(record: &[u8]) -> PyResult<Self> {
        decode_record(record).map(SharedStream::new).map(Self)
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Reduction<'py>> {
        encode_record::<Self>(py, &*self.0.snapshot(py)?)
    }

    #[staticmethod]
    fn start(
        parameters: Parameters<'_>,
        column_count: usize,
        quantiles: Vec<f64>,
    ) -> PyResult<Self> {
        let settings = parse_settings(&parameters)?;
        let stream = if parameters.get_flag("follow")? {
            settings.online(column_count)
        } else {
            settings.stream_quantiles(column_count, &quantiles)
        };
        Ok(Self(SharedStream::new(stream.map_err(to_exception)?)))
    }

    fn has_parameters(&self, parameters: Parameters<'_>, quantiles: Vec<f64>) -> PyResult<bool> {
        let stream = self.0.snapshot(parameters.py())?;
        // A stream with several quantiles does not use that of its settings.
        let quantile = stream.settings().quantile;
        Ok(*stream.settings() == Regression { quantile, ..parse_settings(&parameters)? }
            && stream.quantiles() == quantiles
            && stream.follows() == parameters.get_flag("follow")?)
    }

    fn push(&self, py: Python<'_>, chunk: TrainingData<'_>) -> PyResult<()> {
        let data = chunk.as_data()?;
        let x = chunk.x.as_matrix()?;
        let row_count = self.0.snapshot(py)?.rows() + x.rows() as u64;
        let workspace = Workspace::for_stream(row_count, x.columns());
        self.0.update(py, x, workspace, |stream| stream.push(data))
    }

    fn fit_models(&self, py: Python<'_>) -> PyResult<Vec<RegressionModel>> {
        let stream = self.0.snapshot(py)?;
        let workspace = Workspace::for_stream(stream.rows(), stream.columns());
        run_estimator(py, workspace, || stream.models()).map(wrap_models)
    }
}
