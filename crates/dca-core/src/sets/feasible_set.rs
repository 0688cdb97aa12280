//! The trait of a feasible set, and the unconstrained set.

/// A closed convex set.
///
/// A closure that projects in place implements it:
///
/// ```
/// use dca_core::FeasibleSet;
///
/// let orthant = |x: &mut [f64]| x.iter_mut().for_each(|x| *x = x.max(0.0));
/// let mut x = [-1.0, 2.0];
/// orthant.project(&mut x);
/// assert_eq!(x, [0.0, 2.0]);
/// ```
pub trait FeasibleSet {
    /// Replaces `x` by the nearest point of the set, in the Euclidean norm.
    fn project(&self, x: &mut [f64]);

    /// Replaces `x` by the nearest point in the norm √(Σ w_j x_j²), for positive weights w, and
    /// returns true. The default leaves `x` unchanged and returns false, which disables the
    /// preconditioner of a stochastic run.
    fn project_weighted(&self, _x: &mut [f64], _weights: &[f64]) -> bool {
        false
    }

    /// The dimension, if the set has a fixed one.
    fn dimension(&self) -> Option<usize> {
        None
    }
}

impl<F: Fn(&mut [f64])> FeasibleSet for F {
    fn project(&self, x: &mut [f64]) {
        self(x);
    }
}

/// No constraint.
#[derive(Clone, Copy, Debug, Default)]
pub struct WholeSpace;

impl FeasibleSet for WholeSpace {
    fn project(&self, _: &mut [f64]) {}

    fn project_weighted(&self, _: &mut [f64], _: &[f64]) -> bool {
        true
    }
}
