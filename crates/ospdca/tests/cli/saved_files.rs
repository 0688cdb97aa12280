//! Saved files of earlier and later formats, and truncated or corrupt ones.

use std::assert_matches;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{RngSeed, TestRunner};
use serde_json::{Value, json};

use crate::support::{
    FIT_COMMANDS, TestDirectory, assert_close, decode_utf8, extract_numbers, generate_shop_table,
    generate_table,
};

/// The number of generated rows in the format 1 checkpoints, which exceeds the first batch of 32,768.
const FORMAT_1_ROW_COUNT: u64 = 32_780;
const MODEL_FIXTURES: [&str; 3] = ["regress-v1.json", "pca-v1.json", "mixed-v2.json"];
const FORMAT_1_CHECKPOINTS: [&str; 2] = ["regress-v1.state", "pca-v1.state"];

fn check_property<S: Strategy>(strategy: S, test: impl Fn(S::Value)) {
    let config = ProptestConfig {
        cases: 150,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    };
    let outcome = TestRunner::new(config).run(&strategy, |value| {
        test(value);
        Ok(())
    });
    outcome.unwrap();
}

fn assert_no_panic(directory: &TestDirectory, arguments: &str) {
    let output = directory.run_command(arguments);
    assert_matches!(output.status.code(), Some(0..=2), "{}", decode_utf8(&output.stderr));
}

#[test]
fn format_1_files_still_load() {
    let directory = TestDirectory::new();
    let predict_first_row = |model: &str| -> Vec<f64> {
        let stdout = directory.run_for_stdout(&format!("predict {model} stackloss.csv"));
        stdout.lines().nth(1).unwrap().split(',').map(|cell| cell.parse().unwrap()).collect()
    };
    // The expected values come from the published coefficients and from NumPy's eigh.
    assert_close(&predict_first_row(MODEL_FIXTURES[0]), &[36.939_130_4], 1e-6);
    assert_close(&predict_first_row(MODEL_FIXTURES[1]), &[31.747104, -3.932786], 1e-6);

    for ((command, state), key) in
        FIT_COMMANDS.iter().zip(FORMAT_1_CHECKPOINTS).zip(["coefficients", "explained_variance"])
    {
        directory.write("t.csv", generate_table(0..45_000));
        let resumed = directory
            .run_for_json(&format!("{command} --resume {state} --skip-rows {FORMAT_1_ROW_COUNT}"));
        assert_eq!(resumed["rows"], 45_000);
        assert_close(
            &extract_numbers(&resumed[key]),
            &extract_numbers(&directory.run_for_json(command)[key]),
            0.02,
        );
    }
}

#[test]
fn a_format_1_checkpoint_retains_its_columns_and_detects_repeated_rows() {
    let directory = TestDirectory::new();
    directory.write("copy.csv", generate_table(0..1500));
    let repeated = directory.run_for_error("regress copy.csv --target y --resume regress-v1.state");
    assert!(repeated.contains("already includes"), "{repeated}");

    let next = generate_table(FORMAT_1_ROW_COUNT..FORMAT_1_ROW_COUNT + 4).replace('\n', ",town\n")
        + "1,,1,1,Oslo\n";
    directory.write("next.csv", next);
    let command = "regress next.csv --target y --checkpoint state --allow-repeats --resume";
    for (state, rows) in [("regress-v1.state", 4), ("state --missing drop", 8)] {
        let resumed = directory.run_for_json(&format!("{command} {state}"));
        assert_eq!(resumed["rows"], FORMAT_1_ROW_COUNT + rows);
        assert_eq!(extract_numbers(&resumed["coefficients"]).len(), 3);
    }
}

#[test]
fn a_format_2_checkpoint_resumes_like_an_uninterrupted_run() {
    let directory = TestDirectory::new();
    for (command, state, generate_csv) in [
        (FIT_COMMANDS[0], "mixed-v2.state", generate_shop_table as fn(_) -> String),
        (FIT_COMMANDS[1], "pca-v2.state", generate_table),
    ] {
        directory.write("t.csv", generate_csv(0..60));
        let expected = directory.run_for_json(&format!("{command} --stream --save expected"));
        let message = directory.run_for_error(&format!("{command} --resume {state}"));
        assert!(message.contains("--skip-rows 19"), "{message}");

        // The fixture has 19 rows and an unterminated one, which a new input does not repeat.
        directory.write("t.csv", generate_csv(20..40));
        directory
            .run_for_stdout(&format!("{command} --resume {state} --checkpoint state --restart"));
        let header = directory.read_checkpoint_header("state");
        assert_eq!([&header["format"], &header["rows"], &header["skip_rows"]], [3, 40, 20]);
        directory.write("t.csv", generate_csv(40..60));
        assert_eq!(
            directory.run_for_json(&format!("{command} --resume state --save actual")),
            expected
        );
        assert_eq!(
            decode_utf8(&directory.read("actual")),
            decode_utf8(&directory.read("expected"))
        );
    }
}

