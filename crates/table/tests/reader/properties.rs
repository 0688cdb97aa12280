//! A table in any supported dialect round-trips, and no input causes a panic.

use std::io::{self, Read};
use std::thread;
use std::time::Duration;

use ospdca_table::{Options, Selection, Table};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use crate::support::{
    build_stream_options, encode_npy, open_pipe, read_blocks, read_table, read_table_with,
};

#[derive(Clone, Debug)]
struct TextStyle {
    separator: &'static str,
    line_terminator: &'static str,
    encoding: &'static str,
    /// The eight options that `format_delimited` names.
    flags: [bool; 8],
}

fn generate_styles() -> impl Strategy<Value = TextStyle> {
    let separators = select(&[",", ", ", ";", "\t", "|", " ", "   "][..]);
    let encodings = select(&["UTF-8", "UTF-8 with BOM", "UTF-16LE", "UTF-16BE"][..]);
    (separators, select(&["\n", "\r\n", "\r"][..]), encodings, any::<[bool; 8]>()).prop_map(
        |(separator, line_terminator, encoding, flags)| TextStyle {
            separator,
            line_terminator,
            encoding,
            flags,
        },
    )
}

/// The first cell is 0.5, so that the decimal mark is unambiguous.
fn generate_tables() -> impl Strategy<Value = Vec<Vec<f64>>> {
    let cell = prop_oneof![
        (-999..999).prop_map(f64::from),
        (-99_999..99_999).prop_map(|count| f64::from(count) / 1000.0),
        proptest::num::f64::NORMAL,
    ];
    (2..7usize)
        .prop_flat_map(move |column_count| vec(vec(cell.clone(), column_count), 1..12))
        .prop_map(|mut rows| {
            rows[0][0] = 0.5;
            rows
        })
}

fn format_delimited(table: &[Vec<f64>], style: &TextStyle) -> Vec<u8> {
    let [
        has_header,
        is_quoted,
        has_decimal_comma,
        has_title,
        has_comments,
        has_trailing_separator,
        has_text_column,
        is_terminated,
    ] = style.flags;
    let has_decimal_comma = has_decimal_comma && (is_quoted || !style.separator.contains(','));
    let format_line = |mut cells: Vec<String>, text: &str| {
        if is_quoted {
            cells.iter_mut().for_each(|cell| *cell = format!("\"{cell}\""));
        }
        if has_text_column {
            cells.insert(1, text.to_owned());
        }
        cells.join(style.separator) + if has_trailing_separator { style.separator } else { "" }
    };
    let mut lines = Vec::new();
    if has_title {
        lines.extend(["Plant-log".to_owned(), String::new()]);
    }
    if has_header {
        lines.push(format_line(
            (0..table[0].len()).map(|column| format!("é{column}")).collect(),
            "note",
        ));
    }
    for row in table {
        let format_cell =
            |value| format!("{value:?}").replace('.', if has_decimal_comma { "," } else { "." });
        lines.push(format_line(row.iter().map(format_cell).collect(), "\"a, \"\"b\"\";\n c\""));
        if has_comments {
            lines.extend(["# checked, twice; by hand".to_owned(), "  ".to_owned()]);
        }
    }
    let text =
        lines.join(style.line_terminator) + if is_terminated { style.line_terminator } else { "" };
    let text_with_bom = format!("\u{feff}{text}");
    match style.encoding {
        "UTF-8" => text.into(),
        "UTF-16LE" => text_with_bom.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        "UTF-16BE" => text_with_bom.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        _ => text_with_bom.into(),
    }
}

fn format_libsvm(table: &[Vec<f64>], first_index: usize) -> String {
    let format_line = |row: &Vec<f64>| {
        let pairs = row.iter().zip(first_index..).filter(|&(&value, _)| value != 0.0);
        pairs.fold("7".to_owned(), |line, (value, index)| format!("{line} {index}:{value:?}"))
            + "\n"
    };
    table.iter().map(format_line).collect()
}

/// Accepts any result except a panic, a ragged table or an infinite value.
fn assert_reads_safely(bytes: &[u8]) {
    let options = Options { min_feature_count: Some(9), ..build_stream_options() };
    let piped = open_pipe(bytes, &options)
        .and_then(|table| read_blocks(table.select(&Selection::default())?));
    for output in piped.into_iter().chain(read_table(bytes)) {
        assert_eq!(output.values.len() % output.names.len(), 0);
        assert!(output.values.iter().all(|value| !value.is_infinite()));
    }
}

