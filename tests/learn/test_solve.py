"""`solve` against independent answers: rows drawn from the distributions, and a full linear programme."""

import numpy as np
import pytest
from scipy import stats
from scipy.optimize import brentq, linprog
from scipy.stats import expon, gamma, laplace, multivariate_normal, norm, poisson, uniform

import minrisk as mr

TWO_HUMPS = stats.Mixture([stats.Normal(mu=-2), stats.Normal(mu=3, sigma=0.5)], weights=[0.3, 0.7])
PROBLEMS = {
    "unlike supports": (gamma(2), uniform(1, 3), expon(0, 4)),
    "several intervals": (TWO_HUMPS, stats.t(3, 1)),
    "counts": (poisson(2), stats.nbinom(5, 0.5), stats.binom(12, 0.7)),
    "count vectors": (stats.multinomial(6, [0.2, 0.3, 0.5]), stats.multinomial(6, [0.5, 0.3, 0.2])),
    "two Gaussians": (
        multivariate_normal([0, 0, 0], [[1, 0.5, 0], [0.5, 1, 0], [0, 0, 3]]),
        multivariate_normal([1, 0, 1], [2, 0.3, 1]),
    ),
    "simulated": ([norm(), poisson(2)], [laplace(1), poisson(4)]),
}
ROWS = 40_000


def drawn(distribution, rng):
    if isinstance(distribution, list):
        return np.column_stack([drawn(part, rng) for part in distribution])
    return (
        distribution.rvs(ROWS, random_state=rng) if hasattr(distribution, "rvs") else distribution.sample(ROWS, rng=rng)
    )


def criteria(classes):
    matrix = np.vstack([(1 - np.eye(classes)) * np.arange(1, classes + 1), np.full(classes, 0.45)])
    loss = mr.Loss.from_matrix(matrix, rows="actions", actions=[*range(classes), "review"])
    return {
        "min-error": mr.MinError(),
        "min-risk": mr.MinRisk(loss, capacity={"review": 0.1}, randomize=True),
        "minimax": mr.Minimax(randomize=True),
        "neyman-pearson": mr.NeymanPearson({1: 0.08}, randomize=True),
    }


@pytest.mark.parametrize("criterion", criteria(2))
@pytest.mark.parametrize("problem", PROBLEMS)
@pytest.mark.filterwarnings("ignore:.* under its capacity")  # The rows are drawn one class at a time.
def test_a_saved_policy_does_on_drawn_rows_what_its_figures_say(problem, criterion, tmp_path):
    classes, rng = PROBLEMS[problem], np.random.default_rng(0)
    solved = mr.solve(criteria(len(classes))[criterion], dict(enumerate(classes)))
    solved.save(tmp_path / "policy.json")
    policy = mr.load(tmp_path / "policy.json")
    assert policy.summary == solved.summary
    assert policy.summary.measured_on == ("simulation" if problem == "simulated" else "exact")
    for label, distribution in enumerate(classes):
        shares = np.bincount(policy.action_index(drawn(distribution, rng)), minlength=len(policy.actions)) / ROWS
        stated = np.array(list(policy.summary.action_rate[label].values()))
        assert (np.abs(shares - stated) <= 4.5 * np.sqrt(stated * (1 - stated) / ROWS + 1e-9)).all()


@pytest.mark.parametrize("seed", range(8))
def test_random_tables_reach_the_optimum_of_the_full_linear_programme(seed):
    rng = np.random.default_rng(seed)
    c, k, m = 2 + seed % 3, 4, 9
    pmf, matrix, prior = rng.dirichlet(np.ones(m), c), rng.uniform(0, 5, (k, c)), rng.dirichlet(np.full(c, 5))
    loss = mr.Loss.from_matrix(matrix, rows="actions", actions=list("wxyz"))
    tables = {j: dict(enumerate(row)) for j, row in enumerate(pmf)}
    # The unknowns are P(action|value), and for minimax the worst risk.
    risks, whole = np.einsum("kc,cm->ckm", matrix, pmf).reshape(c, -1), np.tile(np.eye(m), k)
    worst = linprog(
        np.append(np.zeros(k * m), 1), np.c_[risks, -np.ones(c)], np.zeros(c), np.c_[whole, np.zeros(m)], np.ones(m)
    )
    assert mr.solve(mr.Minimax(loss, randomize=True), tables).summary.worst_case_risk == pytest.approx(worst.fun)
    best = matrix[:, 0].argmin()
    limits = [
        np.outer(np.arange(k) != best, pmf[0]).ravel(),
        np.outer(np.arange(k) == (best + 1) % k, prior @ pmf).ravel(),
    ]
    limited = linprog(prior @ risks, limits, [0.1, 0.05], whole, np.ones(m))
    criterion = mr.NeymanPearson({0: 0.1}, loss=loss, capacity={"wxyz"[(best + 1) % k]: 0.05}, randomize=True)
    assert mr.solve(criterion, tables, prior=dict(enumerate(prior))).summary.risk == pytest.approx(limited.fun)


