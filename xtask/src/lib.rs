//! Makes doctests of the manual's examples. The tasks are in the binary.

#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
struct Readme;

#[cfg(doctest)]
#[doc = include_str!("../../docs/regression.md")]
struct Regression;

#[cfg(doctest)]
#[doc = include_str!("../../docs/pca.md")]
struct Pca;
