//! The function that a Hausdorff distance maximises: σ(u, A) − σ(u, B).

use std::iter::zip;

use crate::error::{self, Result};
use crate::sets::{ConvexSet, collapse};
use crate::vector::{add_scaled, dot};

#[derive(Clone, Copy)]
pub enum Sides {
    /// The one-sided distance from A to B.
    First,
    Both,
}

#[derive(Clone, Copy)]
pub enum Precision {
    Approximate,
    Exact,
}

/// σ(u, A) − σ(u, B), with each set stored as the terms of a Minkowski sum.
pub struct SupportDifference<'a> {
    pub a: Vec<Box<dyn ConvexSet + 'a>>,
    pub b: Vec<Box<dyn ConvexSet + 'a>>,
    sides: Sides,
}

impl<'a> SupportDifference<'a> {
    pub fn new(a: &'a dyn ConvexSet, b: &'a dyn ConvexSet, sides: Sides) -> Result<Self> {
        error::require_nonzero("the dimension", a.dim())?;
        error::require_same_dim("the second set", a.dim(), b.dim())?;
        Ok(Self { a: collapse(a)?, b: collapse(b)?, sides })
    }

    pub fn dim(&self) -> usize {
        self.a[0].dim()
    }

    pub fn summands(&self) -> usize {
        self.a.iter().chain(&self.b).map(|part| part.summands()).fold(0, usize::saturating_add)
    }

    /// The signs with which the difference counts towards the distance.
    pub fn signs(&self) -> &'static [f64] {
        match self.sides {
            Sides::First => &[1.0],
            Sides::Both => &[1.0, -1.0],
        }
    }

    /// The lower bound on the distance that a difference implies.
    pub fn score(&self, difference: f64) -> f64 {
        match self.sides {
            Sides::First => difference,
            Sides::Both => difference.abs(),
        }
    }

    /// The value at each direction, and its gradient: the difference of the two support points.
    pub fn evaluate(
        &self,
        directions: &[f64],
        precision: Precision,
    ) -> Result<(Vec<f64>, Vec<f64>)> {
        let mut gradients = sum_support_points(&self.a, directions, precision);
        add_scaled(&mut gradients, -1.0, &sum_support_points(&self.b, directions, precision));
        let dim = self.dim();
        let differences: Vec<_> = zip(directions.chunks_exact(dim), gradients.chunks_exact(dim))
            .map(|(u, gradient)| dot(u, gradient))
            .collect();
        require_finite_differences(&differences)?;
        Ok((differences, gradients))
    }
}

/// This also detects a non-finite coordinate of a support point.
pub fn require_finite_differences(differences: &[f64]) -> Result<()> {
    error::require_finite("a difference of support values", differences)
}

/// The support points of the sum of one or more `parts`.
pub fn sum_support_points(
    parts: &[impl ConvexSet],
    directions: &[f64],
    precision: Precision,
) -> Vec<f64> {
    let query_part = |part: &dyn ConvexSet, points: &mut [f64]| match precision {
        Precision::Approximate => part.approximate_support_points(directions, points),
        Precision::Exact => part.support_points(directions, points),
    };
    let mut points = vec![0.0; directions.len()];
    let mut term = Vec::new();
    query_part(&parts[0], &mut points);
    for part in &parts[1..] {
        term.resize(points.len(), 0.0);
        query_part(part, &mut term);
        add_scaled(&mut points, 1.0, &term);
    }
    points
}

/// The best direction seen so far.
#[derive(Clone)]
pub struct Witness {
    pub value: f64,
    pub direction: Vec<f64>,
}

impl Witness {
    pub const NONE: Self = Self { value: f64::NEG_INFINITY, direction: Vec::new() };

    pub fn update_if_better(&mut self, value: f64, direction: &[f64]) {
        if value > self.value {
            self.value = value;
            direction.clone_into(&mut self.direction);
        }
    }
}
