//! One-pass streams (`--stream`) and drift tracking (`--follow`).

use serde_json::Value;

use crate::support::{
    REGRESS_COMMAND, TestDirectory, assert_close, extract_numbers, generate_table,
};

#[test]
fn drift_is_reported_or_tracked() {
    let directory = TestDirectory::new();
    let swap_features = |row: &str| {
        let cells: Vec<_> = row.split(',').collect();
        [0, 2, 1, 3].map(|column| cells[column]).join(",") + "\n"
    };
    let changed: String =
        generate_table(90_000..120_000).lines().skip(1).map(swap_features).collect();
    directory.write("t.csv", generate_table(0..90_000) + &changed);
    assert!(directory.run_for_stderr(&format!("{REGRESS_COMMAND} --stream")).contains("--follow"));
    let [one_pass, in_memory, tracking] = ["--stream", "", "--follow"]
        .map(|mode| directory.run_for_json(&format!("{REGRESS_COMMAND} {mode}")));
    assert_close(
        &extract_numbers(&one_pass["coefficients"]),
        &extract_numbers(&in_memory["coefficients"]),
        0.03,
    );
    assert_eq!(one_pass["describes"], "all rows");

    assert_close(&extract_numbers(&tracking["coefficients"]), &[-3.0, 2.0, 0.0], 0.05);
    let recent = format!("the latest {} rows", tracking["recent_rows"]);
    assert_eq!(tracking["describes"], recent);
    assert!(directory.run_for_stdout(&format!("{REGRESS_COMMAND} --follow")).contains(&recent));
}

#[test]
fn frequent_reports_reuse_a_fit_and_state_its_row_get_count() {
    let directory = TestDirectory::new();
    for mode in ["--stream", "--follow"] {
        directory.write("t.csv", generate_table(0..3000));
        let stdout =
            directory.run_for_stdout(&format!("{REGRESS_COMMAND} {mode} --report-every 10"));
        let reports: Vec<Value> = stdout.lines().map(|json| json.parse().unwrap()).collect();
        assert_eq!(reports.len(), 301);
        assert_eq!(reports[300], directory.run_for_json(&format!("{REGRESS_COMMAND} {mode}")));
        let repeated =
            Vec::from_iter(reports.iter().filter(|report| report["fitted_rows"].is_u64()));
        assert!(repeated.len() > 250);
        let get_count = |report: &Value, key: &str| report[key].as_u64().unwrap();
        assert!(
            repeated.iter().all(
                |report| 10 * get_count(report, "rows") < 11 * get_count(report, "fitted_rows")
            )
        );

        let last = repeated[repeated.len() - 1];
        directory.write("t.csv", generate_table(0..get_count(last, "fitted_rows")));
        let fit = directory.run_for_json(&format!("{REGRESS_COMMAND} {mode}"));
        assert_eq!([&last["coefficients"], &last["loss"]], [&fit["coefficients"], &fit["loss"]]);
        assert_eq!(last["describes"], format!("the first {} rows", fit["rows"]));
    }
}

#[test]
fn each_kind_of_stream_resumes_bit_for_bit() {
    let directory = TestDirectory::new();
    for (mode, resume_options) in
        [("--follow", ""), ("--quantile 0.2,0.8", "--errors"), ("--cluster c", "")]
    {
        directory.write("t.csv", generate_table(0..100_000));
        let expected =
            directory.run_for_json(&format!("{REGRESS_COMMAND} --stream {mode} {resume_options}"));
        directory.write("t.csv", generate_table(0..90_001));
        directory.run_for_stdout(&format!("{REGRESS_COMMAND} {mode} --checkpoint state --restart"));
        directory.write("t.csv", generate_table(90_001..100_000));
        assert_eq!(
            directory
                .run_for_json(&format!("{REGRESS_COMMAND} {mode} {resume_options} --resume state")),
            expected
        );
    }
}

#[test]
fn a_format_1_checkpoint_tracks_drift_under_either_option() {
    let directory = TestDirectory::new();
    let runs = [("regress-v1.state", "--stream"), ("state", "--stream"), ("state", "--follow")];
    for ((state, mode), chunk_index) in runs.into_iter().zip(40..) {
        directory.write("t.csv", generate_table(1000 * chunk_index..1000 * (chunk_index + 1)));
        let arguments = format!("{REGRESS_COMMAND} {mode} --resume {state}");
        assert!(directory.run_for_stdout(&arguments).contains("on the latest"));
        let warnings = directory.run_for_stderr(&format!("{arguments} --checkpoint state"));
        assert_eq!(warnings.contains("continues as --follow"), mode == "--stream");
    }
}
