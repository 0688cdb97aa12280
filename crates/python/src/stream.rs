//! A streaming estimator that several Python threads can update and read.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, TryLockError};

use problems::{Error, Matrix};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::sync::MutexExt;

use crate::error::to_exception;
use crate::thread_pool::{run_estimator, run_to_completion};
use crate::workspace::Workspace;

/// A chunk of more stored values takes longer to process than the stream takes to copy.
const MAX_IN_PLACE_VALUE_COUNT: usize = 1 << 22;

/// Copy-on-write state. Readers take a snapshot, so the lock is never held while Python code runs.
pub struct SharedStream<S> {
    state: Mutex<Arc<S>>,
    /// The process that last took the lock.
    process_id: AtomicU32,
}

impl<S: Clone + Send + Sync> SharedStream<S> {
    pub fn new(state: S) -> Self {
        Self { state: Mutex::new(Arc::new(state)), process_id: std::process::id().into() }
    }

    pub fn snapshot(&self, py: Python<'_>) -> PyResult<Arc<S>> {
        Ok(self.lock(py)?.clone())
    }

    /// Applies `push` to all of `chunk` or to none of it. A small chunk is never interrupted, and a
    /// large one updates a copy.
    pub fn update(
        &self,
        py: Python<'_>,
        chunk: Matrix<'_>,
        workspace: Workspace,
        push: impl Fn(&mut S) -> Result<(), Error> + Sync,
    ) -> PyResult<()> {
        if chunk.values().len() <= MAX_IN_PLACE_VALUE_COUNT {
            let state = &mut *self.lock(py)?;
            return run_to_completion(py, || {
                workspace.require().and_then(|()| push(Arc::make_mut(state))).map_err(to_exception)
            });
        }
        loop {
            let original = self.snapshot(py)?;
            let updated = run_estimator(py, workspace, || {
                let mut copy = S::clone(&original);
                push(&mut copy).map(|()| copy)
            })?;
            let mut state = self.lock(py)?;
            // Otherwise another thread added rows in the meantime, which the copy lacks.
            if Arc::ptr_eq(&state, &original) {
                *state = Arc::new(updated);
                return Ok(());
            }
        }
    }

    fn lock(&self, py: Python<'_>) -> PyResult<MutexGuard<'_, Arc<S>>> {
        let process_id = std::process::id();
        if self.process_id.load(Ordering::Relaxed) != process_id {
            // A lock that was held at a fork is never released in the child.
            if let Err(TryLockError::WouldBlock) = self.state.try_lock() {
                return Err(PyRuntimeError::new_err(
                    "the process forked during partial_fit: pass the child a pickled estimator",
                ));
            }
            self.process_id.store(process_id, Ordering::Relaxed);
        }
        Ok(self.state.lock_py_attached(py).unwrap_or_else(PoisonError::into_inner))
    }
}
