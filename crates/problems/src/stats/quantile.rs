//! Order statistics and weighted quantiles, by selection in linear time.
//!
//! A function that takes a mutable slice reorders it.

use std::ops::Range;

use crate::linalg::parallel::map_parallel;
use crate::linalg::simd::{for_each_match, sum_over};

/// The relative shift of the target weight that decides a [`Tie`]. It exceeds the roundoff in a sum
/// of weights, and is below one observation for totals up to 10¹¹.
const TIE_RELATIVE_SHIFT: f64 = 1e-11;

/// The value count from which [`select_rank_lazily`] brackets its result. Empirical; affects only
/// speed.
const MIN_BRACKETED_COUNT: usize = 40_000;
/// The minimum size of the sample from which [`select_rank_lazily`] takes its bracket.
const MIN_RANK_SAMPLE_SIZE: usize = 4096;
/// The values that [`select_rank_lazily`] generates per task: 16 KiB, which fits the L1 cache.
const CHUNK_LEN: usize = 2048;
/// The approximate size of the sample from which [`weighted_quantile_by`] takes its bracket, which
/// then contains about 4/√1024 = 1/8 of the weight.
const WEIGHTED_SAMPLE_SIZE: usize = 1024;
/// The sampling stride below which [`weighted_quantile_by`] copies all pairs. Empirical; affects
/// only speed.
const MIN_BRACKET_STRIDE: usize = 7;

/// The value to return when the cumulative weight equals the probability exactly, so that every
/// number between two adjacent values is a quantile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tie {
    /// The smaller value: the median of 1, 2, 3, 4 is 2.
    Lower,
    /// The larger value: the median of 1, 2, 3, 4 is 3.
    Upper,
}

impl Tie {
    /// The weight that the cumulative weight of the quantile must exceed.
    fn shift(self, target_weight: f64) -> f64 {
        match self {
            Self::Lower => target_weight * (1.0 - TIE_RELATIVE_SHIFT),
            Self::Upper => target_weight * (1.0 + TIE_RELATIVE_SHIFT),
        }
    }
}

/// The `probability` quantile of `(value, weight)` pairs, or `None` if there are no pairs.
///
/// The result is one of the values, and an integer weight is equivalent to repeating its value.
///
/// ```
/// use problems::stats::quantile::{Tie, weighted_quantile};
///
/// let mut pairs = [(5.0, 2.0), (1.0, 1.0), (2.0, 1.0)];
/// assert_eq!(weighted_quantile(&mut pairs, 0.5, Tie::Lower), Some(2.0));
/// assert_eq!(weighted_quantile(&mut pairs, 0.5, Tie::Upper), Some(5.0));
/// ```
pub fn weighted_quantile(mut pairs: &mut [(f64, f64)], probability: f64, tie: Tie) -> Option<f64> {
    let mut target_weight = tie.shift(probability * sum_weights(pairs));
    while !pairs.is_empty() {
        let middle = pairs.len() / 2;
        let (lower, &mut (pivot, pivot_weight), upper) =
            pairs.select_nth_unstable_by(middle, |a, b| a.0.total_cmp(&b.0));
        let lower_weight = sum_weights(lower);
        if target_weight < lower_weight && !lower.is_empty() {
            pairs = lower;
        } else if target_weight < lower_weight + pivot_weight || upper.is_empty() {
            return Some(pivot);
        } else {
            pairs = upper;
            target_weight -= lower_weight + pivot_weight;
        }
    }
    None
}

fn sum_weights(pairs: &[(f64, f64)]) -> f64 {
    pairs.iter().map(|&(_, weight)| weight).sum()
}

