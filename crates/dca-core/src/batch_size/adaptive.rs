//! The paper's adaptive rule.

use std::f64::consts::E;

use super::plan::{BatchPlan, Condition, Sizes};
use crate::error::{require, require_non_negative, require_positive};
use crate::mu::BoundedMu;
use crate::{Error, Sampled};

/// The quantities of step t that condition (1) depends on.
#[derive(Clone, Copy)]
pub(crate) struct StepFeedback {
    pub mu: f64,
    pub step_norm: f64,
    pub next_mu: BoundedMu,
}

/// The paper's adaptive rule. After step t it takes the sizes with the smallest total that meet one of
///
/// ```text
/// (1)  (μ_t − μ_lo/2)‖d_t‖² ≥ C_g / (μ_{t+1} N_g^α_g) + C_h / ((2ρ_g + 2ρ_h + μ_lo) N_h^α_h)
/// (2)  N_g ≥ (t+1)^cap_g  and  N_h ≥ (t+1)^cap_h
/// ```
///
/// A deterministic part has no term. C_g and C_h have units, so no value suits every problem.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Adaptive {
    /// C_g; by default 1. See [`Adaptive::theoretical_c_g`].
    pub c_g: f64,
    /// C_h; by default 1.
    pub c_h: f64,
    /// α_g, between 0 and ½; by default 0.45.
    pub alpha_g: f64,
    /// α_h, between 0 and 1; by default 0.95.
    pub alpha_h: f64,
    /// G's modulus of strong convexity; by default 0.
    pub rho_g: f64,
    /// H's modulus of strong convexity; by default 0.
    pub rho_h: f64,
    /// The exponent of G's cap, which is summable if cap_g·α_g > 1; by default 2.3.
    pub cap_g: f64,
    /// The exponent of H's cap, which is summable if cap_h·α_h > 1; by default 1.1.
    pub cap_h: f64,
    /// The size of the first batches; by default 10.
    pub first: usize,
}

impl Default for Adaptive {
    fn default() -> Self {
        Self { cap_g: 2.3, ..Self::PAPER }
    }
}

impl Adaptive {
    /// The values of the paper's experiments. Its cap t^2.1 is not summable with α_g = 0.45, so
    /// the steps on which the cap binds are reported as [`Condition::NotSummable`].
    pub const PAPER: Self = Self {
        c_g: 1.0,
        c_h: 1.0,
        alpha_g: 0.45,
        alpha_h: 0.95,
        rho_g: 0.0,
        rho_h: 0.0,
        cap_g: 2.1,
        cap_h: 1.1,
        first: 10,
    };

    /// The constant that the theorem's proof requires, C_g = 4√d·L_g(L_g + L_h)(2 + 1/√((1 − 2α_g)e)),
    /// for G and H with Lipschitz constants L_g and L_h in dimension d.
    pub fn theoretical_c_g(d: usize, l_g: f64, l_h: f64, alpha_g: f64) -> Result<f64, Error> {
        require_positive("the dimension", d as f64)?;
        require_positive("l_g", l_g)?;
        require_non_negative("l_h", l_h)?;
        Self { alpha_g, ..Self::PAPER }.validate()?;
        let tail_term = ((1.0 - 2.0 * alpha_g) * E).sqrt().recip();
        Ok(4.0 * (d as f64).sqrt() * l_g * (l_g + l_h) * (2.0 + tail_term))
    }

    pub(super) fn validate(self) -> Result<(), Error> {
        let Self { alpha_g, alpha_h, .. } = self;
        require(alpha_g > 0.0 && alpha_g < 0.5, "alpha_g", alpha_g, "between 0 and 0.5")?;
        require(alpha_h > 0.0 && alpha_h < 1.0, "alpha_h", alpha_h, "between 0 and 1")?;
        require_positive("c_g", self.c_g)?;
        require_positive("c_h", self.c_h)?;
        require_non_negative("rho_g", self.rho_g)?;
        require_non_negative("rho_h", self.rho_h)?;
        require_positive("cap_g", self.cap_g)?;
        require_positive("cap_h", self.cap_h)?;
        require_positive("the first batch size", self.first as f64)
    }

    pub(super) fn plan_batches(
        self,
        sampled: Sampled,
        t: f64,
        last_step: Option<StepFeedback>,
    ) -> BatchPlan {
        let caps = Sizes::round_up(sampled, t.powf(self.cap_g), t.powf(self.cap_h));
        let is_g_summable = match sampled {
            // A shared batch has the larger cap, which must be summable for both parts.
            Sampled::Shared => self.cap_g.max(self.cap_h) * self.alpha_g.min(self.alpha_h) > 1.0,
            _ => self.cap_g * self.alpha_g > 1.0,
        };
        let is_h_summable = self.cap_h * self.alpha_h > 1.0;
        let capped_plan = BatchPlan::from_schedule(sampled, caps, is_g_summable, is_h_summable);
        let Some(last_step) = last_step else {
            let size = self.first as f64;
            return BatchPlan { requested: Sizes::round_up(sampled, size, size), ..capped_plan };
        };
        // The totals are compared, because capping each size separately could meet neither condition.
        let sizes = self.compute_min_sizes(sampled, last_step);
        if sizes.total() <= caps.total() {
            BatchPlan::new(sizes, Condition::Progress)
        } else {
            capped_plan
        }
    }

    /// Minimises N_g + N_h subject to condition (1), written as A·N_g^−α_g + B·N_h^−α_h ≤ 1.
    fn compute_min_sizes(self, sampled: Sampled, last_step: StepFeedback) -> Sizes {
        let Self { alpha_g, alpha_h, .. } = self;
        let StepFeedback { mu, step_norm, next_mu } = last_step;
        let decrease = (mu - next_mu.min / 2.0) * step_norm.powi(2);
        let a = self.c_g / next_mu.value / decrease;
        let b = self.c_h / (2.0 * (self.rho_g + self.rho_h) + next_mu.min) / decrease;
        // The N_h at which both parts have the same marginal error reduction.
        let optimal_n_h = |n_g: f64| match sampled {
            Sampled::Shared => n_g,
            _ => (b * alpha_h / (a * alpha_g) * n_g.powf(1.0 + alpha_g))
                .powf(1.0 / (1.0 + alpha_h))
                .max(1.0),
        };
        let min_n_h = |error_budget: f64| (b / error_budget).powf(1.0 / alpha_h);
        match sampled {
            Sampled::Both | Sampled::Shared => {
                let n_g = find_min_integer(|n| {
                    a * n.powf(-alpha_g) + b * optimal_n_h(n).powf(-alpha_h) <= 1.0
                });
                // Rounding N_g up leaves slightly more of the error budget for H.
                let h_budget = 1.0 - a * n_g.powf(-alpha_g);
                let n_h = if h_budget > 0.0 { min_n_h(h_budget) } else { f64::INFINITY };
                Sizes::round_up(sampled, n_g, n_h)
            }
            _ => Sizes::round_up(sampled, a.powf(1.0 / alpha_g), min_n_h(1.0)),
        }
    }
}

/// Bisects for the minimum integer in 1..=2⁵² that satisfies the monotone `predicate`. Returns 2⁵² if
/// there is none.
fn find_min_integer(predicate: impl Fn(f64) -> bool) -> f64 {
    let mut low = 0_u64;
    let mut high = 1 << 52;
    while high - low > 1 {
        let middle = low.midpoint(high);
        if predicate(middle as f64) { high = middle } else { low = middle }
    }
    high as f64
}
