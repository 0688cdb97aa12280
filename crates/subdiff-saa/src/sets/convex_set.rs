//! The trait that every set implements.

use std::iter::zip;

use crate::error::{self, Result};
use crate::vector::dot;

/// The support value and a support point of a set in a direction u.
#[derive(Clone, Debug, PartialEq)]
pub struct Support {
    /// σ(u, S) = max { u·s : s ∈ S }.
    pub value: f64,
    /// A point of S that attains it.
    pub point: Vec<f64>,
}

/// What a built-in set consists of. Lists of vectors are flat, one vector after another.
pub enum Structure<'a> {
    /// Only the support points are known.
    Opaque,
    Point(&'a [f64]),
    Segment {
        start: &'a [f64],
        end: &'a [f64],
    },
    Cuboid {
        low: &'a [f64],
        high: &'a [f64],
    },
    Ball {
        center: &'a [f64],
        radius: f64,
    },
    Ellipsoid {
        center: &'a [f64],
        axes: &'a [f64],
    },
    Zonotope {
        center: &'a [f64],
        generators: &'a [f64],
    },
    Polytope {
        vertices: &'a [f64],
    },
    Sum(&'a dyn ConvexSet, &'a dyn ConvexSet),
    Scaled(f64, &'a dyn ConvexSet),
    Mean(Vec<&'a dyn ConvexSet>),
}

/// A nonempty convex compact set. Implement [`dim`](Self::dim) and
/// [`support_point`](Self::support_point), and query it with [`support`](Self::support).
///
/// ```
/// use subdiff_saa::{ConvexSet, hausdorff, sets::Ball};
///
/// /// The probability simplex.
/// struct Simplex(usize);
///
/// impl ConvexSet for Simplex {
///     fn dim(&self) -> usize {
///         self.0
///     }
///
///     fn support_point(&self, u: &[f64], point: &mut [f64]) {
///         let argmax = (0..self.0).max_by(|&i, &j| u[i].total_cmp(&u[j]));
///         point.fill(0.0);
///         point[argmax.unwrap_or(0)] = 1.0;
///     }
/// }
///
/// assert_eq!(Simplex(3).support(&[1.0, 5.0, 2.0])?.value, 5.0);
/// let distance = hausdorff(&Simplex(4), &Ball::new([0.0; 4], 1.0)?)?;
/// assert!((distance.value - 1.5).abs() < 1e-2);
/// # Ok::<(), subdiff_saa::Error>(())
/// ```
pub trait ConvexSet {
    /// The dimension d of the space that holds the set.
    fn dim(&self) -> usize;

    /// Overwrites `point` with a point s of the set that maximises u·s. The caller passes slices
    /// of length d, and a finite `u` of any length, zero included.
    fn support_point(&self, u: &[f64], point: &mut [f64]);

    /// The support points of several directions, for sets that can share work between them. The
    /// caller passes slices of one length, a multiple of d.
    fn support_points(&self, directions: &[f64], points: &mut [f64]) {
        let dim = self.dim();
        zip(directions.chunks_exact(dim), points.chunks_exact_mut(dim))
            .for_each(|(u, point)| self.support_point(u, point));
    }

    /// A faster approximation of [`support_points`](Self::support_points) for unit directions.
    /// It only guides searches: every reported distance comes from the exact method.
    fn approximate_support_points(&self, directions: &[f64], points: &mut [f64]) {
        self.support_points(directions, points);
    }

    /// The number of terms of this set as a Minkowski sum: 1 by default. A search restarts less
    /// often on a long sum, where each restart costs more and improves the result less.
    fn summands(&self) -> usize {
        1
    }

    /// The parameters of a built-in set, by which a search merges the terms of a sum.
    #[doc(hidden)]
    fn structure(&self) -> Structure<'_> {
        Structure::Opaque
    }

    /// The support value and point in the direction `u`, which is checked first.
    fn support(&self, u: &[f64]) -> Result<Support> {
        error::require_same_dim("the direction", self.dim(), u.len())?;
        error::require_finite("a coordinate of the direction", u)?;
        let mut point = vec![0.0; u.len()];
        self.support_point(u, &mut point);
        let value = dot(u, &point);
        error::require_finite("a support value", &[value])?;
        Ok(Support { value, point })
    }
}

macro_rules! forward_through {
    ($($pointer:ty),*) => {$(
        impl<S: ConvexSet + ?Sized> ConvexSet for $pointer {
            fn dim(&self) -> usize {
                S::dim(self)
            }

            fn support_point(&self, u: &[f64], point: &mut [f64]) {
                S::support_point(self, u, point);
            }

            fn support_points(&self, directions: &[f64], points: &mut [f64]) {
                S::support_points(self, directions, points);
            }

            fn approximate_support_points(&self, directions: &[f64], points: &mut [f64]) {
                S::approximate_support_points(self, directions, points);
            }

            fn summands(&self) -> usize {
                S::summands(self)
            }

            fn structure(&self) -> Structure<'_> {
                S::structure(self)
            }
        }
    )*};
}

forward_through!(&S, Box<S>, std::sync::Arc<S>);
