import numpy as np
import pytest

from ospdca import hausdorff, sampling_error, sampling_error_over, sets

CUBE = sets.Cuboid([-1] * 3, [1] * 3)
ORIGIN = sets.Point([0, 0, 0])


@pytest.mark.parametrize(
    "a, b, expected",
    [
        (CUBE, sets.Ball([0, 0, 0], 1), 3**0.5 - 1),
        (sets.Zonotope([0, 0, 0], np.eye(3)), np.float64(2) * CUBE, 3**0.5),
        (sets.Ellipsoid([0, 0, 0], [[3, 0, 0], [0, 1, 0]]), ORIGIN, 3),
        (sets.Polytope(np.eye(3)) + sets.Point([1, 0, 0]), ORIGIN, 2),
        (sets.Mean([sets.Segment([0, 0, 0], [0, 4, 0]), ORIGIN]), ORIGIN, 2),
        (sets.Custom(3, np.sign), ORIGIN, 3**0.5),
    ],
)
def test_a_bracket_contains_the_known_distance(a, b, expected):
    distance = hausdorff(a, b)
    assert distance.value - 1e-12 <= expected <= distance.upper + 1e-12
    assert distance.confirmed and float(distance) == pytest.approx(expected, rel=1e-3)
    gap = a.support(distance.direction)[0] - b.support(distance.direction)[0]
    assert abs(gap) == pytest.approx(distance.value)


def test_one_side_and_many_dimensions():
    cube = sets.Cuboid([-1] * 9, [1] * 9)
    ball = sets.Ball(np.zeros(9), 1)
    assert hausdorff(ball, cube, one_sided=True).value == pytest.approx(0, abs=1e-9)
    distance = hausdorff(ball, cube)
    assert distance.value == pytest.approx(2, rel=1e-2) and distance.upper is None


def test_bad_sets_are_rejected():
    with pytest.raises(ValueError, match="dimension"):
        hausdorff(CUBE, sets.Point([0]))
    with pytest.raises(ValueError, match="shape"):
        sets.Zonotope([0, 0], np.ones((2, 3)))
    with pytest.raises(ValueError, match="radius"):
        sets.Ball([0], -1)
    with pytest.raises(ValueError, match="nested too deeply"):
        sum([ORIGIN] * 100_000, ORIGIN)


def draw_uniform(n, rng):
    return rng.random(n)


def compute_hinge_subdifferential(x, batch):
    """max(x − ω, 0), whose mean slope is the empirical distribution function."""
    return sets.Cuboid([np.mean(batch < x)], [np.mean(batch <= x)])


def test_the_error_at_a_point_is_that_of_a_binomial_proportion():
    error = sampling_error(
        compute_hinge_subdifferential,
        draw_uniform,
        [0.5],
        400,
        expectation=sets.Point,
        replicates=400,
    )
    assert error.mean == pytest.approx(0.025 * np.sqrt(2 / np.pi), abs=4 * error.standard_error)
    assert error.floor == 0 and len(error.draws) == 400


def test_a_set_for_each_sample_is_the_same_as_their_mean():
    def yield_each_set(x, batch):
        return (compute_hinge_subdifferential(x, omega) for omega in batch)

    slow, fast = (
        sampling_error(item, draw_uniform, [0.3], 20)
        for item in (yield_each_set, compute_hinge_subdifferential)
    )
    np.testing.assert_allclose(slow.draws, fast.draws, atol=1e-12)
    assert 0 < fast.floor < fast.mean / 3


@pytest.mark.parametrize("expectation", [sets.Point, None])
@pytest.mark.parametrize("region", [sets.Cuboid([0], [1]), sets.Ball([0.5], 0.5)])
def test_the_error_over_x_is_that_of_kolmogorov(region, expectation):
    options = {"expectation": expectation, "evaluations": 40, "reference_size": 1000}
    suprema = sampling_error_over(
        compute_hinge_subdifferential, draw_uniform, region, 100, replicates=16, **options
    )
    assert suprema.mean_of_sup.mean == pytest.approx(0.0869, rel=0.3)
    assert (
        suprema.sup_of_mean.mean < suprema.mean_of_sup.mean and 0.1 < suprema.worst_point[0] < 0.9
    )


def test_an_exception_on_a_worker_propagates_unchanged():
    exception = LookupError("mine")

    def failing(x, batch):
        raise exception

    with pytest.raises(LookupError) as raised:
        sampling_error(failing, draw_uniform, [0.5], 10)
    assert raised.value is exception
