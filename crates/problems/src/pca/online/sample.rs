//! A sample of a stream's rows, to which the preprocessor and the cutoffs are fitted.
//!
//! A row with a uniform random number u has the key u / weight. The reservoir's threshold is the
//! sampling rate, and halves whenever the capacity is exceeded, so each row represents 1/rate rows.

use dca_core::Generator;
use dca_core::rand::{RngExt, SeedableRng};

use crate::Matrix;
use crate::design::MatrixBuf;
use crate::pca::settings::Pca;
use crate::stats::reservoir::{Reservoir, RowStore};

/// The minimum half-life of the sample, in rows, so that it retains about 90 rows to fit to.
const MIN_HALF_LIFE: f64 = 64.0;

#[derive(Clone, Debug)]
pub(crate) struct SampledRows {
    pub x: MatrixBuf,
    /// The square root of the weight with which each row entered the sketch. The rows of the current
    /// batch have no entry until the sketch is updated.
    pub sqrt_weights: Vec<f64>,
}

impl RowStore for SampledRows {
    fn retain_rows(&mut self, keep_mask: &[bool]) {
        self.x.retain(keep_mask);
        self.sqrt_weights.retain_rows(keep_mask);
    }
}

pub(crate) type StreamSample = Reservoir<f64, SampledRows>;

pub(super) fn create_sample(column_count: usize) -> StreamSample {
    let rows = SampledRows { x: MatrixBuf::new(column_count, false), sqrt_weights: Vec::new() };
    Reservoir::new(1.0, rows)
}

/// Offers a `batch` that starts at the stream's row `first_row`. Returns the indices, within the batch,
/// of the admitted rows.
pub(super) fn update_sample(
    sample: &mut StreamSample,
    settings: &Pca,
    batch: Matrix<'_>,
    first_row: u64,
    capacity: usize,
) -> Vec<usize> {
    if let Some(half_life) = settings.half_life {
        let inverse_decay = (batch.rows() as f64 / half_life.max(MIN_HALF_LIFE)).exp2();
        sample.keys_mut().iter_mut().for_each(|key| *key *= inverse_decay);
    }
    let mut rng = Generator::seed_from_u64(first_row);
    let keys = Vec::from_iter((0..batch.rows()).map(|_| rng.random::<f64>()));
    let mut rate = sample.threshold();
    while sample.keys().iter().chain(&keys).filter(|&&key| key < rate).count() > capacity {
        rate /= 2.0;
    }
    sample.lower_threshold(rate);
    sample.offer_batch(&keys, |rows, indices| {
        rows.x.adapt_layout_to(batch);
        indices.iter().for_each(|&i| rows.x.push(batch.row(i)));
    })
}
