"""The same numbers as the `ospdca` command, which `OSPDCA` names or cargo builds."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ospdca import PCA, Regressor

MANIFEST = Path(__file__).parents[2] / "ospdca" / "Cargo.toml"
CARGO = ["cargo", "run", "--quiet", "--manifest-path", MANIFEST, "--"]


def run_command(frame, subcommand, options):
    program = [os.environ["OSPDCA"]] if "OSPDCA" in os.environ else CARGO
    arguments = [*program, subcommand, "-", "--json", *options.split()]
    text = frame.to_csv(index=False)
    return json.loads(subprocess.check_output(arguments, input=text, text=True))


@pytest.mark.parametrize(
    "options, model",
    [
        ("", Regressor()),
        ("--penalty none --quantile 0.8", Regressor(0.8, "none")),
        ("--penalty mcp --lambda 0.1 --alpha 2", Regressor(penalty="mcp", lam=0.1, alpha=2)),
        ("--exempt b --no-intercept", Regressor(exempt=["b"], fit_intercept=False)),
        ("--select sparse --outliers keep", Regressor(select="sparse", outliers="keep")),
        ("--follow", Regressor(follow=True)),
    ],
)
def test_regression(options, model, dataset):
    x = pd.DataFrame(dataset[0], columns=list("abcdef"))
    y = dataset[1]
    output = run_command(x.assign(y=y), "regress", f"--target y {options}")
    model.fit(x, y)
    assert list(output["coefficients"].values()) == model.coef_.tolist()
    assert (output["intercept"], output["loss"]) == (model.intercept_, model.loss_)


@pytest.mark.parametrize("option, method", [("", "fit"), ("--stream", "partial_fit")])
def test_errors_of_several_quantiles_with_counts(option, method, dataset, rng):
    x = pd.DataFrame(dataset[0], columns=list("abcdef"))
    y = dataset[1]
    counts = rng.integers(1, 4, len(y))
    options = f"--target y --counts n --quantile 0.3,0.6 --penalty none --errors {option}"
    fits = run_command(x.assign(y=y, n=counts), "regress", options)["fits"]
    model = getattr(Regressor([0.3, 0.6], "none", errors=True), method)(x, y, counts)
    for key, actual in [("coefficients", model.coef_), ("standard_errors", model.standard_errors_)]:
        assert [list(fit[key].values()) for fit in fits] == actual.tolist()


@pytest.mark.parametrize(
    "options, model",
    [
        ("", PCA(2)),
        ("--robust --scale", PCA(2, robust=True, scale=True)),
        ("--nonzeros 2 --no-center", PCA(2, nonzeros=2, center=False)),
        ("--half-life 500", PCA(2, half_life=500)),
    ],
)
def test_components(options, model, dataset):
    x = pd.DataFrame(dataset[0], columns=list("abcdef"))
    output = run_command(x, "pca", f"--components 2 {options}")
    np.testing.assert_array_equal(output["components"], model.fit(x).components_)
