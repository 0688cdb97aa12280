//! Balls and their linear images.

use std::iter::zip;

use super::convex_set::{ConvexSet, Structure};
use crate::error::{self, Result};
use crate::vector::{add_scaled, dot, normalize, scale, with_simd};

/// A Euclidean ball: σ(u) = u·c + r‖u‖.
#[derive(Clone, Debug, PartialEq)]
pub struct Ball {
    pub(crate) center: Vec<f64>,
    pub(crate) radius: f64,
}

impl Ball {
    /// The ball about `center`. The radius may be 0.
    pub fn new(center: impl Into<Vec<f64>>, radius: f64) -> Result<Self> {
        let is_valid = (0.0..f64::INFINITY).contains(&radius);
        error::require(is_valid, "the radius", radius, "finite and at least 0")?;
        Ok(Self { center: error::validate_vector(center)?, radius })
    }
}

impl ConvexSet for Ball {
    fn dim(&self) -> usize {
        self.center.len()
    }

    fn support_point(&self, u: &[f64], point: &mut [f64]) {
        point.copy_from_slice(u);
        with_simd(
            #[inline(always)]
            || {
                normalize(point);
                scale(point, self.radius);
                add_scaled(point, 1.0, &self.center);
            },
        );
    }

    fn structure(&self) -> Structure<'_> {
        Structure::Ball { center: &self.center, radius: self.radius }
    }
}

/// The set { c + Σ tₖ aₖ : ‖t‖ ≤ 1 }: σ(u) = u·c + √(Σ (u·aₖ)²).
#[derive(Clone, Debug, PartialEq)]
pub struct Ellipsoid {
    center: Vec<f64>,
    axes: Vec<f64>,
}

impl Ellipsoid {
    /// The ellipsoid about `center` with the vectors aₖ in `axes`. Orthogonal vectors are its
    /// semi-axes, and fewer than d make it flat.
    pub fn new(center: impl Into<Vec<f64>>, axes: impl Into<Vec<f64>>) -> Result<Self> {
        let center = error::validate_vector(center)?;
        Ok(Self { axes: error::validate_vectors("axes", axes, center.len())?, center })
    }
}

impl ConvexSet for Ellipsoid {
    fn dim(&self) -> usize {
        self.center.len()
    }

    fn support_point(&self, u: &[f64], point: &mut [f64]) {
        let axes = || self.axes.chunks_exact(self.dim());
        let mut weights: Vec<_> = axes().map(|axis| dot(u, axis)).collect();
        normalize(&mut weights);
        point.copy_from_slice(&self.center);
        zip(weights, axes()).for_each(|(weight, axis)| add_scaled(point, weight, axis));
    }

    fn structure(&self) -> Structure<'_> {
        Structure::Ellipsoid { center: &self.center, axes: &self.axes }
    }
}
