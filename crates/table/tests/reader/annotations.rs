//! Numeric columns with units, flags or missing-value codes, and the categories that resemble them.

use std::assert_matches;

use ospdca_table::{DataType, ErrorKind, Options, Selection, Warning};

use crate::support::{open_pipe, open_reader, read_table};

/// A table whose column `a` has `format_cell(index)` in each of `row_count` rows.
fn generate_table(row_count: usize, format_cell: impl Fn(usize) -> String) -> String {
    let rows =
        (0..row_count).map(|index| format!("{},{}\n", index * index % 11, format_cell(index)));
    format!("y,a\n{}", rows.collect::<String>())
}

/// A table whose column `a` cycles through `cells`, which are separated by `|`.
fn cycle_cells(cells: &str) -> String {
    let cells: Vec<&str> = cells.split('|').collect();
    generate_table(60, |index| cells[index % cells.len()].to_owned())
}

fn infer_type(text: &str) -> DataType {
    open_pipe(text, &Options::default()).unwrap().column_types()[1]
}

fn read_column(text: &str) -> Vec<f64> {
    read_table(text).unwrap().values.into_iter().skip(1).step_by(2).collect()
}

#[test]
fn a_shared_unit_is_stripped_with_a_warning() {
    for suffix in [" kg", "kg", " p", "m", " °C", "\u{a0}m/s2", " sq ft", "m2"] {
        let text = generate_table(30, |index| format!("{}{suffix}", 60 + index));
        assert_eq!(read_column(&text), (60..90).map(f64::from).collect::<Vec<_>>(), "{suffix}");
        let expected =
            Warning::UnitSuffix { columns: vec!["a".into()], unit: suffix.trim().into() };
        assert_eq!(read_table(&text).unwrap().warnings, [expected]);
    }
}

#[test]
fn missing_codes_of_statistics_packages_are_missing_among_numbers() {
    let values = read_column(&cycle_cells("1|.a|2|.Z|._|..|...|…"));
    assert_eq!(format!("{:?}", &values[..8]), "[1.0, NaN, 2.0, NaN, NaN, NaN, NaN, NaN]");
    let values = read_column(&cycle_cells("1.5 kg|.a||NA"));
    assert_eq!(format!("{:?}", &values[..4]), "[1.5, NaN, NaN, NaN]");
}

#[test]
fn mixed_annotations_are_rejected_by_column_name() {
    for cells in [
        "3.5 p|4.1|2.2 e|3.6|3.7|3.8 p",
        "84 kg|185 lb|70 kg|71 kg|72 kg|73 kg|74 kg|75 kg",
        "0.5|<0.1|0.7|0.8|0.9|1.2",
        "1.5*|2.5|3.5 (p)|1.5",
        "0|1|2|-",
        "-|-|-|10|20",
        "1|2|3|4|5|6|trace|trace",
    ] {
        let text = cycle_cells(cells);
        assert_eq!(infer_type(&text), DataType::AnnotatedNumbers, "{cells}");
        let error = read_table(&text).unwrap_err();
        assert_matches!(error.kind, ErrorKind::NotANumber(_));
        assert_eq!(error.column.unwrap(), "a");

        let with_text = Selection { include_text: true, ..Selection::default() };
        assert!(open_reader(&text, with_text).load().unwrap().dictionaries().contains_key(&1));
    }
}

#[test]
fn categories_that_start_with_digits_remain_text() {
    for cells in [
        "1st|2nd|3rd",
        "4th|5th|6th|7th|8th|9th|10th",
        "0-9|10-19|20-29|30-39|40-49|50-59|60+",
        "4|f|r",
        "A1|A2|A3|A4|A5|A6|A7",
        "1D1|1D2|2D1",
        "1 star|2 stars|3 stars|4 stars|5 stars",
        "36 months|60 months",
        "1 Poor|2 Weak|3 Fair|4 Good|5 Strong|6 Superb",
        "1 Jan|2 Jan|3 Jan|4 Jan|5 Jan|6 Jan",
        "2018Q2|2019Q2|2020Q2|2021Q2|2022Q2|2023Q2",
        ".c|.h",
        "+|-|0",
    ] {
        assert_eq!(infer_type(&cycle_cells(cells)), DataType::Text, "{cells}");
    }
}

#[test]
fn a_different_unit_after_the_sample_is_rejected() {
    for late_cell in ["185 lb", "185"] {
        let format_cell =
            |index| if index == 50_000 { late_cell.into() } else { format!("{index} kg") };
        let error = read_table(generate_table(50_001, format_cell)).unwrap_err();
        assert_matches!(error.kind, ErrorKind::UnitMismatch(..));
        assert!(error.to_string().starts_with(r#"t, line 50002, column "a""#), "{error}");
    }
}

/// `predict` overrides the types with the model's, and may get a single row.
#[test]
fn type_overrides_apply_to_columns_with_units() {
    let load_as = |text: &str, column_type| {
        let selection = Selection {
            type_overrides: vec![(1, column_type)],
            include_text: true,
            ..Selection::default()
        };
        open_reader(text, selection).load()
    };
    assert_eq!(load_as("y,a\n1,84 kg\n", DataType::Numbers).unwrap().features(), [1.0, 84.0]);
    assert_matches!(
        load_as("y,a\n1,8o\n", DataType::Numbers).unwrap_err().kind,
        ErrorKind::NotANumber(_)
    );
    assert_eq!(load_as("y,a\n1,0.5 mg\n", DataType::Text).unwrap().dictionaries()[&1][0], "0.5 mg");
}
