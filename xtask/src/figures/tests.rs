use std::path::PathBuf;

use super::summary::{compute_noise_floor, count_samples_to_target};
use super::traces::{compute_quartiles, run_all_methods};
use super::*;

fn make_options_for_a(seed_count: u64, max_samples: u64, max_steps: u64) -> Options {
    Options {
        output_directory: PathBuf::new(),
        experiments: vec!["a".into()],
        seed_count,
        max_samples,
        max_steps,
    }
}

#[test]
fn quartiles_interpolate_and_allow_infinity() {
    assert_eq!(compute_quartiles([8.0, 0.0]), [2.0, 4.0, 6.0]);
    assert_eq!(compute_quartiles([1.0, f64::INFINITY, 3.0]), [2.0, 3.0, f64::INFINITY]);
    assert!(compute_quartiles([])[1].is_nan());
}

#[test]
fn noise_floors_match_the_paper_and_the_default_needs_fewer_samples() {
    let all_runs = run_all_methods(&make_options_for_a(5, 150_000, 150)).unwrap();
    for fixed in &all_runs[3..5] {
        let ratio = compute_noise_floor(fixed) / fixed.method.find_paper_result("a").unwrap().1;
        assert!((0.7..1.3).contains(&ratio), "{}: {ratio}", fixed.method.name);
    }
    let [default, adaptive] =
        [0, 1].map(|method| all_runs[method].compute_median(count_samples_to_target));
    assert!(3.0 * default <= adaptive && adaptive.is_finite(), "{default} against {adaptive}");
}

#[test]
fn minimal_run_writes_every_file() {
    let directory = tempfile::tempdir().unwrap();
    run_regression_experiments(&Options {
        output_directory: directory.path().into(),
        ..make_options_for_a(1, 1, 1)
    })
    .unwrap();
    let text = std::fs::read_to_string(directory.path().join("regression.csv")).unwrap();
    let take_key_fields = |line: &str| line.split(',').take(5).collect::<Vec<_>>().join(",");
    assert!(text.starts_with("experiment,method,seed,step,samples,seconds,error\n"));
    insta::assert_snapshot!(text.lines().skip(1).map(take_key_fields).collect::<Vec<_>>().join("\n"), @r"
    a,default,0,1,16
    a,adaptive,0,1,10
    a,polynomial,0,1,1
    a,fixed-1000,0,1,1000
    a,fixed-100,0,1,100
    a,aggregated,0,1,1
    ");
    assert_eq!(std::fs::read_dir(directory.path()).unwrap().count(), 1 + 4 * 2);
}
