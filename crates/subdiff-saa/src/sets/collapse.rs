//! Rewrites nested sums, multiples and means as a sum of a few sets, ahead of a search.
//!
//! Points and boxes add up to one box, segments to one zonotope and balls to one ball. Polytopes
//! and ellipsoids go into [`Blocks`]. Any other set stays as it is.

use std::iter::zip;

use super::blocks::{BLOCK_ROW_COUNT, Blocks, RowKind};
use super::convex_set::Structure;
use super::{Ball, ConvexSet, Cuboid, Scaled, Zonotope};
use crate::error::Result;
use crate::vector::add_scaled;

/// The terms of a Minkowski sum, gathered by kind.
struct Terms<'a> {
    center: Vec<f64>,
    /// The corners of the box, about the centre.
    low: Vec<f64>,
    high: Vec<f64>,
    radius: f64,
    generators: Vec<f64>,
    polytopes: Blocks,
    ellipsoids: Blocks,
    others: Vec<(f64, &'a dyn ConvexSet)>,
}

/// Returns one or more sets whose sum is `set`.
pub fn collapse<'a>(set: &'a dyn ConvexSet) -> Result<Vec<Box<dyn ConvexSet + 'a>>> {
    let dim = set.dim();
    let origin = || vec![0.0; dim];
    let mut terms = Terms {
        center: origin(),
        low: origin(),
        high: origin(),
        radius: 0.0,
        generators: Vec::new(),
        polytopes: Blocks::new(RowKind::Vertices, dim),
        ellipsoids: Blocks::new(RowKind::Axes, dim),
        others: Vec::new(),
    };
    terms.add(1.0, set);

    let Terms { mut center, mut low, mut high, radius, generators, .. } = terms;
    let mut parts: Vec<Box<dyn ConvexSet>> = Vec::new();
    // The centre is added to the first part that has one.
    if radius > 0.0 {
        parts.push(Box::new(Ball::new(std::mem::replace(&mut center, origin()), radius)?));
    }
    if !generators.is_empty() {
        parts.push(Box::new(Zonotope::new(std::mem::replace(&mut center, origin()), generators)?));
    }
    for blocks in [terms.polytopes, terms.ellipsoids] {
        if blocks.summands() > 0 {
            parts.push(Box::new(blocks));
        }
    }
    for (factor, set) in terms.others {
        parts.push(Box::new(Scaled::new(factor, set)?));
    }
    add_scaled(&mut low, 1.0, &center);
    add_scaled(&mut high, 1.0, &center);
    if parts.is_empty() || low.iter().chain(&high).any(|&bound| bound != 0.0) {
        parts.push(Box::new(Cuboid::new(low, high)?));
    }
    Ok(parts)
}

/// Each method adds `factor` times a set.
impl<'a> Terms<'a> {
    fn add(&mut self, factor: f64, set: &'a dyn ConvexSet) {
        // A set that fills a block gains nothing from a copy, and a zonotope keeps its 16-bit form.
        let block_len = BLOCK_ROW_COUNT * self.center.len();
        match set.structure() {
            Structure::Point(point) => self.add_point(factor, point),
            Structure::Segment { start, end } => self.add_segment(factor, start, end),
            Structure::Cuboid { low, high } => self.add_box(factor, low, high),
            Structure::Ball { center, radius } => self.add_ball(factor, center, radius),
            Structure::Ellipsoid { center, axes } => self.add_ellipsoid(factor, center, axes),
            Structure::Zonotope { center, generators } if generators.len() < block_len => {
                self.add_zonotope(factor, center, generators);
            }
            Structure::Polytope { vertices } if vertices.len() <= block_len => {
                self.add_polytope(factor, vertices);
            }
            Structure::Sum(first, second) => {
                self.add(factor, first);
                self.add(factor, second);
            }
            Structure::Scaled(multiplier, set) => self.add(factor * multiplier, set),
            Structure::Mean(sets) => {
                let weight = factor / sets.len() as f64;
                sets.into_iter().for_each(|set| self.add(weight, set));
            }
            Structure::Opaque | Structure::Zonotope { .. } | Structure::Polytope { .. } => {
                self.others.push((factor, set));
            }
        }
    }

    fn add_point(&mut self, factor: f64, point: &[f64]) {
        add_scaled(&mut self.center, factor, point);
    }

    fn add_segment(&mut self, factor: f64, start: &[f64], end: &[f64]) {
        let half = factor / 2.0;
        self.add_point(half, start);
        self.add_point(half, end);
        // Away from its kink, a piecewise linear function gives a segment of length 0.
        if start != end {
            self.generators.extend(zip(start, end).map(|(start, end)| half * end - half * start));
        }
    }

    fn add_box(&mut self, factor: f64, low: &[f64], high: &[f64]) {
        let (low, high) = if factor < 0.0 { (high, low) } else { (low, high) };
        add_scaled(&mut self.low, factor, low);
        add_scaled(&mut self.high, factor, high);
    }

    fn add_ball(&mut self, factor: f64, center: &[f64], radius: f64) {
        self.add_point(factor, center);
        self.radius += factor.abs() * radius;
    }

    fn add_zonotope(&mut self, factor: f64, center: &[f64], generators: &[f64]) {
        self.add_point(factor, center);
        self.generators.extend(generators.iter().map(|entry| factor * entry));
    }

    fn add_polytope(&mut self, factor: f64, vertices: &[f64]) {
        let dim = self.center.len();
        match vertices.len() / dim {
            1 => self.add_point(factor, vertices),
            2 => self.add_segment(factor, &vertices[..dim], &vertices[dim..]),
            _ => self.polytopes.push(factor, vertices),
        }
    }

    fn add_ellipsoid(&mut self, factor: f64, center: &[f64], axes: &[f64]) {
        if axes.len() <= center.len() {
            self.add_zonotope(factor, center, axes);
        } else {
            self.add_point(factor, center);
            self.ellipsoids.push(factor, axes);
        }
    }
}
