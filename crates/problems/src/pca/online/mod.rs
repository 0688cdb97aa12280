//! The streaming estimator. It cuts rows into batches that do not depend on the chunk sizes.

pub(crate) mod sample;
pub(crate) mod sketch;
pub(crate) mod state;

use self::sketch::Sketch;
use self::state::{BatchKind, StreamState, choose_batch_size};
use super::imputation::missing::NanPolicy;
use super::model::PcaModel;
use super::settings::Pca;
use crate::design::MatrixBuf;
use crate::error::require_length;
use crate::linalg::krylov::{EIGEN_MEMORY_REMEDY, KrylovSolver};
use crate::linalg::parallel::run_in_pool;
use crate::memory::require_memory;
use crate::{Error, Matrix, batcher};

/// The peak number of copies of the sketch's eigenvectors during an update.
const EIGENVECTOR_COPY_COUNT: usize = 8;

/// One-pass PCA of a stream, created by [`Pca::online`].
///
/// It stores O(d·k) numbers, one batch of rows and a sample of the earlier rows. A stream that fits in
/// the first batch gives the result of [`Pca::fit`]. The result is bit-identical for all chunk sizes.
///
/// It can be saved with serde, and resumes bit for bit on the same build and processor if the format
/// preserves floats exactly (`serde_json` needs its `float_roundtrip` feature). The record contains the
/// raw rows of the pending batch and of the sample.
#[derive(Clone, Debug)]
pub struct OnlinePca {
    pub(crate) settings: Pca,
    pub(crate) state: StreamState,
    /// The rows that `state` does not include yet: at most one batch.
    pub(crate) pending_rows: MatrixBuf,
}

impl Pca {
    /// An estimator for a stream of rows of length `column_count`.
    ///
    /// # Errors
    /// A setting out of range, more components than columns, or insufficient memory.
    pub fn online(&self, column_count: usize) -> Result<OnlinePca, Error> {
        self.validate(column_count)?;
        let rank = Sketch::choose_rank(self, column_count);
        let sketch_memory =
            column_count.saturating_mul(rank).saturating_mul(EIGENVECTOR_COPY_COUNT);
        // The first check also ensures that the second estimate does not overflow.
        require_memory(sketch_memory, EIGEN_MEMORY_REMEDY)?;
        let search_memory = KrylovSolver::peak_value_count(
            column_count,
            rank.saturating_sub(KrylovSolver::GUARD_VECTOR_COUNT),
        );
        require_memory(sketch_memory + search_memory, EIGEN_MEMORY_REMEDY)?;
        Ok(OnlinePca {
            settings: self.clone(),
            state: StreamState::new(column_count),
            pending_rows: MatrixBuf::new(column_count, false),
        })
    }
}

impl OnlinePca {
    /// Adds any number of dense or sparse rows.
    ///
    /// # Errors
    /// A column count that differs from the stream's, or a value that is not finite or exceeds ±10¹⁰⁰.
    /// Row numbers are relative to `chunk`. After these errors the stream is unchanged.
    pub fn push(&mut self, chunk: Matrix<'_>) -> Result<(), Error> {
        let settings = &self.settings;
        let column_count = self.columns();
        require_length("columns", column_count, chunk.columns())?;
        NanPolicy::from_settings(settings).validate_values(chunk)?;
        let batch_size =
            |state: &StreamState| choose_batch_size(settings, column_count, state.values_per_row);
        let add_batch = |state: &mut StreamState, batch: Matrix<'_>| {
            let is_first = state.row_count == 0;
            // Entering the thread pool once is faster than entering it for each pass.
            let result = run_in_pool(2 * batch.values().len(), || {
                state.add_batch(settings, batch, BatchKind::Full)
            });
            if is_first && result.is_err() {
                *state = StreamState::new(column_count);
            }
            result
        };
        batcher::process_chunk(
            &mut self.pending_rows,
            chunk,
            &mut self.state,
            batch_size,
            add_batch,
        )
    }

    /// The model of the rows so far. The call does not affect later results.
    ///
    /// # Errors
    /// Fewer rows than components.
    pub fn model(&self) -> Result<PcaModel, Error> {
        let pending_rows = self.pending_rows.matrix();
        if self.state.row_count == 0 {
            return self.settings.fit(pending_rows);
        }
        let mut state = self.state.clone();
        if pending_rows.rows() > 0 {
            state.add_batch(&self.settings, pending_rows, BatchKind::Final)?;
        }
        state.build_model(&self.settings)
    }

    /// As [`model`](Self::model), but with min(k, row count) components, so that it succeeds from the
    /// first row on.
    ///
    /// # Errors
    /// The stream has no rows.
    pub fn model_up_to_rank(&self) -> Result<PcaModel, Error> {
        // A batch has at least k rows, so with fewer rows all of them are pending.
        match usize::try_from(self.rows()) {
            Ok(row_count) if (1..self.settings.components).contains(&row_count) => {
                let settings = Pca { components: row_count, ..self.settings.clone() };
                settings.fit(self.pending_rows.matrix())
            }
            _ => self.model(),
        }
    }

    /// The settings of the stream.
    pub fn settings(&self) -> &Pca {
        &self.settings
    }

    /// Sets [`Pca::missing`] for all later rows.
    pub fn allow_missing(&mut self) {
        self.settings.missing = true;
    }

    /// The number of columns.
    pub fn columns(&self) -> usize {
        self.pending_rows.column_count()
    }

    /// The number of rows so far.
    pub fn rows(&self) -> u64 {
        self.state.row_count + self.pending_rows.row_count() as u64
    }
}
