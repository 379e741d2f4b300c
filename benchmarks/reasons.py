"""What reasons and feature importance cost, in processor time. Exits with 1 if contributions differ from LightGBM's."""

import sys
import time
import warnings
from dataclasses import replace
from importlib import import_module
from unittest.mock import patch

import lightgbm
import numpy as np

import minrisk as mr
from benchmarks.harness import duration
from minrisk.data.frames import as_rows
from minrisk.evidence.models.trees.dump import from_lightgbm
from minrisk.evidence.models.trees.tree import Feature
from minrisk.explain.importance import with_importance

TREES = [(2, 4, 100, 20_000), (2, 12, 200, 4000), (2, 32, 200, 1000), (5, 16, 40, 2000)]
"""Classes, leaves, rounds, and the rows to explain."""
FITS = ["auto", "boosted-trees", "kernel", "mixture", "logistic", "gaussian", "naive-bayes"]


def table(rows, classes, columns=20):
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, columns))
    scores = np.tanh(X @ random.normal(size=(columns, 8)) / 3) @ random.normal(size=(8, classes))
    return X, (scores + random.gumbel(size=scores.shape)).argmax(axis=1)


def timed(work, *arguments, **options):
    start = time.process_time()
    result = work(*arguments, **options)
    return result, time.process_time() - start


def race_trees(classes, leaves, rounds, rows):
    """Our time includes deciding, preparing the trees and choosing three reasons."""
    X, y = table(20_000, classes)
    objective = {"objective": "binary"} if classes == 2 else {"objective": "multiclass", "num_class": classes}
    settings = objective | {"num_leaves": leaves, "num_threads": 1, "verbosity": -1}
    booster = lightgbm.train(settings, lightgbm.Dataset(X, y), rounds)
    policy = mr.fit(mr.MinError(), X, y, model="gaussian-shared", folds=0)
    features = [Feature(column=name) for name in policy.columns]
    trees = from_lightgbm(booster.dump_model(), features, np.zeros(classes))
    _, ours = timed(
        mr.Policy(
            replace(policy.decider, belief=replace(policy.decider.belief, evidence=trees)), policy.summary
        ).reasons,
        X[:rows],
        3,
    )
    expected, theirs = timed(booster.predict, X[:rows], pred_contrib=True, num_threads=1)
    expected = expected.reshape(rows, -1, len(features) + 1).T[:-1]
    error = np.abs(trees.contributions(as_rows(X[:rows])).parts[:, -expected.shape[1] :] - expected).max()
    work = f"{classes} classes, {len(trees.trees)} trees of {leaves} leaves, {rows:,} rows"
    print(f"| {work} | {duration(ours)} | {duration(theirs)} | {ours / theirs:.2f} | {error:.0e} |", flush=True)
    return error < 1e-8


def share_of_fit(model, rows):
    spent = []

    def measured(*arguments):
        sizes, seconds = timed(with_importance, *arguments)
        spent.append(seconds)
        return sizes

    X, y = table(rows, 2)
    with patch.object(import_module("minrisk.learn.fit"), "with_importance", measured):
        _, whole = timed(mr.fit, mr.MinError(), X, y, model=model)
    print(f"| {model} | {rows:,} | {duration(whole)} | {spent[0] / (whole - spent[0]):.1%} |", flush=True)


def main():
    warnings.simplefilter("ignore", mr.MinriskWarning)
    # Imports are no part of either side's time.
    mr.fit(mr.MinError(), *table(100, 2, 3), folds=2).reasons(np.zeros((1, 3)))
    print("| three reasons | minrisk | pred_contrib | ratio (at most 2) | largest difference |\n|---|--:|--:|--:|--:|")
    agree = [race_trees(*shape) for shape in TREES]
    print("\n| model | rows | fit | added by feature importance |\n|---|--:|--:|--:|")
    for model in FITS:
        for rows in (500, 5000):
            share_of_fit(model, rows)
    sys.exit(not all(agree))


if __name__ == "__main__":
    main()
