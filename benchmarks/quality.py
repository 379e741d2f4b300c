"""How good the default's decisions are, and how long it takes to fit. Needs ../shared/data.

Name parts to run only those: python -m benchmarks.quality [held-out] [calibrated] [times]
"""

import sys
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_breast_cancer, make_classification
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import make_scorer
from sklearn.model_selection import TunedThresholdClassifierCV, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from threadpoolctl import threadpool_limits

import minrisk as mr
from benchmarks.harness import seconds

DATA = Path(__file__).parents[2] / "shared" / "data"
SPLITS = 10
TARGETS = {
    "statlog_heart.csv": "disease",
    "vowel.csv": "y",
    "german_credit.csv": "class",
    "hypothyroid_missing.csv": "Class",
    "bank.csv": "y",
    "spambase.csv": "spam",
    "landsat.csv": "soil",
    "Dry_Bean_Dataset.xlsx": "Class",
    "scores_pneumoniamnist_resnet50.csv": "label",
    "scores_sst2_gpt2_4shot.csv": "label",
    "scores_agnews_gpt2.csv": "label",
    "scores_cifar10_resnet20.csv": "label",
    "probs_imdb_cleanlab.csv": "label",
}
# The positive class, the loss of a false alarm and the loss of a miss.
PROBLEMS = {
    "german_credit.csv": ("bad", 1, 5),
    "statlog_heart.csv": ("presence", 1, 5),
    "breast cancer": (0, 1, 10),
    "spambase.csv": (1, 10, 1),
    "bank.csv": ("yes", 1, 10),
}
MANY_CLASSES = ("vowel.csv", "landsat.csv")
# From the notebooks of luferrer/expected_cost: affine calibration, under the three losses of `criteria_for`.
PUBLISHED = {
    "sst2_gpt2_4shot": (0.226, 0.585, 0.711),
    "agnews_gpt2": (0.378, 1.014, 0.762),
    "cifar10_resnet20": (0.083, 0.311, 0.112),
    "pneumoniamnist_resnet50": (0.239, 0.433, 0.453),
}


def read(name):
    if name == "breast cancer":
        X, y = load_breast_cancer(return_X_y=True, as_frame=True)
        return pl.from_pandas(X), y.to_numpy()
    if name.endswith(".xlsx"):
        table = pl.read_excel(DATA / name)
    else:
        table = pl.read_csv(DATA / name, separator=";" if name == "bank.csv" else ",", infer_schema_length=None)
    return table.drop(TARGETS[name], "split", strict=False), table[TARGETS[name]].to_numpy()


def row(*cells):
    print("| " + " | ".join(f"{cell:.3f}" if isinstance(cell, float) else cell for cell in cells) + " |", flush=True)


def heading(title, *columns):
    print(f"\n{title}\n")
    row(*columns)
    print("|---|" + "--:|" * (len(columns) - 1))


def normalised_risk(y, flagged, false_alarm, miss):
    paid = false_alarm * np.sum(flagged > y) + miss * np.sum(flagged < y)
    return paid / min(false_alarm * np.sum(y == 0), miss * np.sum(y == 1))


def tuned(classifier, X, y, risk):
    text = [name for name, dtype in X.schema.items() if dtype == pl.String]
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    pipeline = make_pipeline(make_column_transformer((one_hot, text), remainder=StandardScaler()), classifier)
    return TunedThresholdClassifierCV(pipeline, scoring=make_scorer(risk, greater_is_better=False)).fit(X, y)


def one_split(X, y, false_alarm, miss, seed):
    """The held-out risk of minrisk and of the two peers, and the risk that minrisk reported."""
    risk = partial(normalised_risk, false_alarm=false_alarm, miss=miss)
    train, test = train_test_split(np.arange(len(y)), test_size=0.4, stratify=y, random_state=seed)
    loss = mr.Loss({0: {0: 0, 1: miss}, 1: {0: false_alarm, 1: 0}})
    policy = mr.fit(mr.MinRisk(loss), X[train], y[train])
    peers = LogisticRegression(max_iter=1000), HistGradientBoostingClassifier(random_state=0)
    # On tables this small, threads only slow the peers down.
    with threadpool_limits(1):
        theirs = [tuned(peer, X[train], y[train], risk).predict(X[test]) for peer in peers]
    delivered = [risk(y[test], flagged) for flagged in (policy.decide(X[test]), *theirs)]
    return *delivered, policy.summary.risk / policy.summary.baseline_risk


