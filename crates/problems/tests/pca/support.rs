//! Synthetic data and assertions that the tests share.

use dca_core::Generator;
use dca_core::rand::{RngExt, SeedableRng};
pub use dca_core::vector::dot;
use faer::{Mat, MatRef};
use problems::Matrix;
use problems::pca::{Pca, PcaModel, Sparsity};
use rand_distr::StandardNormal;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// A dense matrix in row-major order.
#[derive(Clone)]
pub struct Dataset {
    pub values: Vec<f64>,
    pub column_count: usize,
}

impl Dataset {
    pub fn from_fn(
        row_count: usize,
        column_count: usize,
        mut value_at: impl FnMut(usize, usize) -> f64,
    ) -> Self {
        let indices = 0..row_count * column_count;
        let values = indices.map(|index| value_at(index / column_count, index % column_count));
        Self { values: values.collect(), column_count }
    }

    /// Independent Gaussian columns.
    pub fn gaussian(row_count: usize, std_devs: &[f64], seed: u64) -> Self {
        let mut draw_normal = make_normal_sampler(seed);
        Self::from_fn(row_count, std_devs.len(), |_, j| std_devs[j] * draw_normal())
    }

    /// Data whose sample covariance has exactly the eigenvalues `variances`, and its eigenvectors.
    pub fn with_spectrum(
        row_count: usize,
        column_count: usize,
        variances: &[f64],
    ) -> (Self, Mat<f64>) {
        let mut draw_normal = make_normal_sampler(1);
        let rank = variances.len();
        // Columns that are orthogonal to a constant column have mean zero.
        let basis =
            Mat::from_fn(row_count, rank + 1, |_, j| if j == 0 { 1.0 } else { draw_normal() });
        let basis = basis.qr().compute_thin_Q();
        let scores = Mat::from_fn(row_count, rank, |i, j| {
            basis[(i, j + 1)] * (variances[j] * (row_count - 1) as f64).sqrt()
        });
        let eigenvectors =
            Mat::from_fn(column_count, rank, |_, _| draw_normal()).qr().compute_thin_Q();
        let x = scores * eigenvectors.transpose();
        (Self::from_fn(row_count, column_count, |i, j| x[(i, j)]), eigenvectors)
    }

    /// Applies `transform(row, column, value)` to each value.
    pub fn map(&self, transform: impl Fn(usize, usize, f64) -> f64) -> Self {
        Self::from_fn(self.matrix().rows(), self.column_count, |i, j| {
            transform(i, j, self.values[i * self.column_count + j])
        })
    }

    pub fn concat(mut self, other: &Self) -> Self {
        self.values.extend(&other.values);
        self
    }

    pub fn matrix(&self) -> Matrix<'_> {
        Matrix::new(&self.values, self.column_count).unwrap()
    }

    pub fn chunks(&self, chunk_size: usize) -> impl Iterator<Item = Matrix<'_>> {
        self.values
            .chunks(chunk_size * self.column_count)
            .map(|chunk| Matrix::new(chunk, self.column_count).unwrap())
    }

    /// A copy in which each value is NaN with this `probability`.
    pub fn with_missing_values(&self, probability: f64, seed: u64) -> Self {
        let mut rng = Generator::seed_from_u64(seed);
        let mask_value = |&x: &f64| if rng.random_bool(probability) { f64::NAN } else { x };
        Self { values: self.values.iter().map(mask_value).collect(), ..*self }
    }

    pub fn fit(&self, pca: &Pca) -> PcaModel {
        pca.fit(self.matrix()).unwrap()
    }

    pub fn fit_online(&self, pca: &Pca) -> PcaModel {
        let mut online = pca.online(self.column_count).unwrap();
        online.push(self.matrix()).unwrap();
        online.model().unwrap()
    }

    pub fn compute_scores(&self, model: &PcaModel) -> Self {
        let values = model.transform(self.matrix()).unwrap();
        Self { values, column_count: model.components().rows() }
    }

    pub fn compute_covariance(&self) -> Mat<f64> {
        let x = as_faer(self.matrix());
        let row_count = x.nrows() as f64;
        let means = Vec::from_iter(x.col_iter().map(|column| column.sum() / row_count));
        let z = Mat::from_fn(x.nrows(), x.ncols(), |i, j| {
            (x[(i, j)] - means[j]) / (row_count - 1.0).sqrt()
        });
        z.transpose() * &z
    }
}

