//! The batch sizes, compared with the theorem's conditions as the paper states them.

use std::assert_matches;

use dca_core::{
    Adaptive, Condition, Error, Mu, Run, Sampled, Sampling, Settings, Sizes, State, Step,
};
use proptest::prelude::*;

use crate::fixtures::{AbsoluteLoss, MeanEstimation, STOCHASTIC_MODES, TestSet};
use crate::fixtures::{create_config, create_noisy_source, create_row_source, remove_custom_step};

fn collect_steps(sampled: Sampled, settings: Settings, step_count: usize) -> Vec<Step> {
    let rows = vec![vec![1.0, 0.0, 0.5], vec![0.0, 1.0, -0.5]];
    let problem = AbsoluteLoss::new(sampled, rows, TestSet::Unconstrained.build(2));
    let run = Run::new(&problem, create_row_source(2), &[9.0, -7.0], settings).unwrap();
    run.take(step_count).map(Result::unwrap).collect()
}

/// N_g and N_h as the theorem counts them: infinite for a deterministic part.
fn to_theorem_sizes(sampled: Sampled, sizes: Sizes) -> [f64; 2] {
    let h = if sampled == Sampled::Shared { sizes.g } else { sizes.h };
    [sizes.g, h].map(|size| if size == 0 { f64::INFINITY } else { size as f64 })
}

proptest! {
    #![proptest_config(create_config(40))]

    #[test]
    fn adaptive_rule_meets_reported_condition_with_minimal_sizes(
        seed: u64, sampled in prop::sample::select(&STOCHASTIC_MODES), c_g in 1e-4..0.05, c_h in 1e-4..0.05,
        alpha_g in 0.44..0.49, alpha_h in 0.92..0.99, rho_g in 0.0..1.0, rho_h in 0.0..1.0,
    ) {
        let rule = Adaptive { c_g, c_h, alpha_g, alpha_h, rho_g, rho_h, ..Adaptive::default() };
        let min_mu = 0.5;
        let settings = Settings::default().sampling(Sampling::Adaptive(rule)).seed(seed);
        let steps = collect_steps(sampled, settings.mu(Mu::Within { start: 1.0, low: min_mu, high: 4.0 }), 25);
        for [previous, next] in steps.array_windows() {
            let meets_condition_1 = |sizes| {
                let [n_g, n_h] = to_theorem_sizes(sampled, sizes);
                let sampling_error = c_g / (next.mu * n_g.powf(alpha_g))
                    + c_h / ((2.0 * rho_g + 2.0 * rho_h + min_mu) * n_h.powf(alpha_h));
                (previous.mu - min_mu / 2.0) * previous.step_norm.powi(2) >= sampling_error
            };
            if next.condition == Condition::Progress {
                prop_assert!(meets_condition_1(next.sizes));
            } else {
                let [n_g, n_h] = to_theorem_sizes(sampled, next.sizes);
                let t = next.step as f64;
                prop_assert_eq!(next.condition, Condition::Summable);
                prop_assert!(n_g >= t.powf(2.3) && n_h >= t.powf(1.1));
            }
            // Rounding two sizes to integers may cost one additional sample.
            let total = next.sizes.total() - 1;
            let smaller_sizes: Vec<Sizes> = match sampled {
                Sampled::Both => (1..total - 1).map(|g| Sizes { g, h: total - 1 - g }).collect(),
                _ if total == 0 => vec![],
                Sampled::H => vec![Sizes { g: 0, h: total }],
                _ => vec![Sizes { g: total, h: 0 }],
            };
            prop_assert!(!smaller_sizes.into_iter().any(meets_condition_1), "{next:?}");
        }
    }

    #[test]
    fn automatic_sizes_exceed_summable_lower_bounds(
        seed: u64, sampled in prop::sample::select(&STOCHASTIC_MODES), max_batch_size in 1..400_usize,
    ) {
        let settings = Settings::default().seed(seed).largest_batch(max_batch_size);
        for step in collect_steps(sampled, settings, 90) {
            let [n_g, n_h] = to_theorem_sizes(sampled, step.sizes);
            let t = step.step as f64;
            prop_assert!(n_g >= 1e-12 * t.powf(2.3) && n_h >= 1e-12 * t.powf(1.1));
            prop_assert!(step.sizes.g.max(step.sizes.h) <= max_batch_size);
            prop_assert_eq!(step.condition, Condition::Summable);
        }
    }
}

