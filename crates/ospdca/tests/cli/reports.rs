//! Tables, JSON, warnings and plots.

use serde_json::{Value, json};

use crate::support::{
    FIT_COMMANDS, TestDirectory, assert_close, decode_utf8, extract_numbers, generate_table,
    generate_uniform,
};

#[test]
fn help_text() {
    let commands = ["--help", "regress --help", "pca --help", "predict --help"];
    let transcript =
        TestDirectory::new().record_transcript(&commands).replace("ospdca.exe", "ospdca");
    insta::assert_snapshot!(transcript);
}

#[test]
fn text_reports() {
    let directory = TestDirectory::new();
    directory.write("t.csv", "day,y,幅,one\nMon,5,1e4,1\nTue,,2e4,1\nWed,9,3e4,1\nThu,11,4e4,1\nFri,20,5e4,1\nSat,15,6e4,1\n");
    let transcript = directory.record_transcript(&[
        "regress stackloss.csv --target STACKLOSS --penalty none",
        "regress stackloss.csv --target 1 --lambda 0.5 --alpha 2 --no-standardize --path",
        "regress t.csv --target y --penalty none",
        "regress stackloss.csv --target 1 --penalty none --quantile 0.25,0.5 --outliers keep",
        "pca stackloss.csv --components 2",
        "pca stackloss.csv --components 2 --nonzeros 2 --scale",
    ]);
    insta::assert_snapshot!(transcript);
}

#[test]
fn json_contains_the_published_fit_in_file_order() {
    let fit = TestDirectory::new()
        .run_for_json("regress stackloss.csv --target stackloss --penalty none");
    let names: Vec<_> = fit["coefficients"].as_object().unwrap().keys().collect();
    assert_eq!(names, ["AIRFLOW", "WATERTEMP", "ACIDCONC"]);
    assert_close(
        &extract_numbers(&fit["coefficients"]),
        &[0.831_884_06, 0.573_913_04, -0.060_869_57],
        1e-7,
    );
    assert_close(&[fit["intercept"].as_f64().unwrap()], &[-39.689_855_07], 1e-7);
    assert_eq!([&fit["rows"], &fit["status"]], [&json!(21), &json!("converged")]);
}

#[test]
fn regression_options_take_effect() {
    let directory = TestDirectory::new();
    directory.write("t.csv", generate_table(0..2000));
    let run_fit =
        |options: &str| directory.run_for_json(&format!("regress t.csv --target y {options}"));
    for penalty in ["capped-l1", "mcp", "scad"] {
        let fit = run_fit(&format!("--penalty {penalty} --lambda 0.1 --alpha 2"));
        assert_close(&extract_numbers(&fit["coefficients"]), &[2.0, -3.0, 0.0], 0.1);
        assert_eq!([&fit["coefficients"]["c"], &fit["penalty"]], [&json!(0.0), &json!(penalty)]);
    }
    let exempt = run_fit("--penalty l1 --lambda 100 --exempt C,2");
    let selected: Vec<_> =
        extract_numbers(&exempt["coefficients"]).iter().map(|&beta| beta != 0.0).collect();
    assert_eq!(selected, [true, false, true]);
    assert_close(&[run_fit("--quantile 0.9")["intercept"].as_f64().unwrap()], &[1.8], 0.1);
    assert_eq!(run_fit("--no-intercept")["intercept"], 0.0);
    assert_eq!(run_fit("--skip-rows 1500")["rows"], 500);

    directory.write("t.csv", "y,w,\"a,b\",c,d\n1,1,0,1,1\n2,1,0,2,2\n9,5,0,3,3\n");
    let weighted = run_fit("--weight w --drop c,5");
    assert_eq!([&weighted["intercept"], &weighted["redundant"]], [&json!(9.0), &json!(["a,b"])]);
    assert_eq!(extract_numbers(&run_fit("--drop a,b --drop w")["coefficients"]).len(), 2);
}

#[test]
fn pca_options_take_effect() {
    let directory = TestDirectory::new();
    directory.write("t.csv", "a,b\n12,0\n8,0\n10,1\n10,-1\n");
    let run_fit =
        |options: &str| directory.run_for_json(&format!("pca t.csv --components 2 {options}"));
    let fit_variances = |options| extract_numbers(&run_fit(options)["explained_variance"]);
    assert_close(&fit_variances(""), &[8.0 / 3.0, 2.0 / 3.0], 1e-9);
    assert_close(&fit_variances("--scale"), &[1.0, 1.0], 1e-9);
    assert_close(&fit_variances("--unit-rows"), &[2.0 / 3.0, 2.0 / 3.0], 1e-9);
    assert_close(&extract_numbers(&run_fit("")["explained_variance_ratio"]), &[0.8, 0.2], 1e-9);
    assert_eq!(extract_numbers(&run_fit("--no-center")["center"]), [0.0, 0.0]);

    directory.write("t.csv", generate_table(0..2000) + "0,0,0,1000\n0,0,0,-1000\n");
    let fit_outlier_loading =
        |options| extract_numbers(&run_fit(options)["components"][0])[3].abs();
    assert!(fit_outlier_loading("") > 0.99 && fit_outlier_loading("--robust") < 0.1);
    assert_eq!(fit_outlier_loading("--robust --penalty 0.2"), 0.0);
    assert_eq!(run_fit("--half-life 100")["status"], "end-of-stream");
}

