import json

import numpy as np
import pytest
from scipy import stats
from scipy.stats import multivariate_normal, norm, poisson, uniform

import minrisk as mr


def solved(first, second, **options):
    return mr.solve(mr.MinError(), {"a": first, "b": second}, **options)


def log_density(policy, x):
    return policy.discriminants(x, form="log-joint")[:, 0] - np.log(0.5)


GAMMA = stats.make_distribution(stats.gamma)(a=2)
STORABLE = [
    (stats.gamma(2, 1, scale=3), [1.5, 9], "logpdf"),
    (stats.expon, [0.5], "logpdf"),
    (stats.hypergeom(20, 7, 12), [0, 3], "logpmf"),
    (stats.poisson_binom([0.1, 0.9, 0.8]), [0, 3], "logpmf"),
    (stats.rv_discrete(values=([1, 2.5], [0.2, 0.8])), [1, 2.5], "logpmf"),
    (stats.Normal(), [0.3], "logpdf"),
    (2 * stats.Uniform(a=1, b=3) + 1, [4], "logpdf"),
    (stats.Logistic() + 2, [4], "logpdf"),
    (stats.Binomial(n=5, p=0.3), [2], "logpmf"),
    (3 * GAMMA - 1, [4], "logpdf"),
    (stats.Mixture([stats.Normal(mu=-2), GAMMA], weights=[0.4, 0.6]), [-1, 3], "logpdf"),
    (multivariate_normal(1, 4), [0, 3], "logpdf"),
    (multivariate_normal([0, 1], [[2, 1], [1, 3]]), [[1, 2], [0, 0]], "logpdf"),
    (stats.multivariate_t([0, 1], [[2, 1], [1, 3]], df=3), [[1, 2], [0, 0]], "logpdf"),
    (stats.dirichlet([1, 2, 3]), [0.2, 0.3, 0.5], "logpdf"),
    (stats.vonmises_fisher([0, 1], 2), [[0.6, 0.8]], "logpdf"),
    (stats.multinomial(4, [0.2, 0.8]), [[1, 3]], "logpmf"),
    (stats.dirichlet_multinomial([1, 2], 4), [[1, 3]], "logpmf"),
    (stats.multivariate_hypergeom([3, 4], 2), [[1, 1]], "logpmf"),
]


@pytest.mark.parametrize(("distribution", "x", "method"), STORABLE)
def test_scipy_s_distributions_keep_their_densities_through_a_file(distribution, x, method, tmp_path):
    solved(distribution, distribution).save(tmp_path / "policy.json")
    expected = np.atleast_1d(getattr(distribution, method)(np.array(x)))
    assert log_density(mr.load(tmp_path / "policy.json"), x) == pytest.approx(expected)


class Delayed:
    """An exponential waiting time that starts at `start`."""

    def __init__(self, start, excess=0.0):
        self.start, self.excess = start, excess

    def logpdf(self, x):
        return np.where(x > self.start, self.start - x + self.excess, -np.inf)

    def rvs(self, size, random_state):
        return self.start + random_state.exponential(size=size)


class Cloud:
    def __init__(self, centre):
        self.centre = np.array(centre)

    def log_density(self, x):
        return norm.logpdf(x - self.centre).sum(axis=1)

    def sample(self, count, rng):
        return self.centre + rng.normal(size=(count, 2))


class FarPeak(stats.rv_continuous):
    def _pdf(self, x):
        return norm.pdf(x - 50)


@pytest.mark.parametrize(
    ("first", "second", "error"),
    [
        (Delayed(0), Delayed(1.2345), np.exp(-1.2345) / 2),
        (FarPeak(), norm(52), norm.sf(1)),
        (stats.truncate(stats.Normal(), 0, 2), uniform(1, 1), (norm.cdf(2) - norm.cdf(1)) / (2 * norm.cdf(2) - 1)),
        (-GAMMA, uniform(-1, 2), (1 - 2 / np.e) / 2),
        (stats.rv_histogram(([1, 0, 3], [0, 1, 2, 3]), density=True), uniform(0, 3), (1 / 4 + 1 / 3) / 2),
        (
            stats.gaussian_kde([0.0, 2.0], bw_method=0.5**0.5),
            uniform(5, 1),
            (norm.cdf(6) + norm.cdf(4) - norm.cdf(5) - norm.cdf(3)) / 4,
        ),
    ],
)
def test_python_objects_of_one_variable_are_exact_but_cannot_be_saved(first, second, error, tmp_path):
    policy = solved(first, second)
    assert (policy.summary.measured_on, policy.summary.error) == ("exact", pytest.approx(error, abs=1e-8))
    with pytest.raises(mr.InputError, match="cannot be saved: class 'a' is a Python object"):
        policy.save(tmp_path / "policy.json")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("first", "second"), [(Cloud([0, 0]), Cloud([2, 0])), ([FarPeak(), norm()], [norm(52), norm()])]
)
def test_python_objects_of_a_vector_are_simulated(first, second):
    summary = solved(first, second).summary
    assert summary.measured_on == "simulation"
    assert abs(summary.error - norm.sf(1)) < 4 * summary.standard_error < 0.005


