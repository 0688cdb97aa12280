//! Matrix products on cache-resident blocks of rows.
//!
//! A pass over the data alternates between copying a block and multiplying it. A library product
//! leaves the memory bus idle meanwhile, whereas this one prefetches the next block. With faer's
//! product instead, PCA takes 1.8 times as long on 500,000 × 50, and 1.3 times on 100,000 × 784.

use faer::{Mat, MatMut, MatRef};
use pulp::Simd;

use super::simd::{CacheLevel, axpy, prefetch_line};

/// The `f64` values in a 64-byte cache line, which is a multiple of every SIMD width.
pub(crate) const CACHE_LINE_LEN: usize = 8;
/// The rows per block of a transposing copy, so that source and destination stay in cache.
const COPY_BLOCK_ROWS: usize = 256;

/// A row-major matrix that is aligned to a cache line, and zero-padded to multiples of
/// [`CACHE_LINE_LEN`] in both dimensions.
pub(crate) struct Panel {
    storage: Vec<f64>,
    /// The index of the first aligned value in `storage`.
    offset: usize,
    row_count: usize,
    column_count: usize,
    /// The values from one row to the next.
    stride: usize,
}

impl Panel {
    pub fn zeros(row_count: usize, column_count: usize) -> Self {
        // An odd number of cache lines per row keeps long rows out of each other's cache sets.
        let line_count = column_count.div_ceil(CACHE_LINE_LEN);
        let stride = CACHE_LINE_LEN * if line_count < 8 { line_count } else { line_count | 1 };
        let storage =
            vec![0.0; row_count.next_multiple_of(CACHE_LINE_LEN) * stride + CACHE_LINE_LEN];
        let offset = storage.as_ptr().addr().wrapping_neg() / size_of::<f64>() % CACHE_LINE_LEN;
        Self { storage, offset, row_count, column_count, stride }
    }

    pub fn from_view(view: MatRef<'_, f64>) -> Self {
        let mut panel = Self::zeros(view.nrows(), view.ncols());
        panel.write_rows(0, view);
        panel
    }

    /// Overwrites the rows from `first_row` on.
    pub fn write_rows(&mut self, first_row: usize, rows: MatRef<'_, f64>) {
        copy_in_blocks(rows, self.view_mut().subrows_mut(first_row, rows.nrows()));
    }

    pub fn view(&self) -> MatRef<'_, f64> {
        let Self { row_count, column_count, stride, .. } = *self;
        MatRef::from_row_major_slice_with_stride(
            self.padded_values(),
            row_count,
            column_count,
            stride,
        )
    }

    fn view_mut(&mut self) -> MatMut<'_, f64> {
        let Self { row_count, column_count, stride, .. } = *self;
        MatMut::from_column_major_slice_with_stride_mut(
            self.padded_values_mut(),
            column_count,
            row_count,
            stride,
        )
        .transpose_mut()
    }

    /// Keeps the first `row_count` rows.
    pub fn truncate(&mut self, row_count: usize) {
        let end = row_count * self.stride;
        self.padded_values_mut()[end..].fill(0.0);
        self.row_count = row_count;
    }

    /// The rows, each padded to whole cache lines.
    #[inline(always)]
    pub fn padded_rows(&self) -> impl Iterator<Item = &[f64]> {
        let width = self.column_count.next_multiple_of(CACHE_LINE_LEN);
        self.padded_values()
            .chunks_exact(self.stride)
            .take(self.row_count)
            .map(move |row| &row[..width])
    }

    #[inline(always)]
    pub fn padded_rows_mut(&mut self) -> impl Iterator<Item = &mut [f64]> {
        let Self { row_count, column_count, stride, .. } = *self;
        let width = column_count.next_multiple_of(CACHE_LINE_LEN);
        self.padded_values_mut()
            .chunks_exact_mut(stride)
            .take(row_count)
            .map(move |row| &mut row[..width])
    }

    #[inline(always)]
    fn padded_values(&self) -> &[f64] {
        &self.storage[self.offset..]
            [..self.row_count.next_multiple_of(CACHE_LINE_LEN) * self.stride]
    }

    /// All values in row-major order, including the padding.
    #[inline(always)]
    pub fn padded_values_mut(&mut self) -> &mut [f64] {
        &mut self.storage[self.offset..]
            [..self.row_count.next_multiple_of(CACHE_LINE_LEN) * self.stride]
    }

    /// The padded values in chunks of one cache line, and the [`line_stride`](Self::line_stride).
    #[inline(always)]
    pub fn cache_lines_with_stride(&self) -> (&[[f64; CACHE_LINE_LEN]], usize) {
        (self.padded_values().as_chunks().0, self.line_stride())
    }

    #[inline(always)]
    pub fn cache_lines_mut(&mut self) -> &mut [[f64; CACHE_LINE_LEN]] {
        self.padded_values_mut().as_chunks_mut().0
    }

    /// The cache lines from one row to the next.
    #[inline(always)]
    pub fn line_stride(&self) -> usize {
        self.stride / CACHE_LINE_LEN
    }

    /// The sum of two panels of the same shape.
    pub fn add(mut self, other: Self) -> Self {
        axpy(1.0, other.padded_values(), self.padded_values_mut());
        self
    }
}

