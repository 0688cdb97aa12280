//! Upper bounds on the work of each method, which detect the loss of a fast path without timing.
//! Each bound is two to five times the measured work.

use std::collections::BTreeSet;

use dca_core::rand::{RngExt, SeedableRng};
use dca_core::{Generator, Proximal};
use rand_distr::StandardNormal;

use super::stats::SolverStats;
use super::{Datafit, Iterate, ProxTerm, Workspace, solve};
use crate::design::{Design, MatrixBuf};
use crate::regression::loss::CheckLoss;

/// The duality gap that every solve must reach.
const TOLERANCE: f64 = 1e-9;
/// The μ of an exact fit, at which the subproblem is effectively a linear program.
const NEARLY_LINEAR_MU: f64 = 1e-10;

struct Dataset {
    x: MatrixBuf,
    y: Vec<f64>,
}

impl Dataset {
    /// Cell (i, j) is `make_cell(i, j, a standard normal draw)`. Only the first three columns
    /// affect y.
    fn from_fn(
        row_count: usize,
        column_count: usize,
        make_cell: impl Fn(usize, usize, f64) -> f64,
    ) -> Self {
        let mut rng = Generator::seed_from_u64(0);
        let mut draw_normal = || rng.sample::<f64, _>(StandardNormal);
        let x = Vec::from_iter(
            (0..row_count * column_count)
                .map(|k| make_cell(k / column_count, k % column_count, draw_normal())),
        );
        let draw_response = |row: &[f64]| row[0] - 0.5 * row[1] + 0.3 * row[2] + draw_normal();
        let y = x.chunks(column_count).map(draw_response).collect();
        Self { x: MatrixBuf::from_row_major(x, column_count), y }
    }

    fn gaussian(row_count: usize, column_count: usize) -> Self {
        Self::from_fn(row_count, column_count, |_, _, x| x)
    }

    /// Sparse rows with an intercept and 12 standardized indicators of Zipf-distributed words.
    fn bag_of_words(row_count: usize, column_count: usize) -> Self {
        let mut rng = Generator::seed_from_u64(0);
        let mut x = MatrixBuf::new(column_count, true);
        for _ in 0..row_count {
            let draw_word = |_| (column_count as f64).powf(rng.random()) as usize;
            let words = BTreeSet::from_iter((0..12).map(draw_word).chain([0]));
            x.push_entries(
                words.into_iter().map(|j| (j, (j as f64).clamp(1.0, row_count as f64).sqrt())),
            );
        }
        let y = (0..row_count).map(|_| rng.sample(StandardNormal)).collect();
        Self { x, y }
    }

    /// The work of a warm-started solve for each ℓ1 weight in turn.
    fn solve_path(&self, l1_weights: &[f64], mu: f64, is_single_use: bool) -> Vec<SolverStats> {
        let design = &Design::unscaled(self.x.matrix());
        let weight = &vec![1.0 / self.y.len() as f64; self.y.len()];
        let datafit = Datafit { design, y: &self.y, weight, loss: CheckLoss::new(0.5) };
        let zeros = &vec![0.0; design.column_count()];
        let mut iterate = Iterate::new(datafit, zeros.clone());
        let mut workspace = Workspace { is_single_use, ..Workspace::default() };
        let solve_next = |&l1_weight: &f64| {
            let l1 = vec![l1_weight; zeros.len()];
            let step =
                Proximal { anchor: &iterate.beta.clone(), tilt: zeros, mu, tolerance: TOLERANCE };
            let gap = solve(datafit, &ProxTerm::new(&l1, &step), &mut iterate, &mut workspace);
            assert!(gap <= TOLERANCE, "gap {gap} at l1 weight {l1_weight}");
            std::mem::take(&mut workspace.stats)
        };
        l1_weights.iter().map(solve_next).collect()
    }

    /// The work of one solve with a single-use workspace, as in a streaming step.
    fn solve_proximal_step(&self, l1_weight: f64, mu: f64) -> SolverStats {
        self.solve_path(&[l1_weight], mu, true)[0]
    }

