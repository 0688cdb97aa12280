//! Sparse linear models on Gaussian columns whose scales span six orders of magnitude.

use anyhow::Result;
use dca_core::Generator;
use dca_core::rand::seq::SliceRandom;
use dca_core::rand::{RngExt, SeedableRng};
use problems::regression::RegressionModel;
use rand_distr::{StandardNormal, StudentT};

use super::dataset::{Dataset, unpenalized_settings};

/// The number of nonzero coefficients.
const SUPPORT_SIZE: usize = 5;
/// Each column's mean in standard deviations, which is nonzero so that centring is exercised.
pub const COLUMN_MEAN: f64 = 2.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NoiseDistribution {
    Gaussian,
    Cauchy,
    Heteroscedastic,
    /// Gaussian, with a tenth of the rows shifted by about 100.
    Outliers,
}

#[derive(Clone, Copy)]
pub struct Scenario {
    pub row_count: usize,
    pub column_count: usize,
    /// The correlation of adjacent columns.
    pub correlation: f64,
    pub noise: NoiseDistribution,
}

pub struct PlantedProblem {
    pub dataset: Dataset,
    pub support: Vec<usize>,
    /// The true coefficients of the standardized columns.
    pub coefficients: Vec<f64>,
    /// The standard deviation of each column.
    pub column_scales: Vec<f64>,
}

/// The result of one run.
#[derive(Clone, Copy)]
pub struct Outcome {
    pub has_exact_support: bool,
    pub squared_error: f64,
    pub baseline_squared_error: f64,
}

impl Scenario {
    pub fn format_shape(self) -> String {
        format!("{} × {}", self.row_count, self.column_count)
    }

    pub fn generate_problem(self, seed: u64) -> Result<PlantedProblem> {
        let Self { row_count, column_count, correlation, noise } = self;
        let rng = &mut Generator::seed_from_u64(seed);
        let mut support = Vec::from_iter(0..column_count);
        support.shuffle(rng);
        support.truncate(SUPPORT_SIZE);
        let mut coefficients = vec![0.0; column_count];
        for &j in &support {
            coefficients[j] = rng.random_range(1.0..3.0) * if rng.random() { 1.0 } else { -1.0 };
        }
        let column_scales =
            Vec::from_iter((0..column_count).map(|_| 10f64.powf(rng.random_range(-3.0..3.0))));

        let mut dataset = Dataset::new(column_count);
        let cauchy = StudentT::new(1.0)?;
        let innovation_scale = (1.0 - correlation.powi(2)).sqrt();
        for _ in 0..row_count {
            let mut draw_normal = || rng.sample::<f64, _>(StandardNormal);
            let mut row = vec![draw_normal()];
            let gaussian_error = draw_normal();
            for j in 1..column_count {
                row.push(correlation * row[j - 1] + innovation_scale * draw_normal());
            }
            let error = match noise {
                NoiseDistribution::Cauchy => rng.sample(cauchy),
                NoiseDistribution::Heteroscedastic => {
                    gaussian_error * (0.2 + row[support[0]].abs())
                }
                NoiseDistribution::Outliers if rng.random_bool(0.1) => {
                    100.0 + 30.0 * gaussian_error
                }
                _ => gaussian_error,
            };
            dataset.y.push(support.iter().map(|&j| coefficients[j] * row[j]).sum::<f64>() + error);
            let features = row.iter().zip(&column_scales);
            dataset.x.extend(features.map(|(z, scale)| (z + COLUMN_MEAN) * scale));
        }
        Ok(PlantedProblem { dataset, support, coefficients, column_scales })
    }
}

impl PlantedProblem {
    pub fn evaluate_model(&self, model: &RegressionModel, baseline_squared_error: f64) -> Outcome {
        let has_exact_support = (model.coefficients.iter().zip(&self.coefficients))
            .all(|(&actual, &expected)| (actual == 0.0) == (expected == 0.0));
        let squared_error = self.compute_squared_error(model);
        Outcome { has_exact_support, squared_error, baseline_squared_error }
    }

    /// The squared error of the standardized coefficients.
    pub fn compute_squared_error(&self, model: &RegressionModel) -> f64 {
        self.sum_squared_errors(0..self.dataset.column_count, &model.coefficients)
    }

    /// The squared error of an unpenalized fit to the true support, on the last `window_length` rows.
    pub fn compute_oracle_error(&self, window_length: usize) -> Result<f64> {
        let end = self.dataset.y.len();
        let window = self.dataset.select_submatrix(end - window_length..end, &self.support);
        let oracle = unpenalized_settings().fit(window.as_data()?)?;
        Ok(self.sum_squared_errors(self.support.iter().copied(), &oracle.coefficients))
    }

    fn sum_squared_errors(&self, columns: impl Iterator<Item = usize>, estimates: &[f64]) -> f64 {
        let errors = columns
            .zip(estimates)
            .map(|(j, estimate)| estimate * self.column_scales[j] - self.coefficients[j]);
        errors.map(|error| error.powi(2)).sum()
    }
}

/// The number of runs with the exact support, and the RMS error divided by the baseline's.
pub fn summarize_outcomes(outcomes: &[Outcome]) -> [String; 2] {
    let exact_count = outcomes.iter().filter(|outcome| outcome.has_exact_support).count();
    let squared_error: f64 = outcomes.iter().map(|outcome| outcome.squared_error).sum();
    let baseline: f64 = outcomes.iter().map(|outcome| outcome.baseline_squared_error).sum();
    [
        format!("{exact_count}/{}", outcomes.len()),
        format!("{:.2}", (squared_error / baseline).sqrt()),
    ]
}
