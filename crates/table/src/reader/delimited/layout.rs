//! Opens delimited text: infers its separator, header, column types, units and decimal marks.

use std::collections::{BTreeMap, BTreeSet};

use super::column_stats::{ColumnStats, collect_stats, infer_marks};
use super::header::{Header, find_header};
use super::parse::Delimited;
use super::sample::{ClassifiedLine, TextSample};
use super::splitter::{Splitter, decode_cell};
use super::units::{detect_shared_unit, strip_unit};
use crate::reader::block::{Dictionary, intern};
use crate::reader::columns::{NameIndex, deduplicate_names};
use crate::reader::error::{ErrorKind, ParseError};
use crate::reader::format::OpenedFormat;
use crate::reader::input::Input;
use crate::reader::lines;
use crate::reader::message::quote_text;
use crate::reader::number::{CellClass, InferredMark, MissingCodes, classify_cell};
use crate::reader::options::{CHUNK_BYTES, DecimalMark, MAX_COLUMNS, Options};
use crate::reader::origin::Location;
use crate::reader::selection::DataType;
use crate::reader::text::type_inference::{InferredType, SpellingFrequencies};
use crate::reader::warning::Warning;

/// The number of lines between updates of the columns that a scan examines. An update visits every
/// column, so it must be amortized.
const SCAN_UPDATE_INTERVAL: u64 = 1024;
/// The maximum number of evenly spaced sample rows that are examined for units and flags. It bounds
/// the cost of a column of identifiers.
const MAX_ANNOTATION_ROWS: usize = 2000;

pub fn open(input: &mut Input, options: &Options) -> Result<OpenedFormat, ParseError> {
    let file = input.seekable_file().cloned();
    let is_encoding_known = input.encoding().is_some();
    let is_sufficient = |bytes: &[u8], line_count| is_sample_sufficient(bytes, line_count, options);
    let bytes = lines::read_sample(input, options.stream.as_ref(), is_sufficient)?;
    if !is_encoding_known && let Some(encoding) = lines::detect_legacy_encoding(bytes) {
        input.set_encoding(encoding);
        let mut opened = open(input, options)?;
        opened.warnings.insert(0, Warning::DetectedEncoding(encoding.name()));
        return Ok(opened);
    }
    let missing_codes = MissingCodes::new(&options.missing_codes);
    let mut sample = split_sample(bytes, options)?;
    sample.apply_missing_codes(&missing_codes);
    let Header { names, label_column_count, last_line, first_data_row, warnings } =
        find_header(&sample, options.has_header);
    let data_offset = last_line.map_or(0, |line| line.end_offset());
    let first_data_line = last_line.map_or(1, |line| line.last_number() + 1);
    // The terminator of the last header line is left for the first chunk.
    let consumed_line_count = last_line.map_or(0, |line| line.last_number() - 1);
    let has_header = names.is_some();
    let mut names = names.unwrap_or_else(|| vec![String::new(); sample.column_count]);
    if names.len() > MAX_COLUMNS {
        return Err(ErrorKind::TooManyColumns.into());
    }

    let data_rows = &sample.rows[first_data_row..];
    let min_cell_count = names.len().min(sample.column_count);
    let full_rows: Vec<_> =
        data_rows.iter().filter(|row| row.cells.len() >= min_cell_count).collect();
    let mut inference = ColumnInference {
        separator: sample.separator,
        stats: collect_stats(full_rows.iter().map(|row| &row.cells[..]), names.len()),
        annotated_columns: BTreeSet::new(),
        units: BTreeMap::new(),
        missing_codes,
        decimal_mark: options.decimal_mark,
        first_data_line,
    };
    inference.add_commented_rows(&sample);
    inference.detect_annotations(&full_rows);
    let row_count =
        file.map_or(Ok(0), |file| lines::estimate_row_count(&file, bytes, data_rows.len()))?;
    let has_rows = !data_rows.is_empty();
    let is_fully_sampled =
        bytes.len() < CHUNK_BYTES && bytes.len() == input.window().len() && input.is_exhausted();

    // Without a header, only a scan can distinguish a trailing separator from a column that starts late.
    if has_header {
        drop_trailing_columns(&mut names, &mut inference.stats);
    }
    if !is_fully_sampled && (!input.is_pipe() || options.stream.is_none()) {
        inference.scan_unresolved_columns(input)?;
    }
    drop_trailing_columns(&mut names, &mut inference.stats);
    if names.is_empty() {
        return Err(ErrorKind::Empty.into());
    }
    input.fill_blocking(data_offset)?;
    input.consume(data_offset);

    let infer_type = |(column, name): (usize, &String)| {
        if column < label_column_count || (names.len() > 1 && name.starts_with("Unnamed: 0")) {
            DataType::RowLabels
        } else if has_rows {
            inference.infer_type(column)
        } else {
            DataType::Numbers
        }
    };
    let mut opened =
        OpenedFormat::new(inference.build_parser(), deduplicate_names(&names), row_count);
    opened.columns.types = names.iter().enumerate().map(infer_type).collect();
    opened.columns.units = inference.units;
    Ok(OpenedFormat { allows_footer: true, consumed_line_count, warnings, ..opened })
}

