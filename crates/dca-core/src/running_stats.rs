//! The running mean and variance of batch means.

/// A mean of batch means, weighted by batch size, with their sum of squares (West's update).
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct RunningStats {
    pub batch_count: f64,
    pub sample_count: f64,
    pub mean: f64,
    /// Σ batch size × (batch mean − `mean`)².
    pub sum_of_squares: f64,
}

impl RunningStats {
    pub fn add_batch(&mut self, batch_mean: f64, batch_size: f64) {
        let deviation = batch_mean - self.mean;
        self.batch_count += 1.0;
        self.sample_count += batch_size;
        self.mean += deviation * (batch_size / self.sample_count);
        let increment = batch_size * deviation * (batch_mean - self.mean);
        self.sum_of_squares = (self.sum_of_squares + increment).clamp(0.0, f64::MAX);
    }

    /// `None` with fewer than two batches.
    pub fn mean_and_standard_error(self) -> Option<(f64, f64)> {
        let variance = self.sum_of_squares / (self.batch_count - 1.0) / self.sample_count;
        (self.batch_count >= 2.0).then(|| (self.mean, variance.sqrt()))
    }
}
