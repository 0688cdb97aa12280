"""The solver, for a problem written in NumPy."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from . import _native, constraints
from . import sampling as rules
from ._arrays import Array, as_vector, broadcast_vector
from ._batches import Batch, SampleFunction

Oracle: TypeAlias = Callable[[Array, Any], tuple[Any, ArrayLike]]

_SAMPLED_PARTS = ("shared", "separate", "g", "h")
#: Small batches leave a poor start soonest, and large ones amortise the cost of a Python call. The
#: default minimum batch size is _BATCH_FRACTION × the samples drawn, clamped to _BATCH_BOUNDS.
_BATCH_FRACTION = 1 / 32
_BATCH_BOUNDS = (64, 1024)


@dataclass(frozen=True)
class Result:
    """The outcome of `minimize`."""

    #: The estimate of a critical point.
    x: Array
    #: "converged", "end-of-stream", "step-limit", "sample-limit", "time-limit" or "inexact-step".
    status: str
    #: If sampled, its mean at recent estimates on batches that they had not seen.
    objective: float | None
    #: Of a sampled objective.
    standard_error: float | None
    #: How far x is from being critical, in the units of a subgradient.
    residual: float
    steps: int
    samples: int
    #: The steps that missed their tolerance.
    inexact_steps: int
    #: The steps whose batches were too small for the convergence theorem.
    steps_outside_theorem: int


@dataclass(frozen=True)
class Step:
    """The state that `callback` receives after each step."""

    step: int
    #: The estimate so far.
    x: Array
    #: The last iterate, which the estimate averages.
    iterate: Array
    samples: int
    mu: float
    #: Whether the step met its tolerance.
    certified: bool


def minimize(
    g: Oracle,
    h: Oracle | None = None,
    sample: SampleFunction | None = None,
    *,
    x0: ArrayLike,
    constraint: constraints.Feasible = None,
    l1: ArrayLike | None = None,
    sampled: Literal["shared", "separate", "g", "h"] = "shared",
    sample_h: SampleFunction | None = None,
    max_steps: int | None = None,
    max_samples: int | None = None,
    max_time: float | None = None,
    residual: float | None = None,
    until_critical: bool | None = None,
    sampling: rules.Rule | None = None,
    mu: float | tuple[float, float, float] | None = None,
    step_tolerance: float | None = None,
    averaging: bool = True,
    smallest_batch: int | None = None,
    largest_batch: int = 1 << 20,
    seed: int = 0,
    check: bool = False,
    callback: Callable[[Step], object] | None = None,
) -> Result:
    """Finds a critical point of E G(x, ξ) − E H(x, ζ), for G and H that are convex in x.

    Parameters
    ----------
    g, h : callable
        `g(x, batch)` returns the mean of G over the batch, and a subgradient of that mean. A part
        that is not sampled gets None as its batch. Without `h` the problem is convex.
    sample : callable, optional
        `sample(n, rng)` returns an array of n rows, or a tuple of such arrays. Fewer rows end the
        stream. Without it the problem is deterministic.
    x0 : array
        The start.
    constraint : optional
        A set from `ospdca.constraints`, or a function that projects onto a closed convex set.
    l1 : float or array, optional
        The weights of a term Σ w_j |x_j|, which is added to g and gives exact zeros.
    sampled : {"shared", "separate", "g", "h"}
        Whether one batch serves both parts, each has its own, or only one part is sampled.
    sample_h : callable, optional
        H's own distribution, which makes the batches separate.
    max_steps, max_samples, max_time, residual : optional
        Stopping rules, of which the first to be met ends the run. The time is in seconds.
    until_critical : bool, optional
        Whether a test for criticality is one of the rules. By default it is if there is no other.
    sampling : optional
        A rule from `ospdca.sampling`. By default the batches grow as the estimate converges.
    mu : float or (start, low, high), optional
        The proximal weight, fixed or within bounds. By default it is found from the problem.
    step_tolerance : float, optional
        A fixed duality gap for every subproblem. By default it decreases during the run.
    averaging : bool
        Whether the estimate averages late iterates, or is the last one.
    smallest_batch : int, optional
        By default it grows from 64 to 1,024, so that calls cost little. Lower it for a fast drift.
    largest_batch : int
        The maximum batch size, which bounds memory.
    seed : int
        Of the generator that `sample` gets, and of the solver's own random choices.
    check : bool
        Whether first to test the projection, the convexity and the subgradients around `x0`.
    callback : callable, optional
        It is called with each `Step`.
    """
    start = as_vector("x0", x0)
    if sampled not in _SAMPLED_PARTS:
        raise ValueError(f"sampled is {sampled!r}, but must be one of {_SAMPLED_PARTS}")
    if sample_h is not None:
        sampled = "h" if sample is None else "separate"
    problem: dict[str, Any] = {
        "g": g,
        "h": h,
        "sampled": None if sample is None and sample_h is None else sampled,
        "constraint": constraints._build(constraint, len(start)),
        "l1": [] if l1 is None else broadcast_vector("l1", l1, len(start)),
    }
    limits = {
        "max_steps": _as_count(max_steps),
        "max_samples": _as_count(max_samples),
        "max_time": max_time,
        "residual": residual,
    }
    has_no_limit = all(limit is None for limit in limits.values())
    options = limits | {
        "until_critical": has_no_limit if until_critical is None else until_critical,
        "sampling": rules._describe_rule(sampling),
        "mu": mu,
        "step_tolerance": step_tolerance,
        "averaging": averaging,
        "smallest_batch": _BATCH_BOUNDS[0] if smallest_batch is None else smallest_batch,
        "largest_batch": largest_batch,
        "seed": seed,
        "check": check,
    }
    rng = np.random.default_rng(seed)
    has_growing_batches = sampling is None and smallest_batch is None
    sample_counts = [0, 0]

    def draw(n: int, is_for_h: bool, retained: Any) -> Batch:
        source = sample_h if is_for_h and sample_h is not None else sample
        assert source is not None
        if has_growing_batches:
            min_size = int(_BATCH_FRACTION * sample_counts[is_for_h])
            n = max(n, min(min_size, _BATCH_BOUNDS[1], largest_batch))
        batch = Batch.draw(source, n, rng)
        sample_counts[is_for_h] += batch.size
        return batch if retained is None else batch.concatenate_after(retained)

    on_step = None if callback is None else lambda fields: callback(Step(**fields))
    return Result(**_native.minimize(problem, draw, start, options, on_step))


def _as_count(limit: float | None) -> float | None:
    """Accepts an integer that is written as a float, such as 1e6."""
    return int(limit) if isinstance(limit, float) and limit.is_integer() else limit
