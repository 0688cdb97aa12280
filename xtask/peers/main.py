"""Runs one job of `cargo xtask peers`, and prints each of its rows as a line of JSON."""

import json
import sys
from dataclasses import asdict
from importlib.metadata import version
from pkgutil import resolve_name

import sklearn
from harness import THREADS, set_thread_count

# By name, since some peers take seconds to import.
JOBS = {
    "step": "step:compare_steps",
    "exact": "exact:compare_tall",
    "indicators": "exact:compare_indicators",
    "errors": "exact:compare_standard_errors",
    "quantiles": "exact:compare_quantiles",
    "default": "default:compare_few_effects",
    "many-effects": "default:compare_many_effects",
    "contaminated": "default:compare_contaminated",
    "real": "real_tables:compare",
    "sparse": "default:compare_sparse",
    "stream": "streams:compare_one_pass",
    "csv": "streams:compare_csv",
    "pca": "pca:compare_in_memory",
    "online-pca": "pca:compare_online",
    "robust-pca": "pca:compare_robust",
    "sparse-pca": "pca:compare_sparse",
    "search": "numpy_search:compare",
    "threads": "threads:compare",
}
PACKAGES = ["numpy", "scipy", "scikit-learn", "skglm", "pyfixest", "polars", "rehline"]


def main(job: str) -> None:
    if job == "versions":
        packages = (f"{name} {version(name)}" for name in PACKAGES)
        print(f"Python {sys.version.split()[0]}", *packages, sep=", ")
        return
    set_thread_count(THREADS)
    sklearn.set_config(assume_finite=True)
    for row in resolve_name(JOBS[job])():
        print(json.dumps(asdict(row)), flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
