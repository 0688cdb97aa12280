"""One proximal step beside ReHLine."""

import statistics
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from data import make_regression_data
from harness import (
    QUICK,
    Array,
    Comparison,
    Measurement,
    format_shape,
    measure_min_time,
    run_xtask,
    save_arrays,
    time_call,
)
from rehline._internal import rehline_internal, rehline_result

L1 = 0.01
GAP = 1e-9
# Rows, columns, and the correlation of neighbouring columns.
GRID = [
    (100, 10, 0.0),
    (100, 2_000, 0.0),
    (1_000, 50, 0.0),
    (1_000, 50, 0.8),
    (1_000, 2_000, 0.0),
    (10_000, 50, 0.0),
    (10_000, 200, 0.8),
    (10_000, 1_000, 0.0),
    (100_000, 10, 0.0),
    (100_000, 50, 0.0),
    (1_000_000, 50, 0.0),
]
# ReHLine's `shrink` and `coordinate_order`, the usual winner first.
VARIANTS = {"cyclic": (1, 1), "random": (1, 2), "no shrinking": (0, 1)}
# ReHLine gets no more sweeps once a run exceeds both this timeout and twice ospdca's time.
TIMEOUT_SECONDS = 1.5


@dataclass
class Step:
    """Minimise mean |y − Xβ| + L1·‖β‖₁ + (μ/2)‖β − center‖²."""

    x: Array
    y: Array
    center: Array
    mu: float

    @classmethod
    def near_truth(cls, rows: int, columns: int, correlation: float = 0.0) -> "Step":
        x, y, truth = make_regression_data(rows, columns, correlation=correlation)
        offset = np.random.default_rng(1).normal(0, 0.1 / columns**0.5, columns)
        return cls(x, y, truth + offset, mu=1.0)

    def objective(self, beta: Array) -> float:
        loss = np.abs(self.y - self.x @ beta).mean()
        distance = np.square(beta - self.center).sum()
        return float(loss + L1 * np.abs(beta).sum() + self.mu / 2 * distance)

    def measure_ospdca(self) -> Measurement:
        with save_arrays(x=self.x, y=self.y, center=self.center) as directory:
            result = run_xtask("time-step", directory, f"--l1={L1}", f"--mu={self.mu}")
        return Measurement(
            "ospdca", result["seconds"], self.objective(np.array(result["beta"]))
        )


class ReHLine:
    """The step over μ, as Σ relu(uᵢ·xᵢ·β + vᵢ) + ρ‖β‖₁ + ½‖β‖². Set-up is not timed.

    |r| = 2·relu(r) − r halves the dual variables. All linear terms make one more row,
    whose offset keeps it active. The duals start from the signs at the centre.
    """

    def __init__(self, step: Step) -> None:
        x = step.x
        y = step.y
        center = step.center
        weight = 1 / (len(y) * step.mu)
        linear = center - weight * x.sum(axis=0)
        offset = 2 * (linear @ linear + center @ center) + 10
        self.step = step
        self.rows = np.vstack([x, linear])
        self.u = np.r_[np.full(len(y), -2 * weight), -1][None]
        self.v = np.r_[2 * weight * y, offset][None]
        self.rho = np.full(len(center), L1 / step.mu)
        self.active = (self.u * (self.rows @ center) + self.v > 0).astype(float)

    def run(self, variant: str, sweeps: int, repeat: bool = False) -> Measurement:
        """The error of the run is its objective."""
        shrink, order = VARIANTS[variant]
        constraints = np.empty((0, len(self.rho))), np.empty(0)
        loss = self.u, self.v, *[np.empty((0, len(self.rows)))] * 3
        problem = self.rows, *constraints, self.rho, *loss
        l1_duals = self.rho * (1 - self.step.center.clip(-1, 1)) / 2

        def solve() -> Array:
            result = rehline_result()
            result.Lambda = self.active
            result.mu = l1_duals
            rehline_internal(result, *problem, sweeps, 1e-300, shrink, 0, 100, order)
            return np.array(result.beta)

        beta, seconds = measure_min_time(solve) if repeat else time_call(solve)
        return Measurement(f"ReHLine, {variant}", seconds, self.step.objective(beta))

    def search(
        self, variant: str, target_objective: float, timeout: float
    ) -> tuple[Measurement, int]:
        """The fewest sweeps that reach the goal, to an eighth, or the last try."""
        sweep_count = 1
        while (best := self.run(variant, sweep_count)).error > target_objective:
            if best.seconds > timeout:
                return best, sweep_count
            sweep_count *= 2
        too_few = sweep_count // 2
        while sweep_count - too_few > max(1, sweep_count // 8):
            middle = (too_few + sweep_count) // 2
            if (run := self.run(variant, middle)).error <= target_objective:
                best = run
                sweep_count = middle
            else:
                too_few = middle
        if best.seconds < 0.5:
            best = self.run(variant, sweep_count, repeat=True)
        return best, sweep_count

    def select_fastest(
        self, target_objective: float, timeout: float
    ) -> tuple[Measurement, float]:
        """The fastest run to the goal, and the objective that twice its sweeps reach."""
        variant, *others = VARIANTS
        best, sweeps = self.search(variant, target_objective, timeout)
        for other in others:
            # The 10 ms keep timing noise from excluding a variant.
            limit = min(best.seconds + 0.01, TIMEOUT_SECONDS / 2)
            run, count = self.search(other, target_objective, limit)
            if run.error <= target_objective and (
                best.error > target_objective or run.seconds < best.seconds
            ):
                best = run
                variant = other
                sweeps = count
        if best.error > target_objective:
            return best, best.error
        return best, self.run(variant, 2 * sweeps).error


def compare_with_rehline(step: Step, job: str) -> Comparison:
    actual = step.measure_ospdca()
    timeout = max(TIMEOUT_SECONDS, 2 * actual.seconds)
    peer, refined_objective = ReHLine(step).select_fastest(actual.error + GAP, timeout)
    is_lower_bound = peer.error > actual.error + GAP
    min_error = min(actual.error, peer.error, refined_objective)
    actual.error -= min_error
    peer.error -= min_error
    is_accurate = actual.error <= GAP
    metric = "excess objective"
    return Comparison(
        job,
        actual,
        peer,
        metric,
        is_accurate,
        2,
        is_lower_bound=is_lower_bound,
        is_detail=True,
    )


def compare_steps() -> Iterator[Comparison]:
    cases = []
    for rows, columns, correlation in GRID:
        if QUICK and rows * columns > 500_000:
            continue
        step = Step.near_truth(rows, columns, correlation)
        name = format_shape(step.x) + (" correlated" if correlation else "")
        for step.mu in (1, 0.1, 0.01):
            cases.append(compare_with_rehline(step, f"step, {name}, μ = {step.mu}"))
            yield cases[-1]

    def aggregate(name: str, runs: list[Measurement]) -> Measurement:
        seconds = statistics.geometric_mean(run.seconds for run in runs)
        return Measurement(name, seconds, max(run.error for run in runs))

    yield Comparison(
        f"step, geometric mean of {len(cases)}",
        aggregate("ospdca", [case.actual for case in cases]),
        aggregate("ReHLine", [case.peer for case in cases]),
        "largest excess objective",
        all(case.is_accurate for case in cases),
        min_ratio=18,
        target_ratio=30,
        is_lower_bound=any(case.is_lower_bound for case in cases),
    )
