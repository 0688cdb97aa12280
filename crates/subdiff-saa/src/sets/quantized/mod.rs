//! A zonotope's generators as 16-bit integers, for approximate support points.
//!
//! A search spends nearly all its time on the products `S = sign(G·U)` and `Gᵀ·S`. One x86
//! instruction multiplies four times as many 16-bit integers as `f64` values. faer has no such
//! product. With AVX-512, on 4096 × 64 generators and 16 directions, this one is 2.7 times as fast
//! as faer's in `f32` and 4.7 times as fast as in `f64` (`cargo bench --bench hausdorff -- '^16 '`).

mod kernel;

use std::array::from_fn;
use std::iter::zip;

use pulp::x86::{V3, V4};
use pulp::{Simd, bytemuck, cast};

use crate::vector::{norm, with_simd};
use kernel::{Kernel, Pair, TILE_ROW_COUNT, Vnni, pair};

/// The number of generators with a common scale. Their signs stay in the first-level cache.
const BLOCK_GENERATOR_COUNT: usize = 256;
/// The length of the longest vector once scaled. A product of two then fits an `i32`.
const FULL_SCALE: f64 = i16::MAX as f64;

#[derive(Clone, Debug)]
struct Block {
    /// The real value of the integer 1.
    quantization_step: f64,
    /// G, and then Gᵀ, padded with zeros and cut into tiles of `TILE_ROW_COUNT` rows.
    by_generator: Vec<[Pair; TILE_ROW_COUNT]>,
    by_coordinate: Vec<[Pair; TILE_ROW_COUNT]>,
}

#[derive(Clone, Debug)]
pub struct Quantized {
    avx2: V3,
    dim: usize,
    blocks: Vec<Block>,
}

/// Adding 1.5·2⁵² leaves the nearest integer in the low bits. Unlike `round`, it vectorises.
fn round_to_i16(value: f64) -> i16 {
    (value + 6_755_399_441_055_744.0).to_bits() as i16
}

impl Block {
    #[inline(always)]
    fn new(generators: &[f64], dim: usize) -> Self {
        let mut quantization_step = 0f64;
        for generator in generators.chunks_exact(dim) {
            quantization_step = quantization_step.max(norm(generator) / FULL_SCALE);
        }
        let factor = if quantization_step.is_normal() { quantization_step.recip() } else { 0.0 };
        let height = (generators.len() / dim).next_multiple_of(TILE_ROW_COUNT);
        let width = dim.next_multiple_of(TILE_ROW_COUNT);
        let pairs = dim.div_ceil(2);
        let mut entries = vec![0; height * width];
        for (row, generator) in zip(entries.chunks_exact_mut(width), generators.chunks_exact(dim)) {
            for (entry, value) in zip(row, generator) {
                *entry = round_to_i16(value * factor);
            }
        }

        let mut by_generator = vec![[0; TILE_ROW_COUNT]; height / TILE_ROW_COUNT * pairs];
        for (i, row) in entries.chunks_exact(width).enumerate() {
            for (column, &adjacent_entries) in zip(
                &mut by_generator[i / TILE_ROW_COUNT * pairs..][..pairs],
                row.as_chunks::<2>().0,
            ) {
                column[i % TILE_ROW_COUNT] = cast(adjacent_entries);
            }
        }
        let mut by_coordinate = vec![[0; TILE_ROW_COUNT]; width / TILE_ROW_COUNT * height / 2];
        for (i, rows) in entries.chunks_exact(2 * width).enumerate() {
            let (first, second) =
                rows.as_chunks::<TILE_ROW_COUNT>().0.split_at(width / TILE_ROW_COUNT);
            for (tile, (first, second)) in zip(first, second).enumerate() {
                by_coordinate[tile * height / 2 + i] = from_fn(|j| pair(first[j], second[j]));
            }
        }
        Self { quantization_step, by_generator, by_coordinate }
    }
}

impl Quantized {
    /// `None` on a processor without AVX2.
    pub fn new(generators: &[f64], dim: usize) -> Option<Self> {
        let avx2 = V3::try_new()?;
        let block = |generators| {
            with_simd(
                #[inline(always)]
                || Block::new(generators, dim),
            )
        };
        let blocks = generators.chunks(BLOCK_GENERATOR_COUNT * dim).map(block).collect();
        Some(Self { avx2, dim, blocks })
    }

