//! The bounds of Ye, Cui and Wang on Δₙ.

use std::f64::consts::E;

use crate::error::{self, Result};

/// The paper's bounds on Δₙ, the Hausdorff distance between the average of n sampled
/// subdifferentials and its expectation. They hold at every x, for a convex or weakly convex
/// φ(·, ω) on ℝᵈ that is L-Lipschitz for every ω.
///
/// ```
/// let theorem = subdiff_saa::Theorem::new(10, 1.0, 0.4, 0.45)?;
/// let n = theorem.samples_for_mean(0.1)?;
/// assert!(theorem.mean_bound(n)? <= 0.1 && theorem.mean_bound(n - 1)? > 0.1);
/// # Ok::<(), subdiff_saa::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Theorem {
    dim: f64,
    lipschitz: f64,
    alpha: f64,
    alpha_prime: f64,
}

impl Theorem {
    /// The bounds for dimension d, Lipschitz constant L and exponents 0 < α < α′ < ½.
    pub fn new(dim: usize, lipschitz: f64, alpha: f64, alpha_prime: f64) -> Result<Self> {
        error::require_nonzero("the dimension", dim)?;
        error::require_positive("the Lipschitz constant", lipschitz)?;
        error::require(0.0 < alpha && alpha < 0.5, "α", alpha, "strictly between 0 and ½")?;
        let in_range = alpha < alpha_prime && alpha_prime < 0.5;
        error::require(in_range, "α′", alpha_prime, "strictly between α and ½")?;
        Ok(Self { dim: dim as f64, lipschitz, alpha, alpha_prime })
    }

    /// E Δₙ ≤ ĉ / n^α, where ĉ = √d · (2L + L / √((1 − 2α′) e)).
    ///
    /// This is the constant that the paper quotes in its Theorem 3.5. Its Theorem 3.4 proves the
    /// bound with the c₁ of [`tail_bound`](Self::tail_bound), which is less than twice as large.
    pub fn mean_bound(&self, n: usize) -> Result<f64> {
        Ok(self.compute_constant(self.alpha_prime) / self.compute_rate(n)?)
    }

    /// E Δₙ² ≤ c / n^(2α), where c = ĉ · (ĉ + L √α′ / √(2 (α′ − α) e)) + L².
    pub fn mean_square_bound(&self, n: usize) -> Result<f64> {
        let Self { lipschitz, alpha, alpha_prime, .. } = *self;
        let c_hat = self.compute_constant(alpha_prime);
        let tail_term = lipschitz * (alpha_prime / (2.0 * (alpha_prime - alpha) * E)).sqrt();
        Ok((c_hat * (c_hat + tail_term) + lipschitz.powi(2)) / self.compute_rate(n)?.powi(2))
    }

    /// P(Δₙ ≥ `distance`) ≤ exp(−s² / (2L²)), where s = max(0, n^α · `distance` − c₁) and
    /// c₁ = 2√d · (2L + L / √((1 − 2α) e)).
    pub fn tail_bound(&self, n: usize, distance: f64) -> Result<f64> {
        error::require_positive("the distance", distance)?;
        let excess =
            (self.compute_rate(n)? * distance - 2.0 * self.compute_constant(self.alpha)).max(0.0);
        Ok((-0.5 * (excess / self.lipschitz).powi(2)).exp())
    }

    /// The least n whose [`mean_bound`](Self::mean_bound) is at most `accuracy`.
    pub fn samples_for_mean(&self, accuracy: f64) -> Result<usize> {
        self.compute_sample_size(self.compute_constant(self.alpha_prime), accuracy)
    }

    /// The least n whose [`tail_bound`](Self::tail_bound) at `accuracy` is at most `risk`.
    pub fn samples_for_tail(&self, accuracy: f64, risk: f64) -> Result<usize> {
        error::require_probability("the risk", risk)?;
        let excess = self.lipschitz * (-2.0 * risk.ln()).sqrt();
        self.compute_sample_size(2.0 * self.compute_constant(self.alpha) + excess, accuracy)
    }

    fn compute_constant(&self, exponent: f64) -> f64 {
        self.dim.sqrt() * self.lipschitz * (2.0 + ((1.0 - 2.0 * exponent) * E).sqrt().recip())
    }

    fn compute_rate(&self, n: usize) -> Result<f64> {
        error::require_nonzero("the sample size", n)?;
        Ok((n as f64).powf(self.alpha))
    }

    /// The least n with `constant` / n^α ≤ `accuracy`.
    fn compute_sample_size(&self, constant: f64, accuracy: f64) -> Result<usize> {
        error::require_positive("the accuracy", accuracy)?;
        let n = (constant / accuracy).powf(self.alpha.recip()).ceil().max(1.0);
        let remedy = "large enough that the sample size fits a usize";
        error::require(n < usize::MAX as f64, "the accuracy", accuracy, remedy)?;
        Ok(n as usize)
    }
}
