//! One interface to the regression and PCA estimators. Every fit calls `problems` through it.

use ospdca_table::Block;
use ospdca_table::encoding::Imputation;
use problems::pca::{OnlinePca, Pca, PcaModel, Sparsity};
use problems::regression::{Data, OnlineRegression, Penalty, Regression, RegressionModel};
use problems::{Error, Matrix, Status};
use serde_json::{Value, json};

/// The largest absolute feature value that the estimators accept, so that sums of squares are finite.
pub const MAX_FEATURE_MAGNITUDE: f64 = 1e100;
/// Named because format 1 checkpoints lack this option.
pub const FOLLOW_OPTION: &str = "--follow";

/// The settings of a fit.
#[derive(Clone)]
pub enum Estimator {
    Regress {
        settings: Regression,
        /// Nonempty. The first equals `settings.quantile`.
        quantiles: Vec<f64>,
        /// Whether a stream tracks drift (`--follow`), instead of weighting all rows equally.
        tracks_drift: bool,
    },
    Pca(Pca),
}

#[derive(Clone)]
pub enum OnlineEstimator {
    Regress(Box<OnlineRegression>),
    Pca(Box<OnlinePca>),
}

#[derive(Clone)]
pub enum Model {
    Regress(RegressionModel),
    /// A regression at each of several quantiles.
    Quantiles(Vec<RegressionModel>),
    Pca(PcaModel),
}

/// The input of an estimator.
#[derive(Clone, Copy)]
pub struct EncodedRows<'a> {
    pub block: &'a Block,
    /// Whether the weights are counts (`--counts`) instead of relative weights.
    pub has_frequency_weights: bool,
}

impl<'a> EncodedRows<'a> {
    fn to_matrix(self) -> Result<Matrix<'a>, Error> {
        self.block.matrix().as_matrix()
    }

    fn to_regression_data(self) -> Result<Data<'a>, Error> {
        let data = Data::new(self.to_matrix()?, self.block.target())?;
        let data = match self.block.clusters() {
            [] => data,
            labels => data.clustered(labels)?,
        };
        match self.block.weights() {
            [] => Ok(data),
            counts if self.has_frequency_weights => data.counted(counts),
            weights => data.weighted(weights),
        }
    }
}

impl Estimator {
    pub fn fit(&self, rows: EncodedRows) -> Result<Model, Error> {
        Ok(match self {
            Self::Regress { settings, quantiles, .. } => Model::from_regressions(
                settings.fit_quantiles(rows.to_regression_data()?, quantiles)?,
            ),
            Self::Pca(settings) => {
                let settings = Pca { missing: rows.block.has_missing_values(), ..settings.clone() };
                Model::Pca(settings.fit(rows.to_matrix()?)?)
            }
        })
    }

    /// The fits along the regularization path. Empty for PCA.
    pub fn fit_path(&self, rows: EncodedRows) -> Result<Vec<RegressionModel>, Error> {
        match self {
            Self::Regress { settings, .. } => settings.path(rows.to_regression_data()?),
            Self::Pca(_) => Ok(Vec::new()),
        }
    }

    /// Validates the settings, and creates an online estimator with `column_count` features.
    pub fn start_stream(&self, column_count: usize) -> Result<OnlineEstimator, Error> {
        Ok(match self {
            Self::Regress { settings, tracks_drift: true, .. } => {
                OnlineEstimator::Regress(settings.online(column_count)?.into())
            }
            Self::Regress { settings, quantiles, .. } => {
                OnlineEstimator::Regress(settings.stream_quantiles(column_count, quantiles)?.into())
            }
            Self::Pca(settings) => OnlineEstimator::Pca(settings.online(column_count)?.into()),
        })
    }

    pub fn as_regression(&self) -> Option<&Regression> {
        match self {
            Self::Regress { settings, .. } => Some(settings),
            Self::Pca(_) => None,
        }
    }

    pub fn is_penalized(&self) -> bool {
        self.as_regression().is_some_and(|settings| {
            settings.penalty != Penalty::None && settings.lambda != Some(0.0)
        })
    }

    pub fn tracks_drift(&self) -> bool {
        matches!(self, Self::Regress { tracks_drift: true, .. })
    }

    /// How a missing value is encoded for this estimator.
    pub fn fill_strategy(&self) -> Imputation {
        match self {
            Self::Regress { .. } => Imputation::MedianWithIndicator,
            Self::Pca(_) => Imputation::Nan,
        }
    }

