//! Points, segments, boxes and polytopes.

use std::iter::zip;

use super::blocks::find_farthest_vertices;
use super::convex_set::{ConvexSet, Structure};
use crate::error::{self, Result};
use crate::vector::dot;

/// One point p: σ(u) = u·p.
#[derive(Clone, Debug, PartialEq)]
pub struct Point(Vec<f64>);

impl Point {
    /// The set that contains only `coordinates`.
    pub fn new(coordinates: impl Into<Vec<f64>>) -> Result<Self> {
        error::validate_vector(coordinates).map(Self)
    }
}

impl ConvexSet for Point {
    fn dim(&self) -> usize {
        self.0.len()
    }

    fn support_point(&self, _: &[f64], point: &mut [f64]) {
        point.copy_from_slice(&self.0);
    }

    fn structure(&self) -> Structure<'_> {
        Structure::Point(&self.0)
    }
}

/// The segment from a to b: σ(u) = max(u·a, u·b).
#[derive(Clone, Debug, PartialEq)]
pub struct Segment([Vec<f64>; 2]);

impl Segment {
    /// The segment with these ends, which may coincide.
    pub fn new(start: impl Into<Vec<f64>>, end: impl Into<Vec<f64>>) -> Result<Self> {
        let start = error::validate_vector(start)?;
        let end = error::validate_vector(end)?;
        error::require_same_dim("the end of the segment", start.len(), end.len())?;
        Ok(Self([start, end]))
    }
}

impl ConvexSet for Segment {
    fn dim(&self) -> usize {
        self.0[0].len()
    }

    fn support_point(&self, u: &[f64], point: &mut [f64]) {
        let [start, end] = &self.0;
        point.copy_from_slice(&self.0[usize::from(dot(u, end) > dot(u, start))]);
    }

    fn structure(&self) -> Structure<'_> {
        Structure::Segment { start: &self.0[0], end: &self.0[1] }
    }
}

/// A box with sides along the axes: σ(u) = Σ max(uⱼ lowⱼ, uⱼ highⱼ).
#[derive(Clone, Debug, PartialEq)]
pub struct Cuboid {
    pub(crate) low: Vec<f64>,
    pub(crate) high: Vec<f64>,
}

impl Cuboid {
    /// The box between two corners, with `low` ≤ `high` in every coordinate.
    pub fn new(low: impl Into<Vec<f64>>, high: impl Into<Vec<f64>>) -> Result<Self> {
        let low = error::validate_vector(low)?;
        let high = error::validate_vector(high)?;
        error::require_same_dim("the high corner", low.len(), high.len())?;
        for (low, high) in zip(&low, &high) {
            error::require(low <= high, "a side of the box", high - low, "at least 0")?;
        }
        Ok(Self { low, high })
    }
}

impl ConvexSet for Cuboid {
    fn dim(&self) -> usize {
        self.low.len()
    }

    fn support_point(&self, u: &[f64], point: &mut [f64]) {
        for ((point, &u), (&low, &high)) in zip(zip(point, u), zip(&self.low, &self.high)) {
            *point = std::hint::select_unpredictable(u < 0.0, low, high);
        }
    }

    fn structure(&self) -> Structure<'_> {
        Structure::Cuboid { low: &self.low, high: &self.high }
    }
}

/// The convex hull of some vertices: σ(u) = max u·vₖ.
#[derive(Clone, Debug, PartialEq)]
pub struct Polytope {
    dim: usize,
    vertices: Vec<f64>,
}

impl Polytope {
    /// The hull of one or more `vertices` of length `dim`. Interior and repeated points are fine.
    pub fn new(dim: usize, vertices: impl Into<Vec<f64>>) -> Result<Self> {
        let vertices = error::validate_vectors("vertices", vertices, dim)?;
        error::require_nonzero("the number of vertices", vertices.len())?;
        Ok(Self { dim, vertices })
    }
}

impl ConvexSet for Polytope {
    fn dim(&self) -> usize {
        self.dim
    }

    fn support_point(&self, u: &[f64], point: &mut [f64]) {
        let support_values =
            self.vertices.chunks_exact(self.dim).map(|vertex| (dot(u, vertex), vertex));
        if let Some((_, farthest)) = support_values.max_by(|a, b| a.0.total_cmp(&b.0)) {
            point.copy_from_slice(farthest);
        }
    }

    fn support_points(&self, directions: &[f64], points: &mut [f64]) {
        find_farthest_vertices(&self.vertices, self.dim, directions, points);
    }

    fn structure(&self) -> Structure<'_> {
        Structure::Polytope { vertices: &self.vertices }
    }
}
