//! A lower bound in any dimension: sample directions, ascend on the sphere from the best, and restart
//! until `Search::ENOUGH_HITS` ascents have reached the best value.

use std::iter::zip;

use super::support_difference::{Precision, SupportDifference, Witness};
use super::{Estimator, Search};
use crate::error::Result;
use crate::random::{self, Purpose, Stream};
use crate::vector::{add_scaled, dot, norm, normalize, scale, with_simd};

/// The number of directions sampled at once, which bounds the memory for any `Estimator::directions`.
const DIRECTION_BATCH_SIZE: usize = 256;
/// The momentum coefficient of an ascent. It damps the oscillation across a kink.
const MOMENTUM: f64 = 0.5;
/// The relative error of the approximate maximum above which the search is repeated exactly.
const MAX_APPROXIMATION_ERROR: f64 = 1e-3;
/// Two ascents that end within this relative distance have found the same value.
const HIT_RELATIVE_TOLERANCE: f64 = 1e-4;
/// Bounds the cost of a search that is never confirmed, in multiples of one restart.
const MAX_RESTART_COUNT: usize = 32;
/// The limit on restarts × summands × d. A sum of thousands of sets has many nearly equal local
/// maxima, so its best is never found twice, and further restarts add about 1% to the value.
const MAX_SEARCH_COST: usize = 1 << 16;

pub fn compute_max_restarts(difference: &SupportDifference) -> usize {
    (MAX_SEARCH_COST / difference.dim() / difference.summands().max(1)).clamp(1, MAX_RESTART_COUNT)
}

pub fn maximize(
    difference: &SupportDifference,
    settings: &Estimator,
    max_restarts: usize,
) -> Result<(Witness, Search)> {
    let (approximate_best, mut search) =
        run_restarts(difference, settings, max_restarts, Precision::Approximate)?;
    let (mut best, mut gradient) = evaluate_exactly(difference, &approximate_best.direction)?;
    if (approximate_best.value - best.value).abs() > MAX_APPROXIMATION_ERROR * best.value.abs() {
        (best, search) = run_restarts(difference, settings, max_restarts, Precision::Exact)?;
        (best, gradient) = evaluate_exactly(difference, &best.direction)?;
    }
    // A smooth maximum is parallel to its gradient, so this last step is exact between two vertices.
    if settings.steps > 0 && normalize(&mut gradient) {
        best.update_if_better(evaluate_exactly(difference, &gradient)?.0.value, &gradient);
    }
    Ok((best, search))
}

/// The score of `direction`, and the gradient of that score.
fn evaluate_exactly(
    difference: &SupportDifference,
    direction: &[f64],
) -> Result<(Witness, Vec<f64>)> {
    let (differences, mut gradient) = difference.evaluate(direction, Precision::Exact)?;
    let value = difference.score(differences[0]);
    if value != differences[0] {
        scale(&mut gradient, -1.0);
    }
    Ok((Witness { value, direction: direction.to_vec() }, gradient))
}

fn run_restarts(
    difference: &SupportDifference,
    settings: &Estimator,
    max_restarts: usize,
    precision: Precision,
) -> Result<(Witness, Search)> {
    let mut rng = random::create_stream(settings.seed, Purpose::Directions, 0);
    let mut best = Witness::NONE;
    let mut search = Search::default();
    let mut ascent_maxima = Vec::new();
    for _ in 0..max_restarts {
        let starts = sample_starts(difference, settings, precision, &mut rng)?;
        starts
            .iter()
            .flatten()
            .for_each(|start| best.update_if_better(start.value, &start.direction));
        if settings.steps == 0 {
            break;
        }
        ascent_maxima.extend(run_ascents(
            difference,
            starts,
            settings.steps,
            precision,
            &mut best,
        )?);
        let hit_threshold = best.value - HIT_RELATIVE_TOLERANCE * best.value.abs();
        let hits = ascent_maxima.iter().filter(|&&maximum| maximum >= hit_threshold).count();
        search = Search { ascents: ascent_maxima.len(), hits };
        if search.is_confirmed() {
            break;
        }
    }
    Ok((best, search))
}

