//! Sums of segments.

use std::iter::zip;

use super::blocks::{BLOCK_ROW_COUNT, add_weighted_rows};
use super::convex_set::{ConvexSet, Structure};
use crate::error::{self, Result};
use crate::vector::{add_scaled, dot, with_simd};

/// With fewer generators, the overhead of a matrix product exceeds its benefit (empirical).
const MIN_MATMUL_GENERATOR_COUNT: usize = 16;

/// The set c + Σ \[−gᵢ, gᵢ\]: σ(u) = u·c + Σ |u·gᵢ|.
#[derive(Clone, Debug)]
pub struct Zonotope {
    center: Vec<f64>,
    generators: Vec<f64>,
    #[cfg(target_arch = "x86_64")]
    quantized: std::sync::OnceLock<Option<super::quantized::Quantized>>,
}

impl Zonotope {
    /// The zonotope about `center` with any number of `generators` gᵢ.
    pub fn new(center: impl Into<Vec<f64>>, generators: impl Into<Vec<f64>>) -> Result<Self> {
        let center = error::validate_vector(center)?;
        let generators = error::validate_vectors("generators", generators, center.len())?;
        Ok(Self {
            center,
            generators,
            #[cfg(target_arch = "x86_64")]
            quantized: Default::default(),
        })
    }

    fn has_few_generators(&self) -> bool {
        self.generators.len() < MIN_MATMUL_GENERATOR_COUNT * self.dim()
    }

    fn fill_with_center(&self, points: &mut [f64]) {
        points.chunks_exact_mut(self.dim()).for_each(|point| point.copy_from_slice(&self.center));
    }
}

impl ConvexSet for Zonotope {
    fn dim(&self) -> usize {
        self.center.len()
    }

    fn support_point(&self, u: &[f64], point: &mut [f64]) {
        self.fill_with_center(point);
        with_simd(
            #[inline(always)]
            || {
                for generator in self.generators.chunks_exact(self.dim()) {
                    add_scaled(point, 1f64.copysign(dot(u, generator)), generator);
                }
            },
        );
    }

    fn support_points(&self, directions: &[f64], points: &mut [f64]) {
        let dim = self.dim();
        if self.has_few_generators() || directions.len() == dim {
            zip(directions.chunks_exact(dim), points.chunks_exact_mut(dim))
                .for_each(|(u, point)| self.support_point(u, point));
        } else {
            self.fill_with_center(points);
            for block in self.generators.chunks(BLOCK_ROW_COUNT * dim) {
                add_weighted_rows(block, dim, directions, points, |products, _| {
                    products.iter_mut().for_each(|product| *product = 1f64.copysign(*product));
                });
            }
        }
    }

    #[cfg(target_arch = "x86_64")]
    fn approximate_support_points(&self, directions: &[f64], points: &mut [f64]) {
        let quantize = || super::quantized::Quantized::new(&self.generators, self.dim());
        if !self.has_few_generators()
            && let Some(quantized) = self.quantized.get_or_init(quantize)
        {
            self.fill_with_center(points);
            quantized.add_support_points(directions, points);
        } else {
            self.support_points(directions, points);
        }
    }

    fn summands(&self) -> usize {
        self.generators.len() / self.dim()
    }

    fn structure(&self) -> Structure<'_> {
        Structure::Zonotope { center: &self.center, generators: &self.generators }
    }
}
