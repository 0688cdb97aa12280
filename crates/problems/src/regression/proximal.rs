//! The regression's convex subproblem as a public solver.

use super::Data;
use super::loss::{CheckLoss, validate_quantile};
use super::solver::{Datafit, solve_once};
use super::weights::Weights;
use crate::Error;
use crate::design::{Design, MatrixCow};
use crate::error::{require_length, require_setting};

/// The convex problem inside every fit, on unstandardized data:
///
/// minimise mean ρ_τ(y − x·β) + Σ l1_j |β_j| + (μ/2)‖β − center‖²,
///
/// where ρ_τ(r) = 2r(τ − \[r < 0\]), and the mean is weighted if the data is.
#[derive(Clone, Copy, Debug)]
pub struct ProximalStep<'a> {
    /// τ, between 0 and 1. τ = 0.5 gives the absolute loss.
    pub quantile: f64,
    /// The ℓ1 weight of each column.
    pub l1: &'a [f64],
    /// The proximal weight μ.
    pub mu: f64,
    /// The proximal center, which is also the starting point.
    pub center: &'a [f64],
    /// The duality gap to reach.
    pub tolerance: f64,
}

impl ProximalStep<'_> {
    /// Returns β, with exact zeros, and the duality gap that bounds its error.
    ///
    /// # Errors
    /// If a setting is out of range, lengths differ, there are no rows, or a value is not finite.
    pub fn solve(&self, data: Data<'_>) -> Result<dca_core::Solution, Error> {
        let Self { quantile, l1, mu, center, tolerance } = *self;
        validate_quantile(quantile)?;
        require_setting(mu > 0.0 && mu.is_finite(), "mu", mu, "positive and finite")?;
        require_setting(tolerance > 0.0, "the tolerance", tolerance, "positive")?;
        require_length("l1 weights", data.x.columns(), l1.len())?;
        require_length("coordinates of the center", data.x.columns(), center.len())?;
        for (&l1, &center) in l1.iter().zip(center) {
            require_setting(
                l1 >= 0.0 && l1.is_finite(),
                "an l1 weight",
                l1,
                "non-negative and finite",
            )?;
            require_setting(center.is_finite(), "a coordinate of the center", center, "finite")?;
        }
        let step = dca_core::Proximal { anchor: center, tilt: &vec![0.0; l1.len()], mu, tolerance };
        let x = MatrixCow::in_best_layout(data.x);
        let weights = Weights::from_data(data)?;
        let design = &Design::unscaled(x.matrix());
        let loss = CheckLoss::new(quantile);
        let solution =
            solve_once(Datafit { design, y: data.y, weight: &weights.normalized, loss }, l1, &step);
        // If the features are in range, only `center` can have made a residual overflow.
        let overflow =
            Error::Setting { name: "x·center", value: f64::INFINITY, requirement: "finite" };
        solution.ok_or_else(|| data.x.require_in_range().err().unwrap_or(overflow))
    }
}