/// A column-major copy of a tall matrix.
pub(crate) fn to_column_major(view: MatRef<'_, f64>) -> Mat<f64> {
    let mut matrix = Mat::zeros(view.nrows(), view.ncols());
    copy_in_blocks(view, matrix.as_mut());
    matrix
}

fn copy_in_blocks(source: MatRef<'_, f64>, mut destination: MatMut<'_, f64>) {
    for start in (0..source.nrows()).step_by(COPY_BLOCK_ROWS) {
        let row_count = COPY_BLOCK_ROWS.min(source.nrows() - start);
        destination
            .as_mut()
            .subrows_mut(start, row_count)
            .copy_from(source.subrows(start, row_count));
    }
}

/// The operation that `multiply` performs.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Product {
    /// output = a·b
    Set,
    /// output += aᵀ·b
    AddTransposed,
    /// output += aᵀ·b on and below the diagonal. Entries above it are unspecified.
    AddTransposedLower,
}

/// Computes `product` into `output`, and meanwhile prefetches `next_block`.
#[pulp::with_simd(multiply = pulp::Arch::new())]
#[inline(always)]
pub(crate) fn multiply_with<S: Simd>(
    simd: S,
    product: Product,
    output: &mut Panel,
    a: &Panel,
    b: &Panel,
    next_block: &[f64],
) {
    // A tile of up to three vectors per row must fit in the registers.
    if S::REGISTER_COUNT >= 32 {
        multiply_in_tiles::<S, 8>(simd, product, output, a, b, next_block);
    } else {
        multiply_in_tiles::<S, 4>(simd, product, output, a, b, next_block);
    }
}

#[inline(always)]
fn multiply_in_tiles<S: Simd, const ROWS: usize>(
    simd: S,
    product: Product,
    output: &mut Panel,
    a: &Panel,
    b: &Panel,
    next_block: &[f64],
) {
    let Panel { row_count, column_count, .. } = *output;
    let vector_count = |row: usize| match product {
        Product::AddTransposedLower => column_count.min(row + ROWS).div_ceil(S::F64_LANES),
        _ => column_count.div_ceil(S::F64_LANES),
    };
    let tile_count: usize =
        (0..row_count).step_by(ROWS).map(|row| vector_count(row).div_ceil(3)).sum();
    let cursor = &mut PrefetchCursor::new(next_block, tile_count * b.row_count);
    for row in (0..row_count).step_by(ROWS) {
        for vector in (0..vector_count(row)).step_by(3) {
            let corner = (row, vector * S::F64_LANES);
            // The last four rows or fewer need only a tile of height 4.
            match (row_count - row <= 4, vector_count(row) - vector) {
                (true, 1) => compute_tile::<S, 4, 1>(simd, product, output, corner, a, b, cursor),
                (true, 2) => compute_tile::<S, 4, 2>(simd, product, output, corner, a, b, cursor),
                (true, _) => compute_tile::<S, 4, 3>(simd, product, output, corner, a, b, cursor),
                (false, 1) => {
                    compute_tile::<S, ROWS, 1>(simd, product, output, corner, a, b, cursor)
                }
                (false, 2) => {
                    compute_tile::<S, ROWS, 2>(simd, product, output, corner, a, b, cursor)
                }
                (false, _) => {
                    compute_tile::<S, ROWS, 3>(simd, product, output, corner, a, b, cursor)
                }
            }
        }
    }
}

