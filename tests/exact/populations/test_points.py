import numpy as np
import pytest
from scipy import stats
from scipy.stats import multivariate_normal, norm

import minrisk as mr
from minrisk.exact.populations.weighted import weighted_rows


def test_a_tail_too_long_to_list_is_still_summed():
    summary = mr.solve(mr.MinError(), {"a": stats.zipf(1.5), "b": stats.zipf(2.5)}).summary
    assert summary.measured_on == "exact"
    assert summary.class_error == pytest.approx(
        {"a": stats.zipf.pmf(1, 1.5), "b": 1 - stats.zipf.pmf(1, 2.5)}, abs=1e-8
    )


def test_large_counts_are_exact():
    summary = mr.solve(mr.MinError(), {"a": stats.poisson(1e6), "b": stats.poisson(1.001e6)}).summary
    assert summary.regions == ("a when x ≤ 1000499", "b when x ≥ 1000500")
    assert summary.class_error["a"] == pytest.approx(stats.poisson.sf(1000499, 1e6), abs=1e-7)


def test_too_many_values_are_simulated_and_say_so():
    classes = {"a": [stats.bernoulli(0.4)] * 21, "b": [stats.bernoulli(0.6)] * 21}
    summary = mr.solve(mr.MinError(), classes).summary
    assert summary.measured_on == "simulation"
    assert abs(summary.error - stats.binom.sf(10, 21, 0.4)) < 4 * summary.standard_error < 0.005


def disguised(mean, cov):
    """A Gaussian that is not recognised as one, and so is simulated."""
    return {"distribution": "mixture", "weights": [1], "components": [multivariate_normal(mean, cov)]}


def test_the_standard_error_is_the_size_of_the_real_error():
    first, second = ([0, 0, 0], 1), ([1, 0, 1], [2, 0.5, 1])
    exact = mr.solve(mr.MinError(), {0: multivariate_normal(*first), 1: multivariate_normal(*second)}).summary
    runs = [mr.solve(mr.MinError(), {0: disguised(*first), 1: disguised(*second)}, seed=s).summary for s in range(8)]
    for scores in (
        [(run.risk - exact.risk) / run.standard_error for run in runs],
        [(run.class_error[0] - exact.class_error[0]) / run.class_standard_error[0] for run in runs],
    ):
        assert 0.4 < np.sqrt(np.mean(np.square(scores))) < 2
    assert len({run.risk for run in runs}) == len(runs)
    assert mr.solve(mr.MinError(), {0: disguised(*first), 1: disguised(*second)}).summary == runs[0]


def test_a_small_limit_is_measured_by_the_other_class_s_points():
    policy = mr.solve(mr.NeymanPearson({0: 1e-6}), {0: disguised([0, 0], 1), 1: disguised([4, 0], 1)})
    assert policy.summary.class_error[1] == pytest.approx(norm(4).cdf(norm.isf(1e-6)), abs=1e-3)


@pytest.mark.parametrize(
    "classes",
    [(norm(), stats.gamma(2)), ({"u": 0.3, "v": 0.7}, {"v": 0.2, "w": 0.8}), ([norm()] * 2, [norm(1, 2)] * 2)],
)
def test_weighted_rows_give_the_exact_figures_again(classes):
    policy = mr.solve(mr.MinError(), dict(enumerate(classes)))
    rows, labels, weights = weighted_rows(policy.decider.evidence)
    errors = np.bincount(labels, weights * (policy.action_index(rows) != labels))
    assert errors == pytest.approx(list(policy.summary.class_error.values()), abs=2e-3)
