//! Vector kernels with run-time selection of the instruction set.
//!
//! A function that takes a [`Simd`] token inlines into a caller that has already selected one with
//! `#[pulp::with_simd]`. The others select it themselves.

use pulp::Simd;

/// The values that [`collect_matches`] tests per call, so that an index fits in a `u8`.
pub(crate) const MATCH_BLOCK_LEN: usize = 256;
/// The terms that [`fold_over`] buffers at a time: 1 KiB, which stays in the L1 cache.
const FOLD_BUFFER_LEN: usize = 128;

/// a·b, with four accumulators to hide the latency of the multiply-add.
#[inline(always)]
pub(crate) fn dot_simd<S: Simd>(simd: S, a: &[f64], b: &[f64]) -> f64 {
    let ((a, a_tail), (b, b_tail)) = (S::as_simd_f64s(a), S::as_simd_f64s(b));
    let mut sums = [simd.splat_f64s(0.0); 4];
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<4>(), b.as_chunks::<4>());
    for (a, b) in a.iter().zip(b) {
        for k in 0..4 {
            sums[k] = simd.mul_add_e_f64s(a[k], b[k], sums[k]);
        }
    }
    for (a, b) in a_rest.iter().zip(b_rest) {
        sums[0] = simd.mul_add_e_f64s(*a, *b, sums[0]);
    }
    // pulp's partial loads call a function pointer, which costs more than a scalar tail.
    let tail: f64 = a_tail.iter().zip(b_tail).map(|(a, b)| a * b).sum();
    tail + simd.reduce_sum_f64s(
        simd.add_f64s(simd.add_f64s(sums[0], sums[1]), simd.add_f64s(sums[2], sums[3])),
    )
}

/// sum += factor·x
#[inline(always)]
pub(crate) fn axpy_simd<S: Simd>(simd: S, factor: f64, x: &[f64], sum: &mut [f64]) {
    let ((x, x_tail), (sum, sum_tail)) = (S::as_simd_f64s(x), S::as_mut_simd_f64s(sum));
    let factors = simd.splat_f64s(factor);
    for (x, sum) in x.iter().zip(sum) {
        *sum = simd.mul_add_e_f64s(factors, *x, *sum);
    }
    for (x, sum) in x_tail.iter().zip(sum_tail) {
        *sum += factor * x;
    }
}

#[pulp::with_simd(dot = pulp::Arch::new())]
#[inline(always)]
pub(crate) fn dot_with<S: Simd>(simd: S, a: &[f64], b: &[f64]) -> f64 {
    dot_simd(simd, a, b)
}

#[pulp::with_simd(axpy = pulp::Arch::new())]
#[inline(always)]
pub(crate) fn axpy_with<S: Simd>(simd: S, factor: f64, x: &[f64], sum: &mut [f64]) {
    axpy_simd(simd, factor, x, sum);
}

/// The horizontal sum of each of eight vectors. Merging them pairwise takes half the operations of
/// eight separate reductions, and leaves the results in vector registers.
#[inline(always)]
pub(crate) fn sum_lanes<S: Simd>(simd: S, mut vectors: [S::f64s; 8]) -> [f64; 8] {
    /// Row k holds bit k of each lane's index.
    const LANE_INDEX_BITS: [[f64; 8]; 3] = [
        [0., 1., 0., 1., 0., 1., 0., 1.],
        [0., 0., 1., 1., 0., 0., 1., 1.],
        [0., 0., 0., 0., 1., 1., 1., 1.],
    ];
    for (stage, bits) in LANE_INDEX_BITS.iter().enumerate().take(S::F64_LANES.ilog2() as usize) {
        let is_second = simd.equal_f64s(S::as_simd_f64s(bits).0[0], simd.splat_f64s(1.0));
        for k in 0..4 >> stage {
            let first = vectors[2 * k];
            let second = vectors[2 * k + 1];
            let to_rotate = simd.select_f64s(is_second, first, second);
            let in_place = simd.select_f64s(is_second, second, first);
            vectors[k] = simd.add_f64s(in_place, simd.rotate_right_f64s(to_rotate, 1 << stage));
        }
    }
    let mut sums = [0.0; 8];
    S::as_mut_simd_f64s(&mut sums).0.copy_from_slice(&vectors[..8 / S::F64_LANES]);
    sums
}

/// The index of the first NaN or infinity.
pub(crate) fn find_non_finite(values: &[f64]) -> Option<usize> {
    // A finite sum of squares proves all values finite in one vectorized pass.
    if dot(values, values).is_finite() { None } else { values.iter().position(|v| !v.is_finite()) }
}

/// [`f64::clamp`] as two instructions: it does not check the bounds, and maps NaN to `lower`.
#[inline(always)]
pub(crate) fn clamp(value: f64, lower: f64, upper: f64) -> f64 {
    let value = if value > lower { value } else { lower };
    if value < upper { value } else { upper }
}

/// The minimizer of threshold·|x| + (x − value)²/2.
#[inline(always)]
pub(crate) fn soft_threshold(value: f64, threshold: f64) -> f64 {
    value - clamp(value, -threshold, threshold)
}

/// Runs `kernel` compiled for the widest available vectors. It must be `#[inline(always)]`.
#[inline(always)]
pub(crate) fn vectorized<T>(kernel: impl FnOnce() -> T) -> T {
    pulp::Arch::new().dispatch(kernel)
}

/// Σ_i `term([slices[0][i], slices[1][i], ..])`, over the length of the first slice.
#[inline(always)]
pub(crate) fn sum_over<const K: usize>(slices: [&[f64]; K], term: impl Fn([f64; K]) -> f64) -> f64 {
    fold_over(slices, term, |a, b| a + b)
}

