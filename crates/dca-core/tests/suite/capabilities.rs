//! The optional methods of `Problem` and `FeasibleSet`, and the calls that a run makes.

use std::cell::{Cell, RefCell};

use dca_core::{
    Error, FeasibleSet, Mu, Problem, Proximal, Run, Sampled, Sampling, Settings, Solution,
};
use dca_core::{State, Status, Step, Stop, solve_by_bundle_method};

use crate::fixtures::{MeanEstimation, Regularized};
use crate::fixtures::{create_noisy_source, create_row_source, remove_custom_step};

/// ½(x − z)² − |x|, as a program that follows the manual writes it: it overrides only `proximal_step`.
/// A deterministic run has z = 1.
struct ClosedFormStep {
    sampled: Sampled,
    /// The μ, the tolerance and the solution of each call.
    solve_log: RefCell<Vec<[f64; 3]>>,
}

fn batch_mean(batch: &[Vec<f64>]) -> f64 {
    if batch.is_empty() { 1.0 } else { crate::fixtures::column_mean(batch, 0) }
}

impl Problem for ClosedFormStep {
    type Batch = Vec<Vec<f64>>;

    fn sampled(&self) -> Sampled {
        self.sampled
    }

    fn g(&self, x: &[f64], batch: &Self::Batch, subgradient: &mut [f64]) -> f64 {
        subgradient[0] = x[0] - batch_mean(batch);
        subgradient[0].powi(2) / 2.0
    }

    fn h(&self, x: &[f64], _: &Self::Batch, subgradient: &mut [f64]) -> f64 {
        subgradient[0] = x[0].signum();
        x[0].abs()
    }

    fn proximal_step(&self, step: &Proximal<'_>, batch: &Self::Batch) -> Result<Solution, Error> {
        let x = (batch_mean(batch) + step.tilt[0] + step.mu * step.anchor[0]) / (1.0 + step.mu);
        self.solve_log.borrow_mut().push([step.mu, step.tolerance, x]);
        Ok(Solution { x: vec![x], gap: 0.0, certified: true })
    }
}

#[test]
fn overridden_proximal_step_is_called_once_per_step_and_its_solution_is_used() {
    let default = Settings::default();
    let fixed_mu = default.mu(Mu::Fixed(1.0));
    for (sampled, settings) in [
        (Sampled::G, default),
        (Sampled::G, fixed_mu),
        (Sampled::G, default.tolerance(1e-9)),
        (Sampled::Neither, fixed_mu),
        (Sampled::Neither, fixed_mu.tolerance(1e-9)),
    ] {
        let problem = ClosedFormStep { sampled, solve_log: RefCell::default() };
        let run = Run::new(&problem, create_noisy_source(&[1.0]), &[5.0], settings).unwrap();
        let steps: Vec<Step> = run.take(200).map(Result::unwrap).collect();
        let solve_log = problem.solve_log.take();
        assert_eq!(solve_log.len(), steps.len());
        for (step, [mu, tolerance, x]) in steps.iter().zip(solve_log) {
            assert!(step.mu == mu && step.x == [x] && tolerance <= step.tolerance, "{step:?}");
        }
        assert!((steps[199].estimate()[0] - 2.0).abs() < 0.05);
    }
}

#[test]
fn accelerated_run_uses_overridden_proximal_step() {
    let problem = ClosedFormStep { sampled: Sampled::Neither, solve_log: RefCell::default() };
    let mut run = Run::new(&problem, (), &[5.0], Settings::default()).unwrap();
    let step = run.next().unwrap().unwrap();
    assert_eq!(problem.solve_log.borrow()[0], [step.mu, step.tolerance, step.x[0]]);
    let outcome = run.solve(Stop::default()).unwrap();
    assert!(
        outcome.status == Status::Converged && (outcome.x[0] - 2.0).abs() < 1e-9,
        "{outcome:?}"
    );
}

#[test]
fn default_proximal_step_reports_no_custom_step() {
    let problem = remove_custom_step(MeanEstimation::default());
    let step = Proximal { anchor: &[0.0], tilt: &[0.0], mu: 1.0, tolerance: 1e-12 };
    let batch = vec![vec![2.0]];
    assert_eq!(problem.proximal_step(&step, &batch), Err(Error::NoCustomStep));
    assert!((solve_by_bundle_method(&problem, &step, &batch).unwrap().x[0] - 1.0).abs() < 1e-5);
}

