//! Arithmetic on slices. It is inlined, so that it is compiled for its caller's instruction set.

use std::iter::zip;

/// Runs `job`, an `#[inline(always)]` closure, with the widest SIMD that the processor has.
// The bound makes the closure a plain `FnOnce`. Any other kind is called through a shim, which may
// not be inlined and then runs without SIMD.
#[inline(always)]
pub fn with_simd<T>(job: impl FnOnce() -> T) -> T {
    pulp::Arch::new().dispatch(job)
}

#[inline(always)]
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    // Independent sums let the compiler vectorise.
    let (a_chunks, a_remainder) = a.as_chunks::<8>();
    let (b_chunks, b_remainder) = b.as_chunks::<8>();
    let remainder = zip(a_remainder, b_remainder).map(|(a, b)| a * b).sum();
    if a_chunks.is_empty() {
        return remainder;
    }
    let mut sums = [0.0; 8];
    for (a, b) in zip(a_chunks, b_chunks) {
        for lane in 0..8 {
            sums[lane] += a[lane] * b[lane];
        }
    }
    let [s0, s1, s2, s3, s4, s5, s6, s7] = sums;
    ((s0 + s4) + (s2 + s6)) + ((s1 + s5) + (s3 + s7)) + remainder
}

/// The Euclidean norm, without overflow or underflow.
#[inline(always)]
pub fn norm(a: &[f64]) -> f64 {
    match dot(a, a) {
        square @ 1e-280..1e280 => square.sqrt(),
        _ => faer::ColRef::from_slice(a).norm_l2(),
    }
}

/// Scales `a` to length 1. Returns false, and leaves `a` unchanged, if its norm is 0 or subnormal.
#[inline(always)]
pub fn normalize(a: &mut [f64]) -> bool {
    let length = norm(a);
    if length.is_normal() {
        scale(a, length.recip());
    }
    length.is_normal()
}

#[inline(always)]
pub fn scale(a: &mut [f64], factor: f64) {
    a.iter_mut().for_each(|a| *a *= factor);
}

#[inline(always)]
pub fn add_scaled(a: &mut [f64], factor: f64, b: &[f64]) {
    zip(a, b).for_each(|(a, b)| *a += factor * b);
}
