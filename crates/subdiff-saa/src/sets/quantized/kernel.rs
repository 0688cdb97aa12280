//! Products of 16-bit matrices, in AVX2 and in AVX-512.

use std::iter::zip;

use pulp::x86::{V3, V4};
use pulp::{Simd, cast};

/// The number of rows of a product that are stored and summed together.
pub const TILE_ROW_COUNT: usize = 16;

/// Two neighbouring 16-bit entries along the axis that a product sums over.
pub type Pair = i32;

pub fn pair(first: i16, second: i16) -> Pair {
    i32::from(first as u16) | i32::from(second) << 16
}

pub trait Kernel<S: Simd>: Copy {
    fn simd(self) -> S;

    /// Runs `job`, which must be inlined, with this instruction set enabled.
    fn run<T>(self, job: impl FnOnce() -> T) -> T;

    /// Adds the dot product of the two pairs in each lane to its sum.
    fn add_dots(self, sums: S::i32s, a: S::i32s, b: S::i32s) -> S::i32s;

    /// A tile of rows times a matrix with one column in each lane.
    #[inline(always)]
    fn multiply_tile(
        self,
        tile: &[[Pair; TILE_ROW_COUNT]],
        matrix: &[S::i32s],
    ) -> [S::i32s; TILE_ROW_COUNT] {
        let mut sums = [self.simd().splat_i32s(0); TILE_ROW_COUNT];
        // Only as many sums at once as stay in registers.
        let rows = TILE_ROW_COUNT.min(S::REGISTER_COUNT / 2);
        for part in 0..TILE_ROW_COUNT / rows {
            for (left, &right) in zip(tile, matrix) {
                for row in part * rows..(part + 1) * rows {
                    sums[row] = self.add_dots(sums[row], right, self.simd().splat_i32s(left[row]));
                }
            }
        }
        sums
    }

    /// The pair of the signs of `first` and `second` in each lane.
    #[inline(always)]
    fn sign_pairs(self, first: S::i32s, second: S::i32s) -> S::i32s {
        let simd = self.simd();
        let zero = simd.splat_i32s(0);
        let [low, high] = [simd.less_than_i32s(first, zero), simd.less_than_i32s(second, zero)];
        simd.add_i32s(
            simd.select_i32s(low, simd.splat_i32s(pair(-1, 0)), simd.splat_i32s(pair(1, 0))),
            simd.select_i32s(high, simd.splat_i32s(pair(0, -1)), simd.splat_i32s(pair(0, 1))),
        )
    }
}

impl Kernel<V3> for V3 {
    #[inline(always)]
    fn simd(self) -> V3 {
        self
    }

    fn run<T>(self, job: impl FnOnce() -> T) -> T {
        self.vectorize(job)
    }

    #[inline(always)]
    fn add_dots(self, sums: pulp::i32x8, a: pulp::i32x8, b: pulp::i32x8) -> pulp::i32x8 {
        self.add_i32s(sums, self.multiply_wrapping_add_adjacent_i16x16(cast(a), cast(b)))
    }
}

pulp::simd_type!({
    /// AVX-512 with VNNI, under which the compiler fuses the product and the sum of `add_dots`.
    pub struct Vnni {
        pub avx512f: f!("avx512f"),
        pub avx512bw: f!("avx512bw"),
        pub avx512dq: f!("avx512dq"),
        pub avx512vl: f!("avx512vl"),
        pub avx512vnni: f!("avx512vnni"),
    }
});

impl Kernel<V4> for (V4, Vnni) {
    #[inline(always)]
    fn simd(self) -> V4 {
        self.0
    }

    fn run<T>(self, job: impl FnOnce() -> T) -> T {
        self.1.vectorize(job)
    }

    #[inline(always)]
    fn add_dots(self, sums: pulp::i32x16, a: pulp::i32x16, b: pulp::i32x16) -> pulp::i32x16 {
        self.0.add_i32s(sums, self.0.multiply_wrapping_add_adjacent_i16x32(cast(a), cast(b)))
    }
}
