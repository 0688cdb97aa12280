import numpy as np
import pytest
from conftest import TRUTH
from scipy import stats
from sklearn import decomposition
from sklearn.linear_model import QuantileRegressor

from ospdca import PCA, Regressor


def test_the_lasso_is_that_of_scikit_learn(dataset, rng):
    x = dataset[0][:300]
    y = dataset[1][:300]
    counts = rng.uniform(0, 3, 300)
    baseline = QuantileRegressor(quantile=0.3, alpha=0.05).fit(x, y, counts)
    actual = Regressor(0.3, "l1", lam=0.1, standardize=False).fit(x, y, counts)
    np.testing.assert_allclose(actual.coef_, baseline.coef_, atol=1e-6)
    assert actual.intercept_ == pytest.approx(baseline.intercept_, abs=1e-6)


def test_bad_leverage_points_are_excluded(dataset):
    x, y = dataset
    x[:100, 0] += 50
    model = Regressor().fit(x, y)
    assert set(range(100)) <= set(model.set_aside_) and model.n_set_aside_ < 120
    np.testing.assert_allclose(model.coef_, TRUTH, atol=0.1)
    with pytest.warns(UserWarning, match="distort"):
        Regressor(penalty=None).fit(x, y)


def test_standard_errors_match_the_asymptotic_formula(dataset):
    x, y = dataset
    model = Regressor(penalty="none", errors=True).fit(x, y)
    asymptotic_error = 0.5 / stats.t(3).pdf(0) / np.sqrt(len(x))
    np.testing.assert_allclose(model.standard_errors_, asymptotic_error / x.std(axis=0), rtol=0.25)
    assert model.intercept_standard_error_ == pytest.approx(asymptotic_error, rel=0.25)
    summary = model.summary(0.9)
    half_width = (summary["high"] - summary["coefficient"])[1:]
    np.testing.assert_allclose(half_width, 1.645 * model.standard_errors_, rtol=0.01)
    assert "90%" in str(summary) and "x5" in str(summary)


def test_only_counts_increase_the_effective_sample_size(dataset):
    x, y = dataset
    model = Regressor(penalty="none", errors=True)
    unweighted = model.fit(x, y).standard_errors_
    np.testing.assert_allclose(model.fit(x, y, 4).standard_errors_, unweighted / 2, rtol=0.2)
    np.testing.assert_allclose(model.fit(x, y, weights=4).standard_errors_, unweighted)
    labels = [f"site {i}" for i in range(len(x))] * 4
    model.fit(np.tile(x, (4, 1)), np.tile(y, 4), clusters=labels)
    np.testing.assert_allclose(model.standard_errors_, unweighted, rtol=0.25)


def test_missing_standard_errors_are_explained(dataset):
    assert not hasattr(Regressor().fit(*dataset), "standard_errors_")
    lasso = Regressor(penalty="l1", errors=True).fit(*dataset)
    assert np.isnan(lasso.standard_errors_).all() and "shrunk" in str(lasso.summary())


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_several_quantiles_have_nominal_coverage(method, dataset):
    x, y = dataset
    model = getattr(Regressor([0.9, 0.1, 0.5], errors=True), method)(x, y)
    assert model.coef_.shape == model.standard_errors_.shape == (3, 6)
    np.testing.assert_allclose((y[:, None] < model.predict(x)).mean(0), [0.9, 0.1, 0.5], atol=0.01)
    extrapolated = model.predict(1e3 * x)
    assert (extrapolated[:, 1] <= extrapolated[:, 2]).all() and (
        extrapolated[:, 2] <= extrapolated[:, 0]
    ).all()
    assert 0.6 < model.score(x, y) < 1


def test_the_path_starts_empty_and_a_warm_start_ends_as_a_cold_one(dataset):
    path = Regressor(penalty="l1").path(*dataset)
    assert not path[0].coef_.any() and path[-1].coef_[TRUTH != 0].all()
    warm = path[0].set_params(warm_start=True, lam=path[-1].lam_).fit(*dataset)
    np.testing.assert_allclose(warm.coef_, path[-1].coef_, atol=1e-6)


def test_following_tracks_a_change(rng):
    x = rng.normal(size=(60_000, 6))
    y = x @ TRUTH * np.repeat([1, -1], 30_000) + rng.normal(size=len(x))
    np.testing.assert_allclose(Regressor(follow=True).fit(x, y).coef_, -TRUTH, atol=0.1)


def test_ordinary_components_are_those_of_scikit_learn(dataset):
    x = dataset[0]
    actual = PCA(3).fit(x)
    baseline = decomposition.PCA(3).fit(x)
    np.testing.assert_allclose(
        abs(actual.components_ @ baseline.components_.T), np.eye(3), atol=1e-8
    )
    for name in ["explained_variance_", "explained_variance_ratio_", "mean_"]:
        np.testing.assert_allclose(getattr(actual, name), getattr(baseline, name))
    reconstruction = baseline.inverse_transform(baseline.transform(x))
    np.testing.assert_allclose(
        actual.inverse_transform(actual.transform(x)), reconstruction, atol=1e-7
    )
    np.testing.assert_allclose(
        actual.distances(x).orthogonal, np.linalg.norm(x - reconstruction, axis=1)
    )


def test_robust_components_survive_missing_values_and_outliers(rng):
    x = rng.normal(size=(1000, 1)) * [3, 3, 0, 0] + 0.1 * rng.normal(size=(1000, 4))
    x[:50, 2] += 100
    x[100::10, 0] = np.nan
    model = PCA(1, robust=True, missing=True).fit(x)
    np.testing.assert_allclose(model.components_, [[0.707, 0.707, 0, 0]], atol=0.02)
    assert model.distances(x).outlier[:50].all()


@pytest.mark.parametrize(
    "estimator, message",
    [
        (Regressor(1.5), "the quantile is 1.5: it must be strictly between 0 and 1"),
        (Regressor([]), "quantile is empty"),
        (Regressor(penalty="l2"), "invalid penalty 'l2': expected one of 'capped-l1'"),
        (Regressor(lam="big"), "invalid lam 'big'"),
        (Regressor(lam=-1), "lambda is -1"),
        (Regressor(exempt=[6]), "an exempt column index is 6"),
        (Regressor(exempt=["age"]), "no column of that name"),
        (Regressor([0.1, 0.9], follow=True), "one quantile"),
        (PCA(7), "ask for at most 6"),
        (PCA(-1), "components"),
        (PCA(0.9), "components"),
        (PCA(2, nonzeros=2, penalty=0.1), "give one of them"),
    ],
)
def test_bad_settings_are_named(estimator, message, dataset):
    with pytest.raises(ValueError, match=message):
        estimator.fit(*dataset)


def test_bad_rows_are_named_and_leave_no_stale_model(dataset):
    x, y = dataset
    model = Regressor().fit(x, y)
    with pytest.raises(ValueError, match="expected 2000 responses but got 5"):
        model.fit(x, y[:5])
    assert not hasattr(model, "coef_")
    with pytest.raises(ValueError, match="the count of row 1 is -1"):
        model.fit(x, y, -1)
    with pytest.raises(ValueError, match="give every row a label"):
        model.fit(x, y, clusters=np.full(len(y), np.nan))
    x[2, 1] = np.inf
    for estimator in [model, PCA(1)]:
        with pytest.raises(ValueError, match="row 3, column 2 is inf"):
            estimator.fit(x, y)
