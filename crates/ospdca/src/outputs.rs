//! Rejects, before any input is read, an output that is not writable or would destroy another file.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use same_file::Handle;

use super::args::{FitArgs, InputArgs, StreamArgs};
use super::files::{self, LockFile};
use super::saved::{self, FileKind};

/// Checks the output paths of a fit, and returns the lock on its checkpoint.
pub fn reserve_outputs(args: &FitArgs) -> Result<Option<LockFile>> {
    let FitArgs { input, output, stream, .. } = args;
    check_stdout(input)?;
    let outputs =
        [("--save", &output.save), ("--plot", &output.plot), ("--checkpoint", &stream.checkpoint)];
    let mut reserved: Vec<(&str, PathBuf)> = Vec::new();
    let mut lock = None;
    for (option, path) in outputs {
        let Some(path) = path.as_deref().filter(|path| !files::is_special_file(path)) else {
            continue;
        };
        let error_context = || format!("cannot write {}", path.display());
        let resolved_path = files::resolve_path(path).with_context(error_context)?;
        let existing = open_regular_file(path);
        let is_same_file = |other: Option<Handle>| existing.is_some() && existing == other;
        let is_checkpoint = option == "--checkpoint";
        let conflict = if is_same_file(open_data_file(input)) {
            Some("the data file")
        } else if !is_checkpoint && saved::detect_file_kind(path) == Some(FileKind::Checkpoint) {
            Some("a checkpoint")
        } else if is_same_file(Handle::stdout().ok()) {
            Some("standard output")
        } else {
            reserved.iter().find(|(_, other)| *other == resolved_path).map(|&(option, _)| option)
        };
        if let Some(conflict) = conflict {
            bail!("{option} {} would overwrite {conflict}; choose another name", path.display());
        }
        files::check_writable(&resolved_path).with_context(error_context)?;
        if is_checkpoint {
            lock = Some(LockFile::acquire(path).with_context(error_context)?);
            check_checkpoint_replaceable(path, stream)?;
        }
        reserved.push((option, resolved_path));
    }
    Ok(lock)
}

/// Rejects a redirection of standard output to the data file, as by `>> FILE`.
pub fn check_stdout(input: &InputArgs) -> Result<()> {
    let data_file = open_data_file(input);
    ensure!(
        data_file.is_none() || data_file != Handle::stdout().ok(),
        "standard output is redirected to the data file {}; redirect it to another file",
        input.display_name()
    );
    Ok(())
}

/// A checkpoint may replace an empty file, the file of `--resume`, or with `--restart` any checkpoint.
fn check_checkpoint_replaceable(path: &Path, stream: &StreamArgs) -> Result<()> {
    let is_resumed = (stream.resume.as_deref())
        .is_some_and(|resumed| open_regular_file(resumed) == open_regular_file(path));
    if is_resumed || !path.metadata().is_ok_and(|metadata| metadata.len() > 0) {
        return Ok(());
    }
    let name = path.display();
    ensure!(
        saved::detect_file_kind(path) == Some(FileKind::Checkpoint),
        "--checkpoint {name} would overwrite a file that is not a checkpoint; choose another name"
    );
    ensure!(
        stream.restart,
        "checkpoint {name} already exists; continue it with --resume {name}, or replace it with \
         --restart"
    );
    Ok(())
}

/// Opens only a regular file, because opening a named pipe would unblock its writer.
fn open_regular_file(path: &Path) -> Option<Handle> {
    path.is_file().then(|| Handle::from_path(path).ok())?
}

/// The input's handle if it is a regular file, which standard input may also be.
fn open_data_file(input: &InputArgs) -> Option<Handle> {
    if !input.is_stdin() {
        return open_regular_file(&input.file);
    }
    let stdin = Handle::stdin().ok()?;
    stdin.as_file().metadata().ok()?.is_file().then_some(stdin)
}
