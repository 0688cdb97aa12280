//! Clarabel as an independent reference solver.

use clarabel::algebra::CscMatrix;
use clarabel::solver::SupportedConeT::{self, NonnegativeConeT, SecondOrderConeT, ZeroConeT};
use clarabel::solver::{DefaultSettingsBuilder, DefaultSolver, IPSolver};

use crate::fixtures::TestSet;

/// The constraints of a conic program in the variables z.
#[derive(Default)]
pub struct ConicProgram {
    rows: Vec<Vec<f64>>,
    rhs: Vec<f64>,
    cones: Vec<SupportedConeT<f64>>,
}

impl ConicProgram {
    /// Constrains the vector of rhs − row·z, over the pairs (row, rhs), to `cone`. Short rows are padded
    /// with zeros.
    pub fn add_cone(
        &mut self,
        cone: fn(usize) -> SupportedConeT<f64>,
        constraints: impl IntoIterator<Item = (Vec<f64>, f64)>,
    ) {
        let first_index = self.rows.len();
        for (row, rhs) in constraints {
            self.rows.push(row);
            self.rhs.push(rhs);
        }
        self.cones.push(cone(self.rows.len() - first_index));
    }

    /// Constrains the first `dimension` variables to `set`.
    pub fn add_set(&mut self, set: TestSet, dimension: usize) {
        let bounds = |sign: f64, rhs: f64| (0..dimension).map(move |j| (basis_row(j, sign), rhs));
        match set {
            // Clarabel needs at least one constraint.
            TestSet::Unconstrained => self.add_cone(NonnegativeConeT, [(vec![], 1.0)]),
            TestSet::Box => {
                self.add_cone(NonnegativeConeT, bounds(1.0, 0.2).chain(bounds(-1.0, 0.1)))
            }
            TestSet::Ball => {
                self.add_cone(
                    SecondOrderConeT,
                    [(vec![], 0.3)].into_iter().chain(bounds(1.0, 0.0)),
                );
            }
            TestSet::Simplex => {
                self.add_cone(NonnegativeConeT, bounds(-1.0, 0.0));
                self.add_cone(ZeroConeT, [(vec![1.0; dimension], 1.0)]);
            }
        }
    }

    /// Minimises ½ Σ diagonal_j·z_j² + linear·z.
    pub fn minimize(mut self, diagonal: &[f64], linear: &[f64]) -> Vec<f64> {
        let mut p = CscMatrix::identity(linear.len());
        p.nzval.copy_from_slice(diagonal);
        self.rows.iter_mut().for_each(|row| row.resize(linear.len(), 0.0));
        let a = CscMatrix::from(&self.rows);
        let mut builder = DefaultSettingsBuilder::default();
        builder.verbose(false).tol_gap_abs(1e-11).tol_gap_rel(1e-11).tol_feas(1e-11);
        let settings = builder.build().unwrap();
        let mut solver =
            DefaultSolver::new(&p, linear, &a, &self.rhs, &self.cones, settings).unwrap();
        solver.solve();
        solver.solution.x
    }

    /// The weighted projection of `target` onto the constraints.
    pub fn project(self, target: &[f64], weights: &[f64]) -> Vec<f64> {
        self.minimize(weights, &Vec::from_iter(target.iter().zip(weights).map(|(t, w)| -t * w)))
    }
}

/// A row of `index` zeros, and then `value`.
pub fn basis_row(index: usize, value: f64) -> Vec<f64> {
    (0..=index).map(|j| if j == index { value } else { 0.0 }).collect()
}