#[test]
fn invalid_files_are_rejected_with_their_cause() {
    let directory = TestDirectory::new();
    let model = decode_utf8(&directory.read(MODEL_FIXTURES[0]));
    let state = directory.read(FORMAT_1_CHECKPOINTS[0]);
    directory.write("empty", "");
    directory.write("truncated.json", &model[..60]);
    directory.write("new.json", model.replacen("\"format\": 1", "\"format\": 99", 1));
    directory.write("other.json", "{\"intercept\": 1}");
    directory.write("truncated.state", &state[..state.len() - 1]);
    directory.write("new.state", "{\"ospdca\":\"checkpoint\",\"format\":7}\nanything");
    insta::assert_snapshot!(directory.record_transcript(&[
        "predict empty stackloss.csv",
        "predict truncated.json stackloss.csv",
        "predict new.json stackloss.csv",
        "predict other.json stackloss.csv",
        "predict stackloss.csv regress-v1.json",
        "predict regress-v1.state stackloss.csv",
        "regress stackloss.csv --target 1 --resume truncated.state",
        "regress stackloss.csv --target 1 --resume new.state",
        "regress stackloss.csv --target 1 --resume regress-v1.json",
    ]));
}

#[test]
fn a_checkpoint_that_is_truncated_or_modified_is_rejected() {
    let directory = TestDirectory::new();
    directory.write("t.csv", generate_table(FORMAT_1_ROW_COUNT..FORMAT_1_ROW_COUNT + 5));
    check_property(
        (0..2usize, any::<Index>(), any::<u8>(), any::<bool>()),
        |(kind, index, xor_mask, is_truncated)| {
            let mut bytes = directory.read(FORMAT_1_CHECKPOINTS[kind]);
            let index = index.index(bytes.len());
            bytes[index] ^= xor_mask.max(1);
            directory.write("corrupt", if is_truncated { &bytes[..index] } else { &bytes });
            assert!(
                directory
                    .run_for_error(&format!("{} --resume corrupt", FIT_COMMANDS[kind]))
                    .contains("checkpoint")
            );
        },
    );
}

#[test]
fn corruption_with_a_valid_checksum_causes_no_panic() {
    let directory = TestDirectory::new();
    directory.write("t.csv", generate_table(FORMAT_1_ROW_COUNT..FORMAT_1_ROW_COUNT + 8200));
    directory.write("shops.csv", generate_shop_table(0..9).trim_end());
    directory.run_for_stdout("regress shops.csv --target y --checkpoint mixed");
    directory.write("shops.csv", generate_shop_table(9..20));
    let mixed = (&"regress shops.csv --target y --allow-repeats --save m", "mixed");
    let runs: Vec<_> = FIT_COMMANDS.iter().zip(FORMAT_1_CHECKPOINTS).chain([mixed]).collect();
    check_property(
        (select(runs), any::<Index>(), any::<u8>()),
        |((command, state), index, byte)| {
            let mut bytes = directory.read(state);
            bytes.truncate(bytes.len() - 4);
            *index.get_mut(&mut bytes) = byte;
            bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
            directory.write("corrupt", bytes);
            assert_no_panic(
                &directory,
                &format!("{command} --resume corrupt --checkpoint next --restart"),
            );
        },
    );
}

/// The JSON pointers to a value and to all of its descendants.
fn list_pointers(value: &Value, prefix: String) -> Vec<String> {
    let children: Vec<(String, &Value)> = match value {
        Value::Object(map) => map.iter().map(|(key, child)| (key.clone(), child)).collect(),
        Value::Array(list) => {
            list.iter().zip(0..).map(|(child, index)| (format!("{index}"), child)).collect()
        }
        _ => Vec::new(),
    };
    let descendants =
        children.iter().flat_map(|(key, child)| list_pointers(child, format!("{prefix}/{key}")));
    descendants.chain([prefix.clone()]).collect()
}

#[test]
fn a_corrupt_model_causes_no_panic() {
    let directory = TestDirectory::new();
    directory.write("numbered.csv", "80,27,89\n");
    directory.write("shops.csv", generate_shop_table(0..9));
    let replacement =
        json!([null, 0, -1, 4, 1e308, u64::MAX, "", "0", "AIRFLOW", [], [1], ["0", "9", "1"], {}]);
    let replacement = select(replacement.as_array().unwrap().clone());
    check_property(
        (select(&MODEL_FIXTURES), any::<Index>(), replacement),
        |(name, index, replacement)| {
            let mut model: Value = serde_json::from_slice(&directory.read(name)).unwrap();
            let pointer = index.get(&list_pointers(&model, String::new())).clone();
            *model.pointer_mut(&pointer).unwrap() = replacement;
            directory.write("corrupt", model.to_string());
            assert_no_panic(&directory, "predict corrupt stackloss.csv");
            assert_no_panic(&directory, "predict corrupt numbered.csv");
            assert_no_panic(&directory, "predict corrupt shops.csv --details");
        },
    );
    check_property((select(&MODEL_FIXTURES), any::<Index>()), |(name, index)| {
        let bytes = directory.read(name);
        directory.write("corrupt", &bytes[..index.index(bytes.trim_ascii_end().len())]);
        assert!(directory.run_for_error("predict corrupt stackloss.csv").contains("truncated"));
    });
}
