import copy
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from conftest import TRUTH
from scipy import sparse
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, check_estimator

from ospdca import PCA, Regressor

NAMES = list("abcdef")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "estimator",
    [Regressor(), PCA(), PCA(2, robust=True, missing=True), PCA(1, nonzeros=2)],
    ids=repr,
)
def test_scikit_learns_own_checks_pass(estimator):
    results = check_estimator(estimator, on_fail=None)
    failed = {
        item["check_name"]: item["exception"] for item in results if item["status"] == "failed"
    }
    assert len(results) > 40 and not failed
    check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


def to_noncanonical_csr(x):
    """Each row's columns descend, and each value is split over two entries."""
    n, d = x.shape
    columns = np.tile(np.arange(d)[::-1], 2 * n)
    return sparse.csr_array((np.tile(x[:, ::-1] / 2, 2).ravel(), columns, np.arange(n + 1) * 2 * d))


def to_unaligned(x):
    return np.frombuffer(b"." + x.tobytes(), offset=1).reshape(x.shape)


@pytest.mark.parametrize(
    "convert",
    [
        np.asfortranarray,
        np.ndarray.tolist,
        lambda x: x.astype(">f8"),
        lambda x: np.repeat(x, 2, axis=1)[:, ::2],
        to_unaligned,
        sparse.csr_matrix,
        sparse.csc_array,
        sparse.coo_array,
        to_noncanonical_csr,
        lambda x: pd.DataFrame(x, columns=NAMES),
        lambda x: pl.DataFrame(x, schema=NAMES),
    ],
)
def test_every_input_format_gives_the_same_result(convert, dataset):
    x, y = dataset
    expected = Regressor().fit(x, y).predict(x)
    np.testing.assert_allclose(
        Regressor().fit(convert(x), y).predict(convert(x)), expected, atol=1e-7
    )
    scores = PCA(2).fit_transform(x)
    np.testing.assert_allclose(PCA(2).fit_transform(convert(x)), scores, atol=1e-7)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_column_names_are_kept_and_checked(frame, dataset):
    x = frame(dict(zip(NAMES, dataset[0].T)))
    y = dataset[1]
    model = Regressor(exempt=["b"]).fit(x, y)
    assert list(frame(model.summary())["term"]) == ["(intercept)", "a", "b", "c", "f"]
    with pytest.raises(ValueError, match="same order"):
        model.predict(x[NAMES[::-1]])
    scores = PCA(2).set_output(transform=frame.__module__.split(".")[0]).fit_transform(x)
    assert list(scores.columns) == ["pca0", "pca1"]


def test_a_grid_search_over_a_pipeline_finds_the_right_size(dataset):
    grid = {"pca__n_components": np.array([1, 6]), "regressor__lam": np.float32([0.01, 10])}
    search = GridSearchCV(make_pipeline(PCA(), Regressor(penalty="l1")), grid, cv=2).fit(*dataset)
    assert search.best_params_ == {"pca__n_components": 6, "regressor__lam": np.float32(0.01)}
    assert search.best_score_ > 0.9


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda item: pickle.loads(pickle.dumps(item))])
@pytest.mark.parametrize(
    "estimator, attribute",
    [(Regressor(), "coef_"), (Regressor(follow=True), "coef_"), (PCA(2), "components_")],
)
def test_a_stream_resumes_exactly_whatever_its_chunks(clone, estimator, attribute, rng):
    x = rng.normal(size=(60_000, len(TRUTH))) * np.arange(1, 7)
    y = x @ TRUTH + rng.normal(size=len(x))
    single_chunk = clone(estimator).partial_fit(x, y)
    first_part = clone(estimator).partial_fit(x[:41_111], y[:41_111])
    early = getattr(first_part, attribute)
    resumed = clone(first_part).partial_fit(x[41_111:], y[41_111:])
    np.testing.assert_array_equal(getattr(resumed, attribute), getattr(single_chunk, attribute))
    np.testing.assert_array_equal(getattr(first_part, attribute), early)
    assert resumed.n_samples_seen_ == len(x)


def test_a_stream_reports_discarded_rows_and_changed_parameters(dataset):
    x, y = dataset
    with pytest.warns(UserWarning, match="starts a new stream"):
        model = Regressor().fit(x, y).partial_fit(x[:500], y[:500])
    with pytest.raises(ValueError, match="NaN"):
        model.partial_fit(np.r_[x[:9], np.full((1, 6), np.nan)], y[:10])
    with pytest.raises(ValueError, match="parameters changed"):
        model.set_params(quantile=0.9).partial_fit(x, y)
    assert model.n_samples_seen_ == 500
