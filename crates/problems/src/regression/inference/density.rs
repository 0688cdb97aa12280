//! The conditional density f_i of each row's residual at zero.
//!
//! This is Powell's (1991) kernel estimate, applied to the ranks u_i of the residuals so that heavy
//! tails do not bias it: f_i ∝ K((u_i − τ)/w_i)/w_i. The mean of the f_i is the difference quotient
//! 2h/(Q(τ + h) − Q(τ − h)) of the residuals' quantile function Q (Siddiqui 1960).

use super::covariance::NoErrors;
use crate::regression::loss::CheckLoss;
use crate::regression::weights::Weights;

/// √5, the half-width of the Epanechnikov kernel with standard deviation 1.
const KERNEL_HALF_WIDTH: f64 = 2.236;
/// A standardised row z_i with ‖z_i‖² above this empirical constant gets the bandwidth for a sample
/// size of n·constant/‖z_i‖², so that the kernel covers enough rows of a rare column.
const REFERENCE_SQUARED_NORM: f64 = 4.0;
/// Each parameter moves one residual to zero, which adds about this number of rows to the band
/// τ ± h. The density is corrected for them.
const EXTRA_ROWS_PER_PARAMETER: f64 = 0.5;
/// Residuals are tied if they differ by at most this multiple of |Q(0.1)| + |Q(0.9)|. It equals the
/// solver's tolerance.
const TIE_RELATIVE_TOLERANCE: f64 = 1e-9;

/// Estimates f_i for every row. `squared_norms` are those of the standardised rows.
pub(super) fn estimate_densities(
    residuals: &[f64],
    weights: &Weights,
    squared_norms: &[f64],
    loss: CheckLoss,
    parameter_count: usize,
) -> Result<Vec<f64>, NoErrors> {
    let row_weights = &weights.normalized;
    let row_count = row_weights.len();
    let mut sorted =
        Vec::from_iter((0..row_count).filter(|&i| row_weights[i] > 0.0).map(|i| (residuals[i], i)));
    sorted.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let tie_tolerance = TIE_RELATIVE_TOLERANCE
        * (sorted[sorted.len() * 9 / 10].0.abs() + sorted[sorted.len() / 10].0.abs());
    let quantile = loss.quantile();
    let h = loss.hall_sheather_bandwidth(weights.conservative_sample_size());

    let mut ranks = vec![0.0; row_count];
    let mut cumulative_weight = 0.0;
    let mut weight_at_zero = 0.0;
    let mut lower_quantile = 0.0;
    let mut upper_quantile = 0.0;
    for ties in sorted.chunk_by(|a, b| b.0 - a.0 <= tie_tolerance) {
        let (residual, _) = ties[0];
        let tie_weight: f64 = ties.iter().map(|&(_, i)| row_weights[i]).sum();
        // Tied residuals get their midrank.
        ties.iter().for_each(|&(_, i)| ranks[i] = cumulative_weight + tie_weight / 2.0);
        if cumulative_weight <= quantile - h {
            lower_quantile = residual;
        }
        if cumulative_weight <= quantile + h {
            upper_quantile = residual;
        }
        if residual.abs() <= tie_tolerance {
            weight_at_zero += tie_weight;
        }
        cumulative_weight += tie_weight;
    }
    let interpolated_fraction = parameter_count as f64 / weights.observation_count;
    let band_width = upper_quantile - lower_quantile;
    if weight_at_zero - interpolated_fraction > h || band_width <= tie_tolerance {
        return Err(NoErrors::Tied);
    }
    let mean_density =
        (2.0 * h - EXTRA_ROWS_PER_PARAMETER * interpolated_fraction).max(h) / band_width;

    let evaluate_kernel = |(rank, squared_norm): (&f64, &f64)| {
        let inflation = (squared_norm / REFERENCE_SQUARED_NORM).max(1.0).cbrt();
        let half_width = (KERNEL_HALF_WIDTH * h * inflation).min(loss.tail_probability());
        (1.0 - ((rank - quantile) / half_width).powi(2)).max(0.0) / half_width
    };
    let mut densities = Vec::from_iter(ranks.iter().zip(squared_norms).map(evaluate_kernel));
    // An interpolated row has a zero residual regardless of its density, so it gets the mean density.
    // For a high-leverage row, the peak of the kernel would understate the standard errors.
    let is_interpolated = |i: usize| residuals[i].abs() <= tie_tolerance;
    let kernel_sum: f64 = (0..row_count)
        .filter(|&i| !is_interpolated(i))
        .map(|i| row_weights[i] * densities[i])
        .sum();
    let scale_factor = mean_density * (1.0 - weight_at_zero) / kernel_sum;
    for (i, density) in densities.iter_mut().enumerate() {
        *density = if is_interpolated(i) { mean_density } else { scale_factor * *density };
    }
    Ok(densities)
}
