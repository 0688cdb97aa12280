//! NumPy's `.npy` arrays of one or two dimensions.

use std::borrow::Cow;
use std::io::Read;

use half::f16;
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar};

use super::error::{ErrorKind, ParseError};
use super::format::{Chunk, ChunkStatus, Format, OpenedFormat};
use super::input::{Input, SharedFile};
use super::message::quote_text;
use super::options::{CHUNK_BYTES, MAX_COLUMNS};
use super::origin::Location;
use super::sink::Sink;

const MAGIC: &[u8] = b"\x93NUMPY";
/// The bytes of the magic string, the version and the length field, in versions 1 and 2.
const V1_PREFIX_BYTES: usize = 10;
const V2_PREFIX_BYTES: usize = 12;
/// NumPy's own limit on the length of the header's dictionary.
const MAX_DICTIONARY_BYTES: usize = 10_000;
/// A plain array's header opens two brackets, and a structured array's at least four.
const MAX_HEADER_BRACKETS: usize = 3;
/// In Fortran order each column of a chunk is a separate read, which must not be tiny. A power of
/// two would map the columns to the same cache sets.
const MIN_COLUMN_MAJOR_CHUNK_ROWS: usize = 250;
/// Overrides `MIN_COLUMN_MAJOR_CHUNK_ROWS` to bound the memory of a very wide chunk.
const MAX_COLUMN_MAJOR_CHUNK_BYTES: usize = 16 * CHUNK_BYTES;

struct Npy {
    /// Lets each thread read its own chunk. A pipe's chunks are read sequentially instead.
    file: Option<SharedFile>,
    /// The offsets of the array's first byte and of its end.
    data_start: u64,
    data_end: u64,
    row_count: u64,
    column_count: usize,
    is_column_major: bool,
    item_size: usize,
    needs_byte_swap: bool,
    decode_items: ItemDecoder,
}

/// Converts items in native byte order to `f64`.
type ItemDecoder = fn(&[u8]) -> Cow<[f64]>;

pub fn open(input: &mut Input) -> Result<Option<OpenedFormat>, ParseError> {
    // The first byte is tested alone, so that a slow pipe of text need not send a whole prefix.
    if !input.fill_blocking(1)?.starts_with(&MAGIC[..1])
        || !input.fill_blocking(V2_PREFIX_BYTES)?.starts_with(MAGIC)
    {
        return Ok(None);
    }
    let header = read_header(input)?;
    let dtype = header.dtype();
    let reject_dtype = || {
        create_dtype_error(&format!("the dtype {}", quote_text(dtype.descr().trim_matches('\''))))
    };
    let DType::Plain(item) = &dtype else { return Err(reject_dtype().into()) };
    let decode_items =
        select_decoder(item.type_char(), item.size_field()).ok_or_else(reject_dtype)?;
    let (row_count, column_count) = match *header.shape() {
        [row_count] => (row_count, 1),
        [row_count, column_count] => (row_count, column_count),
        ref shape => {
            let message = format!("the array has shape {shape:?}; reshape it to 1 or 2 dimensions");
            return Err(ErrorKind::Format(message).into());
        }
    };
    if column_count == 0 {
        return Err(ErrorKind::Empty.into());
    }
    if column_count > MAX_COLUMNS as u64 {
        return Err(ErrorKind::TooManyColumns.into());
    }
    let data_size = row_count.saturating_mul(column_count * item.size_field());
    let native_orders = [Endianness::of_machine(), Endianness::Irrelevant];
    let npy = Npy {
        file: input.seekable_file().cloned(),
        data_start: input.position(),
        data_end: data_size.saturating_add(input.position()),
        row_count,
        column_count: column_count as usize,
        is_column_major: header.order() == Order::Fortran && row_count > 1 && column_count > 1,
        item_size: item.size_field() as usize,
        needs_byte_swap: !native_orders.contains(&item.endianness()),
        decode_items,
    };
    match &npy.file {
        Some(file) if file.size != npy.data_end => Err(npy.create_size_error(file.size).into()),
        None if npy.is_column_major => {
            let message = "the array is in Fortran order, which cannot be read row by row from a \
                           pipe or gzip; use the uncompressed file";
            Err(ErrorKind::Format(message.to_owned()).into())
        }
        _ => {
            let names = (1..=column_count).map(|number| number.to_string()).collect();
            Ok(Some(OpenedFormat::new(npy, names, row_count)))
        }
    }
}

