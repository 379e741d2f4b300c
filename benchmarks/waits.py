"""What users wait for: one row, a wide table, many classes, the default fit, and the kernels of the extra `fast`.

Name parts to run only those: python -m benchmarks.waits [deciding] [growth] [fitting]
"""

import io
import json
import os
import subprocess
import sys
import tarfile
import tempfile
import warnings
from dataclasses import replace
from functools import partial
from pathlib import Path
from unittest.mock import patch

import lightgbm
import numpy as np
import pandas as pd
from sklearn.datasets import make_classification

import minrisk as mr
from benchmarks.harness import HEADER, duration, floor, median_seconds, peak_megabytes, race, seconds
from benchmarks.speed_rules import bayes_action, by_position, posteriors
from minrisk.basics.parallel import thread_count
from minrisk.evidence.models.trees.dump import from_lightgbm
from minrisk.evidence.models.trees.tree import Feature

ROOT = Path(__file__).parent.parent
FIRST_RELEASE = "42bd9e2"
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


def one_fit(source, rows, columns):
    """Seconds, the error on 40,000 new rows, and the process's peak MB. Without `fast`, which 0.1.0 lacks."""
    environment = os.environ | {"PYTHONPATH": str(source), "MINRISK_FAST": "0"}
    command = [sys.executable, "-c", ONE_FIT, str(rows), str(columns)]
    return json.loads(subprocess.run(command, env=environment, capture_output=True, check=True).stdout)


def fitting():
    print("\n| default `fit` | now | 0.1.0 | share | error, now / 0.1.0 | peak MB |\n|---|--:|--:|--:|--:|--:|")
    archive = subprocess.run(["git", "archive", FIRST_RELEASE, "src"], cwd=ROOT, capture_output=True, check=True)
    with tempfile.TemporaryDirectory() as folder, tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
        for rows, columns in FITS:
            both = [one_fit(Path(root, "src"), rows, columns) for root in (ROOT, folder)]
            times, errors, peaks = zip(*both, strict=True)
            cells = [*map(duration, times), f"{times[0] / times[1]:.2f}", "{:.4f} / {:.4f}".format(*errors)]
            print(f"| {rows:,} × {columns} | {' | '.join(cells)} | {peaks[0]:,.0f} / {peaks[1]:,.0f} |", flush=True)


PARTS = {"deciding": deciding, "growth": growth, "fitting": fitting}

if __name__ == "__main__":
    warnings.simplefilter("ignore", mr.MinriskWarning)
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
