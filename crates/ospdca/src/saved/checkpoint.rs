//! The checkpoint file: a JSON header line for people and scripts, the state in MessagePack, and a
//! CRC-32 of both. MessagePack keeps floats exact at a tenth of JSON's cost.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use super::checkpoint_record::CheckpointRecord;
use super::file_header::{self, FileHeader, FileKind};
use super::{format_1, format_2};
use crate::files;
use crate::history::InputPass;
use crate::stream_state::StreamState;

/// 64 KiB, which amortizes the system calls and the checksum updates.
const WRITE_BUFFER_BYTES: usize = 1 << 16;

/// The first line. Its keys are documented for scripts.
#[derive(Serialize)]
struct CheckpointHeader {
    #[serde(flatten)]
    file_header: FileHeader,
    rows: u64,
    skip_rows: u64,
}

/// Saves `state`, with `current_pass` appended to its input history.
pub fn save_checkpoint(path: &Path, state: &StreamState, current_pass: &InputPass) -> Result<()> {
    let header = CheckpointHeader {
        file_header: FileHeader::new(FileKind::Checkpoint),
        rows: state.row_count(),
        skip_rows: current_pass.consumed_row_count,
    };
    let record = CheckpointRecord::new(state, current_pass);
    files::replace_private_file(path, |file| {
        let writer = ChecksumWriter { inner: file, hasher: crc32fast::Hasher::new() };
        let mut buffer = BufWriter::with_capacity(WRITE_BUFFER_BYTES, writer);
        serde_json::to_writer(&mut buffer, &header)?;
        buffer.write_all(b"\n")?;
        rmp_serde::encode::write_named(&mut buffer, &record)?;
        let ChecksumWriter { inner, hasher } =
            buffer.into_inner().map_err(|error| error.into_error())?;
        Ok(inner.write_all(&hasher.finalize().to_le_bytes())?)
    })
}

pub fn load_checkpoint(path: &Path) -> Result<StreamState> {
    file_header::load_file(path, FileKind::Checkpoint, |format_version, bytes| {
        let (bytes, checksum) = bytes.split_last_chunk().context("no checksum")?;
        ensure!(crc32fast::hash(bytes).to_le_bytes() == *checksum, "checksum mismatch");
        let header_length = memchr::memchr(b'\n', bytes).context("no state after the header")?;
        let body = &bytes[header_length + 1..];
        Ok(match format_version {
            1 => rmp_serde::from_slice::<format_1::Checkpoint>(body)?.migrate(),
            2 => rmp_serde::from_slice::<format_2::Checkpoint>(body)?.migrate().into(),
            _ => rmp_serde::from_slice::<CheckpointRecord>(body)?.into(),
        })
    })
}

/// Computes the CRC-32 of the bytes written to `inner`.
struct ChecksumWriter<W> {
    inner: W,
    hasher: crc32fast::Hasher,
}

impl<W: Write> Write for ChecksumWriter<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.inner.write(bytes).inspect(|&byte_count| self.hasher.update(&bytes[..byte_count]))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}
