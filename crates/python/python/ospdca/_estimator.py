"""The base class of `Regressor` and `PCA`: input validation, locking and lazily fitted models."""

import copy
import os
import threading
import warnings
from collections.abc import Callable, Sequence
from typing import Any, Generic, NoReturn, Self, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from ._arrays import (
    CHECK_ARRAY_OPTIONS,
    InputMatrix,
    MatrixLike,
    as_input_matrix,
    fill_masked,
    is_float64_array,
)

T = TypeVar("T")

# Locks are kept outside the estimators, which are copied and pickled.
_LOCKS: "WeakKeyDictionary[Estimator, threading.RLock]" = WeakKeyDictionary()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_LOCKS.clear)


class Fit:
    """An estimator's fitted state: native models, a native stream, or both.

    Pickles name this class and its positional parameters. Those of format 2 pass a third argument,
    a copy of the settings that the stream also holds.
    """

    def __init__(self, models: Sequence[Any] = (), stream: Any = None, _settings: object = None):
        #: Empty until they are requested, if there is a stream.
        self.models = models
        self.stream = stream
        #: The values of the fitted attributes that have been read.
        self.attributes: dict[str, Any] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Fit, (self.models if self.stream is None else (), self.stream)


class FittedAttribute(Generic[T]):
    """A read-only attribute that a getter of the native models provides."""

    def __init__(self, getter: str, doc: str):
        self.getter = getter
        self.__doc__ = doc

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, estimator: "Estimator | None", owner: type | None = None) -> T:
        if estimator is None:
            return self  # type: ignore[return-value]
        fit = estimator._get_fit()
        if self.getter not in fit.attributes:
            values = [getattr(model, self.getter) for model in fit.models]
            fit.attributes[self.getter] = _make_read_only(estimator._combine(self.getter, values))
        value: T = fit.attributes[self.getter]
        return value

    def __set__(self, estimator: "Estimator", value: object) -> NoReturn:
        raise AttributeError(
            f"{self.name} is read-only, because predictions use the native model: "
            "refit the estimator, or modify a copy of the value"
        )


def _make_read_only(value: Any) -> Any:
    """An edit in place would not reach the native model either."""
    for array in value if isinstance(value, list) else [value]:
        if isinstance(array, np.ndarray):
            array.flags.writeable = False
    return value


class Estimator(BaseEstimator):  # type: ignore[misc]
    _fit: Fit

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fit")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        with self._get_lock():
            return dict(super().__getstate__())

    def __dir__(self) -> list[str]:
        # scikit-learn evaluates every attribute, which would fit a stream's model.
        if not self._is_fit_pending():
            return list(super().__dir__())
        fitted_names = [name for name in dir(type(self)) if name[0] != "_" and name[-1] == "_"]
        return sorted({*dir(self._copy_without_fit()), *fitted_names})

    def _get_fitted_attr_html(self, *args: Any, **kwargs: Any) -> Any:
        """scikit-learn's notebook display calls this, and reads all the attributes in `dir`."""
        estimator = self._copy_without_fit() if self._is_fit_pending() else self
        return BaseEstimator._get_fitted_attr_html(estimator, *args, **kwargs)

    def _is_fit_pending(self) -> bool:
        fit = getattr(self, "_fit", None)
        return fit is not None and not fit.models

    def _copy_without_fit(self) -> Self:
        estimator = copy.copy(self)
        estimator._pop_fit()
        return estimator

    def _get_lock(self) -> threading.RLock:
        """The lock that serialises the threads that share this estimator."""
        return _LOCKS.setdefault(self, threading.RLock())

    def _get_fit(self) -> Fit:
        """Returns the fitted state, and first fits a stream's models if they are pending."""
        with self._get_lock():
            if not hasattr(self, "_fit"):
                check_is_fitted(self)
            fit = self._fit
            if not fit.models:
                fit.models = self._fit_stream(fit.stream)
                self._warn_about_models(fit.models)
            return fit

    def _set_fit(self, fit: Fit) -> None:
        """Ends `fit`. A stream's models are fitted now, so that `fit` raises their errors."""
        fit.models = fit.models or self._fit_stream(fit.stream)
        self._warn_about_models(fit.models)
        self._fit = fit

    def _pop_fit(self) -> Fit | None:
        """A fit that fails must not leave the previous model beside the new column names."""
        previous: Fit | None = self.__dict__.pop("_fit", None)
        return previous

    def _fit_stream(self, stream: Any) -> Sequence[Any]:
        raise NotImplementedError

    def _combine(self, getter: str, values: list[Any]) -> Any:
        """Returns a fitted attribute, given its value in each native model."""
        return values[0]

    def _warn_about_models(self, models: Sequence[Any]) -> None:
        for status in {model.status for model in models} - {"converged", "end-of-stream"}:
            warnings.warn(f"the fit did not converge: {status}", ConvergenceWarning, stacklevel=4)

    def _validate_features(self, X: MatrixLike, *, reset: bool) -> InputMatrix:
        X = fill_masked(X)
        # scikit-learn's validation would take a tenth of the time of a large fit.
        if is_float64_array(X, 2) and not hasattr(self, "feature_names_in_"):
            if reset:
                self.n_features_in_ = X.shape[1]
            if X.shape[1] == self.n_features_in_:
                return as_input_matrix(X)
        return as_input_matrix(validate_data(self, X, reset=reset, **CHECK_ARRAY_OPTIONS))

    def _prepare_prediction(self, X: MatrixLike) -> tuple[Sequence[Any], InputMatrix]:
        """Returns the native models and the validated X, for use without the lock."""
        with self._get_lock():
            return self._get_fit().models, self._validate_features(X, reset=False)

    def _prepare_partial_fit(self) -> bool:
        """Discards a fit that cannot be continued, and returns whether a new stream starts."""
        if hasattr(self, "_fit") and self._fit.stream is None:
            message = "fit retains no rows, so partial_fit starts a new stream: pass it all rows"
            warnings.warn(message, stacklevel=3)
            self._pop_fit()
        return not hasattr(self, "_fit")

    def _push_chunk(
        self, chunk: object, start_stream: Callable[[], Any], *parameters: object
    ) -> Fit:
        if not hasattr(self, "_fit"):
            stream = start_stream()
        elif (stream := self._fit.stream).has_parameters(*parameters):
            # The cached models are dropped first, since Ctrl-C can arrive right after the update.
            self._fit = Fit(stream=stream)
        else:
            raise ValueError("the parameters changed during a stream: clone the estimator")
        stream.push(chunk)
        return Fit(stream=stream)
