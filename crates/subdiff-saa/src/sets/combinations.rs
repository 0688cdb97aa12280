//! Lazy combinations of sets: nothing is computed until a support point is queried.
//!
//! A search evaluates their collapsed form instead.

use super::convex_set::{ConvexSet, Structure};
use crate::error::{self, Result};
use crate::vector::{add_scaled, scale};

/// The method of [`ConvexSet`] that computes the support points.
#[derive(Clone, Copy)]
enum Query {
    Single,
    Batch,
    Approximate,
}

impl Query {
    fn run(self, set: &impl ConvexSet, directions: &[f64], points: &mut [f64]) {
        match self {
            Self::Single => set.support_point(directions, points),
            Self::Batch => set.support_points(directions, points),
            Self::Approximate => set.approximate_support_points(directions, points),
        }
    }
}

/// Implements [`ConvexSet`] by forwarding each kind of query to the type's `run_query`.
macro_rules! impl_support_queries {
    () => {
        fn support_point(&self, u: &[f64], point: &mut [f64]) {
            self.run_query(Query::Single, u, point);
        }

        fn support_points(&self, directions: &[f64], points: &mut [f64]) {
            self.run_query(Query::Batch, directions, points);
        }

        fn approximate_support_points(&self, directions: &[f64], points: &mut [f64]) {
            self.run_query(Query::Approximate, directions, points);
        }
    };
}

/// The Minkowski sum A + B: σ(u) = σ(u, A) + σ(u, B).
#[derive(Clone, Debug, PartialEq)]
pub struct Sum<A, B>(A, B);

impl<A: ConvexSet, B: ConvexSet> Sum<A, B> {
    /// The sum of two sets of one dimension.
    pub fn new(a: A, b: B) -> Result<Self> {
        error::require_same_dim("the second set", a.dim(), b.dim())?;
        Ok(Self(a, b))
    }

    fn run_query(&self, query: Query, directions: &[f64], points: &mut [f64]) {
        let mut second = vec![0.0; points.len()];
        query.run(&self.0, directions, points);
        query.run(&self.1, directions, &mut second);
        add_scaled(points, 1.0, &second);
    }
}

impl<A: ConvexSet, B: ConvexSet> ConvexSet for Sum<A, B> {
    fn dim(&self) -> usize {
        self.0.dim()
    }

    impl_support_queries!();

    fn summands(&self) -> usize {
        self.0.summands().saturating_add(self.1.summands())
    }

    fn structure(&self) -> Structure<'_> {
        Structure::Sum(&self.0, &self.1)
    }
}

/// The multiple tS: σ(u) = σ(tu, S).
#[derive(Clone, Debug, PartialEq)]
pub struct Scaled<S> {
    factor: f64,
    set: S,
}

impl<S: ConvexSet> Scaled<S> {
    /// `set` times a finite `factor`. A negative one also reflects it through the origin.
    pub fn new(factor: f64, set: S) -> Result<Self> {
        error::require_finite("the factor", &[factor])?;
        Ok(Self { factor, set })
    }

    fn run_query(&self, query: Query, directions: &[f64], points: &mut [f64]) {
        if self.factor < 0.0 {
            let reflected: Vec<_> = directions.iter().map(|u| -u).collect();
            query.run(&self.set, &reflected, points);
        } else {
            query.run(&self.set, directions, points);
        }
        scale(points, self.factor);
    }
}

impl<S: ConvexSet> ConvexSet for Scaled<S> {
    fn dim(&self) -> usize {
        self.set.dim()
    }

    impl_support_queries!();

    fn summands(&self) -> usize {
        self.set.summands()
    }

    fn structure(&self) -> Structure<'_> {
        Structure::Scaled(self.factor, &self.set)
    }
}

/// The Minkowski mean (1/n) Σ Sᵢ: σ(u) = (1/n) Σ σ(u, Sᵢ).
#[derive(Clone, Debug, PartialEq)]
pub struct Mean<S>(Vec<S>);

impl<S: ConvexSet> Mean<S> {
    /// The mean of one or more sets of one dimension. Box them to mix types.
    pub fn new(sets: impl IntoIterator<Item = S>) -> Result<Self> {
        let sets: Vec<_> = sets.into_iter().collect();
        error::require_nonzero("the number of sets", sets.len())?;
        for set in &sets {
            error::require_same_dim("a set of the mean", sets[0].dim(), set.dim())?;
        }
        Ok(Self(sets))
    }

    /// The mean of the `sets`, or the first error among them.
    pub(crate) fn try_new(sets: impl ExactSizeIterator<Item = Result<S>>) -> Result<Self> {
        let mut parts = Vec::with_capacity(sets.len());
        for set in sets {
            parts.push(set?);
        }
        Self::new(parts)
    }

    pub(crate) fn parts(&self) -> &[S] {
        &self.0
    }

    fn run_query(&self, query: Query, directions: &[f64], points: &mut [f64]) {
        let weight = (self.0.len() as f64).recip();
        let mut term = vec![0.0; points.len()];
        points.fill(0.0);
        for set in &self.0 {
            query.run(set, directions, &mut term);
            add_scaled(points, weight, &term);
        }
    }
}

impl<S: ConvexSet> ConvexSet for Mean<S> {
    fn dim(&self) -> usize {
        self.0[0].dim()
    }

    impl_support_queries!();

    fn summands(&self) -> usize {
        self.0.iter().map(S::summands).fold(0, usize::saturating_add)
    }

    fn structure(&self) -> Structure<'_> {
        Structure::Mean(self.0.iter().map(|set| set as &dyn ConvexSet).collect())
    }
}
