//! The numerical resolution of a deterministic problem at one point. The convergence test uses only
//! these local scales, so neither a distant start nor an ill-conditioned coordinate loosens it.

use crate::objective::{Evaluation, Objective};
use crate::vector::{norm, norm_inf, random_vector, scaled_sum};
use crate::{Error, Generator};

/// The sensitivity of f and h is their change when each coordinate moves by this fraction of its scale.
const RELATIVE_PERTURBATION: f64 = 1e-3;
/// The minimum significant decrease is this fraction of |g| + |h| + |f|, for roundoff in the oracles,
/// plus [`SENSITIVITY_FRACTION`] of the sensitivity.
const MAGNITUDE_FRACTION: f64 = 1e-13;
/// This term accounts for roundoff in x, and dominates where g and h vanish.
const SENSITIVITY_FRACTION: f64 = 1e-10;
/// A sensitivity below this fraction of |g| + |h| + |f| means that the coordinate scales are too small.
const MIN_RELATIVE_SENSITIVITY: f64 = 1e-7;
/// The minimum coordinate scale, as a fraction of the maximum ‖x‖∞ of the run. A minimum of zero at the
/// origin has no scale of its own.
const MIN_RELATIVE_SCALE: f64 = 1e-9;
/// The limit on attempts, each of which increases the minimum coordinate scale at least 100-fold.
const MAX_SCALE_INCREASES: usize = 20;
/// μ is set so that a step of this fraction of the length scale gives the minimum significant decrease.
const MIN_RELATIVE_STEP: f64 = 1e-6;

pub(super) struct Resolution {
    /// The minimum decrease of the objective that exceeds roundoff.
    pub min_decrease: f64,
    /// |x_j|, bounded away from zero.
    pub coordinate_scales: Vec<f64>,
}

impl Resolution {
    /// `max_abs_coordinate` is the maximum of ‖x‖∞ over the run.
    pub fn measure(
        objective: Objective<'_>,
        point: &Evaluation,
        max_abs_coordinate: f64,
        rng: &mut Generator,
    ) -> Result<Self, Error> {
        let signs = random_vector(rng, point.x.len());
        let compute_scales =
            |min_scale: f64| Vec::from_iter(point.x.iter().map(|x| x.abs().max(min_scale)));
        let oracle_roundoff = MAGNITUDE_FRACTION * point.magnitude();
        let reference_scale = max_abs_coordinate.max(1.0);
        let mut min_scale =
            if max_abs_coordinate > 0.0 { MIN_RELATIVE_SCALE * max_abs_coordinate } else { 1.0 };
        let mut resolution =
            Self { min_decrease: oracle_roundoff, coordinate_scales: compute_scales(min_scale) };
        for _ in 0..MAX_SCALE_INCREASES {
            let coordinate_scales = compute_scales(min_scale);
            let direction: Vec<f64> =
                coordinate_scales.iter().zip(&signs).map(|(s, sign)| s.copysign(*sign)).collect();
            // Both signs are used, because the feasible set may block one.
            let mut sensitivity = 0.0;
            for factor in [RELATIVE_PERTURBATION, -RELATIVE_PERTURBATION] {
                let x = objective.regularizer.project(scaled_sum(&point.x, factor, &direction))?;
                let neighbor = objective.evaluate_unchecked(x);
                sensitivity += (neighbor.value - point.value).abs() + (neighbor.h - point.h).abs();
            }
            if !sensitivity.is_finite() {
                break;
            }
            let min_decrease = oracle_roundoff + SENSITIVITY_FRACTION * sensitivity;
            resolution = Self { min_decrease, coordinate_scales };
            // Zero sensitivity at the scale of x itself means that C blocks the move, or f is constant.
            if sensitivity >= MIN_RELATIVE_SENSITIVITY * point.magnitude()
                || (sensitivity == 0.0 && min_scale >= reference_scale)
                || min_scale > reference_scale / MIN_RELATIVE_SENSITIVITY
            {
                break;
            }
            min_scale = (100.0 * min_scale).max(RELATIVE_PERTURBATION * norm_inf(&point.x));
        }
        resolution.min_decrease = resolution.min_decrease.max(1e-280);
        Ok(resolution)
    }

    pub fn length_scale(&self) -> f64 {
        norm(&self.coordinate_scales)
    }

    /// The μ at which a step without significant decrease shows that x is critical to about six digits.
    pub fn mu(&self) -> f64 {
        (self.min_decrease / (MIN_RELATIVE_STEP * self.length_scale()).powi(2)).clamp(1e-280, 1e280)
    }
}
