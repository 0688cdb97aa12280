//! What the text formats share: line splitting, sampling of the first lines, and chunking.

use std::io::{self, Read};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8};
use memchr::{memchr, memchr_iter, memchr2, memchr2_iter, memchr3, memrchr, memrchr2};

use super::error::{ErrorKind, ParseError};
use super::format::{Chunk, ChunkStatus};
use super::input::{Input, MAX_BOM_BYTES, SharedFile};
use super::options::{CHUNK_BYTES, MAX_LINE_BYTES, StreamOptions};
use super::origin::Location;
use super::unsupported;

/// A logical line without its terminator. It contains line breaks only inside quoted cells.
#[derive(Clone, Copy)]
pub struct Line<'a> {
    pub text: &'a [u8],
    /// The 1-based number of its first physical line.
    pub number: u64,
    /// Its offset in the bytes being split.
    pub offset: usize,
}

impl Line<'_> {
    /// The offset of the line terminator.
    pub fn end_offset(&self) -> usize {
        self.offset + self.text.len()
    }

    /// The number of its last physical line.
    pub fn last_number(&self) -> u64 {
        self.number + count_line_breaks(self.text)
    }
}

/// An iterator over lines that end in LF, CR or CRLF.
pub struct Lines<'a> {
    bytes: &'a [u8],
    /// The cell separator, if the format has quoted cells.
    separator: Option<u8>,
    /// Whether no more bytes will follow, so that the last line needs no terminator.
    is_final: bool,
    offset: usize,
    /// The number of line breaks passed so far.
    pub break_count: u64,
}

impl<'a> Lines<'a> {
    pub fn new(bytes: &'a [u8], separator: Option<u8>) -> Self {
        Self { bytes, separator, is_final: true, offset: 0, break_count: 0 }
    }

    /// The length of the first line of `text` and the number of breaks inside it, if it is complete.
    fn measure_line(&self, text: &[u8]) -> Option<(usize, u64)> {
        if let Some(end) = memchr3(b'\n', b'\r', b'"', text).filter(|&index| text[index] != b'"') {
            return Some((end, 0));
        }
        // A break is inside a cell only if the last quote before it opens a cell or is doubled.
        if let Some(end) = memchr2(b'\n', b'\r', text) {
            let may_be_open = |quote: usize| {
                text[..quote].ends_with(b"\"") || self.is_cell_boundary(text[..quote].iter().rev())
            };
            if !memrchr(b'"', &text[..end]).is_some_and(may_be_open) {
                return Some((end, 0));
            }
        }
        let mut offset = 0;
        let mut break_count = 0;
        while let Some(distance) = memchr3(b'\n', b'\r', b'"', &text[offset..]) {
            offset += distance + 1;
            if text[offset - 1] != b'"' {
                return Some((offset - 1, break_count));
            }
            // A quote is literal unless it opens a cell and another quote closes that cell.
            // Otherwise an unmatched quote would merge the rows below it into one cell.
            if !self.is_cell_boundary(text[..offset - 1].iter().rev()) {
                continue;
            }
            match find_closing_quote(&text[offset..]) {
                Some(length) if self.is_cell_boundary(text[offset + length + 1..].iter()) => {
                    break_count += count_line_breaks(&text[offset..offset + length]);
                    offset += length + 1;
                }
                None if !self.is_final => return None,
                _ => {}
            }
        }
        self.is_final.then_some((text.len(), break_count))
    }

    /// Whether only padding separates a quote from the boundary of its cell. `outer_bytes` leads
    /// away from the quote.
    fn is_cell_boundary<'b>(&self, mut outer_bytes: impl Iterator<Item = &'b u8>) -> bool {
        let Some(separator) = self.separator else { return false };
        let first_non_padding = outer_bytes.find(|&&byte| byte != b' ' || separator == b' ');
        first_non_padding.is_none_or(|&byte| byte == separator || byte.is_ascii_whitespace())
    }
}

impl<'a> Iterator for Lines<'a> {
    type Item = Line<'a>;

