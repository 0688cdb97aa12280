"""The table of a regression's coefficients."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._native import RegressionModel

_UNCERTAINTY_COLUMNS = ("standard_error", "low", "high", "p_value")


class Summary(dict[str, NDArray[Any]]):
    """A dictionary of columns that prints as a table and converts to a pandas or polars frame.

    They are `quantile`, `term`, `coefficient`, `standard_error`, `low`, `high` and `p_value`.
    """

    #: A description of each fit, and the assumptions of its standard errors.
    notes: list[str]

    def __repr__(self) -> str:
        columns = []
        for name, values in self.items():
            if name == "term":
                cells = [name, *map(_escape_control_characters, values)]
                align = str.ljust
            elif np.isnan(values).all():
                continue
            else:
                numbers = ("" if np.isnan(value) else f"{value:.5g}" for value in values)
                cells = [name, *numbers]
                align = str.rjust
            width = max(map(len, cells))
            columns.append([align(cell, width) for cell in cells])
        lines = ["  ".join(row).rstrip() for row in zip(*columns, strict=True)]
        return "\n".join([*lines, "", *self.notes])


def build_summary(
    models: Sequence[RegressionModel], names: Sequence[str] | None, level: float
) -> Summary:
    tables = [_tabulate_model(model, names, level) for model in models]
    summary = Summary({key: np.concatenate([table[key] for table in tables]) for key in tables[0]})
    notes = [_describe_fit(model) for model in models]
    notes += [note for model in models for note in _describe_standard_errors(model, level)]
    summary.notes = list(dict.fromkeys(notes))
    return summary


def _tabulate_model(
    model: RegressionModel, names: Sequence[str] | None, level: float
) -> dict[str, NDArray[Any]]:
    support = np.flatnonzero(model.coefficients)
    terms = ["(intercept)", *(f"x{j}" if names is None else names[j] for j in support.tolist())]
    uncertainty = model.compute_uncertainty(level).reshape(-1, len(_UNCERTAINTY_COLUMNS))
    return {
        "quantile": np.full(len(terms), model.quantile),
        "term": np.array(terms),
        "coefficient": np.r_[model.intercept, model.coefficients[support]],
        **dict(zip(_UNCERTAINTY_COLUMNS, uncertainty[np.r_[-1, support]].T, strict=True)),
    }


def _describe_fit(model: RegressionModel) -> str:
    coefficients = model.coefficients
    return (
        f"Quantile {model.quantile:g}: {np.count_nonzero(coefficients)} of {len(coefficients)} "
        f"columns, {model.recent_row_count} rows used and {model.excluded_row_count} excluded, "
        f"{model.pseudo_r_squared:.1%} of the loss explained, {model.status}."
    )


def _describe_standard_errors(model: RegressionModel, level: float) -> list[str]:
    if model.covariance_error:
        return [f"No standard errors at quantile {model.quantile:g}: {model.covariance_error}."]
    covariance = model.covariance_info
    if covariance is None:
        return ["For standard errors, fit with errors=True."]
    notes = [f"The confidence level is {100 * level:g}%."]
    if cluster_count := covariance["cluster_count"]:
        notes.append(f"Standard errors are cluster-robust, with {cluster_count} clusters.")
    if covariance["is_conditional"]:
        notes.append("Standard errors are conditional on the selected columns.")
    if covariance["has_rare_columns"]:
        notes.append("A column that varies in too few rows has no standard error.")
    return notes


def _escape_control_characters(text: str) -> str:
    """Column names come from the data, and must not send escape sequences to a terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)
