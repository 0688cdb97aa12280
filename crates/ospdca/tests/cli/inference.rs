//! Standard errors, and several quantiles at once.

use serde_json::{Value, json};

use crate::support::{
    REGRESS_COMMAND, TestDirectory, assert_close, decode_utf8, extract_numbers, generate_rows,
    generate_shop_table, generate_table,
};

#[test]
fn standard_errors_match_the_closed_form() {
    let directory = TestDirectory::new();
    directory.write("t.csv", generate_table(0..10_000));
    for mode in ["", "--stream"] {
        let fit = directory.run_for_json(&format!("{REGRESS_COMMAND} {mode} --level 0.9"));
        // 1 / (2 f √n sd), where the noise has the density f = 1/2, and a and b have sd √3 and 2/√3.
        let errors = extract_numbers(&fit["standard_errors"]);
        assert_close(&errors, &[0.01 / 3f64.sqrt(), 0.005 * 3f64.sqrt()], 8e-4);
        assert_close(&[fit["intercept_standard_error"].as_f64().unwrap()], &[0.01], 1e-3);
        let estimate = fit["coefficients"]["a"].as_f64().unwrap();
        let half_width = 1.645 * errors[0];
        assert_close(
            &extract_numbers(&fit["intervals"]["a"]),
            &[estimate - half_width, estimate + half_width],
            1e-5,
        );
        assert!(fit["conditional"] == true && fit["p_values"]["a"].as_f64().unwrap() < 1e-9);
    }
    let stdout = directory.run_for_stdout(&format!("{REGRESS_COMMAND} --errors --plot p.svg"));
    assert!(["95% low", "<0.0001", "conditional"].iter().all(|word| stdout.contains(word)));
    assert!(decode_utf8(&directory.read("p.svg")).contains("95% interval"));
    assert_eq!(directory.run_for_stderr(&format!("{REGRESS_COMMAND} --errors --penalty none")), "");
}

#[test]
fn duplicate_rows_in_a_cluster_add_no_precision_for_any_label_spelling() {
    let directory = TestDirectory::new();
    directory.write("t.csv", generate_table(0..400));
    let unclustered =
        directory.run_for_json(&format!("{REGRESS_COMMAND} --errors --drop c --penalty none"));
    let label_formats: [fn(u64, u64) -> String; 3] = [
        |firm, copy| format!("{}{firm}", ["f", "F"][copy as usize % 2]),
        |firm, copy| format!("{firm}{}", ["", ".0"][copy as usize % 2]),
        |firm, _| format!("9000000000000000{firm:03}"),
    ];
    for format_label in label_formats {
        let format_row = |index: u64| {
            format!(
                "{},{}",
                format_label(index % 400, index / 400),
                generate_rows(index % 400..index % 400 + 1)
            )
        };
        directory.write(
            "t.csv",
            format!(
                "firm,{}{}",
                generate_table(0..0),
                String::from_iter((0..3600).map(format_row))
            ),
        );
        let fit = directory
            .run_for_json(&format!("{REGRESS_COMMAND} --cluster firm --drop c --penalty none"));
        assert!(fit["clusters"] == 400 && extract_numbers(&fit["coefficients"]).len() == 2);
        assert_close(
            &extract_numbers(&fit["standard_errors"]),
            &extract_numbers(&unclustered["standard_errors"]),
            0.01,
        );
    }
    directory.write("t.csv", generate_table(0..50) + "1,1,1,\n");
    assert!(
        directory
            .run_for_error(&format!("{REGRESS_COMMAND} --cluster c"))
            .contains("cluster label is missing")
    );
}

#[test]
fn invalid_standard_errors_are_replaced_by_a_reason() {
    let directory = TestDirectory::new();
    let tied =
        String::from_iter((0..900).map(|index| format!("{},{index}\n", u8::from(index % 9 == 0))));
    for (contents, options, remedy) in [
        (generate_table(0..500), "--penalty l1 --lambda 0.3", "--penalty none"),
        (generate_table(0..500), "--follow", "without --follow"),
        (generate_table(0..500), "--quantile 0.995", "nearer to 0.5"),
        (generate_shop_table(0..500), "--cluster town --drop age", "finer groups"),
        ("y,x\n".to_owned() + &tied, "--penalty none", "uniform noise"),
    ] {
        directory.write("t.csv", contents);
        let command = format!("{REGRESS_COMMAND} --errors {options}");
        let fit = directory.run_for_json(&command);
        assert_eq!(
            [&fit["standard_errors"], &fit["intercept_standard_error"]],
            [&json!({}), &Value::Null]
        );
        assert!(fit["no_errors"].as_str().unwrap().contains(remedy), "{}", fit["no_errors"]);
        assert!(
            directory.run_for_stderr(&command).contains(remedy)
                && !directory.run_for_stdout(&command).contains("p-value")
        );
    }
    directory.write("t.csv", generate_shop_table(0..500) + &"9,Bern,0.5,0.5\n".repeat(2));
    let command = format!("{REGRESS_COMMAND} --errors --penalty none");
    let fit = directory.run_for_json(&command);
    assert!(fit["too_rare"] == json!(["town=Bern"]) && fit["intervals"]["town=Bern"].is_null());
    assert!(directory.run_for_stderr(&command).contains("merge rare levels"));
}

#[test]
fn joint_quantile_fits_equal_separate_fits() {
    let directory = TestDirectory::new();
    directory.write("t.csv", generate_table(0..2000));
    for mode in ["--errors", "--stream", "--penalty none"] {
        let joint =
            directory.run_for_json(&format!("{REGRESS_COMMAND} {mode} --quantile 0.9,0.1,0.5"));
        for (position, quantile) in [0.9, 0.1, 0.5].into_iter().enumerate() {
            let separate =
                directory.run_for_json(&format!("{REGRESS_COMMAND} {mode} --quantile {quantile}"));
            assert_eq!(joint["fits"][position]["quantile"], quantile);
            assert_close(
                &extract_numbers(&joint["fits"][position]["coefficients"]),
                &extract_numbers(&separate["coefficients"]),
                1e-7,
            );
        }
    }
    let stdout = directory
        .run_for_stdout(&format!("{REGRESS_COMMAND} --quantile 0.1,0.5 --errors --plot p.svg"));
    assert_eq!(stdout.matches("  std. error").count(), 3);
    let svg = decode_utf8(&directory.read("p.svg"));
    assert!(["(intercept)", "quantile", "95% interval"].iter().all(|word| svg.contains(word)));
}

#[test]
fn one_model_predicts_all_quantiles_without_crossing() {
    let directory = TestDirectory::new();
    // The quantiles are lines through the origin, so they cross there.
    let format_row =
        |index: u64| format!("{},{}\n", (1 + index / 9) * (1 + index % 9), 1 + index / 9);
    directory.write("t.csv", "y,x\n".to_owned() + &String::from_iter((0..180).map(format_row)));
    directory.run_for_stdout(&format!(
        "{REGRESS_COMMAND} --penalty none --quantile 0.15,0.5,0.85 --save m"
    ));
    directory.write("new.csv", "x,y\n1,6\n-1,900\n");
    let stdout = directory.run_for_stdout("predict m new.csv --details");
    let (header, body) = stdout.split_once('\n').unwrap();
    assert_eq!(header, "q0.15,q0.5,q0.85,residual,outlier");
    let cells = Vec::from_iter(body.trim().split([',', '\n']).map(|cell| cell.parse().unwrap()));
    assert_close(&cells, &[2.0, 5.0, 8.0, 1.0, 0.0, -8.0, -5.0, -2.0, 905.0, 1.0], 1e-6);
}
