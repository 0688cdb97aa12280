//! Format variants: the values that are read, the warnings, and the errors.

use std::assert_matches;
use std::fmt::Write;

use ospdca_table::{
    DecimalMark, Diagnostic, ErrorKind, Options, Remedy, Selection, Table, Warning,
    escape_control_characters,
};

use crate::support::{
    compress_gzip, encode_npy, open_pipe, open_reader, read_table, read_table_with, write_temp_file,
};

fn format_diagnostic(diagnostic: &impl Diagnostic) -> String {
    match diagnostic.remedies().as_slice() {
        [] => diagnostic.to_string(),
        remedies => format!("{diagnostic} {remedies:?}"),
    }
}

/// The result of reading each named input, for a snapshot.
fn format_results<T: AsRef<[u8]>>(cases: &[(&str, T)]) -> String {
    let mut report = String::new();
    for (name, bytes) in cases {
        match read_table(bytes) {
            Ok(output) => {
                writeln!(report, "{name}: {:?} {:?}", output.names, output.values).unwrap();
                for warning in &output.warnings {
                    writeln!(report, "    {}", format_diagnostic(warning)).unwrap();
                }
            }
            Err(error) => writeln!(report, "{name}: ERROR {}", format_diagnostic(&error)).unwrap(),
        }
    }
    report
}

#[test]
fn text_variants_give_the_same_table() {
    for text in [
        "y,x\n1200.5,-2\n3,4.25\n",
        "y,x\r\r\n1200.5,-2\r\r\n3,4.25\r\r\n",
        "y,x,\n1200.5,-2\n3,4.25\n",
        "y,x\n1200.5,-2,\n3,4.25,\n,,\n\n",
        "sep=;\ny;x\n1.200,5;-2\n3;4,25",
        "y;x\n1\u{a0}200,5;−2\n3;4,25",
        "y;x\n1'200.5;-2\n3;4.25",
        "y,x\n\"$1,200.50\",-$2\n$3,$4.25\n",
        "y,x\n\"1200,5\",-2\n3,\"4,25\"\n",
        "y,x\n１２００．５,－２\n３,４．２５\n",
        "y|x\n1200.5|-2\n3|4.25\n",
        "y x\n1200,5 -2\n3 4,25\n",
        "y\t\tx\n1200.5\t-2\n3\t\t4.25\n",
        "Plant log\n y      x\n------ ----\n1200.5 -2\n3       4.25 \n",
        "Source,Lab\n\ny,x\n1200.5,-2\n3,4.25\n",
        "Source,Lab\nDate,May\n\ny,x\n1200.5,-2\n3,4.25\n",
        "y,x\n1200.5,-2\n3,4.25\n,\nSource: the plant,\n(2 rows)\n\u{1a}",
        "site,y,x\na,1200.5,-2\nb,3,4.25\nTotal,1203.5,2.25\nAverage:,601.75,1.125\n# end\n",
        "Source:,Lab\ny,x\n1200.5,-2\n3,4.25\n",
        "Report 2024\n\ny x\n1200.5 -2\n3 4.25\n",
        "Log,\nYear,2024\n,\ny,x\n[kg],[m]\n1200.5,-2\n3,4.25\n",
        "y,x\nkg,m\n1200.5,-2\n# checked, \"twice\n3,4.25\n",
        "# y x\n1.2005e+03 -2\n3 4.25\n",
        "```csv\ny,x\n1200.5,-2\n3,4.25\n```\n",
        ",y,x\n0,1200.5,-2\n1,3,4.25\n",
        "Unnamed: 0,y,x\n0,1200.5,-2\n1,3,4.25\n",
        "\"\",\"y\",\"x\"\n\"1\",1200.5,-2\n\"2\",3,4.25\n",
        "\"y\" \"x\"\n\"1\" 1200.5 -2\n\"2\" 3 4.25\n",
        "y\tx\nFiat 128\t1200.5\t-2\nVolvo\t3\t4.25\n",
        "        y     x\n0  1200.5 -2.00\n1     3.0  4.25\n",
        "y x\n7 1200.5 -2\n3 3 4.25\n",
        "y x\n7 1200.5 -2\n7.1 3 4.25\n",
        "y,x\n3,1200.5,-2\n17,3,4.25\n",
        ",,y,x\n1,5,1200.5,-2\n1,6,3,4.25\n",
        "street,y,x\n# 4 High St,1200.5,-2\n#NV,3,4.25\n",
        "order,y,x\n#1001,1200.5,-2\n#1002,3,4.25\n",
        "y,x,home\n1200.5,-2,Flat 123456 b\n3,4.25,Flat 654321 c\n",
        "day\ty\tx\n12 Jan 2024\t1200.5\t-2\n13 Jan 2024\t3\t4.25\n",
        "y, note, x\n1200.5, \"a, \"\"b\"\"\n7,8,9\", -2\n3, 5\" nail, 4.25\n",
        "y,x,note\n1200.5,-2,\"open\n3,4.25,\"again\n",
        // Separators inside quotes.
        "y,x\n\" 1,200.50 \",\" -2.00 \"\n\" 3.00 \",\" 4.25 \"\n",
        "y;x\n\" 1 200,50 \";\" -2,00 \"\n\" 3,00 \";\" 4,25 \"\n",
        "y;x;note\n1200,5;-2;\"1,22222,33333,4\"\n3;4,25;\"5,66666,77777,8\"\n",
        "y,x,note\n1200.5,-2,\"a|22222|33333|b\"\n3,4.25,\"a|66666|77777|b\"\n",
        "y x note\n1200.5 -2 \"1,22222,33333,4\"\n3 4.25 \"5,66666,77777,8\"\n",
        // Commented names above units.
        "#y x\n#m m/s\n1200.5 -2\n3 4.25\n",
        "# Plant log\n# y x\n# [kg] [m]\n# --- ---\n1200.5 -2\n3 4.25\n",
        "# y,x\n# kg,1\n1200.5,-2\n3,4.25\n",
        "# y x\nkg m\n1200.5 -2\n3 4.25\n",
        "# Plant log\n# y x\n1200.5 -2\n3 4.25\n",
        // Fortran exponents, and units in the cells.
        "y,x\n1.2005D+03,-2.0d0\n3D+00,42.5D-1\n",
        "y;x\n1,2005D+03;-2,0D0\n3;4,25\n",
        "y,x\n1200.5 kg,-2 m/s2\n3 kg,4.25 m/s2\n",
        "y;x\n1.200,5 kg;-2°C\n3 kg;4,25°C\n",
        // First lines that resemble an unsupported format.
        "{\"run\": 5}\ny,x\n1200.5,-2\n3,4.25\n",
        "[Data]\ny,x\n1200.5,-2\n3,4.25\n",
        "<log>\ny,x\n1200.5,-2\n3,4.25\n",
        "PAR1\ny,x\n1200.5,-2\n3,4.25\n",
    ] {
        let output = read_table(text).unwrap_or_else(|error| panic!("{text:?}: {error}"));
        assert_eq!(output.names, ["y", "x"], "{text:?}");
        assert_eq!(output.values, [1200.5, -2.0, 3.0, 4.25], "{text:?}");
    }
}

