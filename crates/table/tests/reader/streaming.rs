//! Selecting, counting and streaming rows, on tables that span many chunks.

use std::assert_matches;
use std::io::Write;

use ospdca_table::{ErrorKind, Features, Options, Selection, Table};

use crate::support::{
    build_stream_options, compress_gzip, encode_npy, open_pipe, open_reader, read_blocks,
    read_table, to_dense, write_temp_file,
};

/// Enough rows for several chunks of 256 KiB.
const ROW_COUNT: usize = 120_000;

fn generate_text(header: &str, format_row: impl Fn(usize) -> String) -> String {
    (0..ROW_COUNT).fold(header.to_owned(), |text, index| text + &format_row(index))
}

#[test]
fn invalid_cells_in_unselected_columns_are_ignored() {
    let text = "a,junk,y,w,b\n1,5,2,3,4\n5,,6,7,8\n9,oops,10,0,12\n1,inf,2,3,4\n";
    let features = Features::AllExcept(vec![1]);
    let data = open_reader(
        text,
        Selection { features, target: Some(2), weight: Some(3), ..Selection::default() },
    )
    .load()
    .unwrap();
    assert_eq!(data.features(), [1.0, 4.0, 5.0, 8.0, 9.0, 12.0, 1.0, 4.0]);
    assert_eq!(data.target(), [2.0, 6.0, 10.0, 2.0]);
    assert_eq!(data.weights(), [3.0, 7.0, 0.0, 3.0]);

    let mut reader =
        open_reader("a,w\n1,2\n3,-4\n", Selection { weight: Some(1), ..Selection::default() });
    assert!(
        reader.load().unwrap_err().to_string().contains(r#"line 3, column "w": the weight -4"#)
    );
}

#[test]
fn rows_with_missing_cells_are_retained() {
    let features = Features::Only(vec![2, 0]);
    let selection = Selection { features, ..Selection::default() };
    let mut reader = open_reader("a,b,c\n1,x,2\n,y,3\n\n,,\n4,5,6\n,,\n,,\n", selection);
    let data = reader.load().unwrap();
    assert_eq!(format!("{:?}", data.features()), "[2.0, 1.0, 3.0, NaN, NaN, NaN, 6.0, 4.0]");
    assert_eq!(reader.feature_names(), ["c", "a"]);
}

#[test]
fn valid_rows_precede_the_error_and_skip_rows_resumes_after_it() {
    let text = generate_text("y,x,note\r\n", |index| match index {
        100_000 => "1,oops,a\r\n".into(),
        _ if index % 1000 == 999 => format!("{index},,\"a\r\nb\"\r\n# comment\r\n"),
        _ => format!("{index},1,a\r\n"),
    });
    let mut reader = open_reader(&text, Selection::default());
    let mut returned_count = 0;
    let error = loop {
        match reader.next_block() {
            Ok(block) => returned_count += block.unwrap().row_count(),
            Err(error) => break error,
        }
    };
    assert_eq!((returned_count, reader.consumed_row_count()), (100_000, 100_000));
    assert!(error.to_string().starts_with(r#"t, line 100202, column "x""#), "{error}");
    assert!(reader.next_block().unwrap().is_none());

    let mut resumed = open_reader(&text, Selection { skip_rows: 100_001, ..Selection::default() });
    assert_eq!(resumed.load().unwrap().features()[0], 100_001.0);
    assert_eq!(resumed.consumed_row_count(), ROW_COUNT as u64);
    let mut beyond_end =
        open_reader(&text, Selection { skip_rows: 120_001, ..Selection::default() });
    assert!(beyond_end.load().unwrap_err().to_string().contains("only 120000"));
}

#[test]
fn a_column_that_starts_late_is_read_from_a_file_and_rejected_on_a_streamed_pipe() {
    let text = generate_text("y,late\n", |index| {
        format!("{index},{}\n", if index < 110_000 { "" } else { "7" })
    });
    let from_file = read_table(&text).unwrap();
    assert_eq!((from_file.names.len(), from_file.values.len()), (2, 2 * ROW_COUNT));
    assert_eq!(read_blocks(open_reader(&text, Selection::default())).unwrap(), from_file);

    let streamed_pipe =
        open_pipe(&text, &build_stream_options()).unwrap().select(&Selection::default()).unwrap();
    assert!(
        read_blocks(streamed_pipe)
            .unwrap_err()
            .to_string()
            .starts_with(r#"t, line 110002, column "late""#)
    );
}

#[test]
fn a_late_column_is_found_behind_many_cells_and_quotes() {
    let format_row = |late: &str| format!("{0}\"a,b\",{0}{late},\n", "1.5,".repeat(20));
    let text = format_row("").repeat(3000) + &format_row("7");
    assert_eq!(read_table(text).unwrap().values[3000 * 41..], [&[1.5; 40][..], &[7.0]].concat());
}

#[test]
fn a_late_cell_determines_the_decimal_mark() {
    let text = generate_text("y;x\n", |index| {
        format!("1.234;{}\n", if index < 110_000 { "1" } else { "0,5" })
    });
    assert_eq!(read_table(text).unwrap().values[..2], [1234.0, 1.0]);
}

#[test]
fn every_format_gives_the_same_values_on_any_thread_count() {
    let get_value = |row: usize, column: usize| (3 * row + column) as f32;
    let expected: Vec<f64> = (0..3 * ROW_COUNT).map(|index| index as f64).collect();
    let row_major: Vec<u8> = expected.iter().flat_map(|value| value.to_le_bytes()).collect();
    let column_major: Vec<u8> = (0..3 * ROW_COUNT)
        .flat_map(|index| get_value(index % ROW_COUNT, index / ROW_COUNT).to_be_bytes())
        .collect();
    let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    for bytes in [
        generate_text("a,b,c\r", |index| {
            format!("{},{},{}\r", get_value(index, 0), get_value(index, 1), get_value(index, 2))
        })
        .into(),
        generate_text("", |index| {
            format!(
                "1 1:{} 2:{} 3:{}\n",
                get_value(index, 0),
                get_value(index, 1),
                get_value(index, 2)
            )
        })
        .into(),
        encode_npy("'<f8'", false, &format!("{ROW_COUNT}, 3"), &row_major),
        encode_npy("'>f4'", true, &format!("{ROW_COUNT}, 3"), &column_major),
    ] {
        assert!(read_table(&bytes).unwrap().values == expected);
        assert!(one_thread.install(|| read_table(&bytes)).unwrap().values == expected);
        let file = write_temp_file(&bytes);
        let table = Table::open(file.path(), &build_stream_options()).unwrap();
        let resumed =
            table.select(&Selection { skip_rows: 70_001, ..Selection::default() }).unwrap();
        assert!(read_blocks(resumed).unwrap().values == expected[3 * 70_001..]);
    }
}

#[test]
fn a_streamed_pipe_returns_rows_as_they_arrive() {
    let array = encode_npy("'|u1'", false, "9, 2", &[1, 2, 3]);
    let inputs: [(&[u8], &[u8]); 3] =
        [(b"y,x\n1,2\n3,", b"4\n"), (b"0 1:1 2:2\n0 1:3", b" 2:4\n"), (&array, &[4])];
    for (start, rest) in inputs {
        let (pipe_reader, mut writer) = std::io::pipe().unwrap();
        writer.write_all(start).unwrap();
        let options =
            Options { min_feature_count: Some(2), first_index: Some(1), ..build_stream_options() };
        let table = Table::from_pipe("t", pipe_reader, &options);
        let mut reader = table.unwrap().select(&Selection::default()).unwrap();
        let mut read_next = || to_dense(reader.next_block().unwrap().unwrap());
        assert_eq!(read_next(), [1.0, 2.0]);
        assert!(read_next().is_empty());
        writer.write_all(rest).unwrap();
        assert_eq!(
            std::iter::repeat_with(read_next).find(|row| !row.is_empty()).unwrap(),
            [3.0, 4.0]
        );
    }
}

#[test]
fn a_streamed_pipe_waits_for_a_column_whose_first_cell_is_empty() {
    let (pipe_reader, mut writer) = std::io::pipe().unwrap();
    writer.write_all(b"y,x\n1,\n").unwrap();
    std::thread::spawn(move || {
        std::thread::sleep(std::time::Duration::from_millis(200));
        writer.write_all(b"2,3\n").unwrap();
    });
    let table = Table::from_pipe("t", pipe_reader, &build_stream_options()).unwrap();
    assert_eq!(
        read_blocks(table.select(&Selection::default()).unwrap()).unwrap().values[2..],
        [2.0, 3.0]
    );
}

#[test]
fn a_truncated_array_on_a_pipe_is_rejected() {
    let reader = open_reader(encode_npy("'|u1'", false, "3, 2", &[1, 2, 3]), Selection::default());
    assert!(read_blocks(reader).unwrap_err().to_string().contains("fewer than the 3 by 2"));
}

#[test]
fn the_libsvm_feature_count_comes_from_a_scan_or_the_options() {
    let text = "5 1:1\n6 3:2\n";
    let read_names =
        |options: &Options| open_pipe(text, options).map(|table| table.column_names().join(" "));
    assert_eq!(read_names(&Options::default()).unwrap(), "1 2 3 label");
    assert_matches!(
        read_names(&build_stream_options()).unwrap_err().kind,
        ErrorKind::UnknownFeatureCount
    );
    let expected = vec!["0".into(), "4".into()];
    assert_eq!(
        read_names(&Options { expected_features: expected, ..build_stream_options() }).unwrap(),
        "0 1 2 3 4 label"
    );

    let narrow =
        open_pipe(text, &Options { min_feature_count: Some(2), ..build_stream_options() }).unwrap();
    let error = read_blocks(narrow.select(&Selection::default()).unwrap()).unwrap_err();
    assert!(error.to_string().starts_with("t, line 2: index 3"));
}

#[test]
fn libsvm_rows_stay_sparse() {
    let data = open_reader("5 1:1 900000:3\n6 3:2\n", Selection::default()).load().unwrap();
    assert_eq!((data.matrix().column_count(), data.features()), (900_000, &[1.0, 3.0, 2.0][..]));
    let entries = (0..2).flat_map(|row| data.matrix().row_entries(row));
    assert!(entries.map(|(column, _)| column).eq([0, 899_999, 2]));
}

#[test]
fn invalid_rows_can_be_skipped() {
    let text = generate_text("y,x\n", |index| {
        format!("{index},{}\n", if index % 50_000 == 7 { "8o" } else { "1" })
    });
    let mut reader = open_reader(text, Selection { skip_bad_rows: true, ..Selection::default() });
    let data = reader.load().unwrap();
    assert_eq!(
        (data.row_count(), reader.consumed_row_count(), data.origin(7).row),
        (ROW_COUNT - 3, ROW_COUNT as u64, 9)
    );
    let warning = reader.take_warnings()[0].to_string();
    assert!(warning.contains("3 invalid rows") && warning.contains("line 9"), "{warning}");
}

#[test]
fn gzip_members_and_zero_padding_are_read_and_corruption_is_rejected() {
    let text = generate_text("y,late\n", |index| {
        format!("{index},{}\n", if index < 110_000 { "" } else { "7" })
    });
    let expected = read_table(&text).unwrap();
    let compressed = [compress_gzip(&text[..1001]), compress_gzip(&text[1001..])].concat();
    for padding_length in [0, 1, 100_000] {
        let padded = [&compressed[..], &vec![0; padding_length]].concat();
        assert!(read_table(&padded).unwrap() == expected);
        assert!(read_blocks(open_reader(&padded, Selection::default())).unwrap() == expected);
    }
    let with_garbage = [&compressed[..], b"\0\0garbage"].concat();
    for corrupt in [&compressed[..compressed.len() - 9], &with_garbage] {
        let message = read_table(corrupt).unwrap_err().to_string();
        assert!(message.contains("gzip data is truncated or corrupt"), "{message}");
    }
}

#[test]
fn a_selection_without_features_counts_the_rows() {
    let array = encode_npy("'|u1'", false, "6,", &[1; 6]);
    for bytes in [format!("z\n{}", "1\n".repeat(6)).into(), "5 1:1\n".repeat(6).into(), array] {
        let selection = Selection { features: Features::Only(Vec::new()), ..Selection::default() };
        let data = open_reader(bytes, selection).load().unwrap();
        assert_eq!((data.row_count(), data.matrix().column_count()), (6, 0));
    }
}

/// Some systems commit all memory that is reserved.
#[test]
fn a_small_table_reserves_little_memory() {
    let data = open_reader("1,5\n".repeat(30), Selection::default()).load().unwrap();
    assert_matches!(data.matrix().capacity(), 60..=120);
}
