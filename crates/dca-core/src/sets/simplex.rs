//! The simplex.

use crate::error::require_positive;
use crate::{Error, FeasibleSet};

/// The simplex x ≥ 0, Σ x_i = total, in any dimension.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Simplex {
    total: f64,
}

impl Simplex {
    /// The probability simplex.
    pub const UNIT: Self = Self { total: 1.0 };

    /// The simplex whose coordinates sum to a positive total.
    pub fn new(total: f64) -> Result<Self, Error> {
        require_positive("the simplex's total", total)?;
        Ok(Self { total })
    }

    /// The projection is (x_j − θ/w_j)₊, for the θ at which it sums to `total`. Each iteration solves
    /// for θ on the support of the previous one (Michelot's method).
    fn project_in_metric(&self, x: &mut [f64], weight: impl Fn(usize) -> f64) {
        let roundoff = f64::EPSILON * (x.len() as f64).sqrt() * self.total;
        // Roundoff in θ would make the zeros of a feasible point positive.
        if x.iter().all(|&x| x >= 0.0)
            && (x.iter().sum::<f64>() - self.total).abs() <= 4.0 * roundoff
        {
            return;
        }
        // Subtracting the maximum keeps `total` from being lost to roundoff for a distant point.
        x.iter_mut().enumerate().for_each(|(j, x)| *x *= weight(j));
        let max_value = x.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        x.iter_mut().for_each(|x| *x -= max_value);
        let mut support: Vec<_> =
            x.iter().enumerate().map(|(j, &x)| (x, weight(j).recip())).collect();
        let threshold = loop {
            let mut excess = -self.total;
            let mut inverse_weight_sum = 0.0;
            for (x, inverse_weight) in &support {
                excess += x * inverse_weight;
                inverse_weight_sum += inverse_weight;
            }
            let threshold = excess / inverse_weight_sum;
            let previous_len = support.len();
            support.retain(|&(x, _)| x > threshold);
            if support.len() == previous_len {
                break threshold;
            }
        };
        let roundoff = 8.0 * f64::EPSILON * threshold.abs();
        for (j, x) in x.iter_mut().enumerate() {
            *x = if *x - threshold <= roundoff { 0.0 } else { (*x - threshold) / weight(j) };
        }
    }
}

impl FeasibleSet for Simplex {
    fn project(&self, x: &mut [f64]) {
        self.project_in_metric(x, |_| 1.0);
    }

    fn project_weighted(&self, x: &mut [f64], weights: &[f64]) -> bool {
        self.project_in_metric(x, |j| weights[j]);
        true
    }
}