const TOKENS: [&str; 26] = [
    "0", "1", "2020", "1.234", "1,234", "-", ".", "e", ",", ",", ";", "\t", " ", "|", "\n", "\n",
    "\n", "\r", "\"", "#", ":", "y", "NA", "inf", "€", "\u{feff}",
];

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn delimited_text_round_trips(table in generate_tables(), style in generate_styles()) {
        let bytes = format_delimited(&table, &style);
        let output = read_table(&bytes)?;
        prop_assert_eq!(&output.values, &table.concat());
        prop_assert_eq!(&output.names[0], if style.flags[0] { "é0" } else { "1" });
        let piped = open_pipe(&bytes, &Options::default())?.select(&Selection::default())?;
        prop_assert_eq!(read_blocks(piped)?, output);
    }

    #[test]
    fn libsvm_round_trips(table in generate_tables(), first_index in 0..2usize) {
        let options = Options { min_feature_count: Some(table[0].len()), ..Options::default() };
        let output = read_table_with(format_libsvm(&table, first_index), &options).unwrap();
        prop_assert_eq!(output.values, table.concat());
        prop_assert_eq!(output.target, vec![7.0; table.len()]);
    }

    #[test]
    fn arrays_round_trip(
        table in (1..6usize).prop_flat_map(|column_count| vec(vec(any::<i8>(), column_count), 1..9)),
        type_code in select(&["f8", "f4", "i8", "i4", "i2", "i1", "u8", "u4", "u2", "u1"][..]),
        [is_big_endian, is_fortran_order] in any::<[bool; 2]>(),
    ) {
        let row_count = table.len();
        let column_count = table[0].len();
        let item_size = type_code[1..].parse().unwrap();
        let to_integer = |cell: i8| if type_code.starts_with('u') { i64::from(cell as u8) } else { i64::from(cell) };
        let encode_item = |index: usize| {
            let value = to_integer(if is_fortran_order { table[index % row_count][index / row_count] } else { table[index / column_count][index % column_count] });
            let mut bytes = match type_code {
                "f8" => (value as f64).to_le_bytes().to_vec(),
                "f4" => (value as f32).to_le_bytes().to_vec(),
                _ => value.to_le_bytes()[..item_size].to_vec(),
            };
            if is_big_endian {
                bytes.reverse();
            }
            bytes
        };
        let data: Vec<u8> = (0..row_count * column_count).flat_map(encode_item).collect();
        let dtype = format!("'{}{type_code}'", if is_big_endian { '>' } else { '<' });
        let output = read_table(encode_npy(&dtype, is_fortran_order, &format!("{row_count}, {column_count}"), &data)).unwrap();
        let expected: Vec<f64> = table.concat().into_iter().map(|cell| to_integer(cell) as f64).collect();
        prop_assert_eq!(output.values, expected);
    }

    #[test]
    fn arbitrary_bytes_cause_no_panic(bytes in vec(any::<u8>(), 0..60), tokens in vec(select(&TOKENS[..]), 0..40)) {
        assert_reads_safely(&bytes);
        assert_reads_safely(tokens.concat().as_bytes());
    }

    #[test]
    fn corrupt_files_cause_no_panic(table in generate_tables(), style in generate_styles(), position: Index, byte: u8, is_truncated: bool) {
        let array = encode_npy("'<i2'", style.flags[0], "3, 2", &[1; 12]);
        for mut bytes in [format_delimited(&table, &style), format_libsvm(&table, 1).into(), array] {
            let index = position.index(bytes.len());
            bytes[index] = byte;
            bytes.truncate(if is_truncated { index } else { usize::MAX });
            assert_reads_safely(&bytes);
        }
    }
}

/// A pipe that stalls after each of its segments for longer than the reader's 50 ms timeout, so that
/// each segment ends a chunk.
struct StallingPipe(Vec<Vec<u8>>);

impl Read for StallingPipe {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Some(segment) = self.0.first_mut() else { return Ok(0) };
        if segment.is_empty() {
            thread::sleep(Duration::from_millis(70));
            self.0.remove(0);
            return self.read(buffer);
        }
        let byte_count = segment.as_slice().read(buffer)?;
        segment.drain(..byte_count);
        Ok(byte_count)
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 4,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    /// The pipe stalls at each byte offset in turn, on one thread per offset.
    #[test]
    fn no_result_depends_on_timing_or_chunks(
        cells in vec((1..99u8, 1..99u8), 5..8),
        line_terminator in select(&["\n", "\r\n"][..]),
    ) {
        let sums = cells.iter().fold((0, 0), |sums, cell| (sums.0 + u32::from(cell.0), sums.1 + u32::from(cell.1)));
        let rows: String = cells.iter().map(|(a, b)| format!("#{a},{a},{b}\n")).collect();
        let expected: Vec<f64> = cells.iter().flat_map(|&(a, b)| [a, b].map(f64::from)).collect();
        for footer in ["Total,5,6\nSource: us\n".to_owned(), format!(",{},{}", sums.0, sums.1)] {
            let text = format!("Log\n\nid,a,b\n{rows}{footer}").replace('\n', line_terminator).into_bytes();
            let from_file = read_table(&text).unwrap();
            prop_assert_eq!(&from_file.values, &expected);
            let spawn_reader = |index: usize| {
                let pipe = StallingPipe(vec![text[..index].to_vec(), text[index..].to_vec()]);
                thread::spawn(|| read_blocks(Table::from_pipe("t", pipe, &build_stream_options())?.select(&Selection::default())?))
            };
            for handle in (0..text.len()).map(spawn_reader).collect::<Vec<_>>() {
                prop_assert_eq!(&handle.join().unwrap()?, &from_file);
            }
        }
    }
}
