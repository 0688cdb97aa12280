"""Conversion of arrays to the layouts that the native module borrows."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array: TypeAlias = NDArray[np.float64]
#: A NumPy array, a SciPy sparse matrix, or a pandas or polars frame.
MatrixLike: TypeAlias = Any

#: Options of scikit-learn's `check_array`. The libraries detect NaN in their first pass.
CHECK_ARRAY_OPTIONS = {"accept_sparse": "csr", "dtype": "float64", "ensure_all_finite": False}


class InputMatrix(NamedTuple):
    values: Array
    shape: tuple[int, int]
    #: The row offsets and column indices of a CSR matrix.
    pattern: tuple[NDArray[np.uintp], NDArray[np.uint32]] | None


def fill_masked(values: Any) -> Any:
    """Replaces the masked entries of a masked array by NaN, since `np.asarray` drops the mask."""
    if not isinstance(values, np.ma.MaskedArray):
        return values
    if not np.ma.is_masked(values):
        return values.data
    return np.where(values.mask, np.nan, values.data)


def is_float64_array(values: Any, ndim: int) -> bool:
    """Whether scikit-learn's input validation would return `values` unchanged."""
    is_float64 = type(values) is np.ndarray and values.dtype == np.float64
    return bool(is_float64 and values.ndim == ndim and values.size > 0)


def as_float64(values: ArrayLike) -> Array:
    """Returns an aligned, C-ordered float64 array, and copies only if it must."""
    array = np.asarray(fill_masked(values), np.float64, order="C")
    return array if array.flags.aligned else array.copy()


def as_vector(name: str, values: ArrayLike) -> Array:
    array = as_float64(values)
    if array.ndim > 1:
        raise ValueError(f"{name} has shape {array.shape}, but must be a vector")
    return array.reshape(-1)


def broadcast_vector(name: str, values: ArrayLike, length: int) -> Array:
    """As `as_vector`, but repeats a scalar `length` times."""
    array = as_float64(values)
    return np.full(length, array) if array.ndim == 0 else as_vector(name, array)


def as_input_matrix(x: MatrixLike) -> InputMatrix:
    """Borrows the buffers of a float64 array or CSR matrix."""
    if isinstance(x, np.ndarray):
        return InputMatrix(as_float64(x).reshape(-1), x.shape, None)
    # SciPy's compiled routines do not check the indices.
    x.check_format()
    if not x.has_canonical_format:
        x = x.copy()
        x.sum_duplicates()
    indices = np.require(x.indices, np.int32, ["C", "ALIGNED"]).view(np.uint32)
    return InputMatrix(as_float64(x.data), x.shape, (x.indptr.astype(np.uintp), indices))
