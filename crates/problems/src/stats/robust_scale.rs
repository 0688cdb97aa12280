//! The median absolute deviation (MAD), scaled to estimate the standard deviation of Gaussian data.

use super::quantile::median;
use crate::linalg::simd::sum_over;

/// 1/Φ⁻¹(3/4): the ratio of the standard deviation to the MAD for a Gaussian.
const MAD_TO_STD_DEV: f64 = 1.482_602_218_505_602;

/// The scaled MAD of `values` about `center`, or 0 if there are none. It overwrites `values` with
/// their absolute deviations, in arbitrary order.
pub(crate) fn scaled_mad(values: &mut [f64], center: f64) -> f64 {
    values.iter_mut().for_each(|value| *value = (*value - center).abs());
    if values.is_empty() { 0.0 } else { MAD_TO_STD_DEV * median(values) }
}

/// The median of `values` and their [`scaled_mad`] about it, or zeros if there are none.
pub(crate) fn median_and_scaled_mad(values: &mut [f64]) -> (f64, f64) {
    let center = if values.is_empty() { 0.0 } else { median(values) };
    (center, scaled_mad(values, center))
}

/// The weighted values strictly below and strictly above their median, for skewed data. Arrays are
/// in the order `[below, above]`.
pub(crate) struct MedianSplit {
    pub median: f64,
    /// The total weight on each side. Values equal to the median belong to neither.
    pub side_weights: [f64; 2],
}

impl MedianSplit {
    /// `weights` sum to 1, and `quantile` maps a probability to the weighted quantile of `values`.
    pub fn new(values: &[f64], weights: &[f64], mut quantile: impl FnMut(f64) -> f64) -> Self {
        let median = quantile(0.5);
        let side_weights = [-1.0, 1.0].map(|sign: f64| {
            sum_over([values, weights], |[x, weight]| weight * f64::from(sign * (x - median) > 0.0))
        });
        Self { median, side_weights }
    }

    /// The scaled MAD of each side about the median, with `quantile` as in [`new`](Self::new).
    pub fn scaled_mads(&self, quantile: impl FnMut(f64) -> f64) -> [f64; 2] {
        let [weight_below, weight_above] = self.side_weights;
        let side_medians = [weight_below / 2.0, 1.0 - weight_above / 2.0].map(quantile);
        side_medians.map(|side_median| MAD_TO_STD_DEV * (side_median - self.median).abs())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stats::quantile::weighted_quantile_by;

    #[test]
    fn mad_ignores_an_outlier() {
        assert_eq!(median_and_scaled_mad(&mut [1.0, 2.0, 3.0, 4.0, 1e9]), (3.0, MAD_TO_STD_DEV));
        assert_eq!(median_and_scaled_mad(&mut []), (0.0, 0.0));
    }

    #[test]
    fn one_sided_mads_exclude_ties_at_the_median() {
        let values = [-3.0, -2.0, -1.0, 0.0, 0.0, 10.0, 20.0, 30.0];
        let weights = [0.125; 8];
        let quantile = |probability| weighted_quantile_by(&values, |x| x, &weights, probability);
        let split = MedianSplit::new(&values, &weights, quantile);
        assert_eq!((split.median, split.side_weights), (0.0, [0.375; 2]));
        assert_eq!(split.scaled_mads(quantile), [2.0 * MAD_TO_STD_DEV, 20.0 * MAD_TO_STD_DEV]);
    }
}
