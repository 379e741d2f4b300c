"""Guarantees on stated limits and on groups, judged by the true rates. benchmarks/ has the larger runs."""

import numpy as np
import pytest
from scipy.stats import binom, norm

import minrisk as mr
from minrisk.stats.binomial import clustered_upper_bound, upper_bound

pytestmark = pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")

LOSS = mr.Loss({"pass": {"honest": 0, "fraud": 10}, "block": {"honest": 1, "fraud": 0}})
P = mr.Scores(proba={"fraud": "p"})
GRID = np.linspace(-5, 8, 13_001)


def claimed(x, sharpness=1.0):
    return 1 / (1 + np.exp(-sharpness * (2 * x - 2 - np.log(9))))


def draw(n, seed, share=0.1, sharpness=1.0):
    random = np.random.default_rng(seed)
    fraud = random.random(n) < share
    p = claimed(random.normal(2.0 * fraud), sharpness)
    return {"p": p, "sex": random.choice(["f", "m"], n), "y": np.where(fraud, "fraud", "honest")}


def true_rates(policy, sharpness=1.0, **columns):
    """P(block | honest) and P(block | fraud)."""
    table = {"p": claimed(GRID, sharpness)} | {name: np.full(len(GRID), value) for name, value in columns.items()}
    blocked = policy.decide(table) == "block"
    return np.array([norm.pdf(GRID, mean) @ blocked * (GRID[1] - GRID[0]) for mean in (0, 2)])


def assert_seldom(breaks):
    assert sum(breaks) <= binom.ppf(0.99, len(breaks), 0.05)


@pytest.mark.parametrize(
    ("rows", "sharpness", "share", "options", "least_recall"),
    [
        (5_000, 1.0, 0.1, {}, 0.24),
        (5_000, 3.0, 0.1, {}, 0.2),
        (8_000, 1.0, 0.1, {"calibrate": "affine", "folds": 0}, 0.15),
        (
            12_000,
            1.0,
            0.5,
            {"prior": {"fraud": 0.1}, "model": mr.Scores(proba={"fraud": "p"}, trained_prior={"fraud": 0.1})},
            0.15,
        ),
    ],
    ids=["right", "overconfident", "held out", "another prior"],
)
def test_a_precision_holds_on_new_rows_and_is_not_met_by_caution_alone(rows, sharpness, share, options, least_recall):
    criterion = mr.MinRisk(LOSS, limits=["P(fraud | block) >= 80%"])
    policies = (
        mr.fit(criterion, draw(rows, seed, share, sharpness), "y", **{"model": P} | options) for seed in range(12)
    )
    false, true = np.array([true_rates(policy, sharpness) for policy in policies]).T
    assert_seldom(0.1 * true < 0.8 * (0.1 * true + 0.9 * false))
    assert true.mean() > least_recall


def test_limits_per_group_and_between_groups_hold_together():
    criterion = mr.MinRisk(
        LOSS, limits=["P(pass | fraud) <= 15% per sex", "difference P(block | honest) <= 8% per sex"]
    )
    breaks, misses = [], []
    for seed in range(10):
        rows = draw(8_000, seed)
        rows["p"] = np.where(rows["sex"] == "f", rows["p"], rows["p"] ** 2)
        policy = mr.fit(criterion, rows, "y", model=P, calibrate="none", folds=0)
        tables = ({"p": claimed(GRID) ** power, "sex": np.full(len(GRID), sex)} for sex, power in (("f", 1), ("m", 2)))
        blocked = np.array([policy.decide(table) == "block" for table in tables])
        false, true = (blocked @ norm.pdf(GRID, mean) * (GRID[1] - GRID[0]) for mean in (0, 2))
        breaks.append(true.min() < 0.85 or np.ptp(false) > 0.08)
        misses.append(1 - true.mean())
    assert_seldom(breaks)
    # Luck in either half of the rows can leave only a rule that blocks nearly all.
    useful = [miss for miss in misses if miss > 0.01]
    assert len(useful) >= 7
    assert np.mean(useful) > 0.07


