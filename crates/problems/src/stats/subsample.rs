//! Reproducible subsamples of the rows of a table. Indices are returned in ascending order.

/// One pseudorandom index from each of `max_size` equal strata of `0..row_count`, or all indices if
/// `row_count <= max_size`. Unlike a fixed stride, it cannot alias with a period in the data.
pub fn sample_stratified(row_count: usize, max_size: usize) -> Vec<usize> {
    if row_count <= max_size {
        return (0..row_count).collect();
    }
    let boundary =
        |stratum: usize| (stratum as u128 * row_count as u128 / max_size as u128) as usize;
    let draw_index = |stratum: usize| {
        let start = boundary(stratum);
        let length = boundary(stratum + 1) - start;
        start + (hash_to_uniform(stratum as u64) * length as f64).ceil() as usize - 1
    };
    (0..max_size).map(draw_index).collect()
}

/// [`sample_stratified`] with strata of exactly `stride` rows, so that each sampled row represents
/// `stride` rows. The last `row_count % stride` rows are never sampled.
pub(crate) fn sample_one_in(stride: usize, row_count: usize) -> Vec<usize> {
    let size = row_count / stride;
    sample_stratified(size * stride, size)
}

/// Systematic sampling that includes row i with frequency `sizes[i] / stride`. Each size must lie
/// in `0.0..=stride`.
pub(crate) fn sample_proportional_to_size(
    sizes: impl Iterator<Item = f64>,
    stride: f64,
) -> Vec<usize> {
    let mut row_indices = Vec::new();
    let mut cumulative_size = 0.0;
    for (i, size) in sizes.enumerate() {
        cumulative_size += size;
        if cumulative_size >= stride {
            cumulative_size -= stride;
            row_indices.push(i);
        }
    }
    row_indices
}

/// A uniform variate on (0, 1] that depends only on `index`: SplitMix64 (Steele, Lea and Flood
/// 2014).
pub(crate) fn hash_to_uniform(index: u64) -> f64 {
    let mut bits = index.wrapping_add(1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
    (((bits ^ (bits >> 31)) >> 11) + 1) as f64 / 2f64.powi(53)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_stratum_contributes_one_index() {
        let indices = sample_stratified(1003, 100);
        assert_eq!(indices.len(), 100);
        for (stratum, index) in indices.into_iter().enumerate() {
            assert!((stratum * 1003 / 100..(stratum + 1) * 1003 / 100).contains(&index));
        }
        assert!(sample_one_in(10, 1003).into_iter().map(|index| index / 10).eq(0..100));
        assert_eq!(sample_stratified(3, 100), [0, 1, 2]);
    }

    #[test]
    fn inclusion_frequency_is_proportional_to_size() {
        let sizes = [1.0, 1.0, 3.0, 0.0, 1.0, 1.0];
        assert_eq!(sample_proportional_to_size(sizes.into_iter(), 3.0), [2, 4]);
    }

    #[test]
    fn sample_does_not_alias_with_a_period_equal_to_the_stride() {
        let mut phase_counts = [0; 4];
        sample_one_in(4, 4000).into_iter().for_each(|index| phase_counts[index % 4] += 1);
        assert!(phase_counts.iter().all(|count| (200..300).contains(count)), "{phase_counts:?}");
    }
}
