//! The basis of a vertex: its interpolated rows, its nonzero columns, and the inverse of that
//! block.

use faer::Mat;
use faer::linalg::solvers::DenseSolveCore;
use pulp::Simd;

use crate::design::Design;
use crate::linalg::simd::{axpy, axpy_simd, dot, dot_simd};

/// About 1/ε. A column of the inverse with a larger squared norm marks a numerically singular
/// block.
const MAX_EDGE_SQUARED_NORM: f64 = 1e16;

pub(super) struct Basis {
    /// The basic coefficients, which are free to change.
    pub column_indices: Vec<usize>,
    /// The columns of the block's inverse: one per interpolated row.
    pub edges: Vec<Edge>,
}

/// The edge of the polyhedron along which one row stops being interpolated.
pub(super) struct Edge {
    pub row: usize,
    /// The change of the basic coefficients that raises this row's fitted value by 1, and leaves
    /// those of the other interpolated rows unchanged.
    pub direction: Vec<f64>,
    /// ‖direction‖²
    pub squared_norm: f64,
}

impl Edge {
    fn new(row: usize, direction: Vec<f64>) -> Self {
        Self { row, squared_norm: dot(&direction, &direction), direction }
    }
}

impl Basis {
    /// Takes equally many rows and columns. Returns `None` if their block is numerically singular.
    pub fn new(
        design: &Design<'_>,
        row_indices: &[usize],
        column_indices: Vec<usize>,
    ) -> Option<Self> {
        let size = row_indices.len();
        let block =
            Mat::from_fn(size, size, |i, j| design.entry(row_indices[i], column_indices[j]));
        let inverse = block.partial_piv_lu().inverse();
        let edges = Vec::from_iter(
            (0..size).map(|k| Edge::new(row_indices[k], inverse.col_as_slice(k).to_vec())),
        );
        let is_regular = edges.iter().all(|edge| edge.squared_norm < MAX_EDGE_SQUARED_NORM);
        is_regular.then_some(Self { column_indices, edges })
    }

    /// The change of the basic coefficients that adds `fit_delta(i)` to each interpolated row i.
    pub fn solve(&self, fit_delta: impl Fn(usize) -> f64) -> Vec<f64> {
        let mut solution = vec![0.0; self.column_indices.len()];
        self.edges
            .iter()
            .for_each(|edge| axpy(fit_delta(edge.row), &edge.direction, &mut solution));
        solution
    }

    /// Starts a pivot in which column `j` enters. Returns the direction that raises β_j by 1 and
    /// keeps the rows interpolated.
    pub fn add_column(&mut self, design: &Design<'_>, j: usize) -> Vec<f64> {
        let mut direction = self.solve(|i| -design.entry(i, j));
        direction.push(1.0);
        self.column_indices.push(j);
        self.edges.iter_mut().for_each(|edge| edge.direction.push(0.0));
        direction
    }

    /// Starts a pivot in which row `i` stops being interpolated. Returns the direction of its edge.
    pub fn remove_row(&mut self, i: usize) -> Vec<f64> {
        let index = self.edges.iter().take_while(|edge| edge.row != i).count();
        self.edges.swap_remove(index).direction
    }

    /// Completes a pivot along `direction` that brought the residual of row `i` to zero.
    pub fn add_row(&mut self, design: &Design<'_>, i: usize, mut direction: Vec<f64>) {
        let normal = Vec::from_iter(self.column_indices.iter().map(|&j| design.entry(i, j)));
        eliminate(&mut self.edges, &normal, &mut direction);
        self.edges.push(Edge::new(i, direction));
    }

    /// Completes a pivot along `direction` that brought β_j to zero.
    pub fn remove_column(&mut self, j: usize, mut direction: Vec<f64>) {
        let index = self.column_indices.iter().take_while(|&&column| column != j).count();
        let normal = Vec::from_iter((0..direction.len()).map(|k| f64::from(k == index)));
        eliminate(&mut self.edges, &normal, &mut direction);
        self.column_indices.swap_remove(index);
        self.edges.iter_mut().for_each(|edge| _ = edge.direction.swap_remove(index));
    }
}

/// One Gauss–Jordan step: scales `direction` so that normal·direction = 1, and subtracts multiples
/// of it to make every edge orthogonal to `normal`.
#[pulp::with_simd(eliminate = pulp::Arch::new())]
#[inline(always)]
fn eliminate_with<S: Simd>(simd: S, edges: &mut [Edge], normal: &[f64], direction: &mut [f64]) {
    let inverse_pivot = 1.0 / dot_simd(simd, normal, direction);
    direction.iter_mut().for_each(|value| *value *= inverse_pivot);
    for edge in edges {
        axpy_simd(simd, -dot_simd(simd, normal, &edge.direction), direction, &mut edge.direction);
        edge.squared_norm = dot_simd(simd, &edge.direction, &edge.direction);
    }
}
