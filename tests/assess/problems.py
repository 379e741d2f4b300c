"""Scored rows whose true posteriors are known, and policies on them."""

import numpy as np

import minrisk as mr

LOAN = mr.Loss({"approve": {"good": 0, "bad": 5}, "decline": {"good": 1, "bad": 0}})
REVIEWED = mr.Loss({**LOAN.to_dict(), "review": {"good": 0.5, "bad": 0.5}})
BY_AMOUNT = mr.Loss({"approve": {"good": 0, "bad": "5 * amount"}, "decline": {"good": "amount", "bad": 0}})


def loans(count, seed=0, prior=0.3, distance=1.5, confidence=1.0):
    """Two unit Gaussians `distance` apart. `p` is P(bad) under a prior of 0.3, with log-odds times `confidence`."""
    rng = np.random.default_rng(seed)
    is_bad = rng.random(count) < prior
    x = rng.normal(size=count) + distance * is_bad
    odds = confidence * (distance * x - distance**2 / 2 + np.log(0.3 / 0.7))
    return {
        "x": x,
        "p": 1 / (1 + np.exp(-odds)),
        "amount": rng.gamma(2, 0.5, count),
        "region": rng.choice(["north", "south", "west"], count),
        "class": np.where(is_bad, "bad", "good"),
    }


def loan_policy(criterion=None, prior=None):
    """A policy that takes `p` as it stands."""
    scores = mr.Scores(proba={"bad": "p"}, trained_prior={"bad": 0.3})
    return mr.fit(criterion or mr.MinRisk(LOAN), loans(2_000, 99), model=scores, prior=prior)


def many_classes(count, classes, seed=0):
    """True log posteriors, and labels."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(classes, size=count)
    return 2 * (rng.normal(size=(count, classes)) + 2 * np.eye(classes)[labels]), labels


def logit_policy(criterion, logits, labels):
    scores = mr.Scores(logit={j: j for j in range(logits.shape[1])})
    return mr.fit(criterion, logits, labels, model=scores, calibrate="none", folds=0)


def losses_paid(policy, rows, chosen=None):
    """Each row's loss, the plain way."""
    chosen = policy.action_index(rows) if chosen is None else chosen
    labels = (rows["class"] == "bad").astype(int)
    if policy.loss == BY_AMOUNT:
        return LOAN.matrix[chosen, labels] * rows["amount"]
    return policy.loss.matrix[chosen, labels]