#[test]
fn paper_rule_matches_formula_and_its_cap_is_not_summable() {
    let settings = Settings::default().sampling(Sampling::Adaptive(Adaptive::PAPER));
    let problem = MeanEstimation::default();
    let run =
        Run::new(&problem, create_noisy_source(&[300.0]), &[0.0], settings.mu(Mu::Fixed(1.0)));
    let steps: Vec<Step> = run.unwrap().take(25).map(Result::unwrap).collect();
    assert_eq!(steps[0].sizes, Sizes { g: 10, h: 0 });
    for [previous, next] in steps.array_windows() {
        let cap = (next.step as f64).powf(2.1).ceil();
        let uncapped_size = (2.0 / previous.step_norm.powi(2)).powf(1.0 / 0.45).ceil();
        assert_eq!(next.sizes.g as f64, cap.min(uncapped_size));
        assert_eq!(next.condition.within_theorem(), uncapped_size <= cap);
    }
    assert_eq!(steps[1].condition, Condition::Progress);
    assert_eq!(steps[24].condition, Condition::NotSummable);
}

#[test]
fn baseline_schedules_match_formulas() {
    for (sampling, expected) in [
        (Sampling::OSDCA, (11, 11, 34, Condition::Summable)),
        (Sampling::Polynomial { g: 3.0, h: 1.0 }, (27, 3, 42, Condition::NotSummable)),
        (Sampling::Fixed(7), (7, 7, 42, Condition::NotSummable)),
        (Sampling::Aggregated(2), (6, 6, 12, Condition::NotSummable)),
    ] {
        let step = &collect_steps(Sampled::Both, Settings::default().sampling(sampling), 3)[2];
        assert_eq!((step.sizes.g, step.sizes.h, step.samples, step.condition), expected);
    }
}

#[test]
fn undersized_batch_is_reported_as_short() {
    let settings = Settings::default().sampling(Sampling::Adaptive(Adaptive::default()));
    let mut state = State::new(&[0.0], Sampled::G, settings).unwrap();
    for expected in [Condition::Summable, Condition::ShortBatch] {
        let step = state.step(&MeanEstimation::default(), &vec![vec![0.0]], &vec![]).unwrap();
        assert_eq!(step.condition, expected);
    }
}

#[test]
fn theoretical_c_g_matches_formula() {
    let expected = 4.0 * 2.0 * 3.0 * 8.0 * (2.0 + 1.0 / (0.1 * std::f64::consts::E).sqrt());
    assert!((Adaptive::theoretical_c_g(4, 3.0, 5.0, 0.45).unwrap() - expected).abs() < 1e-9);
    assert_matches!(
        Adaptive::theoretical_c_g(4, 3.0, 5.0, 0.5),
        Err(Error::Invalid { name: "alpha_g", .. })
    );
}

#[test]
fn bounded_batch_size_eventually_violates_condition_2() {
    let problem = remove_custom_step(MeanEstimation::default());
    let settings = Settings::default().largest_batch(1);
    let run = Run::new(&problem, create_noisy_source(&[0.0]), &[0.0], settings).unwrap();
    let step = run.map(Result::unwrap).find(|step| !step.condition.within_theorem()).unwrap();
    assert_eq!(step.step, 1e12_f64.powf(1.0 / 2.3).ceil() as u64);
    assert_eq!(step.condition, Condition::BatchLimit);
}