/// The [`weighted_quantile`] of `transform(values[i])` with [`Tie::Upper`], for `weights` that sum
/// to 1. It is NaN if no weight is positive.
///
/// A sample brackets the result, so that only the pairs inside the bracket are copied.
pub(crate) fn weighted_quantile_by(
    values: &[f64],
    transform: impl Fn(f64) -> f64,
    weights: &[f64],
    probability: f64,
) -> f64 {
    let select = |pairs: &mut [(f64, f64)], probability: f64| {
        weighted_quantile(pairs, probability, Tie::Upper).unwrap_or(f64::NAN)
    };
    let pair_at = |i: usize| (weights[i] > 0.0).then(|| (transform(values[i]), weights[i]));
    let stride = (values.len() / WEIGHTED_SAMPLE_SIZE) | 1;
    let mut sample = Vec::from_iter((0..values.len()).step_by(stride).filter_map(pair_at));
    if stride >= MIN_BRACKET_STRIDE && !sample.is_empty() {
        // Four standard errors of the empirical distribution function at the median.
        let margin = 2.0 / (sample.len() as f64).sqrt();
        let low = select(&mut sample, (probability - margin).max(0.0));
        let high = select(&mut sample, probability + margin);
        let weight_below = sum_over([values, weights], |[value, weight]| {
            weight * f64::from(transform(value) < low)
        });
        let mut bracketed = Vec::new();
        for_each_match(
            values,
            |value| (transform(value) >= low) & (transform(value) <= high),
            |i| bracketed.extend(pair_at(i)),
        );
        let inner_probability =
            (Tie::Upper.shift(probability) - weight_below) / sum_weights(&bracketed);
        if (0.0..1.0 - 2.0 * TIE_RELATIVE_SHIFT).contains(&inner_probability) {
            return select(&mut bracketed, inner_probability);
        }
    }
    select(&mut Vec::from_iter((0..values.len()).filter_map(pair_at)), probability)
}

/// The zero-based rank of the `probability` quantile of `count` equally weighted values, with
/// [`Tie::Upper`].
pub(crate) fn quantile_rank(probability: f64, count: usize) -> usize {
    Tie::Upper.shift(probability * count as f64) as usize
}

/// The value of zero-based `rank` in sorted order, or the maximum if `rank` is out of range.
/// `values` must not be empty.
pub(crate) fn select_rank(values: &mut [f64], rank: usize) -> f64 {
    *values.select_nth_unstable_by(rank.min(values.len() - 1), f64::total_cmp).1
}

/// [`select_rank`] for `count` values that `generate(range, output)` writes on demand.
///
/// A sample brackets the result (Floyd and Rivest 1975), so that only the values inside the bracket
/// are stored. If the bracket misses, all values are generated again.
pub(crate) fn select_rank_lazily(
    count: usize,
    generate: impl Fn(Range<usize>, &mut [f64]) + Sync,
    rank: usize,
) -> f64 {
    let collect_range = |range: Range<usize>| {
        let mut values = vec![0.0; range.len()];
        generate(range, &mut values);
        values
    };
    if count < MIN_BRACKETED_COUNT {
        return select_rank(&mut collect_range(0..count), rank);
    }
    let stride = (count / (2 * count.isqrt()).max(MIN_RANK_SAMPLE_SIZE)) | 1;
    let mut sample = vec![0.0; count.div_ceil(stride)];
    for (k, output) in sample.chunks_mut(1).enumerate() {
        generate(k * stride..k * stride + 1, output);
    }
    let sample_rank = rank / stride;
    // Four standard deviations of the sample rank at the median.
    let margin = 2 * sample.len().isqrt();
    let low = match sample_rank.checked_sub(margin) {
        Some(low_rank) => select_rank(&mut sample, low_rank),
        None => f64::NEG_INFINITY,
    };
    let high = match sample_rank + margin < sample.len() {
        true => select_rank(&mut sample, sample_rank + margin),
        false => f64::INFINITY,
    };
    let chunks = map_parallel(4 * count, (0..count).step_by(CHUNK_LEN), |start| {
        let values = collect_range(start..count.min(start + CHUNK_LEN));
        // Values equal to a bound are counted and not stored, since there may be very many.
        let mut interior = Vec::with_capacity(CHUNK_LEN / 12);
        for_each_match(
            &values,
            |value| (value > low) & (value < high),
            |k| interior.push(values[k]),
        );
        let count_up_to =
            |bound: f64| sum_over([&values], move |[value]| f64::from(value <= bound)) as usize;
        ([low.next_down(), low, high].map(count_up_to), interior)
    });
    let [count_below_low, count_up_to_low, count_up_to_high] =
        [0, 1, 2].map(|k| chunks.iter().map(|(counts, _)| counts[k]).sum::<usize>());
    if !(count_below_low..count_up_to_high).contains(&rank) {
        return select_rank(&mut collect_range(0..count), rank);
    }
    let mut interior = Vec::from_iter(chunks.into_iter().flat_map(|(_, interior)| interior));
    match rank.checked_sub(count_up_to_low) {
        None => low,
        Some(rank) if rank < interior.len() => select_rank(&mut interior, rank),
        Some(_) => high,
    }
}

