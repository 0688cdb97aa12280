//! Clarabel as an independent solver of the regression's convex problems.

use clarabel::algebra::CscMatrix;
use clarabel::solver::{DefaultSettings, DefaultSolver, IPSolver, NonnegativeConeT};
use dca_core::vector::dot;
use problems::regression::Regression;

use crate::synthetic::{DenseDataset, check_loss, fit_to_convergence};

/// Minimise Σ weight_i ρ_τ(y_i − x_i·β) / Σ weight_i + Σ l1_j |β_j| + (μ/2)‖β − center‖².
#[derive(Clone, Debug)]
pub struct ConvexProblem {
    pub x: Vec<f64>,
    pub y: Vec<f64>,
    pub weights: Vec<f64>,
    pub quantile: f64,
    pub l1: Vec<f64>,
    pub mu: f64,
    pub center: Vec<f64>,
}

impl ConvexProblem {
    /// Unweighted median regression without an intercept or a penalty.
    pub fn from_dataset(dataset: &DenseDataset) -> Self {
        Self {
            x: dataset.x.clone(),
            y: dataset.y.clone(),
            weights: vec![1.0; dataset.y.len()],
            quantile: 0.5,
            l1: vec![0.0; dataset.column_count()],
            mu: 0.0,
            center: vec![0.0; dataset.column_count()],
        }
    }

    /// The lasso with an unpenalised intercept, which is the last coefficient.
    pub fn lasso(dataset: &DenseDataset, quantile: f64, lambda: f64) -> Self {
        let with_intercept = dataset.map_rows(|row| [&row[..], &[1.0]].concat());
        let l1 = [vec![lambda; dataset.column_count()], vec![0.0]].concat();
        Self { quantile, l1, ..Self::from_dataset(&with_intercept) }
    }

    pub fn objective(&self, beta: &[f64]) -> f64 {
        let rows = self.x.chunks(beta.len()).zip(&self.y).zip(&self.weights);
        let losses =
            rows.map(|((x, y), weight)| weight * check_loss(y - dot(x, beta), self.quantile));
        let penalties = (0..beta.len()).map(|j| {
            self.l1[j] * beta[j].abs() + self.mu / 2.0 * (beta[j] - self.center[j]).powi(2)
        });
        losses.sum::<f64>() / self.weights.iter().sum::<f64>() + penalties.sum::<f64>()
    }

    pub fn optimal_value(&self) -> f64 {
        self.objective(&self.solve_with_clarabel())
    }

    /// Solves the epigraph form. Its variables are β, an upper bound on each |β_j|, and an upper bound
    /// on each row's loss.
    pub fn solve_with_clarabel(&self) -> Vec<f64> {
        let column_count = self.l1.len();
        let variable_count = 2 * column_count + self.y.len();
        let mut triplets = Vec::new();
        let mut rhs = Vec::new();
        for (i, row) in self.x.chunks(column_count).enumerate() {
            for slope in [2.0 * self.quantile, 2.0 * self.quantile - 2.0] {
                triplets.extend(row.iter().enumerate().map(|(j, x)| (rhs.len(), j, -slope * x)));
                triplets.push((rhs.len(), 2 * column_count + i, -1.0));
                rhs.push(-slope * self.y[i]);
            }
        }
        for (j, sign) in (0..column_count).flat_map(|j| [(j, 1.0), (j, -1.0)]) {
            triplets.extend([(rhs.len(), j, sign), (rhs.len(), column_count + j, -1.0)]);
            rhs.push(0.0);
        }
        let build_matrix = |row_count, triplets: Vec<(usize, usize, f64)>| {
            let (i, j, values) = triplets.into_iter().collect();
            CscMatrix::new_from_triplets(row_count, variable_count, i, j, values)
        };
        let total_weight: f64 = self.weights.iter().sum();
        let linear: Vec<f64> = (self.center.iter().map(|center| -self.mu * center))
            .chain(self.l1.iter().copied())
            .chain(self.weights.iter().map(|weight| weight / total_weight))
            .collect();
        let quadratic =
            build_matrix(variable_count, (0..column_count).map(|j| (j, j, self.mu)).collect());
        let constraints = build_matrix(rhs.len(), triplets);
        let cones = [NonnegativeConeT(rhs.len())];
        let settings = DefaultSettings {
            verbose: false,
            tol_gap_abs: 1e-11,
            tol_gap_rel: 1e-11,
            tol_feas: 1e-11,
            ..Default::default()
        };
        let mut solver =
            DefaultSolver::new(&quadratic, &linear, &constraints, &rhs, &cones, settings).unwrap();
        solver.solve();
        solver.solution.x[..column_count].to_vec()
    }
}

/// Asserts that the fit to `dataset` attains Clarabel's optimal value on `reference`, whose columns
/// span the same space and are well conditioned.
#[track_caller]
pub fn assert_optimal(settings: &Regression, dataset: &DenseDataset, reference: &DenseDataset) {
    let actual = fit_to_convergence(settings, dataset).objective;
    let lambda = settings.lambda.unwrap_or(0.0);
    let expected = ConvexProblem::lasso(reference, settings.quantile, lambda).optimal_value();
    assert!((actual - expected).abs() <= 1e-8 * expected + 1e-10, "{actual}, expected {expected}");
}
