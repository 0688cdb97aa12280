//! The file of `--checkpoint`, shared by the main thread and the watchdog.
//!
//! The main thread saves between blocks. While it fits a block its state is inconsistent, so it
//! first stores a snapshot with the block's rows pending, which the watchdog can save instead.
//!
//! A checkpoint is provisional while the fit of its rows may still fail. The previous file is then
//! backed up, because a checkpoint with such rows could never be resumed.

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::Result;
use ospdca_table::{Block, format_count};

use super::throttle::Throttle;
use crate::args::FitArgs;
use crate::files::{self, Backup, LockFile};
use crate::history::InputPass;
use crate::saved;
use crate::stream_state::StreamState;

/// The ratio of the pause between snapshots to the time that one takes, so that they use about 2%
/// of a fast stream's time. A slow stream gets one for every block.
const SNAPSHOT_PAUSE_RATIO: u32 = 50;

pub struct CheckpointFile(Mutex<CheckpointWriter>);

struct CheckpointWriter {
    path: PathBuf,
    lock: Option<LockFile>,
    save_throttle: Throttle,
    snapshot_throttle: Throttle,
    /// A state that is newer than the file.
    snapshot: Option<(StreamState, InputPass)>,
    /// The last confirmed file, while a provisional one replaces it.
    backup: Option<Backup>,
    /// Describes what this run last saved, and how to resume from it.
    status: Option<String>,
    /// Whether the last save failed, so that a series of failures gets one warning.
    is_failing: bool,
}

impl CheckpointFile {
    /// `None` without `--checkpoint`.
    pub fn from_args(args: &FitArgs, lock: Option<LockFile>) -> Option<Self> {
        Some(Self(Mutex::new(CheckpointWriter {
            path: args.stream.checkpoint.clone()?,
            lock,
            save_throttle: Throttle::new(args.stream.checkpoint_every, args.skip_rows),
            snapshot_throttle: Throttle::new(Duration::ZERO, args.skip_rows)
                .with_pause_ratio(SNAPSHOT_PAUSE_RATIO),
            snapshot: None,
            backup: None,
            status: None,
            is_failing: false,
        })))
    }

    /// Whether a periodic save is due at this point of `pass`.
    pub fn is_due(&self, pass: &InputPass) -> bool {
        self.lock_writer().save_throttle.is_due(pass.consumed_row_count)
    }

    /// Saves `state` between blocks, unless its rows are saved already. A failure only returns a
    /// warning: stopping would lose the rows of a pipe, and the disk may recover.
    pub fn save_periodic(&self, state: &StreamState, pass: &InputPass) -> Option<String> {
        let mut writer = self.lock_writer();
        if pass.consumed_row_count <= writer.save_throttle.last_row_count() {
            return None;
        }
        writer.snapshot = None;
        writer.warn_on_first_failure(|writer| writer.save(state, pass))
    }

    /// Saves `state` provisionally, before a fit that may be slow. An empty state never replaces a file.
    pub fn save_before_fit(&self, state: &StreamState, pass: &InputPass) -> Result<()> {
        let mut writer = self.lock_writer();
        writer.snapshot = None;
        writer.status = None;
        if state.is_empty() { Ok(()) } else { writer.save_provisional(state, pass) }
    }

    /// Stores a copy of `state` with `pending_blocks`, which `pass` already counts. It is skipped if
    /// a recent snapshot exists, unless `is_required`.
    pub fn store_snapshot(
        &self,
        state: &StreamState,
        pass: &InputPass,
        pending_blocks: &[&Block],
        is_required: bool,
    ) {
        let CheckpointWriter { snapshot, snapshot_throttle, .. } = &mut *self.lock_writer();
        let row_count = pass.consumed_row_count;
        if is_required || snapshot.is_none() || snapshot_throttle.is_due(row_count) {
            snapshot_throttle.run_task(row_count, || {
                // Freeing the old snapshot first lowers the peak memory.
                drop(snapshot.take());
                let pending_blocks = pending_blocks.iter().copied().cloned().collect();
                *snapshot = Some((StreamState { pending_blocks, ..state.clone() }, pass.clone()));
            });
        }
    }

    pub fn discard_snapshot(&self) {
        self.lock_writer().snapshot = None;
    }

    /// Whether a periodic save is due, and the snapshot could serve it.
    pub fn is_snapshot_due(&self) -> bool {
        let writer = self.lock_writer();
        let snapshot = writer.snapshot.as_ref();
        snapshot.is_some_and(|(_, pass)| writer.save_throttle.is_due(pass.consumed_row_count))
    }

    /// Saves the snapshot provisionally, if there is one. Returns a warning on failure.
    pub fn save_snapshot(&self) -> Option<String> {
        let mut writer = self.lock_writer();
        let (state, pass) = writer.snapshot.take()?;
        let warning = writer.warn_on_first_failure(|writer| writer.save_provisional(&state, &pass));
        if writer.is_failing {
            writer.snapshot = Some((state, pass));
        }
        warning
    }

    /// Accepts a provisional file, because the fit of its rows has succeeded.
    pub fn confirm(&self) {
        self.lock_writer().backup = None;
    }

    /// Discards the snapshot, and replaces a provisional file by the last confirmed one.
    pub fn roll_back(&self) -> Result<()> {
        let mut writer = self.lock_writer();
        writer.snapshot = None;
        writer.status = None;
        writer.backup.take().map_or(Ok(()), Backup::restore)
    }

    /// Takes the description of the last save.
    pub fn take_status(&self) -> Option<String> {
        self.lock_writer().status.take()
    }

    /// Releases the lock file, and calls `terminate` with the description of the last save. No other
    /// thread can save in the meantime.
    pub fn close_with(&self, terminate: impl FnOnce(Option<String>)) {
        let mut writer = self.lock_writer();
        writer.lock = None;
        terminate(writer.status.take());
    }

    fn lock_writer(&self) -> MutexGuard<'_, CheckpointWriter> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl CheckpointWriter {
    fn save(&mut self, state: &StreamState, pass: &InputPass) -> Result<()> {
        let write_file = || saved::save_checkpoint(&self.path, state, pass);
        self.save_throttle.run_task(pass.consumed_row_count, write_file)?;
        self.status = Some(self.format_status(state, pass));
        Ok(())
    }

    /// Saving the rows has priority over the backup, if the disk has no space for both.
    fn save_provisional(&mut self, state: &StreamState, pass: &InputPass) -> Result<()> {
        if self.backup.is_none() && !files::is_special_file(&self.path) {
            self.backup = Backup::create(&self.path).ok();
        }
        match self.save(state, pass) {
            Err(_) if self.backup.take().is_some() => self.save(state, pass),
            result => result,
        }
    }

    fn warn_on_first_failure(
        &mut self,
        save: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Option<String> {
        let error = save(self).err();
        let was_failing = std::mem::replace(&mut self.is_failing, error.is_some());
        error.filter(|_| !was_failing).map(|error| format!("{error}; will retry"))
    }

    fn format_status(&self, state: &StreamState, pass: &InputPass) -> String {
        let path = self.path.display();
        let mut status =
            format!("checkpoint {path} includes {}", format_count(state.row_count(), "row"));
        if state.unterminated_row.is_some() {
            status += ", and separately a last row whose line is unterminated";
        }
        if !pass.is_finished || state.unterminated_row.is_some() {
            let skip_rows = pass.consumed_row_count;
            status += &format!(
                "; to continue the same input, use --resume {path} --skip-rows {skip_rows}"
            );
        }
        status
    }
}
