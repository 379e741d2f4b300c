from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from pydantic import TypeAdapter
from scipy.special import expit, logit, softmax

import minrisk as mr
from minrisk.data.frames import as_rows
from minrisk.data.splits import backtest, folds, measuring
from minrisk.data.times import Times
from minrisk.evidence.base import Training
from minrisk.evidence.kinds import AnyEvidence
from minrisk.learn.effects import cross_effects
from tests.campaigns import NO_EFFECT, WORLDS
from tests.support import shared

ACTIONS = ["none", "email"]
LOSS = mr.Loss({"none": {0: 0, 1: -10}, "email": {0: 0.5, 1: -9.5}})
OF_AMOUNT = mr.Loss({"none": "-spent", "email": "0.5 - spent"})


def training_of(table, taken, labels, classes=2, **more):
    return Training(as_rows(table), classes, labels=labels, features=tuple(table), taken=taken, **more)


def fitted(training, model="auto", splits=(), calibrate="auto"):
    return cross_effects(model, training, LOSS, splits, calibrate)


def buying(evidence, table):
    return np.array([one.chances[1] for one in evidence.predict(as_rows(table))])


def from_world(world, rows, seed=0):
    log = world.log(rows, seed)
    return log, training_of(log.table, log.taken, log.bought, propensity=None if world.leaning else log.propensity)


@pytest.mark.parametrize(
    ("name", "model"), [("segment", "boosted-trees"), ("confounded", "logistic"), ("three actions", "auto")]
)
def test_most_of_the_gain_from_targeting_is_found(name, model):
    world = WORLDS[name]
    prices, new = np.array(list(world.prices.values()))[:, None], world.log(5000, 99)
    loss = mr.Loss({action: {0: price, 1: price - 10} for action, price in world.prices.items()})
    result = cross_effects(model, from_world(world, 8000)[1], loss, [], "auto")
    assert world.missed(new, (10 * buying(result.whole, new.table) - prices).argmax(axis=0)) < 0.3


def test_a_log_that_favours_likely_buyers_shows_no_effect_where_there_is_none():
    log, training = from_world(replace(NO_EFFECT, leaning=WORLDS["confounded"].leaning), 8000)
    result = fitted(training)
    assert log.bought[log.taken == 1].mean() - log.bought[log.taken == 0].mean() > 0.1
    assert np.abs(np.diff(buying(result.whole, log.table), axis=0)).mean() < 0.025
    assert np.abs(result.action_chances[np.arange(8000), log.taken] - log.propensity).mean() < 0.025


def test_a_splits_model_knows_nothing_of_the_outcomes_that_it_is_tested_on():
    log, training = from_world(WORLDS["smooth"], 1000)
    split = folds(training, 3, 0)[0]
    flipped = log.bought.copy()
    flipped[split.test] ^= 1
    one, other = (fitted(replace(training, labels=labels), splits=[split]) for labels in (log.bought, flipped))
    assert one.by_split == other.by_split
    assert one.whole != other.whole


def test_a_stored_model_predicts_the_same_and_its_parts_add_up():
    log, training = from_world(WORLDS["put off"], 2000)
    whole = fitted(training).whole
    stored = TypeAdapter(AnyEvidence).validate_json(whole.model_dump_json())
    parts = stored.action_contributions(training.rows)
    assert np.array([one.posterior().end[:, 1] for one in parts]) == pytest.approx(buying(whole, log.table))


def test_three_classes_and_a_category_get_their_true_chances():
    random, n = np.random.default_rng(0), 6000
    shop, taken, x = random.choice(["a", "b"], n), random.integers(2, size=n), random.normal(size=n)
    truth = np.array([softmax([0 * x, 0.5 * x, a * np.where(shop == "a", 1, -1)], axis=0) for a in (0, 1)])
    labels = (random.random(n) > truth[taken, :, np.arange(n)].T.cumsum(axis=0)[:-1]).sum(axis=0)
    training = training_of({"x": x, "shop": shop}, taken, labels, 3)
    loss = mr.Loss({action: {0: -1, 1: -2, 2: -3} for action in ACTIONS})
    whole = cross_effects("logistic", training, loss, [], "auto").whole
    assert np.abs([one.chances for one in whole.predict(training.rows)] - truth).mean() < 0.02


def test_weights_count_rows():
    taken, labels = np.tile([0, 0, 1, 1], 100), np.tile([0, 1], 200)
    training = training_of({"x": np.repeat(np.arange(100) / 7, 4)}, taken, labels, weights=np.tile([3.0, 1, 1, 4], 100))
    assert buying(fitted(training).whole, {"x": [1.5]})[:, 0] == pytest.approx([0.25, 0.8], abs=0.02)