#[test]
fn warnings_report_exclusions_and_inferences() {
    let report = format_results(&[
        ("missing cells", "y,x\n1,2\n7,\n#N/A,8\n3,4\n"),
        ("text and empty columns", "day,y,none,ok\n2024-01-02,1,,TRUE\n2024-01-03,2,NA,FALSE\n"),
        ("totals", "site,y\na,1\nb,2\nTotal,3\n,\n"),
        ("total as a label", "sex,y\nTotal,1\nmale,2\nTotal,3\n"),
        ("sums without a label", "y,x\n1,2\n3,5\n2,7\n4,1\n10,15\n"),
        ("sums under another label", "id,y\na,1\nb,3\nc,2\nd,4\nAll,10\n"),
        ("sums that data follows", "y,x\n1,2\n3,5\n2,7\n4,1\n10,15\n2,2\n"),
        ("two header lines of pandas", ",p,p,q\n,mean,max,mean\n0,1.5,2,3\n1,4,5,6\n"),
        ("the same with named labels", ",p,p\n,mean,max\nyear,,\n2020,1.5,2\n2021,4,5\n"),
        ("the same with named levels", "what,p,p\nhow,mean,max\n0,1.5,2\n1,4,5\n"),
        ("a pivot table", ",a,a\nh,0,1\ng,,\n7,1,2\n8,4,5\n"),
        ("the same without a name for its labels", ",a,a\nh,0,1\n7,1.5,2\n8,4,5\n"),
        ("a label alone", "site,y\na,1\nb,\n"),
        ("row labels", ",y\n0,5\n1,6\n"),
        ("title and units", "Plant log\n\ny,x\nkg,m\n1,2\n"),
        ("commented names and units", "#y x\n#m m/s\n1 2\n"),
        ("unit in every cell", "y,x\n1.5 kg,2\n3 kg,4\n"),
        ("title without a header", "Plant log,,\n1,5,2\n3,4,9\n"),
        ("no header, text first", "T,2,8\nI,5,12\n"),
        ("no header, empty cell first", "1,,2\n3,4,9\n"),
        ("no header, trailing separator", "1,5,\n3,4,\n"),
        ("one column", "Plant log\ny\n1.5\n2\n"),
        ("no header, last column missing", "1,NA\n5,NA\n"),
        ("years", "land,2019,2020\nPeru,1.5,2\nChad,3,4\n"),
        ("wavelengths", "y,400,410\n1.5,2,3\n"),
        ("wavelengths alone", "id,400,402,404,406,408\na,5,3,4,1,2\n"),
        ("default names of pandas", "0,1,2\n0.5,1.5,9\n"),
        ("the same with labels", ",0,1\n0,5,6\n1,7,9\n"),
        ("names or data", "0,1\n5,3\n"),
        ("duplicate and empty names", "a,a,,\"b\n c\"\n1,2,3,4\n"),
        ("spaces and decimal commas", "0,5 100,0\n"),
        ("spaces in names", "air flow  water temp\n1         2\n"),
        ("three decimals throughout", "y;x\n1,234;2\n5,678;3\n"),
        ("the same with tabs", "y\tx\n1.234\t2\n5.678\t3\n"),
        ("thousands shown by another cell", "y;x\n1.234;0,5\n"),
    ]);
    insta::assert_snapshot!(report);
}

