"""How much to stock, against quantile boosting and a quantile forest. `--quick` takes one split of each kind."""

import sys
import time
import warnings

import numpy as np
import pandas as pd
from lightgbm import LGBMRegressor
from quantile_forest import RandomForestQuantileRegressor

import minrisk as mr
from tests.support import SHARED

RATIOS = [0.1, 0.5, 0.75, 0.9]
# The ratio is a column, so that one fit serves them all.
LOSS = mr.Loss.choosing("order", "ratio * max(y - order, 0) + (1 - ratio) * max(order - y, 0)", low=0)
DISHES = ["calamari", "fish", "shrimp", "chicken", "koefte", "lamb", "steak"]
TIMED_ROWS = 100_000


def tables():
    """Each is in order of time."""
    yaz = pd.read_csv(SHARED / "data" / "yaz_restaurant.csv")
    for dish in DISHES:
        yield dish, yaz.drop(columns=["date", *DISHES]), yaz[dish].to_numpy(float)
    bikes = pd.read_csv(SHARED / "data" / "bikeshare.csv")
    yield "bikeshare", bikes.drop(columns="bikers"), bikes["bikers"].to_numpy(float)


def at_random(count):
    shuffled = np.random.default_rng(0).permutation(count)
    tests = [np.sort(shuffled[fold::5]) for fold in range(5)]
    return [(np.setdiff1d(shuffled, test), test) for test in tests]


def in_time(count):
    """Each of the last five tenths, after all the rows before it."""
    return [(np.arange(test[0]), test) for test in np.array_split(np.arange(count), 10)[5:]]


def ours(X, y, timed):
    rows, options = X.assign(y=y, ratio=0.5), {}
    if timed:
        rows, options = rows.assign(when=np.arange(len(y))), {"time": "when"}
    policy = mr.fit(mr.MinRisk(LOSS), rows, "y", folds=0, **options)
    return lambda new, ratio: policy.decide(new.assign(ratio=ratio))


def boosting(X, y, timed):
    settings = {"n_estimators": 300, "num_leaves": 15, "learning_rate": 0.04, "n_jobs": 1, "verbose": -1}
    models = {ratio: LGBMRegressor(objective="quantile", alpha=ratio, **settings).fit(X, y) for ratio in RATIOS}
    return lambda new, ratio: models[ratio].predict(new)


def forest(X, y, timed):
    """With leaves of five rows, all of which it keeps."""
    model = RandomForestQuantileRegressor(min_samples_leaf=5, max_samples_leaf=None, random_state=0)
    model.fit(pd.get_dummies(X), y)
    return lambda new, ratio: model.predict(pd.get_dummies(new), quantiles=ratio)


def with_categories(X):
    return X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))


def losses(method, X, y, splits, timed):
    """The mean held-out loss at each ratio."""
    found = []
    for train, test in splits:
        order = method(X.iloc[train], y[train], timed)
        shortages = [y[test] - order(X.iloc[test], ratio) for ratio in RATIOS]
        found.append([np.mean(short * (ratio - (short < 0))) for ratio, short in zip(RATIOS, shortages, strict=True)])
    return np.mean(found, axis=0)


def compare(title, splitter, count):
    print(f"\n| {title} | mean loss | against boosting | against the forest |\n|---|--:|--:|--:|")
    changes = []
    for name, X, y in tables():
        splits, timed = splitter(len(y))[-count:], splitter is in_time
        own, *peers = (losses(method, with_categories(X), y, splits, timed) for method in (ours, boosting, forest))
        changes.append(np.mean(own / peers, axis=1) - 1)
        print(f"| {name} | {own.mean():.3f} | {changes[-1][0]:+.1%} | {changes[-1][1]:+.1%} |", flush=True)
    print("| mean | | {:+.1%} | {:+.1%} |".format(*np.mean(changes, axis=0)))


def speed():
    *_, (_, X, y) = tables()
    X = with_categories(X)
    new = X.sample(TIMED_ROWS, replace=True, random_state=0)
    for name, method in (("minrisk", ours), ("The forest", forest)):
        order, start = method(X, y, False), time.process_time()
        order(new, 0.9)
        print(f"{name} decides {TIMED_ROWS:,} rows in {time.process_time() - start:.1f} s of CPU time.")


def main():
    warnings.simplefilter("ignore", mr.MinriskWarning)
    count = 1 if "--quick" in sys.argv else 5
    compare("at random", at_random, count)
    compare("backtest", in_time, count)
    print()
    speed()


if __name__ == "__main__":
    main()
