//! Feasible sets. A closed convex set is represented by its projection.

mod ball;
mod bounds;
mod combined;
mod feasible_set;
mod polyhedron;
mod simplex;

pub use ball::Ball;
pub use bounds::Bounds;
pub use combined::{Intersection, Product};
pub use feasible_set::{FeasibleSet, WholeSpace};
pub use polyhedron::Polyhedron;
pub use simplex::Simplex;