#[test]
fn text_errors_name_the_location_and_cause() {
    let report = format_results(&[
        ("invalid cell", "y,flow\r\n1,2\r\n\r\n7,8o\r\n"),
        ("invalid first cell", "y,flow\n1,oops\n2,3\n4,5\n"),
        ("invalid first cell, no header", "about 1,2,3\n4,5,6\n7,8,9\n"),
        ("failed formula", "y,x\n#DIV/0!,2\n3,4\n"),
        ("after a quoted line break", "y,note\n1,\"a\nb\"\n2,c\nx,d\n"),
        ("infinite", "y,x\n1,2\n7,inf\n"),
        ("long row", "y,x\n1,2\n3,4\n5,6,7,8\n"),
        ("short row", "y,x,z\n1,2,3\n3,4,5\n5,6\n"),
        ("truncated row", "day,y\n2024-01-02,1\n2024-01-03,2\n2024-01"),
        ("note among rows", "y,x\n1,2\nrestart\n3,4\n"),
        ("short first row, no header", "1,2\n3,4,5\n6,7,8\n"),
        ("header too wide", "y,x,z\n1,2\n3,4\n"),
        ("unquoted decimal commas", "y,x\n7,5,2\n3,5,4\n"),
        ("ambiguous comma", "y\tx\n1,234\t2\n"),
        ("ambiguous point", "y;x\n1.234;2\n"),
        ("thousands or decimals", "y\tx\n999\t2\n1.234\t3\n"),
        ("the same with commas", "y;x\n999;2\n1,234;3\n"),
        ("one column or two", "y\n1,5\n2,5\n"),
        ("mixed marks", "y;x\n1,5;2\n2,5;3\n3.5;4\n"),
        ("percent", "y,x\n1,12%\n2,13%\n"),
        ("brackets", "y,x\n1,(12)\n2,13\n"),
        ("number among text", "y,ticket\n1,A5\n2,B7\n3,113\n"),
        ("repeated header", "y,x\n1,2\n3,4\ny,x\n5,6\n"),
        ("control characters", "y,x\n1,2\n3,\u{1b}[2J\n"),
        ("only text", "a,b\nc,d\n"),
        ("only a header", "y,x\n"),
        ("empty file", ""),
        ("binary", "abc\0\0"),
        ("ZIP", "PK\u{3}\u{4}\0\0"),
    ]);
    insta::assert_snapshot!(report);
}

#[test]
fn libsvm_variants_and_errors() {
    let report = format_results(&[
        ("sparse", "# note\n+1 qid:3 3:5 1:2 # note\n-1\n"),
        ("from zero", "1 0:2 2:5\n"),
        ("huge index", "1 1:2\n1 4000000000:1\n"),
        ("duplicate index", "1 1:2 2:3 1:4\n"),
        ("invalid value", "1 1:2 2:3\n1 2:x\n"),
        ("invalid pair", "1 1:2 2:3\n1 7\n"),
        ("list of labels", "1,100 1:2 2:3\n"),
        ("no label", "1 1:2 2:3\n1:4\n"),
    ]);
    insta::assert_snapshot!(report);
}

