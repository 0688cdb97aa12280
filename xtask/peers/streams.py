"""Regressions in one pass, beside SGDRegressor, and beside polars reading the file."""

import math
import statistics
from collections.abc import Callable, Iterator
from functools import partial

import polars as pl
from data import make_regression_data
from harness import (
    Array,
    Comparison,
    Measurement,
    format_shape,
    measure_min_time,
    save_arrays,
    scale_size,
)
from sklearn.linear_model import SGDRegressor
from timed_fits import (
    COEFFICIENT_ERROR,
    TimedFit,
    evaluate_fit,
    fit_with_command,
    fit_with_estimator,
    fit_with_library,
    measure_coefficient_error,
)

COLUMNS = 50
SEEDS = 3


def fit_sgd(x: Array, y: Array) -> TimedFit:
    loss = {"loss": "epsilon_insensitive", "epsilon": 0, "penalty": "l1"}
    return fit_with_estimator(
        SGDRegressor(**loss, max_iter=1, tol=None, shuffle=False), x, y
    )


def compare_one_pass() -> Iterator[Comparison]:
    methods: dict[str, Callable[[Array, Array], TimedFit]] = {
        "stream of all rows": partial(fit_with_library, "stream"),
        "stream that tracks drift": partial(fit_with_library, "follow"),
        "SGDRegressor": fit_sgd,
    }
    runs: dict[str, list[Measurement]] = {name: [] for name in methods}
    for seed in range(SEEDS):
        x, y, truth = make_regression_data(scale_size(500_000), COLUMNS, seed)
        for name, fit in methods.items():
            runs[name].append(
                evaluate_fit(name, fit(x, y), partial(measure_coefficient_error, truth))
            )
    *streams, peer = (
        Measurement(
            name,
            statistics.median(run.seconds for run in seeds),
            math.sqrt(statistics.mean(run.error**2 for run in seeds)),
        )
        for name, seeds in runs.items()
    )
    for actual in streams:
        job = f"{actual.name}, {format_shape(x)}"
        yield Comparison(
            job,
            actual,
            peer,
            f"RMS {COEFFICIENT_ERROR}",
            actual.error <= peer.error,
            2,
            5,
        )


def compare_csv() -> Iterator[Comparison]:
    """polars fits nothing, so the reference error is that of the fit in memory."""
    x, y, truth = make_regression_data(scale_size(200_000), COLUMNS)
    compute_error = partial(measure_coefficient_error, truth)
    in_memory = compute_error(fit_with_library("default", x, y)[0])
    with save_arrays() as directory:
        file = directory / "table.csv"
        pl.DataFrame(x).with_columns(y=y).write_csv(file)
        actual = evaluate_fit(
            "ospdca", fit_with_command(file, "--target=y", "--stream"), compute_error
        )
        _, seconds = measure_min_time(partial(pl.read_csv, file))
    peer = Measurement("polars, only reading", seconds, in_memory)
    job = f"CSV to a streamed fit, {format_shape(x)}, command"
    metric = f"{COEFFICIENT_ERROR}, beside in memory"
    yield Comparison(job, actual, peer, metric, actual.error <= 3 * in_memory, 1.2, 2)
