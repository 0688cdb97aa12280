//! Serialization of models and settings, and the migration of earlier formats.

use std::assert_matches;

use problems::regression::{NoErrors, Outliers, Penalty, Regression, RegressionModel, Select};
use serde_json::{Value, json};

use crate::datasets::load_stackloss;
use crate::synthetic::{DenseDataset, assert_parameters, collect_parameters, unpenalized_settings};

const FORMAT_2_JSON: &str = include_str!("../data/regression-format-2.json");

type SettingsAndModels = (Regression, Vec<RegressionModel>);

fn fit_with_covariance() -> RegressionModel {
    let settings = Regression { errors: true, ..Regression::default() };
    settings.fit(DenseDataset::generate_linear(50, &[1.0, 0.0], 0.1, 8).as_data()).unwrap()
}

#[test]
fn model_round_trips_through_json_and_messagepack() {
    let model = fit_with_covariance();
    assert_matches!(model.errors, Some(Ok(_)));
    let text = serde_json::to_string(&model).unwrap();
    assert!(text.starts_with(r#"{"format":3,"#), "{text}");
    assert_eq!(serde_json::from_str::<RegressionModel>(&text).unwrap(), model);
    let bytes = rmp_serde::to_vec_named(&model).unwrap();
    assert_eq!(rmp_serde::from_slice::<RegressionModel>(&bytes).unwrap(), model);
}

#[test]
fn format_1_model_is_migrated() {
    let model: RegressionModel =
        serde_json::from_str(include_str!("../data/regression-format-1.json")).unwrap();
    let refit = unpenalized_settings().fit(load_stackloss().as_data()).unwrap();
    assert_parameters(&model, &collect_parameters(&refit), 1e-8);
    assert_eq!((model.rows, model.ridge, model.set_aside, model.errors), (21, 0.0, 0, None));
}

#[test]
fn format_1_settings_get_defaults_for_later_fields() {
    let record = json!({
        "quantile": 0.5, "penalty": "none", "lambda": null, "alpha": null,
        "intercept": true, "standardize": true, "exempt": [],
    });
    assert_eq!(serde_json::from_value::<Regression>(record).unwrap(), unpenalized_settings());
}

#[test]
fn models_load_from_a_format_without_field_names() {
    let (_, models): SettingsAndModels = serde_json::from_str(FORMAT_2_JSON).unwrap();
    let mut bytes = postcard::to_vec(&models[0]).unwrap();
    // The version is the first byte, and formats 2 and 3 have the same fields.
    for version in [2, 3] {
        bytes[0] = version;
        assert_eq!(postcard::from_bytes::<RegressionModel>(&bytes).unwrap(), models[0]);
    }
}

#[test]
fn format_2_records_load_with_every_field() {
    let loaded: SettingsAndModels = serde_json::from_str(FORMAT_2_JSON).unwrap();
    let bytes = include_bytes!("../data/regression-format-2.msgpack");
    assert_eq!(rmp_serde::from_slice::<SettingsAndModels>(bytes).unwrap(), loaded);
    let expected_text = FORMAT_2_JSON.trim_end().replace(r#""format":2"#, r#""format":3"#);
    assert_eq!(serde_json::to_string(&loaded).unwrap(), expected_text);

    let (settings, models) = loaded;
    let expected_settings = Regression {
        penalty: Penalty::Mcp,
        exempt: vec![1],
        select: Select::Sparse,
        outliers: Outliers::Drop,
        errors: true,
        ..Regression::default()
    };
    assert_eq!(settings, expected_settings);
    assert_eq!(models[0].set_aside_rows, [7]);
    let [low, high] = models[0].uncertainty(0.95).unwrap()[0].unwrap().interval;
    assert!((low - 1.883_412_066_303).abs() < 1e-11 && (high - 2.135_114_756_833).abs() < 1e-11);
    let thin_tail = NoErrors::ThinTail { row_count: 2.95, min_row_count: 10.0 };
    assert_eq!(models[1].errors, Some(Err(thin_tail)));
}

#[test]
fn invalid_records_are_rejected_with_the_invalid_value() {
    let valid_record = serde_json::to_value(fit_with_covariance()).unwrap();
    for (pointer, value, expected) in [
        ("/format", json!(99), "not 99; use a newer release"),
        ("/quantile", json!(1.5), "the quantile is 1.5"),
        ("/redundant", json!([2]), "redundant column index 2"),
        ("/errors/Ok/columns", json!([5]), "covariance column index 5"),
        ("/errors/Ok/matrix", json!([1.0]), "has 1 entries, but must be 2 × 2"),
        ("/errors/Ok/degrees_of_freedom", json!(-1.0), "degrees of freedom -1"),
    ] {
        let mut record: Value = valid_record.clone();
        *record.pointer_mut(pointer).unwrap() = value;
        let error = serde_json::from_value::<RegressionModel>(record).unwrap_err();
        assert!(error.to_string().contains(expected), "{pointer}: {error}");
    }
}