/// Computes in registers the `ROWS` × `VECTORS` tile of the product whose top left is (row,
/// column).
#[inline(always)]
fn compute_tile<S: Simd, const ROWS: usize, const VECTORS: usize>(
    simd: S,
    product: Product,
    output: &mut Panel,
    (row, column): (usize, usize),
    a: &Panel,
    b: &Panel,
    cursor: &mut PrefetchCursor,
) {
    let columns = column..column + VECTORS * S::F64_LANES;
    let mut sums = [[simd.splat_f64s(0.0); VECTORS]; ROWS];
    let depth = b.row_count;
    let a_values = a.padded_values();
    let b_rows = b.padded_values().chunks_exact(b.stride);
    if product == Product::Set {
        let a_rows: [_; ROWS] = std::array::from_fn(|i| &a_values[(row + i) * a.stride..][..depth]);
        for (k, b_row) in (0..depth).zip(b_rows) {
            cursor.prefetch_next();
            add_outer_product(simd, &mut sums, |i| a_rows[i][k], &b_row[columns.clone()]);
        }
    } else {
        for (a_row, b_row) in a_values.chunks_exact(a.stride).zip(b_rows).take(depth) {
            cursor.prefetch_next();
            let a_row = &a_row[row..row + ROWS];
            add_outer_product(simd, &mut sums, |i| a_row[i], &b_row[columns.clone()]);
        }
    }
    let stride = output.stride;
    let output = &mut output.padded_values_mut()[row * stride..];
    for (i, sums) in sums.into_iter().enumerate() {
        let output = S::as_mut_simd_f64s(&mut output[i * stride..][columns.clone()]).0;
        for v in 0..VECTORS {
            output[v] =
                if product == Product::Set { sums[v] } else { simd.add_f64s(output[v], sums[v]) };
        }
    }
}

/// `sums[i] += left(i)·right` for each row i of the tile.
#[inline(always)]
fn add_outer_product<S: Simd, const ROWS: usize, const VECTORS: usize>(
    simd: S,
    sums: &mut [[S::f64s; VECTORS]; ROWS],
    left: impl Fn(usize) -> f64,
    right: &[f64],
) {
    let right = S::as_simd_f64s(right).0;
    for (i, sums) in sums.iter_mut().enumerate() {
        let factor = simd.splat_f64s(left(i));
        for v in 0..VECTORS {
            sums[v] = simd.mul_add_e_f64s(factor, right[v], sums[v]);
        }
    }
}

/// Distributes the prefetching of a slice evenly over a known number of calls, at no more than one
/// cache line per call.
struct PrefetchCursor {
    address: *const i8,
    bytes_per_call: usize,
}

impl PrefetchCursor {
    #[inline(always)]
    fn new(values: &[f64], call_count: usize) -> Self {
        let bytes_per_call = size_of_val(values).div_ceil(call_count.max(1));
        Self {
            address: values.as_ptr().cast(),
            bytes_per_call: bytes_per_call.min(size_of::<[f64; CACHE_LINE_LEN]>()),
        }
    }

    #[inline(always)]
    fn prefetch_next(&mut self) {
        prefetch_line(self.address, CacheLevel::L2);
        self.address = self.address.wrapping_add(self.bytes_per_call);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The entries are integers, so every summation order gives the same result.
    fn assert_products_match_faer<S: Simd>(simd: S) {
        let build_matrix =
            |height, width| Mat::from_fn(height, width, |i, j| ((7 * i + j * j) % 11) as f64);
        for (row_count, column_count, width) in [(1, 1, 1), (13, 30, 5), (8, 67, 26)] {
            let z = build_matrix(row_count, column_count);
            let w = build_matrix(column_count, width);
            let [z_panel, w_panel] = [&z, &w].map(|matrix| Panel::from_view(matrix.as_ref()));
            let mut scores = Panel::zeros(row_count, width);
            let mut sum = Panel::zeros(column_count, width);
            multiply_with(simd, Product::Set, &mut scores, &z_panel, &w_panel, &[]);
            multiply_with(simd, Product::AddTransposed, &mut sum, &z_panel, &scores, &[]);
            assert_eq!(sum.view().to_owned(), z.transpose() * (&z * w));

            let mut gram = Panel::zeros(column_count, column_count);
            multiply_with(simd, Product::AddTransposedLower, &mut gram, &z_panel, &z_panel, &[]);
            let expected = z.transpose() * &z;
            for i in 0..column_count {
                (0..=i).for_each(|j| assert_eq!(gram.view()[(i, j)], expected[(i, j)]));
            }
        }
    }

    #[test]
    fn scalar_and_avx2_products_match_faer() {
        assert_products_match_faer(pulp::Scalar::new());
        #[cfg(target_arch = "x86_64")]
        pulp::x86::V3::try_new().into_iter().for_each(assert_products_match_faer);
    }
}
