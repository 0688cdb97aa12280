"""Sparse robust regression."""

import copy
import warnings
from collections.abc import Sequence
from functools import partial
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.metrics import d2_pinball_score
from sklearn.utils.validation import assert_all_finite

from ._arrays import Array, MatrixLike, as_vector, broadcast_vector, fill_masked
from ._estimator import Estimator, Fit, FittedAttribute
from ._native import RegressionModel, RegressionStream
from ._summary import Summary, build_summary
from ._training_data import (
    TrainingData,
    has_fractions,
    hash_cluster_labels,
    multiply_weights,
    validate_target,
)


class Regressor(RegressorMixin, Estimator):  # type: ignore[misc]
    """Quantile regression with variable selection and outlier screening.

    It minimises mean ρ(y − b − x·β) + λ Σ p(α·s_j·|β_j|), where ρ(r) = 2r(τ − [r < 0]), p is the
    penalty, and s_j is column j's standard deviation.

    Parameters
    ----------
    quantile : float or sequence of float
        τ. With a sequence, each fitted attribute has a first axis for the quantiles.
    penalty : {"capped-l1", "mcp", "scad", "l1", "none"}
        The form p.
    lam : float, optional
        λ, the penalty's strength. By default it is chosen from the data.
    alpha : float, optional
        α: coefficients beyond 1/α are not shrunk. By default it is chosen from the data. It is not
        the strength, which scikit-learn's own models call `alpha`.
    fit_intercept : bool
        Whether to fit the unpenalised intercept b.
    standardize : bool
        If false, s_j = 1, and the penalty acts in the data's units.
    exempt : sequence of int or str
        Columns that are never penalised, by index or by name.
    select : {"auto", "sparse"}
        "auto" returns a ridge fit if that predicts better, and "sparse" always selects columns.
    outliers : {"auto", "drop", "keep"}
        What to do with bad leverage points. "auto" excludes them if λ is chosen from the data,
        and otherwise warns if they distort the fit.
    errors : bool
        Whether to compute standard errors.
    follow : bool
        Whether to track coefficient drift. Otherwise old and new rows have equal weight.
    warm_start : bool
        Whether `fit` starts from the last fit.
    """

    coef_ = FittedAttribute[Array]("coefficients", "In the data's units; zero if not selected.")
    intercept_ = FittedAttribute[Any]("intercept", "Zero if `fit_intercept` is false.")
    lam_ = FittedAttribute[Any]("lam", "λ, as given or selected.")
    alpha_ = FittedAttribute[Any]("alpha", "α, as given or selected.")
    ridge_ = FittedAttribute[Any]("ridge", "The ridge penalty; zero for a sparse fit.")
    loss_ = FittedAttribute[Any]("loss", "The mean check loss.")
    objective_ = FittedAttribute[Any]("objective", "The loss plus the penalty.")
    explained_ = FittedAttribute[Any]("pseudo_r_squared", "1 − loss / the best constant's loss.")
    status_ = FittedAttribute[Any]("status", "'converged', or the limit that ended the fit.")
    n_samples_seen_ = FittedAttribute[Any]("row_count", "The rows received, less excluded ones.")
    n_recent_samples_ = FittedAttribute[Any]("recent_row_count", "The effective window length.")
    n_set_aside_ = FittedAttribute[Any]("excluded_row_count", "The number of excluded outliers.")
    set_aside_ = FittedAttribute[Any]("excluded_rows", "Their indices, if a stream retains them.")
    redundant_ = FittedAttribute[Any]("redundant_columns", "Constant or collinear columns.")

    #: Whether `quantile` was a sequence at the time of the fit.
    _has_quantile_axis: bool
    #: Whether a fractional `sample_weight` has shown that the weights are not counts.
    _has_relative_weights = False

    def __init__(
        self,
        quantile: float | Sequence[float] | Array = 0.5,
        penalty: Literal["capped-l1", "mcp", "scad", "l1", "none"] | None = "capped-l1",
        *,
        lam: float | None = None,
        alpha: float | None = None,
        fit_intercept: bool = True,
        standardize: bool = True,
        exempt: Sequence[int | str] = (),
        select: Literal["auto", "sparse"] = "auto",
        outliers: Literal["auto", "drop", "keep"] = "auto",
        errors: bool = False,
        follow: bool = False,
        warm_start: bool = False,
    ):
        self.quantile = quantile
        self.penalty = penalty
        self.lam = lam
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.standardize = standardize
        self.exempt = exempt
        self.select = select
        self.outliers = outliers
        self.errors = errors
        self.follow = follow
        self.warm_start = warm_start

    def fit(
        self,
        X: MatrixLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        weights: ArrayLike | None = None,
        clusters: ArrayLike | None = None,
    ) -> Self:
        """Fits the model to the rows of X.

        If `sample_weight` holds only integers, they are frequency weights: each row counts as that
        number of observations. Otherwise they are relative, as `weights` always are, and only
        their ratios matter. Rows with the same label in `clusters` may have dependent noise, which
        changes only the standard errors.
        """
        with self._get_lock():
            previous = self._pop_fit()
            data = self._validate_training_data(X, y, sample_weight, weights, clusters, reset=True)
            quantiles = self._get_quantiles()
            if self.follow:
                fit = self._update_stream(data)
            elif self.warm_start and len(starts := self._get_starts(previous)) == len(quantiles):
                pairs = zip(starts, quantiles, strict=True)
                fit = Fit([start.refit(self._get_parameters(tau), data) for start, tau in pairs])
            else:
                fit = Fit(RegressionModel.fit(self._get_parameters(quantiles[0]), data, quantiles))
            self._set_fit(fit)
        return self

    def partial_fit(
        self,
        X: MatrixLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        weights: ArrayLike | None = None,
        clusters: ArrayLike | None = None,
    ) -> Self:
        """Adds rows to the stream, in bounded memory. The chunk sizes do not change the result.

        `sample_weight` is relative from the first chunk in which it has a fraction. Pass `weights`
        if relative weights can all be integers in an earlier chunk.
        """
        with self._get_lock():
            reset = self._prepare_partial_fit()
            data = self._validate_training_data(X, y, sample_weight, weights, clusters, reset=reset)
            self._fit = self._update_stream(data)
            self._has_relative_weights |= sample_weight is not None and data.counts is None
        return self

    def path(
        self,
        X: MatrixLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        weights: ArrayLike | None = None,
    ) -> list[Self]:
        """Returns fitted copies of this estimator, from the empty model on, halving λ each time."""
        template = copy.copy(self)
        data = template._validate_training_data(X, y, sample_weight, weights, None, reset=True)
        parameters = template._get_parameters(template._get_single_quantile("path"))
        path = []
        for model in RegressionModel.fit_path(parameters, data):
            path.append(copy.copy(template))
            path[-1]._set_fit(Fit([model]))
        return path

    def predict(self, X: MatrixLike) -> Array:
        """Predicts the quantile of y for each row. Several quantiles give non-crossing columns."""
        models, x = self._prepare_prediction(X)
        assert_all_finite(x.values, input_name="X")
        values = RegressionModel.predict(models, x)
        return values.reshape(-1, len(models)) if self._has_quantile_axis else values

    def score(self, X: MatrixLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Returns R², or for several quantiles their mean `d2_pinball_score`."""
        models = self._get_fit().models
        y = fill_masked(y)
        sample_weight = fill_masked(sample_weight)
        if not self._has_quantile_axis:
            return float(super().score(X, y, sample_weight))
        scores = [
            d2_pinball_score(y, column, sample_weight=sample_weight, alpha=model.quantile)
            for model, column in zip(models, self.predict(X).T, strict=True)
        ]
        return float(np.mean(scores))

    @property
    def standard_errors_(self) -> Array:
        """Of `coef_`, if `errors` is true. NaN where there is none, and `summary` says why."""
        return self._compute_standard_errors()[..., :-1]

    @property
    def intercept_standard_error_(self) -> Any:
        """Of `intercept_`, if `errors` is true."""
        return self._compute_standard_errors().take(-1, axis=-1)

    def summary(self, level: float = 0.95) -> Summary:
        """Returns a table of the nonzero coefficients, with intervals if `errors` is true."""
        models = self._get_fit().models
        return build_summary(models, getattr(self, "feature_names_in_", None), level)

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_several" in state:  # Format 2.
            state["_has_quantile_axis"] = state.pop("_several")
        super().__setstate__(state)

    def _compute_standard_errors(self) -> Array:
        models = self._get_fit().models
        if models[0].covariance_info is None and models[0].covariance_error is None:
            raise AttributeError("standard errors need a fit with errors=True")
        values = np.array([model.compute_uncertainty(0.95)[::4] for model in models])
        return values if self._has_quantile_axis else values[0]

    def _combine(self, getter: str, values: list[Any]) -> Any:
        if not self._has_quantile_axis:
            return values[0]
        # Lists of indices differ in length between quantiles.
        return values if getter in ("excluded_rows", "redundant_columns") else np.array(values)

    def _fit_stream(self, stream: RegressionStream) -> Sequence[RegressionModel]:
        return stream.fit_models()

    def _get_starts(self, previous: Fit | None) -> Sequence[RegressionModel]:
        return () if previous is None else previous.models or self._fit_stream(previous.stream)

    def _warn_about_models(self, models: Sequence[RegressionModel]) -> None:
        super()._warn_about_models(models)
        if any(model.is_distorted for model in models):
            message = "bad leverage points distort this fit: outliers='drop' excludes them"
            warnings.warn(message, stacklevel=4)
        if any(model.has_drifted for model in models):
            message = "coefficient drift detected in the latest rows: follow=True tracks it"
            warnings.warn(message, stacklevel=4)

    def _validate_training_data(
        self,
        X: MatrixLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None,
        weights: ArrayLike | None,
        clusters: ArrayLike | None,
        *,
        reset: bool,
    ) -> TrainingData:
        if y is None:
            raise ValueError("Regressor requires y to be passed, but the target y is None")
        x = self._validate_features(X, reset=reset)
        y = validate_target(y)
        if weights is not None:
            weights = broadcast_vector("weights", weights, x.shape[0])
        counts = None
        if sample_weight is not None:
            counts = broadcast_vector("sample_weight", sample_weight, x.shape[0])
        is_relative = counts is not None and has_fractions(counts)
        if reset:
            self._has_quantile_axis = np.ndim(self.quantile) > 0
            self._has_relative_weights = is_relative
        if counts is not None and (is_relative or self._has_relative_weights):
            weights = multiply_weights(counts, weights)
            counts = None
        labels = None if clusters is None else hash_cluster_labels(clusters)
        return TrainingData(x, y, counts, weights, labels)

    def _update_stream(self, data: TrainingData) -> Fit:
        quantiles = self._get_quantiles()
        if self.follow:
            self._get_single_quantile("follow=True")
        parameters = self._get_parameters(quantiles[0])
        start_stream = partial(RegressionStream.start, parameters, self.n_features_in_, quantiles)
        return self._push_chunk(data, start_stream, parameters, quantiles)

    def _get_quantiles(self) -> list[float]:
        quantiles: list[float] = as_vector("quantile", self.quantile).tolist()
        if not quantiles:
            raise ValueError("quantile is empty: give at least one")
        return quantiles

    def _get_single_quantile(self, feature: str) -> float:
        first, *others = self._get_quantiles()
        if others:
            raise ValueError(f"{feature} takes one quantile: make an estimator for each")
        return first

    def _find_column_index(self, column: int | str) -> int:
        if isinstance(column, bool | np.bool_):
            raise ValueError("exempt takes indices or names, not a mask")  # noqa: TRY004
        if not isinstance(column, str):
            return column
        names = list(getattr(self, "feature_names_in_", ()))
        if column not in names:
            raise ValueError(f"exempt names {column!r}, but X has no column of that name")
        return names.index(column)

    def _get_parameters(self, quantile: float) -> dict[str, Any]:
        exempt = [self.exempt] if isinstance(self.exempt, str | int | np.integer) else self.exempt
        return vars(self) | {
            "quantile": quantile,
            "penalty": "none" if self.penalty is None else self.penalty,
            "exempt": [self._find_column_index(column) for column in exempt],
        }
