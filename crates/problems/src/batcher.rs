//! Cuts chunks of any length into batches whose boundaries do not depend on the chunking.

use std::ops::Range;

use crate::Matrix;
use crate::design::MatrixBuf;

/// An owned buffer for the rows of an incomplete batch.
pub(crate) trait BatchBuffer {
    /// A borrowed range of rows.
    type View<'a>: Copy;

    fn count_rows(rows: Self::View<'_>) -> usize;
    fn slice_rows(rows: Self::View<'_>, range: Range<usize>) -> Self::View<'_>;
    fn as_view(&self) -> Self::View<'_>;
    fn extend(&mut self, rows: Self::View<'_>);
    fn clear(&mut self);

    fn len(&self) -> usize {
        Self::count_rows(self.as_view())
    }
}

/// Appends `chunk` to the `pending` rows, and calls `process_batch` on each batch that is complete.
///
/// A complete batch is processed only once a further row has arrived, so that a stream of exactly one
/// batch can still be fitted in memory. A batch that lies within the chunk is not copied.
pub(crate) fn process_chunk<P: BatchBuffer, S, E>(
    pending: &mut P,
    chunk: P::View<'_>,
    state: &mut S,
    next_batch_size: impl Fn(&S) -> usize,
    mut process_batch: impl FnMut(&mut S, P::View<'_>) -> Result<(), E>,
) -> Result<(), E> {
    let chunk_length = P::count_rows(chunk);
    let mut start = 0;
    while start < chunk_length {
        let pending_count = pending.len();
        let batch_size = next_batch_size(state);
        let end = chunk_length.min(start + batch_size.saturating_sub(pending_count));
        if pending_count >= batch_size {
            process_batch(state, pending.as_view())?;
            pending.clear();
        } else if pending_count == 0 && end < chunk_length {
            process_batch(state, P::slice_rows(chunk, start..end))?;
        } else {
            pending.extend(P::slice_rows(chunk, start..end));
        }
        start = end;
    }
    Ok(())
}

impl BatchBuffer for MatrixBuf {
    type View<'a> = Matrix<'a>;

    fn count_rows(rows: Matrix<'_>) -> usize {
        rows.rows()
    }

    fn slice_rows(rows: Self::View<'_>, range: Range<usize>) -> Self::View<'_> {
        rows.slice_rows(range)
    }

    fn as_view(&self) -> Matrix<'_> {
        self.matrix()
    }

    fn extend(&mut self, rows: Matrix<'_>) {
        MatrixBuf::extend(self, rows);
    }

    fn clear(&mut self) {
        MatrixBuf::clear(self);
    }
}
