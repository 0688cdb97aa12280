//! The records of format 1, and their migration to format 3. They have no cutoffs and no row sample.

use dca_core::rand::{RngExt, SeedableRng};
use dca_core::{Generator, Status};
use faer::Col;
use rand_distr::StandardNormal;
use serde::Deserialize;

use super::model::{ModelRecord, SubspaceRecord};
use super::stream::{RowsRecord, SampleRecord, SketchRecord, StateRecord, StreamRecord};
use crate::Error;
use crate::checkpoint::version::Format;
use crate::design::{MAX_ABS_VALUE, MatrixBuf};
use crate::linalg::eigen::view_as_columns;
use crate::pca::online::sketch::Sketch;
use crate::pca::online::state::choose_sample_capacity;
use crate::pca::subspace::scalar::NEGLIGIBLE_MAGNITUDE;
use crate::pca::{Pca, PcaModel};

#[derive(Deserialize)]
pub(super) struct ModelV1 {
    center: Vec<f64>,
    scale: Vec<f64>,
    unit_rows: bool,
    components: Vec<f64>,
    explained_variance: Vec<f64>,
    total_variance: f64,
    rows: u64,
    discounted: f64,
    status: Status,
}

impl ModelV1 {
    pub fn into_model(self) -> Result<PcaModel, Error> {
        let subspace = SubspaceRecord {
            center: self.center,
            scale: self.scale,
            unit_rows: self.unit_rows,
            components: self.components,
            explained_variance: self.explained_variance,
            score_covariance: None,
            total_variance: self.total_variance,
            cutoffs: [0.0; 2],
            row_count: self.rows,
        };
        let record = ModelRecord::new(subspace, false, None, self.discounted, self.status);
        let mut model = PcaModel::try_from(record)?;
        model.subspace.set_cutoffs_from_variances();
        Ok(model)
    }
}

#[derive(Deserialize)]
pub(super) struct StreamV1 {
    settings: Pca,
    columns: usize,
    #[serde(rename = "past")]
    state: Option<StateV1>,
    /// Dense rows in row-major order.
    pending: Vec<f64>,
}

#[derive(Deserialize)]
struct StateV1 {
    rows: u64,
    sketch: SketchV1,
    signs: Vec<f64>,
}

/// Format 2 has the same layout.
#[derive(Deserialize)]
pub(super) struct SketchV1 {
    summary: StatsV1,
    axes: Vec<f64>,
    #[serde(rename = "shares")]
    variance_ratios: Vec<f64>,
}

#[derive(Deserialize)]
struct StatsV1 {
    weight: f64,
    discounted: f64,
    center: Vec<f64>,
    scale: Vec<f64>,
    squares: Vec<f64>,
    #[serde(rename = "energies")]
    normalized_squares: Vec<f64>,
}

impl StreamV1 {
    pub fn migrate(self) -> Result<StreamRecord, Error> {
        let Self { settings, columns: column_count, state, pending } = self;
        settings.validate(column_count)?;
        Ok(StreamRecord {
            format: Format,
            state: state.map(|state| state.migrate(&settings, column_count)).transpose()?,
            settings,
            column_count,
            pending_rows: RowsRecord::without_missing(MatrixBuf::from_row_major(
                pending,
                column_count,
            )),
        })
    }
}

impl StateV1 {
    fn migrate(self, settings: &Pca, column_count: usize) -> Result<StateRecord, Error> {
        let sketch = self.sketch.migrate().restore(settings, column_count)?;
        Ok(StateRecord {
            row_count: self.rows,
            values_per_row: column_count,
            sketch: SketchRecord::from(&sketch),
            reference_components: self.signs,
            sample: simulate_sample(settings, &sketch),
            imputer: None,
            outlier_model: None,
            row_count_at_refit: 0,
        })
    }
}

impl SketchV1 {
    pub fn migrate(self) -> SketchRecord {
        let stats = self.summary;
        SketchRecord {
            total_weight: stats.weight,
            removed_weight: stats.discounted,
            center: stats.center,
            scale: stats.scale,
            sums_of_squares: stats.squares,
            normalized_sums_of_squares: stats.normalized_squares,
            eigenvectors: self.axes,
            variance_ratios: self.variance_ratios,
        }
    }
}

/// Gaussian rows with the mean and covariance of the sketch, as a substitute for the sample.
fn simulate_sample(settings: &Pca, sketch: &Sketch) -> SampleRecord {
    let Sketch { stats, eigenvectors, variance_ratios } = sketch;
    let column_count = stats.center.len();
    let rank = variance_ratios.len();
    let capacity = choose_sample_capacity(settings, column_count, column_count, settings.robust);
    let row_count = (capacity / 2).min(stats.total_weight as usize).max(1);
    let std_devs = Col::from_fn(rank, |k| variance_ratios[k].sqrt());
    let loadings = view_as_columns(eigenvectors, column_count) * std_devs.as_diagonal();
    let noise_std_devs = Vec::from_iter(
        (stats.column_variance_ratios().into_iter().zip(loadings.row_iter()))
            .map(|(ratio, loadings)| (ratio - loadings.squared_norm_l2()).max(0.0).sqrt()),
    );
    let rms_norm = (stats.sum_scaled(&stats.sums_of_squares) / stats.degrees_of_freedom()).sqrt();
    let mut rng = Generator::seed_from_u64(0);
    let mut values = Vec::with_capacity(row_count * column_count);
    for _ in 0..row_count {
        let signal = &loadings * Col::from_fn(rank, |_| rng.sample::<f64, _>(StandardNormal));
        values.extend((0..column_count).map(|j| {
            let z =
                rms_norm * (signal[j] + noise_std_devs[j] * rng.sample::<f64, _>(StandardNormal));
            (stats.center[j] + stats.scale[j] * z).clamp(-MAX_ABS_VALUE, MAX_ABS_VALUE)
        }));
    }
    let sampling_rate = (row_count as f64 / stats.total_weight).clamp(NEGLIGIBLE_MAGNITUDE, 1.0);
    SampleRecord {
        rows: RowsRecord::without_missing(MatrixBuf::from_row_major(values, column_count)),
        keys: (0..row_count).map(|_| sampling_rate * rng.random::<f64>()).collect(),
        sqrt_weights: vec![1.0; row_count],
        sampling_rate,
    }
}
