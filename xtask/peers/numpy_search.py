"""One `lad` Hausdorff estimate in subdiff-saa beside a vectorised NumPy search.

NumPy gets the same algorithm and effort, with all ascents in one matrix product, in
single and in double precision. Every witness is checked here in double precision.
"""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from harness import (
    Array,
    Comparison,
    Measurement,
    measure_min_time,
    run_xtask,
    save_arrays,
)

# The defaults of `subdiff_saa::Estimator`.
DIRECTIONS = 128
STARTS = 16
STEPS = 60
MOMENTUM = 0.5

SIZE = 4096
DIM = 64
SAMPLES = 8


def normalize_rows(rows: Array) -> Array:
    normalized: Array = rows / np.sqrt(np.vecdot(rows, rows))[:, None]
    return normalized


def take_signs_in_place(values: Array) -> Array:
    """Two bit operations, which are faster than np.sign or np.copysign."""
    bits = values.view(f"u{values.itemsize}")
    minus_zero, one = np.array([-0.0, 1.0], values.dtype).view(bits.dtype)
    bits &= minus_zero
    bits |= one
    return values


def search(generators: Array, radius: float, dtype: type[np.floating[Any]]) -> Array:
    """The direction in which the zonotope and the ball are found to differ most."""
    rows = generators.astype(dtype, copy=False)
    rng = np.random.default_rng(0)
    u = normalize_rows(rng.standard_normal((DIRECTIONS, rows.shape[1])).astype(dtype))
    products = rows @ u.T
    order = np.argsort(np.ones(len(rows), dtype) @ np.abs(products, out=products))
    u = u[np.r_[order[: STARTS // 2], order[-STARTS // 2 :]]]
    sides = np.repeat([-1, 1], STARTS // 2).astype(dtype)[:, None]

    momenta = np.zeros_like(u)
    best = -1.0
    witness: Array = u[0]
    for step in range(STEPS):
        points = take_signs_in_place(rows @ u.T).T @ rows
        support_values = np.vecdot(points, u)
        differences = np.abs(support_values - radius)
        best_index = differences.argmax()
        if differences[best_index] > best:
            best = differences[best_index]
            witness = u[best_index]
        momenta = MOMENTUM * (momenta - np.vecdot(momenta, u)[:, None] * u)
        momenta += sides * normalize_rows(points - support_values[:, None] * u)
        u = normalize_rows(u + (1 - step / STEPS) ** 2 * normalize_rows(momenta))
    return witness


def measure_sample(seed: int) -> list[tuple[float, float]]:
    """Seconds and distance: ospdca's, then NumPy's in single and in double precision."""
    normals = np.random.default_rng(seed).standard_normal((SIZE, DIM))
    generators = normalize_rows(normals) * (math.sqrt(DIM) / SIZE)
    log_ratio = math.lgamma(DIM / 2) - math.lgamma((DIM + 1) / 2)
    radius = math.sqrt(DIM / math.pi) * math.exp(log_ratio)

    def gap(witness: Array) -> float:
        u = witness.astype(np.float64)
        return float(abs(np.abs(generators @ u).sum() / np.linalg.norm(u) - radius))

    with save_arrays() as directory:
        generators.astype("<f8").tofile(directory / "generators")
        actual = run_xtask("time-search", directory / "generators", f"--dim={DIM}")
    candidate = [(np.array(actual["direction"]), actual["seconds"])]
    for dtype in (np.float32, np.float64):
        candidate.append(measure_min_time(partial(search, generators, radius, dtype)))
    return [(seconds, gap(witness)) for witness, seconds in candidate]


def compare() -> Iterator[Comparison]:
    means = np.mean(
        [measure_sample(seed + 1) for seed in range(SAMPLES)], axis=0
    ).tolist()
    names = ["ospdca", "NumPy float32", "NumPy float64"]
    actual, *peers = (
        Measurement(name, *mean) for name, mean in zip(names, means, strict=True)
    )
    job = f"Hausdorff search, {SIZE:,} × {DIM}"
    peer = min(peers, key=lambda run: run.seconds)
    yield Comparison(
        job, actual, peer, "distance found", actual.error >= 0.99 * peer.error, 3
    )
