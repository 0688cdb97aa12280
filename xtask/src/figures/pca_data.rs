//! The synthetic data of the PCA experiments, and the records that they produce.

use dca_core::Generator;
use dca_core::rand::RngExt;
use rand_distr::StandardNormal;
use serde::Serialize;

/// A line of `pca.csv`.
#[derive(Clone, Serialize)]
pub struct PcaRecord {
    pub experiment: &'static str,
    pub method: String,
    pub seed: u64,
    /// The horizontal coordinate, which is the same for all seeds.
    #[serde(rename = "at")]
    pub x: f64,
    pub seconds: f64,
    pub error: f64,
}

/// A horizontal coordinate, and the elapsed seconds and the error there.
pub type Measurement = [f64; 3];

/// The records of one run.
pub fn make_records(
    experiment: &'static str,
    method: &str,
    seed: u64,
    measurements: Vec<Measurement>,
) -> Vec<PcaRecord> {
    let to_record = |[x, seconds, error]: Measurement| PcaRecord {
        experiment,
        method: method.into(),
        seed,
        x,
        seconds,
        error,
    };
    measurements.into_iter().map(to_record).collect()
}

/// Independent Gaussian columns in row-major order. Independence loses no generality: every method
/// is rotation equivariant, except for the column medians from which a robust fit starts.
pub fn sample_gaussian(row_count: usize, std_devs: &[f64], rng: &mut Generator) -> Vec<f64> {
    let cell_std_devs = std_devs.iter().cycle().take(row_count * std_devs.len());
    cell_std_devs.map(|std_dev| std_dev * rng.sample::<f64, _>(StandardNormal)).collect()
}

/// j^exponent for j from 1 to `length`.
pub fn make_power_law(length: usize, exponent: f64) -> Vec<f64> {
    (1..=length).map(|j| (j as f64).powf(exponent)).collect()
}

/// The sine of the angle between `w` and the first coordinate axis.
pub fn compute_sine_error(w: &[f64]) -> f64 {
    let squared_residual: f64 = w[1..].iter().map(|w| w * w).sum();
    (squared_residual / (squared_residual + w[0] * w[0])).sqrt()
}
