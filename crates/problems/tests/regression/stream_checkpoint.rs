//! Checkpoints of regression streams: round trips, validation, and the released formats.

use std::ops::Range;

use problems::regression::{OnlineRegression, Regression};
use serde_json::{Value, json};

use crate::synthetic::{DenseDataset, assert_parameters};

/// The rows from which the format 2 fixtures were written: y = 1 + 2a − b + noise·e, where a, b and
/// e are hashes of the row index on \[−1, 1).
fn generate_rows(indices: Range<u64>, noise: f64) -> DenseDataset {
    let hash = |index: u64, multiplier: u64| {
        ((index + 1).wrapping_mul(multiplier) >> 44) as f64 / f64::from(1 << 19) - 1.0
    };
    DenseDataset::from_rows(indices.map(|i| {
        let a = hash(i, 0x9E37_79B9_7F4A_7C15);
        let b = hash(i, 0x6A09_E667_F3BC_C909);
        [1.0 + 2.0 * a - b + noise * hash(i * i, 0xBB67_AE85_84CA_A73B), a, b]
    }))
}

fn read_fixture(name: &str) -> Value {
    let path = format!("{}/tests/regression/fixtures/{name}.json", env!("CARGO_MANIFEST_DIR"));
    serde_json::from_str(&std::fs::read_to_string(path).unwrap()).unwrap()
}

fn load_fixture(name: &str) -> OnlineRegression {
    serde_json::from_value(read_fixture(name)).unwrap()
}

#[track_caller]
fn assert_rejected(record: Value, expected_message: &str) {
    let message = serde_json::from_value::<OnlineRegression>(record).unwrap_err().to_string();
    assert!(message.contains(expected_message), "expected {expected_message:?} in {message:?}");
}

#[test]
fn format_2_resumes_as_the_release_that_wrote_it() {
    // The intercept and coefficients that the release reported at this row count.
    let cases: [(&str, u64, &[[f64; 3]]); 5] = [
        ("one-pass-warm-up-v2", 10_070, &[[1.006_851, 1.995_549, -1.000_759]]),
        ("one-pass-v2", 55_130, &[[0.999_153, 1.996_351, -0.999_562]]),
        (
            "quantiles-v2",
            55_130,
            &[[0.752_098, 2.000_246, -1.005_993], [1.248_205, 2.001_590, -0.999_216]],
        ),
        ("tracking-warm-up-v2", 10_045, &[[1.007_047, 1.995_485, -1.000_494]]),
        ("tracking-v2", 36_000, &[[0.999_942, 1.995_090, -1.003_331]]),
    ];
    for (name, row_count, expected_fits) in cases {
        let mut stream = load_fixture(name);
        stream.push(generate_rows(stream.rows()..row_count, 0.5).as_data()).unwrap();
        let models = stream.models().unwrap();
        assert_eq!(models.len(), expected_fits.len());
        for (model, expected) in models.iter().zip(expected_fits) {
            assert_eq!(model.rows, row_count, "{name}");
            assert_parameters(model, expected, 1e-4);
        }
    }
}

#[test]
fn format_2_stream_that_stalled_after_a_jump_recovers() {
    let mut stream = load_fixture("tracking-stalled-v2");
    assert_parameters(&stream.model().unwrap(), &[1.0, -9.0, -1.0], 0.01);
    stream.push(generate_rows(50_000..100_000, 1e-6).as_data()).unwrap();
    assert_parameters(&stream.model().unwrap(), &[1.0, 2.0, -1.0], 1e-6);
}

#[test]
fn format_1_migrates_to_a_tracking_stream() {
    let stream = load_fixture("tracking-v1");
    assert!(stream.is_tracking());
    let model = stream.model().unwrap();
    assert_eq!(model.rows, 49_252);
    assert_parameters(&model, &[1.2793, 2.9906, 0.0, -2.0037], 0.002);
}

