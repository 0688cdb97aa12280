//! Synthetic data, settings and assertions that the regression tests share.

use dca_core::Generator;
use dca_core::rand::{RngExt, SeedableRng};
use dca_core::vector::dot;
use problems::regression::{Data, Penalty, Regression, RegressionModel};
use problems::{Matrix, Status};
use rand_distr::StandardNormal;

/// Row-major features and their responses.
#[derive(Clone, Debug, Default)]
pub struct DenseDataset {
    pub x: Vec<f64>,
    pub y: Vec<f64>,
}

impl DenseDataset {
    /// Each row is the response followed by the features.
    pub fn from_rows<R: AsRef<[f64]>>(rows: impl IntoIterator<Item = R>) -> Self {
        let mut dataset = Self::default();
        for row in rows {
            dataset.y.push(row.as_ref()[0]);
            dataset.x.extend(&row.as_ref()[1..]);
        }
        dataset
    }

    /// y = x·`beta` + Gaussian noise, with features uniform on [−1, 1].
    pub fn generate_linear(row_count: usize, beta: &[f64], noise_std_dev: f64, seed: u64) -> Self {
        let mut rng = Generator::seed_from_u64(seed);
        let x = Vec::from_iter((0..row_count * beta.len()).map(|_| rng.random_range(-1.0..1.0)));
        let y = x
            .chunks(beta.len())
            .map(|row| dot(row, beta) + noise_std_dev * rng.sample::<f64, _>(StandardNormal))
            .collect();
        Self { x, y }
    }

    pub fn column_count(&self) -> usize {
        self.x.len() / self.y.len()
    }

    /// The rows, each as the response followed by the features.
    pub fn to_rows(&self) -> Vec<Vec<f64>> {
        self.x.chunks(self.column_count()).zip(&self.y).map(|(x, y)| [&[*y], x].concat()).collect()
    }

    /// Applies `transform` to each row, given as the response followed by the features.
    pub fn map_rows<R: AsRef<[f64]>>(&self, transform: impl FnMut(Vec<f64>) -> R) -> Self {
        Self::from_rows(self.to_rows().into_iter().map(transform))
    }

    /// Repeats row i `counts[i]` times.
    pub fn repeat_rows(&self, counts: &[f64]) -> Self {
        let rows = self.to_rows().into_iter().zip(counts);
        Self::from_rows(rows.flat_map(|(row, &count)| vec![row; count as usize]))
    }

    pub fn sort_by_response(&self) -> Self {
        let mut rows = self.to_rows();
        rows.sort_by(|a, b| a[0].total_cmp(&b[0]));
        Self::from_rows(rows)
    }

    /// The mean check loss of `model` on this data.
    pub fn mean_loss(&self, model: &RegressionModel) -> f64 {
        let predictions =
            model.predict(Matrix::new(&self.x, self.column_count()).unwrap()).unwrap();
        let residuals = self.y.iter().zip(predictions).map(|(y, prediction)| y - prediction);
        residuals.map(|residual| check_loss(residual, model.quantile)).sum::<f64>()
            / self.y.len() as f64
    }

    pub fn as_data(&self) -> Data<'_> {
        Data::new(Matrix::new(&self.x, self.column_count()).unwrap(), &self.y).unwrap()
    }
}

/// Features in compressed sparse row form, and their responses.
pub struct SparseDataset {
    row_offsets: Vec<usize>,
    column_indices: Vec<u32>,
    values: Vec<f64>,
    pub y: Vec<f64>,
    column_count: usize,
}

impl SparseDataset {
    /// Each row is the response and its (column index, value) entries.
    pub fn new(column_count: usize, rows: impl Iterator<Item = (f64, Vec<(usize, f64)>)>) -> Self {
        let mut dataset = Self {
            row_offsets: vec![0],
            column_indices: Vec::new(),
            values: Vec::new(),
            y: Vec::new(),
            column_count,
        };
        for (y, entries) in rows {
            dataset.column_indices.extend(entries.iter().map(|&(j, _)| j as u32));
            dataset.values.extend(entries.iter().map(|&(_, value)| value));
            dataset.row_offsets.push(dataset.values.len());
            dataset.y.push(y);
        }
        dataset
    }

    pub fn from_dense(dense: &DenseDataset) -> Self {
        let nonzero_entries =
            |row: &[f64]| row.iter().copied().enumerate().filter(|&(_, x)| x != 0.0).collect();
        let rows = dense.x.chunks(dense.column_count()).map(nonzero_entries);
        Self::new(dense.column_count(), dense.y.iter().copied().zip(rows))
    }

    pub fn as_matrix(&self) -> Matrix<'_> {
        Matrix::sparse(&self.row_offsets, &self.column_indices, &self.values, self.column_count)
            .unwrap()
    }

    pub fn as_data(&self) -> Data<'_> {
        Data::new(self.as_matrix(), &self.y).unwrap()
    }
}

pub fn unpenalized_settings() -> Regression {
    Regression { penalty: Penalty::None, ..Regression::default() }
}

/// The lasso on unstandardised columns.
pub fn lasso_settings(lambda: f64) -> Regression {
    Regression {
        penalty: Penalty::L1,
        lambda: Some(lambda),
        standardize: false,
        ..Regression::default()
    }
}

/// Fits `dataset`, and asserts convergence to a critical point.
#[track_caller]
pub fn fit_to_convergence(settings: &Regression, dataset: &DenseDataset) -> RegressionModel {
    let model = settings.fit(dataset.as_data()).unwrap();
    assert_eq!(model.status, Status::Converged);
    assert!(model.residual <= 1e-9, "criticality residual {}", model.residual);
    model
}

/// Unpenalised median regression, which must converge.
#[track_caller]
pub fn fit_median(dataset: &DenseDataset) -> RegressionModel {
    fit_to_convergence(&unpenalized_settings(), dataset)
}

pub fn check_loss(residual: f64, quantile: f64) -> f64 {
    2.0 * residual * (quantile - f64::from(residual < 0.0))
}

/// `prefix` followed by zeros, up to `length` values.
pub fn pad_with_zeros(prefix: &[f64], length: usize) -> Vec<f64> {
    (0..length).map(|j| prefix.get(j).copied().unwrap_or(0.0)).collect()
}

/// The indices of the nonzero coefficients.
pub fn nonzero_indices(beta: &[f64]) -> Vec<usize> {
    (0..beta.len()).filter(|&j| beta[j] != 0.0).collect()
}

/// The intercept followed by the coefficients.
pub fn collect_parameters(model: &RegressionModel) -> Vec<f64> {
    [&[model.intercept], &model.coefficients[..]].concat()
}

/// Asserts that the intercept and the coefficients are each within `tolerance` of `expected`.
#[track_caller]
pub fn assert_parameters(model: &RegressionModel, expected: &[f64], tolerance: f64) {
    let actual = collect_parameters(model);
    assert_eq!(actual.len(), expected.len());
    let is_close = actual.iter().zip(expected).all(|(a, b)| (a - b).abs() <= tolerance);
    assert!(is_close, "actual {actual:?}, expected {expected:?}");
}

pub fn euclidean_distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum::<f64>().sqrt()
}
