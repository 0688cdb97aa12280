//! The parameters of the search and the bracket.

/// How to find a distance: sample directions, ascend from the best of them, and in up to three
/// dimensions certify the result by branch and bound.
///
/// In more dimensions, the search restarts until its [`Search`](crate::Search) is confirmed. That takes
/// at most 32 restarts, and fewer on sets with many [`summands`](crate::ConvexSet::summands).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimator {
    /// The number of random unit directions sampled on each restart. Default 128.
    pub directions: usize,
    /// The number of those that start an ascent, divided between the two signs. Default 16.
    pub starts: usize,
    /// The steps of each ascent, or 0 for none. Default 60.
    pub steps: usize,
    /// The relative width to certify where d ≤ 3, or `None` for no bracket. Default 10⁻³.
    pub bracket: Option<f64>,
    /// Seeds the directions. Default 0.
    pub seed: u64,
}

impl Default for Estimator {
    fn default() -> Self {
        Self { directions: 128, starts: 16, steps: 60, bracket: Some(1e-3), seed: 0 }
    }
}

impl Estimator {
    /// Plain direction sampling, for comparison. It falls far short of the distance as d grows.
    pub fn sampling(directions: usize) -> Self {
        Self { directions, steps: 0, bracket: None, ..Self::default() }
    }
}
