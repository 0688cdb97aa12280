"""The default regression, beside conquer, lmrob, LassoCV, skglm and the exact fit."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np
from data import make_data_with_effects, make_regression_data, make_word_counts
from harness import Comparison, format_shape, scale_size, select_fastest
from sklearn.linear_model import LassoCV
from timed_fits import (
    COEFFICIENT_ERROR,
    evaluate_fit,
    fit_in_r,
    fit_npy_file,
    fit_with_estimator,
    fit_with_library,
    measure_coefficient_error,
)

# The default, Gaussian, takes twice as long, and the logistic one hangs on t₂ noise.
KERNELS = ["uniform", "parabolic"]


def make_lasso_cv() -> LassoCV:
    """A quarter of its default values of λ, and half its default sweeps."""
    return LassoCV(alphas=25, max_iter=500)


def compare_few_effects() -> Iterator[Comparison]:
    """On one sample either error may be the smaller, so the support must be exact."""
    for kind, rows, uses_command, targets in [
        ("mcp", 500_000, True, (15, 30)),
        ("cv", 20_000, False, (100, 500)),
    ]:
        x, y, truth = make_regression_data(scale_size(rows), 50)
        compute_error = partial(measure_coefficient_error, truth)
        candidate = (
            fit_npy_file(x, y) if uses_command else fit_with_library("default", x, y)
        )
        actual = evaluate_fit("ospdca", candidate, compute_error)
        fits = fit_in_r(kind, KERNELS, x, y)
        runs = (
            evaluate_fit(f"conquer {kind.upper()}, {k}", f, compute_error)
            for k, f in fits
        )
        peer = select_fastest(runs, 2 * actual.error)
        right_support = np.array_equal(candidate[0][1:] != 0, truth != 0)
        is_accurate = right_support and actual.error <= 2 * peer.error
        job = f"default fit, {format_shape(x)}" + (", command" if uses_command else "")
        yield Comparison(job, actual, peer, COEFFICIENT_ERROR, is_accurate, *targets)


def compare_many_effects() -> Iterator[Comparison]:
    """Half the columns have an effect, typically of four standard errors."""
    rows = scale_size(5_000)
    columns = scale_size(1_000)
    truth = np.random.default_rng(1).normal(0, 4 * math.sqrt(6 / rows), columns)
    truth[::2] = 0
    x, y = make_data_with_effects(rows, truth)
    actual, peer = (
        evaluate_fit(
            name, fit_with_library(fit, x, y), partial(measure_coefficient_error, truth)
        )
        for name, fit in [("ospdca", "default"), ("ospdca exact fit", "exact")]
    )
    job = f"default fit of many effects, {format_shape(x)}"
    yield Comparison(
        job, actual, peer, COEFFICIENT_ERROR, actual.error <= peer.error, 1 / 8
    )


def compare_contaminated() -> Iterator[Comparison]:
    """Every column has an effect, and a tenth of the rows have their features shifted."""
    rng = np.random.default_rng(1)
    truth = rng.choice([-1.0, 1.0], 20) * rng.uniform(1, 2, 20)
    x, y = make_data_with_effects(scale_size(100_000), truth)
    x[::10] += rng.normal(10, 1, x[::10].shape)
    compute_error = partial(measure_coefficient_error, truth)
    actual = evaluate_fit("ospdca", fit_with_library("default", x, y), compute_error)
    ((_, fit),) = fit_in_r("lmrob", ["MM"], x, y)
    peer = evaluate_fit("lmrob", fit, compute_error)
    job = f"default fit of contaminated rows, {format_shape(x)}"
    yield Comparison(
        job, actual, peer, COEFFICIENT_ERROR, actual.error <= 1.5 * peer.error, 20
    )


def compare_sparse() -> Iterator[Comparison]:
    from skglm import MCPRegression

    x, y, truth = make_word_counts(scale_size(20_000), scale_size(50_000))
    job = f"default fit of sparse rows, {format_shape(x)}"
    compute_error = partial(measure_coefficient_error, truth)
    actual = evaluate_fit("ospdca", fit_with_library("default", x, y), compute_error)
    columns = x.tocsc()
    peer = evaluate_fit(
        "LassoCV", fit_with_estimator(make_lasso_cv(), columns, y), compute_error
    )
    yield Comparison(
        job, actual, peer, COEFFICIENT_ERROR, actual.error <= peer.error, 50, 200
    )

    # skglm is told the noise level, and gets columns whose mean square is 1.
    scales = np.sqrt(columns.power(2).mean(axis=0))
    columns.data /= np.repeat(scales, np.diff(columns.indptr))
    model = MCPRegression(alpha=math.sqrt(2 * math.log(2 * len(truth)) / len(y)))
    model.fit(columns, y)  # Compiles its kernels.
    beta, seconds = fit_with_estimator(model, columns, y)
    np.divide(beta[1:], scales, out=beta[1:], where=scales > 0)
    peer = evaluate_fit("skglm, one MCP fit", (beta, seconds), compute_error)
    yield Comparison(
        job, actual, peer, COEFFICIENT_ERROR, actual.error <= 2 * peer.error
    )
