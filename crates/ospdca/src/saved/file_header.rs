//! The header that gives a saved file's kind and format version.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::{Deserialize, Serialize};

/// The version that this release writes. It reads all earlier ones too.
const FORMAT_VERSION: u32 = 3;
/// The number of bytes read to detect a file's kind. A checkpoint's header line is far shorter.
const MAX_HEADER_BYTES: u64 = 4096;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FileKind {
    Model,
    Checkpoint,
}

/// The keys that the leading JSON object of both files has in every format version.
#[derive(Serialize, Deserialize)]
pub struct FileHeader {
    #[serde(rename = "ospdca")]
    kind: FileKind,
    #[serde(rename = "format")]
    format_version: u32,
}

impl FileHeader {
    pub fn new(kind: FileKind) -> Self {
        Self { kind, format_version: FORMAT_VERSION }
    }
}

/// The kind of a file whose leading JSON object is a header of at most `MAX_HEADER_BYTES`.
pub fn detect_file_kind(path: &Path) -> Option<FileKind> {
    let prefix = BufReader::new(File::open(path).ok()?.take(MAX_HEADER_BYTES));
    let header =
        FileHeader::deserialize(&mut serde_json::Deserializer::from_reader(prefix)).ok()?;
    Some(header.kind)
}

/// Checks a file's header, and calls `decode` with its format version and all of its bytes.
pub fn load_file<T>(
    path: &Path,
    kind: FileKind,
    decode: impl FnOnce(u32, &[u8]) -> Result<T>,
) -> Result<T> {
    let (noun, option) = match kind {
        FileKind::Model => ("model", "--save"),
        FileKind::Checkpoint => ("checkpoint", "--checkpoint"),
    };
    let corruption_error = |cause: anyhow::Error| {
        anyhow!("the {noun} is truncated or corrupt ({cause}); restore a backup, or fit again")
    };
    let kind_error = || anyhow!("not a {noun} file; expected a file written by {option}");
    let read_file = || {
        // A table passed by mistake may be huge, so the first byte is checked before the rest is read.
        let mut file = File::open(path)?;
        let mut bytes = Vec::new();
        file.by_ref().take(1).read_to_end(&mut bytes)?;
        ensure!(!bytes.is_empty(), corruption_error(anyhow!("the file is empty")));
        ensure!(bytes == b"{" || bytes.trim_ascii().is_empty(), kind_error());
        file.read_to_end(&mut bytes)?;
        match FileHeader::deserialize(&mut serde_json::Deserializer::from_slice(&bytes)) {
            Ok(header) if header.kind != kind => Err(kind_error()),
            Ok(FileHeader { format_version: version @ 1..=FORMAT_VERSION, .. }) => {
                decode(version, &bytes).map_err(corruption_error)
            }
            Ok(FileHeader { format_version, .. }) => bail!(
                "the {noun} has format version {format_version}, and this release reads 1 to \
                 {FORMAT_VERSION}; use a newer ospdca"
            ),
            Err(error) if error.is_data() => Err(kind_error()),
            Err(error) => Err(corruption_error(error.into())),
        }
    };
    read_file().with_context(|| path.display().to_string())
}
