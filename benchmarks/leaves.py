"""Short rules against a cost-weighted CART whose size is tuned: `python -m benchmarks.leaves DIRECTORY`."""

import sys
import warnings
from pathlib import Path
from time import process_time

import numpy as np
import polars as pl
from sklearn.metrics import make_scorer
from sklearn.model_selection import GridSearchCV, StratifiedShuffleSplit
from sklearn.tree import DecisionTreeClassifier

import minrisk as mr

LEAVES, SPLITS = 8, 10
TABLES = [
    ("german_credit", ",", "class", "bad", 5),
    ("statlog_heart", ",", "disease", "presence", 5),
    ("bank", ";", "y", "yes", 10),
]


def paid(y, flagged, cost):
    return np.where(y, cost * ~flagged, flagged).mean()


def cart(X, y, cost):
    tree = DecisionTreeClassifier(class_weight={False: 1, True: cost}, min_samples_leaf=10, random_state=0)
    score = make_scorer(paid, greater_is_better=False, cost=cost)
    return GridSearchCV(tree, {"max_leaf_nodes": range(2, LEAVES + 1)}, scoring=score).fit(X, y)


def splits(directory, name, separator, target, positive):
    table = pl.read_csv(Path(directory) / f"{name}.csv", separator=separator)
    X, y = table.drop(target), (table[target] == positive).to_numpy()
    dummies = X.to_dummies(pl.selectors.string()).to_numpy()
    for train, test in StratifiedShuffleSplit(SPLITS, test_size=0.3, random_state=0).split(dummies, y):
        yield [(X[rows], dummies[rows], y[rows]) for rows in (train, test)]


def main(directory):
    warnings.simplefilter("ignore", mr.MinriskWarning)
    print("| table | full policy | 8 leaves | as `fit` reported | CART | below CART | time against a plain fit |")
    print("|---|---|---|---|---|---|---|")
    for *table, cost in TABLES:
        criterion, figures = mr.MinRisk({False: {False: 0, True: cost}, True: {False: 1, True: 0}}), []
        for (X, dummies, y), (new, new_dummies, new_y) in splits(directory, *table):
            start = process_time()
            full = mr.fit(criterion, X, y)
            middle = process_time()
            short = mr.fit(criterion, X, y, leaves=LEAVES)
            seconds = middle - start, process_time() - middle
            actions = full.decide(new), short.decide(new), cart(dummies, y, cost).predict(new_dummies)
            figures.append([*(paid(new_y, one.astype(bool), cost) for one in actions), short.summary.risk, *seconds])
        full, short, rival, reported, plain_time, short_time = np.mean(figures, axis=0)
        cells = [f"{loss:.3f}" for loss in (full, short, reported, rival)]
        cells += [f"{1 - short / rival:.1%}", f"{short_time / plain_time:.2f}×"]
        print(f"| `{table[0]}.csv` (1:{cost}) | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
