//! Deterministic proximal DCA on the ten test problems of Joki, Bagirov, Karmitsa and Mäkelä.

#[path = "../../examples/deterministic/suite.rs"]
mod suite;

use clarabel::solver::SupportedConeT::{NonnegativeConeT, ZeroConeT};
use dca_core::rand::SeedableRng;
use dca_core::vector::norm;
use dca_core::{Generator, Problem, Run, Settings, Status, Stop};
use suite::TestProblem;

use crate::conic_program::{ConicProgram, basis_row};
use crate::fixtures::{distance, sample_uniform};

/// The distance between the convex hulls of g's and h's gradients within 10⁻⁵ of `x`, by Clarabel.
fn compute_subdifferential_distance(problem: &TestProblem, x: &[f64]) -> f64 {
    let d = x.len();
    let rng = &mut Generator::seed_from_u64(1);
    let mut hulls: [Vec<Vec<f64>>; 2] = Default::default();
    for _ in 0..100 + 10 * d {
        let neighbor =
            Vec::from_iter(x.iter().zip(sample_uniform(rng, d)).map(|(x, u)| x + 1e-5 * u));
        for (hull, oracle) in hulls.iter_mut().zip([TestProblem::g, TestProblem::h]) {
            let mut gradient = vec![0.0; d];
            oracle(problem, &neighbor, &(), &mut gradient);
            if hull.iter().all(|vertex| distance(vertex, &gradient) > 1e-9) {
                hull.push(gradient);
            }
        }
    }
    // The variables are the difference of the two points, and then the weights of each hull.
    let [g_hull, h_hull] = hulls;
    let weight_count = g_hull.len() + h_hull.len();
    let difference_rows = (0..d).map(|j| {
        let mut row = basis_row(j, -1.0);
        row.resize(d, 0.0);
        row.extend(g_hull.iter().map(|s| s[j]).chain(h_hull.iter().map(|s| -s[j])));
        (row, 0.0)
    });
    let sum_row =
        |offset: usize, count: usize| ([vec![0.0; offset], vec![1.0; count]].concat(), 1.0);
    let sum_rows = [sum_row(d, g_hull.len()), sum_row(d + g_hull.len(), h_hull.len())];
    let mut program = ConicProgram::default();
    program.add_cone(ZeroConeT, difference_rows.chain(sum_rows));
    program.add_cone(NonnegativeConeT, (d..d + weight_count).map(|k| (basis_row(k, -1.0), 0.0)));
    let diagonal = [vec![1.0; d], vec![0.0; weight_count]].concat();
    norm(&program.minimize(&diagonal, &vec![0.0; d + weight_count])[..d])
}

#[test]
fn initial_values_match_publication() {
    let small_problems = suite::create_all().into_iter().filter(|problem| problem.start.len() <= 4);
    let values: Vec<f64> = small_problems.map(|problem| problem.value(&problem.start)).collect();
    let published = [20.0, 22.2, 402.2, 6.0, 9.2031, 0.1, 103.0, 5.0, 43.0, 0.0];
    assert!(distance(&values, &published) < 1e-4, "{values:?}");
}

#[test]
fn every_run_converges_from_noncritical_start_to_critical_point() {
    for problem in suite::create_all() {
        let mut run = Run::new(&problem, (), &problem.start, Settings::default()).unwrap();
        let outcome = run.solve(Stop::default()).unwrap();
        let name = format!("problem {} at n = {}", problem.number, outcome.x.len());
        assert!(outcome.status == Status::Converged && outcome.steps <= 300, "{name}: {outcome:?}");
        let excess = problem.value(&outcome.x) - problem.best_known;
        let has_many_local_minima = name == "problem 10 at n = 50";
        assert!(excess >= -1e-9 && (excess < 1e-7 || has_many_local_minima), "{name}: {excess}");
        assert!(compute_subdifferential_distance(&problem, &outcome.x) < 1e-4, "{name}");
        assert!(compute_subdifferential_distance(&problem, &problem.start) > 1e-2, "{name}");
    }
}
