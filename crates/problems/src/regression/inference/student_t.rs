//! Student's t distribution, for any positive degrees of freedom ν.
//!
//! statrs 0.19's `StudentsT` is not used: its distribution function loses about log₁₀ ν digits, and
//! its `inverse_cdf` is wrong from ν = 5·10⁶ and does not terminate from ν = 1.5·10⁷.

use statrs::function::beta::beta_reg;
use statrs::function::erf::{erf, erfc};

/// The ν from which Hill's normal approximation replaces the incomplete beta function. At this ν both
/// have a relative error below 10⁻⁹ for p-values down to 10⁻³⁰⁰.
const MIN_ASYMPTOTIC_DEGREES: f64 = 10_000.0;
/// A larger ν, including infinity, is reduced to this. The distribution differs from the normal by
/// O(t⁴/ν), which is then below roundoff.
const MAX_DEGREES: f64 = 1e30;
/// The cap on the squared normal deviate z², which keeps its powers finite. The tail probability is
/// below exp(−z²/2), and underflows to zero from z² = 1490.
const MAX_SQUARED_DEVIATE: f64 = 2000.0;

#[derive(Clone, Copy)]
pub(super) struct StudentT {
    degrees_of_freedom: f64,
}

/// The two sides of a threshold t. The smaller one is computed directly, to full relative accuracy.
struct Probabilities {
    /// P(|T| ≤ t)
    central: f64,
    /// P(|T| > t)
    tail: f64,
}

impl StudentT {
    /// `None` unless `degrees_of_freedom` is positive.
    pub fn new(degrees_of_freedom: f64) -> Option<Self> {
        (degrees_of_freedom >= f64::MIN_POSITIVE)
            .then_some(Self { degrees_of_freedom: degrees_of_freedom.min(MAX_DEGREES) })
    }

    /// P(|T| > |statistic|).
    pub fn two_sided_p_value(self, statistic: f64) -> f64 {
        self.compute_probabilities(statistic).tail
    }

    /// The t with P(|T| ≤ t) = `level`, for `level` in (0, 1).
    pub fn critical_value(self, level: f64) -> f64 {
        // Nonnegative floats are ordered like their bit patterns, so bisection takes at most 63 steps.
        let mut low = 0;
        let mut high = f64::MAX.to_bits();
        while high - low > 1 {
            let middle = low.midpoint(high);
            let Probabilities { central, tail } =
                self.compute_probabilities(f64::from_bits(middle));
            let is_too_small = if level < 0.5 { central < level } else { tail > 1.0 - level };
            if is_too_small {
                low = middle;
            } else {
                high = middle;
            }
        }
        f64::from_bits(high)
    }

    fn compute_probabilities(self, t: f64) -> Probabilities {
        let nu = self.degrees_of_freedom;
        let square = t * t;
        if nu >= MIN_ASYMPTOTIC_DEGREES {
            let argument = to_normal_deviate(square, nu) / std::f64::consts::SQRT_2;
            Probabilities { central: erf(argument), tail: erfc(argument) }
        } else if square < nu.min(1.0) {
            let central = beta_reg(0.5, nu / 2.0, square / (nu + square));
            Probabilities { central, tail: 1.0 - central }
        } else if square.is_finite() {
            let tail = beta_reg(nu / 2.0, 0.5, nu / (nu + square));
            Probabilities { central: 1.0 - tail, tail }
        } else {
            Probabilities { central: 1.0, tail: 0.0 }
        }
    }
}

/// The z with P(|Z| > z) ≈ P(T² > `square`) for a standard normal Z, by the asymptotic expansion of
/// Hill (1970, Algorithm 395).
fn to_normal_deviate(square: f64, nu: f64) -> f64 {
    let a = nu - 0.5;
    let b = 48.0 * a * a;
    let y = (a * (square / nu).ln_1p()).min(MAX_SQUARED_DEVIATE);
    let correction = (((-0.4 * y - 3.3) * y - 24.0) * y - 85.5) / (0.8 * y * y + 100.0 + b);
    (1.0 + (correction + y + 3.0) / b) * y.sqrt()
}

#[cfg(test)]
mod tests {
    //! The expected values come from mpmath 1.4 at 60 digits.

    use super::*;

    #[track_caller]
    fn assert_accurate(actual: f64, expected: f64, nu: f64) {
        assert!((actual / expected - 1.0).abs() < 1e-9, "ν = {nu}: {actual}, expected {expected}");
    }

    #[test]
    fn critical_values_match_reference_values() {
        let levels = [0.01, 0.95, 1.0 - 1e-12];
        for (nu, expected) in [
            (1.0, [1.57092553237e-2, 1.27062047362e1, 6.36633855804e11]),
            (2.5, [1.38200725704e-2, 3.57465484200, 7.29775799785e4]),
            (14.0, [1.27591360203e-2, 2.14478668792, 2.38094732949e1]),
            (500.0, [1.25397387913e-2, 1.96471983747, 7.31949722944]),
            (9999.0, [1.25337829293e-2, 1.96020126362, 7.13976291902]),
            (1e4, [1.25337828979e-2, 1.96020123989, 7.13976199269]),
            (5e6, [1.25334701348e-2, 1.95996445899, 7.13052837669]),
            (1.5e7, [1.25334697170e-2, 1.95996414269, 7.13051605414]),
            (1e12, [1.25334695081e-2, 1.95996398454, 7.13050989297]),
            (1e18, [1.25334695081e-2, 1.95996398454, 7.13050989288]),
            (f64::INFINITY, [1.25334695081e-2, 1.95996398454, 7.13050989288]),
        ] {
            for (level, expected) in levels.into_iter().zip(expected) {
                assert_accurate(StudentT::new(nu).unwrap().critical_value(level), expected, nu);
            }
        }
    }

    #[test]
    fn p_values_match_reference_values() {
        let statistics = [1e-6, -2.0, 30.0];
        for (nu, expected) in [
            (1.0, [9.99999363380e-1, 2.95167235301e-1, 2.12128048111e-2]),
            (2.5, [9.99999276383e-1, 1.57391495758e-1, 2.91064709157e-4]),
            (14.0, [9.99999216225e-1, 6.52879528891e-2, 4.17186953052e-14]),
            (500.0, [9.99999202514e-1, 4.60406827690e-2, 7.21428888843e-114]),
            (9999.0, [9.99999202135e-1, 4.55272633615e-2, 2.04802805219e-189]),
            (1e4, [9.99999202135e-1, 4.55272606614e-2, 2.04432704743e-189]),
            (5e6, [9.99999202115e-1, 4.55003178873e-2, 1.02198991829e-197]),
            (1.5e7, [9.99999202115e-1, 4.55002818933e-2, 9.94710028091e-198]),
            (1e12, [9.99999202115e-1, 4.55002638966e-2, 9.81342984593e-198]),
            (1e18, [9.99999202115e-1, 4.55002638964e-2, 9.81342785430e-198]),
            (f64::INFINITY, [9.99999202115e-1, 4.55002638964e-2, 9.81342785430e-198]),
        ] {
            let distribution = StudentT::new(nu).unwrap();
            for (statistic, expected) in statistics.into_iter().zip(expected) {
                assert_accurate(distribution.two_sided_p_value(statistic), expected, nu);
            }
            assert_eq!(distribution.two_sided_p_value(0.0), 1.0);
            assert_eq!(distribution.two_sided_p_value(f64::INFINITY), 0.0);
        }
    }

    #[test]
    fn nonpositive_degrees_of_freedom_are_rejected() {
        assert!([0.0, -1.0, f64::NAN].into_iter().all(|nu| StudentT::new(nu).is_none()));
    }
}
