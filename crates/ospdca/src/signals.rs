//! Defers termination signals, so that a stream can save its state before it exits.
//!
//! The signal is raised again on exit, so the parent sees the usual status and a shell loop stops.

use std::ffi::c_int;
use std::io;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::{flag, low_level};

const TERMINATION_SIGNALS: &[c_int] = &[
    SIGINT,
    SIGTERM,
    #[cfg(unix)]
    signal_hook::consts::SIGHUP,
];

/// The number of the latest signal, or 0 if none has arrived.
static PENDING_SIGNAL: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

/// Handles the termination signals that the parent did not ignore. Returns the flag that they set.
pub fn install_handlers() -> io::Result<Arc<AtomicBool>> {
    let stop_flag = Arc::new(AtomicBool::new(false));
    for &signal in TERMINATION_SIGNALS.iter().filter(|&&signal| !is_ignored(signal)) {
        // A second Ctrl-C terminates the process immediately.
        if signal == SIGINT {
            flag::register_conditional_default(signal, Arc::clone(&stop_flag))?;
        }
        flag::register_usize(signal, Arc::clone(&PENDING_SIGNAL), signal as usize)?;
        flag::register(signal, Arc::clone(&stop_flag))?;
    }
    Ok(stop_flag)
}

/// The latest termination signal, if one has arrived.
pub fn pending_signal() -> Option<c_int> {
    Some(PENDING_SIGNAL.load(Ordering::SeqCst) as c_int).filter(|&signal| signal != 0)
}

pub fn is_pending() -> bool {
    pending_signal().is_some()
}

/// Terminates the process with the pending signal. Returns if there is none.
pub fn raise_pending_signal() {
    if let Some(signal) = pending_signal() {
        // This fails only for an unknown signal number.
        let _ = low_level::emulate_default_handler(signal);
    }
}

#[cfg(unix)]
#[expect(unsafe_code, reason = "no safe library reads a signal's disposition")]
fn is_ignored(signal: c_int) -> bool {
    // SAFETY: a zeroed `sigaction` is valid, and with a null new action the call only writes to it.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}

#[cfg(not(unix))]
fn is_ignored(_: c_int) -> bool {
    false
}
