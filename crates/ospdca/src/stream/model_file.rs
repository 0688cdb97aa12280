//! The file of `--save` while a stream runs.
//!
//! A stream saves intermediate models, but a run that fails must leave any model that it did not
//! write itself. Such a file is backed up before it is replaced, and restored on failure.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::files::{self, Backup};
use crate::report::Report;
use crate::saved;

pub struct ModelFile<'a> {
    path: &'a Path,
    /// The CRC-32 of the model that this run last wrote.
    own_checksum: Option<u32>,
    /// The foreign file that an intermediate model replaced.
    backup: Option<Backup>,
}

impl<'a> ModelFile<'a> {
    pub fn new(path: &'a Path) -> Self {
        Self { path, own_checksum: None, backup: None }
    }

    pub fn path(&self) -> &Path {
        self.path
    }

    /// Whether the path is a nonempty regular file whose contents this run did not write.
    pub fn is_foreign(&self) -> bool {
        !files::is_special_file(self.path)
            && match fs::read(self.path) {
                Ok(bytes) => {
                    !bytes.is_empty() && Some(crc32fast::hash(&bytes)) != self.own_checksum
                }
                Err(error) => error.kind() != ErrorKind::NotFound,
            }
    }

    /// Saves an intermediate model. The path must not be a special file.
    pub fn save_intermediate(&mut self, report: &Report) -> Result<()> {
        if self.is_foreign() {
            let error_context = || format!("cannot back up {}", self.path.display());
            self.backup = Some(Backup::create(self.path).with_context(error_context)?);
        }
        saved::save_model(self.path, report)?;
        self.own_checksum = fs::read(self.path).ok().map(|bytes| crc32fast::hash(&bytes));
        Ok(())
    }

    /// Restores the foreign file that an intermediate model replaced. If `preserves_own_model`, that
    /// model is first copied to a new file, whose path is returned.
    pub fn roll_back(&mut self, preserves_own_model: bool) -> Result<Option<PathBuf>> {
        let Some(backup) = self.backup.take().filter(|_| !self.is_foreign()) else {
            return Ok(None);
        };
        let copy_path = preserves_own_model.then(|| self.copy_to_new_file()).transpose();
        self.own_checksum = None;
        backup.restore()?;
        copy_path
    }

    /// Copies the model to `PATH.partial-XXXXXX`, with a random suffix that no file has yet.
    fn copy_to_new_file(&self) -> Result<PathBuf> {
        let mut prefix = self.path.file_name().unwrap_or_default().to_owned();
        prefix.push(".partial-");
        let directory = self.path.parent().unwrap_or(self.path);
        let copy = tempfile::Builder::new().prefix(&prefix).tempfile_in(directory)?;
        fs::copy(self.path, &copy)?;
        Ok(copy.keep()?.1)
    }
}
