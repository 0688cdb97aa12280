//! PCA of tables with missing values and outliers.

use crate::support::{TestDirectory, assert_close, decode_utf8, extract_numbers, generate_uniform};

/// Three columns that follow one factor. One value is missing in every `missing_period`-th row.
fn generate_factor_table(rows: std::ops::Range<u64>, missing_period: u64) -> String {
    let format_row = |row: u64| {
        let is_incomplete = row % missing_period == missing_period - 1;
        let format_cell = |column: u64| {
            let value =
                10.0 * generate_uniform(4 * row) + 0.5 * generate_uniform(4 * row + column + 1);
            let is_missing = is_incomplete && column == row / missing_period % 3;
            if is_missing { String::new() } else { format!("{value:.4}") }
        };
        format!("{},{},{}\n", format_cell(0), format_cell(1), format_cell(2))
    };
    "a,b,c\n".to_owned() + &rows.map(format_row).collect::<String>()
}

fn split_cells(stdout: &str) -> Vec<Vec<&str>> {
    stdout.lines().map(|line| line.split(',').collect()).collect()
}

#[test]
fn missing_values_preserve_row_count_and_variance() {
    let directory = TestDirectory::new();
    directory.write("complete.csv", generate_factor_table(0..20_000, u64::MAX));
    directory.write("t.csv", generate_factor_table(0..20_000, 2));
    for options in ["", "--stream", "--robust", "--nonzeros 2"] {
        let run_fit =
            |name: &str| directory.run_for_json(&format!("pca {name} --components 1 {options}"));
        let actual = run_fit("t.csv");
        let complete = run_fit("complete.csv");
        assert_eq!(actual["rows"], 20_000);
        let ratio = extract_numbers(&actual["explained_variance"])[0]
            / extract_numbers(&complete["explained_variance"])[0];
        assert!((ratio - 1.0).abs() < 0.01, "{options}: {ratio}");
    }
}

#[test]
fn stream_with_missing_values_resumes_exactly() {
    let directory = TestDirectory::new();
    for (name, rows) in [("a.csv", 0..15_000), ("b.csv", 15_000..20_000), ("t.csv", 0..20_000)] {
        directory.write(name, generate_factor_table(rows, 3));
    }
    directory.run_for_stdout("pca a.csv --components 1 --checkpoint state");
    let resumed = directory.run_for_json("pca b.csv --components 1 --resume state --plot p.svg");
    assert_eq!(resumed, directory.run_for_json("pca t.csv --components 1 --stream"));
}

#[test]
fn incomplete_rows_are_scored_by_the_missing_policy_of_the_fit() {
    let directory = TestDirectory::new();
    directory.write("new.csv", "a,b,c\n4,4,4\n4,,4\n");
    for (missing_period, options, is_scored) in
        [(2, "", true), (50, "", false), (50, "--missing fill", true)]
    {
        directory.write("t.csv", generate_factor_table(0..300, missing_period));
        directory.run_for_stdout("pca t.csv --components 1 --save m");
        let stdout = directory.run_for_stdout(&format!("predict m new.csv --details {options}"));
        let cells = split_cells(&stdout);
        if is_scored {
            let [complete, incomplete] = [1, 2].map(|row| cells[row][0].parse::<f64>().unwrap());
            assert!((complete - incomplete).abs() < 0.05, "{complete} and {incomplete}");
        } else {
            assert_eq!(cells[2], [""; 4]);
        }
    }
}

#[test]
fn details_flag_large_score_and_orthogonal_distances() {
    let directory = TestDirectory::new();
    directory.write("t.csv", generate_factor_table(0..300, u64::MAX));
    directory.write("new.csv", "a,b,c\n1,1,1\n90,90,90\n2,0,1\n");
    for options in ["", "--robust", "--nonzeros 3"] {
        directory
            .run_for_stdout(&format!("pca t.csv --components 1 --save m --plot p.svg {options}"));
        assert!(decode_utf8(&directory.read("p.svg")).contains("Outlier map"));
        let stdout = directory.run_for_stdout("predict m new.csv --details");
        let cells = split_cells(&stdout);
        assert_eq!(cells[0], ["pc1", "score_distance", "orthogonal_distance", "outlier"]);
        assert_eq!([1, 2, 3].map(|row| cells[row][3]), ["0", "1", "1"]);
        assert_close(&[cells[3][2].parse().unwrap()], &[2f64.sqrt()], 0.05);
    }
}