#[test]
fn step_with_fixed_settings_never_calls_g() {
    let settings = Settings::default().sampling(Sampling::Fixed(5)).mu(Mu::Fixed(1.0));
    let settings = settings.tolerance(1e-9).averaging(false);
    let problem = MeanEstimation::default();
    Run::new(&problem, create_row_source(1), &[0.0], settings).unwrap().take(2).for_each(drop);
    assert_eq!(problem.call_log.take(), [("h", 0), ("step", 5), ("h", 0), ("step", 5)]);
}

#[test]
fn linearized_step_averages_under_three_calls_of_g() {
    let problem = remove_custom_step(MeanEstimation::default());
    let run = Run::new(&problem, create_row_source(9), &[3.0; 10], Settings::default()).unwrap();
    run.take(300).for_each(drop);
    assert!(problem.inner.call_log.take().iter().filter(|(name, _)| *name == "g").count() < 800);
}

#[test]
fn step_with_closure_matches_overridden_proximal_step() {
    let problem = MeanEstimation::default();
    let problem_without_step = remove_custom_step(MeanEstimation::default());
    let mut state = State::new(&[5.0], Sampled::G, Settings::default()).unwrap();
    let mut reference_state = state.clone();
    let mut solve_count = 0;
    for k in 0..10 {
        let batch = vec![vec![f64::from(k)]; 16];
        let step = state.step_with(&problem_without_step, &batch, &vec![], |step| {
            solve_count += 1;
            problem.proximal_step(step, &batch)
        });
        assert_eq!(step, reference_state.step(&problem, &batch, &vec![]));
    }
    assert_eq!(solve_count, 10);
}

#[test]
fn validation_loss_replaces_objective_at_estimate() {
    /// Adds 100 to the loss of [`MeanEstimation`], for validation only.
    struct OffsetValidation(MeanEstimation);
    impl Problem for OffsetValidation {
        type Batch = Vec<Vec<f64>>;

        fn sampled(&self) -> Sampled {
            Sampled::G
        }
        fn g(&self, x: &[f64], batch: &Self::Batch, subgradient: &mut [f64]) -> f64 {
            self.0.g(x, batch, subgradient)
        }
        fn h(&self, _: &[f64], _: &Self::Batch, _: &mut [f64]) -> f64 {
            0.0
        }
        fn validation_loss(
            &self,
            x: &[f64],
            batch: &Self::Batch,
            gradient: &mut [f64],
        ) -> Option<f64> {
            Some(self.0.g(x, batch, gradient) + 100.0)
        }
    }
    let solve = |problem: &dyn Problem<Batch = Vec<Vec<f64>>>| {
        let run = Run::new(problem, create_noisy_source(&[1.0]), &[0.0], Settings::default());
        run.unwrap().solve(Stop::steps(100)).unwrap()
    };
    let actual = solve(&OffsetValidation(MeanEstimation::default()));
    let reference = solve(&remove_custom_step(MeanEstimation::default()));
    assert_eq!(actual.x, reference.x);
    assert!((actual.objective.unwrap() - reference.objective.unwrap() - 100.0).abs() < 1e-9);
}

#[test]
fn set_without_weighted_projection_disables_preconditioner() {
    /// The non-negative orthant. It counts the calls of its unsupported weighted projection.
    struct Orthant(std::rc::Rc<Cell<u32>>);
    impl FeasibleSet for Orthant {
        fn project(&self, x: &mut [f64]) {
            x.iter_mut().for_each(|x| *x = x.max(0.0));
        }
        fn project_weighted(&self, _: &mut [f64], _: &[f64]) -> bool {
            self.0.update(|count| count + 1);
            false
        }
    }
    let call_count = std::rc::Rc::new(Cell::new(0));
    let set = Box::new(Orthant(call_count.clone()));
    let problem = Regularized { inner: MeanEstimation::default(), l1: vec![], set };
    let run = Run::new(&problem, create_noisy_source(&[1.0, -1.0]), &[3.0; 2], Settings::default());
    let outcome = run.unwrap().solve(Stop::samples(20_000)).unwrap();
    assert!((outcome.x[0] - 1.0).abs() < 0.02 && outcome.x[1] == 0.0, "{outcome:?}");
    assert_eq!(call_count.get(), 1);
}
