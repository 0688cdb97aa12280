//! A thread that writes checkpoints and acts on signals while the main thread is busy.
//!
//! It needs no cooperation from the main thread, so it covers every kind of delay: the final fit, a
//! fit for a live report or inside an estimator's `push`, and a write to a full pipe.

use std::io::{self, IsTerminal};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use signal_hook::consts::SIGINT;

use super::checkpoint_file::CheckpointFile;
use crate::{console, files, signals};

/// The polling interval. Delays are counted in ticks, so time spent waiting for a checkpoint write
/// does not count.
const TICK: Duration = Duration::from_millis(50);
/// The ticks (250 ms) for which the main thread may leave a checkpoint overdue. It normally responds
/// within one block, or 50 ms on an idle pipe.
const STALL_TICK_COUNT: u32 = 5;
/// The ticks (2 s) that each remaining phase may take after a signal: the current block, the final
/// fit and the outputs. The sum is below the 10 s after which Docker sends SIGKILL.
const GRACE_TICK_COUNT: u32 = 40;

pub struct Watchdog {
    phase_sender: Sender<()>,
}

impl Watchdog {
    /// Runs `task` on this thread, with a watchdog for its duration.
    pub fn supervise(
        checkpoint: Option<&CheckpointFile>,
        task: impl FnOnce(&Self) -> Result<()>,
    ) -> Result<()> {
        thread::scope(|scope| {
            let (phase_sender, phase_receiver) = mpsc::channel();
            thread::Builder::new()
                .spawn_scoped(scope, move || monitor_stream(checkpoint, &phase_receiver))
                .context("cannot start the watchdog thread")?;
            task(&Self { phase_sender })
        })
    }

    /// Grants the next phase a full grace period.
    pub fn restart_grace_period(&self) {
        // The receiver outlives `self`, unless its thread panicked.
        let _ = self.phase_sender.send(());
    }
}

/// Polls until the [`Watchdog`] is dropped.
fn monitor_stream(checkpoint: Option<&CheckpointFile>, phase_receiver: &Receiver<()>) {
    let mut overdue_ticks = 0;
    let mut grace_ticks = 0_u32;
    loop {
        match phase_receiver.recv_timeout(TICK) {
            Ok(()) => grace_ticks = 0,
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return,
        }
        let signal = signals::pending_signal();
        if let Some(checkpoint) = checkpoint {
            let is_overdue = checkpoint.is_snapshot_due() || signal.is_some();
            overdue_ticks = if is_overdue { overdue_ticks + 1 } else { 0 };
            if overdue_ticks >= STALL_TICK_COUNT {
                console::print_notes(checkpoint.save_snapshot());
                overdue_ticks = 0;
            }
        }
        let Some(signal) = signal else { continue };
        grace_ticks = grace_ticks.saturating_add(1);
        // Without a checkpoint, the fit is the only result of the rows. At a terminal, the user
        // decides whether to abandon it.
        let is_interactive = checkpoint.is_none() && signal == SIGINT && io::stderr().is_terminal();
        if is_interactive && grace_ticks == GRACE_TICK_COUNT {
            console::print_notes(["fitting the rows so far; press Ctrl-C again to abort"]);
        } else if !is_interactive && grace_ticks >= GRACE_TICK_COUNT {
            abort_run(checkpoint);
        }
    }
}

/// Terminates the process with the pending signal, once no file is being replaced.
fn abort_run(checkpoint: Option<&CheckpointFile>) {
    let terminate = |checkpoint_status: Option<String>| {
        let _guard = files::lock_replacements();
        let grace_period = TICK * GRACE_TICK_COUNT;
        console::print_notes([format!("aborted: still running {grace_period:?} after the signal")]);
        console::print_notes(checkpoint_status);
        signals::raise_pending_signal();
    };
    match checkpoint {
        Some(checkpoint) => checkpoint.close_with(terminate),
        None => terminate(None),
    }
}