def test_a_group_too_small_to_certify_is_named_with_the_rows_that_it_needs():
    rows = draw(3_000, 0)
    rows["sex"][:100] = "x"
    with pytest.raises(mr.InfeasibleError, match=r"class 'fraud' \(where sex is 'x'\).* and 59 are needed"):
        mr.fit(mr.MinRisk(LOSS, limits=["P(pass | fraud) <= 5% per sex"]), rows, "y", model=P)


def clustered(groups, seed):
    """A group's rows share a class and most of their noise, so rows would prove far more than they should."""
    random = np.random.default_rng(seed)
    group = np.repeat(np.arange(groups), random.integers(1, 30, groups))
    fraud = (random.random(groups) < 0.5)[group]
    x = 2.0 * fraud + 0.8 * random.normal(size=groups)[group] + 0.6 * random.normal(size=len(group))
    return {"p": claimed(x), "card": group, "y": np.where(fraud, "fraud", "honest")}


def test_a_guarantee_takes_groups_as_its_draws():
    criterion = mr.NeymanPearson(
        {"fraud": 0.1}, loss=mr.Loss({"pass": {"honest": 0, "fraud": 1}, "block": {"honest": 9, "fraud": 0}})
    )
    policies = [mr.fit(criterion, clustered(500, seed), "y", model=P, groups="card") for seed in range(8)]
    missed = 1 - np.array([true_rates(policy)[1] for policy in policies])
    assert_seldom(missed > 0.1)
    assert missed.mean() > 0.05
    assert "the rate over rows" in " ".join(policies[0].summary.notes)


def test_with_too_few_groups_it_says_how_many_are_needed():
    with pytest.raises(mr.InfeasibleError, match=r"Too few groups with class 'fraud'.*\(59 to certify"):
        mr.fit(mr.NeymanPearson({"fraud": 0.05}), clustered(42, 0), "y", model=P, groups="card")


def test_with_times_the_latest_rows_certify():
    rows = draw(6_000, 0) | {"day": np.arange(6_000) // 60}
    rows["p"][3_000:] /= 3
    with pytest.raises(mr.InfeasibleError, match="fails its backtest"):
        mr.fit(mr.NeymanPearson({"fraud": 0.1}), rows, "y", model=P, time="day")
    policy = mr.fit(mr.NeymanPearson({"fraud": 0.1}), rows, "y", model=P, time="day", folds=0)
    late_fraud = {"p": claimed(np.random.default_rng(1).normal(2, 1, 20_000)) / 3}
    assert 0.04 < np.mean(policy.decide(late_fraud) == "honest") <= 0.1
    assert policy.summary.certified_on[1] == 99


@pytest.mark.parametrize("count", [80, 600])
@pytest.mark.parametrize("spread", [0.0, 0.7, 1.4])
@pytest.mark.parametrize("shares_its_class", [False, True])
def test_the_bound_on_a_rate_over_clusters_covers_it(count, spread, shares_its_class):
    random = np.random.default_rng(0)

    def clusters(count):
        """The larger a cluster, the likelier its rows are to err."""
        rows = np.ceil(3 * random.lognormal(0, spread, count))
        chance = np.minimum(0.02 * np.sqrt(rows), 0.5)
        errors = (
            rows * (random.random(count) < chance) if shares_its_class else random.binomial(rows.astype(int), chance)
        )
        return errors, rows

    errors, rows = clusters(10**6)
    bounds = np.array([clustered_upper_bound(*clusters(count), 0.05) for _ in range(400)])
    assert_seldom(bounds < errors.sum() / rows.sum())


def test_with_one_row_to_a_cluster_it_is_the_binomial_bound():
    assert clustered_upper_bound(np.arange(90) < 4, np.ones(90), 0.05) == pytest.approx(upper_bound(4, 90, 0.05))
