//! Parallel loops whose partition depends only on the problem size, so that results are
//! bit-identical for every thread count.

use std::ops::Range;

use faer::MatMut;
use rayon::prelude::*;

use crate::interrupt;
use crate::linalg::panel::CACHE_LINE_LEN;

/// The work, in values read, below which waking other threads costs more than it saves. Empirical.
const MIN_PARALLEL_COST: usize = 1 << 19;
/// The multiplications per part below which a reduction is not split further. Empirical.
const MIN_MULTIPLICATIONS_PER_PART: usize = 1 << 21;

fn should_parallelize(cost: usize) -> bool {
    cost >= MIN_PARALLEL_COST && rayon::current_num_threads() > 1
}

/// Runs a `job` of `cost` value reads on a pool thread if it is large. From outside the pool, each
/// parallel loop would have to suspend and wake the calling thread.
pub(crate) fn run_in_pool<T: Send>(cost: usize, job: impl FnOnce() -> T + Send) -> T {
    if should_parallelize(cost) { rayon::scope(|_| job()) } else { job() }
}

/// Applies `task` to each item and returns the results in order. `cost` is the total in values
/// read.
pub(crate) fn map_parallel<T: Send, U: Send>(
    cost: usize,
    items: impl Iterator<Item = T>,
    task: impl Fn(T) -> U + Sync + Send,
) -> Vec<U> {
    let interruptible_task = |item| {
        interrupt::check();
        task(item)
    };
    if !should_parallelize(cost) {
        return items.map(interruptible_task).collect();
    }
    items.collect::<Vec<_>>().into_par_iter().map(interruptible_task).collect()
}

/// Splits `matrix` into strips of `width` columns, each paired with the index of its first column.
pub(crate) fn split_into_strips(
    matrix: MatMut<'_, f64>,
    width: usize,
) -> impl Iterator<Item = (usize, MatMut<'_, f64>)> {
    let column_count = matrix.ncols();
    let mut remainder = Some(matrix);
    (0..column_count).step_by(width).map_while(move |start| {
        let (strip, rest) = remainder.take()?.split_at_col_mut(width.min(column_count - start));
        remainder = Some(rest);
        Some((start, strip))
    })
}

/// Applies `map` to `part_count` nearly equal parts of `range`, and combines the results with
/// `reduce` in a fixed binary tree. `part_count` is a power of two.
pub(crate) fn map_reduce<T: Send>(
    range: Range<usize>,
    part_count: usize,
    map: &(dyn Fn(Range<usize>) -> T + Sync),
    reduce: &(dyn Fn(T, T) -> T + Sync),
) -> T {
    if part_count == 1 || range.len() <= 2 * CACHE_LINE_LEN {
        interrupt::check();
        return map(range);
    }
    let middle = range.start + (range.len() / 2).next_multiple_of(CACHE_LINE_LEN);
    let left = || map_reduce(range.start..middle, part_count / 2, map, reduce);
    let right = || map_reduce(middle..range.end, part_count / 2, map, reduce);
    let (left, right) =
        if rayon::current_num_threads() > 1 { rayon::join(left, right) } else { (left(), right()) };
    reduce(left, right)
}

/// The part count for [`map_reduce`]: a power of two between 1 and `max_part_count`.
pub(crate) fn choose_part_count(multiplication_count: usize, max_part_count: usize) -> usize {
    1 << (multiplication_count / MIN_MULTIPLICATIONS_PER_PART).min(max_part_count).max(1).ilog2()
}
