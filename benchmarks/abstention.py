"""How many rows are answered under a certified limit on their error: beside a plain threshold, and beside MAPIE."""

import sys
import warnings

import numpy as np
import polars as pl
from scipy.special import softmax
from scipy.stats import binom

import minrisk as mr
from tests.support import SHARED

TASKS = {
    "scores_cifar10_vgg19.csv": 0.02,
    "scores_cifar10_resnet20.csv": 0.02,
    "scores_sst2_gpt2_4shot.csv": 0.05,
    "scores_agnews_gpt2.csv": 0.15,
}


def ours(train, test, bound):
    criterion = mr.MinError(limits=[f"P(error | not reject) <= {bound}"])
    actions = mr.fit(criterion, train, "label", model=mr.Scores(logit="s{class}")).decide(test)
    return actions != "reject", actions != test["label"].to_numpy()


def read(rows):
    """Each row's confidence, and whether its likeliest class is wrong."""
    chances = softmax(rows.drop("label").to_numpy(), axis=1)
    return chances.max(axis=1), chances.argmax(axis=1) != rows["label"].to_numpy()


def plain_threshold(train, test, bound):
    """Answer the surest tenth, and then one more per cent at a time, until a binomial test fails."""
    (sure, wrong), cut = read(train), np.inf
    for threshold in np.quantile(sure, np.arange(90, -1, -1) / 100):
        if binom.cdf(wrong[sure >= threshold].sum(), (sure >= threshold).sum(), bound) > 0.05:
            break
        cut = threshold
    return read(test)[0] >= cut, read(test)[1]


def mapie(train, test, bound):
    """The error among the answered is one less the precision of "this answer is right"."""
    from mapie.risk_control import BinaryClassificationController

    controller = BinaryClassificationController(
        lambda p: np.column_stack([1 - p, p]), "precision", 1 - bound, confidence_level=0.95
    )
    sure, wrong = read(train)
    controller.calibrate(sure, (~wrong).astype(int))
    cut = controller.best_predict_param
    return read(test)[0] >= (np.inf if cut is None else cut), read(test)[1]


def answered(rows, method, bound, splits):
    """The mean share answered, and the error among all those, on the other half of each split."""
    shares, errors = [], []
    for seed in range(splits):
        train, test = (rows[half] for half in np.array_split(np.random.default_rng(seed).permutation(len(rows)), 2))
        is_answered, is_wrong = method(train, test, bound)
        shares.append(is_answered.mean())
        errors.append((is_answered & is_wrong).mean())
    return np.mean(shares), np.mean(errors) / max(np.mean(shares), 1e-300)


def main():
    warnings.simplefilter("ignore")
    print("| Scores | Limit | minrisk | Plain threshold | MAPIE |\n|---|--:|--:|--:|--:|")
    for name, bound in TASKS.items():
        rows = pl.read_csv(SHARED / "data" / name)
        found = (
            answered(rows, one, bound, 3 if "--quick" in sys.argv else 10) for one in (ours, plain_threshold, mapie)
        )
        print(
            f"| {name} | {bound:.0%} | " + " | ".join("{:.1%} ({:.1%})".format(*one) for one in found) + " |",
            flush=True,
        )


if __name__ == "__main__":
    main()
