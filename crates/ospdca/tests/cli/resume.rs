//! Checkpoints: resuming reproduces an uninterrupted run, and no row is counted twice.

use crate::support::{FIT_COMMANDS, TestDirectory, decode_utf8, generate_rows, generate_table};

#[test]
fn resuming_is_bit_identical() {
    let directory = TestDirectory::new();
    for command in FIT_COMMANDS {
        directory.write("t.csv", generate_table(0..60_000));
        let expected = directory.run_for_json(&format!("{command} --stream"));
        directory.write("t.csv", generate_table(0..777));
        let mut resumed =
            directory.run_for_json(&format!("{command} --checkpoint state --restart"));
        for row_range in [777..45_001, 45_001..45_001, 45_001..60_000] {
            directory.write("t.csv", generate_table(row_range.clone()));
            resumed =
                directory.run_for_json(&format!("{command} --resume state --checkpoint state"));
            assert_eq!(directory.read_checkpoint_header("state")["rows"], row_range.end);
        }
        assert_eq!(resumed, expected);
    }
}

#[test]
fn an_invalid_row_leaves_a_checkpoint_of_the_preceding_rows() {
    for command in FIT_COMMANDS {
        let directory = TestDirectory::new();
        let insert_row = |row: &str| {
            generate_table(0..50)
                + "1,,1,1\n"
                + &generate_rows(50..40_000)
                + row
                + &generate_rows(40_000..41_000)
        };
        directory.write("t.csv", insert_row("1,8o,1,1\n"));
        let message = directory.run_for_error(&format!("{command} --checkpoint state --save m"));
        let key = if command.starts_with("pca") { "row_count" } else { "rows" };
        assert!(decode_utf8(&directory.read("m")).contains(&format!("\"{key}\": 40000")));
        assert!(
            message.contains("40000 rows") && message.contains("--skip-rows 40001"),
            "{message}"
        );
        assert_eq!(directory.read_checkpoint_header("state")["skip_rows"], 40_001);

        directory.write("t.csv", insert_row("1,80,1,1\n"));
        let resumed =
            directory.run_for_json(&format!("{command} --resume state --skip-rows 40001"));
        assert_eq!(resumed, directory.run_for_json(&format!("{command} --stream")));
    }
}

#[test]
fn a_value_out_of_range_leaves_a_checkpoint_that_resumes() {
    let directory = TestDirectory::new();
    for command in FIT_COMMANDS {
        directory.write("t.csv", generate_table(0..40_000) + "1,1e200,1,1\n");
        assert!(
            directory
                .run_for_error(&format!("{command} --checkpoint state --restart"))
                .contains("1e100")
        );
        let skip_rows = directory.read_checkpoint_header("state")["skip_rows"].clone();
        directory.write("t.csv", generate_table(0..40_000));
        let resumed =
            directory.run_for_json(&format!("{command} --resume state --skip-rows {skip_rows}"));
        assert_eq!(resumed, directory.run_for_json(&format!("{command} --stream")));
    }
}

#[test]
fn a_rejected_run_leaves_the_checkpoint_unchanged() {
    let directory = TestDirectory::new();
    directory.write("t.csv", generate_table(0..100));
    directory.run_for_stdout("regress t.csv --target y --checkpoint state");
    let original = directory.read("state");
    for (contents, options) in [
        (generate_table(0..200), "--resume state"),
        (generate_table(0..200), "--resume state --skip-rows 201"),
        (generate_table(0..0) + "1,8o,1,1\n" + &generate_rows(0..9), "--restart"),
    ] {
        directory.write("t.csv", contents);
        directory.run_for_error(&format!("regress t.csv --target y --checkpoint state {options}"));
        assert!(directory.read("state") == original, "{options}");
    }
}

#[test]
fn repeated_input_is_detected() {
    let directory = TestDirectory::new();
    let record_run = |file: &str, options: &str| {
        let output = directory
            .run_command(&format!("pca {file} --components 1 --json --checkpoint state {options}"));
        format!("$ {file} {options}\n{}\n", decode_utf8(&output.stderr))
    };
    directory.write("log.csv", generate_table(0..2000));
    let mut transcript = record_run("log.csv", "");
    directory.write("log.csv", generate_table(0..3000));
    directory.write("copy.csv", generate_table(0..3000).replace(',', ";"));
    directory.write("next.csv", generate_table(3000..3100) + "8o,1,1,1\n");
    for (file, options) in [
        ("log.csv", "--resume state"),
        ("copy.csv", "--resume state"),
        ("log.csv", "--resume state --skip-rows 1999"),
        ("log.csv", "--resume state --skip-rows 2000"),
        ("log.csv", "--resume state --skip-rows 2000"),
        ("next.csv", "--resume state"),
        ("log.csv", "--resume state"),
    ] {
        transcript += &record_run(file, options);
    }
    directory.write("next.csv", generate_table(3001..3101));
    transcript += &record_run("next.csv", "--resume state");
    transcript += &record_run("log.csv", "--resume state --allow-repeats");
    insta::assert_snapshot!(transcript);
}

