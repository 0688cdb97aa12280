"""The sampling error of a subdifferential: Δₙ = Hausdorff((1/n) Σ ∂φ(x, ωᵢ), E ∂φ(x, ω))."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from . import _native, sets
from ._arrays import Array, as_vector
from ._batches import Batch, SampleFunction
from ._distance import DEFAULT_SEARCH, Search

Subdifferential: TypeAlias = Callable[[Array, Any], sets.ConvexSet | Iterable[sets.ConvexSet]]
Expectation: TypeAlias = sets.ConvexSet | Callable[[Array], sets.ConvexSet]

#: An unknown expectation is approximated from this factor times n samples, with error Δₙ/8.
_REFERENCE_FACTOR = 64


@dataclass(frozen=True)
class SamplingError:
    """Independent draws of Δₙ."""

    #: The estimate of E Δₙ.
    mean: float
    standard_error: float
    #: The error of a sampled expectation. Only draws well above it are informative.
    floor: float
    #: How many draws come from a search that is neither certified nor confirmed.
    unconfirmed: int
    draws: Array


@dataclass(frozen=True)
class Suprema:
    """Two lower bounds on the sampling error over a region of x."""

    #: On supₓ E Δₙ(x), from draws at `worst_point`.
    sup_of_mean: SamplingError
    #: On E supₓ Δₙ(x).
    mean_of_sup: SamplingError
    worst_point: Array


@dataclass(frozen=True)
class _Experiment:
    """The callbacks, with the signatures that the native module expects."""

    subdifferential: Subdifferential
    sample: SampleFunction
    n: int
    exact: Expectation | None
    size: int | None
    replicates: int
    seed: int
    search: Search

    def __post_init__(self) -> None:
        if self.n < 1:
            raise ValueError(f"n is {self.n}, but must be at least 1")

    @property
    def reference_size(self) -> int:
        return _REFERENCE_FACTOR * self.n if self.size is None else self.size

    @property
    def expectation(self) -> Callable[[Array], _native.ConvexSet] | None:
        exact = self.exact
        if exact is None:
            return None
        return lambda x: sets._get_native_set(exact(x) if callable(exact) else exact)

    def draw(self, n: int, seed: int) -> Any:
        batch = Batch.draw(self.sample, n, np.random.default_rng([seed, n]))
        if batch.size < n:
            raise ValueError(f"sample returned {batch.size} rows, but n is {n}")
        return batch.samples

    def average(self, x: Array, batch: Any) -> _native.ConvexSet:
        result = self.subdifferential(x, batch)
        return sets._get_native_set(sets.Mean(result) if isinstance(result, Iterable) else result)


def sampling_error(
    subdifferential: Subdifferential,
    sample: SampleFunction,
    x: ArrayLike,
    n: int,
    *,
    expectation: Expectation | None = None,
    reference_size: int | None = None,
    replicates: int = 32,
    seed: int = 0,
    search: Search = DEFAULT_SEARCH,
) -> SamplingError:
    """Draws Δₙ at x, for a function φ(x, ω) of your own.

    The callbacks run on several threads, each call with a generator of its own.

    Parameters
    ----------
    subdifferential : callable
        `subdifferential(x, batch)` returns the mean of ∂φ(x, ω) over the batch, as a set from
        `ospdca.sets`. It may instead return or yield one set for each sample.
    sample : callable
        `sample(n, rng)` returns an array of n rows, or a tuple of such arrays.
    x : array
        The point.
    n : int
        The size of a batch.
    expectation : set or callable, optional
        E ∂φ(x, ω), or a function of x that returns it.
    reference_size : int, optional
        The independent samples that approximate an unknown expectation, by default 64 n.
    replicates : int
        The number of draws.
    seed : int
        Of the samples.
    search : Search
        How each distance is result.
    """
    experiment = _Experiment(
        subdifferential, sample, n, expectation, reference_size, replicates, seed, search
    )
    return SamplingError(**_native.sampling_error(experiment, as_vector("x", x)))


def sampling_error_over(
    subdifferential: Subdifferential,
    sample: SampleFunction,
    region: sets.Ball | sets.Cuboid,
    n: int,
    *,
    including: Iterable[ArrayLike] = (),
    evaluations: int = 256,
    expectation: Expectation | None = None,
    reference_size: int | None = None,
    replicates: int = 32,
    seed: int = 0,
    search: Search = DEFAULT_SEARCH,
) -> Suprema:
    """Searches a region of x for the largest `sampling_error`, whose arguments it shares.

    Each search evaluates Δₙ at `evaluations` random points. These never land on a kink, so list
    in `including` the kinks that many samples share.
    """
    if not isinstance(region, sets.Ball | sets.Cuboid):
        raise TypeError("the region must be an ospdca.sets.Ball or Cuboid")
    shape = region._corners if isinstance(region, sets.Cuboid) else (region._center, region._radius)
    experiment = _Experiment(
        subdifferential, sample, n, expectation, reference_size, replicates, seed, search
    )
    points = [as_vector("a point of including", x) for x in including]
    sup_of_mean, mean_of_sup, worst_point = _native.sampling_error_over(
        experiment, shape, points, evaluations
    )
    return Suprema(
        SamplingError(**sup_of_mean), SamplingError(**mean_of_sup), np.array(worst_point)
    )
