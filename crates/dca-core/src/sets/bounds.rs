//! Box constraints.

use crate::error::{require, require_dimension};
use crate::{Error, FeasibleSet};

/// The box lower ≤ x ≤ upper.
#[derive(Clone, Debug, PartialEq)]
pub struct Bounds {
    pub(super) lower: Vec<f64>,
    pub(super) upper: Vec<f64>,
}

impl Bounds {
    /// A box with one pair of bounds for each coordinate. An infinite bound leaves that side unconstrained.
    pub fn new(lower: Vec<f64>, upper: Vec<f64>) -> Result<Self, Error> {
        require_dimension("the upper bound", upper.len(), lower.len())?;
        for (&low, &high) in lower.iter().zip(&upper) {
            require(low < f64::INFINITY, "a lower bound", low, "finite or minus infinity")?;
            let is_ordered = high >= low && high > f64::NEG_INFINITY;
            require(
                is_ordered,
                "an upper bound",
                high,
                "at least its lower bound, and above minus infinity",
            )?;
        }
        Ok(Self { lower, upper })
    }
}

impl FeasibleSet for Bounds {
    fn project(&self, x: &mut [f64]) {
        for ((x, &low), &high) in x.iter_mut().zip(&self.lower).zip(&self.upper) {
            *x = x.clamp(low, high);
        }
    }

    fn project_weighted(&self, x: &mut [f64], _: &[f64]) -> bool {
        self.project(x);
        true
    }

    fn dimension(&self) -> Option<usize> {
        Some(self.lower.len())
    }
}
