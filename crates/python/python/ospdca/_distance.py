"""The Hausdorff distance."""

from dataclasses import dataclass

from . import _native, sets
from ._arrays import Array


@dataclass(frozen=True, kw_only=True)
class Search:
    """How a distance is found: by ascents from the best of many random directions."""

    #: The directions sampled in each iteration.
    directions: int = 128
    #: How many of them start an ascent.
    starts: int = 16
    #: The steps of each ascent.
    steps: int = 60
    #: The relative width to certify in up to three dimensions, or None for no certificate.
    bracket: float | None = 1e-3
    seed: int = 0


DEFAULT_SEARCH = Search()


@dataclass(frozen=True)
class Distance:
    """A Hausdorff distance. `float` gives its value."""

    #: The largest support-function difference found. The true distance is at least this.
    value: float
    #: A certified upper bound, in up to three dimensions.
    upper: float | None
    #: A unit vector along which the sets' supports differ by `value`.
    direction: Array
    #: Whether the bracket is as narrow as was asked, or many ascents found the same value.
    confirmed: bool

    def __float__(self) -> float:
        return self.value


def hausdorff(
    a: sets.ConvexSet,
    b: sets.ConvexSet,
    *,
    one_sided: bool = False,
    search: Search = DEFAULT_SEARCH,
) -> Distance:
    """The Euclidean Hausdorff distance between two sets from `ospdca.sets`.

    In up to three dimensions it is a certified bracket, and above that a lower bound. With
    `one_sided`, it is the distance from b of the farthest point of a.
    """
    return Distance(
        **_native.hausdorff(sets._get_native_set(a), sets._get_native_set(b), one_sided, search)
    )
