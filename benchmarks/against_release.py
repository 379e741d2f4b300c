"""Processor time against release 0.2.0, as the median of runs in turn. A share above 1 is a loss of speed.

Name rows to run only those: python -m benchmarks.against_release [evaluate] [monitor] ...
"""

import os
import sys
import warnings
from functools import partial
from subprocess import PIPE, Popen

import numpy as np
from sklearn.datasets import make_classification

import minrisk as mr
from benchmarks.features import FEATURES, log
from benchmarks.harness import ROOT, duration, least_processor_time, source_at
from benchmarks.monitor import LOSS, fitted

RELEASE = "572de6d"
ROWS = 200_000
TURNS = {"fit-2000": 3, "fit-20000": 1}


def default_fit(rows):
    X, y = make_classification(rows, 20, n_informative=8, flip_y=0.03, random_state=0)
    mr.fit(mr.MinError(), X[:60, :3], y[:60], folds=2)
    return partial(mr.fit, mr.MinError(), X, y)


def hard_capacity():
    policy = fitted(0, criterion=mr.MinRisk(LOSS, capacity={"decline": 0.1}))
    return partial(policy.decide, log(ROWS), hard_capacity=True)


def evaluate_quota():
    criterion = mr.MinRisk(LOSS, limits=["count(decline) <= 40 per day"])
    policy = mr.fit(criterion, log(5_000).select(*FEATURES, "day"), "y", model="logistic", ignore=["day"], folds=3)
    return partial(mr.evaluate, policy, log(ROWS), "y")


def evaluate_test_quota():
    criterion = mr.MinRisk(LOSS, limits=["count(debt) <= 10 per day"])
    table, tests = log(2_000).select(*FEATURES, "day"), {"debt": mr.Test(0.02, columns=["debt"])}
    policy = mr.fit(criterion, table, "y", model="logistic", ignore=["day"], tests=tests, folds=2)
    return partial(mr.evaluate, policy, log(ROWS // 4), "y")


WORK = {
    "fit-2000": partial(default_fit, 2_000),
    "fit-20000": partial(default_fit, 20_000),
    "evaluate": lambda: partial(mr.evaluate, fitted(0), log(ROWS), "y"),
    "monitor": lambda: partial(mr.monitor, fitted(0), log(ROWS), "y", time="month"),
    "hard-capacity": hard_capacity,
    "evaluate-quota": evaluate_quota,
    "evaluate-test-quota": evaluate_test_quota,
}


def serve(name):
    """Time the work once for each line of input."""
    warnings.simplefilter("ignore", mr.MinriskWarning)
    work = WORK[name]()
    for _ in sys.stdin:
        print(least_processor_time(work, 1), flush=True)


def started(source, name):
    command = [sys.executable, "-c", f"from benchmarks.against_release import serve; serve({name!r})"]
    environment = os.environ | {"PYTHONPATH": str(source)}
    return Popen(command, cwd=ROOT, env=environment, stdin=PIPE, stdout=PIPE, text=True)


def asked(process):
    print(file=process.stdin, flush=True)
    return float(process.stdout.readline())


def print_row(name, released):
    with started(ROOT / "src", name) as ours, started(released, name) as theirs:
        turns = [(asked(ours), asked(theirs)) for _ in range(TURNS.get(name, 15))]
    now, before = np.median(turns, axis=0)
    share = np.median(np.divide(*np.transpose(turns)))
    print(f"| {name} | {duration(now)} | {duration(before)} | {share:.2f} |", flush=True)


if __name__ == "__main__":
    print("| work | now | 0.2.0 | share |\n|---|--:|--:|--:|")
    with source_at(RELEASE) as source:
        for work in sys.argv[1:] or WORK:
            print_row(work, source)
