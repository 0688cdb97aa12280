//! Missing values, by expectation–maximization (EM) for probabilistic PCA (Tipping and Bishop 1999).

pub(super) mod conditional;
pub(super) mod em;
pub(super) mod missing;
