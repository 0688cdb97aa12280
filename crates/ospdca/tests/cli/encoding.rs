//! Tables with categorical columns, missing values and frequency weights.

use serde_json::{Value, json};

use crate::support::{
    TestDirectory, assert_close, decode_utf8, extract_numbers, generate_shop_table, generate_table,
    generate_uniform,
};

const UNPENALIZED_COMMAND: &str = "regress t.csv --target y --penalty none";

fn list_feature_names(fit: &Value) -> Vec<&str> {
    fit["coefficients"].as_object().unwrap().keys().map(String::as_str).collect()
}

fn parse_predictions(stdout: &str) -> Vec<f64> {
    stdout.lines().skip(1).map(|line| line.parse().unwrap_or(f64::NAN)).collect()
}

fn generate_csv(
    header: &str,
    rows: std::ops::Range<u64>,
    format_row: impl Fn(u64) -> String,
) -> String {
    rows.fold(format!("{header}\n"), |csv, index| csv + &format_row(index) + "\n")
}

#[test]
fn reference_level_is_the_most_frequent_in_any_order_and_spelling() {
    let directory = TestDirectory::new();
    let original = generate_shop_table(0..200);
    let mut reversed: Vec<&str> = original.lines().collect();
    reversed[1..].reverse();
    let respelled = original.replacen("Oslo", " OSLO ", 45).replacen("Lyon", "ｌyon", 9);
    for contents in [original.clone(), reversed.join("\n"), respelled] {
        directory.write("t.csv", contents);
        for options in ["", "--stream"] {
            let fit = directory.run_for_json(&format!("{UNPENALIZED_COMMAND} {options}"));
            assert_eq!(
                list_feature_names(&fit),
                ["town=Graz", "town=Lyon", "size", "age", "age is missing"]
            );
            assert_close(&extract_numbers(&fit["coefficients"]), &[-3.0, 5.0, 2.0, 0.0, 0.0], 0.01);
            assert_eq!([&fit["rows"], &fit["references"]], [&json!(200), &json!({"town": "Oslo"})]);
        }
    }
    assert_eq!(
        list_feature_names(
            &directory.run_for_json(&format!("{UNPENALIZED_COMMAND} --no-intercept"))
        )[2],
        "town=Oslo"
    );
    let exempt = directory.run_for_json("regress t.csv --target y --lambda 1e9 --exempt town");
    assert_close(&extract_numbers(&exempt["coefficients"]), &[-3.0, 5.0, 0.0, 0.0, 0.0], 0.7);
    let pca = directory.run_for_json("pca t.csv --components 1");
    assert_eq!([&pca["columns"], &pca["rows"]], [&json!(["y", "size", "age"]), &json!(200)]);
}

#[test]
fn saved_encoding_handles_missing_values_and_unknown_levels() {
    let directory = TestDirectory::new();
    directory.write("new.csv", "age,size,town\n0,1,LYON\n,1,Graz\n0,1,Porto\n");
    let output = directory.run_command("predict mixed-v2.json new.csv");
    assert_close(&parse_predictions(&decode_utf8(&output.stdout)), &[7.0, -1.0, 2.0], 0.02);
    assert!(decode_utf8(&output.stderr).contains("\"Porto\""));
    assert!(
        parse_predictions(
            &directory.run_for_stdout("predict mixed-v2.json new.csv --missing drop")
        )[1]
        .is_nan()
    );

    directory.write("t.csv", generate_shop_table(0..200));
    directory.run_for_stdout(&format!("{UNPENALIZED_COMMAND} --drop size,age --save m"));
    directory.write("new.csv", "town\nLyon\nGraz\n");
    assert_close(
        &parse_predictions(&directory.run_for_stdout("predict m new.csv")),
        &[5.0, -3.0],
        0.7,
    );
}

#[test]
fn auto_policy_drops_at_most_ten_percent_of_the_rows() {
    let directory = TestDirectory::new();
    let count_fitted_rows = |missing_count: u64, options: &str| {
        let format_x =
            |index: u64| if index < missing_count { String::new() } else { index.to_string() };
        directory.write(
            "t.csv",
            generate_csv("y,x", 0..100, |index| format!("{},{}", 2 * index, format_x(index)))
                + ",1\n",
        );
        directory.run_for_json(&format!("{UNPENALIZED_COMMAND} {options}"))["rows"]
            .as_u64()
            .unwrap()
    };
    for stream in ["", "--stream"] {
        assert_eq!([count_fitted_rows(10, stream), count_fitted_rows(11, stream)], [90, 100]);
    }
    directory.write("blank.csv", "a,b\n1,2\n,\n3,5\n,\n4,4\n");
    assert_eq!(directory.run_for_json("pca blank.csv --components 1")["rows"], 3);
    assert_eq!(
        [count_fitted_rows(11, "--missing drop"), count_fitted_rows(1, "--missing fill")],
        [89, 100]
    );
}

