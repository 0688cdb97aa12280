//! Saved models applied to new tables.

use std::io::{BufRead, BufReader, Write};

use crate::support::{
    FIT_COMMANDS, TestDirectory, assert_close, decode_utf8, extract_numbers, generate_rows,
    generate_shop_table, generate_table,
};

/// The cells below the header, with NaN for an empty one.
fn parse_cells(stdout: &str) -> Vec<f64> {
    let mut reader = csv::Reader::from_reader(stdout.as_bytes());
    let parse_cell = |cell: &str| if cell.is_empty() { f64::NAN } else { cell.parse().unwrap() };
    reader
        .records()
        .flat_map(|row| row.unwrap().iter().map(parse_cell).collect::<Vec<_>>())
        .collect()
}

fn flag_empty_cells(stdout: &str) -> Vec<bool> {
    parse_cells(stdout).iter().map(|value| value.is_nan()).collect()
}

#[test]
fn regression_requires_only_its_selected_columns_in_any_order() {
    let directory = TestDirectory::new();
    directory.write("t.csv", generate_table(0..500));
    let fit = directory.run_for_json("regress t.csv --target y --lambda 0.1 --alpha 2 --save m");
    let intercept = fit["intercept"].as_f64().unwrap();
    let beta = extract_numbers(&fit["coefficients"]);
    directory.write("new.csv", "note,B,A\nfirst,2,1\n7,0,0\n");
    let stdout = directory.run_for_stdout("predict m new.csv");
    assert!(stdout.starts_with("prediction\n"));
    assert_close(&parse_cells(&stdout), &[intercept + beta[0] + 2.0 * beta[1], intercept], 1e-12);

    let fit = directory.run_for_json("regress t.csv --target y --lambda 1e9 --save m");
    let constant = fit["intercept"].as_f64().unwrap();
    assert_eq!(parse_cells(&directory.run_for_stdout("predict m t.csv")), [constant; 500]);
}

#[test]
fn scores_have_the_reported_variances() {
    let directory = TestDirectory::new();
    directory.write("t.csv", generate_table(0..30_000));
    let fit = directory.run_for_json("pca t.csv --components 2 --scale --save m");
    let stdout = directory.run_for_stdout("predict m t.csv");
    assert!(stdout.starts_with("pc1,pc2\n"));
    let scores = parse_cells(&stdout);
    let compute_variance = |component| {
        scores.iter().skip(component).step_by(2).map(|score| score * score).sum::<f64>() / 29_999.0
    };
    assert_close(
        &[compute_variance(0), compute_variance(1)],
        &extract_numbers(&fit["explained_variance"]),
        1e-9,
    );
}

#[test]
fn rows_with_missing_values_keep_their_lines() {
    let directory = TestDirectory::new();
    directory.write("t.csv", generate_table(0..500));
    directory.write("new.csv", "y,a,b,c\n1,2,3,4\n1,NA,3,4\n,,,\n1,2,3,4\n");
    directory.run_for_stdout("regress t.csv --target y --save m");
    assert_eq!(
        flag_empty_cells(&directory.run_for_stdout("predict m new.csv")),
        [false, true, true, false]
    );
    directory.run_for_stdout("pca t.csv --components 2 --save m");
    let stdout = directory.run_for_stdout("predict m new.csv");
    let lines: Vec<_> = stdout.lines().collect();
    assert_eq!(lines[2..], [",", ",", lines[1]]);
}

#[test]
fn blank_line_in_a_single_column_is_a_missing_value() {
    let directory = TestDirectory::new();
    directory.write("t.csv", generate_table(0..500));
    directory.run_for_stdout("regress t.csv --target y --drop b,c --save m");
    for terminator in ["\n", "\r\n"] {
        // Long enough for several chunks.
        directory.write(
            "new.csv",
            format!("a\n{}\n\n", "\n1.5\n2\n".repeat(90_000)).replace('\n', terminator),
        );
        assert!(
            flag_empty_cells(&directory.run_for_stdout("predict m new.csv"))
                == [true, false, false].repeat(90_000)
        );
    }
}

#[test]
fn numbered_columns_shift_when_the_target_is_absent() {
    let directory = TestDirectory::new();
    directory.write("t.csv", generate_rows(0..500));
    directory.run_for_stdout("regress t.csv --target 1 --drop 3 --penalty none --save m");
    let predict_row = |row: &str| {
        directory.write("new.csv", row);
        directory.run_for_stdout("predict m new.csv")
    };
    let expected = predict_row("9,0.5,7,0.25\n");
    assert_eq!(predict_row("0.5,7,0.25\n"), expected);
    assert_eq!(predict_row("0.5,0.25\n"), expected);
}

#[test]
fn libsvm_row_may_omit_the_last_feature() {
    let directory = TestDirectory::new();
    directory.write("t", "1 1:1\n3 2:1\n4 1:1 2:1\n0\n7 1:1 2:2\n");
    directory.run_for_stdout("regress t --penalty none --save m");
    directory.write("new", "0 1:5\n");
    assert_close(&parse_cells(&directory.run_for_stdout("predict m new")), &[5.0], 1e-9);
}

#[test]
fn saved_model_contains_no_training_rows() {
    let directory = TestDirectory::new();
    directory.write("t.csv", generate_table(0..500) + "1,0.123456,1,1\n");
    for command in FIT_COMMANDS {
        directory.run_for_stdout(&format!("{command} --stream --save m"));
        let model = decode_utf8(&directory.read("m"));
        assert!(model.len() < 3000 && !model.contains("0.123456"), "{model}");
    }
}

