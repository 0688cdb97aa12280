//! Assertions and settings that the tests share.

use proptest::test_runner::{Config, RngSeed};
use subdiff_saa::{Error, Result};

pub fn seeded_config() -> Config {
    Config { rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Config::default() }
}

/// Asserts that `result` is an error about the argument `expected_name`.
#[track_caller]
pub fn assert_rejects<T>(result: Result<T>, expected_name: &str) {
    match result {
        Err(Error::Value { name, .. } | Error::Dimension { name, .. }) => {
            assert_eq!(name, expected_name);
        }
        other => panic!("expected an error about {expected_name}, but got {:?}", other.err()),
    }
}