fn read_header(input: &mut Input) -> Result<NpyHeader, ErrorKind> {
    let reject_header =
        || ErrorKind::Format("the .npy header is corrupt; save the array again".into());
    // npyz allocates the length that the header declares, and recurses into its brackets, so both
    // are checked first.
    let (prefix_length, dictionary_length) = match input.window()[MAGIC.len()..] {
        [1, _, a, b, ..] => (V1_PREFIX_BYTES, usize::from(u16::from_le_bytes([a, b]))),
        [_, _, a, b, c, d, ..] => (V2_PREFIX_BYTES, u32::from_le_bytes([a, b, c, d]) as usize),
        _ => return Err(reject_header()),
    };
    if dictionary_length > MAX_DICTIONARY_BYTES {
        return Err(reject_header());
    }
    let length = prefix_length + dictionary_length;
    let mut bytes = input.fill_blocking(length)?.get(..length).ok_or_else(reject_header)?.to_vec();
    let dictionary = &mut bytes[prefix_length..];
    if dictionary.iter().filter(|byte| b"([{".contains(byte)).count() > MAX_HEADER_BRACKETS {
        return Err(create_dtype_error("a structured dtype"));
    }
    remove_python2_syntax(dictionary);
    let header = NpyHeader::from_reader(bytes.as_slice()).map_err(|_| reject_header())?;
    input.consume(length);
    Ok(header)
}

/// Blanks the suffix of Python 2's long integers (`3L`) and the prefix of its strings (`u'<f8'`).
fn remove_python2_syntax(dictionary: &mut [u8]) {
    for index in 1..dictionary.len() {
        if let [b'0'..=b'9', b'L', ..] | [b' ' | b'{', b'u', b'\'', ..] = dictionary[index - 1..] {
            dictionary[index] = b' ';
        }
    }
}

fn select_decoder(type_char: TypeChar, item_size: u64) -> Option<ItemDecoder> {
    macro_rules! convert_items {
        ($item:ty, $to_f64:expr) => {
            |bytes| {
                let items = bytes.as_chunks().0.iter();
                items.map(|&item| <$item>::from_ne_bytes(item)).map($to_f64).collect()
            }
        };
    }
    Some(match (type_char, item_size) {
        (TypeChar::Float, 8) => |bytes| match bytemuck::try_cast_slice(bytes) {
            Ok(aligned) => Cow::Borrowed(aligned),
            Err(_) => bytes.as_chunks().0.iter().copied().map(f64::from_ne_bytes).collect(),
        },
        (TypeChar::Float, 4) => convert_items!(f32, f64::from),
        (TypeChar::Float, 2) => convert_items!(f16, f64::from),
        (TypeChar::Int, 8) => convert_items!(i64, |item| item as f64),
        (TypeChar::Int, 4) => convert_items!(i32, f64::from),
        (TypeChar::Int, 2) => convert_items!(i16, f64::from),
        (TypeChar::Int, 1) => convert_items!(i8, f64::from),
        (TypeChar::Uint, 8) => convert_items!(u64, |item| item as f64),
        (TypeChar::Uint, 4) => convert_items!(u32, f64::from),
        (TypeChar::Uint, 2) => convert_items!(u16, f64::from),
        (TypeChar::Uint | TypeChar::Bool, 1) => convert_items!(u8, f64::from),
        _ => return None,
    })
}

fn create_dtype_error(description: &str) -> ErrorKind {
    ErrorKind::Format(format!("{description} is not supported; convert the array to float64"))
}

