"""PCA beside scikit-learn and rrcov."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from data import make_pca_data, make_word_counts
from harness import (
    Array,
    Comparison,
    Measurement,
    format_shape,
    measure_min_time,
    run_command,
    save_arrays,
    scale_size,
    select_fastest,
)
from sklearn.decomposition import PCA, IncrementalPCA
from timed_fits import evaluate_fit, fit_in_r, fit_with_library

K = 10


def compute_lost_variance(covariance: Array, components: Any) -> float:
    """The fraction of the variance of the best K components that these miss."""
    basis = np.linalg.qr(np.reshape(components, (K, -1)).T).Q
    best = np.linalg.eigvalsh(covariance)[-K:].sum()
    return float(abs(1 - np.trace(basis.T @ covariance @ basis) / best))


def measure_estimator(
    name: str, model: Any, x: Array, covariance: Array
) -> Measurement:
    _, seconds = measure_min_time(lambda: model.fit(x))
    return Measurement(
        name, seconds, compute_lost_variance(covariance, model.components_)
    )


def compare_online() -> Iterator[Comparison]:
    x, covariance = make_pca_data(scale_size(100_000), 784)
    with save_arrays(x=x) as directory:
        model, seconds = run_command(
            "pca", directory / "x.npy", "--components", K, "--stream"
        )
    actual = Measurement(
        "ospdca", seconds, compute_lost_variance(covariance, model["components"])
    )
    runs = (
        measure_estimator(
            f"IncrementalPCA, {n}", IncrementalPCA(K, batch_size=n), x, covariance
        )
        for n in (200, 20_000)
    )
    peer = select_fastest(runs, 2 * actual.error)
    job = f"online PCA, {format_shape(x)}, command"
    yield Comparison(
        job, actual, peer, "true variance lost", actual.error <= peer.error, 30, 50
    )


def compare_in_memory() -> Iterator[Comparison]:
    for rows, columns in [(100_000, 784), (500_000, 50)]:
        x, _ = make_pca_data(scale_size(rows), columns)
        covariance = np.cov(x, rowvar=False)
        actual = evaluate_fit(
            "ospdca",
            fit_with_library("pca", x),
            partial(compute_lost_variance, covariance),
        )
        runs = (
            measure_estimator(
                f"scikit-learn, {s}",
                PCA(K, svd_solver=s, random_state=0),
                x,
                covariance,
            )
            for s in ("covariance_eigh", "randomized")
        )
        job = f"PCA of {columns} columns, {len(x):,} rows"
        peer = select_fastest(runs, 1e-9)
        yield Comparison(
            job, actual, peer, "sample variance lost", actual.error <= 1e-9, 1.7, 3
        )


def compare_robust() -> Iterator[Comparison]:
    """A tenth of the rows are replaced by a cluster far from the others."""
    x, covariance = make_pca_data(scale_size(20_000), 100)
    x[::10] = np.random.default_rng(1).normal(1, 0.3, x[::10].shape)
    compute_error = partial(compute_lost_variance, covariance)
    actual = evaluate_fit("ospdca", fit_with_library("robust-pca", x), compute_error)
    fits = fit_in_r("hubert", ["projections", "MCD"], x)
    runs = (
        evaluate_fit(f"PcaHubert, {variant}", fit, compute_error)
        for variant, fit in fits
    )
    job = f"robust PCA, {format_shape(x)}"
    peer = select_fastest(runs, 0.01)
    yield Comparison(job, actual, peer, "true variance lost", actual.error <= 0.01, 30)


def compare_sparse() -> Iterator[Comparison]:
    x, _, _ = make_word_counts(scale_size(20_000), scale_size(50_000))

    def variance(components: Array) -> float:
        basis = np.linalg.qr(components.reshape(K, -1).T).Q
        return float((x @ basis).var(axis=0).sum())

    actual = evaluate_fit("ospdca", fit_with_library("pca", x), variance)
    model = PCA(K, svd_solver="arpack", random_state=0)
    _, seconds = measure_min_time(partial(model.fit, x))
    peer = Measurement("scikit-learn, arpack", seconds, variance(model.components_))
    max_variance = max(actual.error, peer.error)
    for run in (actual, peer):
        run.error = 1 - run.error / max_variance
    job = f"PCA of sparse rows, {format_shape(x)}"
    yield Comparison(job, actual, peer, "sample variance lost", actual.error <= 1e-9, 2)
