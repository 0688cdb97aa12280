"""Fits with no penalty, beside quantreg and pyfixest."""

import math
import warnings
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
from data import make_category_data, make_regression_data
from harness import (
    Array,
    Comparison,
    Measurement,
    format_shape,
    measure_min_time,
    scale_size,
    select_fastest,
)
from timed_fits import (
    COEFFICIENT_ERROR,
    TimedFit,
    evaluate_fit,
    fit_in_r,
    fit_npy_file,
    fit_with_library,
    measure_coefficient_error,
)

GAP = 1e-9


def compute_loss(x: Any, y: Array, quantiles: Array, result: Array) -> float:
    """The mean of ρ_τ over the rows and the quantiles."""
    betas = result.reshape(len(quantiles), -1).T
    residuals = y[:, None] - betas[0] - x @ betas[1:]
    return float((2 * residuals * (quantiles - (residuals < 0))).mean())


def compare_with_quantreg(
    x: Any,
    y: Array,
    quantiles: Array,
    fit: TimedFit,
    fits: Iterable[tuple[str, TimedFit]],
) -> tuple[Measurement, Measurement, str, bool]:
    compute_error = partial(compute_loss, x, y, quantiles)
    actual = evaluate_fit("ospdca", fit, compute_error)
    runs = [
        evaluate_fit(f"quantreg, {method}", candidate, compute_error)
        for method, candidate in fits
    ]
    min_error = min(run.error for run in [actual, *runs])
    for run in [actual, *runs]:
        run.error -= min_error
    return actual, select_fastest(runs, GAP), "excess objective", actual.error <= GAP


def compare_tall() -> Iterator[Comparison]:
    x, y, _ = make_regression_data(scale_size(500_000), 50)
    actual = fit_npy_file(x, y, "--penalty=none")
    fits = fit_in_r("exact", ["pfn", "pfnb"], x, y)
    job = f"exact fit, {format_shape(x)}, command"
    yield Comparison(
        job, *compare_with_quantreg(x, y, np.r_[0.5], actual, fits), 22, 40
    )


def compare_indicators() -> Iterator[Comparison]:
    count = scale_size(1_000)
    x, y, truth = make_category_data(scale_size(20_000), count)
    exact = fit_with_library("exact", x, y)
    fits = fit_in_r("indicators", ["sfn"], x.toarray(), y)
    table = f"{count:,} indicators, {len(y):,} rows"
    comparison = compare_with_quantreg(x, y, np.r_[0.5], exact, fits)
    yield Comparison(f"exact fit of {table}", *comparison, 1 / 2, 2)

    compute_error = partial(measure_coefficient_error, truth)
    actual = evaluate_fit("ospdca", fit_with_library("default", x, y), compute_error)
    peer = evaluate_fit("ospdca exact fit", exact, compute_error)
    yield Comparison(
        f"default fit of {table}",
        actual,
        peer,
        COEFFICIENT_ERROR,
        actual.error <= 2 * peer.error,
    )


def compare_quantiles() -> Iterator[Comparison]:
    x, y, _ = make_regression_data(scale_size(50_000), 20)
    actual = fit_with_library("percentiles", x, y)
    fits = fit_in_r("quantiles", ["pfnb", "ppro"], x, y)
    comparison = compare_with_quantreg(x, y, np.arange(1, 100) / 100, actual, fits)
    yield Comparison(f"99 quantiles, {format_shape(x)}", *comparison, 8, 20)


def fit_in_pyfixest(x: Array, y: Array) -> Iterator[tuple[str, TimedFit]]:
    import pandas as pd
    import pyfixest

    warnings.filterwarnings("ignore", category=FutureWarning, module="pyfixest")
    table = pd.DataFrame(x).add_prefix("x")
    formula = "y ~ " + " + ".join(table.columns)
    table = table.assign(y=y)
    for method in ("fn", "pfn"):
        fit = partial(pyfixest.quantreg, formula, vcov="hetero", method=method, seed=0)
        model, seconds = measure_min_time(partial(fit, data=table))
        yield method, (model.se().to_numpy()[1:], seconds)


def compare_standard_errors() -> Iterator[Comparison]:
    x, y, _ = make_regression_data(scale_size(100_000), 20)
    # √(τ(1 − τ) / (n·var x)) / f(0), where t₂ has f(0) = 1/√8.
    asymptotic = math.sqrt(6 / len(y))

    def compute_error(standard_errors: Array) -> float:
        return float(np.abs(standard_errors / asymptotic - 1).max())

    actual = evaluate_fit("ospdca", fit_with_library("errors", x, y), compute_error)
    job = f"fit with errors, {format_shape(x)}"
    metric = "largest relative error of a standard error"
    for name, fits, targets in [
        ("quantreg", fit_in_r("errors", ["pfn", "pfnb", "fn"], x, y), (8, 15)),
        ("pyfixest", fit_in_pyfixest(x, y), (2, None)),
    ]:
        runs = (
            evaluate_fit(f"{name}, {method}", fit, compute_error)
            for method, fit in fits
        )
        peer = select_fastest(runs, math.inf)
        yield Comparison(job, actual, peer, metric, actual.error <= 0.1, *targets)
