//! LIBSVM text: each line has a label, and then `index:value` for each nonzero feature.

use super::error::{ErrorKind, ParseError};
use super::fast_decimal;
use super::format::{Chunk, ChunkStatus, Format, OpenedFormat};
use super::input::Input;
use super::lines::{self, Lines};
use super::message::quote_text;
use super::number::{CellClass, InferredMark, classify_cell, parse_cell};
use super::options::{MAX_COLUMNS, Options};
use super::origin::Location;
use super::plan::Role;
use super::sink::Sink;
use super::warning::Warning;

/// The number of tokens that decide whether text is LIBSVM. It bounds the cost of detection.
const MAX_DETECTION_TOKENS: usize = 1000;

/// The inclusive range of feature indices.
#[derive(Clone, Copy)]
struct Libsvm {
    /// 1, or 0 as scikit-learn writes it.
    first_index: usize,
    last_index: usize,
}

pub fn open(input: &mut Input, options: &Options) -> Result<Option<OpenedFormat>, ParseError> {
    let is_sufficient =
        |sample: &[u8], line_count| is_sample_sufficient(sample, line_count, options);
    let sample = lines::read_sample(input, options.stream.as_ref(), is_sufficient)?;
    if !is_libsvm(sample) {
        return Ok(None);
    }
    let mut observed = Libsvm { first_index: usize::from(!has_index_zero(sample)), last_index: 0 };
    let is_streamed_pipe = options.stream.is_some() && input.is_pipe();
    if is_streamed_pipe
        && options.min_feature_count.is_none()
        && options.expected_features.is_empty()
    {
        return Err(ErrorKind::UnknownFeatureCount.into());
    }
    let row_count = if is_streamed_pipe { 0 } else { observed.scan_indices(input.reopen()?)? };

    let first_index = options.first_index.unwrap_or(observed.first_index).min(1);
    let mut format = Libsvm { first_index, last_index: 0 };
    for index in options.expected_features.iter().filter_map(|name| name.parse().ok()) {
        format.include_index(index);
    }
    let lacks_index_zero = format.first_index < observed.first_index && !is_streamed_pipe;
    if observed.first_index < format.first_index
        || (lacks_index_zero && observed.last_index == format.last_index + 1)
    {
        let message = format!(
            "the indices start at {}, but those of the model start at {}; write the file with the \
             model's first index",
            observed.first_index, format.first_index
        );
        return Err(ErrorKind::Format(message).into());
    }
    format.include_index(observed.last_index.max(format.first_index));
    if let Some(feature_count) = options.min_feature_count.filter(|&count| count > 0) {
        format.include_index((feature_count - 1).saturating_add(format.first_index));
    }
    if format.last_index > MAX_COLUMNS {
        return Err(ErrorKind::TooManyColumns.into());
    }
    let feature_names = (format.first_index..=format.last_index).map(|index| index.to_string());
    let names = feature_names.chain(["label".to_owned()]).collect();
    let mut opened = OpenedFormat::new(format, names, row_count);
    opened.columns.default_target = Some(format.feature_count());
    opened.first_index = Some(format.first_index);
    opened.is_sparse = true;
    opened.warnings.extend(lacks_index_zero.then_some(Warning::NoIndexZero));
    Ok(Some(opened))
}

/// Whether the first `line_count` lines of a streamed pipe show its format and its first index.
fn is_sample_sufficient(sample: &[u8], line_count: usize, options: &Options) -> bool {
    let can_wait =
        options.stream.as_ref().is_some_and(|stream| line_count < stream.max_sample_lines);
    let is_first_index_unknown =
        options.first_index.is_none() && is_libsvm(sample) && !has_index_zero(sample);
    // A single number may be a row of zeros, unless a table of one column is expected.
    let may_be_zero_rows = options.expected_features.len() != 1
        && split_rows(sample).all(|row| classify_cell(row).is_number() && !row.contains(&b','));
    split_rows(sample).any(|row| row.iter().any(u8::is_ascii_digit))
        && !(can_wait && (is_first_index_unknown || may_be_zero_rows))
}

fn has_index_zero(sample: &[u8]) -> bool {
    split_rows(sample).flat_map(extract_indices).any(|index| index == 0)
}

fn is_libsvm(sample: &[u8]) -> bool {
    // A list of labels is accepted here, so that the parser can reject it as one.
    let has_label = |row: &[u8]| {
        let mut labels = get_first_token(row).split(|&byte| byte == b',');
        labels.all(|label| classify_cell(label).is_number())
    };
    // A leading zero indicates a time of day.
    let is_pair = |token: &&[u8]| {
        split_pair(token).is_some_and(|(index, value)| {
            (index == 0 || token[0] != b'0') && classify_cell(value) != CellClass::Text
        })
    };
    let tokens = split_rows(sample).flat_map(split_feature_tokens).take(MAX_DETECTION_TOKENS);
    let (pairs, other_tokens): (Vec<&[u8]>, Vec<&[u8]>) = tokens.partition(is_pair);
    split_rows(sample).next().is_some_and(has_label) && pairs.len() > other_tokens.len()
}

impl Libsvm {
    fn feature_count(self) -> usize {
        self.last_index + 1 - self.first_index
    }

    fn include_index(&mut self, index: usize) {
        self.first_index = self.first_index.min(index);
        self.last_index = self.last_index.max(index);
    }

    /// Extends the range to every index in `input`, and returns the row count.
    fn scan_indices(&mut self, input: Input) -> Result<u64, ParseError> {
        let mut row_count = 0;
        lines::scan_lines(input, None, |line| {
            let row = strip_comment(line.text);
            row_count += u64::from(!row.is_empty());
            for index in extract_indices(row) {
                if index > MAX_COLUMNS {
                    let message =
                        format!("index {index} exceeds the limit of {MAX_COLUMNS} columns");
                    return Err(ErrorKind::Format(message));
                }
                self.include_index(index);
            }
            Ok(true)
        })?;
        Ok(row_count)
    }

