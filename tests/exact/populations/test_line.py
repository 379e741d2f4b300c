import numpy as np
import pytest
from scipy import stats
from scipy.stats import norm, uniform

import minrisk as mr


def least_error(first, second, **options):
    return mr.solve(mr.MinError(), {"a": first, "b": second}, **options).summary


@pytest.mark.parametrize("depth", [1e-2, 1e-5, 1e-8])
def test_a_region_far_narrower_than_the_grid_is_found(depth):
    # The log-likelihood ratio of N(0.3, 0.5²) to N(0, 1) is log 2 + 0.06 − 1.5 (x − 0.4)².
    odds, half = 2 * np.exp(0.06 - depth), np.sqrt(depth / 1.5)
    summary = least_error(norm(0, 1), norm(0.3, 0.5), prior={"a": odds / (1 + odds)})
    assert summary.boundaries == pytest.approx([0.4 - half, 0.4 + half], abs=1e-7)
    assert summary.class_error["a"] == pytest.approx(norm.cdf(0.4 + half) - norm.cdf(0.4 - half), abs=1e-7)


def test_a_narrow_band_between_two_actions_is_found():
    summary = mr.solve(mr.MinError(reject=0.49999), {"a": norm(-1), "b": norm(1)}).summary
    assert summary.boundaries == pytest.approx([-2e-5, 2e-5], abs=1e-10)


def test_a_spike_in_a_mixture_is_found():
    spiked = {"distribution": "mixture", "weights": [0.999, 0.001], "components": [norm(), uniform(2.1, 1e-6)]}
    summary = least_error(norm(), spiked)
    assert summary.boundaries == pytest.approx([2.1, 2.100001], abs=1e-12)
    assert summary.class_error["b"] == pytest.approx(0.999, abs=1e-7)


@pytest.mark.parametrize(("origin", "unit"), [(0, 1e-9), (0, 1e9), (1e7, 1), (-3e-5, 1e-8)])
def test_units_do_not_matter(origin, unit):
    plain, moved = least_error(norm(0, 1), norm(1, 2)), least_error(norm(origin, unit), norm(origin + unit, 2 * unit))
    assert (np.array(moved.boundaries) - origin) / unit == pytest.approx(plain.boundaries, abs=1e-7)
    assert moved.error == pytest.approx(plain.error, abs=1e-8)


def test_boundaries_far_in_the_tails_count_but_those_of_rounding_do_not():
    assert least_error(norm(0, 1), norm(1, 1.01)).boundaries == pytest.approx([-100.010049, 0.507561], abs=1e-6)
    assert least_error(norm(0), norm(100)).boundaries == [50]
    assert least_error(stats.cauchy(0), stats.cauchy(1)).regions == ("a when x < 0.5", "b when x > 0.5")
    assert least_error(stats.hypsecant(0), stats.hypsecant(1)).regions == ("a when x < 0.5", "b when x > 0.5")


def test_a_boundary_between_two_poles_is_found_thirty_decades_down():
    cut = np.exp((stats.gamma(0.01).logpdf(1) - stats.gamma(0.02).logpdf(1)) / 0.01)
    assert least_error(stats.gamma(0.01), stats.gamma(0.02)).boundaries == pytest.approx([cut], rel=1e-8, abs=0)


def test_regions_stop_where_no_class_can_produce_x():
    summary = least_error(uniform(0, 1), uniform(2, 1))
    assert (summary.regions, summary.boundaries) == (("a when 0 < x < 1", "b when 2 < x < 3"), [1.5])


@pytest.mark.parametrize(
    ("name", "shapes"),
    [("beta", (0.5, 0.5)), ("dgamma", (1.1,)), ("wald", ()), ("pareto", (1.5,)), ("triang", (0.2,)), ("argus", (1,))],
)
def test_the_bayes_error_equals_the_overlap_of_a_fine_histogram(name, shapes):
    first, second = getattr(stats, name)(*shapes), getattr(stats, name)(*shapes, loc=0.2, scale=1.3)
    edges = np.union1d(np.sinh(np.linspace(-5, 9, 200_001)), [0, 0.2, 1, 1.5])
    overlap = np.minimum(*(np.diff(one.cdf(edges), prepend=0, append=1) for one in (first, second))).sum() / 2
    assert least_error(first, second).error == pytest.approx(overlap, abs=1e-7)
