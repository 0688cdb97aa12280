//! Decompresses gzip as the `gzip` program does: all members, ignoring zero padding after them.

use std::io::{self, BufRead, ErrorKind, Read};

use flate2::bufread::GzDecoder;

pub const MAGIC: [u8; 2] = [0x1f, 0x8b];

/// flate2's `MultiGzDecoder` would reject the padding that tapes and block devices add.
pub struct GzipReader<R> {
    /// The decoder of the current member; `None` at the end of the input.
    member: Option<GzDecoder<R>>,
}

impl<R: BufRead> GzipReader<R> {
    pub fn new(compressed: R) -> Self {
        Self { member: Some(GzDecoder::new(compressed)) }
    }

    fn read_members(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.member {
            let count = member.read(buffer)?;
            if count > 0 || buffer.is_empty() {
                return Ok(count);
            }
            let has_next_member = skip_zeros(member.get_mut())?;
            let finished = self.member.take().filter(|_| has_next_member);
            self.member = finished.map(|member| GzDecoder::new(member.into_inner()));
        }
        Ok(0)
    }
}

impl<R: BufRead> Read for GzipReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.read_members(buffer).map_err(|error| match error.kind() {
            ErrorKind::Interrupted => error,
            _ => io::Error::other(format!("the gzip data is truncated or corrupt ({error})")),
        })
    }
}

/// Consumes zero bytes, and returns whether any other byte follows.
fn skip_zeros(reader: &mut impl BufRead) -> io::Result<bool> {
    loop {
        let bytes = reader.fill_buf()?;
        match bytes.iter().take_while(|&&byte| byte == 0).count() {
            0 => return Ok(!bytes.is_empty()),
            zero_count => reader.consume(zero_count),
        }
    }
}