    /// Replaces `entries` with the `(column, value)` pairs of a row in ascending order. The label is
    /// the last column.
    fn parse_row(
        self,
        text: &[u8],
        roles: &[Role],
        entries: &mut Vec<(usize, f64)>,
        location: Location,
    ) -> Result<(), ParseError> {
        // Returns the value at the start of `text`, and its length.
        let parse_value = |column: usize, text: &[u8]| {
            if let Some(parsed) = fast_decimal::parse_prefix(text, Some(b'.'), b' ') {
                return Ok(parsed);
            }
            let token = get_first_token(text);
            let value = match token.contains(&b',') {
                true => Err(ErrorKind::Format(format!(
                    "{} is a list; expected one number, with a decimal point",
                    quote_text(token)
                ))),
                false => parse_cell(token, InferredMark::Point),
            };
            match value {
                Err(kind) if roles[column] != Role::Ignore => {
                    Err(ParseError::new(location, Some(column), kind))
                }
                value => Ok((value.unwrap_or(0.0), token.len())),
            }
        };
        let reject_row = |kind: ErrorKind| Err(ParseError::new(location, None, kind));
        let Self { first_index, last_index } = self;
        if get_first_token(text).contains(&b':') {
            return reject_row(ErrorKind::Format("the row has no label".to_owned()));
        }
        let (label, length) = parse_value(self.feature_count(), text)?;
        let mut rest = text[length..].trim_ascii_start();
        if rest.starts_with(b"qid:") {
            rest = rest[get_first_token(rest).len()..].trim_ascii_start();
        }
        entries.clear();
        while !rest.is_empty() {
            let Some((index, value_text)) = split_pair(rest) else {
                let token = quote_text(get_first_token(rest));
                return reject_row(ErrorKind::Format(format!(
                    "{token} is not of the form index:value"
                )));
            };
            if !(first_index..=last_index).contains(&index) {
                return reject_row(ErrorKind::IndexOutOfRange(index, first_index, last_index));
            }
            let (value, length) = parse_value(index - first_index, value_text)?;
            entries.push((index - first_index, value));
            rest = value_text[length..].trim_ascii_start();
        }
        if !entries.is_sorted_by(|a, b| a.0 < b.0) {
            entries.sort_unstable_by_key(|entry| entry.0);
            if let Some([(column, _), _]) = entries.array_windows().find(|[a, b]| a.0 == b.0) {
                let index = column + first_index;
                return reject_row(ErrorKind::Format(format!(
                    "index {index} occurs twice in the row"
                )));
            }
        }
        entries.push((self.feature_count(), label));
        Ok(())
    }
}

impl Format for Libsvm {
    fn read_chunk(&self, input: &mut Input, chunk: &mut Chunk) -> Result<ChunkStatus, ParseError> {
        lines::read_chunk(input, chunk, None)
    }

    fn parse_chunk(&self, chunk: &mut Chunk, sink: &mut Sink) -> Result<u64, ParseError> {
        let mut entries = Vec::new();
        let mut lines = Lines::new(&chunk.bytes, None);
        for line in &mut lines {
            let text = strip_comment(line.text);
            let location = Location::Line(line.number);
            if !text.is_empty() {
                match self.parse_row(text, &sink.plan.roles, &mut entries, location) {
                    Ok(()) => sink.push_sparse_row(&mut entries, location),
                    Err(error) => sink.reject_row(location, error),
                }
            }
        }
        Ok(lines.break_count)
    }
}

fn split_rows(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    Lines::new(bytes, None).map(|line| strip_comment(line.text)).filter(|row| !row.is_empty())
}

fn strip_comment(line: &[u8]) -> &[u8] {
    line[..memchr::memchr(b'#', line).unwrap_or(line.len())].trim_ascii()
}

fn get_first_token(text: &[u8]) -> &[u8] {
    text.split(u8::is_ascii_whitespace).next().unwrap_or_default()
}

/// The tokens after the label, except the query ID of ranking data.
fn split_feature_tokens(row: &[u8]) -> impl Iterator<Item = &[u8]> {
    let tokens = row.split(u8::is_ascii_whitespace).skip(1);
    tokens.filter(|token| !token.is_empty() && !token.starts_with(b"qid:"))
}

/// The indices of a row. They are located by their colons, so that the values are not parsed.
fn extract_indices(row: &[u8]) -> impl Iterator<Item = usize> {
    memchr::memchr_iter(b':', row).filter_map(|colon| {
        let start = row[..colon].iter().rposition(|byte| !byte.is_ascii_digit())? + 1;
        let is_index = start < colon && row[start - 1].is_ascii_whitespace();
        is_index.then(|| parse_index(&row[start..colon]))
    })
}

/// Splits `index:value` into the index and the text after the colon.
fn split_pair(text: &[u8]) -> Option<(usize, &[u8])> {
    let digit_count = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let value_text = text[digit_count..].strip_prefix(b":").filter(|value_text| {
        digit_count > 0 && value_text.first().is_some_and(|byte| !byte.is_ascii_whitespace())
    })?;
    Some((parse_index(&text[..digit_count]), value_text))
}

/// Saturates on overflow.
fn parse_index(digits: &[u8]) -> usize {
    let append_digit = |index: usize, digit: &u8| {
        index.saturating_mul(10).saturating_add(usize::from(digit - b'0'))
    };
    digits.iter().fold(0, append_digit)
}