/// Ascends from all `starts` of each sign at once, and returns the highest score of each ascent.
fn run_ascents(
    difference: &SupportDifference,
    starts: Vec<Vec<Witness>>,
    steps: usize,
    precision: Precision,
    best: &mut Witness,
) -> Result<Vec<f64>> {
    let mut signs = Vec::new();
    let mut directions = Vec::new();
    for (&sign, starts) in zip(difference.signs(), starts) {
        signs.extend(starts.iter().map(|_| sign));
        directions.extend(starts.into_iter().flat_map(|start| start.direction));
    }

    // Line searches stall at kinks, so the steps follow a schedule and the best value is kept.
    let dim = difference.dim();
    let mut momenta = vec![0.0; directions.len()];
    let mut ascent_maxima = vec![f64::NEG_INFINITY; signs.len()];
    for step in 0..steps {
        let length = (1.0 - step as f64 / steps as f64).powi(2);
        let (differences, mut gradients) = difference.evaluate(&directions, precision)?;
        let ascents = zip(directions.chunks_exact_mut(dim), momenta.chunks_exact_mut(dim));
        for (k, (u, momentum)) in ascents.enumerate() {
            let score = difference.score(differences[k]);
            best.update_if_better(score, u);
            ascent_maxima[k] = ascent_maxima[k].max(score);
            let gradient = &mut gradients[k * dim..][..dim];
            with_simd(
                #[inline(always)]
                || take_ascent_step(u, momentum, gradient, signs[k], length),
            );
        }
    }
    Ok(ascent_maxima)
}

/// Adds `sign` × the tangential `gradient` to `momentum`, and moves `u` by `length` along it.
#[inline(always)]
fn take_ascent_step(
    u: &mut [f64],
    momentum: &mut [f64],
    gradient: &mut [f64],
    sign: f64,
    length: f64,
) {
    add_scaled(gradient, -dot(gradient, u), u);
    normalize(gradient);
    scale(momentum, MOMENTUM);
    add_scaled(momentum, -dot(momentum, u), u);
    add_scaled(momentum, sign, gradient);
    let momentum_norm = norm(momentum);
    if momentum_norm.is_normal() {
        add_scaled(u, length / momentum_norm, momentum);
    }
    // Where the gradient is parallel to u, a step along the rounding error can land on 0.
    if !normalize(u) {
        u[0] = 1.0;
    }
}

/// For each sign, the sampled directions with the largest signed difference.
fn sample_starts(
    difference: &SupportDifference,
    settings: &Estimator,
    precision: Precision,
    rng: &mut Stream,
) -> Result<Vec<Vec<Witness>>> {
    let dim = difference.dim();
    let starts_per_sign = settings.starts.div_ceil(difference.signs().len());
    let mut best_starts = vec![Vec::new(); difference.signs().len()];
    for offset in (0..settings.directions).step_by(DIRECTION_BATCH_SIZE) {
        let mut directions =
            vec![0.0; DIRECTION_BATCH_SIZE.min(settings.directions - offset) * dim];
        directions.chunks_exact_mut(dim).for_each(|u| random::fill_on_sphere(u, 1.0, rng));
        let (differences, _) = difference.evaluate(&directions, precision)?;
        for (sign, best_starts) in zip(difference.signs(), &mut best_starts) {
            let candidates = zip(&differences, directions.chunks_exact(dim));
            best_starts.extend(candidates.map(|(difference, u)| Witness {
                value: sign * difference,
                direction: u.to_vec(),
            }));
            best_starts.sort_by(|a, b| b.value.total_cmp(&a.value));
            best_starts.truncate(starts_per_sign);
        }
    }
    Ok(best_starts)
}