#[test]
fn missing_codes_are_saved_with_the_model() {
    let directory = TestDirectory::new();
    directory.write("t.csv", generate_table(0..200));
    let clean = directory.run_for_json(UNPENALIZED_COMMAND);
    directory.write("t.csv", generate_table(0..200) + "1,-999.0,1,1\n-999,1,1,1\n1,1,unknown,1\n");
    assert_eq!(
        directory.run_for_json(&format!("{UNPENALIZED_COMMAND} --na -999,Unknown --save m")),
        clean
    );
    assert!(parse_predictions(&directory.run_for_stdout("predict m t.csv"))[200].is_nan());
}

#[test]
fn frequency_weights_are_encoded_as_repeated_rows() {
    let directory = TestDirectory::new();
    let rows = [("1,a,1", 9), ("3,a,2", 1), ("2,b,", 4), ("7,b,5", 1), ("4,b,3", 1), ("9,c,1", 0)];
    directory.write(
        "t.csv",
        rows.iter().fold("y,g,x\n".to_owned(), |csv, (row, count)| {
            csv + &format!("{row}\n").repeat(*count)
        }),
    );
    let repeated = directory.run_for_json(UNPENALIZED_COMMAND);
    directory.write(
        "t.csv",
        rows.iter()
            .fold("y,g,x,n\n".to_owned(), |csv, (row, count)| format!("{csv}{row},{count}\n")),
    );
    let weighted = directory.run_for_json(&format!("{UNPENALIZED_COMMAND} --counts n"));
    assert_eq!(list_feature_names(&weighted), ["g=b", "x", "x is missing"]);
    assert_eq!(list_feature_names(&weighted), list_feature_names(&repeated));
    assert_close(
        &extract_numbers(&json!([weighted["loss"]])),
        &extract_numbers(&json!([repeated["loss"]])),
        1e-9,
    );
}

#[test]
fn each_of_many_levels_gets_a_coefficient() {
    let directory = TestDirectory::new();
    directory.write(
        "t.csv",
        generate_csv("y,shop", 0..600, |index| format!("{},{}", index % 200 * 3, index % 200)),
    );
    let fit = directory.run_for_json(&format!("{UNPENALIZED_COMMAND} --categorical shop --save m"));
    assert_close(
        &extract_numbers(&fit["coefficients"]),
        &(1..200).map(|j| 3.0 * f64::from(j)).collect::<Vec<_>>(),
        1e-6,
    );
    directory.write("new.csv", "x,shop\n1,17.0\n");
    assert_close(&parse_predictions(&directory.run_for_stdout("predict m new.csv")), &[51.0], 1e-6);
}

#[test]
fn features_added_after_warmup_do_not_depend_on_how_the_stream_is_split() {
    let directory = TestDirectory::new();
    let format_row = |index: u64| {
        let (group, effect) = [("a", 0.0), ("b", 1.0), ("c", 4.0)]
            [index as usize % if index < 40_000 { 2 } else { 3 }];
        let x = generate_uniform(3 * index);
        let z = generate_uniform(3 * index + 1);
        let z = if index > 45_000 { String::new() } else { format!("{z:.3}") };
        format!(
            "{:.3},{group},{x:.3},{z}",
            effect + 2.0 * x + 0.1 * generate_uniform(3 * index + 2)
        )
    };
    directory.write("t.csv", generate_csv("y,g,x,z", 0..90_000, format_row));
    let uninterrupted = directory.run_for_json(&format!("{UNPENALIZED_COMMAND} --stream"));
    assert_eq!(list_feature_names(&uninterrupted), ["g=b", "g=c", "x", "z", "z is missing"]);
    assert_close(&extract_numbers(&uninterrupted["coefficients"])[..3], &[1.0, 4.0, 2.0], 0.05);

    let mut resume = "";
    for row_range in [0..777, 777..42_000, 42_000..90_000] {
        directory.write("t.csv", generate_csv("y,g,x,z", row_range, format_row));
        directory.run_for_stdout(&format!(
            "{UNPENALIZED_COMMAND} --checkpoint state --report-every 30000 {resume}"
        ));
        resume = "--resume state";
    }
    directory.write("t.csv", "y,g,x,z\n");
    assert_eq!(
        directory.run_for_json(&format!("{UNPENALIZED_COMMAND} --resume state --allow-repeats")),
        uninterrupted
    );
}

