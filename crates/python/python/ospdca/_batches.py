"""A user's samples: an array of rows, or a tuple of such arrays."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

SampleFunction: TypeAlias = Callable[[int, np.random.Generator], Any]


def _map_arrays(function: Callable[..., Any], *batches: Any) -> Any:
    first = batches[0]
    if not isinstance(first, tuple):
        return function(*batches)
    # A named tuple keeps its names.
    return getattr(first, "_make", tuple)(map(function, *batches))


def _concatenate(arrays: tuple[Any, ...]) -> Any:
    has_mask = any(isinstance(array, np.ma.MaskedArray) for array in arrays)
    module: Any = np.ma if has_mask else np
    return module.concatenate(arrays)


def _count_rows(array: Any) -> int:
    # A sparse matrix has no `len`.
    shape = array.shape if hasattr(array, "shape") else np.shape(array)
    if not shape:
        raise ValueError("sample must return an array of n rows, or a tuple of such arrays")
    return int(shape[0])


class Batch(NamedTuple):
    samples: Any
    size: int

    @classmethod
    def from_samples(cls, samples: Any) -> "Batch":
        sizes = set(map(_count_rows, samples if isinstance(samples, tuple) else [samples]))
        if len(sizes) != 1:
            raise ValueError(f"sample returned arrays of {sorted(sizes)} rows: they must agree")
        return cls(samples, sizes.pop())

    @classmethod
    def draw(cls, sample: SampleFunction, n: int, rng: np.random.Generator) -> "Batch":
        batch = cls.from_samples(sample(n, rng))
        if batch.size > n:
            raise ValueError(f"sample returned {batch.size} rows, but n is {n}")
        return batch

    def part(self, start: int, end: int) -> "Batch":
        return Batch(_map_arrays(lambda array: array[start:end], self.samples), end - start)

    def concatenate_after(self, previous: Any) -> "Batch":
        return Batch.from_samples(
            _map_arrays(lambda *arrays: _concatenate(arrays), previous, self.samples)
        )