/// The evidence about each column's type, unit and decimal mark.
struct ColumnInference {
    separator: u8,
    stats: Vec<ColumnStats>,
    /// The text columns that contain numbers with mixed annotations.
    annotated_columns: BTreeSet<usize>,
    units: BTreeMap<usize, String>,
    missing_codes: MissingCodes,
    /// The decimal mark that the caller specified.
    decimal_mark: Option<DecimalMark>,
    first_data_line: u64,
}

impl ColumnInference {
    fn infer_type(&self, column: usize) -> DataType {
        match self.annotated_columns.contains(&column) {
            true => DataType::AnnotatedNumbers,
            false => self.stats[column].infer_type(),
        }
    }

    fn build_parser(&self) -> Delimited {
        Delimited {
            separator: self.separator,
            marks: choose_marks(&self.stats, self.separator, self.decimal_mark),
            is_numeric: self.stats.iter().map(ColumnStats::is_mostly_numeric).collect(),
            units: self.units.clone(),
        }
    }

    /// Counts the lines that the sample lists as comments, but that are rows of this table.
    fn add_commented_rows(&mut self, sample: &TextSample) {
        if self.stats.is_empty() {
            return;
        }
        let parser = self.build_parser();
        let mut splitter = Splitter::new(self.separator);
        for line in sample.comments.iter().filter(|line| line.number >= self.first_data_line) {
            if parser.is_data_row(line.text, &mut splitter) {
                let classes =
                    splitter.map_cells(line.text, |cell| self.missing_codes.classify_cell(cell));
                self.stats.iter_mut().zip(classes).for_each(|(stats, class)| stats.add_cell(class));
            }
        }
    }

    /// Finds the text columns whose cells in `rows` are numbers with a unit or another annotation.
    fn detect_annotations(&mut self, rows: &[&ClassifiedLine]) {
        let is_text = |&column: &usize| self.stats[column].infer_type() == DataType::Text;
        let columns: Vec<usize> = (0..self.stats.len()).filter(is_text).collect();
        let mut value_counts = vec![(Dictionary::default(), Vec::new()); columns.len()];
        let mut splitter = Splitter::new(self.separator);
        for row in rows.iter().step_by(rows.len().div_ceil(MAX_ANNOTATION_ROWS).max(1)) {
            visit_cells(&mut splitter, row.line.text, &columns, |index, cell| {
                if !row.cells[columns[index]].is_missing() {
                    let (values, counts) = &mut value_counts[index];
                    let code = intern(values, &String::from_utf8_lossy(cell)) as usize;
                    counts.resize(values.len(), 0.0);
                    counts[code] += 1.0;
                }
            });
        }
        for (column, (values, counts)) in columns.into_iter().zip(value_counts) {
            if let Some(shared) = detect_shared_unit(values.iter().map(String::as_str)) {
                // A column that remains text has its unit too, for a caller that overrides its type.
                self.units.insert(column, shared.unit);
                if shared.is_quantitative {
                    self.stats[column] = shared.stats;
                    continue;
                }
            }
            let inferred_type = SpellingFrequencies::from_frequencies(&values, counts).infer_type();
            if let InferredType::InvalidNumbers { .. } = inferred_type {
                self.annotated_columns.insert(column);
            }
        }
    }

    /// The columns that have no values yet, or whose numbers could resolve an ambiguous decimal mark.
    fn find_unresolved_columns(&self) -> Vec<usize> {
        let is_ambiguous = has_ambiguous_mark(&self.stats, self.separator, self.decimal_mark);
        let is_unresolved = |&column: &usize| {
            self.stats[column].has_no_values() || (is_ambiguous && self.stats[column].lacks_mark())
        };
        (0..self.stats.len()).filter(is_unresolved).collect()
    }

    /// Scans `input` in a second pass, for as long as any column is unresolved.
    fn scan_unresolved_columns(&mut self, input: &mut Input) -> Result<(), ParseError> {
        let mut columns = self.find_unresolved_columns();
        if columns.is_empty() {
            return Ok(());
        }
        let parser = self.build_parser();
        let mut splitter = Splitter::new(self.separator);
        let mut line_count = 0u64;
        lines::scan_lines(input.reopen()?, Some(self.separator), |line| {
            if line.number >= self.first_data_line && parser.is_data_row(line.text, &mut splitter) {
                visit_cells(&mut splitter, line.text, &columns, |index, cell| {
                    let column = columns[index];
                    let number = self.units.get(&column).and_then(|unit| strip_unit(cell, unit));
                    self.stats[column]
                        .add_cell(self.missing_codes.classify_cell(number.unwrap_or(cell)));
                });
            }
            line_count += 1;
            if line_count.is_multiple_of(SCAN_UPDATE_INTERVAL) {
                columns = self.find_unresolved_columns();
            }
            Ok(!columns.is_empty())
        })
    }
}