#[test]
fn every_method_round_trips_through_json_and_messagepack() {
    let fixtures = ["one-pass-warm-up-v2", "quantiles-v2", "tracking-warm-up-v2", "tracking-v2"];
    let empty_stream = Regression::default().stream(2).unwrap();
    for stream in fixtures.map(load_fixture).into_iter().chain([empty_stream]) {
        let text = serde_json::to_string(&stream).unwrap();
        assert!(text.starts_with(r#"{"format":3,"#));
        assert_eq!(serde_json::from_str::<OnlineRegression>(&text).unwrap(), stream);
        let bytes = rmp_serde::to_vec_named(&stream).unwrap();
        assert_eq!(rmp_serde::from_slice::<OnlineRegression>(&bytes).unwrap(), stream);
    }
}

#[test]
fn field_order_is_irrelevant() {
    let stream = load_fixture("tracking-v2");
    let mut record = json!(stream);
    record.sort_all_objects();
    assert_eq!(serde_json::from_value::<OnlineRegression>(record).unwrap(), stream);
}

#[test]
fn array_of_the_wrong_length_is_rejected() {
    let assert_extra_value_rejected = |record: &Value, pointer: String, expected_message: &str| {
        let mut record = record.clone();
        record.pointer_mut(&pointer).unwrap().as_array_mut().unwrap().push(json!(1));
        assert_rejected(record, expected_message);
    };
    let one_pass_paths = [
        "sampled_rows/responses",
        "sampled_rows/weights",
        "sampled_rows/counts",
        "stream_indices",
        "sampling/importances",
        "sampling/column_moments/means",
        "sampling/running_fits/0/coefficients",
        "sampling/running_fits/0/arrival_signs",
        "sampling/running_fits/0/dropped_score",
    ];
    let tracking_paths = [
        "standardization/centers",
        "standardization/scale_factors",
        "standardization/column_moments/variances",
        "standardization/column_minima",
        "window/gram_matrix",
    ];
    for (method, paths) in [("one-pass", &one_pass_paths[..]), ("tracking", &tracking_paths)] {
        let record = json!(load_fixture(&format!("{method}-v2")));
        assert_extra_value_rejected(&record, "/pending_rows/features/values".into(), "values");
        for path in paths {
            let field = path.rsplit('/').next().unwrap();
            assert_extra_value_rejected(&record, format!("/method/{method}/{path}"), field);
        }
    }
}

#[test]
fn invalid_value_is_rejected_by_name() {
    for (fixture, pointer, value, expected_message) in [
        ("one-pass-v2", "/format", 99, "not 99"),
        ("one-pass-v2", "/method/all-rows/reservoir/importance/7", -1, "importance -1 at index 7"),
        ("one-pass-v2", "/method/all-rows/reservoir/threshold", -1, "priority threshold -1"),
        ("one-pass-v2", "/method/all-rows/quantiles/0", 2, "quantile"),
        ("tracking-v2", "/method/follow/mu", 0, "mu 0"),
        ("tracking-v2", "/method/follow/window/noise", -1, "residual scale -1"),
        ("tracking-v2", "/method/follow/trace/halvings", 63, "`log2_rows_per_point` 63"),
        ("tracking-v1", "/tracker/frame/y_scale", 0, "response scale 0"),
        ("tracking-v1", "/columns", 4, "`buffer.x` has length 300, expected 400"),
    ] {
        let mut record = read_fixture(fixture);
        *record.pointer_mut(pointer).unwrap() = json!(value);
        assert_rejected(record, expected_message);
    }
}

#[test]
fn solver_state_of_another_dimension_is_rejected() {
    let mut record = json!(load_fixture("tracking-v2"));
    let wider_record = json!(load_fixture("tracking-v1"));
    record["method"]["tracking"]["solver"] = wider_record["method"]["tracking"]["solver"].clone();
    assert_rejected(record, "`solver` has dimension 4");
}