#[test]
fn npy_variants_and_errors() {
    let encode_floats =
        |values: &[f64]| values.iter().flat_map(|v| v.to_le_bytes()).collect::<Vec<_>>();
    let report = format_results(&[
        ("vector", encode_npy("'|b1'", false, "2,", &[1, 0])),
        ("Python 2 header", encode_npy("u'|u1'", false, "1L, 2L", &[3, 4])),
        ("half floats", encode_npy("'<f2'", false, "1, 1", &[0x00, 0x3e])),
        ("missing", encode_npy("'<f8'", false, "2, 1", &encode_floats(&[1.0, f64::NAN]))),
        ("infinite", encode_npy("'<f8'", false, "2, 1", &encode_floats(&[1.0, f64::INFINITY]))),
        ("shape too large", encode_npy("'<f8'", false, "9000000000000000000, 50", &[0; 8])),
        ("shape too small", encode_npy("'<f8'", false, "1, 1", &[0; 16])),
        ("too wide", encode_npy("'<f8'", false, "0, 4000000000", &[])),
        ("three dimensions", encode_npy("'|u1'", false, "1, 1, 1", &[0])),
        ("complex", encode_npy("'<c16'", false, "1,", &[0; 16])),
        ("objects", encode_npy("'|O'", false, "1,", &[0; 8])),
        ("records", encode_npy("[('a', '<f8')]", false, "1,", &[0; 8])),
        ("huge header", b"\x93NUMPY\x02\x00\xff\xff\xff\xff{}".to_vec()),
    ]);
    insta::assert_snapshot!(report);
    let fortran = open_pipe(encode_npy("'|u1'", true, "2, 2", &[0; 4]), &Options::default());
    assert!(fortran.err().unwrap().to_string().contains("Fortran order"));
}

#[test]
fn options_resolve_ambiguous_files() {
    let read_values = |text: &str, header, decimal| {
        read_table_with(
            text,
            &Options { has_header: header, decimal_mark: decimal, ..Options::default() },
        )
        .unwrap()
        .values
    };
    assert_eq!(read_values("y;x\n1.234;2\n", None, Some(DecimalMark::Point)), [1.234, 2.0]);
    assert_eq!(read_values("y;x\n1.234;2\n", None, Some(DecimalMark::Comma)), [1234.0, 2.0]);
    assert_eq!(read_values("y\n1,5\n2,5\n", None, Some(DecimalMark::Comma)), [1.5, 2.5]);
    assert_eq!(read_values("7,1\n5,3\n", Some(true), None), [5.0, 3.0]);
    assert_eq!(read_values("0,1,2\n0.5,1,9\n", Some(false), None), [0.0, 1.0, 2.0, 0.5, 1.0, 9.0]);
}

