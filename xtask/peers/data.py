"""The synthetic tables."""

import math

import numpy as np
from harness import Array
from scipy.sparse import csr_array


def make_regression_data(
    rows: int, columns: int, seed: int = 0, correlation: float = 0.0
) -> tuple[Array, Array, Array]:
    """X, y and β* as in the paper, without drift and with t₂ noise."""
    rng = np.random.default_rng(seed)
    x = rng.uniform(-1, 1, (rows, columns))
    if correlation:
        innovation_scale = math.sqrt(1 - correlation**2)
        for j in range(1, columns):
            x[:, j] = correlation * x[:, j - 1] + innovation_scale * x[:, j]
    truth = np.r_[10.0, -15.0, np.zeros(columns - 2)]
    return x, x @ truth + rng.standard_t(2, rows), truth


def make_data_with_effects(rows: int, truth: Array) -> tuple[Array, Array]:
    """The same features and noise under another β*."""
    x, y, default_truth = make_regression_data(rows, len(truth))
    return x, y + x @ (truth - default_truth)


def make_category_data(rows: int, indicators: int) -> tuple[csr_array, Array, Array]:
    """Three numbers, and a category whose levels all have standard normal effects."""
    numbers, y, slopes = make_regression_data(rows, 3)
    rng = np.random.default_rng(1)
    level = rng.integers(indicators + 1, size=rows)
    columns = level[:, None] == np.arange(indicators)
    effects = rng.standard_normal(indicators)
    x = csr_array(np.c_[numbers, columns])
    return x, y + columns @ effects, np.r_[slopes, effects]


def make_word_counts(rows: int, words: int) -> tuple[csr_array, Array, Array]:
    """75 words a row by Zipf's law, and effects of ±3 on 20 of the 400 commonest."""
    rng = np.random.default_rng(0)
    frequencies = 1 / (np.arange(words) + 10)
    drawn = rng.choice(words, (rows, 75), p=frequencies / frequencies.sum())
    cells = np.unique(np.arange(rows)[:, None] * words + drawn)
    indices = tuple(index.astype(np.int32) for index in np.divmod(cells, words))
    x = csr_array((rng.uniform(0.1, 1.1, len(cells)), indices), shape=(rows, words))
    truth = np.zeros(words)
    truth[rng.choice(400, 20, replace=False)] = rng.choice([-3, 3], 20)
    return x, x @ truth + rng.standard_normal(rows), truth


def make_pca_data(rows: int, columns: int) -> tuple[Array, Array]:
    """Gaussian rows with standard deviations j^−0.7, rotated, and their covariance."""
    rng = np.random.default_rng(0)
    rotation = np.linalg.qr(rng.standard_normal((columns, columns))).Q
    root = np.arange(1, columns + 1)[:, None] ** -0.7 * rotation
    return rng.standard_normal((rows, columns)) @ root, root.T @ root