    /// The subcommand and its settings by option name, as a checkpoint stores them. An option that
    /// a checkpoint lacks counts as unset, so a new option's default must be null or false.
    pub fn list_options(&self) -> Vec<(&'static str, Value)> {
        match self {
            Self::Regress { settings, quantiles, tracks_drift: follows } => {
                let Regression {
                    quantile,
                    penalty,
                    lambda,
                    alpha,
                    intercept,
                    standardize,
                    select,
                    outliers,
                    exempt: _,
                    errors: _,
                } = settings;
                let quantile = if quantiles.len() > 1 { json!(quantiles) } else { json!(quantile) };
                vec![
                    ("the subcommand", json!("regress")),
                    ("--quantile", json!(quantile)),
                    ("--penalty", json!(penalty)),
                    ("--lambda", json!(lambda)),
                    ("--alpha", json!(alpha)),
                    ("--no-intercept", json!(!intercept)),
                    ("--no-standardize", json!(!standardize)),
                    ("--select", json!(Some(select).filter(|&&mode| mode != Default::default()))),
                    (
                        "--outliers",
                        json!(Some(outliers).filter(|&&mode| mode != Default::default())),
                    ),
                    (FOLLOW_OPTION, json!(follows)),
                ]
            }
            Self::Pca(settings) => {
                let Pca {
                    components, robust, sparsity, center, scale, unit_rows, half_life, ..
                } = settings;
                let (nonzeros, penalty) = match sparsity {
                    Sparsity::Dense => (None, None),
                    Sparsity::Nonzeros(count) => (Some(count), None),
                    Sparsity::Penalty(strength) => (None, Some(strength)),
                };
                vec![
                    ("the subcommand", json!("pca")),
                    ("--components", json!(components)),
                    ("--robust", json!(robust)),
                    ("--nonzeros", json!(nonzeros)),
                    ("--penalty", json!(penalty)),
                    ("--scale", json!(scale)),
                    ("--no-center", json!(!center)),
                    ("--unit-rows", json!(unit_rows)),
                    ("--half-life", json!(half_life)),
                ]
            }
        }
    }
}

impl OnlineEstimator {
    /// Adds `rows`. For a regression they may have more features than earlier rows.
    pub fn push(&mut self, rows: EncodedRows) -> Result<(), Error> {
        match self {
            Self::Regress(online) => {
                online.widen(rows.to_matrix()?.columns().max(online.columns()))?;
                online.push(rows.to_regression_data()?)
            }
            Self::Pca(online) => {
                if rows.block.has_missing_values() {
                    online.allow_missing();
                }
                online.push(rows.to_matrix()?)
            }
        }
    }

    /// The model of the rows so far. It does not change the estimator.
    pub fn fit_model(&self) -> Result<Model, Error> {
        match self {
            Self::Regress(online) => {
                if !online.follows() {
                    // This is a full fit. Memory retained from earlier fits would add to its peak.
                    mimalloc::collect(true);
                }
                online.models().map(Model::from_regressions)
            }
            Self::Pca(online) => online.model().map(Model::Pca),
        }
    }

    /// Whether `fit_model` reads an incrementally updated state, instead of running a full fit.
    pub fn has_incremental_model(&self) -> bool {
        match self {
            Self::Regress(online) => online.is_tracking(),
            Self::Pca(_) => true,
        }
    }

    pub fn row_count(&self) -> u64 {
        match self {
            Self::Regress(online) => online.rows(),
            Self::Pca(online) => online.rows(),
        }
    }

    pub fn column_count(&self) -> usize {
        match self {
            Self::Regress(online) => online.columns(),
            Self::Pca(online) => online.columns(),
        }
    }

    pub fn tracks_drift(&self) -> bool {
        matches!(self, Self::Regress(online) if online.follows())
    }

    /// Copies whether standard errors are computed, the one setting that a resumed run may change.
    pub fn copy_inference_setting(&mut self, estimator: &Estimator) {
        if let (Self::Regress(online), Some(settings)) = (self, estimator.as_regression()) {
            online.set_errors(settings.errors);
        }
    }

    pub fn to_estimator(&self) -> Estimator {
        match self {
            Self::Regress(online) => Estimator::Regress {
                settings: online.settings().clone(),
                quantiles: online.quantiles().to_vec(),
                tracks_drift: online.follows(),
            },
            Self::Pca(online) => Estimator::Pca(online.settings().clone()),
        }
    }
}

impl Model {
    fn from_regressions(fits: Vec<RegressionModel>) -> Self {
        <[_; 1]>::try_from(fits).map_or_else(Self::Quantiles, |[fit]| Self::Regress(fit))
    }

    /// The regression at each quantile. Empty for PCA.
    pub fn regressions(&self) -> &[RegressionModel] {
        match self {
            Self::Regress(fit) => std::slice::from_ref(fit),
            Self::Quantiles(fits) => fits,
            Self::Pca(_) => &[],
        }
    }

    pub fn regressions_mut(&mut self) -> &mut [RegressionModel] {
        match self {
            Self::Regress(fit) => std::slice::from_mut(fit),
            Self::Quantiles(fits) => fits,
            Self::Pca(_) => &mut [],
        }
    }

    /// The regression whose quantile is nearest to 0.5, with its index. Residuals refer to it.
    pub fn find_central_regression(&self) -> Option<(usize, &RegressionModel)> {
        let distance = |fit: &RegressionModel| (fit.quantile - 0.5).abs();
        self.regressions().iter().enumerate().min_by(|a, b| distance(a.1).total_cmp(&distance(b.1)))
    }

    /// The number of features, or 0 if the regressions of a corrupt model disagree on it.
    pub fn column_count(&self) -> usize {
        if let Self::Pca(model) = self {
            return model.columns();
        }
        let widths = self.regressions().iter().map(|fit| fit.coefficients.len());
        widths.reduce(|width, other| if width == other { width } else { 0 }).unwrap_or(0)
    }

    /// With several quantiles, an unconverged status takes precedence.
    pub fn status(&self) -> Status {
        if let Self::Pca(model) = self {
            return model.status();
        }
        let statuses = self.regressions().iter().map(|fit| fit.status);
        statuses.max_by_key(|&status| is_unconverged(status)).unwrap_or(Status::Converged)
    }
}

/// Whether a fit stopped before convergence or the end of its stream.
pub fn is_unconverged(status: Status) -> bool {
    !matches!(status, Status::Converged | Status::EndOfStream)
}
