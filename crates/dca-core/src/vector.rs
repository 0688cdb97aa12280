//! Operations on vectors that are stored as slices.

/// The independent partial sums of a reduction: enough to fill an AVX-512 register.
const LANE_COUNT: usize = 8;

/// Σ term(a_i, b_i). The partial sums let the compiler vectorize it, and their fixed order makes
/// the result the same on every processor.
#[inline(always)]
fn sum_pairs(a: &[f64], b: &[f64], term: impl Fn(f64, f64) -> f64) -> f64 {
    let (a_chunks, a_tail) = a.as_chunks::<LANE_COUNT>();
    let (b_chunks, b_tail) = b.as_chunks::<LANE_COUNT>();
    let mut lanes = [0.0; LANE_COUNT];
    for (a, b) in a_chunks.iter().zip(b_chunks) {
        for lane in 0..LANE_COUNT {
            lanes[lane] += term(a[lane], b[lane]);
        }
    }
    let tail_sum: f64 = a_tail.iter().zip(b_tail).map(|(&a, &b)| term(a, b)).sum();
    lanes.iter().sum::<f64>() + tail_sum
}

/// The inner product of two vectors of equal length.
#[inline(always)]
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    sum_pairs(a, b, |a, b| a * b)
}

/// The Euclidean norm.
#[inline]
pub fn norm(a: &[f64]) -> f64 {
    dot(a, a).sqrt()
}

/// Σ m_j a_j b_j for the diagonal `metric` m, or [`dot`] if there is none.
pub(crate) fn metric_dot(metric: Option<&[f64]>, a: &[f64], b: &[f64]) -> f64 {
    match metric {
        Some(metric) => metric.iter().zip(a).zip(b).map(|((m, a), b)| m * a * b).sum(),
        None => dot(a, b),
    }
}

/// max_j |a_j|, or 0 for an empty vector.
pub(crate) fn norm_inf(a: &[f64]) -> f64 {
    a.iter().fold(0.0, |max_abs, a| a.abs().max(max_abs))
}

/// ‖a − b‖²
pub(crate) fn squared_distance(a: &[f64], b: &[f64]) -> f64 {
    sum_pairs(a, b, |a, b| (a - b) * (a - b))
}

/// a − b
pub(crate) fn difference(a: &[f64], b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a - b).collect()
}

/// y += factor·x
#[inline(always)]
pub(crate) fn add_scaled(y: &mut [f64], factor: f64, x: &[f64]) {
    y.iter_mut().zip(x).for_each(|(y, x)| *y += factor * x);
}

/// x + factor·direction
pub(crate) fn scaled_sum(x: &[f64], factor: f64, direction: &[f64]) -> Vec<f64> {
    x.iter().zip(direction).map(|(x, direction)| x + factor * direction).collect()
}

/// average ← (1 − weight)·average + weight·observation
pub(crate) fn update_moving_average(average: &mut [f64], weight: f64, observation: &[f64]) {
    let decay = 1.0 - weight;
    average
        .iter_mut()
        .zip(observation)
        .for_each(|(average, x)| *average = x + decay * (*average - x));
}

/// A vector whose coordinates are independent and uniform on [−1, 1).
pub(crate) fn random_vector(rng: &mut impl rand::Rng, dimension: usize) -> Vec<f64> {
    (0..dimension).map(|_| rand::RngExt::random_range(rng, -1.0..1.0)).collect()
}
