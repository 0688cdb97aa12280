"""A regression's responses, weights and cluster labels."""

from hashlib import blake2b
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import check_array, column_or_1d

from ._arrays import (
    CHECK_ARRAY_OPTIONS,
    Array,
    InputMatrix,
    as_float64,
    fill_masked,
    is_float64_array,
)


class TrainingData(NamedTuple):
    x: InputMatrix
    y: Array
    counts: Array | None
    weights: Array | None
    clusters: NDArray[np.uint64] | None


def validate_target(y: ArrayLike) -> Array:
    y = fill_masked(y)
    if not is_float64_array(y, 1):
        options = CHECK_ARRAY_OPTIONS | {"accept_sparse": False, "ensure_2d": False}
        y = column_or_1d(check_array(y, input_name="y", **options), warn=True)
    return as_float64(y)


def has_fractions(values: Array) -> bool:
    return bool(np.any(np.floor(values) < values))


def multiply_weights(sample_weight: Array, weights: Array | None) -> Array:
    if weights is None:
        return sample_weight
    if len(weights) != len(sample_weight):
        raise ValueError(
            f"sample_weight has {len(sample_weight)} entries, but weights has {len(weights)}"
        )
    # Two negative factors must not pass validation as a positive product.
    return np.where(sample_weight < 0, sample_weight, sample_weight * weights)


def hash_cluster_labels(clusters: ArrayLike) -> NDArray[np.uint64]:
    """Maps labels of any type to integers that are the same in every chunk and process."""
    if isinstance(clusters, np.ma.MaskedArray):
        clusters = clusters.tolist()  # Masked entries become None.
    labels = column_or_1d(np.asarray(clusters, object)).tolist()
    hashes = {label: _hash_label(label) for label in set(labels)}
    return np.fromiter(map(hashes.__getitem__, labels), np.uint64, len(labels))


def _hash_label(label: Any) -> int:
    if isinstance(label, np.generic):
        label = label.item()
    # NaN, NaT and pandas.NA do not equal themselves.
    if label is None or (label == label) is not True:  # noqa: PLR0124
        raise ValueError(f"clusters has the missing label {label}: give every row a label")
    if isinstance(label, float) and label.is_integer():
        label = int(label)
    return int.from_bytes(blake2b(str(label).encode(), digest_size=8).digest(), "big")
