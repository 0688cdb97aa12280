//! The decompressed and decoded bytes of a file or a pipe, with a lookahead window.

use std::fs::File;
use std::io::{self, BufReader, Cursor, Read, Write};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::thread;
use std::time::{Duration, Instant};

use encoding_rs::{Decoder, Encoding, UTF_8};
use problems::memory_budget;

use super::error::ErrorKind;
use super::gzip::{self, GzipReader};
use super::options::CHUNK_BYTES;

/// The length of the longest byte-order mark, which is that of UTF-8.
pub const MAX_BOM_BYTES: usize = 3;
/// How long [`Input::fill`] waits for a pipe, which is the maximum latency of a streamed row.
const PIPE_TIMEOUT: Duration = Duration::from_millis(50);
/// The reads that a pipe's thread may queue, of up to `CHUNK_BYTES` each: 4 MiB in total.
const PIPE_QUEUE_LENGTH: usize = 16;
/// The buffer for compressed bytes, of the size that flate2's own readers use.
const GZIP_BUFFER_BYTES: usize = 32 << 10;

pub struct Input {
    source: Source,
    /// The underlying file, if the input can be read again.
    file: Option<SharedFile>,
    encoding: Option<&'static Encoding>,
    /// Converts text to UTF-8; `None` if it needs no conversion.
    decoder: Option<Decoder>,
    /// Ends every wait for a pipe when it is set.
    pub stop_flag: Arc<AtomicBool>,
    /// Only `start..end` is unread. The rest is retained so that it need not be zeroed again.
    buffer: Vec<u8>,
    start: usize,
    end: usize,
    position: u64,
    is_exhausted: bool,
    has_timed_out: bool,
}

enum Source {
    File(SharedFile),
    /// A thread reads and decompresses the pipe, so that waiting for it can time out.
    Pipe(Receiver<io::Result<Vec<u8>>>),
}

impl Input {
    pub fn open(path: &Path) -> io::Result<Self> {
        if path.metadata()?.is_file() {
            return Self::from_file(SharedFile::new(File::open(path)?)?);
        }
        // Opening a named pipe blocks until it has a writer, so the thread opens it.
        let path = path.to_owned();
        Self::spawn_reader(move || File::open(path))
    }

    pub fn from_pipe(pipe: impl Read + Send + 'static) -> io::Result<Self> {
        Self::spawn_reader(move || Ok(pipe))
    }

    fn spawn_reader<R: Read>(
        open_pipe: impl FnOnce() -> io::Result<R> + Send + 'static,
    ) -> io::Result<Self> {
        let (sender, receiver) = mpsc::sync_channel(PIPE_QUEUE_LENGTH);
        thread::Builder::new().spawn(move || {
            if let Err(error) = open_pipe().and_then(|pipe| forward_bytes(pipe, &sender)) {
                // Sending fails only if the input was dropped.
                let _ = sender.send(Err(error));
            }
        })?;
        Ok(Self::new(Source::Pipe(receiver)))
    }

    fn from_file(file: SharedFile) -> io::Result<Self> {
        let input = match read_magic(file.clone())? == gzip::MAGIC {
            true => Self::from_pipe(file.clone())?,
            false => Self::new(Source::File(file.clone())),
        };
        Ok(Self { file: Some(file), ..input })
    }

    fn new(source: Source) -> Self {
        Self {
            source,
            file: None,
            encoding: None,
            decoder: None,
            stop_flag: Arc::default(),
            buffer: Vec::new(),
            start: 0,
            end: 0,
            position: 0,
            is_exhausted: false,
            has_timed_out: false,
        }
    }

    /// The file, unless the bytes come from a pipe or are decompressed.
    pub fn seekable_file(&self) -> Option<&SharedFile> {
        self.file.as_ref().filter(|_| matches!(self.source, Source::File(_)))
    }

    /// Whether the input can be read only once.
    pub fn is_pipe(&self) -> bool {
        self.file.is_none()
    }

    pub fn is_stopped(&self) -> bool {
        self.stop_flag.load(Ordering::SeqCst)
    }

