//! Saved models and streams: the migration of earlier formats, and the validation of corrupt records.

use problems::Matrix;
use problems::pca::{OnlinePca, Pca, PcaModel};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::support::*;

/// A model and a stream that an earlier release saved, with its results on five more rows.
#[derive(Deserialize)]
struct Fixture {
    model: PcaModel,
    stream: OnlinePca,
    #[serde(rename = "rows")]
    next_rows: Vec<f64>,
    scores: Vec<f64>,
    /// The row count after resuming, followed by the explained variances.
    resumed: Vec<f64>,
}

impl Fixture {
    /// Checks the scores and the resumed stream, and returns that stream's model.
    #[track_caller]
    fn check_results(&self, variance_tolerance: f64) -> PcaModel {
        let next_rows = Matrix::new(&self.next_rows, self.model.columns()).unwrap();
        assert_close(&self.model.transform(next_rows).unwrap(), &self.scores, 1e-9);
        assert_eq!(round_trip_json(&self.model), self.model);
        let mut stream = self.stream.clone();
        stream.push(next_rows).unwrap();
        let resumed = round_trip_json(&stream).model().unwrap();
        assert_eq!(resumed.rows() as f64, self.resumed[0]);
        assert_close(resumed.explained_variance(), &self.resumed[1..], variance_tolerance);
        resumed
    }
}

#[test]
fn format_1_is_migrated() {
    let fixtures: [Fixture; 4] = serde_json::from_str(include_str!("format_1.json")).unwrap();
    for fixture in fixtures {
        let resumed = fixture.check_results(1e-3);
        // Format 1 has no cutoffs, so they are estimated from the variances.
        let ratio = fixture.model.cutoffs()[1] / resumed.cutoffs()[1];
        assert!((0.9..1.6).contains(&ratio), "cutoff ratio {ratio}");
    }
}

#[test]
fn format_2_is_migrated() {
    let text = include_str!("format_2.json");
    let fixtures: [Fixture; 3] = serde_json::from_str(text).unwrap();
    let records: [Value; 3] = serde_json::from_str(text).unwrap();
    for (fixture, record) in fixtures.iter().zip(records) {
        // A robust stream refits its outlier model, whose cutoffs that release estimated differently.
        fixture.check_results(if fixture.stream.settings().robust { 0.02 } else { 1e-9 });
        assert_eq!(json!(fixture.model.cutoffs()), record["model"]["cutoffs"]);
        assert_eq!(
            json!(fixture.model)["outlier_model"]["cutoffs"],
            record.pointer("/model/judge/cutoffs").cloned().unwrap_or_default()
        );
    }
}

#[test]
fn message_pack_round_trip_is_exact() {
    let data = Dataset::gaussian(150, &[3.0, 2.0, 1.0], 48).with_missing_values(0.05, 49);
    for pca in list_variants(2) {
        let mut stream = Pca { missing: true, half_life: Some(300.0), ..pca }.online(3).unwrap();
        stream.push(data.matrix()).unwrap();
        let expected = stream.model().unwrap();
        let bytes = rmp_serde::to_vec_named(&stream).unwrap();
        assert_eq!(rmp_serde::from_slice::<OnlinePca>(&bytes).unwrap().model().unwrap(), expected);
        let bytes = rmp_serde::to_vec_named(&expected).unwrap();
        assert_eq!(rmp_serde::from_slice::<PcaModel>(&bytes).unwrap(), expected);
    }
}

/// Copies of `value` with one corrupt field in each.
fn list_corruptions(value: &Value) -> Vec<Value> {
    let replace_child = |select: &dyn Fn(&mut Value) -> &mut Value, child| {
        let mut copy = value.clone();
        *select(&mut copy) = child;
        copy
    };
    match value {
        Value::Object(fields) => fields
            .iter()
            .flat_map(|(name, field)| {
                let children = list_corruptions(field).into_iter();
                children.map(|child| replace_child(&|parent| &mut parent[name.clone()], child))
            })
            .collect(),
        Value::Array(items) if !items.is_empty() => list_corruptions(&items[0])
            .into_iter()
            .map(|child| replace_child(&|parent| &mut parent[0], child))
            .chain([json!([]), json!(items[1..])])
            .collect(),
        Value::Bool(flag) => vec![json!(!flag)],
        _ => vec![
            json!(0),
            json!(-1),
            json!(u64::MAX),
            json!(1e308),
            json!(1e240),
            json!(1e-110),
            json!(null),
        ],
    }
}

#[test]
fn corrupt_records_never_panic() {
    let data = Dataset::gaussian(50, &make_power_law(70, -0.5), 24);
    let pca = Pca { scale: true, half_life: Some(150.0), ..make_robust(2) };
    let mut stream = pca.online(70).unwrap();
    stream.push(data.matrix()).unwrap();
    let mut rejected_count = 0;
    for record in list_corruptions(&json!(stream)) {
        match serde_json::from_value::<OnlinePca>(record) {
            Ok(mut stream) => drop(stream.push(data.matrix()).and_then(|()| stream.model())),
            Err(_) => rejected_count += 1,
        }
    }
    for record in list_corruptions(&json!(stream.model().unwrap())) {
        match serde_json::from_value::<PcaModel>(record) {
            Ok(model) => assert_eq!(model.transform(data.matrix()).unwrap().len(), 100),
            Err(_) => rejected_count += 1,
        }
    }
    assert!(rejected_count > 100, "only {rejected_count} records were rejected");
}

#[test]
fn record_errors_name_the_invalid_value() {
    let record = json!(Dataset::gaussian(9, &[1.0], 25).fit(&Pca::new(1)));
    for (field, value, expected) in [
        ("format", json!(99), "not 99"),
        ("scale", json!([-1.0]), "PCA scale[0] = -1.0 must be in [0.0, 1e250]"),
        ("components", json!([]), "PCA components has length 0, expected 1"),
    ] {
        let mut record = record.clone();
        record[field] = value;
        let message = serde_json::from_value::<PcaModel>(record).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}
