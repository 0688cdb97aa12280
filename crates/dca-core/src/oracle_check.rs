//! A randomized test of a problem's oracles, which identifies the incorrect one.

use crate::error::{require_finite_output, require_positive, require_vector};
use crate::objective::{Oracle, call_oracle};
use crate::regularizer::Regularizer;
use crate::source::create_solver_generator;
use crate::vector::{difference, dot, norm, norm_inf, random_vector, scaled_sum};
use crate::{Batch, Draw, Error, Generator, Part, Problem, Sampled, Source};

/// The size of the test batch. The tested properties hold on any batch, so a small one suffices.
const BATCH_SIZE: usize = 32;
/// The distances of the test points from x, in units of ‖x‖∞. They span four orders of magnitude,
/// because an incorrect formula may apply in only one region.
const RELATIVE_RADII: [f64; 5] = [1e-3, 0.03, 0.3, 1.0, 10.0];
/// The number of random test points at each radius.
const POINTS_PER_RADIUS: usize = 20;
/// The step of the finite differences, as a fraction of the radius.
const RELATIVE_DIFFERENCE_STEP: f64 = 1e-2;
/// The maximum number of coordinates that are tested individually, which bounds the cost.
const MAX_TESTED_COORDINATES: usize = 2_000;
/// A violation below this fraction of the compared terms is attributed to roundoff in the oracle.
const VIOLATION_RELATIVE_TOLERANCE: f64 = 1e-9;

/// A violation that [`check`] detected. `part` is `g` or `h`.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Fault {
    /// The values violate midpoint convexity.
    #[error(
        "{part} is not convex: its value at the midpoint of two points exceeds the mean of their \
         values by {excess:.1e}"
    )]
    NotConvex {
        /// The function.
        part: &'static str,
        /// The value at the midpoint minus the mean of the values at the endpoints.
        excess: f64,
    },
    /// The values are convex, but the subgradient inequality fails.
    #[error(
        "the subgradient of {part} does not match its value{}: the directional derivative is \
         {claimed:.6e} by the subgradient, and {measured:.6e} by a finite difference",
        coordinate.map_or(String::new(), |j| format!(" in coordinate {j}"))
    )]
    Subgradient {
        /// The function.
        part: &'static str,
        /// The index of an incorrect coordinate, from 0, if one can be identified.
        coordinate: Option<usize>,
        /// The directional derivative by the subgradient.
        claimed: f64,
        /// The directional derivative by a finite difference of the values.
        measured: f64,
    },
    /// The value on a batch is not the mean of the values on its halves.
    #[error(
        "{part} is not a mean over its batch: divide the value and the subgradient by the batch size"
    )]
    NotAMean {
        /// The function.
        part: &'static str,
    },
    /// `project` is not the Euclidean projection onto a convex set.
    #[error("the projection is incorrect: {reason}")]
    Projection {
        /// The property that fails.
        reason: &'static str,
    },
    /// The problem could not be evaluated.
    #[error(transparent)]
    Failed(#[from] Error),
}

/// A feasible test point, with the radius at which it was drawn.
struct TestPoint {
    x: Vec<f64>,
    radius: f64,
}

/// Tests the projection, then the convexity and the subgradients of `g` and `h`, at random feasible
/// points around `x`, on one small batch from `source`. Returns the first violation. The test is
/// randomized, so `Ok` does not prove that the oracles are correct.
pub fn check<P: Problem + ?Sized>(
    problem: &P,
    mut source: impl Source<P::Batch>,
    x: &[f64],
) -> Result<(), Fault> {
    require_positive("the number of coordinates", x.len() as f64)?;
    require_vector("x", x, x.len())?;
    let regularizer = Regularizer::from_problem(problem);
    regularizer.validate(x.len())?;
    let rng = &mut create_solver_generator(0, 0);
    let x = regularizer.project(x.to_vec())?;
    let x_scale = Some(norm_inf(&x)).filter(|scale| scale.is_normal()).unwrap_or(1.0);
    let mut points = Vec::new();
    for radius in RELATIVE_RADII.into_iter().flat_map(|r| [r * x_scale; POINTS_PER_RADIUS]) {
        let target = scaled_sum(&x, radius, &random_vector(rng, x.len()));
        points.push(TestPoint { x: check_projection(regularizer, target, radius, rng)?, radius });
    }

    let mut draw_batch = |is_sampled: bool, part, name| {
        let mut batch = P::Batch::default();
        if is_sampled {
            let draw = Draw { step: 1, part, size: BATCH_SIZE };
            source.draw(draw, &mut draw.create_generator(0), &mut batch);
            if batch.is_empty() {
                return Err(Error::EmptyBatch { part: name });
            }
        }
        Ok(batch)
    };
    let sampled = problem.sampled();
    let g_batch = draw_batch(sampled.has_g_batch(), Part::G, "G")?;
    let h_batch = draw_batch(sampled.has_h_batch(), Part::H, "H")?;
    let h_batch = if sampled == Sampled::Shared { &g_batch } else { &h_batch };
    for (part, function, batch) in [
        ("g", P::g as fn(&P, &[f64], &P::Batch, &mut [f64]) -> f64, &g_batch),
        ("h", P::h, h_batch),
    ] {
        let oracle = |x: &[f64], subgradient: &mut [f64]| function(problem, x, batch, subgradient);
        let (value, subgradient) = call_oracle(&oracle, &x);
        require_finite_output(part, value, &subgradient)?;
        if batch.len() >= 2 {
            for TestPoint { x, .. } in points.iter().step_by(POINTS_PER_RADIUS) {
                let evaluate = |batch: &_| function(problem, x, batch, &mut vec![0.0; x.len()]);
                if !is_batch_mean(batch, evaluate) {
                    return Err(Fault::NotAMean { part });
                }
            }
        }
        let checker = OracleChecker { part, oracle: &oracle, regularizer };
        checker.check_convexity(&points, rng)?;
        checker.check_subgradients(&points, rng)?;
    }
    Ok(())
}