def error_on_one_split(X, y, seed):
    """Under 0-1 loss: the held-out risk, and the risk that minrisk reported. The peers take two classes only."""
    train, test = train_test_split(np.arange(len(y)), test_size=0.4, stratify=y, random_state=seed)
    policy = mr.fit(mr.MinError(), X[train], y[train])
    baseline = 1 - np.bincount(y[test]).max() / len(test)
    return np.mean(policy.decide(X[test]) != y[test]) / baseline, policy.summary.risk / policy.summary.baseline_risk


def held_out():
    heading(
        f"Held-out `risk / baseline_risk`: means of {SPLITS} splits, 40% test. Peers are `TunedThresholdClassifierCV`.",
        *("data", "minrisk", "tuned logistic", "tuned boosting", "minrisk's own estimate", "against the better peer"),
    )
    means = []
    for name, (positive, *losses) in PROBLEMS.items():
        X, labels = read(name)
        y = (labels == positive).astype(int)
        means.append(np.mean([one_split(X, y, *losses, seed) for seed in range(SPLITS)], axis=0))
        row(name.removesuffix(".csv"), *means[-1], against_better(means[-1]))
    row("mean", *np.mean(means, axis=0), against_better(np.mean(means, axis=0)))
    ours = [one[[0, -1]] for one in means]
    for name in MANY_CLASSES:
        X, labels = read(name)
        y = np.unique(labels, return_inverse=True)[1]
        ours.append(np.mean([error_on_one_split(X, y, seed) for seed in range(SPLITS)], axis=0))
        row(name.removesuffix(".csv"), ours[-1][0], "", "", ours[-1][1], "")
    row("mean of all", np.mean(ours, axis=0)[0], "", "", np.mean(ours, axis=0)[1], "")
    hindsight = np.mean([min(one[1:3]) for one in means])
    print(f"\nThe better peer, picked for each set after the fact, averages {hindsight:.3f}.")


def against_better(risks):
    return f"{risks[0] / min(risks[1:3]) - 1:+.1%}"


def criteria_for(classes):
    costly = mr.Loss({i: {j: (i != j) * (10 if j == classes[-1] else 1) for j in classes} for i in classes})
    return mr.MinError(), mr.MinError(reject=0.1), mr.MinRisk(costly)


def calibrated():
    title = f"Cross-validated `risk / baseline_risk` of outside scores: means of {SPLITS} fold seeds (published)."
    heading(title, "scores", "0-1", "reject at 0.1", "last class costs 10")
    for name, figures in PUBLISHED.items():
        table, cells = pl.read_csv(DATA / f"scores_{name}.csv"), []
        for criterion, published in zip(criteria_for(range(table.width - 1)), figures, strict=True):
            fit = partial(mr.fit, criterion, table, "label", model=mr.Scores(logit="s{class}"))
            summaries = [fit(seed=seed).summary for seed in range(SPLITS)]
            ours = np.mean([summary.risk / summary.baseline_risk for summary in summaries])
            cells.append(f"{ours:.3f} ({published:.3f})" + " (short)" * bool(ours > 1.05 * published))
        row(name, *cells)


def times():
    heading("Time of the default `fit`, one run each.", "data", "rows × columns", "classes", "seconds", "target")
    tables = [(name, *read(name), 60) for name in TARGETS]
    for classes in (2, 5):
        drawn = make_classification(150_000, 12, n_informative=8, n_classes=classes, flip_y=0.03, random_state=0)
        tables.append(("simulated", *drawn, 120))
    for name, X, y, target in tables:
        taken = seconds(partial(mr.fit, mr.MinError(), X, y))
        size = f"{X.shape[0]:,} × {X.shape[1]}"
        row(Path(name).stem, size, str(len(set(y))), f"{taken:.1f}" + " (short)" * (taken > target), str(target))


PARTS = {"held-out": held_out, "calibrated": calibrated, "times": times}

if __name__ == "__main__":
    warnings.simplefilter("ignore", mr.MinriskWarning)
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
