"""The Bayes rule, thresholds and minimax against their peers."""

import numpy as np
from scipy.special import expit, softmax
from sklearn.metrics import roc_curve

import minrisk as mr
from benchmarks.full_programme import full_programme
from benchmarks.guarantees import mapie_threshold
from benchmarks.harness import floor, race

MISS = mr.Loss({"pass": {0: 0, 1: 5}, "flag": {0: 1, 1: 0}})


def posteriors(rows, classes, seed=0):
    """True posteriors of classes that are unequally easy, and the labels."""
    random = np.random.default_rng(seed)
    y, distance = random.integers(classes, size=rows), np.linspace(1.5, 3, classes)
    x = random.normal(size=(rows, classes))
    x[np.arange(rows), y] += distance[y]
    return softmax(x * distance - distance**2 / 2, axis=1), y


def by_position(classes):
    return mr.Scores(proba={j: j for j in range(classes)})


def two_class_scores(rows, prevalence):
    random = np.random.default_rng(0)
    y = (random.random(rows) < prevalence).astype(int)
    return expit(2 * random.normal(2 * y) - 2 + np.log(prevalence / (1 - prevalence))), y


def bayes_action(rows, classes, target):
    proba, loss = posteriors(rows, classes)[0], mr.Loss.zero_one(range(classes), reject=0.2)
    return race(
        f"`bayes_action`, {rows:,} × {classes} × {classes + 1}; `(P @ L.T).argmin(1)`",
        lambda: mr.bayes_action(proba, loss),
        lambda: (proba @ loss.matrix.T).argmin(1),
        np.array_equal,
        target=target,
        floor=floor(proba),
    )


def least_risk_threshold(rows, prevalence, target):
    scores, y = two_class_scores(rows, prevalence)

    def by_roc_curve():
        false_alarms, hits, _ = roc_curve(y, scores)
        risks = false_alarms * (1 - y.mean()) + 5 * (1 - hits) * y.mean()
        return risks[risks.argmin()]

    return race(
        f"`best_thresholds`, minimum risk, {rows:,} at {100 * prevalence:g}% prevalence; `roc_curve`",
        lambda: mr.best_thresholds(mr.MinRisk(MISS), scores, y).risk,
        by_roc_curve,
        lambda ours, theirs: np.isclose(ours, theirs, rtol=1e-12, atol=0),
        target=target,
        floor=floor(scores, y),
    )


def guaranteed_threshold(rows):
    scores, y = two_class_scores(rows, 0.3)
    return race(
        f"`best_thresholds`, Neyman-Pearson, {rows:,}; MAPIE",
        lambda: mr.best_thresholds(mr.NeymanPearson({0: 0.05}), scores, y).thresholds[0],
        lambda: mapie_threshold(scores, y),
        # MAPIE's grid has steps of 0.01, and its bound is looser.
        lambda ours, theirs: 0 <= theirs - ours <= 0.01 + 10 / np.sqrt(rows),
        target=100,
        floor=floor(scores, y),
        repeats=3,
    )


def minimax(rows, classes=10):
    proba, zero_one = posteriors(rows, classes)[0], 1 - np.eye(classes)
    everywhere = np.zeros(classes), np.ones(classes)
    return race(
        f"minimax through `fit`, {rows:,} × {classes}; the full programme in HiGHS",
        lambda: mr.fit(mr.Minimax(randomize=True), proba, model=by_position(classes)).summary.worst_case_risk,
        lambda: full_programme((proba / proba.sum(axis=0)).T, zero_one, prior_range=everywhere),
        lambda ours, theirs: abs(ours - theirs) <= 1e-4,
        target=25,
        floor=floor(proba),
        repeats=3,
    )


def races():
    million = 1_000_000
    for prevalence, target in ((0.3, 20), (0.001, 10)):
        for rows in (million, 10 * million):
            yield least_risk_threshold(rows, prevalence, target)
    yield guaranteed_threshold(million)
    yield minimax(million // 100)
