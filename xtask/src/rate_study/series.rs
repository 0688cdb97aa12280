//! Helpers for the plots of estimates.

use ospdca_plot::Series;
use subdiff_saa::Estimate;

pub fn find_min(values: impl Iterator<Item = f64>) -> f64 {
    values.fold(f64::INFINITY, f64::min)
}

/// Draws (x, estimate) pairs in the given `shape`, with bars of two standard errors.
pub fn with_error_bars(
    shape: fn(Vec<(f64, f64)>) -> Series,
    points: impl Iterator<Item = (f64, Estimate)>,
) -> Series {
    let (points, bars): (Vec<_>, Vec<_>) = points
        .map(|(x, Estimate { value, stderr, .. })| {
            ((x, value), (value - 2.0 * stderr, value + 2.0 * stderr))
        })
        .unzip();
    shape(points).marked().error_bars(bars)
}
