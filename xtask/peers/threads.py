"""Large fits on two threads beside one."""

from collections.abc import Iterator
from operator import itemgetter

import numpy as np
from data import make_regression_data
from harness import (
    Comparison,
    Measurement,
    format_shape,
    run_xtask,
    save_arrays,
    scale_size,
    set_thread_count,
)

# The task's name for a fit, the report's, and the shape.
FITS = [
    ("default", "default fit", 500_000, 50),
    ("exact", "exact fit", 100_000, 300),
    ("pca", "PCA", 50_000, 784),
]
# The two sides alternate, since the memory bandwidth of a shared machine drifts.
REPETITIONS = 2


def compare() -> Iterator[Comparison]:
    for job, name, rows, columns in FITS:
        x, y, _ = make_regression_data(scale_size(rows), columns)
        results = []
        with save_arrays(x=x, y=y) as directory:
            for count in (1, 2) * REPETITIONS:
                set_thread_count(count)
                results.append(
                    run_xtask("time-fit", job, directory, f"--columns={columns}")
                )
        one, two = (min(results[k::2], key=itemgetter("seconds")) for k in (0, 1))
        change = float(np.abs(np.subtract(one["result"], two["result"])).max())
        yield Comparison(
            f"{name}, {format_shape(x)}, two threads",
            Measurement("ospdca", two["seconds"], change),
            Measurement("ospdca on one thread", one["seconds"], 0),
            "largest change",
            change == 0,
        )
