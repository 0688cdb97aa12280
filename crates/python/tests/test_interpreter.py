"""Memory, threads, signals and forks."""

import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import sparse

from ospdca import PCA, Regressor, Search, hausdorff, sampling_error, sets

unix = pytest.mark.skipif(os.name != "posix", reason="needs signals and fork")


@pytest.fixture
def large_dataset(rng):
    x = rng.normal(size=(100_000, 50))
    return x, x[:, 0] + rng.normal(size=len(x))


@pytest.mark.parametrize("estimator", [Regressor(), PCA(2)])
def test_a_c_ordered_array_is_not_copied(estimator, large_dataset):
    tracemalloc.start()
    estimator.fit(*large_dataset)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < large_dataset[0].nbytes / 20


def assert_interrupted(job):
    """The timer's thread can send the signal only if the job has released the GIL."""
    timer = threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT])
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            timer.start()
            job()
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, previous_handler)


@unix
def test_ctrl_c_stops_a_fit_that_would_take_minutes(large_dataset, dataset):
    model = Regressor(np.linspace(0.01, 0.99, 50_000))
    assert_interrupted(lambda: model.fit(*large_dataset))
    assert not hasattr(model, "coef_")
    assert Regressor().fit(*dataset).status_ == "converged"


@unix
def test_ctrl_c_leaves_a_stream_as_it_was(large_dataset):
    x, y = large_dataset
    model = Regressor(np.linspace(0.1, 0.9, 100)).partial_fit(x[:100], y[:100])
    assert_interrupted(lambda: model.partial_fit(x, y))
    assert (model.n_samples_seen_ + model.n_set_aside_ == 100).all()


@unix
def test_ctrl_c_stops_a_search():
    ball = sets.Ball([0] * 9, 1)
    endless = Search(directions=10**15)
    assert_interrupted(lambda: hausdorff(ball, 2 * ball, search=endless))
    assert_interrupted(
        lambda: sampling_error(lambda *_: ball, lambda n, _: np.ones(n), 0, 1, search=endless)
    )


def fit_coefficients(dataset):
    return Regressor().fit(*dataset).coef_.tolist()


def test_threads_fit_concurrently(dataset):
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(fit_coefficients, [dataset] * 8)) == [fit_coefficients(dataset)] * 8


@pytest.mark.parametrize("estimator", [Regressor(outliers="keep"), PCA(2)])
def test_threads_share_one_stream(estimator, dataset):
    x, y = dataset

    def update_and_read(start):
        estimator.partial_fit(x[start : start + 50], y[start : start + 50])
        return pickle.loads(pickle.dumps(estimator)).n_samples_seen_

    with ThreadPoolExecutor(4) as pool:
        row_counts = list(pool.map(update_and_read, range(0, len(y), 50)))
    assert estimator.n_samples_seen_ == max(row_counts) == len(y)


FITS_UNDER_A_LIMIT = """
import resource, sys
import numpy as np
from ospdca import PCA, Regressor

x = np.random.default_rng(0).lognormal(size=(400_000, 20))
y = x[:, 0] + x[::-1, 1]
ballast = np.empty(1 << 28)
pages = int(open("/proc/self/statm").read().split()[0])
limit = pages * resource.getpagesize() + (int(sys.argv[1]) << 20)
resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
for fit in [Regressor().fit, Regressor().partial_fit, PCA(3, robust=True).fit]:
    try:
        print(fit(x, y).status_)
    except MemoryError:
        print("MemoryError")
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces ulimit -v")
@pytest.mark.parametrize("free_megabytes, fits", [(60, False), (4000, True)])
def test_an_address_space_limit_raises_instead_of_aborting(free_megabytes, fits):
    # Without this option the allocator reserves 1 GB on import, in which these fits would succeed.
    environment = os.environ | {"MIMALLOC_ARENA_RESERVE": "32MiB", "RAYON_NUM_THREADS": "2"}
    command = [sys.executable, "-c", FITS_UNDER_A_LIMIT, str(free_megabytes)]
    outcomes = subprocess.check_output(command, env=environment, text=True).split()
    assert [outcome != "MemoryError" for outcome in outcomes] == [fits] * 3


@unix
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_fits(large_dataset):
    expected = fit_coefficients(large_dataset)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(fit_coefficients, [large_dataset]).get(timeout=120) == expected


@pytest.mark.parametrize("estimator", [Regressor(), PCA(1)])
@pytest.mark.parametrize("method", ["fit", "partial_fit"])
@pytest.mark.parametrize("columns", [2**32 - 2, 2**40])
def test_a_huge_matrix_is_rejected(estimator, method, columns):
    x = sparse.csr_array(([1.0, 2.0], [0, columns - 1], [0, 1, 2]), shape=(2, columns))
    with pytest.raises((MemoryError, ValueError)):
        getattr(estimator, method)(x, [1, 2])


def test_a_corrupt_sparse_matrix_is_rejected():
    x = sparse.csr_array(np.eye(3))
    x.indices[1] = 99
    with pytest.raises(ValueError):
        Regressor().fit(x, [1, 2, 3])
