import numpy as np
import pytest

TRUTH = np.array([2.0, 0.0, -1.5, 0.0, 0.0, 1.0])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def dataset(rng):
    """Rows with heavy-tailed noise about 3 + x·TRUTH."""
    x = rng.normal(size=(2000, len(TRUTH))) * [1, 2, 3, 1, 2, 3]
    return x, 3 + x @ TRUTH + rng.standard_t(3, len(x))
