"""Class shares that are estimated without labels, where the classes overlap much."""

import numpy as np
import pytest

import minrisk as mr


def scored(rows, share, seed):
    """The odds are right for a share of 15%, but a little too sure of themselves about that share."""
    random = np.random.default_rng(seed)
    is_bad = random.random(rows) < share
    ratio = 0.7 * (random.normal(size=rows) + 0.7 * is_bad) - 0.245
    return {"p": 1 / (1 + np.exp(2 - 2 * ratio)), "bad": is_bad}


@pytest.fixture(scope="module")
def policy():
    loss = mr.Loss({"pass": {False: 0, True: 4}, "block": {False: 1, True: 0}})
    model = mr.Scores(proba={True: "p"})
    return mr.fit(mr.MinRisk(loss), scored(5_000, 0.15, 0), "bad", model=model, calibrate="temperature")


def test_a_temperature_does_not_pass_for_new_class_shares(policy):
    rows = scored(5_000, 0.15, 0)
    assert np.asarray(policy.posterior(rows))[:, 1].mean() > rows["bad"].mean() + 0.01
    assert mr.monitor(policy, rows).overall.estimated_prior[True] == pytest.approx(0.15, abs=0.04)


def test_where_every_row_has_a_label_the_class_shares_are_counted(policy):
    rows = scored(1_000, 0.2, 1)
    assert mr.monitor(policy, rows, "bad").overall.estimated_prior[True] == pytest.approx(rows["bad"].mean())
