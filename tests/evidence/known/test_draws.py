"""Several draws, reduced to a statistic, tell what the draws themselves do."""

import numpy as np
import pytest
from scipy import stats

import minrisk as mr

N = 3
FAMILIES = [
    ("mean", stats.norm(0, 2), stats.norm(1, 2)),
    ("sum_of_squares", stats.norm(1, 1), stats.norm(1, 2)),
    ("mean", stats.expon(1, 1), stats.chi2(2, 1, 2)),
    ("sum", stats.binom(4, 0.2), stats.binom(4, 0.5)),
    ("sum", stats.poisson(1, 2), stats.poisson(3, 2)),
    ("sum", stats.geom(0.6), stats.nbinom(1, 0.3, 1)),
    ("count_0", stats.binom(2, 0.5), stats.binom(3, 0.6)),
]


@pytest.mark.parametrize(("statistic", "first", "second"), FAMILIES)
def test_the_statistic_gives_the_posteriors_of_the_draws(statistic, first, second):
    policy = mr.solve(mr.MinError(), {"a": first, "b": second}, observations=N)
    draws = second.rvs((50, N), random_state=0)
    logs = [getattr(one, "logpdf", None) if hasattr(one.dist, "pdf") else one.logpmf for one in (first, second)]
    joint = np.exp([log(draws).sum(axis=1) for log in logs]).T
    assert (policy.columns[0], policy.summary.measured_on) == (statistic, "exact")
    assert policy.posterior(draws) == pytest.approx(joint / joint.sum(axis=1, keepdims=True))


def test_the_rule_is_given_on_the_mean_and_reads_either(tmp_path):
    mr.solve(mr.MinError(), {"a": stats.norm(0), "b": stats.norm(1)}, observations=16).save(tmp_path / "p.json")
    policy = mr.load(tmp_path / "p.json")
    assert policy.summary.regions == ("a when mean < 0.5", "b when mean > 0.5")
    assert policy.summary.error == pytest.approx(stats.norm.cdf(-2))
    draws = {f"x{n}": [0.4, 0.6] for n in range(1, 17)}
    assert policy.decide(draws).tolist() == policy.decide({"mean": [0.4, 0.6]}).tolist() == ["a", "b"]
    assert policy.explain({name: values[:1] for name, values in draws.items()}).action == "a"
    with pytest.raises(mr.InputError, match="'x2' is missing"):
        policy.decide(draws | {"x2": [0.1, None]})
    with pytest.raises(mr.InputError, match="'mean', or else all the draws"):
        policy.decide({"x1": [0.4]})


def test_words_are_counted_exactly_where_listing_the_draws_would_be_too_much():
    fair, loaded = dict.fromkeys("abcdef", 1 / 6), dict.fromkeys("abcde", 0.1) | {"f": 0.5}
    policy = mr.solve(mr.MinError(), {"fair": fair, "loaded": loaded}, observations=10)
    masses = stats.binom.pmf(np.arange(11), 10, [[1 / 6], [0.5]])
    assert (policy.summary.measured_on, policy.summary.error) == ("exact", pytest.approx(masses.min(axis=0).sum() / 2))
    assert policy.decide([list("fffffabcde"), list("abcdeabcde")]).tolist() == ["loaded", "fair"]


def test_distributions_without_a_statistic_keep_every_draw():
    policy = mr.solve(mr.MinError(), {"a": stats.norm(0, 1), "b": stats.norm(1, 2)}, observations=2)
    assert policy.columns == ("x1", "x2")


def test_draws_in_hand_and_tests_to_buy_go_together():
    classes = {"a": stats.bernoulli(0.3), "b": stats.bernoulli(0.7)}
    policy = mr.solve(mr.MinError(), classes, observations=2, tests={"more": mr.Test(0.01, classes=classes)})
    assert policy.decide([[0, 0], [0, 1], [1, 1]]).tolist() == ["a", "more", "b"]
    assert policy.summary.error == pytest.approx(stats.binom.cdf(1, 3, 0.7))


def test_counts_of_a_python_object_cannot_be_saved(tmp_path):
    class Coin(stats.rv_discrete):
        def _pmf(self, k, p):
            return np.where(k == 1, p, 1 - p)

    coin = Coin(a=0, b=1)
    policy = mr.solve(mr.MinError(), {"a": coin(0.3), "b": coin(0.6)}, observations=N)
    with pytest.raises(mr.InputError, match="cannot be saved: class 'a' is a Python object"):
        policy.save(tmp_path / "policy.json")


@pytest.mark.parametrize("measure", [mr.evaluate, mr.monitor])
def test_the_draws_are_measured_as_their_mean_is(measure):
    policy = mr.solve(mr.MinError(), {"a": stats.norm(0), "b": stats.norm(1)}, observations=N)
    labels = np.arange(300) % 2
    draws, y = stats.norm(labels).rvs((N, 300), random_state=0), np.array(["a", "b"])[labels]
    by_draws = measure(policy, {f"x{n}": values for n, values in enumerate(draws, 1)}, y)
    assert str(by_draws) == str(measure(policy, {"mean": draws.mean(axis=0)}, y))
