//! Cancellation of a fit, for a host program that must keep running afterwards.
//!
//! Run the fit in a rayon pool whose threads all [`watch`] one flag. Once the flag is set, the fit
//! unwinds with the payload [`Interrupted`] within one pass over the rows, without a panic message.
//! Catch it with [`std::panic::catch_unwind`]. An online estimator that was interrupted in `push` is
//! inconsistent, and must be dropped.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// The unwinding payload of an interrupted fit.
#[derive(Clone, Copy, Debug)]
pub struct Interrupted;

thread_local! {
    static INTERRUPT_FLAG: RefCell<Option<Arc<AtomicBool>>> = const { RefCell::new(None) };
}

/// Registers `flag` as the current thread's interrupt flag.
pub fn watch(flag: Arc<AtomicBool>) {
    INTERRUPT_FLAG.set(Some(flag));
}

/// Unwinds with [`Interrupted`] if the current thread's interrupt flag is set.
pub fn check() {
    let is_set = |flag: &Arc<AtomicBool>| flag.load(Ordering::Relaxed);
    if INTERRUPT_FLAG.with_borrow(|flag| flag.as_ref().is_some_and(is_set)) {
        std::panic::resume_unwind(Box::new(Interrupted));
    }
}
