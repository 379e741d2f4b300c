"""The rule without lots is the best there is, and serves like any other."""

import itertools
import json
import pickle

import numpy as np
import pytest
from scipy.stats import (
    bernoulli,
    binom,
    dlaplace,
    expon,
    laplace,
    multivariate_normal,
    norm,
    poisson,
    randint,
    rv_histogram,
    uniform,
)

import minrisk as mr

LAPLACE = {"a": laplace(0), "b": laplace(1)}
THREE_VALUES = {"a": {"low": 0.89, "mid": 0.07, "high": 0.04}, "b": {"low": 0.3, "mid": 0.5, "high": 0.2}}


def tables(masses):
    return {j: dict(zip("uvwxyz", row, strict=False)) for j, row in enumerate(masses)}


def loss_of(matrix):
    return mr.Loss.from_matrix(matrix, rows="actions", actions=[f"do {i}" for i in range(len(matrix))])


def random_goal(kind, random, classes, actions, randomize=False):
    """A criterion; and from P(action|class), whether its limits are kept and what its value is, at equal priors."""
    matrix = random.integers(1, 10, (actions, classes)).astype(float)
    matrix[0, 1] = matrix[1, 0] = 0
    loss, bound = loss_of(matrix), round(random.uniform(0.05, 0.4), 3)

    def risks(rate):
        return (rate * matrix.T).sum(axis=-1)

    if kind == "minimax":
        return mr.Minimax(loss, randomize=randomize), lambda rate: (True, risks(rate).max(axis=-1))
    if kind == "capacity":
        criterion = mr.MinRisk(loss, capacity={"do 0": bound}, randomize=randomize)
        return criterion, lambda rate: (rate[..., 0].mean(axis=-1) <= bound + 1e-9, risks(rate).mean(axis=-1))
    criterion = mr.NeymanPearson({0: {"do 0": bound}, 1: {"do 0": 2 * bound}}, loss=loss, randomize=randomize)
    return criterion, lambda rate: (
        (rate[..., 0, 0] <= bound + 1e-9) & (rate[..., 1, 0] <= 2 * bound + 1e-9),
        risks(rate).mean(axis=-1),
    )


def reported_rate(policy):
    return np.array([list(row.values()) for row in policy.summary.action_rate.values()])


def test_a_flat_ratio_between_laplace_densities_is_cut_by_x():
    summary = mr.solve(mr.NeymanPearson({"a": 0.1}), LAPLACE).summary
    assert summary.boundaries == pytest.approx([np.log(5)], abs=1e-9)
    assert summary.action_rate["b"]["b"] == pytest.approx(0.1 * np.e)
    assert summary.rule == ("a when x < 1.609438", "b when x > 1.609438")
    assert (summary.determinism_cost, summary.likelihood_ratio_threshold) == (0, None)


def test_minimax_between_uniform_densities_cuts_at_two_thirds():
    summary = mr.solve(mr.Minimax(), {"a": uniform(0, 1), "b": uniform(0, 2)}).summary
    assert (summary.worst_case_risk, *summary.boundaries) == pytest.approx((1 / 3, 2 / 3))


def test_a_capacity_is_filled_from_a_flat_ratio():
    summary = mr.solve(mr.MinError(capacity={"b": 0.1}), {"a": expon(0), "b": expon(1)}).summary
    assert summary.boundaries == pytest.approx([np.log((1 + np.e) / 0.2)])


def test_the_most_powerful_test_on_three_values_is_no_threshold():
    policy = mr.solve(mr.NeymanPearson({"a": 0.05}), THREE_VALUES)
    assert policy.summary.action_rate["b"]["b"] == pytest.approx(0.2)
    assert policy.summary.rule == ("a when x = low or x = mid", "b when x = high")


def test_the_gap_of_a_discrete_minimax_rule_is_its_own():
    masses = [(0.14, 0.17, 0.2, 0.49), (0.03, 0.32, 0.24, 0.41)]
    summary = mr.solve(mr.Minimax(loss_of([[5, 3], [7, 3], [3, 8]])), tables(masses)).summary
    assert (summary.worst_case_risk, summary.gap) == pytest.approx((4.35, 0), abs=1e-8)