    /// The work of an exact, unpenalized median regression.
    fn solve_unpenalized(&self) -> SolverStats {
        self.solve_path(&[0.0], NEARLY_LINEAR_MU, false)[0]
    }
}

#[test]
fn tall_design_uses_a_subsample_few_passes_and_a_small_working_set() {
    let row_count = 100_000;
    let stats = Dataset::gaussian(row_count, 10).solve_unpenalized();
    assert!(stats.subsample_count >= 1 && stats.row_subset_count >= 1, "{stats:?}");
    assert!(stats.newton_row_count <= 3 * row_count, "{stats:?}");
    assert!(stats.copied_row_count <= row_count / 4, "{stats:?}");
    assert!(stats.interior_row_count <= row_count / 10, "{stats:?}");
}

#[test]
fn large_mu_skips_the_verification_pass_and_the_interior_point_method() {
    let row_count = 50_000;
    let stats = Dataset::gaussian(row_count, 20).solve_proximal_step(0.01, 100.0);
    assert!(stats.skipped_pass_count >= 1 && stats.interior_row_count == 0, "{stats:?}");
    assert!(stats.newton_row_count <= row_count, "{stats:?}");
    assert!(stats.sweep_row_count <= row_count / 10, "{stats:?}");
}

#[test]
fn wide_design_uses_coordinate_ascent_on_a_column_subset() {
    let row_count = 100;
    let stats = Dataset::gaussian(row_count, 2000).solve_proximal_step(0.2, 0.1);
    assert!((1..=4).contains(&stats.column_subset_count), "{stats:?}");
    assert!(stats.interior_row_count == 0 && stats.sweep_row_count <= 100 * row_count, "{stats:?}");
    assert!((1..=100).contains(&stats.active_set_step_count), "{stats:?}");
}

#[test]
fn coordinate_ascent_converges_on_correlated_rows() {
    let row_count = 600;
    let dataset = Dataset::from_fn(row_count, 150, |_, j, x| if j == 149 { 12.0 } else { x });
    let stats = dataset.solve_proximal_step(0.0, 0.3);
    assert!(stats.interior_row_count == 0 && stats.sweep_row_count <= 40 * row_count, "{stats:?}");
}

#[test]
fn small_penalty_change_uses_few_simplex_pivots() {
    let stats = Dataset::gaussian(300, 40).solve_path(&[0.02, 0.016], NEARLY_LINEAR_MU, false)[1];
    assert!((1..=60).contains(&stats.pivot_count) && stats.interior_row_count == 0, "{stats:?}");
}

#[test]
fn row_screening_handles_tied_residuals() {
    let row_count = 60_000;
    let mut dataset = Dataset::from_fn(row_count, 6, |_, _, x| (10.0 * x).round());
    dataset.y.iter_mut().for_each(|y| *y = (*y / 2.0).round());
    let stats = dataset.solve_unpenalized();
    assert!(stats.newton_row_count <= 4 * row_count, "{stats:?}");
    assert!(stats.interior_row_count <= row_count / 10, "{stats:?}");
}

#[test]
fn indicator_columns_use_one_sparse_interior_point_solve() {
    let row_count = 4000;
    let level_count = 400;
    let mut dataset = Dataset::from_fn(row_count, level_count, |i, j, x| {
        if j < 3 { x } else { 20.0 * f64::from(i % level_count == j) }
    });
    dataset.x = MatrixBuf::from_matrix_in_layout(dataset.x.matrix(), true);
    let stats = dataset.solve_unpenalized();
    assert!(stats.interior_row_count <= 30 * row_count, "{stats:?}");
    assert_eq!(stats.newton_row_count + stats.sweep_row_count, 0);
}

#[test]
fn coordinate_ascent_converges_with_rare_sparse_columns() {
    let row_count = 1000;
    for (l1_weight, mu, max_sweeps) in [(0.0, 20.0, 10), (0.03, 0.3, 400)] {
        let stats = Dataset::bag_of_words(row_count, 20_000).solve_proximal_step(l1_weight, mu);
        assert_eq!(stats.interior_row_count, 0);
        assert!(stats.sweep_row_count <= max_sweeps * row_count, "{stats:?}");
    }
}