@pytest.mark.parametrize("far", [3, 6.5, 7.5, 30])
def test_minimax_on_three_normals_is_exact_however_easy_the_third(far):
    def excess(error):
        return norm.cdf(norm.isf(error) - 1) + norm.sf(far + norm.ppf(error) - 1) - error

    error = brentq(excess, 0.01, 0.9, xtol=1e-14)
    summary = mr.solve(mr.Minimax(), {"a": norm(0), "b": norm(1), "c": norm(far)}).summary
    assert summary.worst_case_risk == pytest.approx(error, abs=1e-8)
    assert summary.boundaries[0] == pytest.approx(norm.isf(error), abs=1e-7)
    prior = summary.least_favorable_prior
    assert prior["a"] / prior["b"] == pytest.approx(np.exp(norm.isf(error) - 0.5), abs=1e-6)


def test_two_limits_open_a_band_of_rejection_at_their_quantiles():
    criterion = mr.NeymanPearson({"a": {"b": 0.01}, "b": {"a": 0.02}}, loss=mr.Loss.zero_one(["a", "b"], reject=0.2))
    summary = mr.solve(criterion, {"a": norm(0), "b": norm(2)}).summary
    assert summary.boundaries == pytest.approx([norm(2).ppf(0.02), norm(0).isf(0.01)], abs=1e-7)


@pytest.mark.parametrize("classes", [(norm(0), norm(8)), (multivariate_normal([0, 0]), multivariate_normal([0, 8]))])
def test_a_tiny_limit_is_met_to_its_own_digits(classes):
    errors = mr.solve(mr.NeymanPearson({0: 1e-12}), dict(enumerate(classes))).summary.class_error
    assert errors[0] == pytest.approx(1e-12, rel=1e-6, abs=0)
    assert errors[1] == pytest.approx(norm(8).cdf(norm.isf(1e-12)), abs=1e-8)


def test_limits_that_conflict_are_refused_with_the_nearest_that_do_not():
    with pytest.raises(mr.InfeasibleError, match=r"30\.9% for P\(error \| class=a\) <= 5%"):
        mr.solve(mr.NeymanPearson({"a": 0.05, "b": 0.05}), {"a": norm(0), "b": norm(1)})


def test_lots_reach_the_optimum_on_a_flat_likelihood_ratio():
    classes = {"a": laplace(0), "b": laplace(1)}
    summary = mr.solve(mr.NeymanPearson({"a": 0.05}, randomize=True), classes).summary
    assert summary.class_error == pytest.approx({"a": 0.05, "b": 1 - 0.05 * np.e})


def test_the_loss_orders_the_classes_and_names_match_them():
    loss = mr.Loss({"no": {"b": 4, "a": 0}, "yes": {"b": 0, "a": 1}})
    policy = mr.solve(mr.MinRisk(loss), {"a": norm(0), "b": norm(2)}, prior={"a": 0.8})
    assert (policy.classes, policy.summary.boundaries) == (("b", "a"), [1.0])
    assert policy.decide([0.9, 1.1]).tolist() == ["no", "yes"]


def test_a_new_prior_is_measured_as_if_solved_for():
    classes, prior = {"a": norm(0), "b": gamma(3)}, {"a": 0.9}
    moved, solved = mr.solve(mr.MinError(), classes).with_prior(prior), mr.solve(mr.MinError(), classes, prior=prior)
    for key in ("risk", "class_error", "boundaries", "bayes_error"):
        assert moved.summary[key] == pytest.approx(solved.summary[key])
    assert (moved.summary.regions, moved.summary.notes) == (solved.summary.regions, ())