impl Npy {
    fn row_size(&self) -> usize {
        self.column_count * self.item_size
    }

    /// The number of rows in the chunk that starts at `offset`.
    fn count_chunk_rows(&self, offset: u64) -> usize {
        let to_row_count = |bytes: usize| bytes.div_ceil(self.column_count * size_of::<f64>());
        let min_row_count = match self.is_column_major {
            true => to_row_count(MAX_COLUMN_MAJOR_CHUNK_BYTES).min(MIN_COLUMN_MAJOR_CHUNK_ROWS),
            false => 1,
        };
        let remaining_row_count = (self.data_end - offset) / self.row_size() as u64;
        remaining_row_count.min(to_row_count(CHUNK_BYTES).max(min_row_count) as u64) as usize
    }

    fn create_size_error(&self, actual_size: u64) -> ErrorKind {
        let Self { row_count, column_count, .. } = self;
        let comparison = if actual_size < self.data_end { "fewer" } else { "more" };
        ErrorKind::Format(format!(
            "the array has {comparison} than the {row_count} by {column_count} values that its \
             header declares"
        ))
    }

    /// Reads the bytes of `chunk`, which are in the array's own order.
    fn load_chunk(&self, file: &SharedFile, chunk: &mut Chunk) -> Result<(), ErrorKind> {
        let row_count = self.count_chunk_rows(chunk.offset);
        chunk.bytes.resize(row_count * self.row_size(), 0);
        if !self.is_column_major {
            return Ok(file.with_position(chunk.offset).read_exact(&mut chunk.bytes)?);
        }
        let first_row = (chunk.offset - self.data_start) / self.row_size() as u64;
        let column_buffers = chunk.bytes.chunks_exact_mut(row_count * self.item_size);
        for (buffer, column) in column_buffers.zip(0..) {
            let first_item = column * self.row_count + first_row;
            let position = self.data_start + first_item * self.item_size as u64;
            file.with_position(position).read_exact(buffer)?;
        }
        Ok(())
    }
}

impl Format for Npy {
    fn read_chunk(&self, input: &mut Input, chunk: &mut Chunk) -> Result<ChunkStatus, ParseError> {
        let max_length = self.count_chunk_rows(input.position()) * self.row_size();
        if self.file.is_some() {
            input.consume(max_length);
            return Ok(if max_length > 0 { ChunkStatus::Ready } else { ChunkStatus::EndOfInput });
        }
        input.fill(max_length.max(1))?;
        let received_size = input.position() + input.window().len() as u64;
        match max_length.min(input.window().len() / self.row_size() * self.row_size()) {
            0 if received_size == self.data_end && input.is_exhausted() => {
                Ok(ChunkStatus::EndOfInput)
            }
            0 if received_size > self.data_end || input.is_exhausted() => {
                Err(self.create_size_error(received_size).into())
            }
            0 => Ok(ChunkStatus::Pending),
            length => {
                input.consume_into(length, &mut chunk.bytes);
                Ok(ChunkStatus::Ready)
            }
        }
    }

    fn parse_chunk(&self, chunk: &mut Chunk, sink: &mut Sink) -> Result<u64, ParseError> {
        if let Some(file) = &self.file {
            self.load_chunk(file, chunk)?;
        }
        if self.needs_byte_swap {
            chunk.bytes.chunks_exact_mut(self.item_size).for_each(<[u8]>::reverse);
        }
        let values = (self.decode_items)(&chunk.bytes);
        let row_count = values.len() / self.column_count;
        let mut gathered_row = Vec::new();
        for index in 0..row_count {
            let row = if self.is_column_major {
                gathered_row.clear();
                gathered_row.extend(values.chunks_exact(row_count).map(|column| column[index]));
                &gathered_row
            } else {
                &values[index * self.column_count..][..self.column_count]
            };
            sink.push_numeric_row(row, Location::Row(index as u64 + 1));
        }
        Ok(row_count as u64)
    }
}
