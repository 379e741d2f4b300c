import numpy as np
import polars as pl
import pytest
from scipy.optimize import minimize_scalar
from scipy.stats import norm

import minrisk as mr
from minrisk.basics.errors import held_warnings
from minrisk.cli.app import app


def sample(shares, rows=3000, seed=0):
    random = np.random.default_rng(seed)
    y = random.choice(len(shares), rows, p=shares)
    return random.normal(size=(rows, 3)) + 2 * np.eye(3)[y], y


def fitted(criterion, shares, **options):
    return mr.fit(criterion, *sample(shares), model="gaussian", **options)


def test_a_new_prior_equals_fitting_with_it():
    X, _ = sample([0.5, 0.3, 0.2], seed=1)
    prior = {0: 0.1, 1: 0.1}
    moved, refitted = (
        fitted(mr.MinError(), [0.5, 0.3, 0.2]).with_prior(prior),
        fitted(mr.MinError(), [0.5, 0.3, 0.2], prior=prior),
    )
    assert moved.posterior(X) == pytest.approx(refitted.posterior(X))
    assert np.array_equal(moved.decide(X), refitted.decide(X))
    assert moved.summary.risk is None


def test_the_estimate_is_the_maximum_likelihood_prior():
    policy, (X, _) = fitted(mr.MinError(), [0.5, 0.5]), sample([0.9, 0.1], seed=1)
    likelihoods = policy.posterior(X) / list(policy.summary.prior.values())
    best = minimize_scalar(lambda p: -np.log(likelihoods @ [1 - p, p]).sum(), bounds=(0, 1), options={"xatol": 1e-9})
    estimate = policy.with_prior("estimate", X).summary.prior[1]
    assert estimate == pytest.approx(best.x, abs=1e-6)
    assert estimate == pytest.approx(0.1, abs=0.02)


@pytest.mark.parametrize("shares", [[0.6, 0.4], [0.5, 0.3, 0.2]])
@pytest.mark.parametrize("criterion", [mr.Minimax(), mr.NeymanPearson({0: 0.1})])
def test_a_new_prior_changes_no_minimax_or_neyman_pearson_action(criterion, shares):
    policy, (X, _) = fitted(criterion, shares), sample(shares, seed=1)
    moved = policy.with_prior(dict.fromkeys(range(1, len(shares)), 0.01))
    assert np.array_equal(moved.decide(X), policy.decide(X))
    assert moved.posterior(X)[:, 0].mean() > policy.posterior(X)[:, 0].mean()
    assert moved.summary.class_error == policy.summary.class_error
    assert moved.summary.risk == pytest.approx(
        np.dot(*(list(moved.summary[key].values()) for key in ("prior", "class_risk")))
    )


def test_promises_that_a_new_prior_breaks_are_warned_of():
    with pytest.warns(mr.MinriskWarning, match="outside the prior range"):
        fitted(mr.Minimax(prior_range={1: (0.3, 0.6)}), [0.5, 0.5]).with_prior({1: 0.1})


@pytest.mark.parametrize(
    ("old", "new"), [([0.8, 0.2], [0.4, 0.6]), ([0.5, 0.2, 0.3], [0.2, 0.6, 0.2]), ([0.4, 0.6], [0.7, 0.3])]
)
@pytest.mark.parametrize("given", ["estimate", "new rows", "old rows"])
def test_a_capacity_is_kept_and_filled_under_a_new_prior(old, new, given, tmp_path):
    policy, (X, _) = fitted(mr.MinError(capacity={1: 0.1}), old), sample(old if given == "old rows" else new, 8000, 1)
    policy.with_prior("estimate" if given == "estimate" else dict(enumerate(new)), X).save(tmp_path / "moved.json")
    moved = mr.load(tmp_path / "moved.json")
    assert np.mean(moved.decide(sample(new, 100_000, seed=2)[0]) == 1) == pytest.approx(0.1, abs=0.01)
    assert moved.summary.price[1] == moved.decider.shares[0].price != policy.summary.price[1]


def test_thresholds_on_a_score_give_way_to_a_rule_that_keeps_the_capacity():
    policy = mr.fit(mr.MinError(capacity={1: 0.3}), *sample([0.9, 0.1]), model=mr.Scores(score={1: 1}))
    moved = policy.with_prior({1: 0.6}, sample([0.4, 0.6], 8000, seed=1)[0])
    assert np.mean(moved.decide(sample([0.4, 0.6], 100_000, seed=2)[0]) == 1) == pytest.approx(0.3, abs=0.02)


@pytest.mark.parametrize(("old", "new"), [([0.8, 0.2], [0.4, 0.6]), ([0.6, 0.3, 0.1], [0.2, 0.6, 0.2])])
def test_without_rows_a_capacity_is_priced_on_the_stored_histogram(old, new, tmp_path):
    fitted(mr.MinError(capacity={1: 0.1}), old).save(tmp_path / "policy.json")
    moved = mr.load(tmp_path / "policy.json").with_prior(dict(enumerate(new)))
    with held_warnings():
        assert np.mean(moved.decide(sample(new, 50_000)[0]) == 1) == pytest.approx(0.1, abs=0.02)