#[test]
fn columns_are_found_by_name_then_number() {
    let table = open_pipe(" Air  Flow ,pH,PH,1\n5,6,7,8\n", &Options::default()).unwrap();
    let indices = ["air_flow ", "pH", "PH", "1", "2"].map(|name| table.find_column(name).unwrap());
    assert_eq!(indices, [0, 1, 2, 3, 1]);
    assert!(
        table
            .find_column("ph")
            .unwrap_err()
            .to_string()
            .contains(r#"each of the columns "pH", "PH""#)
    );
    assert_matches!(table.build_name_finder()("2").unwrap_err().kind, ErrorKind::NoSuchColumn(..));
    assert_eq!(
        table.find_column("5").unwrap_err().to_string(),
        r#"t: there is no column "5"; the columns are "Air Flow", "pH", "PH", "1""#
    );
}

#[test]
fn legacy_encodings_are_decoded() {
    let windows = b"# of parts;Gr\xf6\xdfe;\xb0C\n1;2;3\n";
    let table = open_pipe(windows, &Options::default()).unwrap();
    assert_eq!(
        ["# of parts", "größe", "°C"].map(|name| table.find_column(name).unwrap()),
        [0, 1, 2]
    );
    assert_eq!(read_table(windows).unwrap().warnings, [Warning::DetectedEncoding("windows-1252")]);

    let russian = encoding_rs::KOI8_R.encode("вес,рост\n1,2\n").0;
    let error = open_pipe(&russian, &Options::default()).unwrap().find_column("сон").unwrap_err();
    assert_matches!(error.kind, ErrorKind::NoSuchColumn(..));
    let options = Options { encoding: Some(encoding_rs::KOI8_R), ..Options::default() };
    assert_eq!(read_table_with(&russian, &options).unwrap().names, ["вес", "рост"]);
}

#[test]
fn libsvm_with_the_other_first_index_is_rejected() {
    for (names, first_index, text) in
        [(["1", "2"], 1, "0 0:1 1:1\n"), (["0", "1"], 0, "0 1:1 2:1\n")]
    {
        let expected = names.map(String::from).to_vec();
        let options = Options {
            expected_features: expected,
            first_index: Some(first_index),
            ..Options::default()
        };
        assert!(
            read_table_with(text, &options)
                .unwrap_err()
                .to_string()
                .contains("the model's first index")
        );
    }
}

#[test]
fn inputs_beyond_the_size_limits_are_rejected() {
    assert!(
        read_table("1,".repeat(1_000_001) + "1")
            .unwrap_err()
            .to_string()
            .contains("1000000 columns")
    );
    let long_line = format!("y,x\n{}5,{}", "1,2\n".repeat(10), "x".repeat(65 << 20));
    let message = read_table(long_line).unwrap_err().to_string();
    assert!(message.contains("line 12") && message.contains("64 MiB"), "{message}");
}

/// The file is sparse, so it uses no disk space.
#[cfg(target_os = "linux")]
#[test]
fn a_file_too_large_for_memory_can_be_streamed() {
    let header = encode_npy("'|u1'", false, "1000000000, 1000", &[]);
    let file = write_temp_file(&header);
    file.as_file().set_len(header.len() as u64 + 1_000_000_000_000).unwrap();
    let table = Table::open(file.path(), &Options::default()).unwrap();
    let mut reader = table.select(&Default::default()).unwrap();
    assert_eq!(reader.load().unwrap_err().remedies(), [Remedy::Stream]);
    assert!(reader.next_block().unwrap().unwrap().row_count() > 0);
}

#[test]
fn unsupported_formats_are_rejected_by_name() {
    let sas = [&[0; 12][..], b"\xc2\xea\x81\x60"].concat();
    let rds = compress_gzip(b"X\n\0\0\0\x03");
    let cases: [(&str, &[u8]); 21] = [
        ("JSON", b"[1.5, 2, 3]\n[4, 5, 6]\n"),
        ("JSON", b"{\"y\": 1, \"x\": 2}\n{\"y\": 3, \"x\": 4}\n"),
        ("JSON", b"[{\"y\":1,\"x\":2}]"),
        ("JSON", b"\xef\xbb\xbf[\r\n  [1, 2],\r\n  [3, 4]\r\n]\r\n"),
        ("JSON", b"{\n  \"y\": [1, 2]\n}\n"),
        ("XML", b"<?xml version=\"1.0\"?>\n<a>1 2</a>\n"),
        ("HTML", b"<table>\n<tr><td>1</td></tr>\n</table>\n"),
        ("Parquet", b"PAR1\x15\x04\x15"),
        ("Arrow", b"ARROW1\0\0"),
        ("Excel", b"PK\x03\x04\x14\0"),
        ("Stata", b"<stata_dta><header><release>118"),
        ("Stata", b"\x72\x02\x01\0\x03\0"),
        ("SPSS", b"$FL2@(#) IBM SPSS"),
        ("SAS", &sas),
        ("RDS", &rds),
        ("HDF5", b"\x89HDF\r\n\x1a\n"),
        ("SQLite", b"SQLite format 3\0"),
        ("PDF", b"%PDF-1.7\n1 0 obj\n"),
        ("zstd", b"\x28\xb5\x2f\xfd\x04"),
        ("xz", b"\xfd7zXZ\0"),
        ("bzip2", b"BZh91AY&SY"),
    ];
    for (expected, bytes) in cases {
        let kind = read_table(bytes).unwrap_err().kind;
        assert_matches!(kind, ErrorKind::UnsupportedFormat(name) if name.contains(expected));
    }
}

#[test]
fn remedies_depend_on_the_use_of_the_column() {
    use Remedy::{CorrectCell, DeclareMissingCode, DropColumn, ReadAsCategorical};
    let get_remedies = |include_text, target| {
        let selection = Selection { include_text, target, ..Selection::default() };
        open_reader("y,x\n1,2\n8o,3\n", selection).load().unwrap_err().remedies()
    };
    let all = [CorrectCell, DeclareMissingCode, ReadAsCategorical, DropColumn];
    assert_eq!(get_remedies(true, None), all);
    assert_eq!(get_remedies(false, None), [CorrectCell, DeclareMissingCode, DropColumn]);
    assert_eq!(get_remedies(true, Some(0)), [CorrectCell, DeclareMissingCode]);
}

#[test]
fn control_characters_are_escaped() {
    let escaped = escape_control_characters("é\u{1b}[2J\r\u{7f}\u{9b}\u{202e}\u{2066}\t\n");
    assert_eq!(escaped, "é\\u001b[2J\\u000d\\u007f\\u009b\\u202e\\u2066\t\n");
}
