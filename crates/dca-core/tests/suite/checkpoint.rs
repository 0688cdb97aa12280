//! Saved states. The files in `states/` were written by the releases of formats 1 and 2.

use dca_core::{
    Adaptive, Error, Mu, Problem, Run, Sampled, Sampling, Settings, State, Status, Stop,
};
use serde_json::{Value, json};

use crate::fixtures::{AbsoluteLoss, MeanEstimation, TestSet, create_row_source, distance};

fn create_problem(sampled: Sampled) -> AbsoluteLoss {
    let rows = vec![vec![1.0, -2.0, 3.0, 0.5], vec![0.5, 1.0, 0.0, -2.0]];
    AbsoluteLoss::new(sampled, rows, TestSet::Ball.build(3))
}

fn create_state(sampled: Sampled, settings: Settings) -> State {
    State::new(&[0.1; 3], sampled, settings).unwrap()
}

/// Continues from `state` until it has taken `step_count` steps in total.
fn advance_to(
    problem: &dyn Problem<Batch = Vec<Vec<f64>>>,
    state: State,
    step_count: u64,
) -> Result<State, Error> {
    let remaining_steps = step_count.saturating_sub(state.steps()) as usize;
    let mut run = Run::resume(problem, create_row_source(3), state);
    run.by_ref().take(remaining_steps).try_for_each(|step| step.map(drop))?;
    Ok(run.state().clone())
}

#[test]
fn saved_state_resumes_bit_for_bit() {
    let default = Settings::default().seed(7);
    let cases: [(&dyn Problem<Batch = _>, _); 6] = [
        (&create_problem(Sampled::Both), default),
        (&create_problem(Sampled::Both), default.sampling(Sampling::Adaptive(Adaptive::default()))),
        (&create_problem(Sampled::Both), default.sampling(Sampling::Aggregated(2))),
        (&create_problem(Sampled::G), default.mu(Mu::Within { start: 1.0, low: 0.5, high: 9.0 })),
        (&create_problem(Sampled::Neither), default),
        (&MeanEstimation::default(), default),
    ];
    for (problem, settings) in cases {
        let initial = create_state(problem.sampled(), settings);
        let expected = advance_to(problem, initial.clone(), 20).unwrap();
        for step_count in [0, 1, 12] {
            let saved = advance_to(problem, initial.clone(), step_count).unwrap();
            let loaded_states: [State; 3] = [
                serde_json::from_str(&serde_json::to_string(&saved).unwrap()).unwrap(),
                rmp_serde::from_slice(&rmp_serde::to_vec_named(&saved).unwrap()).unwrap(),
                rmp_serde::from_slice(&rmp_serde::to_vec(&saved).unwrap()).unwrap(),
            ];
            for loaded in loaded_states {
                assert_eq!(loaded, saved);
                assert_eq!(advance_to(problem, loaded, 20).unwrap(), expected);
            }
        }
    }
}

#[test]
fn format_1_retains_estimate_and_counts() {
    let text = include_str!("states/format-1.json");
    let saved: Value = serde_json::from_str(text).unwrap();
    let state: State = serde_json::from_str(text).unwrap();
    assert_eq!(
        json!([state.x(), state.estimate(), state.steps(), state.samples()]),
        json!([saved["x"], saved["average"]["estimate"], saved["steps"], saved["samples"]])
    );
    let continued = advance_to(&create_problem(Sampled::Both), state.clone(), state.steps() + 50);
    assert!(distance(continued.unwrap().estimate(), state.estimate()) < 0.05);
}

fn assert_approximately_equal(actual: &Value, expected: &Value, path: &str) {
    match (actual, expected) {
        (Value::Object(actual), Value::Object(expected)) => {
            assert!(actual.keys().eq(expected.keys()), "{path}");
            for (key, value) in actual {
                assert_approximately_equal(value, &expected[key], &format!("{path}/{key}"));
            }
        }
        (Value::Array(actual), Value::Array(expected)) => {
            assert_eq!(actual.len(), expected.len(), "{path}");
            actual.iter().zip(expected).for_each(|(a, b)| assert_approximately_equal(a, b, path));
        }
        (Value::Number(actual), Value::Number(expected)) => {
            let [a, b] = [actual, expected].map(|number| number.as_f64().unwrap());
            assert!((a - b).abs() <= 1e-9 * b.abs() + 1e-13, "{path}: {a}, expected {b}");
        }
        _ => assert_eq!(actual, expected, "{path}"),
    }
}

