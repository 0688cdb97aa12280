from collections import namedtuple

import numpy as np
import pytest

from ospdca import minimize, sampling
from ospdca.constraints import Ball, Bounds, Intersection, Polyhedron, Product, Simplex

TARGET = np.array([2.0, -1.0, 0.5])


def evaluate_square(x, batch):
    """½‖x − ξ‖², where ξ is TARGET if it is not sampled."""
    differences = x - (TARGET[None] if batch is None else batch)
    return 0.5 * (differences**2).sum(1).mean(), differences.mean(0)


def evaluate_linear(x, batch):
    gradient = TARGET if batch is None else batch.mean(0)
    return gradient @ x, gradient


def draw_noisy_targets(n, rng):
    return TARGET + rng.normal(size=(n, 3))


@pytest.mark.parametrize(
    "options, nearest",
    [
        ({}, TARGET),
        ({"l1": 0.75}, [1.25, -0.25, 0]),
        ({"constraint": Ball(2)}, 2 * TARGET / np.linalg.norm(TARGET)),
        ({"constraint": Bounds(0, [1, 1, 9])}, [1, 0, 0.5]),
        ({"constraint": Simplex(2)}, [1.75, 0, 0.25]),
        ({"constraint": Polyhedron(equal=([1, 1, 1], 0))}, TARGET - 0.5),
        ({"constraint": Polyhedron(at_most=(np.eye(3), 1), bounds=Bounds(0))}, [1, 0, 0.5]),
        ({"constraint": Product((1, Ball()), (2, None))}, [1, -1, 0.5]),
        ({"constraint": Intersection(Ball(), Bounds(upper=0))}, [0, -1, 0]),
        ({"constraint": lambda x: np.maximum(x, 0)}, [2, 0, 0.5]),
    ],
)
def test_a_deterministic_problem_finds_the_nearest_point(options, nearest):
    result = minimize(evaluate_square, x0=np.zeros(3), **options)
    assert result.status == "converged"
    np.testing.assert_allclose(result.x, nearest, atol=1e-5)


@pytest.mark.parametrize(
    "options, factor",
    [
        ({"sampled": "shared"}, 2),
        ({"sampled": "separate"}, 2),
        ({"sampled": "g"}, 2),
        ({"sampled": "h"}, 2),
        ({"sample_h": lambda n, rng: 2 * draw_noisy_targets(n, rng)}, 3),
        ({"sampling": sampling.Fixed(500), "max_steps": 200}, 2),
        ({"sampling": sampling.Aggregated(500), "max_steps": 50, "mu": 1}, 2),
        ({"sampling": sampling.Polynomial(2.1, 1.1), "max_steps": 80, "mu": (1, 0.1, 10)}, 2),
        ({"sampling": sampling.Adaptive(), "max_samples": 1e5}, 2),
    ],
)
def test_a_sampled_problem_finds_its_minimum(options, factor):
    result = minimize(
        g=evaluate_square, h=evaluate_linear, sample=draw_noisy_targets, x0=np.zeros(3), **options
    )
    np.testing.assert_allclose(result.x, factor * TARGET, atol=0.05)


def test_each_rule_ends_a_run_and_the_seed_repeats_it():
    def run(**options):
        return minimize(evaluate_square, sample=draw_noisy_targets, x0=np.zeros(3), **options)

    result = run()
    steps = []
    assert result.status == "converged"
    assert result.objective == pytest.approx(1.5, abs=5 * result.standard_error)
    assert (run().x == result.x).all() and (run(seed=1).x != result.x).all()
    assert run(max_samples=5000).status == "sample-limit"
    assert run(max_time=0.01).status == "time-limit"
    assert run(residual=0.1).residual <= 0.1
    result = run(max_steps=7, callback=steps.append)
    assert result.status == "step-limit" and [item.step for item in steps] == list(range(1, 8))
    assert (steps[-1].x == result.x).all()


def test_a_short_batch_ends_the_stream_and_a_named_tuple_keeps_its_names(rng):
    Rows = namedtuple("Rows", "points ones")
    remaining = [draw_noisy_targets(600, rng)]

    def sample(n, rng):
        points = remaining[0][:n]
        remaining[0] = remaining[0][n:]
        return Rows(points, np.ones(len(points)))

    result = minimize(
        lambda x, rows: evaluate_square(x, rows.points), sample=sample, x0=TARGET, check=True
    )
    assert result.status == "end-of-stream" and not len(remaining[0])


@pytest.mark.parametrize("name", ["g", "h", "sample", "constraint", "callback"])
@pytest.mark.parametrize("exception", [ZeroDivisionError("mine"), KeyboardInterrupt()])
def test_an_exception_propagates_unchanged(name, exception, capfd):
    parts = {
        "g": evaluate_square,
        "h": evaluate_linear,
        "sample": draw_noisy_targets,
        "constraint": abs,
        "callback": id,
    }
    original = parts[name]
    calls = []

    def failing(*arguments):
        calls.append(1)
        if len(calls) >= 5:
            raise exception
        return original(*arguments)

    parts["constraint"] = failing if name == "constraint" else None
    with pytest.raises(type(exception)) as raised:
        minimize(x0=np.ones(3), **(parts | {name: failing}))
    assert raised.value is exception and len(calls) == 5 and capfd.readouterr().err == ""


@pytest.mark.parametrize(
    "options, message",
    [
        ({"g": lambda x, _: 1.0}, "g must return a pair"),
        ({"g": lambda x, _: (1.0, x[:2])}, r"the subgradient of g has shape \[2\]"),
        ({"h": lambda x, _: (np.nan, x)}, "h returned NaN"),
        ({"g": lambda x, _: (x @ x, x), "check": True}, "subgradient of g does not match"),
        ({"h": lambda x, _: (x @ x, 2 * x), "sample": None}, "unbounded"),
        ({"sample": lambda n, rng: draw_noisy_targets(n + 1, rng)}, "but n is"),
        ({"sample": lambda n, rng: (np.ones(n), np.ones(2))}, "must agree"),
        ({"sample": lambda n, rng: None}, "an array of n rows"),
        ({"x0": []}, "coordinates"),
        ({"x0": np.eye(3)}, "must be a vector"),
        ({"x0": [np.nan] * 3}, "finite"),
        ({"constraint": Bounds([0, 0], [1, 1])}, "coordinates"),
        ({"constraint": Polyhedron(equal=([1, 1, 1], -1), bounds=Bounds(0))}, "no point"),
        ({"l1": [1, 1]}, "coordinates"),
        ({"max_steps": -1}, "max_steps"),
        ({"max_time": np.nan}, "max_time"),
        ({"mu": 0}, "mu"),
    ],
)
def test_bad_input_is_a_value_error(options, message):
    with pytest.raises(ValueError, match=message):
        minimize(
            **({"g": evaluate_square, "sample": draw_noisy_targets, "x0": np.ones(3)} | options)
        )


def test_the_default_batches_grow_within_their_bounds():
    def sizes(**options):
        requested_sizes = []
        minimize(
            evaluate_square,
            None,
            lambda n, rng: requested_sizes.append(n) or draw_noisy_targets(n, rng),
            x0=TARGET,
            **options,
        )
        return min(requested_sizes), max(requested_sizes)

    assert sizes() == (64, 1024)
    assert sizes(largest_batch=100) == (64, 100)
    assert sizes(sampling=sampling.Fixed(10), max_steps=500) == (10, 10)
