//! The reports of excluded leverage points, and of ridge fits.

use serde_json::{Value, json};

use crate::support::{
    REGRESS_COMMAND, TestDirectory, assert_close, decode_utf8, generate_rows, generate_table,
    generate_uniform,
};

const LEVERAGE_ROW: &str = "1,99999,1,1\n";
const INCOMPLETE_ROW: &str = "1,,1,1\n";

#[test]
fn excluded_rows_are_numbered_as_in_the_file() {
    let directory = TestDirectory::new();
    directory.write(
        "t.csv",
        generate_table(0..9)
            + INCOMPLETE_ROW
            + LEVERAGE_ROW
            + &generate_rows(9..500)
            + INCOMPLETE_ROW
            + LEVERAGE_ROW,
    );
    for mode in ["", "--stream", "--follow", "--skip-rows 5", "--path", "--missing fill"] {
        let fit = directory.run_for_json(&format!("{REGRESS_COMMAND} {mode} --save m"));
        assert_eq!([&fit["set_aside"], &fit["set_aside_rows"]], [&json!(2), &json!([11, 504])]);
        let coefficients = ["a", "b"].map(|name| fit["coefficients"][name].as_f64().unwrap());
        assert_close(&coefficients, &[2.0, -3.0], 0.15);
        let saved: Value = serde_json::from_slice(&directory.read("m")).unwrap();
        assert_eq!(saved["model"]["regress"]["set_aside_rows"], json!([11, 504]));
    }
    assert_eq!(directory.run_for_json(REGRESS_COMMAND)["rows"], 500);
    assert!(directory.run_for_stderr(REGRESS_COMMAND).contains("data rows 11, 504;"));
    assert_eq!(
        directory.run_for_json(&format!("{REGRESS_COMMAND} --outliers keep"))["set_aside"],
        0
    );

    let unpenalized = format!("{REGRESS_COMMAND} --penalty none");
    assert!(directory.run_for_stderr(&unpenalized).contains("--outliers drop"));
    assert_eq!(directory.run_for_json(&format!("{unpenalized} --outliers drop"))["set_aside"], 2);
}

#[test]
fn row_numbers_continue_across_the_inputs_of_a_resumed_stream() {
    let directory = TestDirectory::new();
    let first_input =
        generate_table(0..300) + LEVERAGE_ROW + INCOMPLETE_ROW + &generate_rows(300..301);
    for contents in [&first_input, first_input.trim_end()] {
        directory.write("t.csv", contents);
        directory.run_for_stdout(&format!("{REGRESS_COMMAND} --checkpoint state --restart"));
        directory.write("t.csv", generate_table(301..400) + LEVERAGE_ROW);
        let resume = format!("{REGRESS_COMMAND} --resume state");
        assert!(
            directory
                .run_for_stderr(&resume)
                .contains("rows 301, 403, counting the 303 of earlier")
        );

        directory.write(
            "t.csv",
            format!("{}\n{}{LEVERAGE_ROW}", contents.trim_end(), generate_rows(301..400)),
        );
        assert!(
            directory
                .run_for_stderr(&format!("{resume} --skip-rows 303"))
                .contains("rows 301, 403;")
        );
    }
}

#[test]
fn at_most_1000_excluded_rows_are_listed() {
    let directory = TestDirectory::new();
    let generate_segment = |index: u64| generate_rows(10 * index..10 * index + 10) + LEVERAGE_ROW;
    directory.write(
        "t.csv",
        generate_table(0..0) + &(0..1200).map(generate_segment).collect::<String>(),
    );
    let fit = directory.run_for_json(REGRESS_COMMAND);
    assert_eq!(fit["set_aside"], 1200);
    assert_eq!(fit["set_aside_rows"], json!(Vec::from_iter((1..=1000).map(|index| 11 * index))));
}

#[test]
fn plot_omits_excluded_rows() {
    let directory = TestDirectory::new();
    let generate_segment = |index: u64| generate_rows(50 * index..50 * index + 50) + LEVERAGE_ROW;
    for (segment_count, mode) in [(20, ""), (2000, "--stream"), (2000, "--follow")] {
        directory.write(
            "t.csv",
            generate_table(0..0) + &(0..segment_count).map(generate_segment).collect::<String>(),
        );
        directory.run_for_stdout(&format!("{REGRESS_COMMAND} {mode} --plot p.svg"));
        let svg = decode_utf8(&directory.read("p.svg"));
        let ticks = svg.lines().filter_map(|line| line.replace('−', "-").parse::<f64>().ok());
        let max_tick = ticks.fold(0.0, |max_tick, tick| tick.abs().max(max_tick));
        assert!(svg.contains("excluded") && (5.0..30.0).contains(&max_tick), "{mode}: {max_tick}");
    }
}

#[test]
fn ridge_fit_is_reported() {
    let directory = TestDirectory::new();
    let format_row = |index: u64| {
        let x = Vec::from_iter((0..60).map(|j| generate_uniform(61 * index + j)));
        let y = x.iter().sum::<f64>() + 8.0 * generate_uniform(61 * index + 60);
        x.iter().fold(format!("{y:.3}"), |line, x| format!("{line},{x:.3}")) + "\n"
    };
    directory.write("t.csv", (0..300).map(format_row).collect::<String>());
    let command = "regress t.csv --target 1";
    assert!(directory.run_for_json(command)["ridge"].as_f64().unwrap() > 0.0);
    assert!(directory.run_for_stdout(command).contains("shrinks instead of selecting"));
    let stderr = directory.run_for_stderr(&format!("{command} --errors"));
    assert!(stderr.contains("--select sparse always") && stderr.contains("no standard errors"));
    assert_eq!(directory.run_for_json(&format!("{command} --select sparse"))["ridge"], 0.0);
}