#[test]
fn prediction_messages() {
    let directory = TestDirectory::new();
    directory.write("t.csv", generate_rows(0..50));
    directory.run_for_stdout("regress t.csv --target 1 --save numbered");
    directory.write("wide.csv", "1,5,3,9,5\n");
    directory.write("incomplete.csv", "0.5,,1\n1,,2\n");
    directory.write("short.csv", "AIRFLOW,WATERTEMP\n1,2\n");
    directory.write("typo.csv", "AIRFLOW,WATERTEMP,ACIDCONC\n8o,2,3\n");
    let transcript = directory.record_transcript(&[
        "predict numbered wide.csv",
        "predict numbered incomplete.csv",
        "predict regress-v1.json short.csv",
        "predict regress-v1.json typo.csv",
    ]);
    insta::assert_snapshot!(transcript);
}

#[test]
fn copied_cells_are_verbatim_except_for_formula_escaping() {
    let directory = TestDirectory::new();
    directory.write("t.csv", "y,x\n2,1\n4,2\n6,3\n8,4\n");
    directory.run_for_stdout("regress t.csv --target y --penalty none --save m");
    let ids = ["007", "=1+1", "@a", "-1.50", "-a", "a,\"b\"", "", "NA", "#5", "x;=1"];
    let format_row = |id: &str| format!("\"{}\",1.0\n", id.replace('"', "\"\""));
    directory.write("new.csv", "=id,x\n".to_owned() + &ids.map(format_row).concat());
    let stdout = directory.run_for_stdout("predict m new.csv --keep 1,x");
    assert!(stdout.starts_with("'=id,x,prediction\n007,1.0,"), "{stdout}");
    let mut reader = csv::Reader::from_reader(stdout.as_bytes());
    let copied: Vec<_> = reader.records().map(|row| row.unwrap()[0].to_owned()).collect();
    assert_eq!(copied, ["007", "'=1+1", "'@a", "-1.50", "'-a", "a,\"b\"", "", "NA", "#5", "x;=1"]);
}

#[test]
fn details_flag_an_outlier_despite_a_much_larger_one() {
    let directory = TestDirectory::new();
    directory.write("t.csv", generate_table(0..500) + "11,0,0,0\n1e6,0,0,0\n,0,0,0\n");
    for options in ["", "--stream", "--quantile 0.9"] {
        directory.run_for_stdout(&format!("regress t.csv --target y --save m {options}"));
        let stdout = directory.run_for_stdout("predict m t.csv --details");
        assert!(stdout.starts_with("prediction,residual,outlier\n"));
        let cells = parse_cells(&stdout);
        let flagged: Vec<_> = (0..503).filter(|row| cells[3 * row + 2] == 1.0).collect();
        assert_eq!(flagged, [500, 501]);
        assert_close(&[cells[1500] + cells[1501]], &[11.0], 1e-9);
        assert!(cells[1506].is_finite() && cells[1507].is_nan() && cells[1508].is_nan());
    }
}

#[test]
fn constant_model_requires_no_column() {
    let directory = TestDirectory::new();
    directory.write("t.csv", generate_table(0..500));
    let fit =
        directory.run_for_json("regress t.csv --target y --lambda 1e9 --quantile 0.2,0.8 --save m");
    let intercepts = [0, 1].map(|index| fit["fits"][index]["intercept"].as_f64().unwrap());
    for contents in ["z\n1\n2\n", "a,z\n,1\ntext,2\n", "1.5,2,3\n4.5,5,9\n"] {
        directory.write("new.csv", contents);
        assert_eq!(
            parse_cells(&directory.run_for_stdout("predict m new.csv")),
            intercepts.repeat(2)
        );
    }
}

#[test]
fn sparse_pca_does_not_require_columns_with_zero_loadings() {
    let directory = TestDirectory::new();
    directory.write("t.csv", generate_table(0..500));
    directory.run_for_stdout("pca t.csv --components 1 --nonzeros 3 --save m");
    directory.write("all.csv", "y,a,b,c\n1,2,3,4\n-5,6,7,8\n");
    directory.write("new.csv", "b,a,y\n3,2,1\n7,6,-5\n");
    let expected = parse_cells(&directory.run_for_stdout("predict m all.csv"));
    assert_close(&parse_cells(&directory.run_for_stdout("predict m new.csv")), &expected, 1e-12);
    // The orthogonal distance depends on every column.
    assert!(directory.run_for_error("predict m new.csv --details").contains("\"c\""));
}

#[test]
fn imputed_values_are_reported_for_each_column() {
    let directory = TestDirectory::new();
    directory.write("new.csv", "town,size,age\nOslo,,1\n,,1\nOslo,1,1\n");
    let stderr = directory.run_for_stderr("predict mixed-v2.json new.csv");
    for expected in [
        "imputed 1 missing value in column \"town\" with the reference level \"Oslo\"",
        "imputed 2 missing values in column \"size\" with the training median 0.0418",
    ] {
        assert!(stderr.contains(expected), "{stderr}");
    }

    directory.write("t.csv", generate_shop_table(0..200));
    directory.run_for_stdout("pca t.csv --components 1 --save m");
    directory.write("new.csv", "y,size,age\n1,,1\n");
    assert!(
        directory
            .run_for_stderr("predict m new.csv")
            .contains("1 missing value in column \"size\"")
    );
}

#[test]
fn imputation_is_reported_before_a_pipe_ends() {
    let directory = TestDirectory::new();
    let mut child = directory.build_command("predict mixed-v2.json -").spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    stdin.write_all(b"town,size,age\nOslo,1.5,1.5\nOslo,,1.5\nOslo,1.5,1.5\n").unwrap();
    let mut warning = String::new();
    BufReader::new(child.stderr.as_mut().unwrap()).read_line(&mut warning).unwrap();
    assert!(warning.contains("imputed 1 missing value"), "{warning}");
    drop(stdin);
    assert!(child.wait().unwrap().success());
}