#[test]
fn changed_settings_and_columns_are_rejected_by_name() {
    let directory = TestDirectory::new();
    directory.write("t.csv", generate_table(0..50));
    directory.run_for_stdout("regress t.csv --target y --drop c --exempt a --checkpoint regress");
    directory.run_for_stdout("pca t.csv --components 2 --nonzeros 2 --checkpoint pca");
    directory.write("swapped.csv", "y,b,a,c\n1,2,3,4\n");
    directory.write("renamed.csv", "y,A,B,d\n1,2,3,4\n");
    insta::assert_snapshot!(directory.record_transcript(&[
        "regress t.csv --target y --drop c --resume regress --quantile 0.9 --no-intercept",
        "regress t.csv --target y --drop c --exempt a --resume regress --follow",
        "regress t.csv --target y --cluster c --exempt a --resume regress --quantile 0.1,0.5",
        "regress t.csv --target y --drop c --exempt a --resume regress --select sparse --outliers keep",
        "regress t.csv --target c --drop y --exempt a --resume regress",
        "regress t.csv --target y --exempt a --resume regress",
        "regress t.csv --target y --resume pca",
        "pca t.csv --components 3 --robust --resume pca",
        "pca t.csv --components 2 --nonzeros 2 --drop b --resume pca",
        "pca swapped.csv --components 2 --nonzeros 2 --resume pca",
        "pca renamed.csv --components 2 --nonzeros 2 --resume pca",
    ]));
}

#[test]
fn an_unterminated_last_line_is_neither_lost_nor_truncated() {
    let directory = TestDirectory::new();
    for (command, row_index) in
        FIT_COMMANDS.into_iter().flat_map(|command| [(command, 0), (command, 30)])
    {
        let command = format!("{command} --missing drop");
        let prefix = generate_table(0..row_index) + "1,2,3,103.46";
        let full_table = format!("{prefix}\n{}", generate_rows(row_index..40));
        directory.write("t.csv", &full_table);
        let expected = directory.run_for_json(&format!("{command} --stream"));
        // A fit to one row may fail, but the row is still saved.
        let save_checkpoint = |contents: &str| {
            directory.write("t.csv", contents);
            directory.run_command(&format!("{command} --checkpoint state --restart"));
            assert_eq!(directory.read_checkpoint_header("state")["skip_rows"], row_index);
        };
        save_checkpoint(&prefix[..prefix.len() - 4]);
        directory.write("t.csv", &full_table);
        for skip in [row_index, row_index + 1] {
            assert_eq!(
                directory.run_for_json(&format!("{command} --resume state --skip-rows {skip}")),
                expected
            );
        }
        save_checkpoint(&prefix);
        directory.write("next.csv", generate_table(row_index..40));
        let resumed = format!("{} --resume state", command.replace("t.csv", "next.csv"));
        assert_eq!(directory.run_for_json(&resumed), expected);
    }
}

#[test]
fn invalid_rows_are_skipped_and_a_truncated_row_is_read_again() {
    let directory = TestDirectory::new();
    directory.write("t.csv", generate_table(0..60));
    let expected = directory.run_for_json("regress t.csv --target y --stream");
    let contents = generate_table(0..20) + "1,8o,1,1\n1,2\n" + &generate_rows(20..60);
    let command = "regress t.csv --target y --skip-bad-rows --checkpoint state";
    directory.write("t.csv", &contents[..contents.len() - 12]);
    assert!(decode_utf8(&directory.run_command(command).stderr).contains("3 invalid rows"));
    assert_eq!(directory.read_checkpoint_header("state")["skip_rows"], 61);
    directory.write("t.csv", contents);
    assert_eq!(
        directory.run_for_json(&format!("{command} --resume state --skip-rows 61")),
        expected
    );
}
