//! Runs jobs without the GIL, while the calling thread polls for signals.
//!
//! Each running job has its own pool, so that interrupting it affects no other job. Rayon's global
//! pool is never used, because a forked child would wait forever for its threads.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use pyo3::exceptions::{PyMemoryError, PyRuntimeError};
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::error::{catch_unwind, to_exception};
use crate::workspace::Workspace;

/// Short enough that Ctrl-C appears immediate, and long enough that taking the GIL costs nothing.
const SIGNAL_POLL_INTERVAL: Duration = Duration::from_millis(50);
/// The stack size of a main thread, since Python callbacks run on the pool's threads.
const STACK_BYTES: usize = 8 << 20;

struct InterruptiblePool {
    pool: ThreadPool,
    is_interrupted: Arc<AtomicBool>,
    /// A pool that was inherited through `fork` has no threads.
    process_id: u32,
}

/// The `Python` token proves that the GIL is held, so no thread forks while the list is locked.
fn lock_idle_pools(_: Python<'_>) -> MutexGuard<'static, Vec<InterruptiblePool>> {
    static IDLE_POOLS: Mutex<Vec<InterruptiblePool>> = Mutex::new(Vec::new());
    IDLE_POOLS.lock().unwrap_or_else(PoisonError::into_inner)
}

impl InterruptiblePool {
    fn acquire(py: Python<'_>) -> PyResult<Self> {
        let process_id = std::process::id();
        if let Some(pool) = lock_idle_pools(py).pop_if(|pool| pool.process_id == process_id) {
            return Ok(pool);
        }
        let is_interrupted = Arc::<AtomicBool>::default();
        let flag = is_interrupted.clone();
        let pool = ThreadPoolBuilder::new()
            .stack_size(STACK_BYTES)
            .start_handler(move |_| problems::interrupt::watch(flag.clone()))
            .build()
            .map_err(|error| {
                let message = format!(
                    "cannot start threads ({error}): lower RAYON_NUM_THREADS or raise the ulimit"
                );
                match problems::free_address_space() {
                    Some(_) => PyMemoryError::new_err(message),
                    None => PyRuntimeError::new_err(message),
                }
            })?;
        Ok(Self { pool, is_interrupted, process_id })
    }

    /// Waits for the job to end even after a signal, since the job borrows the caller's arrays.
    fn run_polling_signals<T: Send>(
        &self,
        job: impl FnOnce() -> PyResult<T> + Send,
    ) -> PyResult<T> {
        let (sender, receiver) = mpsc::channel();
        self.pool.in_place_scope(|scope| {
            scope.spawn(move |_| drop(sender.send(catch_unwind(job))));
            loop {
                match receiver.recv_timeout(SIGNAL_POLL_INTERVAL) {
                    Err(RecvTimeoutError::Timeout) => Python::attach(|py| py.check_signals())
                        .inspect_err(|_| self.is_interrupted.store(true, Ordering::Relaxed))?,
                    result => return result.expect("the job sends its result"),
                }
            }
        })
    }
}

fn with_pool<T: Send>(
    py: Python<'_>,
    task: impl FnOnce(&InterruptiblePool) -> PyResult<T> + Send,
) -> PyResult<T> {
    let pool = InterruptiblePool::acquire(py)?;
    let result = py.detach(|| task(&pool));
    pool.is_interrupted.store(false, Ordering::Relaxed);
    lock_idle_pools(py).push(pool);
    result
}

/// Runs a job that Ctrl-C can stop.
pub fn run_interruptible<T: Send>(
    py: Python<'_>,
    job: impl FnOnce() -> PyResult<T> + Send,
) -> PyResult<T> {
    with_pool(py, |pool| pool.run_polling_signals(job))
}

/// Runs a job to its end. No signal handler runs in the meantime.
pub fn run_to_completion<T: Send>(
    py: Python<'_>,
    job: impl FnOnce() -> PyResult<T> + Send,
) -> PyResult<T> {
    with_pool(py, |pool| pool.pool.install(|| catch_unwind(job)))
}

/// Runs an interruptible job of `problems` whose buffers fit in `workspace`.
pub fn run_estimator<T: Send>(
    py: Python<'_>,
    workspace: Workspace,
    job: impl FnOnce() -> Result<T, problems::Error> + Send,
) -> PyResult<T> {
    run_interruptible(py, || workspace.require().and_then(|()| job()).map_err(to_exception))
}