/// Calls `visit_cell(index, cell)` for the cell of `line` in each of the ascending `columns`.
fn visit_cells(
    splitter: &mut Splitter,
    line: &[u8],
    columns: &[usize],
    mut visit_cell: impl FnMut(usize, &[u8]),
) {
    let mut text = splitter.trim_line(line);
    let mut current_column = 0;
    for (index, &column) in columns.iter().enumerate() {
        let Some(rest) = splitter.skip_cells(text, column - current_column) else { break };
        visit_cell(index, splitter.split_first(rest).0);
        text = rest;
        current_column = column;
    }
}

/// Removes the last columns that have neither a name nor cells, as a trailing separator creates.
fn drop_trailing_columns(names: &mut Vec<String>, stats: &mut Vec<ColumnStats>) {
    while names.last().is_some_and(String::is_empty)
        && stats.last().is_some_and(ColumnStats::is_blank)
    {
        names.pop();
        stats.pop();
    }
}

/// Whether the first `line_count` lines of a streamed pipe determine its layout. They must end in a
/// data row, and leave no column's type or decimal mark ambiguous.
fn is_sample_sufficient(bytes: &[u8], line_count: usize, options: &Options) -> bool {
    if options.stream.as_ref().is_none_or(|stream| line_count >= stream.max_sample_lines) {
        return true;
    }
    let sample = TextSample::new(bytes);
    let Header { names, first_data_row, .. } = find_header(&sample, options.has_header);
    let data_rows = &sample.rows[first_data_row..];
    let Some(last_row) = data_rows.last() else { return false };
    let column_count = names.as_ref().map_or(last_row.trimmed_len(), |names| {
        names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1)
    });
    let stats = collect_stats(data_rows.iter().map(|row| &row.cells[..]), column_count);
    if has_ambiguous_mark(&stats, sample.separator, options.decimal_mark) {
        return false;
    }
    let Some(first_feature) = options.expected_features.first() else {
        return last_row.number_count() > 0 && stats.iter().all(ColumnStats::is_homogeneous);
    };
    // A saved model fixes the column types, and its names distinguish the header from a title.
    let has_first_feature =
        |names: &[String]| NameIndex::new(names).find_name(first_feature).is_ok();
    if let Some(names) = names {
        return has_first_feature(&names)
            || options.expected_features.iter().any(|name| names.contains(name));
    }
    let cells: Vec<String> =
        Splitter::new(sample.separator).map_cells(last_row.line.text, decode_cell).collect();
    let is_position = first_feature.parse().is_ok_and(|number: usize| number <= column_count + 1);
    is_position && (data_rows.len() > 1 || !has_first_feature(&cells))
}

fn split_sample<'a>(bytes: &'a [u8], options: &Options) -> Result<TextSample<'a>, ParseError> {
    let sample = TextSample::new(bytes);
    if sample.rows.is_empty() {
        return Err(ErrorKind::Empty.into());
    }
    if sample.column_count > MAX_COLUMNS {
        return Err(ErrorKind::TooManyColumns.into());
    }
    // Lines such as `1,5` are two columns, or one column with a decimal comma.
    let is_one_number =
        |row: &ClassifiedLine| classify_cell(row.line.text.trim_ascii()).is_number();
    if let [first, second, ..] = &sample.rows[..]
        && sample.separator == b','
        && sample.column_count == 2
        && sample.rows[1..].iter().all(is_one_number)
    {
        let has_one_name = first.cells == [CellClass::Text] && first.is_directly_above(second);
        match options.decimal_mark {
            Some(DecimalMark::Comma) => return Ok(TextSample::with_single_column(bytes)),
            None if has_one_name => {
                let kind = ErrorKind::AmbiguousDecimalMark(quote_text(second.line.text));
                return Err(ParseError::new(Location::Line(second.line.number), None, kind));
            }
            _ => {}
        }
    }
    Ok(sample)
}

fn choose_marks(
    stats: &[ColumnStats],
    separator: u8,
    requested: Option<DecimalMark>,
) -> Vec<InferredMark> {
    match requested {
        Some(DecimalMark::Point) => vec![InferredMark::Point; stats.len()],
        Some(DecimalMark::Comma) => vec![InferredMark::Comma; stats.len()],
        None => infer_marks(stats, separator),
    }
}

fn has_ambiguous_mark(
    stats: &[ColumnStats],
    separator: u8,
    requested: Option<DecimalMark>,
) -> bool {
    let marks = choose_marks(stats, separator, requested);
    stats.iter().zip(marks).any(|(stats, mark)| stats.is_ambiguous(mark))
}
