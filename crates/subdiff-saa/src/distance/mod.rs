//! The Euclidean Hausdorff distance, as the largest difference between two support functions.

mod bracket;
mod outcome;
mod search;
mod settings;
mod support_difference;

pub use outcome::{Distance, Guarantee, Search};
pub use settings::Estimator;

use crate::error::{self, Result};
use crate::sets::ConvexSet;
use support_difference::{Sides, SupportDifference};

impl Estimator {
    /// The two-sided distance: the maximum over ‖u‖ = 1 of |σ(u, A) − σ(u, B)|.
    pub fn distance(&self, a: &impl ConvexSet, b: &impl ConvexSet) -> Result<Distance> {
        self.maximize(&SupportDifference::new(a, b, Sides::Both)?)
    }

    /// The one-sided distance, of the point of A that is farthest from B: the maximum over
    /// ‖u‖ ≤ 1 of σ(u, A) − σ(u, B). It is 0 where B contains A.
    pub fn one_sided(&self, a: &impl ConvexSet, b: &impl ConvexSet) -> Result<Distance> {
        self.maximize(&SupportDifference::new(a, b, Sides::First)?)
    }

    fn maximize(&self, difference: &SupportDifference) -> Result<Distance> {
        error::require_nonzero("the number of directions", self.directions)?;
        error::require_storable(
            "the number of starts times d",
            self.starts.saturating_mul(difference.dim()),
        )?;
        self.bracket
            .map_or(Ok(()), |width| error::require_positive("the width of the bracket", width))?;

        let is_certified = self.bracket.is_some() && difference.dim() <= 3;
        let max_restarts = if is_certified { 1 } else { search::compute_max_restarts(difference) };
        let (mut best, search) = search::maximize(difference, self, max_restarts)?;
        let guarantee = match (self.bracket, difference.dim()) {
            (Some(width), 1) => bracket::certify::<1>(difference, width, &mut best)?,
            (Some(width), 2) => bracket::certify::<2>(difference, width, &mut best)?,
            (Some(width), 3) => bracket::certify::<3>(difference, width, &mut best)?,
            _ => Guarantee::LowerBound,
        };
        let value = if best.value > 0.0 { best.value } else { 0.0 };
        Ok(Distance { value, direction: best.direction, guarantee, search })
    }
}

/// A quick lower bound on the two-sided distance, to guide a search over many pairs of sets.
pub(crate) fn estimate_distance_quickly(a: &impl ConvexSet, b: &impl ConvexSet) -> Result<f64> {
    let estimator = Estimator { directions: 16, starts: 4, steps: 12, bracket: None, seed: 0 };
    Ok(search::maximize(&SupportDifference::new(a, b, Sides::Both)?, &estimator, 1)?.0.value)
}

/// The two-sided Hausdorff distance by the default [`Estimator`]: a certified bracket of relative
/// width 10⁻³ for d ≤ 3, and a lower bound above that.
pub fn hausdorff(a: &impl ConvexSet, b: &impl ConvexSet) -> Result<Distance> {
    Estimator::default().distance(a, b)
}