/// The middle value, or the midpoint of the two middle values. `values` must not be empty.
pub(crate) fn median(values: &mut [f64]) -> f64 {
    let middle = values.len() / 2;
    let upper = select_rank(values, middle);
    if values.len() % 2 == 1 {
        return upper;
    }
    values[..middle].iter().copied().fold(f64::NEG_INFINITY, f64::max).midpoint(upper)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integer_weights_equal_repeated_values_for_both_tie_rules() {
        let pairs = Vec::from_iter((0..40).map(|i| (f64::from(i * 17 % 23), f64::from(1 + i % 4))));
        let repeated = pairs.iter().flat_map(|&(value, count)| vec![value; count as usize]);
        let mut sorted = Vec::from_iter(repeated);
        sorted.sort_by(f64::total_cmp);
        assert_eq!(sorted.len(), 100);
        for percent in 0..=100 {
            let probability = percent as f64 / 100.0;
            let select = |tie| weighted_quantile(&mut pairs.clone(), probability, tie);
            assert_eq!(quantile_rank(probability, sorted.len()), percent);
            assert_eq!(select(Tie::Upper), Some(sorted[percent.min(99)]));
            assert_eq!(select(Tie::Lower), Some(sorted[percent.saturating_sub(1)]));
        }
    }

    #[test]
    fn empty_input_has_no_quantile() {
        assert_eq!(weighted_quantile(&mut [], 0.5, Tie::Lower), None);
    }

    #[test]
    fn bracketed_weighted_quantile_matches_full_selection() {
        let values = Vec::from_iter((0..20_000).map(|i| f64::from(i * 7919 % 9973)));
        let weights = Vec::from_iter((0..20_000).map(|i| f64::from(i % 5) / 40_000.0));
        let pairs = values.iter().copied().zip(weights.iter().copied());
        let mut pairs = Vec::from_iter(pairs.filter(|&(_, weight)| weight > 0.0));
        for probability in [0.0, 0.013, 0.5, 0.9, 1.0] {
            let expected = weighted_quantile(&mut pairs, probability, Tie::Upper);
            let actual = weighted_quantile_by(&values, |value| value, &weights, probability);
            assert_eq!(Some(actual), expected);
        }
    }

    #[test]
    fn lazy_selection_matches_sorting() {
        // The second sequence has ties, and the third is periodic, which biases a strided sample.
        let sequences: [fn(usize) -> usize; 3] =
            [|i| i * 7919 % 40_009, |i| i * i % 7, |i| i % 5 * 50_000 + i];
        for sequence in sequences {
            let mut sorted = Vec::from_iter((0..40_000).map(sequence));
            sorted.sort_unstable();
            let generate = |range: Range<usize>, output: &mut [f64]| {
                range.zip(output).for_each(|(i, value)| *value = sequence(i) as f64);
            };
            for rank in [0, 30, 20_000, 39_999, 40_000] {
                let actual = select_rank_lazily(sorted.len(), generate, rank);
                assert_eq!(actual, sorted[rank.min(39_999)] as f64);
            }
        }
    }
}
