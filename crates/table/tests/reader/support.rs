//! Builds inputs, and reads them in every mode of the reader.

use std::io::{Cursor, Write};

use ospdca_table::{Block, BlockReader, Error, Options, Selection, StreamOptions, Table, Warning};
use tempfile::NamedTempFile;

/// Everything that reading a table returns.
#[derive(Debug)]
pub struct ReadOutput {
    pub names: Vec<String>,
    pub values: Vec<f64>,
    pub target: Vec<f64>,
    pub warnings: Vec<Warning>,
}

/// Values are compared bit for bit, except that all NaNs are equal.
impl PartialEq for ReadOutput {
    fn eq(&self, other: &Self) -> bool {
        let to_bits = |output: &Self| -> Vec<_> {
            let values = output.values.iter().chain(&output.target);
            values.map(|value| (!value.is_nan()).then_some(value.to_bits())).collect()
        };
        self.names == other.names
            && self.warnings == other.warnings
            && to_bits(self) == to_bits(other)
    }
}

/// The options of a stream that samples one line, or up to 100 while the layout is ambiguous.
pub fn build_stream_options() -> Options {
    Options {
        stream: Some(StreamOptions {
            min_sample_lines: 1,
            max_sample_lines: 100,
            ..StreamOptions::default()
        }),
        ..Options::default()
    }
}

/// The features in row-major order, including the zeros of a sparse block.
pub fn to_dense(block: &Block) -> Vec<f64> {
    let matrix = block.matrix();
    let get_row = |row| (0..matrix.column_count()).map(move |column| matrix.get(row, column));
    (0..block.row_count()).flat_map(get_row).collect()
}

pub fn write_temp_file(bytes: impl AsRef<[u8]>) -> NamedTempFile {
    let mut file = NamedTempFile::new().unwrap();
    file.write_all(bytes.as_ref()).unwrap();
    file
}

pub fn open_pipe(bytes: impl AsRef<[u8]>, options: &Options) -> Result<Table, Error> {
    Table::from_pipe("t", Cursor::new(bytes.as_ref().to_vec()), options)
}

pub fn open_reader(bytes: impl AsRef<[u8]>, selection: Selection) -> BlockReader {
    open_pipe(bytes, &Options::default()).unwrap().select(&selection).unwrap()
}

/// Reads every numeric column from a file, and asserts that streaming and loading agree.
pub fn read_table_with(bytes: impl AsRef<[u8]>, options: &Options) -> Result<ReadOutput, Error> {
    let file = write_temp_file(bytes);
    let rename_file = |mut error: Error| {
        error.file = "t".into();
        error
    };
    let open_file = |stream| {
        let table = Table::open(file.path(), &Options { stream, ..options.clone() })?;
        let target = table.default_target();
        table.select(&Selection { target, ..Selection::default() })
    };
    let mut reader = open_file(None).map_err(rename_file)?;
    let data = reader.load().map_err(rename_file)?;
    let loaded = build_output(reader, to_dense(&data), data.target().to_vec());
    assert_eq!(read_blocks(open_file(build_stream_options().stream).unwrap()).unwrap(), loaded);
    Ok(loaded)
}

pub fn read_table(bytes: impl AsRef<[u8]>) -> Result<ReadOutput, Error> {
    read_table_with(bytes, &Options::default())
}

pub fn read_blocks(mut reader: BlockReader) -> Result<ReadOutput, Error> {
    let mut values = Vec::new();
    let mut target = Vec::new();
    while let Some(block) = reader.next_block()? {
        values.extend(to_dense(block));
        target.extend(block.target());
    }
    Ok(build_output(reader, values, target))
}

fn build_output(mut reader: BlockReader, values: Vec<f64>, target: Vec<f64>) -> ReadOutput {
    ReadOutput {
        warnings: reader.take_warnings(),
        names: reader.feature_names().to_vec(),
        values,
        target,
    }
}

pub fn encode_npy(dtype: &str, is_fortran_order: bool, shape: &str, data: &[u8]) -> Vec<u8> {
    let order = if is_fortran_order { "True" } else { "False" };
    let header = format!("{{'descr': {dtype}, 'fortran_order': {order}, 'shape': ({shape}), }}\n");
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data]
        .concat()
}

pub fn compress_gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}