def test_a_density_that_is_not_normalised_is_refused():
    with pytest.raises(mr.InputError, match="log density and its sampler disagree"):
        solved(Delayed(0, excess=0.1), Delayed(1))
    with pytest.raises(mr.InputError, match=r"integrates to 0\.5"):
        solved(FarPeak(a=50), norm())


def test_a_gap_is_marginalised_where_that_is_possible():
    cov = [[1, 0.5], [0.5, 4]]
    for first in (multivariate_normal([0, 1], cov), [uniform(), norm(1, 2)]):
        assert log_density(solved(first, multivariate_normal([1, 1])), [np.nan, 3]) == pytest.approx(
            [norm(1, 2).logpdf(3)]
        )
    policy = solved(stats.multivariate_t([0, 1]), multivariate_normal([1, 1]))
    with pytest.raises(mr.InputError, match="column 'x1' is missing"):
        policy.decide([np.nan, 3])
    assert policy.decide([np.nan, 3], on_missing="b").tolist() == ["b"]


def test_words_and_numbers_match_as_people_type_them():
    policy = solved({0: 0.7, 1: 0.2, "many": 0.1}, {"0": 0.1, "1.0": 0.3, "Many": 0.6})
    assert policy.decide({"x": ["0", 1, " MANY", 0.0]}).tolist() == ["a", "b", "b", "a"]
    assert solved({True: 0.9, False: 0.1}, stats.bernoulli(0.2)).decide([True, False]).tolist() == ["a", "b"]


def test_the_far_tails_and_the_poles_decide_rightly():
    assert solved(norm(), stats.laplace()).decide([1e4, -1e4]).tolist() == ["b", "b"]
    assert solved(stats.gamma(0.5), stats.gamma(0.3)).decide([0.0]).tolist() == ["b"]


@pytest.mark.parametrize(
    ("first", "second", "x", "message"),
    [
        (uniform(0, 1), uniform(2, 1), [0.5, 1.5], r"row 2 .* no class can produce x = 1\.5"),
        (poisson(1), poisson(2), [2.5], r"no class can produce x = 2\.5"),
        ({"low": 1}, {"high": 1}, ["mid"], "no class can produce x = 'mid'"),
        (stats.multinomial(2, [0.5, 0.5]), stats.multinomial(2, [0.1, 0.9]), [1, 2], "produce x1 = 1, x2 = 2"),
        (norm(), stats.hypsecant(), [1e4], "too far in the tails"),
        (norm(), norm(1), [np.inf], "is infinite"),
    ],
)
def test_an_impossible_observation_is_named(first, second, x, message):
    with pytest.raises(mr.InputError, match=message):
        solved(first, second).decide(x)


@pytest.mark.parametrize(
    ("first", "message"),
    [
        (poisson(2), "class 'a' is discrete and class 'b' is continuous"),
        (multivariate_normal([0, 0]), r"class 'a' has 2 dimension\(s\) and class 'b' has 1"),
        (norm([0, 1]), "loc must be one number"),
        (stats.Normal(mu=[0, 1]), "a parameter is an array"),
        (norm(0, -1), "scale must be above 0"),
        (norm(np.nan), "loc holds nan"),
        (stats.binom(2.5, 0.3), "binom does not allow n = 2.5"),
        (stats.gamma, "lacks its parameters"),
        (stats.Normal, "is a class"),
        (stats.vonmises(1), "vonmises_line"),
        (3, "int is not a distribution"),
        ({"loc": 0, "scale": 1}, "is not named"),
        ({"u": 0.5, "v": 0.4}, r"must sum to 1, not 0\.9"),
        ({"u": 1.5, "v": -0.5}, "negative"),
        ({"u": 0.5, "U": 0.5}, "twice"),
        ([norm(), norm(0, 0)], "component 2 of class 'a', scale"),
        ({"distribution": "mixture", "weights": [0.5, 0.5], "components": [norm(), poisson(1)]}, "cannot be compared"),
        (stats.wishart(3, np.eye(2)), "^In class 'a', rvs .* one row of them"),
    ],
)
def test_a_bad_distribution_is_refused_with_its_place_and_cause(first, message):
    with pytest.raises(mr.InputError, match=message):
        solved(first, norm())


@pytest.mark.parametrize(
    "stored",
    [
        {"kind": "python", "source": {"value": "os", "where": "x"}},
        {"kind": "scipy", "name": "describe", "parameters": {}},
        {"kind": "scipy", "name": "norm", "parameters": {"size": 1}},
        {"kind": "scipy-vector", "name": "fit", "parameters": {}},
        {"kind": "scipy-vector", "name": "dirichlet", "parameters": {"alpha": [[1], [1, 2]]}},
        {"kind": "table", "pmf": {"1": 1}},
    ],
)
def test_a_policy_file_can_name_distributions_and_nothing_else(stored, tmp_path):
    path = tmp_path / "policy.json"
    solved(norm(), norm(1)).save(path)
    content = json.loads(path.read_text(encoding="utf-8"))
    content["evidence"]["distributions"][0] = stored
    path.write_text(json.dumps(content))
    with pytest.raises(mr.InputError, match="damaged"):
        mr.load(path)
