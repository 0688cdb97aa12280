//! Column-wise traversal of a row-major matrix.

use super::buffer::MatrixBuf;
use super::matrix::Matrix;
use crate::linalg::panel::CACHE_LINE_LEN;
use crate::linalg::parallel::map_parallel;

/// The cost of a column statistic per stored value, in value reads: selection takes several passes.
const COST_PER_VALUE: usize = 8;

/// Applies `statistic(values, row_indices)` to a copy of the stored values of each column, in
/// parallel. `row_indices` is `None` for a dense matrix, whose columns have one value per row.
pub(crate) fn map_columns<T: Send>(
    x: Matrix<'_>,
    statistic: impl Fn(Vec<f64>, Option<&[u32]>) -> T + Sync,
) -> Vec<T> {
    let cost = COST_PER_VALUE * x.values().len();
    if x.is_sparse() {
        let transpose = MatrixBuf::from_transpose(x);
        return map_parallel(cost, transpose.matrix().iter(), |column| {
            statistic(column.values.to_vec(), column.indices)
        });
    }
    // Adjacent columns share cache lines, so one pass copies a group of them: at most a quarter of
    // a narrow matrix, which bounds the memory and leaves work for other threads.
    let group_width = x.columns().div_ceil(4).min(CACHE_LINE_LEN);
    let groups = map_parallel(cost, (0..x.columns()).step_by(group_width), |first_column| {
        let mut columns = vec![vec![0.0; x.rows()]; group_width.min(x.columns() - first_column)];
        for (i, row) in x.dense_rows().enumerate() {
            columns.iter_mut().zip(&row[first_column..]).for_each(|(column, &x)| column[i] = x);
        }
        Vec::from_iter(columns.into_iter().map(|values| statistic(values, None)))
    });
    groups.into_iter().flatten().collect()
}