/// The maximum of 0 and the terms of [`sum_over`].
#[inline(always)]
pub(crate) fn max_over<const K: usize>(slices: [&[f64]; K], term: impl Fn([f64; K]) -> f64) -> f64 {
    fold_over(slices, term, |a, b| if b > a { b } else { a })
}

/// max_i |values_i|, or 0 for an empty slice.
pub(crate) fn max_abs(values: &[f64]) -> f64 {
    max_over([values], |[value]| value.abs())
}

/// The compiler may not reorder a floating-point reduction. So one vectorized loop writes the terms
/// to a buffer, and another reduces them in eight lanes, in the same order on every processor.
#[inline(always)]
fn fold_over<const K: usize>(
    slices: [&[f64]; K],
    term: impl Fn([f64; K]) -> f64,
    reduce: impl Fn(f64, f64) -> f64,
) -> f64 {
    vectorized(
        #[inline(always)]
        move || {
            let length = slices[0].len();
            let mut buffer = [0.0; FOLD_BUFFER_LEN];
            let mut lanes = [0.0; 8];
            for start in (0..length).step_by(FOLD_BUFFER_LEN) {
                let terms = &mut buffer[..FOLD_BUFFER_LEN.min(length - start)];
                let mut blocks = slices;
                blocks.iter_mut().for_each(|block| *block = &block[start..][..terms.len()]);
                for (i, output) in terms.iter_mut().enumerate() {
                    let mut arguments = [0.0; K];
                    arguments.iter_mut().zip(&blocks).for_each(|(value, block)| *value = block[i]);
                    *output = term(arguments);
                }
                let (chunks, tail) = terms.as_chunks::<8>();
                for chunk in chunks {
                    lanes
                        .iter_mut()
                        .zip(chunk)
                        .for_each(|(lane, &term)| *lane = reduce(*lane, term));
                }
                lanes[0] = tail.iter().copied().fold(lanes[0], &reduce);
            }
            lanes.into_iter().fold(0.0, reduce)
        },
    )
}

/// Calls `visit` with the index of each value that satisfies `predicate`, in ascending order.
#[inline(always)]
pub(crate) fn for_each_match<T: Copy>(
    values: &[T],
    predicate: impl Fn(T) -> bool,
    mut visit: impl FnMut(usize),
) {
    for (block_index, block) in values.chunks(MATCH_BLOCK_LEN).enumerate() {
        let (indices, match_count) = vectorized(
            #[inline(always)]
            || collect_matches(block, &predicate),
        );
        let start = MATCH_BLOCK_LEN * block_index;
        indices[..match_count].iter().for_each(|&k| visit(start + usize::from(k)));
    }
}

/// The indices of the values that satisfy `predicate`, and their number, for at most
/// [`MATCH_BLOCK_LEN`] values. The tests fill bit masks, so they vectorize and do not branch.
#[inline(always)]
pub(crate) fn collect_matches<T: Copy>(
    values: &[T],
    predicate: impl Fn(T) -> bool,
) -> ([u8; MATCH_BLOCK_LEN], usize) {
    let mut indices = [0; MATCH_BLOCK_LEN];
    let mut match_count = 0;
    for (word_index, values) in values.chunks(64).enumerate() {
        let mut mask = values
            .iter()
            .enumerate()
            .fold(0, |mask, (i, &value)| mask | u64::from(predicate(value)) << i);
        while mask != 0 {
            // The modulus removes the bounds check.
            indices[match_count % MATCH_BLOCK_LEN] =
                (64 * word_index as u32 + mask.trailing_zeros()) as u8;
            match_count += 1;
            mask &= mask - 1;
        }
    }
    (indices, match_count)
}

/// The cache that a prefetch fills.
#[derive(Clone, Copy)]
pub(crate) enum CacheLevel {
    L1,
    L2,
}

/// Prefetches `count` values from `values[start]` on into the L1 cache. They may lie outside the
/// slice.
#[inline(always)]
pub(crate) fn prefetch(values: &[f64], start: usize, count: usize) {
    for line in 0..count.div_ceil(8) {
        prefetch_line(values.as_ptr().wrapping_add(start + 8 * line).cast(), CacheLevel::L1);
    }
}

/// Prefetches the cache line at `address`, which need not be valid. It does nothing except on
/// x86-64.
#[inline(always)]
pub(crate) fn prefetch_line(address: *const i8, level: CacheLevel) {
    cfg_select! {
        target_arch = "x86_64" => {
            use std::arch::x86_64::{_MM_HINT_T0, _MM_HINT_T1};
            match (pulp::core_arch::x86::Sse::try_new(), level) {
                (Some(sse), CacheLevel::L1) => sse._mm_prefetch::<_MM_HINT_T0>(address),
                (Some(sse), CacheLevel::L2) => sse._mm_prefetch::<_MM_HINT_T1>(address),
                (None, _) => {}
            }
        }
        _ => {
            let _ = (address, level);
        }
    }
}

/// Vectorized elementwise assignment: `assign!(c, |a, b| a + b)` sets `c[k] = a[k] + b[k]`. Each
/// parameter name must be a slice in scope.
macro_rules! assign {
    ($output:expr, |$($name:ident),*| $value:expr) => {{
        let output: &mut [f64] = &mut $output;
        $(let $name: &[f64] = &$name[..output.len()];)*
        $crate::linalg::simd::vectorized(#[inline(always)] || for k in 0..output.len() {
            $(let $name = $name[k];)*
            output[k] = $value;
        });
    }};
}

pub(crate) use assign;
