//! The estimate long + β·(short − long), for a long-window and a short-window mean of the iterates.
//!
//! At β = 0 it is nearly efficient. At β = 1 it discounts a poor start, and at β = 1.6 it has no lag
//! under linear drift. Validation batches move β, and a high β shortens both windows.

use crate::Error;
use crate::error::{require, require_non_negative, require_vector};
use crate::regularizer::Regularizer;
use crate::vector::{norm, squared_distance, update_moving_average};

/// An iterate's weight is its batch size times W^γ, for the effective sample size W. The exponents γ of
/// the two means increase the standard deviation by (γ + 1)/√(2γ + 1), which is 1.06 and 1.51.
const LONG_WINDOW_EXPONENT: f64 = 0.5;
pub(super) const SHORT_WINDOW_EXPONENT: f64 = 3.0;
/// The means lag by W/(γ + 1), so this β cancels the lag.
const MAX_TREND: f64 =
    (SHORT_WINDOW_EXPONENT + 1.0) / (SHORT_WINDOW_EXPONENT - LONG_WINDOW_EXPONENT);
/// W grows while β is below this value, and shrinks while it is above. It is half of [`MAX_TREND`].
const EQUILIBRIUM_TREND: f64 = 0.8;

/// The weight of the latest `window_fraction` of the samples, in a mean with the exponent γ.
pub(super) fn compute_update_weight(window_fraction: f64, exponent: f64) -> f64 {
    1.0 - (1.0 - window_fraction.min(1.0)).powf(1.0 + exponent)
}

/// One iterate, or a weighted mean of iterates.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct IterateMean {
    pub x: Vec<f64>,
    pub active_set: ActiveSetStats,
}

/// What the steps reveal about the active constraints and the zeros of the solution.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum ActiveSetStats {
    /// From linearized steps: the subgradient of the regularizer.
    Subgradient(Vec<f64>),
    /// From full solves, which report no subgradient: sign(x_j), and the indicator of x_j = 0.
    Signs { mean_sign: Vec<f64>, zero_fraction: Vec<f64> },
}

impl IterateMean {
    /// The result of a full solve. With `counts_zeros` false, the estimate is never thresholded.
    pub(super) fn from_signs(x: Vec<f64>, counts_zeros: bool) -> Self {
        let mean_sign = x.iter().map(|&x| f64::from(x > 0.0) - f64::from(x < 0.0)).collect();
        let zero_fraction = x.iter().map(|&x| f64::from(counts_zeros && x == 0.0)).collect();
        Self { x, active_set: ActiveSetStats::Signs { mean_sign, zero_fraction } }
    }

    fn update(&mut self, weight: f64, other: &Self) {
        use ActiveSetStats::{Signs, Subgradient};
        update_moving_average(&mut self.x, weight, &other.x);
        match (&mut self.active_set, &other.active_set) {
            (Subgradient(mean), Subgradient(other)) => update_moving_average(mean, weight, other),
            (
                Signs { mean_sign, zero_fraction },
                Signs { mean_sign: other_sign, zero_fraction: other_fraction },
            ) => {
                update_moving_average(mean_sign, weight, other_sign);
                update_moving_average(zero_fraction, weight, other_fraction);
            }
            // The kind of step has changed, so the earlier statistics no longer apply.
            (stats, other) => *stats = other.clone(),
        }
    }

    fn validate(&self, dimension: usize) -> Result<(), Error> {
        require_vector("the averaged iterate", &self.x, dimension)?;
        match &self.active_set {
            ActiveSetStats::Subgradient(mean) => {
                require_vector("the mean subgradient of the regularizer", mean, dimension)
            }
            ActiveSetStats::Signs { mean_sign, zero_fraction } => {
                require_vector("the mean sign of the iterates", mean_sign, dimension)?;
                require_vector("the fraction of zero iterates", zero_fraction, dimension)
            }
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct IterateAverage {
    /// The long-window and the short-window mean, from the first iterate on.
    pub means: Option<[IterateMean; 2]>,
    /// β.
    pub trend: f64,
    /// W.
    pub effective_sample_size: f64,
}

impl IterateAverage {
    /// Adds an iterate from `batch_size` new samples. The trend does not reduce W below `min_size`.
    pub(super) fn add_iterate(&mut self, iterate: IterateMean, batch_size: f64, min_size: f64) {
        let old_size = self.effective_sample_size;
        let size = (old_size + batch_size * (1.0 - (self.trend / EQUILIBRIUM_TREND).powi(2)))
            .max(min_size.min(old_size + batch_size));
        self.effective_sample_size = size;
        match &mut self.means {
            Some([long, short]) => {
                let weight = |exponent| compute_update_weight(batch_size / size, exponent);
                long.update(weight(LONG_WINDOW_EXPONENT), &iterate);
                short.update(weight(SHORT_WINDOW_EXPONENT), &iterate);
            }
            None => self.means = Some([iterate.clone(), iterate]),
        }
    }

    pub(super) fn shift_trend(&mut self, change: f64) {
        self.trend = (self.trend + change).clamp(0.0, MAX_TREND);
    }

    /// The estimate at β = `trend`, for an objective whose Hessian is about `curvature` × `metric`.
    ///
    /// Noise moves single iterates off the faces of C and the zeros of the ℓ1 term, so their mean lies on
    /// none. One proximal step along the mean subgradient of the regularizer restores them.
    /// `mean_normal` is added to that subgradient.
    pub(super) fn compute_estimate(
        &self,
        trend: f64,
        regularizer: Regularizer<'_>,
        curvature: f64,
        metric: Option<&[f64]>,
        mean_normal: Option<&[f64]>,
    ) -> Option<Vec<f64>> {
        let [long, short] = self.means.as_ref()?;
        let mut mean = long.clone();
        mean.update(trend, short);
        let IterateMean { x: mut target, active_set } = mean;
        for (j, target) in target.iter_mut().enumerate() {
            let subgradient = match &active_set {
                ActiveSetStats::Subgradient(mean) => mean[j],
                ActiveSetStats::Signs { mean_sign, .. } => {
                    regularizer.l1.get(j).unwrap_or(&0.0) * mean_sign[j]
                }
            };
            *target += (subgradient + mean_normal.map_or(0.0, |normal| normal[j]))
                / metric.map_or(curvature, |metric| curvature * metric[j]);
        }
        let x = regularizer.prox_in_metric(&target, curvature, metric).ok()??.x;
        let ActiveSetStats::Signs { mean_sign, zero_fraction } = active_set else { return Some(x) };

        // `g` may contain an undeclared ℓ1 term, so a coordinate whose median is zero is set to zero.
        let threshold = |j: usize| if mean_sign[j].abs() < zero_fraction[j] { 0.0 } else { x[j] };
        let sparse_x: Vec<f64> = (0..x.len()).map(threshold).collect();
        let is_feasible = || {
            regularizer.project(sparse_x.clone()).is_ok_and(|projection| {
                squared_distance(&projection, &sparse_x).sqrt() <= 1e-14 * norm(&sparse_x)
            })
        };
        Some(if sparse_x != x && is_feasible() { sparse_x } else { x })
    }

    pub(super) fn validate(&self, dimension: usize) -> Result<(), Error> {
        self.means.iter().flatten().try_for_each(|mean| mean.validate(dimension))?;
        let is_in_range = (0.0..=MAX_TREND).contains(&self.trend);
        require(is_in_range, "the trend coefficient", self.trend, "from 0 to 1.6")?;
        require_non_negative("the effective sample size", self.effective_sample_size)
    }
}
