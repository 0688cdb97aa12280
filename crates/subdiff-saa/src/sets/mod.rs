//! Convex compact sets, known by their support function σ(u, S) = max { u·s : s ∈ S }.
//!
//! Every set here is exact up to rounding. Several vectors are passed as one flat list, one vector
//! after another.
//!
//! Write a set in its most natural form. Before a search, sums and means collapse: points and
//! boxes into one box, segments into one zonotope, balls into one ball, and polytopes and
//! ellipsoids into blocks for matrix products.

mod blocks;
mod collapse;
mod combinations;
mod convex_set;
mod ellipsoidal;
mod polyhedral;
#[cfg(target_arch = "x86_64")]
mod quantized;
mod zonotope;

pub(crate) use collapse::collapse;
pub use combinations::{Mean, Scaled, Sum};
pub use convex_set::{ConvexSet, Support};
pub use ellipsoidal::{Ball, Ellipsoid};
pub use polyhedral::{Cuboid, Point, Polytope, Segment};
pub use zonotope::Zonotope;