/// Whether `evaluate` on `batch` is the size-weighted mean of `evaluate` on its halves.
fn is_batch_mean<B: Batch>(batch: &B, evaluate: impl Fn(&B) -> f64) -> bool {
    let size = batch.len();
    let half = batch.len() / 2;
    let value = evaluate(batch);
    let [first, second] = [0..half, half..size]
        .map(|range| range.len() as f64 / size as f64 * evaluate(&batch.part(range)));
    let tolerance = VIOLATION_RELATIVE_TOLERANCE.sqrt() * (first.abs() + second.abs());
    // The comparison is false for NaN, so an overflow is not reported.
    let is_violated = (value - first - second).abs() > tolerance;
    !is_violated
}

/// Tests idempotence and the variational inequality, and returns the projection of `target`.
fn check_projection(
    regularizer: Regularizer<'_>,
    target: Vec<f64>,
    radius: f64,
    rng: &mut Generator,
) -> Result<Vec<f64>, Fault> {
    let projection = regularizer.project(target.clone())?;
    let tolerance = VIOLATION_RELATIVE_TOLERANCE * (norm(&target) + norm(&projection));
    if norm(&difference(&regularizer.project(projection.clone())?, &projection)) > tolerance {
        return Err(Fault::Projection { reason: "it is not idempotent" });
    }
    let normal = difference(&target, &projection);
    for distance in [RELATIVE_DIFFERENCE_STEP * radius, radius] {
        let direction = random_vector(rng, projection.len());
        let neighbor = regularizer.project(scaled_sum(&projection, distance, &direction))?;
        let chord = difference(&neighbor, &projection);
        if dot(&normal, &chord) > tolerance * (norm(&normal) + norm(&chord)) {
            let reason = "it does not return the nearest point, or the set is not convex";
            return Err(Fault::Projection { reason });
        }
    }
    Ok(projection)
}

/// The tests of `g` or `h` on one batch. A comparison that overflows reports no violation.
struct OracleChecker<'a> {
    part: &'static str,
    oracle: &'a Oracle<'a>,
    regularizer: Regularizer<'a>,
}

impl OracleChecker<'_> {
    fn check_convexity(&self, points: &[TestPoint], rng: &mut Generator) -> Result<(), Fault> {
        for TestPoint { x: a, radius } in points {
            let direction = random_vector(rng, a.len());
            let b = self.regularizer.project(scaled_sum(a, *radius, &direction))?;
            let midpoint = self.regularizer.project(scaled_sum(a, 0.5, &difference(&b, a)))?;
            let [value_a, value_b, midpoint_value] =
                [a, &b, &midpoint].map(|x| call_oracle(self.oracle, x).0);
            let excess = midpoint_value - value_a.midpoint(value_b);
            let magnitude = value_a.abs() + value_b.abs();
            if excess > VIOLATION_RELATIVE_TOLERANCE * magnitude + f64::EPSILON {
                return Err(Fault::NotConvex { part: self.part, excess });
            }
        }
        Ok(())
    }

    /// Tests a random direction at every point. Also tests each coordinate axis at the middle point,
    /// and at a point whose random direction fails.
    fn check_subgradients(&self, points: &[TestPoint], rng: &mut Generator) -> Result<(), Fault> {
        for (index, TestPoint { x, radius }) in points.iter().enumerate() {
            let output = call_oracle(self.oracle, x);
            let step = RELATIVE_DIFFERENCE_STEP * radius;
            let result = self.check_direction(x, &output, &random_vector(rng, x.len()), step, None);
            if result.is_err() || index == points.len() / 2 {
                for j in (0..x.len()).step_by(x.len().div_ceil(MAX_TESTED_COORDINATES)) {
                    let axis: Vec<f64> = (0..x.len()).map(|i| f64::from(i == j)).collect();
                    self.check_direction(x, &output, &axis, step, Some(j))?;
                }
            }
            result?;
        }
        Ok(())
    }

    /// Tests the subgradient inequality at x ± `step`·`direction`.
    fn check_direction(
        &self,
        x: &[f64],
        (value, subgradient): &(f64, Vec<f64>),
        direction: &[f64],
        step: f64,
        coordinate: Option<usize>,
    ) -> Result<(), Fault> {
        for step in [step, -step] {
            let target = scaled_sum(x, step, direction);
            let y = self.regularizer.project(target.clone())?;
            let increase = call_oracle(self.oracle, &y).0 - value;
            let linear_increase = dot(subgradient, &difference(&y, x));
            let magnitude = value.abs() + increase.abs() + linear_increase.abs();
            if linear_increase - increase > VIOLATION_RELATIVE_TOLERANCE * magnitude + f64::EPSILON
            {
                return Err(Fault::Subgradient {
                    part: self.part,
                    // A projection that moved the target has mixed the coordinates.
                    coordinate: coordinate.filter(|_| y == target),
                    claimed: linear_increase / step,
                    measured: increase / step,
                });
            }
        }
        Ok(())
    }
}
