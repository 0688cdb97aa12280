"""Online stochastic difference-of-convex optimisation.

`Regressor` and `PCA` are scikit-learn estimators. `minimize` solves a problem of your own, over
the sets in `constraints`. `hausdorff` and `sampling_error` measure the convex sets in `sets`.
"""

from . import _native, constraints, sampling, sets
from ._distance import Distance, Search, hausdorff
from ._minimize import Result, Step, minimize
from ._pca import PCA, Distances
from ._regressor import Regressor
from ._study import SamplingError, Suprema, sampling_error, sampling_error_over
from ._summary import Summary

__version__ = _native.VERSION
__all__ = [
    "PCA",
    "Distance",
    "Distances",
    "Regressor",
    "Result",
    "SamplingError",
    "Search",
    "Step",
    "Summary",
    "Suprema",
    "constraints",
    "hausdorff",
    "minimize",
    "sampling",
    "sampling_error",
    "sampling_error_over",
    "sets",
]