    fn next(&mut self) -> Option<Line<'a>> {
        let rest = Some(&self.bytes[self.offset..]).filter(|rest| !rest.is_empty())?;
        let (length, break_count) = self.measure_line(rest)?;
        let line =
            Line { text: &rest[..length], number: self.break_count + 1, offset: self.offset };
        let terminator_length = match rest[length..] {
            [] => 0,
            [b'\r', b'\n', ..] => 2,
            _ => 1,
        };
        self.break_count += break_count + u64::from(terminator_length > 0);
        self.offset += length + terminator_length;
        Some(line)
    }
}

/// The index of the first quote that is not doubled.
pub fn find_closing_quote(bytes: &[u8]) -> Option<usize> {
    let mut index = memchr(b'"', bytes)?;
    while bytes.get(index + 1) == Some(&b'"') {
        index += 2 + memchr(b'"', &bytes[index + 2..])?;
    }
    Some(index)
}

fn count_line_breaks(bytes: &[u8]) -> u64 {
    let indices = memchr2_iter(b'\n', b'\r', bytes);
    indices.filter(|&index| !bytes[index..].starts_with(b"\r\n")).count() as u64
}

/// Sets the encoding of `input` if it has a byte-order mark, or if one was `requested`.
pub fn apply_known_encoding(
    input: &mut Input,
    requested: Option<&'static Encoding>,
) -> io::Result<()> {
    if Encoding::for_bom(input.fill_blocking(MAX_BOM_BYTES)?).is_some() || requested.is_some() {
        input.set_encoding(requested.unwrap_or(UTF_8));
    }
    Ok(())
}

/// The probable encoding of `sample`, unless it is valid UTF-8.
pub fn detect_legacy_encoding(sample: &[u8]) -> Option<&'static Encoding> {
    str::from_utf8(sample).err()?;
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(sample, false);
    Some(detector.guess(None, Utf8Detection::Deny))
}

/// Returns the first complete lines, from which the layout is inferred, without consuming them.
///
/// The sample depends only on the bytes, not on when they arrive. It is `CHUNK_BYTES` long, except on
/// a streamed pipe: there it has at least `min_sample_lines`, and grows until
/// `is_sufficient(sample, line_count)` is true.
pub fn read_sample<'a>(
    input: &'a mut Input,
    stream: Option<&StreamOptions>,
    is_sufficient: impl Fn(&[u8], usize) -> bool,
) -> Result<&'a [u8], ParseError> {
    /// The minimum line count of a very wide table's sample, which includes a header and some rows.
    const MIN_LINE_COUNT: usize = 9;
    let stream = stream.filter(|_| input.is_pipe());
    let mut max_length = CHUNK_BYTES;
    let mut next_tested_count = stream.map(|stream| stream.min_sample_lines.max(1));
    let length = 'sample: loop {
        input.fill(max_length)?;
        let window = &input.window()[..max_length.min(input.window().len())];
        unsupported::reject_binary(window)?;
        let complete_lines = &window[..memrchr2(b'\n', b'\r', window).map_or(0, |index| index + 1)];
        if let Some(tested_count) = &mut next_tested_count {
            for (line, line_count) in Lines::new(complete_lines, None).zip(1..) {
                if line_count == *tested_count {
                    if is_sufficient(&complete_lines[..line.end_offset()], line_count) {
                        break 'sample line.end_offset();
                    }
                    // Geometric growth keeps the total work linear.
                    *tested_count += 1 + *tested_count / 16;
                }
            }
        }
        if window.len() < max_length {
            if input.is_exhausted() {
                break window.len();
            } else if input.is_stopped() {
                break complete_lines.len();
            }
        } else if max_length < MAX_LINE_BYTES
            && Lines::new(complete_lines, None).nth(MIN_LINE_COUNT - 1).is_none()
        {
            max_length *= 2;
        } else if complete_lines.is_empty() {
            unsupported::reject_markup(window)?;
            return Err(ParseError::new(Location::Line(1), None, ErrorKind::LineTooLong));
        } else {
            break complete_lines.len();
        }
    };
    let sample = &input.window()[..length];
    unsupported::reject_markup(sample)?;
    Ok(sample)
}