#[test]
fn encoding_messages() {
    let directory = TestDirectory::new();
    let format_row = |index: u64| {
        let drive = ["4", "f", "r"][index as usize % 3];
        let on = ["TRUE", "false"][index as usize % 2];
        let depth = if index.is_multiple_of(7) { -999 } else { index as i64 };
        let dose = if index.is_multiple_of(5) { "trace".to_owned() } else { index.to_string() };
        let y = 10 * (index % 3) + index % 2;
        format!(
            "{y},id{index},2024-01-{:02},{drive},{on},{depth},{dose},{}",
            1 + index % 9,
            1 + index % 4
        )
    };
    directory.write("t.csv", generate_csv("y,id,day,drive,on,depth,dose,n", 0..30, format_row));
    directory.write("incomplete.csv", "y,a,b\n1,,2\n2,3,\n");
    directory.write(
        "many.csv",
        generate_csv("y,g", 0..100_001, |index| format!("{},{index}", index % 7)),
    );
    let transcript = directory.record_transcript(&[
        UNPENALIZED_COMMAND,
        &format!("{UNPENALIZED_COMMAND} --drop dose --weight n"),
        &format!("{UNPENALIZED_COMMAND} --drop 2,3,5,6,7,8 --categorical drive"),
        "regress incomplete.csv --target y --missing drop",
        "regress many.csv --target y --categorical g",
    ]);
    insta::assert_snapshot!(transcript);
}

/// A table with y = 2x + 10k, where column `g` has the spelling `levels[k]`.
fn generate_level_table(levels: &[&str], rows: std::ops::Range<u64>) -> String {
    generate_csv("y,x,g", rows, |index| {
        let x = generate_uniform(index);
        let level = index as usize % levels.len();
        format!("{},{x},{}", 2.0 * x + 10.0 * level as f64, levels[level])
    })
}

#[test]
fn codes_that_differ_only_in_case_are_distinct_levels() {
    let directory = TestDirectory::new();
    for levels in [["AA", "Aa", "aa"], ["MPa", "mPa", "mpa"], ["CDE", "cDE", "cde"]] {
        directory.write("t.csv", generate_level_table(&levels, 0..90));
        for mode in ["", "--stream"] {
            let stderr =
                directory.run_for_stderr(&format!("{UNPENALIZED_COMMAND} {mode} --save m"));
            assert!(stderr.contains("differ only in case"), "{stderr}");
            directory.write("new.csv", format!("x,g\n0,{}\n", levels.join("\n0,")));
            let predictions = parse_predictions(&directory.run_for_stdout("predict m new.csv"));
            assert_close(&predictions, &[0.0, 10.0, 20.0], 1e-6);
        }
    }
}

#[test]
fn merged_spellings_are_reported_by_every_command() {
    let directory = TestDirectory::new();
    // The variant comes after a stream's warm-up.
    directory.write("t.csv", generate_level_table(&["Oslo", "Graz"], 0..40_000) + "10,0,GRAZ\n");
    let expected = "merged spelling variants in column \"g\": \"GRAZ\" into \"Graz\"";
    for options in ["--save m", "--checkpoint state"] {
        let stderr = directory.run_for_stderr(&format!("{UNPENALIZED_COMMAND} {options}"));
        assert!(stderr.contains(expected), "{stderr}");
    }
    directory.write("t.csv", "y,x,g\n0,0,Oslo\n");
    assert!(
        directory
            .run_for_stderr(&format!("{UNPENALIZED_COMMAND} --resume state"))
            .contains(expected)
    );

    directory.write("new.csv", "x,g\n0,GRAZ\n0,graz\n");
    assert_close(
        &parse_predictions(&directory.run_for_stdout("predict m new.csv")),
        &[10.0, 10.0],
        1e-6,
    );
    assert!(
        directory
            .run_for_stderr("predict m new.csv")
            .contains(&format!("{expected}, \"graz\" into"))
    );
}

#[test]
fn format_2_model_ignores_every_difference_of_case() {
    let directory = TestDirectory::new();
    directory.write("new.csv", "age,size,town\n0,1,lYoN\n");
    let output = directory.run_command("predict mixed-v2.json new.csv");
    assert_close(&parse_predictions(&decode_utf8(&output.stdout)), &[7.0], 0.02);
    assert!(decode_utf8(&output.stderr).contains("\"lYoN\" into \"Lyon\""));
}

