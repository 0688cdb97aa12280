"""Timed fits by each interface and peer, and their errors.

A vector of coefficients starts with the intercept.
"""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from harness import (
    Array,
    Measurement,
    measure_min_time,
    run_command,
    run_program,
    run_xtask,
    save_arrays,
)
from scipy.sparse import issparse

# A result and its time in seconds.
TimedFit = tuple[Array, float]
COEFFICIENT_ERROR = "‖β − β*‖"


def measure_coefficient_error(truth: Array, beta: Array) -> float:
    return float(np.linalg.norm(beta - np.r_[0, truth]))


def evaluate_fit(
    name: str, fit: TimedFit, compute_error: Callable[[Array], float]
) -> Measurement:
    return Measurement(name, fit[1], compute_error(fit[0]))


def fit_with_library(job: str, x: Any, y: Array | None = None) -> TimedFit:
    arrays = {"x": x}
    if issparse(x):
        parts = {"x": x.data, "starts": x.indptr, "indices": x.indices}
        arrays = {name: part.astype(float) for name, part in parts.items()}
    if y is not None:
        arrays["y"] = y
    with save_arrays(**arrays) as directory:
        result = run_xtask("time-fit", job, directory, f"--columns={x.shape[1]}")
    return np.array(result["result"]), result["seconds"]


def fit_with_command(*arguments: object) -> TimedFit:
    model, seconds = run_command("regress", *arguments)
    return np.array([model["intercept"], *model["coefficients"].values()]), seconds


def fit_npy_file(x: Array, y: Array, *options: str) -> TimedFit:
    with save_arrays(table=np.c_[x, y]) as directory:
        return fit_with_command(
            directory / "table.npy", "--target", x.shape[1] + 1, *options
        )


def fit_with_estimator(model: Any, x: Any, y: Array) -> TimedFit:
    _, seconds = measure_min_time(lambda: model.fit(x, y))
    return np.r_[model.intercept_, model.coef_], seconds


def fit_in_r(
    kind: str, variants: list[str], *columns: Array
) -> Iterator[tuple[str, TimedFit]]:
    table = np.column_stack(columns)
    with save_arrays() as directory:
        file = directory / "table"
        script = Path(__file__).with_name("fits.R")
        file.write_bytes(table.tobytes(order="F"))
        lines = run_program(
            "Rscript", script, file, len(table), kind, *variants
        ).splitlines()
    for variant, line in zip(variants, lines, strict=True):
        seconds, *result = map(float, line.split())
        yield variant, (np.array(result), seconds)
