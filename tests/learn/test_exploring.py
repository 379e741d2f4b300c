"""A policy that explores: its draws, its chances, its figures and its guarantees, against simulation."""

import pickle

import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import binom, chisquare, norm

import minrisk as mr

TWO = mr.Loss({"pass": {0: 0, 1: 4}, "block": {0: 1, 1: 0}})
THREE = mr.Loss({"pass": {0: 0, 1: 4}, "review": {0: 0.4, 1: 0.4}, "block": {0: 1, 1: 0}})
SCORES = mr.Scores(proba={1: "p"})


def scored(n, seed=0):
    """Two equally likely classes, whose x is N(∓1, 1)."""
    random = np.random.default_rng(seed)
    y = random.integers(2, size=n)
    return {"p": expit(2 * random.normal(2 * y - 1)), "y": y}


def fitted(criterion=None, n=2_000, seed=0, **options):
    return mr.fit(criterion or mr.MinRisk(THREE), scored(n, seed), "y", **{"model": SCORES, "explore": 0.1} | options)


@pytest.fixture(scope="module")
def policy():
    return fitted()


def test_the_share_gets_each_other_action_evenly_and_the_chances_say_so(policy):
    rows = scored(30_000, 1)
    own, given = fitted(explore=0).action_index(rows), policy.action_index(rows)
    assert chisquare(np.bincount((given - own) % 3), 30_000 * np.array([0.9, 0.05, 0.05])).pvalue > 0.001
    assert np.allclose(policy.chances(rows), np.where(np.eye(3)[own], 0.9, 0.05))


@pytest.mark.parametrize("explore", [0, 0.1])
def test_the_chances_of_a_random_rule_are_its_frequencies(explore):
    rows = {"p": np.repeat([0.1, 0.9], 500)}
    criterion = mr.MinRisk(TWO, capacity={"block": 0.3}, randomize=True)
    policy, same = mr.fit(criterion, rows, model=SCORES, explore=explore), {"p": 0.9}
    chance = policy.chances(same)[0, 1]
    assert policy.chances(rows)[:, 1].mean() == pytest.approx(0.3, abs=1e-3)
    given = policy.action_index({"p": np.tile([0.1, 0.9], 20_000)}, id=np.arange(40_000))
    assert given[1::2].mean() == pytest.approx(chance, abs=0.012)


def test_draws_go_by_key_and_seed_and_survive_saving(policy, tmp_path):
    rows = scored(500, 1) | {"key": np.arange(500)}
    given = policy.decide(rows, id="key")
    policy.save(tmp_path / "policy.json")
    for other in (mr.load(tmp_path / "policy.json"), pickle.loads(pickle.dumps(policy))):
        assert (other.decide(rows, id="key") == given).all()
    assert [policy.decide({"p": rows["p"][i], "key": i}, id="key")[0] for i in range(60)] == given[:60].tolist()
    assert (policy.decide(rows, id="key", seed=1) != given).any()


@pytest.mark.parametrize("key", [None, np.arange(5_000)])
def test_the_lines_and_customers_that_explored_yesterday_are_no_likelier_to_today(policy, key):
    def is_explored(rows):
        return policy.action_index(rows, id=key) != policy.chances(rows).argmax(axis=1)

    assert is_explored(scored(5_000, 2))[is_explored(scored(5_000, 1))].mean() == pytest.approx(0.1, abs=0.04)


@pytest.mark.parametrize("rows", [{"p": 0.3}, {"p": np.tile([0.1, 0.5, 0.9], 300)}])
def test_rows_that_nothing_would_tell_from_the_next_calls_need_a_key(policy, rows):
    with pytest.raises(mr.InputError, match=r"need a key to draw by.*id="):
        policy.decide(rows)


def test_an_incomplete_row_gets_its_action_for_sure(policy):
    rows = {"p": np.where(np.arange(200) % 2, np.nan, 0.01), "key": np.arange(200)}
    assert set(policy.decide(rows, id="key", on_missing="review")[1::2]) == {"review"}
    assert np.allclose(policy.chances(rows, on_missing="review")[:2], [[0.9, 0.05, 0.05], [0, 1, 0]])


@pytest.mark.parametrize("options", [{}, {"leaves": 4}, {"prior": {0: 0.5, 1: 0.5}}])
def test_the_figures_are_those_of_the_policy_as_it_runs(options):
    policy, plain, rows = fitted(**options), fitted(explore=0, **options), scored(40_000, 1)
    measured, paid = (
        mr.evaluate(policy, rows, "y"),
        THREE.matrix[policy.action_index(rows, id=range(40_000)), rows["y"]],
    )
    assert measured.risk == pytest.approx(paid.mean(), abs=0.012)
    assert measured.explore_cost == pytest.approx(measured.risk - mr.evaluate(plain, rows, "y").risk)
    assert policy.summary.explore_cost == pytest.approx(policy.summary.risk - plain.summary.risk)
    assert "It explores: 10% of rows" in str(policy.summary)


def test_a_capacity_counts_the_explored_rows_under_a_new_prior_too():
    policy, rows = fitted(mr.MinRisk(THREE, capacity={"review": 0.12}), 10_000), scored(20_000, 1)
    for one in (policy, policy.with_prior("estimate", rows)):
        assert one.chances(rows)[:, 1].mean() == pytest.approx(0.12, abs=0.008)


def test_a_guarantee_holds_for_the_policy_as_it_runs():
    of_class = {"p": expit(2 * norm.ppf((np.arange(4_000) + 0.5) / 4_000, 1))}
    criterion = mr.NeymanPearson(max_error={1: 0.2}, confidence=0.9)
    errors = np.array([fitted(criterion, 1_200, seed).chances(of_class)[:, 0].mean() for seed in range(16)])
    assert (errors > 0.2).sum() <= binom.ppf(0.99, 16, 0.1)
    assert errors.mean() > 0.16