@pytest.mark.parametrize("kind", ["minimax", "capacity", "limits"])
@pytest.mark.parametrize("seed", range(12))
def test_no_table_of_actions_beats_the_rule_for_outcomes_with_no_order(kind, seed):
    random, classes, actions = np.random.default_rng(seed), 2 + seed % 2, 2 + seed // 2 % 2
    masses = random.dirichlet(np.ones(6), classes)
    criterion, judge = random_goal(kind, random, classes, actions)
    kept, values = judge(masses @ np.eye(actions)[list(itertools.product(range(actions), repeat=6))])
    policy = mr.solve(criterion, tables(masses))
    rate = masses @ (policy.decide({"x": list("uvwxyz")})[:, None] == np.array(policy.actions))
    assert judge(rate) == (True, pytest.approx(np.where(kept, values, np.inf).min(), abs=1e-7))
    assert reported_rate(policy) == pytest.approx(rate)
    assert policy.summary.gap < 1e-5


@pytest.mark.parametrize("kind", ["minimax", "capacity", "limits"])
@pytest.mark.parametrize("seed", range(4))
def test_on_histograms_x_does_as_well_as_lots_do_on_their_bins(kind, seed):
    classes, actions = 2 + seed % 2, 2 + seed // 2 % 2
    masses = np.random.default_rng(seed).dirichlet(np.ones(3), classes)
    criterion, judge = random_goal(kind, np.random.default_rng(seed), classes, actions)
    with_lots = mr.solve(random_goal(kind, np.random.default_rng(seed), classes, actions, True)[0], tables(masses))
    histograms = {j: rv_histogram((row, np.arange(4)), density=True) for j, row in enumerate(masses)}
    policy = mr.solve(criterion, histograms)
    assert judge(reported_rate(policy)) == (True, pytest.approx(judge(reported_rate(with_lots))[1], abs=1e-5))
    x = (np.arange(30_000) + 0.5) / 10_000
    decided = masses[:, x.astype(int)] / 10_000 @ (policy.decide(x)[:, None] == np.array(policy.actions))
    assert decided == pytest.approx(reported_rate(policy), abs=3e-4)


def test_a_flat_ratio_in_the_plane_is_cut_along_an_axis():
    classes = {"a": [uniform(0, 1), norm()], "b": [uniform(0, 2), norm()]}
    policy = mr.solve(mr.Minimax(), classes)
    assert policy.summary.worst_case_risk == pytest.approx(1 / 3, abs=1e-4)
    assert policy.decide([[0.66, 1], [0.67, -1], [1.5, 0]]).tolist() == ["a", "b", "b"]


def test_classes_that_are_alike_share_out_the_actions_by_x():
    policy = mr.solve(mr.NeymanPearson({"a": 0.1}), dict.fromkeys("ab", multivariate_normal([0, 0])))
    assert policy.summary.class_error == pytest.approx({"a": 0.1, "b": 0.9})
    assert policy.decide([[1.28, 9], [1.29, -9]]).tolist() == ["a", "b"]


def test_a_problem_too_large_to_search_says_how_far_from_the_best_it_may_be():
    classes = {"a": [{"wet": 0.2, "dry": 0.8}] * 14, "b": [{"wet": 0.5, "dry": 0.5}] * 14}
    summary = mr.solve(mr.NeymanPearson({"a": 0.1}), classes).summary
    least = mr.solve(mr.NeymanPearson({"a": 0.1}, randomize=True), classes).summary.class_error["b"]
    assert summary.class_error["a"] <= 0.1
    assert summary.gap == pytest.approx(summary.class_error["b"] - least, abs=1e-8)
    assert summary.gap < 1e-3
    assert "too large" in summary.notes[0]


@pytest.mark.parametrize(
    ("classes", "limit", "x"), [(LAPLACE, 0.1, [1.6, 1.62]), (THREE_VALUES, 0.05, ["mid", "high"])]
)
def test_a_rule_that_looks_at_x_serves_like_any_other(classes, limit, x, tmp_path):
    solved, rows = mr.solve(mr.NeymanPearson({"a": limit}), classes), {"x": x}
    solved.save(tmp_path / "policy.json")
    loaded = mr.load(tmp_path / "policy.json")
    for policy in (solved, loaded, pickle.loads(pickle.dumps(solved)), loaded.with_prior({"a": 0.99})):
        assert policy.decide(rows).tolist() == ["a", "b"]
        assert policy.discriminants(rows).argmax(axis=1).tolist() == [0, 1]
        assert policy.summary.rule == solved.summary.rule
        assert policy.summary.class_error == pytest.approx(solved.summary.class_error)
        assert "Decision: b. The best rule without lots goes by x itself" in str(policy.explain({"x": x[1:]}))
        assert policy.surfaces() == ()
    assert mr.evaluate(loaded, rows, ["a", "b"]).error == 0
    assert loaded.decide({"x": [None, x[1]]}).tolist() == ["a", "b"]


