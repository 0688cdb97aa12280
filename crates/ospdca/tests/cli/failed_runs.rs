//! A failed run preserves the files that it did not write itself.

use std::fs;
use std::io::Write;

use crate::support::{
    FIT_COMMANDS, REGRESS_COMMAND, TestDirectory, decode_utf8, generate_rows, generate_table,
    wait_until,
};

const INVALID_ROW: &str = "1,2,3,4,5,6\n";

#[test]
fn an_invalid_row_leaves_the_existing_model_and_plot() {
    for command in FIT_COMMANDS {
        let directory = TestDirectory::new();
        directory.write("t.csv", generate_table(0..100));
        directory.run_for_stdout(&format!("{command} --checkpoint first --save m --plot p.svg"));
        let read_outputs = || [directory.read("m"), directory.read("p.svg")];
        let original = read_outputs();
        directory.write("t.csv", generate_table(100..130) + INVALID_ROW + &generate_rows(130..140));
        for options in [
            "",
            "--stream",
            "--resume first",
            "--resume first --checkpoint second --checkpoint-every 0",
        ] {
            directory.run_for_error(&format!("{command} {options} --save m --plot p.svg"));
            assert!(read_outputs() == original, "{command} {options}");
        }
        assert_eq!(directory.read_checkpoint_header("second")["rows"], 130);
    }
}

/// Feeds valid rows until an intermediate model replaces `m`, calls `before_failure`, and then feeds
/// an invalid row. Returns the run's standard error.
fn fail_after_intermediate_save(
    directory: &TestDirectory,
    options: &str,
    before_failure: impl FnOnce(),
) -> String {
    directory.write("m", "existing model");
    let arguments = format!("regress - --target y --save m {options}");
    let mut child = directory.build_command(&arguments).spawn().unwrap();
    let mut input = child.stdin.take().unwrap();
    input.write_all(generate_table(0..50).as_bytes()).unwrap();
    wait_until(&mut child, || decode_utf8(&directory.read("m")).contains("\"rows\": 50"));
    before_failure();
    input.write_all(INVALID_ROW.as_bytes()).unwrap();
    drop(input);
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    decode_utf8(&output.stderr)
}

#[test]
fn a_model_replaced_by_an_intermediate_save_is_restored() {
    let directory = TestDirectory::new();
    let stderr = fail_after_intermediate_save(&directory, "--stream", || ());
    assert_eq!(decode_utf8(&directory.read("m")), "existing model");

    // Without a checkpoint, the intermediate model is kept under a new name.
    let file_names =
        fs::read_dir(directory.path("")).unwrap().map(|entry| entry.unwrap().file_name());
    let mut file_names = file_names.map(|name| name.into_string().unwrap());
    let partial = file_names.find(|name| name.starts_with("m.partial-")).unwrap();
    assert!(stderr.contains(&partial), "{stderr}");
    assert!(decode_utf8(&directory.read(&partial)).contains("\"rows\": 50"));
}

#[test]
fn a_model_written_by_another_process_during_the_run_is_preserved() {
    let directory = TestDirectory::new();
    let options = "--checkpoint state --checkpoint-every 0";
    fail_after_intermediate_save(&directory, options, || directory.write("m", "newer model"));
    assert_eq!(decode_utf8(&directory.read("m")), "newer model");
    assert_eq!(directory.read_checkpoint_header("state")["rows"], 50);
}

#[test]
fn a_failed_final_fit_rolls_the_checkpoint_back() {
    let directory = TestDirectory::new();
    // A column of this magnitude passes the reader, but cannot be standardized.
    let tiny_rows: String = (1..20).map(|index| format!("{index},{index}e-320,1,2\n")).collect();
    let command = format!("{REGRESS_COMMAND} --checkpoint state --checkpoint-every 1e6 --restart");
    directory.write("tiny.csv", generate_table(0..0) + &tiny_rows);
    let failing_command = command.replace("t.csv", "tiny.csv");
    let message = directory.run_for_error(&failing_command);
    assert!(message.contains("column \"a\""), "{message}");
    assert!(!directory.path("state").exists());

    directory.write("t.csv", generate_table(0..100));
    directory.run_for_stdout(&command);
    let original = directory.read("state");
    directory.run_for_error(&failing_command);
    assert!(directory.read("state") == original);
}