pub fn make_normal_sampler(seed: u64) -> impl FnMut() -> f64 {
    let mut rng = Generator::seed_from_u64(seed);
    move || rng.sample(StandardNormal)
}

/// j^exponent for j from 1 to `length`.
pub fn make_power_law(length: usize, exponent: f64) -> Vec<f64> {
    (1..=length).map(|j| (j as f64).powf(exponent)).collect()
}

pub fn make_robust(component_count: usize) -> Pca {
    Pca { robust: true, ..Pca::new(component_count) }
}

/// Settings for each kind of fit.
pub fn list_variants(component_count: usize) -> Vec<Pca> {
    let ordinary = Pca::new(component_count);
    vec![
        ordinary.clone(),
        Pca { scale: true, ..ordinary },
        Pca { unit_rows: true, center: false, ..ordinary },
        Pca { unit_rows: true, scale: true, half_life: Some(500.0), ..ordinary },
        Pca { robust: true, ..ordinary },
        Pca { robust: true, scale: true, sparsity: Sparsity::Nonzeros(2), ..ordinary },
        Pca { sparsity: Sparsity::Nonzeros(3), ..ordinary },
        Pca { sparsity: Sparsity::Penalty(0.2), ..ordinary },
    ]
}

pub fn as_faer(matrix: Matrix<'_>) -> MatRef<'_, f64> {
    MatRef::from_row_major_slice(matrix.values(), matrix.rows(), matrix.columns())
}

pub fn get_component(model: &PcaModel, index: usize) -> &[f64] {
    &model.components().values()[index * model.columns()..][..model.columns()]
}

/// The maximum principal angle between two models with orthonormal components, in degrees.
pub fn compute_max_angle(a: &PcaModel, b: &PcaModel) -> f64 {
    let cosines = as_faer(a.components()) * as_faer(b.components()).transpose();
    cosines.singular_values().unwrap().last().unwrap().min(1.0).acos().to_degrees()
}

/// The 1-based numbers of the rows that `model` flags as outliers.
pub fn find_outliers(model: &PcaModel, data: &Dataset) -> Vec<usize> {
    let rows = (1..).zip(model.distances(data.matrix()).unwrap());
    rows.filter(|(_, distances)| distances.outlier).map(|(row_number, _)| row_number).collect()
}

/// The eigenvalues in descending order.
pub fn compute_eigenvalues(matrix: &Mat<f64>) -> Vec<f64> {
    matrix.self_adjoint_eigenvalues(faer::Side::Lower).unwrap().into_iter().rev().collect()
}

pub fn round_trip_json<T: Serialize + DeserializeOwned>(value: &T) -> T {
    serde_json::from_str(&serde_json::to_string(value).unwrap()).unwrap()
}

#[track_caller]
pub fn assert_close(actual: &[f64], expected: &[f64], relative_tolerance: f64) {
    let is_close = |(actual, expected): (&f64, &f64)| {
        (actual - expected).abs() <= relative_tolerance * expected.abs()
    };
    assert!(
        actual.len() == expected.len() && actual.iter().zip(expected).all(is_close),
        "expected {expected:?} within {relative_tolerance} relative, got {actual:?}"
    );
}

#[track_caller]
pub fn assert_orthonormal(model: &PcaModel) {
    let w = as_faer(model.components());
    let error = (w * w.transpose() - Mat::<f64>::identity(w.nrows(), w.nrows())).norm_max();
    assert!(error < 1e-9, "the Gram matrix of the components differs from I by {error}");
}
