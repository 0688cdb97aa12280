//! The error type, and argument validation.

/// The result of any fallible call in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// An invalid argument.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Two arguments differ in dimension.
    #[error("{name} has dimension {actual}, but must have dimension {expected}")]
    Dimension {
        /// The invalid argument.
        name: &'static str,
        /// The dimension that the other arguments have.
        expected: usize,
        /// Its own dimension.
        actual: usize,
    },
    /// A flat list of vectors ends in the middle of one.
    #[error("the {name} hold {len} numbers, which must be a multiple of the dimension {dim}")]
    Ragged {
        /// The invalid argument.
        name: &'static str,
        /// Its length.
        len: usize,
        /// The length of one vector.
        dim: usize,
    },
    /// A number is outside its range, or is not finite.
    #[error("{name} is {value}, but must be {expected}")]
    Value {
        /// The invalid quantity.
        name: &'static str,
        /// Its value.
        value: f64,
        /// The values that it may take.
        expected: &'static str,
    },
}

pub(crate) fn require(
    is_valid: bool,
    name: &'static str,
    value: f64,
    expected: &'static str,
) -> Result<()> {
    if is_valid { Ok(()) } else { Err(Error::Value { name, value, expected }) }
}

pub(crate) fn require_positive(name: &'static str, value: f64) -> Result<()> {
    require(value > 0.0 && value.is_finite(), name, value, "positive and finite")
}

pub(crate) fn require_probability(name: &'static str, value: f64) -> Result<()> {
    require(value > 0.0 && value < 1.0, name, value, "strictly between 0 and 1")
}

pub(crate) fn require_nonzero(name: &'static str, count: usize) -> Result<()> {
    require(count > 0, name, 0.0, "at least 1")
}

/// Limits a number of elements to 2³⁰, which is 8 GiB of `f64` values.
pub(crate) fn require_storable(name: &'static str, count: usize) -> Result<()> {
    require((1..=1 << 30).contains(&count), name, count as f64, "from 1 to 2³⁰")
}

pub(crate) fn require_finite(name: &'static str, values: &[f64]) -> Result<()> {
    // The fold has no early exit, so it vectorises.
    let all_finite = crate::vector::with_simd(
        #[inline(always)]
        || values.iter().fold(true, |all, value| all & value.is_finite()),
    );
    if all_finite {
        return Ok(());
    }
    values.iter().try_for_each(|&value| require(value.is_finite(), name, value, "finite"))
}

pub(crate) fn require_same_dim(name: &'static str, expected: usize, actual: usize) -> Result<()> {
    if expected == actual { Ok(()) } else { Err(Error::Dimension { name, expected, actual }) }
}

/// Requires a finite vector with at least one coordinate.
pub(crate) fn validate_vector(coordinates: impl Into<Vec<f64>>) -> Result<Vec<f64>> {
    validate_vectors("coordinates", coordinates, 1).and_then(|coordinates| {
        require_nonzero("the dimension", coordinates.len())?;
        Ok(coordinates)
    })
}

/// Requires a flat list of finite vectors of length `dim`.
pub(crate) fn validate_vectors(
    name: &'static str,
    vectors: impl Into<Vec<f64>>,
    dim: usize,
) -> Result<Vec<f64>> {
    let vectors = vectors.into();
    require_nonzero("the dimension", dim)?;
    if !vectors.len().is_multiple_of(dim) {
        return Err(Error::Ragged { name, len: vectors.len(), dim });
    }
    require_finite("a coordinate", &vectors)?;
    Ok(vectors)
}
