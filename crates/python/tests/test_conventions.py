"""The conventions of NumPy and scikit-learn: weights, masks, labels, attributes and displays."""

import pickle

import numpy as np
import pandas as pd
import pytest
from conftest import TRUTH
from sklearn import decomposition
from sklearn.pipeline import make_pipeline

from ospdca import PCA, Regressor


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
@pytest.mark.parametrize("total", [1e-6, 1, 1e9])
def test_fractional_sample_weights_are_relative(method, total, dataset, rng):
    weights = rng.uniform(0.5, 2, len(dataset[1]))
    expected = Regressor(errors=True).fit(*dataset, weights=weights)
    actual = getattr(Regressor(errors=True), method)(*dataset, total * weights / weights.sum())
    np.testing.assert_allclose(actual.coef_, TRUTH, atol=0.1)
    np.testing.assert_allclose(actual.coef_, expected.coef_)
    np.testing.assert_allclose(actual.standard_errors_, expected.standard_errors_, rtol=0.02)


def test_a_stream_with_relative_weights_keeps_them_relative(dataset):
    x, y = dataset
    weights = np.repeat([0.5, 7.0], len(y) // 2)
    expected = Regressor(errors=True).partial_fit(x, y, weights=weights)
    actual = Regressor(errors=True).partial_fit(x[:1500], y[:1500], weights[:1500])
    actual = pickle.loads(pickle.dumps(actual)).partial_fit(x[1500:], y[1500:], weights[1500:])
    np.testing.assert_array_equal(actual.standard_errors_, expected.standard_errors_)


@pytest.mark.parametrize(
    "estimator, name",
    [(Regressor(), "coef_"), (Regressor([0.2, 0.8]), "intercept_"), (PCA(2), "components_")],
)
def test_fitted_attributes_are_read_only(estimator, name, dataset):
    value = getattr(estimator.fit(*dataset), name)
    with pytest.raises(AttributeError, match=f"{name} is read-only"):
        setattr(estimator, name, -value)
    with pytest.raises(ValueError, match="read-only"):
        value[0] = 7


def test_masked_entries_are_missing_values(dataset, rng):
    x, y = dataset
    mask = rng.random(x.shape) < 0.1
    masked = np.ma.array(np.where(mask, -9999, x), mask=mask)
    expected = PCA(2, missing=True).fit_transform(np.where(mask, np.nan, x))
    np.testing.assert_array_equal(PCA(2, missing=True).fit_transform(masked), expected)

    model = Regressor().fit(np.ma.array(x), np.ma.array(y))
    masked_vector = np.ma.array(np.ones(len(y), int), mask=mask[:, 0])
    for call in [
        lambda: model.predict(masked),
        lambda: model.score(x, masked_vector),
        lambda: PCA(2).fit(masked),
        lambda: Regressor().fit(masked, y),
        lambda: Regressor().fit(x, masked_vector),
        lambda: Regressor().fit(x, y, masked_vector),
        lambda: Regressor().fit(x, y, clusters=masked_vector),
    ]:
        with pytest.raises(ValueError, match="NaN|missing label"):
            call()


@pytest.mark.parametrize("dtype", [np.int64, np.uint8, np.float32, np.str_, "datetime64[D]"])
def test_numpy_scalars_are_cluster_labels(dtype, dataset):
    labels = np.arange(len(dataset[1])) // 10
    model = Regressor(penalty="none", errors=True)
    expected = model.fit(*dataset, clusters=labels).standard_errors_
    actual = model.fit(*dataset, clusters=list(labels.astype(dtype))).standard_errors_
    np.testing.assert_allclose(actual, expected)


@pytest.mark.parametrize("estimator", [Regressor(), PCA(), PCA(5)])
def test_introspection_does_not_fit_a_stream(estimator, dataset, monkeypatch):
    calls = []
    monkeypatch.setattr(type(estimator), "_fit_stream", lambda *_: calls.append("fit"))
    estimator.partial_fit(dataset[0][:3], dataset[1][:3])
    assert "status_" in dir(estimator)
    for display in [estimator, make_pipeline(estimator)]:
        assert type(estimator).__name__ in display._repr_mimebundle_()["text/html"]
    assert not calls


def test_a_stream_may_start_with_fewer_rows_than_columns(dataset):
    x, y = dataset
    model = PCA().partial_fit(x[:3])
    assert model.n_components_ == 3 and model.transform(x).shape == (len(x), 3)
    expected = decomposition.PCA().fit(x[:3]).explained_variance_
    np.testing.assert_allclose(model.explained_variance_, expected, atol=1e-9)
    model.partial_fit(x[3:])
    np.testing.assert_array_equal(model.components_, PCA().partial_fit(x).components_)
    with pytest.raises(ValueError, match="at most 3"):
        PCA(5).partial_fit(x[:3]).transform(x)
    for penalty in ["capped-l1", "l1", "none"]:
        assert np.isfinite(Regressor(penalty=penalty).partial_fit(x[:3], y[:3]).predict(x)).all()


def test_the_summary_escapes_control_characters(dataset):
    x = pd.DataFrame(dataset[0], columns=["\x1b[2Ja", *"bcdef"])
    summary = Regressor().fit(x, dataset[1]).summary()
    assert summary["term"][1] == "\x1b[2Ja"
    assert "\x1b" not in str(summary) and r"\x1b[2Ja" in str(summary)
