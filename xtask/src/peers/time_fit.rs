//! `cargo xtask time-fit`: the ospdca side of the comparisons that time a library call.

use std::path::PathBuf;

use anyhow::Result;
use problems::pca::Pca;
use problems::regression::{Data, OnlineRegression, Penalty, Regression, RegressionModel};
use problems::{Error, Matrix};

use crate::time_step::{load_array, measure_min_time};

#[derive(clap::Args)]
pub struct Options {
    fit: FitKind,
    /// The directory with x.npy and, for a regression, y.npy. With starts.npy and indices.npy, x.npy
    /// holds the values of compressed sparse rows
    directory: PathBuf,
    /// The number of columns
    #[arg(long)]
    columns: usize,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum FitKind {
    /// The regression with no penalty
    Exact,
    /// The same with standard errors
    Errors,
    /// The same at the quantiles 0.01, 0.02, .., 0.99
    Percentiles,
    /// The default regression
    Default,
    /// The default regression in one pass, on all rows
    Stream,
    /// The default regression in one pass, tracking drift
    Follow,
    /// Ten principal components
    Pca,
    /// Ten robust principal components
    RobustPca,
}

/// Prints the minimum time, and the result: each intercept with its coefficients, the coefficients'
/// standard errors, or the components.
pub fn run(Options { fit, directory, columns }: &Options) -> Result<()> {
    let load_optional = |name: &str| {
        let path = directory.join(name);
        anyhow::Ok(if path.exists() { load_array(&path)?.features().to_vec() } else { Vec::new() })
    };
    let values = load_array(&directory.join("x.npy"))?;
    let y = load_optional("y.npy")?;
    let starts: Vec<_> =
        load_optional("starts.npy")?.iter().map(|&offset| offset as usize).collect();
    let indices: Vec<_> = load_optional("indices.npy")?.iter().map(|&j| j as u32).collect();
    let (result, seconds) = measure_min_time(|| {
        let x = match starts[..] {
            [] => Matrix::new(values.features(), *columns)?,
            _ => Matrix::sparse(&starts, &indices, values.features(), *columns)?,
        };
        fit.run(x, &y)
    })?;
    println!("{}", serde_json::json!({"result": result, "seconds": seconds}));
    Ok(())
}

impl FitKind {
    fn run(self, x: Matrix<'_>, y: &[f64]) -> Result<Vec<f64>, Error> {
        let default = Regression::default();
        let exact = Regression { penalty: Penalty::None, ..Regression::default() };
        let data = || Data::new(x, y);
        let one_pass = |mut stream: OnlineRegression| {
            stream.push(data()?)?;
            stream.model().map(flatten_coefficients)
        };
        let components = |pca: Pca| Ok(pca.fit(x)?.components().values().to_vec());
        match self {
            Self::Exact => exact.fit(data()?).map(flatten_coefficients),
            Self::Errors => {
                Regression { errors: true, ..exact }.fit(data()?).map(extract_standard_errors)
            }
            Self::Percentiles => {
                let quantiles: Vec<_> = (1..100).map(|k| f64::from(k) / 100.0).collect();
                let models = exact.fit_quantiles(data()?, &quantiles)?;
                Ok(models.into_iter().flat_map(flatten_coefficients).collect())
            }
            Self::Default => default.fit(data()?).map(flatten_coefficients),
            Self::Stream => one_pass(default.stream(x.columns())?),
            Self::Follow => one_pass(default.online(x.columns())?),
            Self::Pca => components(Pca::new(10)),
            Self::RobustPca => components(Pca { robust: true, ..Pca::new(10) }),
        }
    }
}

fn flatten_coefficients(model: RegressionModel) -> Vec<f64> {
    [vec![model.intercept], model.coefficients].concat()
}

fn extract_standard_errors(model: RegressionModel) -> Vec<f64> {
    let Some(Ok(covariance)) = model.errors else { return Vec::new() };
    let column_count = covariance.columns.len();
    // The intercept's row and column come last.
    covariance
        .matrix
        .iter()
        .step_by(column_count + 2)
        .take(column_count)
        .map(|variance| variance.sqrt())
        .collect()
}
