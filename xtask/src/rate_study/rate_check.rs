//! Fits each family's slopes, and checks them and its cells against the theorem.

use std::collections::BTreeMap;
use std::path::Path;

use subdiff_saa::{Estimate, Slope};

use super::families::GridCell;
use crate::report;

/// The rates are asymptotic, so slopes are fitted from this d up, and those in d from this n up.
const MIN_FITTED_DIM: usize = 8;
const MIN_SIZE_FOR_DIM_SLOPE: usize = 4096;

struct SlopeCheck {
    name: &'static str,
    expected: f64,
    tolerance: f64,
    /// `None` where the grid has too few cells for the fit.
    slope: Option<Slope>,
}

pub struct RateCheck {
    family: &'static str,
    /// The slopes of the mean in n and in d, and of the mean square in n.
    checks: [SlopeCheck; 3],
    /// The largest ratio of either moment to its bound, with the second under a square root.
    max_ratio_to_bound: f64,
}

/// One slope through the `(curve, x, y)` points, with a constant for each curve.
fn fit_slope(points: impl Iterator<Item = (usize, usize, Estimate)>) -> Option<Slope> {
    let mut curves = BTreeMap::<_, Vec<_>>::new();
    points.for_each(|(curve, x, y)| curves.entry(curve).or_default().push((x as f64, y)));
    Slope::fit(&Vec::from_iter(curves.into_values()), 0.95).ok()
}

pub fn format_slope(slope: Option<Slope>) -> String {
    slope
        .map_or("-".into(), |Slope { value, high, .. }| format!("{value:.3} ± {:.3}", high - value))
}

impl RateCheck {
    /// Checks the cells of one family.
    pub fn from_cells(cells: &[GridCell]) -> Self {
        let wide = || cells.iter().filter(|cell| cell.d >= MIN_FITTED_DIM);
        let large = wide().filter(|cell| cell.n >= MIN_SIZE_FOR_DIM_SLOPE);
        let checks = [
            ("slope in n", -0.5, 0.05, fit_slope(wide().map(|c| (c.d, c.n, c.first_moment())))),
            ("slope in d", 0.5, 0.12, fit_slope(large.map(|c| (c.n, c.d, c.first_moment())))),
            (
                "slope of Δₙ² in n",
                -1.0,
                0.1,
                fit_slope(wide().map(|c| (c.d, c.n, c.second_moment()))),
            ),
        ]
        .map(|(name, expected, tolerance, slope)| SlopeCheck {
            name,
            expected,
            tolerance,
            slope,
        });
        let ratio_to_bound =
            |c: &GridCell| (c.mean / c.bound).max((c.mean_square / c.mean_square_bound).sqrt());
        let max_ratio_to_bound = cells.iter().map(ratio_to_bound).fold(0.0, f64::max);
        Self { family: cells[0].family, checks, max_ratio_to_bound }
    }

    pub fn list_failures(&self) -> Vec<String> {
        let Self { family, max_ratio_to_bound, .. } = self;
        let missed =
            self.checks.iter().filter_map(|SlopeCheck { name, expected, tolerance, slope }| {
                let value = slope.as_ref()?.value;
                ((value - expected).abs() > *tolerance).then(|| {
                    format!("{family}: the {name} is {value:.3}, not {expected} ± {tolerance}")
                })
            });
        let exceeded = (*max_ratio_to_bound > 1.0).then(|| {
            format!("{family}: a cell is {max_ratio_to_bound:.2} times the theorem's bound")
        });
        missed.chain(exceeded).collect()
    }

    fn is_complete(&self) -> bool {
        self.checks.iter().all(|check| check.slope.is_some())
    }

    fn format_row(&self) -> [String; 6] {
        let [n, d, square] = self.checks.each_ref().map(|check| format_slope(check.slope));
        let result = match (self.list_failures().is_empty(), self.is_complete()) {
            (true, true) => "pass",
            (true, false) => "incomplete",
            (false, _) => "FAIL",
        };
        [self.family.into(), n, d, square, format!("{:.3}", self.max_ratio_to_bound), result.into()]
    }
}

/// The header is a row of its own, so that it is there even when no slope could be fitted.
pub fn write_slopes(path: &Path, rate_checks: &[RateCheck]) -> anyhow::Result<()> {
    let mut rows = vec![["family", "axis", "slope", "low", "high"].map(String::from)];
    for RateCheck { family, checks, .. } in rate_checks {
        for (axis, check) in ["n", "d"].into_iter().zip(checks) {
            rows.extend(check.slope.map(|Slope { value, low, high }| {
                let [value, low, high] = [value, low, high].map(|number| number.to_string());
                [family.to_string(), axis.to_string(), value, low, high]
            }));
        }
    }
    report::write_csv(path, rows)
}

pub fn format_table(rate_checks: &[RateCheck]) -> String {
    let header = ["family", "slope in n", "slope in d", "Δₙ² in n", "max ratio to bound", "result"];
    let table = report::format_table(header, rate_checks.iter().map(RateCheck::format_row));
    if rate_checks.iter().all(RateCheck::is_complete) {
        return table;
    }
    format!(
        "{table}A slope needs three points at d ≥ {MIN_FITTED_DIM}, and the one in d needs them at \
         n ≥ {MIN_SIZE_FOR_DIM_SLOPE}.\n"
    )
}
