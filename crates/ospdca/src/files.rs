//! Atomic file replacement, backups and lock files.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, anyhow, bail, ensure};
use same_file::Handle;
use tempfile::NamedTempFile;

/// Read and write permission for everyone, before the umask is applied.
const DEFAULT_MODE: u32 = 0o666;
/// Read and write permission for the owner only.
const PRIVATE_MODE: u32 = 0o600;
/// A longer chain of symbolic links is treated as a loop. Linux has the same limit.
const MAX_SYMLINK_DEPTH: usize = 40;

/// Checks that the file at `resolved_path` could be replaced.
pub fn check_writable(resolved_path: &Path) -> Result<()> {
    create_temporary_file(resolved_path, PRIVATE_MODE).map(drop)
}

/// Replaces a file atomically, so that a kill or a full disk leaves the previous contents intact.
pub fn replace_file(path: &Path, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    replace_file_with_mode(path, DEFAULT_MODE, write)
}

/// As [`replace_file`], but a new file is readable only by its owner.
pub fn replace_private_file(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> Result<()>,
) -> Result<()> {
    replace_file_with_mode(path, PRIVATE_MODE, write)
}

/// Waits for a replacement in progress, and blocks new ones while the guard lives. A thread that
/// terminates the process holds it, so that no temporary file is left behind.
pub fn lock_replacements() -> MutexGuard<'static, ()> {
    static REPLACEMENT_LOCK: Mutex<()> = Mutex::new(());
    REPLACEMENT_LOCK.lock().unwrap_or_else(PoisonError::into_inner)
}

fn replace_file_with_mode(
    path: &Path,
    new_file_mode: u32,
    write: impl FnOnce(&mut dyn Write) -> Result<()>,
) -> Result<()> {
    let try_replace = || {
        if is_special_file(path) {
            return write(&mut File::create(path)?);
        }
        let _guard = lock_replacements();
        let resolved_path = resolve_path(path)?;
        let mut file = create_temporary_file(&resolved_path, new_file_mode)?;
        write(file.as_file_mut())?;
        sync_file(file.as_file())?;
        file.persist(&resolved_path).map_err(|error| error.error)?;
        anyhow::Ok(sync_parent_directory(&resolved_path)?)
    };
    // Serializers wrap the I/O error, which is the informative one.
    try_replace()
        .map_err(|error| anyhow!("cannot write {}: {}", path.display(), error.root_cause()))
}

/// Flushes `file` to storage, as far as its file system supports that.
fn sync_file(file: &File) -> io::Result<()> {
    sync_with_fallback(file.sync_all(), || {
        cfg_select! {
            // On macOS `sync_all` uses F_FULLFSYNC, which SMB rejects although it supports fsync.
            unix => Ok(rustix::fs::fsync(file)?),
            _ => Ok(()),
        }
    })
}

/// Calls `fallback` if `full_sync` is unsupported. It is no error if neither is supported.
fn sync_with_fallback(
    full_sync: io::Result<()>,
    fallback: impl FnOnce() -> io::Result<()>,
) -> io::Result<()> {
    full_sync
        .or_else(|error| if is_unsupported(&error) { fallback() } else { Err(error) })
        .or_else(|error| if is_unsupported(&error) { Ok(()) } else { Err(error) })
}

/// Whether `error` means that the file system does not implement the operation.
fn is_unsupported(error: &io::Error) -> bool {
    // These codes are not mapped to `ErrorKind::Unsupported` on every platform.
    let unsupported_codes: &[i32] = cfg_select! {
        unix => &[libc::ENOTSUP, libc::EOPNOTSUPP, libc::ENOTTY],
        // ERROR_INVALID_FUNCTION and ERROR_NOT_SUPPORTED.
        _ => &[1, 50],
    };
    matches!(error.kind(), ErrorKind::Unsupported | ErrorKind::InvalidInput)
        || error.raw_os_error().is_some_and(|code| unsupported_codes.contains(&code))
}

/// Makes a rename durable across a power failure, if the directory can be opened and synced.
fn sync_parent_directory(resolved_path: &Path) -> io::Result<()> {
    match File::open(get_parent_directory(resolved_path)).and_then(|file| sync_file(&file)) {
        Err(error) if error.kind() == ErrorKind::PermissionDenied || is_unsupported(&error) => {
            Ok(())
        }
        result => result,
    }
}

fn get_parent_directory(resolved_path: &Path) -> &Path {
    resolved_path.parent().unwrap_or(resolved_path)
}

/// Creates a file next to `resolved_path`, with the owner and permissions of the file that it will
/// replace, or with `new_file_mode` if there is none.
#[cfg_attr(not(unix), expect(unused_variables))]
fn create_temporary_file(resolved_path: &Path, new_file_mode: u32) -> Result<NamedTempFile> {
    let existing = fs::metadata(resolved_path).ok();
    if let Some(metadata) = &existing {
        ensure!(!metadata.is_dir(), "the path is a directory");
        ensure!(!metadata.permissions().readonly(), "the file is read-only");
    }
    let mut options = File::options();
    options.write(true).create_new(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(
        &mut options,
        if existing.is_some() { PRIVATE_MODE } else { new_file_mode },
    );
    let file = tempfile::Builder::new()
        .prefix(".ospdca-")
        .make_in(get_parent_directory(resolved_path), |path| options.open(path))?;
    if let Some(metadata) = existing {
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            // Changing the group needs membership in it, and changing the owner needs root.
            let _ = fchown(&file, None, Some(metadata.gid()));
            let _ = fchown(&file, Some(metadata.uid()), None);
        }
        match file.as_file().set_permissions(metadata.permissions()) {
            Err(error) if is_unsupported(&error) => {}
            result => result?,
        }
    }
    Ok(file)
}

