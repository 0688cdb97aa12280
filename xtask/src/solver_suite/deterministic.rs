//! The deterministic problems.

#[path = "../../../crates/dca-core/examples/deterministic/suite.rs"]
#[allow(dead_code, reason = "the example uses the rest")]
mod joki;

use std::cell::Cell;
use std::rc::Rc;

use cpu_time::ThreadTime;
use dca_core::{Error, Problem, Run, Sampled, Settings, Stop};
use serde::Serialize;

use super::case::Oracle;

pub struct DeterministicCase {
    pub name: String,
    /// The minimum of the objective, or the best known value.
    minimum: f64,
    start: Vec<f64>,
    g: Oracle,
    h: Oracle,
    g_call_count: Cell<u64>,
}

/// A record of `exact.csv`.
#[derive(Serialize)]
pub struct SolveRecord {
    pub problem: String,
    pub minimum: f64,
    pub value: f64,
    pub status: String,
    /// The number of calls to g.
    pub calls: u64,
    pub seconds: f64,
}

impl Problem for DeterministicCase {
    type Batch = ();

    fn sampled(&self) -> Sampled {
        Sampled::Neither
    }

    fn g(&self, x: &[f64], (): &(), subgradient: &mut [f64]) -> f64 {
        self.g_call_count.update(|count| count + 1);
        (self.g)(x, subgradient)
    }

    fn h(&self, x: &[f64], (): &(), subgradient: &mut [f64]) -> f64 {
        (self.h)(x, subgradient)
    }
}

impl DeterministicCase {
    fn new(name: &str, start: &[f64], minimum: f64, g: Oracle, h: Oracle) -> Self {
        Self { name: name.into(), minimum, start: start.to_vec(), g, h, g_call_count: Cell::new(0) }
    }

    pub fn solve(&self, seed: u64) -> Result<SolveRecord, Error> {
        let start_time = ThreadTime::now();
        let mut run = Run::new(self, (), &self.start, Settings::default().seed(seed))?;
        let outcome = run.solve(Stop::default())?;
        Ok(SolveRecord {
            seconds: start_time.elapsed().as_secs_f64(),
            problem: self.name.clone(),
            minimum: self.minimum,
            value: outcome.objective.unwrap_or(f64::NAN),
            status: outcome.status.to_string(),
            calls: self.g_call_count.take(),
        })
    }
}

/// The oracle of Σ term(j, x_j), where `term` returns a value and a derivative.
fn create_separable(term: impl Fn(usize, f64) -> (f64, f64) + 'static) -> Oracle {
    Box::new(move |x, gradient| {
        let evaluate_term = |(j, (&x, component)): (usize, (&f64, &mut f64))| {
            let (value, derivative) = term(j, x);
            *component = derivative;
            value
        };
        x.iter().zip(gradient).enumerate().map(evaluate_term).sum()
    })
}

pub fn create_cases() -> Vec<DeterministicCase> {
    let create = DeterministicCase::new;
    let linear = |c: f64| create_separable(move |_, x| (c * x, c));
    let square = |c: f64| create_separable(move |_, x| (c * x * x, 2.0 * c * x));
    let quartic = |c: f64| {
        create_separable(move |_, x| (x.powi(4) + c * x * x, 4.0 * x.powi(3) + 2.0 * c * x))
    };
    let exp = |c: f64| create_separable(move |_, x| ((c * x).exp(), c * (c * x).exp()));
    let quadratic = |c: Vec<f64>| {
        create_separable(move |j, x| (c[j] * (x - 1.0).powi(2) / 2.0, c[j] * (x - 1.0)))
    };
    let absolute = create_separable(|_, x| (x.abs(), if x == 0.0 { 0.0 } else { x.signum() }));
    let rosenbrock: Oracle = Box::new(|x, gradient| {
        let u = x[0];
        let v = x[1];
        let coupling = v - u * u;
        gradient[0] = 2.0 * (u - 1.0) - 400.0 * u * coupling + 1e3 * u;
        gradient[1] = 200.0 * coupling + 1e3 * v;
        (u - 1.0).powi(2) + 100.0 * coupling * coupling + 500.0 * (u * u + v * v)
    });
    let spectrum = (0..10_000).map(|j| 10f64.powf(f64::from(j) * 4.0 / 9_999.0)).collect();
    let origin = vec![0.0; 10_000];
    let mut cases = vec![
        create("exp(x) − 2x", &[50.0], 2.0 - 2.0 * 2f64.ln(), exp(1.0), linear(2.0)),
        create("exp(20x) − 100x", &[2.0], 5.0 - 5.0 * 5f64.ln(), exp(20.0), linear(100.0)),
        create("quadratic, condition 10⁸", &[0.0; 2], 0.0, quadratic(vec![1e8, 1.0]), linear(0.0)),
        create("x⁴ − 2x² from 10⁶", &[1e6], -1.0, quartic(0.0), square(2.0)),
        create("x⁴ − 2x² from 0", &[0.0], -1.0, quartic(0.0), square(2.0)),
        create("x²/2 − abs(x) from 0", &[0.0], -0.5, square(0.5), absolute),
        create("x⁴ − 2x², with 10⁴x² in both", &[0.1], -1.0, quartic(1e4), square(1e4 + 2.0)),
        create("Rosenbrock, with 500‖x‖² in both", &[-1.2, 1.0], 0.0, rosenbrock, square(500.0)),
        create("quadratic, d = 10⁴, condition 10⁴", &origin, 0.0, quadratic(spectrum), linear(0.0)),
    ];
    for problem in joki::create_all().into_iter().map(Rc::new) {
        let name = format!("Joki {}, n = {}", problem.number, problem.start.len());
        let [g_problem, h_problem] = [problem.clone(), problem.clone()];
        let g: Oracle = Box::new(move |x, subgradient| g_problem.g(x, &(), subgradient));
        let h: Oracle = Box::new(move |x, subgradient| h_problem.h(x, &(), subgradient));
        cases.push(create(&name, &problem.start, problem.best_known, g, h));
    }
    cases
}
