"""What every comparison shares: timing, the ospdca programs, and the reported record."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
T = TypeVar("T")

# `cargo xtask peers` sets these.
PROGRAMS = Path(os.environ["PEERS_PROGRAMS"])
QUICK = os.environ["PEERS_QUICK"] == "true"
THREADS = int(os.environ["RAYON_NUM_THREADS"])

ALL_CORES = sorted(os.sched_getaffinity(0)) if sys.platform == "linux" else []


@dataclass
class Measurement:
    """One method's minimum time, and the error of its result as computed here."""

    name: str
    seconds: float
    error: float


@dataclass
class Comparison:
    """One line of the report. The ratios are the peer's time over ospdca's."""

    job: str
    actual: Measurement
    peer: Measurement
    metric: str
    is_accurate: bool
    min_ratio: float | None = None
    target_ratio: float | None = None
    is_lower_bound: bool = False
    is_detail: bool = False


def set_thread_count(count: int) -> None:
    """Also sets the CPU affinity, so that an I/O thread cannot use a further core."""
    os.environ["RAYON_NUM_THREADS"] = str(count)
    if sys.platform == "linux":
        os.sched_setaffinity(0, ALL_CORES[:count])


def scale_size(rows: int) -> int:
    return rows // 10 if QUICK else rows


def format_shape(x: Any) -> str:
    return f"{x.shape[0]:,} × {x.shape[1]:,}"


@contextmanager
def save_arrays(**arrays: Array) -> Iterator[Path]:
    """A temporary directory with NAME.npy for each array."""
    with tempfile.TemporaryDirectory(dir=sys.prefix) as directory:
        for name, array in arrays.items():
            np.save(Path(directory, name), np.ascontiguousarray(array))
        yield Path(directory)


def time_call(job: Callable[[], T]) -> tuple[T, float]:
    start = time.perf_counter()
    return job(), time.perf_counter() - start


def measure_min_time(job: Callable[[], T]) -> tuple[T, float]:
    """Repeats three times and for 0.2 s, but starts no run after 3 s."""
    times: list[float] = []
    while True:
        result, seconds = time_call(job)
        times.append(seconds)
        if sum(times) > (0.2 if len(times) >= 3 else 3):
            return result, min(times)


def select_fastest(runs: Iterable[Measurement], max_error: float) -> Measurement:
    """The fastest run with an error of at most `max_error`, or the fastest of all if none has."""
    variants = list(runs)
    for run in variants:
        print(f"  {run.name}: {run.seconds:.3g} s, {run.error:.2g}", file=sys.stderr)
    return min(variants, key=lambda run: (not run.error <= max_error, run.seconds))


def run_xtask(*arguments: object) -> Any:
    """The output of a task that times a library call."""
    return json.loads(run_program(PROGRAMS / "xtask", *arguments))


def run_command(*arguments: object) -> tuple[Any, float]:
    """The result of an `ospdca` command, and its time from start to exit."""
    text, seconds = measure_min_time(
        lambda: run_program(PROGRAMS / "ospdca", *arguments, "--json")
    )
    return json.loads(text), seconds


def run_program(*arguments: object) -> str:
    words = [str(argument) for argument in arguments]
    process = subprocess.run(words, capture_output=True, text=True, check=False)
    if process.returncode:
        raise RuntimeError(f"{' '.join(words)} failed:\n{process.stderr}")
    return process.stdout
