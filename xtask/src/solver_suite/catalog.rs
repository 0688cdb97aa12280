//! The stochastic problems, by name.

use super::case::{Case, Rng};
use super::models::{
    create_k_means, create_logistic, create_portfolio, create_principal_axis, create_uneven_noise,
};
use super::regressions::*;

/// A name, and a constructor of random instances.
pub type CatalogEntry = (&'static str, fn(&mut Rng) -> Case);

pub const STANDARD_CASES: [CatalogEntry; 22] = [
    ("logistic-10000", |rng| create_logistic(rng, 10_000, 1, 1_000_000)),
    ("phase-100", |rng| create_phase_retrieval(rng, 100)),
    ("phase-1000", |rng| create_phase_retrieval(rng, 1_000)),
    ("ramp-20", |rng| create_ramp(rng, 20)),
    ("ramp-500", |rng| create_ramp(rng, 500)),
    ("k-means-apart", |rng| create_k_means(rng, 3.0)),
    ("k-means-overlap", |rng| create_k_means(rng, 0.25)),
    ("portfolio-30", |rng| create_portfolio(rng, 30)),
    ("portfolio-200", |rng| create_portfolio(rng, 200)),
    ("scaled-20", |rng| create_badly_scaled(rng, 20)),
    ("scaled-100", |rng| create_badly_scaled(rng, 100)),
    ("student", create_student),
    ("cauchy", create_cauchy),
    ("polyhedron", create_polyhedron),
    ("drift-1e-7", |_| create_drift(1e-7)),
    ("drift-1e-6", |_| create_drift(1e-6)),
    ("drift-1e-5", |_| create_drift(1e-5)),
    ("paper-a", |_| create_paper_experiment(50, [10.0, -15.0], 100.0)),
    ("paper-b", |_| create_paper_experiment(200, [10.0, -15.0], 100.0)),
    ("paper-c", |_| create_paper_experiment(100, [5.0, -5.0], 100.0)),
    ("paper-d", |_| create_paper_experiment(200, [5.0, -5.0], 100.0)),
    ("paper-e", |_| create_paper_experiment(50, [5.0, -5.0], 5000.0)),
];

/// Other kinds of difficulty. The last five were held out when the solver's constants were chosen.
pub const ADDITIONAL_CASES: [CatalogEntry; 9] = [
    ("correlated", create_correlated),
    ("uneven-noise", create_uneven_noise),
    ("random-walk", |rng| create_random_walk(rng, 100, 1e-3)),
    ("jumps", |rng| create_random_walk(rng, 200_000, 0.2)),
    ("poisson", create_poisson),
    ("far-start", create_far_start),
    ("outliers", create_outliers),
    ("principal-axis", create_principal_axis),
    ("rare-features", |rng| create_logistic(rng, 2_000, 4, 300_000)),
];