#[test]
fn reader_options_take_effect() {
    let directory = TestDirectory::new();
    let fit_coefficients = |options: &str| {
        extract_numbers(&directory.run_for_json(&format!("regress t {options}"))["coefficients"])
    };
    directory.write("t", "y;x\n1,000;1\n2,000;2\n3,000;3\n4,000;4\n");
    assert_close(&fit_coefficients("--target y --decimal comma"), &[1.0], 1e-9);
    assert_close(&fit_coefficients("--target y --decimal point"), &[1000.0], 1e-6);
    directory.write("t", "7,5\n2,1\n4,2\n6,3\n8,4\n");
    assert_eq!(directory.run_for_json("regress t --target 7 --header")["rows"], 4);
    assert_eq!(directory.run_for_json("regress t --target 1 --no-header")["rows"], 5);
    directory.write("t", "2 1:1\n4 1:2\n6 1:3\n0\n");
    assert_close(&fit_coefficients("--features 3"), &[2.0, 0.0, 0.0], 1e-9);
}

#[test]
fn live_reports_equal_the_fits_of_the_rows_so_far() {
    let directory = TestDirectory::new();
    for command in FIT_COMMANDS {
        directory.write("t.csv", generate_table(0..50_000));
        let stdout = directory.run_for_stdout(&format!("{command} --report-every 20000"));
        let mut reports: Vec<Value> = stdout.lines().map(|line| line.parse().unwrap()).collect();
        let statuses: Vec<_> = reports.iter().map(|report| &report["status"]).collect();
        assert_eq!(statuses[..2], ["running", "running"]);
        assert_eq!(reports[2..], [directory.run_for_json(&format!("{command} --stream"))]);

        directory.write("t.csv", generate_table(0..40_000));
        let final_report = directory.run_for_json(&format!("{command} --stream"));
        reports[1]["status"] = final_report["status"].clone();
        assert_eq!(reports[1], final_report);
    }
}

#[test]
fn robust_pca_warns_when_it_downweights_many_rows() {
    let directory = TestDirectory::new();
    let collect_warnings = |contents: String| {
        directory.write("t.csv", contents);
        decode_utf8(&directory.run_command("pca t.csv --components 1 --robust --stream").stderr)
    };
    assert_eq!(collect_warnings(generate_table(0..9000)), "");
    let warning = collect_warnings(generate_table(0..9000) + &"500,0,0,0\n".repeat(1000));
    assert!(warning.contains("10.0% of the rows") && warning.contains("--details"), "{warning}");
}

#[test]
fn plots_have_titles_and_axis_labels() {
    let directory = TestDirectory::new();
    directory.write("t.csv", generate_table(0..50_000).replacen(",a,", ",a<&>,", 1));
    for (command, labels) in [
        ("regress t.csv --target y --path", ["a&lt;&amp;&gt;", "Residuals", "Path"]),
        ("regress t.csv --target y --lambda 1e9", ["No column", "Residuals", "fitted y"]),
        ("regress t.csv --target y --stream", ["Effects on y", "2 SD", "of the 50000 rows"]),
        ("pca t.csv --components 2 --stream", ["Scree", "of the 50000 rows", "pc2"]),
        ("pca stackloss.csv --components 1", ["Scree", "Scores", "pc1"]),
    ] {
        directory.run_for_stdout(&format!("{command} --plot p.svg"));
        let svg = decode_utf8(&directory.read("p.svg"));
        assert!(labels.iter().all(|label| svg.contains(label)), "{command}");
    }
    directory.run_for_stdout("regress stackloss.csv --target 1 --plot p.PNG");
    assert!(directory.read("p.PNG").starts_with(b"\x89PNG"));
}

#[test]
fn path_legend_lists_columns_in_order_of_entry() {
    let directory = TestDirectory::new();
    let format_row = |index: u64| {
        let x: Vec<f64> = (0..10).map(|j| generate_uniform(11 * index + j)).collect();
        let y: f64 = x.iter().zip(0..).map(|(x, j)| x * 1.5f64.powi(j)).sum();
        x.iter().fold(y.to_string(), |line, x| format!("{line},{x}")) + "\n"
    };
    let header = "y,x0,x1,x2,x3,x4,x5,x6,x7,x8,x9\n".to_owned();
    directory.write("t.csv", header + &(0..300).map(format_row).collect::<String>());
    let stdout =
        directory.run_for_stdout("regress t.csv --target y --penalty l1 --path --plot p.svg");
    let entering = stdout.split('+').skip(1).map(|rest| &rest[..2]);
    let svg = decode_utf8(&directory.read("p.svg"));
    let legend = svg.split_once("columns to enter").unwrap().1.lines();
    let legend_names: Vec<_> =
        legend.filter(|line| line.len() == 2 && line.starts_with('x')).collect();
    assert_eq!(legend_names, entering.take(7).collect::<Vec<_>>());
}

#[test]
fn control_characters_are_removed_from_reports_and_plots_but_not_from_piped_csv() {
    let directory = TestDirectory::new();
    let level = "x\u{1b}[2J\u{9b}\u{202e}y";
    let format_row = |index: u64| {
        format!("{},{}\n", index % 3 / 2 * 5, if index % 3 == 2 { level } else { "plain\u{7}text" })
    };
    directory
        .write("t.csv", "y,g\u{202e}\n".to_owned() + &String::from_iter((0..30).map(format_row)));
    let output =
        directory.run_command("regress t.csv --target y --penalty none --plot p.svg --save m");
    assert!(decode_utf8(&output.stdout).contains("[2J"));
    for bytes in [output.stdout, output.stderr, directory.read("p.svg")] {
        assert!(!decode_utf8(&bytes).contains(['\u{7}', '\u{1b}', '\u{9b}', '\u{202e}']));
    }
    assert!(directory.run_for_stdout("predict m t.csv --keep 2").contains(level));
}
