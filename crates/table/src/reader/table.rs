//! Opens a table, and looks up its columns.

use std::io::{self, Read};
use std::path::Path;

use super::block_reader::BlockReader;
use super::columns::NameIndex;
use super::error::{Error, ErrorKind, ParseError};
use super::format::OpenedFormat;
use super::input::Input;
use super::number::MissingCodes;
use super::options::Options;
use super::plan::ReadPlan;
use super::selection::{DataType, Selection};
use super::{delimited, libsvm, lines, npy};

/// An open table whose columns are known. Columns are identified by their 0-based index.
pub struct Table {
    file_name: String,
    input: Input,
    opened: OpenedFormat,
    missing_codes: MissingCodes,
}

impl Table {
    /// Opens a file, or standard input for `-`. The format is detected from the contents.
    pub fn open(path: impl AsRef<Path>, options: &Options) -> Result<Self, Error> {
        let path = path.as_ref();
        if path == Path::new("-") {
            // A 1 MiB pipe buffer causes fewer context switches. The call fails harmlessly if
            // standard input is not a pipe.
            #[cfg(target_os = "linux")]
            let _ = rustix::pipe::fcntl_setpipe_size(io::stdin(), 1 << 20);
            return Self::from_pipe("standard input", io::stdin(), options);
        }
        Self::new(path.display().to_string(), Input::open(path), options)
    }

    /// Opens a source that can be read only once. `name` identifies it in error messages.
    pub fn from_pipe(
        name: &str,
        pipe: impl Read + Send + 'static,
        options: &Options,
    ) -> Result<Self, Error> {
        Self::new(name.to_owned(), Input::from_pipe(pipe), options)
    }

    fn new(file_name: String, input: io::Result<Input>, options: &Options) -> Result<Self, Error> {
        let to_error = |error: ParseError| error.into_error(&file_name);
        let mut input = input.map_err(|error| to_error(error.into()))?;
        if let Some(stream) = &options.stream {
            input.stop_flag = stream.stop_flag.clone();
        }
        let opened = detect_format(&mut input, options).map_err(to_error)?;
        Ok(Self {
            file_name,
            input,
            opened,
            missing_codes: MissingCodes::new(&options.missing_codes),
        })
    }

    /// The distinct column names in file order. An unnamed column is named by its 1-based number.
    pub fn column_names(&self) -> &[String] {
        &self.opened.columns.names
    }

    /// The inferred type of each column.
    pub fn column_types(&self) -> &[DataType] {
        &self.opened.columns.types
    }

    /// The unit that follows every sampled number of `column`, as in `84 kg`.
    pub fn column_unit(&self, column: usize) -> Option<&str> {
        self.opened.columns.units.get(&column).map(String::as_str)
    }

    /// The column that the format marks as the response: LIBSVM's label, which is the last column.
    pub fn default_target(&self) -> Option<usize> {
        self.opened.columns.default_target
    }

    /// The first feature index of a LIBSVM table, which is 1 or 0.
    pub fn first_index(&self) -> Option<usize> {
        self.opened.first_index
    }

    /// Finds a column by name, ignoring case, spaces, `_` and `#`, or else by its 1-based number.
    pub fn find_column(&self, name_or_number: &str) -> Result<usize, Error> {
        self.build_column_finder()(name_or_number)
    }

    /// [`find_column`](Self::find_column) as a closure that indexes the names only once.
    pub fn build_column_finder(&self) -> impl Fn(&str) -> Result<usize, Error> {
        let index = NameIndex::new(self.column_names());
        move |query| index.find_name_or_number(query).map_err(|kind| self.create_error(kind))
    }

    /// A closure that finds a saved model's columns by name only, never by position.
    pub fn build_name_finder(&self) -> impl Fn(&str) -> Result<usize, Error> {
        let index = NameIndex::new(self.column_names());
        move |name| index.find_name(name).map_err(|kind| self.create_error(kind))
    }

    /// Returns a reader of the selected columns and rows.
    pub fn select(self, selection: &Selection) -> Result<BlockReader, Error> {
        let plan = ReadPlan::new(selection, &self.opened.columns);
        let plan = plan.map_err(|kind| self.create_error(kind))?;
        Ok(BlockReader::new(self.file_name, self.input, self.opened, plan, self.missing_codes))
    }

    fn create_error(&self, kind: ErrorKind) -> Error {
        ParseError::from(kind).into_error(&self.file_name)
    }
}

/// Tries each format in turn. Delimited text has no signature, so it is the fallback.
fn detect_format(input: &mut Input, options: &Options) -> Result<OpenedFormat, ParseError> {
    if let Some(opened) = npy::open(input)? {
        return Ok(opened);
    }
    lines::apply_known_encoding(input, options.encoding)?;
    match libsvm::open(input, options)? {
        Some(opened) => Ok(opened),
        None => delimited::open(input, options),
    }
}
