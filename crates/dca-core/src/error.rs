//! The error type, and the argument checks that return it.

/// Why a run could not start or continue. A run that reaches a limit is no error: it has a
/// [`Status`](crate::Status).
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting or argument is out of range.
    #[error("{name} is {value}, but must be {expected}")]
    Invalid {
        /// The setting or argument.
        name: &'static str,
        /// Its value.
        value: f64,
        /// Its valid range.
        expected: &'static str,
    },
    /// A vector or a set has the wrong dimension.
    #[error("{name} has {actual} coordinates, but must have {expected}")]
    Dimension {
        /// The vector or set.
        name: &'static str,
        /// Its dimension.
        actual: usize,
        /// The required dimension.
        expected: usize,
    },
    /// One of the problem's functions returned NaN or an infinity.
    #[error(
        "{oracle} returned NaN or an infinity: check the samples, and its formula at \
         nondifferentiable points"
    )]
    NotFinite {
        /// The function.
        oracle: &'static str,
    },
    /// The values and subgradients of `g` violate the subgradient inequality.
    #[error(
        "g violates the subgradient inequality by {violation:.1e}: g must be convex, and its value \
         and subgradient must both be means over the batch. `dca_core::check` identifies the cause"
    )]
    NotConvex {
        /// g(x) + ∂g(x)·(y − x) − g(y) at the offending points x and y.
        violation: f64,
    },
    /// A sampled part received an empty batch.
    #[error("the batch for {part} is empty, but that part is sampled: pass at least one sample")]
    EmptyBatch {
        /// `G` or `H`.
        part: &'static str,
    },
    /// The iterates diverged.
    #[error(
        "the iterates reached a norm of {norm:.1e}, so g - h appears unbounded below: \
         check the signs of g and h, or add a constraint"
    )]
    Unbounded {
        /// The norm of the last iterate.
        norm: f64,
    },
    /// The constraints of a set are infeasible.
    #[error("no point satisfies all the constraints: check their signs and bounds")]
    EmptySet,
    /// [`Problem::sampled`](crate::Problem::sampled) differs from the value that the state was
    /// created with.
    #[error(
        "the problem's `sampled()` differs from the value that the state was created with: \
         create a new state"
    )]
    SampledMismatch,
    /// The problem does not implement [`Problem::proximal_step`](crate::Problem::proximal_step). A run
    /// handles this by using its built-in solvers, so only a direct call of that method returns it.
    #[error(
        "the problem does not implement `proximal_step`: call `dca_core::solve_by_bundle_method`"
    )]
    NoCustomStep,
}

pub(crate) fn require(
    is_valid: bool,
    name: &'static str,
    value: f64,
    expected: &'static str,
) -> Result<(), Error> {
    if is_valid { Ok(()) } else { Err(Error::Invalid { name, value, expected }) }
}

pub(crate) fn require_positive(name: &'static str, value: f64) -> Result<(), Error> {
    require(value > 0.0 && value.is_finite(), name, value, "positive and finite")
}

pub(crate) fn require_non_negative(name: &'static str, value: f64) -> Result<(), Error> {
    require(value >= 0.0 && value.is_finite(), name, value, "non-negative and finite")
}

pub(crate) fn require_dimension(
    name: &'static str,
    actual: usize,
    expected: usize,
) -> Result<(), Error> {
    if actual == expected { Ok(()) } else { Err(Error::Dimension { name, actual, expected }) }
}

/// Checks that `vector` has `dimension` coordinates, all of them finite.
pub(crate) fn require_vector(
    name: &'static str,
    vector: &[f64],
    dimension: usize,
) -> Result<(), Error> {
    require_dimension(name, vector.len(), dimension)?;
    vector.iter().try_for_each(|&v| require(v.is_finite(), name, v, "finite in every coordinate"))
}

/// [`require_vector`], if there is a vector.
pub(crate) fn require_optional_vector(
    name: &'static str,
    vector: Option<&[f64]>,
    dimension: usize,
) -> Result<(), Error> {
    vector.map_or(Ok(()), |vector| require_vector(name, vector, dimension))
}

/// Checks the scalar and the vector that `oracle` returned.
pub(crate) fn require_finite_output(
    oracle: &'static str,
    value: f64,
    vector: &[f64],
) -> Result<(), Error> {
    // A fold has no early exit, so it is vectorized.
    let is_finite = vector.iter().fold(value.is_finite(), |is_finite, v| is_finite & v.is_finite());
    if is_finite { Ok(()) } else { Err(Error::NotFinite { oracle }) }
}