@pytest.mark.parametrize("alike", [norm(), multivariate_normal([0, 0]), poisson(3)])
def test_classes_that_are_alike_are_decided_by_the_prior(alike):
    summary = mr.solve(mr.MinError(), {"a": alike, "b": alike}, prior={"b": 0.7}).summary
    assert summary.class_error == pytest.approx({"a": 1, "b": 0})


@pytest.mark.parametrize(
    ("criterion", "classes", "options", "message"),
    [
        (mr.MinError(), [norm(), norm()], {}, "two classes or more by name"),
        (mr.MinError(), {"a": norm()}, {}, "two classes or more"),
        (mr.MinError(), {"a": norm(), "b": norm()}, {"prior": {"a": 0.5, "b": 0.6}}, "sum to 1.1"),
        (mr.MinError(), {"a": norm(), "b": norm()}, {"seed": "x"}, "whole number"),
        (
            mr.MinRisk(mr.Loss.zero_one(["a", "b", "c"])),
            {"a": norm(), "b": norm()},
            {},
            "'c', which has no distribution",
        ),
        (mr.MinRisk(mr.Loss.zero_one(["a", "b"])), {"a": norm(), "z": norm()}, {}, "Unknown class 'z'"),
        (mr.MinRisk(mr.Loss.zero_one(["a", "b"], "0.1 * cost")), {"a": norm(), "b": norm()}, {}, "reads 'cost'"),
        ("min-error", {"a": norm(), "b": norm()}, {}, "must be a criterion"),
    ],
)
def test_a_problem_that_does_not_hang_together_is_refused(criterion, classes, options, message):
    with pytest.raises(mr.InputError, match=message):
        mr.solve(criterion, classes, **options)


@pytest.mark.parametrize("seed", range(3))
def test_the_interval_of_an_error_too_rare_to_simulate_holds(seed):
    corners = {f"{x}, {y}": multivariate_normal([x, y]) for x in (-5, 5) for y in (-5, 5)}
    summary = mr.solve(mr.MinError(), corners, seed=seed).summary
    truth = 1 - norm.cdf(5) ** 2
    assert 0 <= summary.risk_interval[0] <= truth <= summary.risk_interval[1] < 1e-4
    assert all(abs(summary.class_error[j] - truth) < 2 * summary.class_standard_error[j] for j in corners)
    assert "too rare" in summary.notes[0]


def test_an_infinite_parameter_solves_and_saves(tmp_path):
    policy = mr.solve(mr.MinError(), {"a": stats.truncnorm(0, np.inf), "b": stats.truncnorm(-np.inf, np.inf, 2)})
    cut = 1 + np.log(2) / 2
    assert policy.summary.boundaries == pytest.approx([0, cut])
    policy.save(tmp_path / "policy.json")
    assert "Infinity" not in (tmp_path / "policy.json").read_text(encoding="utf-8")
    assert mr.load(tmp_path / "policy.json").decide([-1, cut - 1e-6, cut + 1e-6]).tolist() == ["b", "a", "b"]


@pytest.mark.parametrize("improper", [gamma(np.inf), poisson(np.inf), norm(np.inf), stats.beta(np.inf, 1)])
def test_an_infinite_parameter_that_leaves_no_distribution_is_refused(improper):
    with pytest.raises(mr.InputError, match=r"class 'a'.*inf"):
        mr.solve(mr.MinError(), {"a": improper, "b": improper})


@pytest.mark.parametrize("limit", [1e-12, 1e-16, 1e-300])
def test_impossible_tiny_limits_are_refused_in_words(limit):
    criterion = mr.NeymanPearson({"a": limit, "b": limit}, loss=mr.Loss.zero_one(["a", "b"]))
    with pytest.raises(mr.InfeasibleError, match=rf"({limit:g}|<= 0\.0+1%).*Loosen"):
        mr.solve(criterion, {"a": norm(0), "b": norm(1)})


def test_a_rule_that_acts_only_where_a_class_is_ruled_out_is_not_called_always():
    policy = mr.solve(mr.NeymanPearson({"a": 0.7}), {"a": stats.uniform(0, 2), "b": stats.uniform(1, 2)})
    assert policy.decide([0.5, 2.5]).tolist() == ["a", "b"]
    assert policy.summary.rule == policy.summary.regions
