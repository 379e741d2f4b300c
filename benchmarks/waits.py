"""What users wait for: one row, a wide table, many classes, the default fit, and the kernels of the extra `fast`.

Name parts to run only those:
python -m benchmarks.waits [deciding] [growth] [classes] [check] [groups] [scorings] [fitting]
"""

import json
import os
import subprocess
import sys
import time
import warnings
from dataclasses import replace
from functools import partial
from statistics import median
from unittest.mock import patch

import lightgbm
import numpy as np
import pandas as pd
from sklearn.datasets import make_classification

import minrisk as mr
from benchmarks import against_release, features, monitor
from benchmarks.harness import (
    HEADER,
    ROOT,
    duration,
    floor,
    least_processor_time,
    median_seconds,
    peak_megabytes,
    race,
    seconds,
)
from benchmarks.speed_rules import bayes_action, by_position, posteriors
from minrisk.basics.parallel import thread_count
from minrisk.decision.input_check import InputCheck
from minrisk.evidence.models.trees.dump import from_lightgbm
from minrisk.evidence.models.trees.tree import Feature

FITS = [(2_000, 20), (20_000, 20), (200_000, 20), (1_000, 500)]
ONE_FIT = """
import json, re, sys, time, warnings
import minrisk as mr
from sklearn.datasets import make_classification
warnings.simplefilter("ignore")
rows, columns = map(int, sys.argv[1:])
X, y = make_classification(rows + 40_000, columns, n_informative=8, flip_y=0.03, random_state=0)
mr.fit(mr.MinError(), X[:60, :3], y[:60], folds=2)
start = time.perf_counter()
policy = mr.fit(mr.MinError(), X[:rows], y[:rows])
taken = time.perf_counter() - start
peak = int(re.search("VmHWM:(.*)kB", open("/proc/self/status").read())[1]) / 1e3
print(json.dumps([taken, (policy.decide(X[rows:]) != y[rows:]).mean(), peak]))
"""


def same_trees(table, y, rounds=200):
    """LightGBM's booster, and a policy that holds a copy of its trees."""
    booster = lightgbm.train({"objective": "binary", "verbosity": -1}, lightgbm.Dataset(table, y), rounds)
    policy = mr.fit(mr.MinError(), table, y, model="gaussian-shared", folds=0)
    features = [Feature(column=name) for name in table]
    trees = from_lightgbm(booster.dump_model(), features, np.zeros(2))
    return booster, mr.Policy(
        replace(policy.decider, belief=replace(policy.decider.belief, evidence=trees)), policy.summary
    )


def tree_races(fast):
    X, y = make_classification(1_000_000, 20, n_informative=8, flip_y=0.03, random_state=0)
    table = pd.DataFrame(X[:20_000]).add_prefix("column ")
    booster, policy = same_trees(table, y[:20_000])
    row = table.iloc[[0]]
    for work, ours, theirs, threads, target, repeats in (
        ("One pandas row", row, row, 1, 1, 25),
        ("One record, against a one-row array", table.iloc[0].to_dict(), X[:1], 1, 1 if fast else 0.5, 25),
        ("1,000,000 rows", X, X, thread_count(), 6 if fast else 1, 1),
    ):
        yield race(
            f"{work}; LightGBM",
            partial(policy.decide, ours),
            partial(booster.predict, theirs, num_threads=threads),
            lambda actions, proba: np.array_equal(actions, proba > 0.5),
            target=target,
            floor=floor(np.asarray(theirs)),
            repeats=repeats,
        )


def wide_race(columns, rows=1000):
    X, y = make_classification(rows + 5000, columns, random_state=0)
    table = pd.DataFrame(X).add_prefix("column ")
    policy = mr.fit(mr.MinError(), table[rows:], y[rows:], model="gaussian-diagonal", folds=0)
    return race(
        f"A data frame of {rows:,} × {columns:,}; the same as an array",
        partial(policy.decide, table[:rows]),
        partial(policy.decide, X[:rows]),
        np.array_equal,
        target=0.2,
        floor=floor(X[:rows]),
    )


def deciding():
    for fast in (False, True):
        print(f"\n{'With' if fast else 'Without'} `fast`\n\n{HEADER}")
        with patch.dict(os.environ, MINRISK_FAST=str(int(fast))):
            for one in tree_races(fast):
                print(one, flush=True)
            print(bayes_action(10_000_000, 2, target=12 if fast else 2))
            print(bayes_action(2_000_000, 10, target=4 if fast else 1.4))
    for columns in (100, 1000):
        print(wide_race(columns), flush=True)


