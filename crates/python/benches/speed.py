"""Times a fit against the same call from Rust, and `minimize` against a tuned SGD."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

import ospdca

Array = NDArray[np.float64]
Batch = tuple[Array, Array]
T = TypeVar("T")

XTASK = os.environ.get("XTASK", "cargo xtask").split()
REPETITIONS = 5
D = 100
TRUTH = np.random.default_rng(0).normal(size=D) / np.sqrt(D)
TARGET_ERROR = 0.005
SAMPLES = 96_000
TUNING_SEEDS = range(100, 103)
SEEDS = range(1000, 1020)


def time_call(
    job: Callable[[], T], clock: Callable[[], float] = time.perf_counter
) -> tuple[float, T]:
    start = clock()
    result = job()
    return clock() - start, result


def compare_fits() -> None:
    rng = np.random.default_rng(0)
    x = rng.normal(size=(100_000, 50))
    y = x[:, :5].sum(axis=1) + rng.standard_t(3, len(x))
    models = {
        "exact": ospdca.Regressor(penalty="none"),
        "default": ospdca.Regressor(),
        "pca": ospdca.PCA(10),
    }
    with tempfile.TemporaryDirectory() as directory:
        np.save(Path(directory, "x.npy"), x)
        np.save(Path(directory, "y.npy"), y)
        for name, model in models.items():
            rust = []
            python = []
            for _ in range(REPETITIONS):
                job = ["time-fit", name, directory, f"--columns={x.shape[1]}"]
                output = subprocess.check_output([*XTASK, *job])
                rust.append(json.loads(output)["seconds"])
                python += [time_call(partial(model.fit, x, y))[0] for _ in range(10)]
            python_ms = 1e3 * min(python)
            rust_ms = 1e3 * min(rust)
            ratio = python_ms / rust_ms
            print(f"{name}: Python {python_ms:.1f} ms, Rust {rust_ms:.1f} ms, {ratio:.2f} times")


def sample(n: int, rng: np.random.Generator) -> Batch:
    """Phase retrieval where one measurement in ten is an outlier. Symmetric noise leaves TRUTH the minimum."""
    a = rng.standard_normal((n, D))
    return a, abs(a @ TRUTH) + np.where(rng.random(n) < 0.1, 10, 0.1) * rng.standard_normal(n)


def g(x: Array, batch: Batch) -> tuple[float, Array]:
    a, b = batch
    z = a @ x
    size = abs(z)
    return 2 * np.maximum(size, b).sum() / len(b), np.copysign(size > b, z) @ a * (2 / len(b))


def h(x: Array, batch: Batch) -> tuple[float, Array]:
    a, b = batch
    z = a @ x
    return (abs(z) + b).sum() / len(b), np.sign(z) @ a / len(b)


def draw_start(seed: int) -> Array:
    return np.random.default_rng([seed, 1]).normal(0, D**-0.5, D)


def run_sgd(size: int, rate: float, decay: float, tail: float, samples: int, seed: int) -> Array:
    """Steps of rate/t^decay, with the mean of the last `tail` fraction of the iterates."""
    rng = np.random.default_rng(seed)
    x = draw_start(seed)
    total = np.zeros(D)
    steps = samples // size
    averaged = max(1, int(tail * steps))
    for t in range(1, steps + 1):
        a, b = sample(size, rng)
        z = a @ x
        x -= rate / t**decay / size * (np.sign(z * (abs(z) - b)) @ a)
        if t > steps - averaged:
            total += x
    return total / averaged


def run_minimize(samples: int, seed: int) -> Array:
    return ospdca.minimize(g, h, sample, x0=draw_start(seed), max_samples=samples, seed=seed).x


def measure_medians(solve: Callable[[int], Array], seeds: range) -> tuple[float, float]:
    """The error, and the processor's seconds."""
    runs = [time_call(partial(solve, seed), time.process_time) for seed in seeds]
    errors = [min(np.linalg.norm(x - TRUTH), np.linalg.norm(x + TRUTH)) for _, x in runs]
    return float(np.median(errors)), float(np.median([seconds for seconds, _ in runs]))


def measure_time_to_target(name: str, solve: Callable[[int, int], Array]) -> None:
    """Raises the samples until the error is at the target."""
    for samples in range(SAMPLES * 7 // 8, 4 * SAMPLES, SAMPLES // 16):
        error, seconds = measure_medians(partial(solve, samples), SEEDS)
        if error <= TARGET_ERROR:
            break
    print(f"{name}: error {error:.5f} in {seconds:.3f} s, from {samples} samples")


def compare_phase_retrieval() -> None:
    for size in [64, 256, 1024]:
        schedules = [
            partial(run_sgd, size, *steps)
            for steps in product([0.1, 0.3, 1, 3], [0.5, 0.75, 1], [0.5, 0.8, 0.9])
        ]
        best = min(
            schedules,
            key=lambda schedule: measure_medians(partial(schedule, SAMPLES), TUNING_SEEDS),
        )
        measure_time_to_target(f"SGD {best.args}", best)
    measure_time_to_target("minimize", run_minimize)


if __name__ == "__main__":
    for name, job in {"fits": compare_fits, "minimize": compare_phase_retrieval}.items():
        if name in (sys.argv[1:] or [name]):
            job()
