import numpy as np
import pytest
from scipy import stats
from scipy.integrate import quad
from scipy.special import ndtr

import minrisk as mr
from minrisk.exact.populations.chi_square import GeneralisedChiSquare


@pytest.mark.parametrize("dimensions", [1, 2, 8, 500])
@pytest.mark.parametrize("distance", [1e-3, 1, 30])
def test_both_tails_equal_the_noncentral_chi_square(dimensions, distance):
    reference, slopes = stats.ncx2(dimensions, distance**2), 2 * distance * np.eye(dimensions)[0]
    for sign in (1, -1):
        quadratic = GeneralisedChiSquare(np.full(dimensions, sign), slopes, sign * distance**2)
        for t in [*reference.ppf([1e-3, 0.4]), *reference.isf([0.4, 1e-3, 1e-14])]:
            expected = (reference.cdf(t), reference.sf(t))[::sign]
            assert quadratic.tails(sign * t) == pytest.approx(expected, rel=1e-7, abs=0)


@pytest.mark.parametrize("seed", range(30))
def test_curvatures_of_any_sign_and_size_equal_direct_integration(seed):
    rng = np.random.default_rng(seed)
    square, slope, line = rng.choice([-1, 1]) * 10 ** rng.uniform(-12, 1), *10 ** rng.uniform(-1, 1, 2)
    t = rng.normal() * np.hypot(slope, line)
    direct = quad(lambda z: np.exp(-z * z / 2) * ndtr((t - square * z * z - slope * z) / line), -9, 9, limit=200)[0]
    below, _ = GeneralisedChiSquare(np.array([square, 0]), np.array([slope, line]), 0.0).tails(t)
    assert below == pytest.approx(direct / np.sqrt(2 * np.pi), abs=1e-8)


def test_a_difference_of_squares_at_its_vertex_where_the_integrand_decays_slowest():
    assert GeneralisedChiSquare(np.array([3.0, -1.0]), np.zeros(2), 0.0).tails(0.0)[0] == pytest.approx(1 / 3, abs=1e-9)


def test_beyond_its_range_a_quadratic_has_no_probability():
    assert GeneralisedChiSquare(np.ones(3), np.zeros(3), 0.0).tails(-1.0) == (0, 1)


def test_two_gaussians_keep_their_error_under_a_change_of_coordinates():
    rng = np.random.default_rng(0)
    line = mr.solve(mr.MinError(), {0: stats.norm(0, 1), 1: stats.norm(1, 2)}).summary
    turn, origin = rng.normal(size=(4, 4)) * np.array([[1e-6], [1], [1e3], [1]]), rng.normal(size=4)
    classes = {
        j: {"distribution": "multivariate_normal", "mean": origin + j * turn[:, 0], "cov": turn * variances @ turn.T}
        for j, variances in enumerate([[1, 1, 1, 1], [4, 1, 1, 1]])
    }
    summary = mr.solve(mr.MinError(), classes).summary
    assert summary.class_error == pytest.approx(line.class_error, abs=1e-8)
    assert summary.chernoff_bound == pytest.approx(line.chernoff_bound)
