//! Merging of duplicate rows. Data with few distinct rows, such as indicator columns with an integer
//! response, is fitted as its frequency table.

use foldhash::HashMap;

use crate::regression::data::{Data, OwnedData};
use crate::regression::weights::Weights;

/// With fewer rows the fit is fast without merging. Empirical.
const MIN_ROW_COUNT: usize = 4096;
/// The mean number of occurrences per distinct row from which merging outweighs its hashing cost.
/// Empirical.
const MIN_MEAN_FREQUENCY: usize = 8;
/// With n/8 distinct rows, a sample of 2√n rows contains (2√n)²/2 ÷ (n/8) = 16 duplicates on average.
/// A sample with fewer duplicates than this rules out merging, without a full pass.
const MIN_SAMPLED_DUPLICATES: usize = 6;

/// The index of the first occurrence of each distinct row, and the merged weights. `None` if there
/// are too many distinct rows for merging to save time.
pub(super) fn merge_duplicates(data: Data<'_>, weights: &Weights) -> Option<(Vec<usize>, Weights)> {
    if data.len() < MIN_ROW_COUNT {
        return None;
    }
    let subsample = (0..data.len()).step_by(data.len().isqrt() / 2);
    group_rows(data, weights, subsample.clone(), subsample.len() - MIN_SAMPLED_DUPLICATES)?;
    let groups = group_rows(data, weights, 0..data.len(), data.len() / MIN_MEAN_FREQUENCY)?;
    let merged_weights =
        Weights::new(groups.weights, Some(groups.frequencies), weights.effective_sample_size)?;
    Some((groups.first_indices, merged_weights))
}

/// The indices of the distinct rows in a canonical order, and their frequency table, if there are
/// duplicates and at most d + 1 distinct rows.
///
/// A fit can then interpolate every row, so the optimum is not unique and roundoff selects one. The
/// canonical form makes it select the same one for counts and for repeated rows, in any order.
pub(super) fn canonicalize_small_data(data: Data<'_>) -> Option<(Vec<usize>, OwnedData)> {
    if data.weights.is_some() || data.is_sample {
        return None;
    }
    let mut groups = HashMap::default();
    for i in (0..data.len()).filter(|&i| data.frequency(i) > 0.0) {
        let (_first_index, frequency) = groups.entry(row_key(data, i)).or_insert((i, 0.0));
        *frequency += data.frequency(i);
        if groups.len() > data.x.columns() + 1 {
            return None;
        }
    }
    let has_duplicates = groups.values().any(|&(_, frequency)| frequency > 1.0);
    if !has_duplicates || data.x.require_in_range().is_err() {
        return None;
    }
    let mut groups = Vec::from_iter(groups);
    groups.sort_unstable_by_key(|&(key, _)| key);
    let (first_indices, counts): (Vec<_>, _) = groups.into_iter().map(|(_, group)| group).unzip();
    let frequency_table = OwnedData { counts, ..OwnedData::select_rows(data, &first_indices) };
    Some((first_indices, frequency_table))
}

/// The bit patterns of the response and the features of row `i`, and its column indices if sparse.
fn row_key(data: Data<'_>, i: usize) -> (u64, &[u64], Option<&[u32]>) {
    let row = data.x.row(i);
    (data.y[i].to_bits(), pulp::bytemuck::cast_slice(row.values), row.indices)
}

/// Groups of identical rows, with one entry per group in each field.
#[derive(Default)]
struct RowGroups {
    first_indices: Vec<usize>,
    weights: Vec<f64>,
    frequencies: Vec<f64>,
}

/// `None` if there are more than `max_group_count` groups.
fn group_rows(
    data: Data<'_>,
    weights: &Weights,
    row_indices: impl Iterator<Item = usize>,
    max_group_count: usize,
) -> Option<RowGroups> {
    let mut group_indices = HashMap::default();
    let mut groups = RowGroups::default();
    for i in row_indices {
        let group_count = groups.first_indices.len();
        let group = *group_indices.entry(row_key(data, i)).or_insert(group_count);
        if group == max_group_count {
            return None;
        }
        if group == group_count {
            groups.first_indices.push(i);
            groups.weights.push(0.0);
            groups.frequencies.push(0.0);
        }
        groups.weights[group] += weights.normalized[i];
        groups.frequencies[group] +=
            if weights.normalized[i] > 0.0 { weights.frequency(i) } else { 0.0 };
    }
    Some(groups)
}
