//! An upper bound in low dimensions, by branch and bound over cones.
//!
//! For u = Σ λᵢuᵢ with λ ≥ 0, σ(u, A) ≤ Σ λᵢ σ(uᵢ, A), and σ(u, B) ≥ u·b for any b in B. So the
//! difference on the cone is at most Σ λᵢ · maxᵢ (σ(uᵢ, A) − uᵢ·b). Where the sets are smooth, the excess of
//! this bound is quadratic in the size of the cone.

use std::array::from_fn;
use std::collections::HashMap;
use std::iter::zip;

use super::Guarantee;
use super::support_difference::{
    Precision, SupportDifference, Witness, require_finite_differences, sum_support_points,
};
use crate::error::Result;
use crate::vector::{dot, norm, normalize};

/// The maximum number of directions to evaluate, which bounds the time and the memory.
const MAX_RAY_COUNT: usize = 1 << 20;
/// The limit while the lower bound is 0, where no amount of work attains a relative width.
const MAX_RAY_COUNT_AT_ZERO: usize = 1 << 14;

/// A unit direction, and the support points of A and B.
struct Ray<const D: usize> {
    u: [f64; D],
    points: [[f64; D]; 2],
}

/// The indices of the rays that span a cone.
type Cone<const D: usize> = [usize; D];

/// Splits cones until none can contain a value above `best` by more than the relative `width`.
pub fn certify<const D: usize>(
    difference: &SupportDifference,
    width: f64,
    best: &mut Witness,
) -> Result<Guarantee> {
    let axis =
        |index: usize| from_fn(|j| if j == index / 2 { [1.0, -1.0][index % 2] } else { 0.0 });
    let mut rays: Vec<Ray<D>> =
        evaluate_rays(difference, &(0..2 * D).map(axis).collect::<Vec<_>>(), best)?;
    let mut cones: Vec<Cone<D>> =
        (0..1 << D).map(|orthant| from_fn(|j| 2 * j + (orthant >> j & 1))).collect();
    let max_norm = rays.iter().flat_map(|ray| &ray.points).map(|p| norm(p)).fold(0.0, f64::max);
    let roundoff = 16.0 * f64::EPSILON * max_norm;

    let mut pruned_bound = 0f64;
    loop {
        let target = (best.value * (1.0 + width)).max(roundoff);
        let mut open_bound = 0f64;
        cones.retain(|cone| {
            let bound = compute_upper_bound(difference, cone.map(|ray| &rays[ray]));
            let max_bound = if bound > target { &mut open_bound } else { &mut pruned_bound };
            *max_bound = max_bound.max(bound);
            bound > target
        });
        let upper = pruned_bound.max(open_bound).max(best.value);
        let limit = if best.value > roundoff { MAX_RAY_COUNT } else { MAX_RAY_COUNT_AT_ZERO };
        if cones.is_empty() {
            return Ok(Guarantee::Bracket { upper });
        } else if rays.len() + cones.len() / 2 > limit {
            return Ok(Guarantee::WideBracket { upper });
        }
        let midpoints = bisect_cones(&mut cones, &rays);
        rays.extend(evaluate_rays(difference, &midpoints, best)?);
    }
}

fn evaluate_rays<const D: usize>(
    difference: &SupportDifference,
    directions: &[[f64; D]],
    best: &mut Witness,
) -> Result<Vec<Ray<D>>> {
    let a = sum_support_points(&difference.a, directions.as_flattened(), Precision::Exact);
    let b = sum_support_points(&difference.b, directions.as_flattened(), Precision::Exact);
    let rays = zip(directions, zip(a.as_chunks().0, b.as_chunks().0)).map(|(&u, (&a, &b))| {
        let value = dot(&u, &subtract(&a, &b));
        best.update_if_better(difference.score(value), &u);
        require_finite_differences(&[value]).map(|()| Ray { u, points: [a, b] })
    });
    rays.collect()
}

fn compute_upper_bound<const D: usize>(difference: &SupportDifference, rays: [&Ray<D>; D]) -> f64 {
    let one_side = |outer: usize| {
        let excess = |inner: &[f64; D]| {
            let support_excess = |ray: &&Ray<D>| dot(&ray.u, &subtract(&ray.points[outer], inner));
            rays.iter().map(support_excess).fold(0.0, f64::max)
        };
        let inner = rays.map(|ray| ray.points[1 - outer]);
        inner.iter().map(excess).fold(excess(&compute_centroid(inner)), f64::min)
    };
    // A unit u has Σ λᵢ (uᵢ·m) = u·m ≤ ‖m‖ for any m, which bounds Σ λᵢ.
    let middle = compute_centroid(rays.map(|ray| ray.u));
    let min_cosine = rays.iter().map(|ray| dot(&ray.u, &middle)).fold(f64::INFINITY, f64::min);
    (0..difference.signs().len()).map(one_side).fold(0.0, f64::max)
        * (dot(&middle, &middle).sqrt() / min_cosine)
}

/// Halves each cone across its longest edge, and returns the directions of the new rays.
fn bisect_cones<const D: usize>(cones: &mut Vec<Cone<D>>, rays: &[Ray<D>]) -> Vec<[f64; D]> {
    let mut midpoints = Vec::new();
    let mut split_edges = HashMap::with_capacity(cones.len());
    for index in 0..cones.len() {
        let mut cone = cones[index];
        let length = |i: usize| {
            let edge = subtract(&rays[cone[i]].u, &rays[cone[(i + 1) % D]].u);
            dot(&edge, &edge)
        };
        let start = (0..D).max_by(|&i, &j| length(i).total_cmp(&length(j))).unwrap_or(0);
        let end = (start + 1) % D;
        let edge = (cone[start].min(cone[end]), cone[start].max(cone[end]));
        let midpoint = *split_edges.entry(edge).or_insert_with(|| {
            let mut u = compute_centroid([rays[edge.0].u, rays[edge.1].u]);
            normalize(&mut u);
            midpoints.push(u);
            rays.len() + midpoints.len() - 1
        });
        cones[index][start] = midpoint;
        cone[end] = midpoint;
        cones.push(cone);
    }
    midpoints
}

fn subtract<const D: usize>(a: &[f64; D], b: &[f64; D]) -> [f64; D] {
    from_fn(|j| a[j] - b[j])
}

fn compute_centroid<const D: usize, const N: usize>(points: [[f64; D]; N]) -> [f64; D] {
    from_fn(|j| points.iter().map(|point| point[j] / N as f64).sum())
}
