"""Convex compact sets, for `hausdorff` and `sampling_error`.

`a + b` is the Minkowski sum, and `t * a` a multiple. Where a set takes several vectors, they are
the rows of an array.
"""

from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import Array, as_float64, as_vector
from ._native import ConvexSet as _Native

__all__ = [
    "Ball",
    "ConvexSet",
    "Cuboid",
    "Custom",
    "Ellipsoid",
    "Mean",
    "Point",
    "Polytope",
    "Scaled",
    "Segment",
    "Sum",
    "Zonotope",
]


class ConvexSet:
    """A nonempty convex compact set."""

    _set: _Native
    # So that a NumPy number times a set comes to `__rmul__`.
    __array_ufunc__ = None

    @property
    def dim(self) -> int:
        """The dimension of the space that holds the set."""
        return self._set.dim

    def support(self, u: ArrayLike) -> tuple[float, Array]:
        """The largest u·s over the set, and a point s that attains it."""
        return self._set.support(as_vector("u", u))

    def __add__(self, other: "ConvexSet") -> "Sum":
        return Sum([self, other])

    def __mul__(self, factor: float) -> "Scaled":
        return Scaled(factor, self)

    __rmul__ = __mul__

    def __repr__(self) -> str:
        return f"<{type(self).__name__} in {self.dim} dimensions>"


def _get_native_set(convex_set: ConvexSet) -> _Native:
    if not isinstance(convex_set, ConvexSet):
        raise TypeError(f"expected a set from ospdca.sets, but got {type(convex_set).__name__}")
    return convex_set._set


def _as_row_vectors(name: str, rows: ArrayLike, dim: int | None = None) -> Array:
    array = as_float64(rows)
    if array.ndim != 2 or dim not in (None, array.shape[1]):
        raise ValueError(f"{name} has shape {array.shape}, but must have (count, {dim or 'd'})")
    return array


class Point(ConvexSet):
    """One point."""

    def __init__(self, coordinates: ArrayLike):
        self._set = _Native.point(as_vector("coordinates", coordinates))


class Segment(ConvexSet):
    """The segment between two ends."""

    def __init__(self, start: ArrayLike, end: ArrayLike):
        self._set = _Native.segment(as_vector("start", start), as_vector("end", end))


class Cuboid(ConvexSet):
    """The box between two corners."""

    def __init__(self, low: ArrayLike, high: ArrayLike):
        self._corners = as_vector("low", low).copy(), as_vector("high", high).copy()
        self._set = _Native.cuboid(*self._corners)


class Ball(ConvexSet):
    """A Euclidean ball."""

    def __init__(self, center: ArrayLike, radius: float):
        self._center = as_vector("center", center).copy()
        self._radius = radius
        self._set = _Native.ball(self._center, radius)


class Ellipsoid(ConvexSet):
    """center + Σ t_k axes[k], for ‖t‖ ≤ 1."""

    def __init__(self, center: ArrayLike, axes: ArrayLike):
        center = as_vector("center", center)
        self._set = _Native.ellipsoid(center, _as_row_vectors("axes", axes, len(center)).ravel())


class Zonotope(ConvexSet):
    """center + Σ t_k generators[k], for |t_k| ≤ 1. It is any sum or mean of segments."""

    def __init__(self, center: ArrayLike, generators: ArrayLike):
        center = as_vector("center", center)
        generators = _as_row_vectors("generators", generators, len(center))
        self._set = _Native.zonotope(center, generators.ravel())


class Polytope(ConvexSet):
    """The convex hull of some points."""

    def __init__(self, vertices: ArrayLike):
        vertices = _as_row_vectors("vertices", vertices)
        self._set = _Native.polytope(vertices.shape[1], vertices.ravel())


class Custom(ConvexSet):
    """Your own set. `support_point(u)` returns a point s of it that maximises u·s."""

    def __init__(self, dim: int, support_point: Callable[[Array], ArrayLike]):
        # One call shows that `dim` is right, before anything of that size is allocated in Rust.
        length = len(as_vector("the support point", support_point(np.eye(1, dim)[0])))
        if length != dim:
            raise ValueError(f"the support point has {length} coordinates, but dim is {dim}")
        self._set = _Native.custom(dim, support_point)


class Scaled(ConvexSet):
    """A multiple of a set. A negative factor also reflects it through the origin."""

    def __init__(self, factor: float, of: ConvexSet):
        self._set = _get_native_set(of).scaled(factor)


class Mean(ConvexSet):
    """The Minkowski mean of one or more sets."""

    def __init__(self, sets: Iterable[ConvexSet]):
        self._set = _Native.mean([_get_native_set(convex_set) for convex_set in sets])


class Sum(ConvexSet):
    """The Minkowski sum of one or more sets."""

    def __init__(self, sets: Iterable[ConvexSet]):
        sets = list(sets)
        self._set = Mean(sets)._set.scaled(len(sets))