def test_given_scores_are_calibrated_only_for_the_action_that_needs_it():
    log, training = from_world(WORLDS["smooth"], 6000)
    table = {"p0": log.truth[0], "p1": expit(3 * logit(log.truth[1]) + 1)}
    scores = {"email": mr.Scores(proba={1: "p1"}), "none": mr.Scores(proba={1: "p0"})}
    chances = buying(fitted(replace(training, rows=as_rows(table), features=()), scores).whole, table)
    assert chances[0] == pytest.approx(log.truth[0])
    assert np.abs(chances[1] - log.truth[1]).mean() < 0.02


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("gaussian", "must say what follows each action"),
        (mr.Scores(proba={1: "x0"}), "scores for each action"),
        ({"none": mr.Scores(proba={1: "x0"})}, "no scores for 'email'"),
    ],
)
def test_a_model_that_does_not_cover_the_actions_is_refused(model, message):
    with pytest.raises(mr.InputError, match=message):
        fitted(from_world(NO_EFFECT, 200)[1], model)


def test_a_mostly_zero_amount_keeps_its_mean_and_its_zeros():
    log, training = from_world(WORLDS["segment"], 6000)
    spent = log.bought * np.random.default_rng(0).gamma(8, 5, 6000)
    training = replace(training, values=spent)
    whole = cross_effects("auto", training, OF_AMOUNT, [], "auto").whole
    means = whole.scores(training.rows)[:, 0].clip(0)
    for one, mean, truth in zip(whole.predict(training.rows), means, log.truth, strict=True):
        assert one.mean_of(one.values) == pytest.approx(mean)
        assert one.values.min() == 0
        # A purchase is worth 40 on average, on any row.
        assert np.abs(one.mean_of(one.values > 0) - mean / 40).mean() < 0.04
        assert one.mean_of(one.values > 0).mean() == pytest.approx(truth.mean(), abs=0.03)
    assert np.corrcoef(means[1] - means[0], log.truth[1] - log.truth[0])[0, 1] > 0.7


def test_columns_that_matter_only_under_the_offer_leave_the_other_action_flat():
    random, n = np.random.default_rng(0), 8000
    table, taken = dict(zip("abcdef", random.normal(size=(6, n)), strict=True)), random.integers(2, size=n)
    truth = 0.03 + 0.15 * ((table["a"] > 0) & (table["b"] > -0.5))
    labels = (random.random(n) < np.where(taken, truth, 0.03)).astype(int)
    untreated, treated = buying(fitted(training_of(table, taken, labels)).whole, table)
    assert untreated.std() < 0.01
    assert np.abs(treated - truth).mean() < 0.015


def awkward_logs(n=120):
    random = np.random.default_rng(0)
    x, taken, labels = random.normal(size=n), random.integers(2, size=n), random.integers(2, size=n)
    gappy = {"x": np.where(x > 1, np.nan, x), "shop": random.choice(list("abcdefghij"), n)}
    return {
        "six rows": training_of({"x": x[:6]}, np.arange(6) % 2, labels[:6]),
        "no useful column": training_of({"x": np.ones(n)}, taken, labels),
        "gaps and categories": training_of(gappy, taken, labels),
        "nobody buys unasked": training_of({"x": x}, taken, labels * taken),
        "one buyer": training_of({"x": x}, taken, (np.arange(n) == 0) * 1),
        "an action taken once": training_of({"x": x}, (np.arange(n) == 0) * 1, labels),
        "two groups": training_of({"x": x}, taken, labels, groups=np.arange(n) % 2),
        "an action for each group": training_of({"x": x}, np.arange(n) % 2, labels, groups=np.arange(n) % 4),
    }


@pytest.mark.parametrize("is_number", [False, True])
@pytest.mark.parametrize("name", awkward_logs())
def test_an_awkward_log_gives_sound_chances(name, is_number):
    training = awkward_logs()[name]
    if is_number:
        training = replace(training, values=2.5 * training.labels)
    result = cross_effects("auto", training, OF_AMOUNT if is_number else LOSS, folds(training, 2, 0), "auto")
    for evidence in (result.whole, *result.by_split):
        for one in evidence.predict(training.rows):
            assert one.chances.sum(axis=0) == pytest.approx(1)
            assert (one.chances >= 0).all()
            assert np.isfinite(one.values).all()


def test_a_period_is_not_given_an_action_that_only_later_ones_tried():
    log, training = from_world(WORLDS["smooth"], 900)
    days = np.arange(900.0) // 100
    taken = log.taken * (days >= 5)
    training = replace(training, taken=taken, propensity=np.where(days >= 5, 0.5, 1.0), times=Times(days, False))
    splits = backtest(training, 2, 0.0, 0)
    early, _ = fitted(training, "logistic", splits).by_split
    assert days[measuring(splits)[0].train].max() < 5
    assert not early.supported(training.rows)[1].any()


def test_starbucks_promotions_earn_more_than_the_exercises_own_model():
    rows = pl.read_parquet(shared("data/starbucks_promotion.parquet"))
    train, test = (rows.filter(pl.col("split") == part).drop("split") for part in ("train", "test"))
    loss = mr.Loss({"No": {0: 0, 1: -10}, "Yes": {0: 0.15, 1: -9.85}})
    policy = mr.fit(mr.MinRisk(loss), train, "purchase", taken="Promotion", folds=0)
    chosen = test.filter(np.asarray(policy.decide(test)) == "Yes")
    bought, promoted = chosen["purchase"].to_numpy(), chosen["Promotion"].to_numpy() == "Yes"
    assert 10 * bought[promoted].sum() - 0.15 * promoted.sum() - 10 * bought[~promoted].sum() >= 300