/// The absolute path of a file that need not exist. Symbolic links are resolved, so replacing the
/// result preserves them.
pub fn resolve_path(path: &Path) -> Result<PathBuf> {
    const DIRECTORY_ERROR: &str = "the path is a directory";
    ensure!(path != "-", "expected a file name");
    let mut path = path.to_owned();
    for _ in 0..MAX_SYMLINK_DEPTH {
        if let Ok(resolved_path) = path.canonicalize() {
            return Ok(resolved_path);
        }
        ensure!(!path.to_string_lossy().ends_with(std::path::is_separator), DIRECTORY_ERROR);
        let absolute_path = std::path::absolute(&path)?;
        let (directory, file_name) =
            absolute_path.parent().zip(absolute_path.file_name()).context(DIRECTORY_ERROR)?;
        let directory = directory.canonicalize().context("cannot open the parent directory")?;
        match fs::read_link(&absolute_path) {
            Ok(target) => path = directory.join(target),
            Err(_) => return Ok(directory.join(file_name)),
        }
    }
    bail!("more than {MAX_SYMLINK_DEPTH} levels of symbolic links")
}

/// Whether `path` is a device or a named pipe, which is written directly instead of replaced.
pub fn is_special_file(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|metadata| !metadata.is_file() && !metadata.is_dir())
}

/// The contents of a regular file, or its absence, before a replacement.
pub struct Backup {
    resolved_path: PathBuf,
    /// An anonymous file, which uses no memory and disappears with the process.
    contents: Option<File>,
}

impl Backup {
    pub fn create(path: &Path) -> Result<Self> {
        let resolved_path = resolve_path(path)?;
        let contents = match File::open(&resolved_path) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            original => {
                let mut copy = tempfile::tempfile_in(get_parent_directory(&resolved_path))?;
                io::copy(&mut original?, &mut copy)?;
                Some(copy)
            }
        };
        Ok(Self { resolved_path, contents })
    }

    pub fn restore(self) -> Result<()> {
        let Self { resolved_path, contents } = self;
        let Some(mut contents) = contents else {
            return fs::remove_file(&resolved_path)
                .with_context(|| format!("cannot remove {}", resolved_path.display()));
        };
        replace_file(&resolved_path, |file| {
            contents.rewind()?;
            Ok(io::copy(&mut contents, file).map(drop)?)
        })
    }
}

/// The exclusive right to replace a file. The lock is on a sibling file, because a rename would
/// replace the locked inode.
pub struct LockFile {
    path: PathBuf,
    _handle: Handle,
}

impl LockFile {
    pub fn acquire(protected_path: &Path) -> Result<Self> {
        let resolved_path = resolve_path(protected_path)?;
        let file_name = resolved_path.file_name().unwrap_or_default().to_string_lossy();
        let path = resolved_path.with_file_name(format!(".{file_name}.lock"));
        loop {
            let file = File::options().append(true).read(true).create(true).open(&path)?;
            match file.try_lock() {
                Err(TryLockError::WouldBlock) => {
                    bail!("locked by another run; wait for that run, or choose another name")
                }
                Err(TryLockError::Error(error)) if !is_unsupported(&error) => {
                    return Err(error.into());
                }
                _ => {}
            }
            // The previous owner may have removed the file since it was opened.
            let handle = Handle::from_file(file)?;
            if Handle::from_path(&path).is_ok_and(|current| current == handle) {
                return Ok(Self { path, _handle: handle });
            }
        }
    }
}

impl Drop for LockFile {
    fn drop(&mut self) {
        // A leftover file is unlocked, so it blocks no later run.
        let _ = fs::remove_file(&self.path);
    }
}

#[cfg(unix)]
#[cfg(test)]
mod tests {
    use super::*;

    /// The error code of a sync whose two system calls fail with these codes, where 0 is success.
    fn simulate_sync(full_sync_code: i32, fallback_code: i32) -> Option<i32> {
        let to_result =
            |code| if code == 0 { Ok(()) } else { Err(io::Error::from_raw_os_error(code)) };
        let result = sync_with_fallback(to_result(full_sync_code), || to_result(fallback_code));
        result.err().map(|error| error.raw_os_error().unwrap())
    }

    #[test]
    fn an_unsupported_sync_falls_back_and_is_no_error() {
        for code in [libc::ENOTSUP, libc::EOPNOTSUPP, libc::EINVAL, libc::ENOSYS, libc::ENOTTY] {
            assert_eq!(simulate_sync(code, 0), None);
            assert_eq!(simulate_sync(code, code), None);
        }
    }

    #[test]
    fn an_io_error_in_either_sync_is_returned() {
        for code in [libc::EIO, libc::ENOSPC, libc::EDQUOT] {
            assert_eq!(simulate_sync(code, 0), Some(code));
            assert_eq!(simulate_sync(libc::ENOTSUP, code), Some(code));
        }
    }
}
