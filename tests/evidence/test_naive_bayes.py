from functools import reduce

import numpy as np
import polars as pl
import pytest
from sklearn.naive_bayes import BernoulliNB, CategoricalNB, GaussianNB

import minrisk as mr
from minrisk.evidence.models.naive_bayes import Tallies, fit_naive_bayes, naive_bayes_from
from tests.evidence.samples import blobs, fit, mixed, plain_fit, posteriors, training
from tests.support import shared


@pytest.mark.parametrize(
    ("peer", "code", "spell"),
    [
        (GaussianNB(), lambda X: X, float),
        (BernoulliNB(), lambda X: (X > 0).astype(int), float),
        (CategoricalNB(), lambda X: np.digitize(X, [-0.5, 0.5]), str),
    ],
)
def test_each_kind_of_column_agrees_with_scikit_learn(peer, code, spell):
    X, y = blobs(301)
    X, weights = code(X), 1.0 + np.arange(301) % 4
    ours = plain_fit(X.astype(spell), y, "naive-bayes", sample_weight=weights).posterior(X.astype(spell))
    assert ours == pytest.approx(peer.fit(X, y, weights).predict_proba(X), abs=1e-6)


@pytest.mark.parametrize(("column", "value"), [("colour", "mauve"), ("colour", None), ("size", np.nan), ("flag", 7)])
def test_an_unseen_category_or_a_gap_leaves_that_feature_out(column, value):
    X, y = mixed()
    row = {"colour": ["red"], "size": [0.7], "flag": [1], "spread": [0.2]} | {column: [value]}
    without = plain_fit(X, y, "naive-bayes", ignore=[column])
    assert plain_fit(X, y, "naive-bayes").posterior(row) == pytest.approx(without.posterior(row))


def test_a_class_with_one_value_in_a_column_does_not_overrule_the_others():
    X = {"rare": [0, 0, 0, 0, 0, 0, 0.5, 3], "clear": [1.1, 0.9, 1.2, 0.8, 9.1, 8.9, 9.2, 8.8]}
    policy = plain_fit(X, [0] * 4 + [1] * 4, "naive-bayes")
    assert policy.decide({"rare": [0.1], "clear": [1]}).tolist() == [0]


def test_tallies_of_parts_merge_into_those_of_the_whole():
    X, y = mixed(c=3)
    whole = training(X, y)
    parts = [whole.take(part) for part in np.array_split(np.argsort(y), 50)]
    merged = naive_bayes_from(reduce(Tallies.merge, map(Tallies.of, parts)), whole.prior)
    assert posteriors(merged, X) == pytest.approx(posteriors(fit_naive_bayes(whole), X), abs=1e-10)


def test_german_credit_costs_less_than_declining_everyone():
    loss = mr.Loss({"approve": {"good": 0, "bad": 5}, "decline": {"good": 1, "bad": 0}})
    summary = fit(pl.read_csv(shared("data/german_credit.csv")), "class", mr.MinRisk(loss), model="naive-bayes").summary
    assert summary.measured_on == "cross-validation"
    assert summary.risk < 0.60 < summary.baseline_risk
