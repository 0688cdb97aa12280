//! Cartesian products and intersections of sets.

use crate::error::require_dimension;
use crate::vector::{norm, norm_inf, squared_distance};
use crate::{Error, FeasibleSet};

type BoxedSet = Box<dyn FeasibleSet + Send + Sync>;

/// The iteration limit of Dykstra's method, which converges slowly where the sets are nearly tangent.
const MAX_DYKSTRA_ITERATIONS: usize = 100_000;
/// It has converged when one iteration moves x by at most this fraction of its magnitude, which is about
/// 50 times the machine epsilon.
const DYKSTRA_RELATIVE_TOLERANCE: f64 = 1e-14;
/// If the last iteration still moves x by more than this fraction, the intersection counts as empty.
const INFEASIBILITY_THRESHOLD: f64 = 1e-6;

/// Consecutive blocks of coordinates, each in a set of its own.
///
/// ```
/// use dca_core::sets::{FeasibleSet, Product, Simplex, WholeSpace};
///
/// let mut x = [3.0, 1.0, -7.0];
/// Product::default().with(2, Simplex::UNIT)?.with(1, WholeSpace)?.project(&mut x);
/// assert_eq!(x, [1.0, 0.0, -7.0]);
/// # Ok::<(), dca_core::Error>(())
/// ```
#[derive(Default)]
pub struct Product {
    blocks: Vec<(std::ops::Range<usize>, BoxedSet)>,
}

impl Product {
    /// Appends a block of `size` coordinates.
    pub fn with(
        mut self,
        size: usize,
        set: impl FeasibleSet + Send + Sync + 'static,
    ) -> Result<Self, Error> {
        require_dimension("a block's set", set.dimension().unwrap_or(size), size)?;
        let start = self.dimension().unwrap_or(0);
        self.blocks.push((start..start.saturating_add(size), Box::new(set)));
        Ok(self)
    }
}

impl FeasibleSet for Product {
    fn project(&self, x: &mut [f64]) {
        for (range, set) in &self.blocks {
            x.get_mut(range.clone()).into_iter().for_each(|block| set.project(block));
        }
    }

    fn project_weighted(&self, x: &mut [f64], weights: &[f64]) -> bool {
        let mut projection = x.to_vec();
        let is_supported = self.blocks.iter().all(|(range, set)| {
            let block = projection.get_mut(range.clone()).zip(weights.get(range.clone()));
            block.is_some_and(|(block, weights)| set.project_weighted(block, weights))
        });
        if is_supported {
            x.copy_from_slice(&projection);
        }
        is_supported
    }

    fn dimension(&self) -> Option<usize> {
        self.blocks.last().map(|(range, _)| range.end)
    }
}

/// The points that lie in each of several sets, by Dykstra's method.
///
/// A projection lies exactly in the last set, and in the others to about 14 digits. It is NaN if the
/// intersection is empty. For linear constraints and bounds, [`Polyhedron`](super::Polyhedron) is faster.
#[derive(Default)]
pub struct Intersection {
    sets: Vec<BoxedSet>,
}

impl Intersection {
    /// Adds a set.
    pub fn with(mut self, set: impl FeasibleSet + Send + Sync + 'static) -> Result<Self, Error> {
        if let Some((actual, expected)) = set.dimension().zip(self.dimension()) {
            require_dimension("a set of the intersection", actual, expected)?;
        }
        self.sets.push(Box::new(set));
        Ok(self)
    }
}

impl FeasibleSet for Intersection {
    fn project(&self, x: &mut [f64]) {
        let mut normals = vec![vec![0.0; x.len()]; self.sets.len()];
        let mut previous_x = x.to_vec();
        let mut path_length = 0.0;
        let initial_scale = norm_inf(x);
        for _ in 0..MAX_DYKSTRA_ITERATIONS {
            path_length = 0.0;
            for (set, normal) in self.sets.iter().zip(&mut normals) {
                previous_x.copy_from_slice(x);
                normal.iter_mut().zip(&*x).for_each(|(normal, x)| *normal += x);
                x.copy_from_slice(normal);
                set.project(x);
                normal.iter_mut().zip(&*x).for_each(|(normal, x)| *normal -= x);
                path_length += squared_distance(&previous_x, x).sqrt();
            }
            if path_length.is_nan()
                || path_length <= DYKSTRA_RELATIVE_TOLERANCE * (norm(x) + initial_scale)
            {
                return;
            }
        }
        if path_length > INFEASIBILITY_THRESHOLD * (norm(x) + initial_scale) {
            x.fill(f64::NAN);
        }
    }

    fn dimension(&self) -> Option<usize> {
        self.sets.iter().find_map(|set| set.dimension())
    }
}
