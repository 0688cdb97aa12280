//! Owned copies of selected rows or columns of a design. They store the scaled values.

use super::buffer::MatrixBuf;
use super::layout::MatrixCow;
use super::scaled::Design;
use super::simd_rows::MAX_PREFETCHED_ROW_LEN;
use crate::linalg::panel::CACHE_LINE_LEN;
use crate::linalg::parallel::map_parallel;
use crate::linalg::simd::{prefetch, vectorized};

/// The distance at which gathered rows are prefetched, in rows. Empirical.
const PREFETCH_DISTANCE: usize = 12;

/// A selected dense column, whose value in a raw row x is (x\[source_index\] − center)·factor +
/// offset.
struct ColumnTransform {
    source_index: usize,
    center: f64,
    factor: f64,
    offset: f64,
}

impl Design<'_> {
    pub fn select_rows(&self, row_indices: &[usize]) -> Design<'static> {
        if self.is_sparse() {
            return Self::from_buffer(MatrixBuf::select_rows(self.raw_matrix(), row_indices));
        }
        let column_count = self.column_count();
        let rows_per_block = self.rows_per_block();
        let mut values = vec![0.0; row_indices.len() * column_count];
        let cost = 2 * values.len();
        let blocks = row_indices
            .chunks(rows_per_block)
            .zip(values.chunks_mut(rows_per_block * column_count));
        map_parallel(cost, blocks, |(row_indices, values)| {
            vectorized(
                #[inline(always)]
                || {
                    for (k, output) in values.chunks_exact_mut(column_count).enumerate() {
                        self.prefetch_later_row(row_indices, k);
                        self.write_row(row_indices[k], 1.0, output);
                    }
                },
            );
        });
        Self::from_buffer(MatrixBuf::from_row_major(values, column_count))
    }

    /// A design for which [`matrix`](Self::matrix) is `Some`: a view of this one, or a scaled copy.
    pub fn materialize(&self) -> Design<'_> {
        match self.matrix() {
            Some(x) => Design::unscaled(x),
            None => self.select_rows(&Vec::from_iter(0..self.row_count())),
        }
    }

    /// Prefetches the dense row `row_indices[k + PREFETCH_DISTANCE]`, if there is one.
    #[inline(always)]
    pub(super) fn prefetch_later_row(&self, row_indices: &[usize], k: usize) {
        if let Some(&i) = row_indices.get(k + PREFETCH_DISTANCE) {
            let x = self.raw_matrix();
            prefetch(x.values(), i * x.columns(), x.columns().min(MAX_PREFETCHED_ROW_LEN));
        }
    }

    /// `column_indices` must be ascending and not empty. A sparse subset becomes dense if that is
    /// faster.
    pub fn select_columns(&self, column_indices: &[usize]) -> Design<'static> {
        match self.is_sparse() {
            true => self.select_sparse_columns(column_indices),
            false => self.select_dense_columns(column_indices),
        }
    }

    fn select_sparse_columns(&self, column_indices: &[usize]) -> Design<'static> {
        let x = self.raw_matrix();
        // No column has this index, and the table is half the size of one of `Option<u32>`.
        const EXCLUDED: u32 = u32::MAX;
        let mut new_indices = vec![EXCLUDED; x.columns()];
        (0..).zip(column_indices).for_each(|(new_index, &j)| new_indices[j] = new_index);
        let mut copy = MatrixBuf::new(column_indices.len(), true);
        for row in x.iter() {
            row.for_each(|j, value| {
                if new_indices[j] != EXCLUDED {
                    copy.push_entry(new_indices[j] as usize, value);
                }
            });
            copy.end_row();
        }
        Design::new(MatrixCow::Owned(copy).into_best_layout(), None)
    }

    fn select_dense_columns(&self, column_indices: &[usize]) -> Design<'static> {
        let x = self.raw_matrix();
        let width = column_indices.len();
        let transforms = Vec::from_iter(column_indices.iter().map(|&j| {
            let identity =
                ColumnTransform { source_index: j, center: 0.0, factor: 1.0, offset: 0.0 };
            match &self.scaling {
                None => identity,
                Some(scaling) if j == x.columns() => {
                    let offset = scaling.intercept.unwrap_or(0.0);
                    ColumnTransform { source_index: 0, factor: 0.0, offset, ..identity }
                }
                Some(scaling) => ColumnTransform {
                    center: scaling.center[j],
                    factor: scaling.factor[j],
                    ..identity
                },
            }
        }));
        let prefetch_offset = (PREFETCH_DISTANCE * CACHE_LINE_LEN / width + 1) * x.columns();
        let mut values = vec![0.0; self.row_count() * width];
        let blocks = self.row_blocks().zip(values.chunks_mut(self.rows_per_block() * width));
        self.map_parallel(blocks, |(rows, values)| {
            for (row, output) in x.slice_rows(rows).dense_rows().zip(values.chunks_mut(width)) {
                for (value, transform) in output.iter_mut().zip(&transforms) {
                    let ColumnTransform { source_index, center, factor, offset } = *transform;
                    prefetch(row, source_index + prefetch_offset, 1);
                    *value = (row[source_index] - center) * factor + offset;
                }
            }
        });
        Self::from_buffer(MatrixBuf::from_row_major(values, width))
    }

    /// Multiplies column j by `factors[j]`, in place if the design owns its scaled values.
    pub fn scale_columns(self, factors: &[f64]) -> Design<'static> {
        match self.storage {
            MatrixCow::Owned(mut buffer) if self.scaling.is_none() => {
                buffer.scale_columns(factors);
                Self::from_buffer(buffer)
            }
            _ => self.select_rows(&Vec::from_iter(0..self.row_count())).scale_columns(factors),
        }
    }

    /// The design whose columns are the rows at `row_indices`, which must not be empty.
    pub fn transpose_rows(&self, row_indices: &[usize]) -> Design<'static> {
        let width = row_indices.len();
        let Some(x) = self.matrix() else {
            return self.select_rows(row_indices).transpose_rows(&Vec::from_iter(0..width));
        };
        if x.is_sparse() {
            return Self::from_buffer(MatrixBuf::from_transpose(
                MatrixBuf::select_rows(x, row_indices).matrix(),
            ));
        }
        let mut values = vec![0.0; x.columns() * width];
        // Each group of source rows fills one cache line of every output row.
        for (group_index, group) in row_indices.chunks(CACHE_LINE_LEN).enumerate() {
            let rows: [_; CACHE_LINE_LEN] =
                std::array::from_fn(|k| x.dense_row(group[k.min(group.len() - 1)]));
            for (j, output) in values.chunks_exact_mut(width).enumerate() {
                output[CACHE_LINE_LEN * group_index..]
                    .iter_mut()
                    .zip(&rows)
                    .for_each(|(value, row)| *value = row[j]);
            }
        }
        Self::from_buffer(MatrixBuf::from_row_major(values, width))
    }
}