def test_known_distributions_price_a_capacity_as_solving_again_does():
    criterion, classes = mr.MinError(capacity={"b": 0.1}), {"a": norm(0), "b": norm(2)}
    moved = mr.solve(criterion, classes, prior={"b": 0.2}).with_prior({"b": 0.6})
    [cut] = moved.summary.boundaries
    assert 0.4 * norm.sf(cut) + 0.6 * norm.sf(cut - 2) == pytest.approx(0.1, abs=1e-6)
    assert moved.summary.price == pytest.approx(mr.solve(criterion, classes, prior={"b": 0.6}).summary.price)


def test_a_new_prior_is_refused_where_a_capacity_cannot_be_priced_again():
    criterion, shares = mr.MinError(capacity={1: 0.1}), [0.8, 0.2]
    novel = mr.fit(criterion, *sample(shares, 500), model="gaussian", novel={0: 0.01})
    with pytest.raises(mr.InputError, match=r"that takes rows.*with_prior\('estimate'"):
        novel.with_prior({1: 0.6})
    with pytest.raises(mr.InputError, match="too few of the class '1'"):
        fitted(criterion, shares).with_prior({1: 0.6}, sample([1, 0], 200)[0])
    with pytest.raises(mr.InputError, match="short rule"):
        fitted(criterion, shares, leaves=4).with_prior({1: 0.6}, sample(shares)[0])
    guarded = fitted(mr.NeymanPearson({0: 0.1}, capacity={1: 0.3}), shares)
    with pytest.raises(mr.InputError, match=r"would reach [56]\d.*%"):
        guarded.with_prior({1: 0.6})
    assert guarded.with_prior({1: 0.1}).summary.action_share[1] < 0.3


def test_scores_of_unknown_prior_cannot_be_moved():
    with pytest.raises(mr.InputError, match="trained_prior="):
        mr.fit(mr.MinError(), [[0.2, 0.8]], model=mr.Scores(proba={0: 0, 1: 1})).with_prior({0: 0.5})


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("digits", [3, 17])
def test_a_score_policys_own_prior_changes_no_action(seed, digits):
    X, y = sample([0.7, 0.3], rows=333, seed=seed)
    policy = mr.fit(mr.MinError(), X, y, model=mr.Scores(score={1: 1}))
    same = policy.with_prior({1: round(policy.summary.prior[1], digits)})
    assert np.array_equal(same.decide(X), policy.decide(X))
    assert same.summary.risk == pytest.approx(policy.summary.risk, abs=1e-3)
    assert policy.with_prior({1: 0.8}).decide(X).mean() > policy.decide(X).mean() + 0.1


@pytest.mark.parametrize("classes", [2, 3])
def test_an_estimate_is_doubted_after_drift_and_not_after_a_change_of_shares(classes):
    even = np.full(classes, 1 / classes)
    policy = fitted(mr.MinError(), even)
    for shares in (even, np.eye(classes)[0], 0.8 * np.eye(classes)[1] + 0.2 * even):
        for rows in (5, 100, 5000):
            assert not policy.with_prior("estimate", sample(shares, rows, seed=rows)[0]).summary.warnings
    X, _ = sample(even, seed=1)
    for drifted in (X + 4 * np.eye(3)[1], X + 2 * np.eye(3)[2], X / 4):
        with pytest.warns(mr.MinriskWarning, match="cannot be trusted"):
            assert policy.with_prior("estimate", drifted).summary.warnings


def test_an_estimate_for_known_distributions_is_doubted_after_drift():
    policy = mr.solve(mr.MinError(), {"a": norm(0, 1), "b": norm(1, 1)}, prior={"a": 0.5})
    x = np.random.default_rng(0).normal(size=2000) + (np.arange(2000) < 1600)
    assert policy.with_prior("estimate", x).summary.prior["b"] == pytest.approx(0.8, abs=0.05)
    with pytest.warns(mr.MinriskWarning, match="cannot be trusted.*how the probabilities are spread"):
        policy.with_prior("estimate", x + 1)


def test_a_hard_capacity_goes_with_a_new_prior_on_the_command_line(tmp_path):
    fitted(mr.MinError(capacity={1: 0.1}), [0.8, 0.2]).save(tmp_path / "policy.json")
    pl.DataFrame(sample([0.4, 0.6], 500)[0], schema=["x1", "x2", "x3"]).write_csv(tmp_path / "rows.csv")
    files = [str(tmp_path / name) for name in ("policy.json", "rows.csv", "decided.csv")]
    app(["decide", *files[:2], "-o", files[2], "--prior", "1=0.6", "--hard-capacity"], standalone_mode=False)
    assert pl.read_csv(files[2])["action"].sum() == 50