def test_the_plots_draw_the_cut():
    from minrisk.plot.space import FeatureSpace

    policy = mr.solve(mr.NeymanPearson({"a": 0.1}), LAPLACE)
    assert FeatureSpace.of(policy, None, None).at({"x": np.array([1.6, 1.62])})[1].tolist() == [0, 1]
    assert policy.trace_surfaces({"x": (0, 3)})["a", "b"].ravel() == pytest.approx([np.log(5)])


def test_a_new_prior_that_moves_the_actions_drops_the_split():
    policy = mr.solve(mr.MinError(capacity={"b": 0.1}), LAPLACE)
    assert policy.with_prior({"a": 0.5}).summary.rule == policy.summary.rule
    moved = policy.with_prior({"a": 0.9})
    assert (moved.decide([9.0]).tolist(), moved.summary.action_share["b"]) == (["a"], 0)
    assert policy.with_prior({"a": 0.2}).summary.action_share["b"] == pytest.approx(0.1, abs=1e-6)


def test_a_split_that_does_not_suit_the_problem_is_refused(tmp_path):
    path = tmp_path / "policy.json"
    mr.solve(mr.NeymanPearson({"a": 0.05}), THREE_VALUES).save(path)
    content = json.loads(path.read_text(encoding="utf-8"))
    content["split"]["actions"][0] = 2
    path.write_text(json.dumps(content), encoding="utf-8")
    with pytest.raises(mr.InputError, match="split"):
        mr.load(path)


def test_twenty_tosses_get_the_textbooks_test():
    policy = mr.solve(mr.NeymanPearson({"a": 0.05}), {"a": bernoulli(0.5), "b": bernoulli(0.7)}, observations=20)
    assert policy.decide({policy.columns[0]: np.arange(21)}).tolist() == ["a"] * 15 + ["b"] * 6
    assert policy.summary.class_error == pytest.approx({"a": 0.020695, "b": 1 - 0.416371}, abs=1e-6)
    assert not policy.summary.notes


@pytest.mark.parametrize(
    ("a", "b"),
    [
        (binom(12, 0.3), binom(12, 0.6)),
        (poisson(2), poisson(6)),
        (randint(0, 10), randint(0, 20)),
        (dlaplace(0.3), dlaplace(0.3, loc=2)),
    ],
)
@pytest.mark.filterwarnings("ignore:.*over its capacity")
@pytest.mark.parametrize("kind", ["neyman-pearson", "minimax", "capacity"])
@pytest.mark.filterwarnings("ignore:.* under its capacity")  # It decides each count once, however likely.
def test_a_count_gets_the_best_threshold_even_where_its_ratio_is_flat(a, b, kind):
    cuts = np.arange(-40, 40)
    alarm, miss = a.sf(cuts), b.cdf(cuts)
    criterion, values = {
        "neyman-pearson": (mr.NeymanPearson({"a": 0.12}), np.where(alarm <= 0.12, miss, np.inf)),
        "minimax": (mr.Minimax(), np.maximum(alarm, miss)),
        "capacity": (mr.MinError(capacity={"b": 0.21}), np.where(alarm + 1 - miss <= 0.42, alarm + miss, np.inf)),
    }[kind]
    policy, x = mr.solve(criterion, {"a": a, "b": b}), cuts[a.pmf(cuts) + b.pmf(cuts) > 0]
    assert policy.decide(x).tolist() == np.where(x > cuts[values.argmin()], "b", "a").tolist()


def test_what_a_looser_bound_would_gain_is_found_by_solving_again():
    counts = {"a": poisson(2), "b": poisson(6)}
    summary = mr.solve(mr.NeymanPearson({"a": 0.05}), counts).summary
    assert summary.limit_checks[0].looser_gain == pytest.approx(poisson(6).pmf(5))
    assert "Allowing 5.5% would lower the remaining error or loss by about 0.161" in " ".join(str(summary).split())
    assert "Allowing 3.3% would gain nothing" in " ".join(
        str(mr.solve(mr.NeymanPearson({"a": 0.03}), counts).summary).split()
    )
    smooth = mr.solve(mr.NeymanPearson({"a": 0.05}), {"a": norm(0), "b": norm(2)}).summary
    assert smooth.limit_checks[0].looser_gain == pytest.approx(
        norm(2).cdf(norm.isf(0.05)) - norm(2).cdf(norm.isf(0.055))
    )


def test_room_for_one_more_row_is_priced_only_where_the_rule_could_use_it():
    def words(a, b):
        return " ".join(str(mr.solve(mr.MinError(capacity={"b": 0.2}), {"a": a, "b": b}).summary).split())

    assert "Room for one more row" in words(norm(0), norm(2))
    assert "Room for one more row" not in words(poisson(2), poisson(6))