/// Estimates the row count of `file` from the `sample_row_count` rows of its `sample`. Lines may be
/// longer further down, so in a large file they are counted in evenly spaced segments.
pub fn estimate_row_count(
    file: &SharedFile,
    sample: &[u8],
    sample_row_count: usize,
) -> io::Result<u64> {
    /// The number of segments of `CHUNK_BYTES`: 4 MiB in total.
    const SEGMENT_COUNT: u64 = 16;
    /// Segments are read only if they are at most 1/16 of the file.
    const MIN_STRIDE: u64 = 16 * CHUNK_BYTES as u64;
    let stride = file.size / SEGMENT_COUNT;
    if stride < MIN_STRIDE {
        return Ok(file.size * sample_row_count as u64 / sample.len().max(1) as u64);
    }
    let count_terminators =
        |bytes: &[u8]| memchr_iter(b'\n', bytes).count().max(memchr_iter(b'\r', bytes).count());
    let mut segment = vec![0; CHUNK_BYTES];
    let mut line_count = 0;
    for index in 0..SEGMENT_COUNT {
        file.with_position(index * stride).read_exact(&mut segment)?;
        line_count += count_terminators(&segment).saturating_sub(1);
    }
    let segment_row_count = line_count * sample_row_count / count_terminators(sample).max(1);
    Ok(segment_row_count as u64 * (stride / CHUNK_BYTES as u64))
}

/// Takes a chunk of complete lines from `input`. An unterminated last line gets its own chunk.
///
/// A chunk excludes its last line terminator, so a CRLF is never split. It also excludes trailing
/// empty rows, which therefore count as rows only if data follows them.
pub fn read_chunk(
    input: &mut Input,
    chunk: &mut Chunk,
    separator: Option<u8>,
) -> Result<ChunkStatus, ParseError> {
    let is_blank = |&byte: &u8| byte.is_ascii_whitespace() || Some(byte) == separator;
    let mut min_length = CHUNK_BYTES;
    loop {
        input.fill(min_length)?;
        let window = input.window();
        let lines = Lines { is_final: input.is_exhausted(), ..Lines::new(window, separator) };
        let nonblank_lines = lines.filter(|line| !line.text.iter().all(is_blank));
        let mut line_ends = nonblank_lines.map(|line| line.end_offset());
        if let Some(first_end) = line_ends.next() {
            let is_in_chunk = |&end: &usize| end <= first_end + CHUNK_BYTES && end < window.len();
            let length = line_ends.take_while(is_in_chunk).last().unwrap_or(first_end);
            chunk.is_unterminated = length == window.len();
            input.consume_into(length, &mut chunk.bytes);
            return Ok(ChunkStatus::Ready);
        } else if input.is_exhausted() {
            return Ok(ChunkStatus::EndOfInput);
        } else if window.len() > MAX_LINE_BYTES {
            let blank_length = window.iter().take_while(|byte| is_blank(byte)).count();
            let location = Location::Line(1 + count_line_breaks(&window[..blank_length]));
            return Err(ParseError::new(location, None, ErrorKind::LineTooLong));
        } else if window.len() < min_length {
            return Ok(ChunkStatus::Pending);
        }
        min_length = (2 * window.len()).clamp(CHUNK_BYTES, MAX_LINE_BYTES + 1);
    }
}

/// Calls `visit_line` on each line of `input`, until it returns false.
pub fn scan_lines(
    mut input: Input,
    separator: Option<u8>,
    mut visit_line: impl FnMut(Line) -> Result<bool, ErrorKind>,
) -> Result<(), ParseError> {
    let mut chunk = Chunk::default();
    let mut break_count = 0;
    loop {
        let status = read_chunk(&mut input, &mut chunk, separator);
        match status.map_err(|error| error.offset_by(break_count))? {
            ChunkStatus::Ready => {}
            ChunkStatus::Pending => continue,
            ChunkStatus::EndOfInput => return Ok(()),
        }
        let mut lines = Lines { break_count, ..Lines::new(&chunk.bytes, separator) };
        for line in &mut lines {
            let to_error = |kind| ParseError::new(Location::Line(line.number), None, kind);
            if !visit_line(line).map_err(to_error)? {
                return Ok(());
            }
        }
        break_count = lines.break_count;
    }
}