    /// Adds about Σ sign(u·gᵢ) gᵢ to the point of each unit direction u.
    pub fn add_support_points(&self, directions: &[f64], points: &mut [f64]) {
        match V4::try_new().zip(Vnni::try_new()) {
            Some(avx512) => self.add_with_kernel(avx512, directions, points),
            None => self.add_with_kernel(self.avx2, directions, points),
        }
    }

    /// Gives each direction one lane of the registers.
    fn add_with_kernel<S: Simd>(
        &self,
        kernel: impl Kernel<S>,
        directions: &[f64],
        points: &mut [f64],
    ) {
        let dim = self.dim;
        let lanes = S::I32_LANES;
        for (directions, points) in
            zip(directions.chunks(lanes * dim), points.chunks_mut(lanes * dim))
        {
            let mut packed = vec![kernel.simd().splat_i32s(0); dim.div_ceil(2)];
            let pairs: &mut [Pair] = bytemuck::cast_slice_mut(&mut packed);
            for (lane, u) in directions.chunks_exact(dim).enumerate() {
                let (coordinate_pairs, remainder) = u.as_chunks::<2>();
                let entry = |u: f64| round_to_i16(u * FULL_SCALE);
                let mut columns = pairs.chunks_exact_mut(lanes);
                for (&[first, second], column) in zip(coordinate_pairs, &mut columns) {
                    column[lane] = pair(entry(first), entry(second));
                }
                zip(remainder, columns)
                    .for_each(|(&last, column)| column[lane] = pair(entry(last), 0));
            }
            let sums = kernel.run(
                #[inline(always)]
                || self.compute_sums(kernel, &packed),
            );
            for (lane, point) in points.chunks_exact_mut(dim).enumerate() {
                zip(point, sums.chunks_exact(lanes)).for_each(|(point, sums)| *point += sums[lane]);
            }
        }
    }

    /// Gᵀ·sign(G·U), by coordinate and then by direction.
    #[inline(always)]
    fn compute_sums<S: Simd>(&self, kernel: impl Kernel<S>, directions: &[S::i32s]) -> Vec<f64> {
        let zero = kernel.simd().splat_i32s(0);
        let mut signs = [[zero; TILE_ROW_COUNT / 2]; BLOCK_GENERATOR_COUNT / TILE_ROW_COUNT];
        let mut block_sums = vec![[zero; TILE_ROW_COUNT]; self.dim.div_ceil(TILE_ROW_COUNT)];
        let mut sums = vec![0.0; self.dim * S::I32_LANES];
        for block in &self.blocks {
            let tiles = block.by_generator.chunks_exact(directions.len());
            let signs = &mut signs[..tiles.len()];
            for (tile, signs) in zip(tiles, &mut *signs) {
                let products = kernel.multiply_tile(tile, directions);
                for (k, signs) in signs.iter_mut().enumerate() {
                    *signs = kernel.sign_pairs(products[2 * k], products[2 * k + 1]);
                }
            }
            let signs = signs.as_flattened();
            for (tile, sums) in zip(block.by_coordinate.chunks_exact(signs.len()), &mut block_sums)
            {
                *sums = kernel.multiply_tile(tile, signs);
            }
            let block_sums: &[i32] = bytemuck::cast_slice(block_sums.as_flattened());
            for (sum, &block_sum) in zip(&mut sums, block_sums) {
                *sum += block.quantization_step * f64::from(block_sum);
            }
        }
        sums
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::vector::normalize;

    #[test]
    fn both_register_widths_give_the_same_bits() {
        let wave = |len: i32| (1..=len).map(|i| f64::from(i * i).sin()).collect::<Vec<_>>();
        let Some(quantized) = Quantized::new(&wave(300 * 11), 11) else { return };
        let mut directions = wave(19 * 11);
        assert!(directions.as_chunks_mut::<11>().0.iter_mut().all(|u| normalize(u)));
        let [mut widest, mut narrow] = [[0.0; 19 * 11]; 2];
        quantized.add_support_points(&directions, &mut widest);
        quantized.add_with_kernel(quantized.avx2, &directions, &mut narrow);
        assert_eq!(widest, narrow);
    }
}