    /// The encoding of the text, once it is known.
    pub fn encoding(&self) -> Option<&'static Encoding> {
        self.encoding
    }

    /// Decodes the window and all later bytes from `encoding`. A byte-order mark overrides it.
    pub fn set_encoding(&mut self, encoding: &'static Encoding) {
        let (encoding, bom_length) = Encoding::for_bom(self.window()).unwrap_or((encoding, 0));
        self.consume(bom_length);
        self.encoding = Some(encoding);
        self.decoder = (encoding != UTF_8).then(|| encoding.new_decoder_without_bom_handling());
        self.decode_from(self.start);
    }

    /// Replaces the raw bytes from `start` to the end of the window with their UTF-8 text.
    fn decode_from(&mut self, start: usize) {
        let Some(decoder) = &mut self.decoder else { return };
        let raw_bytes = &self.buffer[start..self.end];
        let capacity = decoder.max_utf8_buffer_length(raw_bytes.len());
        let mut text = String::with_capacity(capacity.expect("the window's length is bounded"));
        let _ = decoder.decode_to_string(raw_bytes, &mut text, self.is_exhausted);
        self.buffer.truncate(start);
        self.buffer.extend_from_slice(text.as_bytes());
        self.end = self.buffer.len();
    }

    /// The bytes that have been read but not consumed.
    pub fn window(&self) -> &[u8] {
        &self.buffer[self.start..self.end]
    }

    /// Whether the window reaches the end of the input.
    pub fn is_exhausted(&self) -> bool {
        self.is_exhausted
    }

    /// Whether the last [`Self::fill`] timed out on a pipe, so that the next would probably wait.
    pub fn has_timed_out(&self) -> bool {
        self.has_timed_out
    }

    /// The number of bytes consumed.
    pub fn position(&self) -> u64 {
        self.position
    }

    /// Advances by `byte_count`. Only a format that reads the file itself may pass the window's end.
    pub fn consume(&mut self, byte_count: usize) {
        self.start = self.end.min(self.start + byte_count);
        self.position += byte_count as u64;
    }

    /// Consumes `byte_count` bytes of the window, and makes them the contents of `destination`.
    pub fn consume_into(&mut self, byte_count: usize, destination: &mut Vec<u8>) {
        destination.clear();
        destination.extend_from_slice(&self.window()[..byte_count]);
        self.consume(byte_count);
    }

    /// Extends the window to `min_length` bytes, unless the input ends or a pipe times out.
    pub fn fill(&mut self, min_length: usize) -> io::Result<()> {
        if self.is_exhausted || self.window().len() >= min_length {
            return Ok(());
        }
        if self.start > 0 {
            self.buffer.copy_within(self.start..self.end, 0);
            self.end -= self.start;
            self.start = 0;
        }
        let deadline = Instant::now() + PIPE_TIMEOUT;
        while !self.is_exhausted && self.end < min_length {
            let raw_start = self.end;
            match &mut self.source {
                Source::File(file) => {
                    self.buffer.resize(self.buffer.len().max(min_length), 0);
                    let byte_count = file.read(&mut self.buffer[self.end..min_length])?;
                    self.end += byte_count;
                    self.is_exhausted = byte_count == 0;
                }
                Source::Pipe(receiver) => match receiver.recv_timeout(deadline - Instant::now()) {
                    Ok(bytes) => {
                        self.buffer.truncate(self.end);
                        self.buffer.extend_from_slice(&bytes?);
                        self.end = self.buffer.len();
                    }
                    Err(RecvTimeoutError::Timeout) => break,
                    Err(RecvTimeoutError::Disconnected) => self.is_exhausted = true,
                },
            }
            self.decode_from(raw_start);
        }
        self.has_timed_out = !self.is_exhausted && self.end < min_length;
        Ok(())
    }

    /// As [`Self::fill`], but retries after a timeout unless `stop_flag` is set. Returns the window.
    pub fn fill_blocking(&mut self, min_length: usize) -> io::Result<&[u8]> {
        while !self.is_exhausted && self.window().len() < min_length {
            self.fill(min_length)?;
            if self.has_timed_out && self.is_stopped() {
                break;
            }
        }
        Ok(self.window())
    }

    /// Opens an independent pass over an input of which nothing has been consumed. A pipe is first
    /// copied to a temporary file.
    pub fn reopen(&mut self) -> Result<Self, ErrorKind> {
        if let Some(file) = &self.file {
            let mut second_pass = Self::from_file(file.clone())?;
            second_pass.fill_blocking(MAX_BOM_BYTES)?;
            second_pass.set_encoding(self.encoding.unwrap_or(UTF_8));
            return Ok(second_pass);
        }
        let mut temporary_file = tempfile::tempfile()?;
        let budget = memory_budget();
        while !self.fill_blocking(CHUNK_BYTES)?.is_empty() {
            temporary_file.write_all(self.window())?;
            self.consume(self.window().len());
            if self.position > budget as u64 {
                return Err(ErrorKind::TooLarge(budget / 1_000_000));
            }
        }
        *self = Self::from_file(SharedFile::new(temporary_file)?)?;
        self.reopen()
    }
}

/// Reads as many bytes as gzip's signature has.
fn read_magic(reader: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(gzip::MAGIC.len() as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Sends the contents of `pipe`, decompressed if they are gzip, until the receiver is dropped.
fn forward_bytes(mut pipe: impl Read, sender: &SyncSender<io::Result<Vec<u8>>>) -> io::Result<()> {
    let magic = read_magic(&mut pipe)?;
    let is_gzip = magic == gzip::MAGIC;
    let pipe = Cursor::new(magic).chain(pipe);
    let mut reader: Box<dyn Read> = match is_gzip {
        true => Box::new(GzipReader::new(BufReader::with_capacity(GZIP_BUFFER_BYTES, pipe))),
        false => Box::new(pipe),
    };
    let mut buffer = vec![0; CHUNK_BYTES];
    loop {
        match reader.read(&mut buffer) {
            Ok(count) if count > 0 && sender.send(Ok(buffer[..count].to_vec())).is_ok() => {}
            Ok(_) => return Ok(()),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
}

/// A file handle with its own position, so that several threads can read concurrently.
#[derive(Clone)]
pub struct SharedFile {
    file: Arc<File>,
    position: u64,
    pub size: u64,
}

impl SharedFile {
    fn new(file: File) -> io::Result<Self> {
        Ok(Self { size: file.metadata()?.len(), file: Arc::new(file), position: 0 })
    }

    pub fn with_position(&self, position: u64) -> Self {
        Self { position, ..self.clone() }
    }
}

impl Read for SharedFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let byte_count = cfg_select! {
            windows => std::os::windows::fs::FileExt::seek_read(&*self.file, buffer, self.position),
            _ => std::os::unix::fs::FileExt::read_at(&*self.file, buffer, self.position),
        }?;
        self.position += byte_count as u64;
        Ok(byte_count)
    }
}
