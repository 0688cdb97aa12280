//! The univariate minimum covariance determinant (MCD) estimator, and its consistency factor.

use statrs::distribution::ContinuousCDF;

use crate::pca::subspace::distances::chi_squared;

/// The fraction h/n of rows in an MCD support. It is ROBPCA's default, with a breakdown point of 1/4.
pub(super) const SUPPORT_FRACTION: f64 = 0.75;
/// The customary fraction of Gaussian values that the reweighting step retains.
const REWEIGHTING_PROBABILITY: f64 = 0.975;

/// The variance of each coordinate in the central `fraction` of a standard Gaussian.
pub(super) fn compute_trimmed_variance(dimension: usize, fraction: f64) -> f64 {
    if fraction >= 1.0 {
        return 1.0;
    }
    chi_squared(dimension + 2).cdf(chi_squared(dimension).inverse_cdf(fraction)) / fraction
}

/// The reweighted MCD location and standard deviation (Rousseeuw and Van Driessen 1999) of `values`,
/// which it sorts. `support_size` must be more than half of them.
///
/// One-sided contamination of 20% inflates the MAD by about 38%, but not this estimate.
pub(super) fn estimate_univariate_mcd(values: &mut [f64], support_size: usize) -> (f64, f64) {
    values.sort_unstable_by(f64::total_cmp);
    let support = &values[find_min_variance_window(values, support_size)..][..support_size];
    let (location, std_dev) =
        estimate_from_trimmed(support, support_size as f64 / values.len() as f64);
    let radius = std_dev * chi_squared(1).inverse_cdf(REWEIGHTING_PROBABILITY).sqrt();
    let start = values.partition_point(|&value| value < location - radius);
    let end = values.partition_point(|&value| value <= location + radius);
    if start >= end {
        return (location, std_dev);
    }
    estimate_from_trimmed(&values[start..end], REWEIGHTING_PROBABILITY)
}

/// The start of the window of `size` sorted values with the minimum variance.
fn find_min_variance_window(sorted: &[f64], size: usize) -> usize {
    // Every window contains the median. Sums that run outward from it involve no value outside the
    // window, so an extreme outlier causes no cancellation. `sums[i]` covers i..middle or middle..i.
    let middle = sorted.len() / 2;
    let add_value = |[sum, sum_of_squares]: [f64; 2], value: f64| {
        let offset = value - sorted[middle];
        [sum + offset, sum_of_squares + offset * offset]
    };
    let mut sums = vec![[0.0; 2]; sorted.len() + 1];
    (0..middle).rev().for_each(|i| sums[i] = add_value(sums[i + 1], sorted[i]));
    (middle..sorted.len()).for_each(|i| sums[i + 1] = add_value(sums[i], sorted[i]));
    let scatter = |start: usize| {
        let [sum, sum_of_squares] = [0, 1].map(|k| sums[start][k] + sums[start + size][k]);
        // `min` replaces the NaN of an overflow.
        (sum_of_squares - sum * sum / size as f64).min(f64::MAX)
    };
    (0..=sorted.len() - size).min_by(|&a, &b| scatter(a).total_cmp(&scatter(b))).unwrap_or(0)
}

/// The mean and standard deviation of a Gaussian whose central `fraction` is `values`.
fn estimate_from_trimmed(values: &[f64], fraction: f64) -> (f64, f64) {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    let scatter: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
    let variance = scatter / (values.len() - 1).max(1) as f64;
    (mean, (variance / compute_trimmed_variance(1, fraction)).sqrt())
}

#[cfg(test)]
mod tests {
    use statrs::distribution::Normal;

    use super::*;

    #[test]
    fn univariate_mcd_is_consistent_and_resists_one_sided_outliers() {
        let gaussian_quantiles = |count: usize| {
            (0..count).map(move |i| Normal::standard().inverse_cdf((i as f64 + 0.5) / count as f64))
        };
        let mut clean = Vec::from_iter(gaussian_quantiles(1000));
        let mut contaminated = Vec::from_iter(gaussian_quantiles(800).chain([1e200; 200]));
        for (values, tolerance) in [(&mut clean, 0.01), (&mut contaminated, 0.08)] {
            let (location, std_dev) = estimate_univariate_mcd(values, 750);
            assert!(location.abs() < 0.01, "location {location}");
            assert!((std_dev - 1.0).abs() < tolerance, "standard deviation {std_dev}");
        }
    }
}
