"""Principal components."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags, check_array

from ._arrays import (
    CHECK_ARRAY_OPTIONS,
    Array,
    InputMatrix,
    MatrixLike,
    as_input_matrix,
    fill_masked,
)
from ._estimator import Estimator, Fit, FittedAttribute
from ._native import PcaModel, PcaStream


class Distances(NamedTuple):
    """The outlier diagnostics of each row."""

    #: The Mahalanobis distance of its scores.
    score: Array
    #: Its distance from the components' span, after any scaling.
    orthogonal: Array
    #: Whether either is beyond its cutoff.
    outlier: NDArray[np.bool_]


class PCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):  # type: ignore[misc]
    """Ordinary, robust or sparse principal components, in memory or on a stream.

    Parameters
    ----------
    n_components : int, optional
        By default the number of columns, or the number of rows if that is less.
    robust : bool
        Whether to downweight outliers, and fit L1 components about a robust centre.
    nonzeros : int, optional
        The maximum number of nonzero loadings in a component.
    penalty : float, optional
        In place of `nonzeros`: loadings below about this, from 0 to 1, become zero.
    center : bool
        Whether to subtract each column's mean. Sparse rows stay sparse.
    scale : bool
        Whether to scale each column to unit variance, or unit MAD if `robust`.
    unit_rows : bool
        Whether to normalise each row to length 1, after centring and scaling.
    half_life : float, optional
        The number of later rows after which a row's weight has halved.
    missing : bool
        Whether NaN and masked entries are missing values. Otherwise they are rejected.
    """

    components_ = FittedAttribute[Array]("components", "Unit rows, by decreasing variance.")
    explained_variance_ = FittedAttribute[Array]("explained_variance", "Of each component.")
    explained_variance_ratio_ = FittedAttribute[Array](
        "explained_variance_ratio", "As fractions of the total variance."
    )
    total_variance_ = FittedAttribute[float]("total_variance", "Of all columns, after scaling.")
    mean_ = FittedAttribute[Array]("center", "The value that is subtracted from each column.")
    scale_ = FittedAttribute[Array]("scale", "The divisor of each centred column.")
    cutoffs_ = FittedAttribute[Array]("cutoffs", "Of the score and the orthogonal distance.")
    discounted_ = FittedAttribute[float](
        "downweighted_fraction", "The fraction of the total weight removed from outliers."
    )
    n_samples_seen_ = FittedAttribute[int]("row_count", "The number of rows received.")
    status_ = FittedAttribute[str]("status", "'converged', or the limit that ended the fit.")

    def __init__(
        self,
        n_components: int | None = None,
        *,
        robust: bool = False,
        nonzeros: int | None = None,
        penalty: float | None = None,
        center: bool = True,
        scale: bool = False,
        unit_rows: bool = False,
        half_life: float | None = None,
        missing: bool = False,
    ):
        self.n_components = n_components
        self.robust = robust
        self.nonzeros = nonzeros
        self.penalty = penalty
        self.center = center
        self.scale = scale
        self.unit_rows = unit_rows
        self.half_life = half_life
        self.missing = missing

    def fit(self, X: MatrixLike, y: object = None) -> Self:
        """Fits the components to the rows of X, and ignores y."""
        with self._get_lock():
            self._pop_fit()
            x = self._validate_features(X, reset=True)
            if self.half_life is None:
                self._set_fit(Fit([PcaModel.fit(self._get_parameters(min(x.shape)), x)]))
            else:
                self._set_fit(self._update_stream(x))
        return self

    def partial_fit(self, X: MatrixLike, y: object = None) -> Self:
        """Adds rows to the stream, in bounded memory. The chunk sizes do not change the result."""
        with self._get_lock():
            x = self._validate_features(X, reset=self._prepare_partial_fit())
            self._fit = self._update_stream(x)
        return self

    def transform(self, X: MatrixLike) -> Array:
        """Returns the scores of each row."""
        [model], x = self._prepare_prediction(X)
        scores: Array = model.transform(x)
        return scores.reshape(-1, model.component_count)

    def inverse_transform(self, X: MatrixLike) -> Array:
        """Returns the rows in the components' span that have the scores X, in the data's units."""
        [model] = self._get_fit().models
        scores = as_input_matrix(check_array(fill_masked(X), **CHECK_ARRAY_OPTIONS))
        values: Array = model.inverse_transform(scores)
        return values.reshape(-1, self.n_features_in_)

    def distances(self, X: MatrixLike) -> Distances:
        """Returns each row's score distance, orthogonal distance and outlier flag."""
        [model], x = self._prepare_prediction(X)
        return Distances(*model.distances(x))

    @property
    def n_components_(self) -> int:
        """The number of components."""
        # The notebook display reads this, and must not fit a stream's model.
        source = self._fit.stream if self._is_fit_pending() else self._get_fit().models[0]
        return int(source.component_count)

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = bool(self.missing)
        return tags

    def _fit_stream(self, stream: PcaStream) -> Sequence[PcaModel]:
        return [stream.fit_model(up_to_rank=self.n_components is None)]

    def _update_stream(self, x: InputMatrix) -> Fit:
        parameters = self._get_parameters(self.n_features_in_)
        start_stream = partial(PcaStream.start, parameters, self.n_features_in_)
        return self._push_chunk(x, start_stream, parameters)

    def _get_parameters(self, default_component_count: int) -> dict[str, Any]:
        count = default_component_count if self.n_components is None else self.n_components
        return vars(self) | {"n_components": count}