#[test]
fn numeric_column_with_flags_or_codes_is_rejected_by_name() {
    let directory = TestDirectory::new();
    let formats: [fn(u64) -> String; 5] = [
        |index| if index % 5 == 0 { "-".into() } else { (index % 3).to_string() },
        |index| if index % 5 == 0 { "n.a.".into() } else { (index % 3).to_string() },
        |index| format!("{}{}", index % 4, if index % 3 == 0 { " p" } else { "" }),
        |index| format!("{index} {}", ["kg", "lb"][index as usize % 2]),
        |index| format!("{}{index}.5", if index % 2 == 0 { "<" } else { "" }),
    ];
    for format_cell in formats {
        let format_row = |index| format!("{},{}", generate_uniform(index), format_cell(index));
        directory.write("t.csv", generate_csv("y,dose", 0..200, format_row));
        for mode in ["", "--stream"] {
            let stderr = directory.run_for_error(&format!("{UNPENALIZED_COMMAND} {mode}"));
            assert!(stderr.contains("\"dose\"") && stderr.contains("--categorical"), "{stderr}");
        }
    }
}

#[test]
fn few_numbers_among_other_levels_are_categorical_with_a_warning() {
    let directory = TestDirectory::new();
    directory.write("t.csv", generate_level_table(&["0", "1", "2", "3+"], 0..80));
    assert_eq!(
        list_feature_names(&directory.run_for_json(UNPENALIZED_COMMAND)),
        ["x", "g=1", "g=2", "g=3+"]
    );
    assert!(directory.run_for_stderr(UNPENALIZED_COMMAND).contains("\"g\" as categorical"));
    assert_eq!(directory.run_for_stderr(&format!("{UNPENALIZED_COMMAND} --categorical g")), "");
}

#[test]
fn numbers_that_become_levels_after_warmup_cause_a_warning() {
    let directory = TestDirectory::new();
    let format_row = |index: u64| {
        let dose = if index < 40_000 { "pending".to_owned() } else { (index % 9).to_string() };
        format!("{},{},{dose}", generate_uniform(2 * index), generate_uniform(2 * index + 1))
    };
    directory.write("t.csv", generate_csv("y,x,dose", 0..40_100, format_row));
    let command = format!("{UNPENALIZED_COMMAND} --stream");
    assert!(directory.run_for_stderr(&command).contains("\"dose\" as categorical"));
    assert!(
        !directory
            .run_for_stderr(&format!("{command} --categorical dose"))
            .contains("as categorical")
    );
}

#[test]
fn row_number_column_causes_a_warning() {
    let directory = TestDirectory::new();
    type ValueFunction = fn(u64) -> u64;
    let write_table = |name: &str, get_value: ValueFunction| {
        let format_row = |index| format!("{},{}", generate_uniform(index), get_value(index));
        directory.write("t.csv", generate_csv(&format!("y,{name}"), 0..100, format_row));
    };
    let row_numbers: [(&str, ValueFunction); 4] = [
        ("n", |index| index + 1),
        ("n", |index| 1000 + index * 37 % 100),
        ("n", |index| 5000 - 10 * index),
        ("OrderId", |index| index * index),
    ];
    for (name, get_value) in row_numbers {
        write_table(name, get_value);
        for command in
            [UNPENALIZED_COMMAND, "regress t.csv --target y --stream", "pca t.csv --components 1"]
        {
            let stderr = directory.run_for_stderr(command);
            assert!(stderr.contains(&format!("as a feature: \"{name}\"")), "{command}: {stderr}");
        }
    }
    let measurements: [ValueFunction; 2] = [|index| index % 50, |index| index * index];
    for get_value in measurements {
        write_table("n", get_value);
        assert_eq!(directory.run_for_stderr(UNPENALIZED_COMMAND), "");
    }
}

#[test]
fn saved_units_are_checked_by_predict_and_resume() {
    let directory = TestDirectory::new();
    let format_table = |unit: &str| {
        let rows = (0..20).map(|index| format!("{},{index}.5{unit}\n", 2 * index + 1));
        format!("y,mass\n{}", String::from_iter(rows))
    };
    directory.write("t.csv", format_table(" kg"));
    directory.run_for_json("regress t.csv --target y --checkpoint state --save m");
    let expected = directory.run_for_stdout("predict m t.csv");
    directory.write("t.csv", format_table(""));
    assert_eq!(directory.run_for_stdout("predict m t.csv"), expected);

    directory.write("t.csv", format_table(" lb"));
    for command in ["predict m t.csv", "regress t.csv --target y --resume state"] {
        let message = directory.run_for_error(command);
        assert!(
            message.contains(r#""mass" has the unit "lb", but was fitted in "kg""#),
            "{message}"
        );
    }
}
