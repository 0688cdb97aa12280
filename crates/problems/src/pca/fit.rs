//! The fit in memory: preprocess the rows, accumulate their statistics, and solve for the components.

use super::imputation::missing::NanPolicy;
use super::l1::compute_l1_components;
use super::model::PcaModel;
use super::preprocessor::Preprocessor;
use super::settings::{Pca, Sparsity};
use super::sparse::{self, CovarianceOperator, compute_sparse_components};
use super::subspace::eigensolver::{self, compute_eigenvectors};
use super::subspace::statistics::RunningStats;
use crate::design::MatrixCow;
use crate::linalg::krylov::{DEFAULT_RESIDUAL_TOLERANCE, EIGEN_MEMORY_REMEDY};
use crate::linalg::parallel::run_in_pool;
use crate::memory::require_memory;
use crate::{Error, Matrix};

impl Pca {
    /// Fits all the rows of `data`, which may be dense or sparse.
    ///
    /// # Errors
    /// A setting out of range, more components than rows or columns, insufficient memory, or a value
    /// that is not finite or exceeds ±10¹⁰⁰.
    pub fn fit(&self, data: Matrix<'_>) -> Result<PcaModel, Error> {
        self.validate(data.columns())?;
        self.validate_row_count(data.rows())?;
        run_in_pool(data.values().len(), || fit_in_memory(self, data))
    }
}

fn fit_in_memory(settings: &Pca, data: Matrix<'_>) -> Result<PcaModel, Error> {
    let stored = MatrixCow::in_best_layout(data);
    let x = stored.matrix();
    let mut memory = eigensolver::estimate_memory(x.rows(), x.columns(), settings.components);
    if settings.sparsity != Sparsity::Dense {
        memory = memory.saturating_add(sparse::estimate_memory(x.columns()));
    }
    require_memory(memory, EIGEN_MEMORY_REMEDY)?;
    // Without preprocessing, the pass that computes the moments detects invalid values.
    let has_missing = (settings.missing || settings.robust)
        && NanPolicy::from_settings(settings).validate_values(x)?;
    let preprocessor = Preprocessor::fit(settings, x, has_missing)?;
    let rows = preprocessor.apply(x, has_missing)?;
    let (stats, covariance) = RunningStats::accumulate(None, settings, &rows)?;
    let solution = match settings.sparsity {
        Sparsity::Dense if settings.robust => {
            compute_l1_components(&covariance, settings.components)?
        }
        Sparsity::Dense => {
            compute_eigenvectors(&covariance, settings.components, DEFAULT_RESIDUAL_TOLERANCE)?
        }
        Sparsity::Nonzeros(_) | Sparsity::Penalty(_) => {
            covariance.cache_scatter_if_small();
            let operator = CovarianceOperator {
                multiply: &|w| covariance.multiply(w),
                diagonal: &stats.column_variance_ratios(),
                product_cost: covariance.product_cost(),
                in_memory: Some(&covariance),
            };
            compute_sparse_components(settings, &operator)?
        }
    };
    PcaModel::new(settings, &stats, solution, x.rows() as u64, None)
        .calibrate(&rows, preprocessor.outlier_model.as_ref())
}
