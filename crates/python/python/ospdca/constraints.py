"""Feasible sets for `minimize`. Each takes its dimension from `x0`."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arrays import Array, as_float64, broadcast_vector

__all__ = ["Ball", "Bounds", "Constraint", "Intersection", "Polyhedron", "Product", "Simplex"]


class Constraint(ABC):
    """A closed convex set."""

    @abstractmethod
    def _build(self, dimension: int) -> _native.Constraint: ...


#: A set, a function that returns the nearest point of a closed convex set, or the whole space.
Feasible: TypeAlias = Constraint | Callable[[Array], ArrayLike] | None


def _build(feasible: Feasible, dimension: int) -> _native.Constraint:
    if feasible is None:
        return _native.Constraint.whole_space()
    if isinstance(feasible, Constraint):
        return feasible._build(dimension)
    if callable(feasible):
        return _native.Constraint.projection(feasible)
    raise TypeError("a constraint must come from ospdca.constraints, or be a projection")


@dataclass(frozen=True)
class Ball(Constraint):
    """‖x‖ ≤ radius."""

    radius: float = 1.0

    def _build(self, dimension: int) -> _native.Constraint:
        return _native.Constraint.ball(self.radius)


@dataclass(frozen=True)
class Simplex(Constraint):
    """x ≥ 0 and Σ x_j = total."""

    total: float = 1.0

    def _build(self, dimension: int) -> _native.Constraint:
        return _native.Constraint.simplex(self.total)


@dataclass(frozen=True)
class Bounds(Constraint):
    """lower ≤ x ≤ upper. Each is one number, or one for each coordinate."""

    lower: ArrayLike = -np.inf
    upper: ArrayLike = np.inf

    def _broadcast_corners(self, dimension: int) -> tuple[Array, Array]:
        lower = broadcast_vector("lower", self.lower, dimension)
        return lower, broadcast_vector("upper", self.upper, dimension)

    def _build(self, dimension: int) -> _native.Constraint:
        return _native.Constraint.bounds(*self._broadcast_corners(dimension))


@dataclass(frozen=True, kw_only=True)
class Polyhedron(Constraint):
    """Ax = b for the pair (A, b) in `equal`, Ax ≤ b for that in `at_most`, and `bounds`."""

    equal: tuple[ArrayLike, ArrayLike] | None = None
    at_most: tuple[ArrayLike, ArrayLike] | None = None
    bounds: Bounds = Bounds()

    def _build(self, dimension: int) -> _native.Constraint:
        corners = self.bounds._broadcast_corners(dimension)
        return _native.Constraint.polyhedron(
            *corners, _split_linear_system(self.equal), _split_linear_system(self.at_most)
        )


def _split_linear_system(system: tuple[ArrayLike, ArrayLike] | None) -> list[tuple[Array, float]]:
    if system is None:
        return []
    normals = np.atleast_2d(as_float64(system[0]))
    right_hand_sides = broadcast_vector("b", system[1], len(normals))
    if len(right_hand_sides) != len(normals):
        raise ValueError(f"A has {len(normals)} rows, but b has {len(right_hand_sides)} entries")
    return list(zip(normals, right_hand_sides, strict=True))


class Product(Constraint):
    """Consecutive blocks of coordinates, each given as a pair of its size and its set."""

    def __init__(self, *blocks: tuple[int, Feasible]):
        self.blocks = blocks

    def _build(self, dimension: int) -> _native.Constraint:
        return _native.Constraint.product(
            [(size, _build(feasible, size)) for size, feasible in self.blocks]
        )


class Intersection(Constraint):
    """The points in all the sets, by Dykstra's method. A `Polyhedron` is faster where it fits."""

    def __init__(self, *sets: Feasible):
        self.sets = sets

    def _build(self, dimension: int) -> _native.Constraint:
        return _native.Constraint.intersection(
            [_build(feasible, dimension) for feasible in self.sets]
        )