@pytest.mark.parametrize("confidence", [0.95, None])
def test_a_limit_that_exploring_alone_breaks_is_refused(confidence):
    with pytest.raises(mr.InfeasibleError, match="exploring alone makes it at least 10"):
        fitted(mr.NeymanPearson(max_error={1: 0.08}, confidence=confidence))


def test_a_limit_that_exploring_leaves_unprovable_names_it():
    with pytest.raises(mr.InfeasibleError, match=r"That is with explore=0.1"):
        fitted(mr.MinRisk(TWO, limits=["P(1 | pass) <= 2%"]))


def test_whatever_would_change_the_chances_is_refused(policy):
    rows, quota = scored(100), ["count(review) <= 3"]
    with pytest.raises(mr.InputError, match="not go with the quota"):
        fitted(mr.MinRisk(THREE, limits=quota))
    with pytest.raises(mr.InputError, match="not go with the quota"):
        policy.decide(rows, limits=quota)
    with pytest.raises(mr.InputError, match="hard capacity does not go"):
        policy.decide(rows, hard_capacity=True)
    with pytest.raises(mr.InputError, match="not go with tests"):
        fitted(model="auto", tests={"scan": mr.Test(0.1, columns=["p"])})
    with pytest.raises(mr.InputError, match="the order is a number"):
        mr.fit(mr.MinRisk(mr.Loss.choosing("order", "abs(order - p)")), rows, "p", explore=0.1)
    with pytest.raises(mr.InputError, match="cannot be exported"):
        mr.to_sql(policy, "sqlite", table="rows")


@pytest.mark.parametrize("share", [5, 0.5, -0.1, "5%", True, np.nan])
def test_a_share_must_be_one(share):
    with pytest.raises(mr.InputError, match=r"Give a share below 0.5"):
        fitted(explore=share)


def test_a_share_too_small_to_teach_is_told():
    with pytest.warns(UserWarning, match=r"too small to teach.*explore=0.04"):
        fitted(explore=0.03)


def test_explanations_and_reasons_say_which_rows_explored(policy):
    rows = scored(200, 1)
    given = policy.action_index(rows, id=range(200))
    is_explored = given != policy.chances(rows).argmax(axis=1)
    assert ((policy.reasons(rows, id=range(200)).settled_by == "explore") == is_explored).all()
    for row in (is_explored.argmax(), is_explored.argmin()):
        steps = policy.explain({"p": rows["p"][row]}, id=int(row))
        assert steps.action == policy.actions[given[row]]
        assert ("Exploring settled it" in str(steps)) == is_explored[row]


def test_a_lender_learns_about_those_it_declines():
    """Young firms used to fail, and no longer do. Only a loan that is given can show that."""
    loss, random = mr.Loss({"lend": {0: -1, 1: 4}, "decline": {0: 0, 1: 0}}), np.random.default_rng(0)

    def applicants(n, young_fail):
        rows = {"score": random.normal(size=n), "young": random.integers(2, size=n)}
        return rows, expit(-3 - 1.5 * rows["score"] + young_fail * 3 * rows["young"])

    def refitted(explore):
        rows, chance = applicants(3_000, True)
        old = mr.fit(mr.MinRisk(loss), rows, random.binomial(1, chance), model="logistic", explore=explore)
        rows, chance = applicants(12_000, False)
        given = old.action_index(rows)
        rows |= {"given": old.decide(rows), "chance": old.chances(rows)[np.arange(12_000), given]}
        rows["failed"] = random.binomial(1, chance * (given == 0))
        return old, mr.fit(mr.MinRisk(loss), rows, "failed", taken="given", propensity="chance", explore=explore)

    def true_risk(policy):
        rows, chance = applicants(50_000, False)
        return policy.chances(rows)[:, 0] @ (5 * chance - 1) / 50_000

    old, new = refitted(0.1)
    assert true_risk(new) < true_risk(old) - 0.1
    assert new.summary.risk_interval[0] < true_risk(new) < new.summary.risk_interval[1]
    assert new.summary.against.saving_interval[0] > 0
    with pytest.raises(mr.InputError, match=r"nothing to learn.*explore="):
        refitted(0)


def test_a_campaign_explores_unsupported_actions_and_guarantees_nothing_of_them():
    """Rows with x > 0 never got the offer, so nobody knows how many of them would claim."""
    loss, random = mr.Loss({"none": {0: 0, 1: 0}, "offer": {0: -1, 1: 2}}), np.random.default_rng(0)
    rows = {"x": random.normal(size=4_000)}
    chance = 0.5 * (rows["x"] < 0)
    is_offered = random.random(4_000) < chance
    roles = {"taken": np.where(is_offered, "offer", "none"), "propensity": np.where(is_offered, chance, 1 - chance)}
    claimed = random.binomial(1, 0.005 + 0.01 * is_offered)

    def limited(bound):
        criterion = mr.MinRisk(loss, limits=[f"P(1) <= {bound}"])
        return mr.fit(criterion, rows, claimed, **roles, model="logistic", folds=2, explore=0.2)

    with pytest.raises(mr.InfeasibleError, match="That is with explore"):
        limited(0.08)
    with pytest.warns(UserWarning, match="hardly tried the policy's action"):
        policy, far = limited(0.2), {"x": np.linspace(1, 2, 100)}
    assert np.allclose(policy.chances(far), [0.8, 0.2])
    is_explored = policy.decide(far, id=range(100)) == "offer"
    assert ((policy.reasons(far, id=range(100)).settled_by == "explore") == is_explored).all()
    row = int(is_explored.argmax())
    assert "Exploring settled it" in str(policy.explain({"x": far["x"][row]}, id=row))