def on_scores(classes, actions, rows=5000):
    proba, y = posteriors(rows, classes)
    y[:classes] = np.arange(classes)
    table = np.random.default_rng(0).random((actions, classes))
    loss = {f"action {i}": dict(enumerate(costs)) for i, costs in enumerate(table)}
    return partial(mr.fit, mr.MinRisk(loss) if actions else mr.MinError(), proba, y, model=by_position(classes))


def growth():
    print("\n| `fit` on 5,000 rows of scores | a tenth | whole | ratio | peak MB |\n|---|--:|--:|--:|--:|")
    for name, tenth, whole in (("1,000 classes", (100, 0), (1000, 0)), ("2,000 actions", (10, 200), (10, 2000))):
        small, large = median_seconds(on_scores(*tenth), 3), seconds(on_scores(*whole))
        peak = peak_megabytes(on_scores(*whole))
        print(f"| {name} | {duration(small)} | {duration(large)} | {large / small:.1f} | {peak:,.0f} |", flush=True)


def classes():
    small, large = least_processor_time(on_scores(100, 0), 3), least_processor_time(on_scores(1000, 0), 1)
    print(f"`fit` on 1,000 classes: {duration(large)}, or {large / small:.1f} times 100 classes (target: 12)")


def check_share(policy, table):
    """Timed inside `decide`, where the columns are already read and the caches are as they would be."""
    spent = []

    def timed(method):
        def call(*arguments):
            start = time.perf_counter()
            method(*arguments)
            spent.append(time.perf_counter() - start)

        return call

    def share():
        spent.clear()
        timed(policy.decide)(table)
        return sum(spent[:-1]) / spent[-1]

    with patch.multiple(InputCheck, **{name: timed(getattr(InputCheck, name)) for name in ("__init__", "add", "warn")}):
        return median(share() for _ in range(200))


def check():
    sizes = (100, 1_000, 10_000)
    print("\n| the input check's share of `decide` (target: 5%) | 100 rows | 1,000 | 10,000 |\n|---|--:|--:|--:|")
    X, y = make_classification(sizes[-1], 20, random_state=0)
    on_array = mr.fit(mr.MinError(), X, y, model="logistic", folds=0)
    on_loans, loans = monitor.fitted(0), monitor.loans(sizes[-1], 0)
    for name, policy, table in (
        ("An array of 20 columns", on_array, X),
        ("Loans, in Polars", on_loans, loans),
        ("Loans, in pandas", on_loans, loans.to_pandas()),
    ):
        print(f"| {name} | {' | '.join(f'{check_share(policy, table[:rows]):.1%}' for rows in sizes)} |", flush=True)


def groups():
    for rows in (20_000, 200_000):
        fits = (features.WORK[name](features.log(rows)) for name in ("`fit`, plain", "`fit` with groups"))
        plain, grouped = (least_processor_time(fit, 3 if rows < 100_000 else 1) for fit in fits)
        print(f"Groups, {rows:,} rows: {duration(grouped)}, or {grouped / plain:.2f} times a plain fit (target: 1.3)")


def scorings():
    evaluate = against_release.evaluate_quota()
    model = type(evaluate.args[0].decider.evidence)
    with patch.object(model, "log_scores", autospec=True, side_effect=model.log_scores) as score:
        evaluate()
    times = sum(len(call.args[1]) for call in score.call_args_list) / against_release.ROWS
    print(f"`evaluate` under a quota scores each row {times:.2f} times (target: 1)")


def one_fit(rows, columns):
    """Seconds, the error on 40,000 new rows, and the process's peak MB. Without `fast`."""
    environment = os.environ | {"PYTHONPATH": str(ROOT / "src"), "MINRISK_FAST": "0"}
    command = [sys.executable, "-c", ONE_FIT, str(rows), str(columns)]
    return json.loads(subprocess.run(command, env=environment, capture_output=True, check=True).stdout)


def fitting():
    print("\n| default `fit` | time | error | peak MB |\n|---|--:|--:|--:|")
    for rows, columns in FITS:
        taken, error, peak = one_fit(rows, columns)
        print(f"| {rows:,} × {columns} | {duration(taken)} | {error:.4f} | {peak:,.0f} |", flush=True)


PARTS = {part.__name__: part for part in (deciding, growth, classes, check, groups, scorings, fitting)}

if __name__ == "__main__":
    warnings.simplefilter("ignore", mr.MinriskWarning)
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