/// Each file is the state of a default run, so every migrated field must equal that of the same run
/// today. The last bits of `powf` and `exp` depend on the platform, so the comparison is approximate.
#[test]
fn format_2_migrates_every_field() {
    let cases: [(&dyn Problem<Batch = _>, State); 3] = [
        (
            &create_problem(Sampled::Both),
            serde_json::from_str(include_str!("states/format-2-linearized.json")).unwrap(),
        ),
        (
            &create_problem(Sampled::Neither),
            serde_json::from_str(include_str!("states/format-2-deterministic.json")).unwrap(),
        ),
        (
            &MeanEstimation::default(),
            rmp_serde::from_slice(include_bytes!("states/format-2-custom-step.msgpack")).unwrap(),
        ),
    ];
    for (problem, migrated) in cases {
        let initial = create_state(problem.sampled(), Settings::default());
        let expected = advance_to(problem, initial, migrated.steps()).unwrap();
        assert_approximately_equal(&json!(migrated), &json!(expected), "");
    }
}

#[test]
fn positional_message_pack_loads_in_formats_2_and_3() {
    let expected: [State; 2] = [
        include_str!("states/format-2-deterministic.json"),
        include_str!("states/format-2-linearized.json"),
    ]
    .map(|text| serde_json::from_str(text).unwrap());
    let format_2 = include_bytes!("states/format-2-positional.msgpack").to_vec();
    for bytes in [format_2, rmp_serde::to_vec(&expected).unwrap()] {
        assert_eq!(rmp_serde::from_slice::<[State; 2]>(&bytes).unwrap(), expected);
    }
}

#[test]
fn newer_format_is_rejected_by_version() {
    let error = serde_json::from_str::<State>(r#"{"format": 99, "state": 0}"#).unwrap_err();
    assert!(error.to_string().contains("format version 99"), "{error}");
}

#[test]
fn status_is_saved_by_its_displayed_name() {
    use Status::{Converged, EndOfStream, InexactStep, SampleLimit, StepLimit, TimeLimit};
    for status in [Converged, EndOfStream, StepLimit, SampleLimit, TimeLimit, InexactStep] {
        assert_eq!(json!(status), json!(status.to_string()));
        assert_eq!(serde_json::from_value::<Status>(json!(status)).unwrap(), status);
    }
}

/// Appends the JSON pointers of `value`, of its fields, and of the first element of each array.
fn collect_pointers(value: &Value, pointer: String, pointers: &mut Vec<String>) {
    match value {
        Value::Object(map) => {
            for (key, value) in map {
                collect_pointers(value, format!("{pointer}/{key}"), pointers);
            }
        }
        Value::Array(items) if !items.is_empty() => {
            collect_pointers(&items[0], format!("{pointer}/0"), pointers);
        }
        _ => {}
    }
    pointers.push(pointer);
}

#[test]
fn corrupt_state_never_panics() {
    let problem = create_problem(Sampled::Both);
    let state = advance_to(&problem, create_state(Sampled::Both, Settings::default()), 3).unwrap();
    let format_2 = serde_json::from_str(include_str!("states/format-2-linearized.json")).unwrap();
    for (saved, step_count) in [(json!(state), 5), (format_2, 15)] {
        let mut pointers = Vec::new();
        collect_pointers(&saved, String::new(), &mut pointers);
        let mut error_count = 0;
        for pointer in &pointers {
            for replacement in
                [json!(null), json!([1.0]), json!(0), json!(-1), json!(1e308), json!(u64::MAX)]
            {
                let mut corrupt = saved.clone();
                *corrupt.pointer_mut(pointer).unwrap() = replacement;
                let result = serde_json::from_value::<State>(corrupt).map(|state| {
                    let mut run = Run::resume(&problem, create_row_source(3), state);
                    run.solve(Stop::steps(step_count))
                });
                match result {
                    Ok(Ok(outcome)) => assert_eq!(outcome.x.len(), 3),
                    _ => error_count += 1,
                }
            }
        }
        assert!(error_count > 3 * pointers.len());
    }
}
