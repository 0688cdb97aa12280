//! The loss along a stream, at a resolution that decreases so that its length stays bounded.

/// The number of points at which adjacent pairs are merged.
const MAX_POINT_COUNT: usize = 256;
/// The bound on [`LossTrace::log2_rows_per_point`], which keeps shifts and sums within a `u64`.
pub(crate) const MAX_LOG2_ROWS_PER_POINT: u8 = 62;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct LossTrace {
    /// The mean loss over each run of rows.
    pub points: Vec<f64>,
    /// A point is complete once it covers 2 to this power of rows.
    pub log2_rows_per_point: u8,
    pub last_point_row_count: u64,
}

impl LossTrace {
    /// Adds the mean `loss` of a batch of `row_count` rows.
    pub(super) fn push(&mut self, loss: f64, row_count: usize) {
        if self.points.is_empty() || self.last_point_row_count >> self.log2_rows_per_point > 0 {
            if self.points.len() >= MAX_POINT_COUNT {
                self.merge_pairs();
            }
            self.points.push(0.0);
            self.last_point_row_count = 0;
        }
        self.last_point_row_count += row_count as u64;
        if let Some(last) = self.points.last_mut() {
            *last += (loss - *last) * row_count as f64 / self.last_point_row_count as f64;
        }
    }

    fn merge_pairs(&mut self) {
        let pairs = self.points.chunks(2);
        self.points = pairs.map(|pair| pair[0].midpoint(pair[pair.len() - 1])).collect();
        // A batch may be longer than a point, so the last point's actual length counts too.
        let log2_actual_rows = self.last_point_row_count.max(1).ilog2() as u8;
        self.log2_rows_per_point =
            (self.log2_rows_per_point.max(log2_actual_rows) + 1).min(MAX_LOG2_ROWS_PER_POINT);
    }
}
