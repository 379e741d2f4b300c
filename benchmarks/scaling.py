"""What ten times the rows costs, how long 100 classes take, and the memory that deciding adds."""

import warnings
from functools import partial

import minrisk as mr
from benchmarks.harness import duration, median_seconds, peak_megabytes, seconds
from benchmarks.speed_rules import MISS, by_position, posteriors, two_class_scores


def on_scores(criterion, labelled, rows, classes=10):
    proba, y = posteriors(rows, classes)
    return partial(mr.fit, criterion, proba, y if labelled else None, model=by_position(classes))


def thresholds(criterion, rows):
    return partial(mr.best_thresholds, criterion, *two_class_scores(rows, 0.3))


def on_features(model, rows):
    """The first three posteriors serve as features: any skewed numbers would."""
    X, y = posteriors(rows, 4)
    return partial(mr.fit, mr.MinError(), X[:, :3].copy(), y, model=model)


def applied(method, rows):
    proba, y = posteriors(rows, 10)
    policy = on_scores(mr.MinError(reject=0.2), False, 1000)()
    return partial(policy.action_index, proba) if method == "decide" else partial(mr.evaluate, policy, proba, y)


WORK = {
    "minimax, 10 classes, no labels": partial(on_scores, mr.Minimax(), False),
    "minimax, 10 classes, labels, 5 folds": partial(on_scores, mr.Minimax(), True),
    "two guaranteed limits, 10 classes": partial(on_scores, mr.NeymanPearson({0: 0.3, 9: 0.1}), True),
    "a capacity, 10 classes, labels, 5 folds": partial(
        on_scores, mr.MinError(reject=0.2, capacity={"reject": 0.1}), True
    ),
    "`best_thresholds`, minimum risk": partial(thresholds, mr.MinRisk(MISS)),
    "`best_thresholds`, minimax": partial(thresholds, mr.Minimax(MISS)),
    "`best_thresholds`, Neyman-Pearson": partial(thresholds, mr.NeymanPearson({0: 0.05})),
    "`fit`, Gaussian, 5 folds": partial(on_features, "gaussian"),
    "`fit`, naive Bayes, 5 folds": partial(on_features, "naive-bayes"),
    "`action_index`, 10 classes": partial(applied, "decide"),
    "`evaluate`, 10 classes": partial(applied, "evaluate"),
}


def timed(work):
    """The median of five runs; of two, the second, where a run takes seconds."""
    return seconds(work) if seconds(work) > 2 else median_seconds(work)


def print_growth():
    print("\n| work | 100,000 rows | 1,000,000 rows | ratio (target: at most 12) |\n|---|--:|--:|--:|")
    for name, prepare in WORK.items():
        small, large = (timed(prepare(rows)) for rows in (100_000, 1_000_000))
        print(f"| {name} | {duration(small)} | {duration(large)} | {large / small:.1f} |", flush=True)


def print_many_classes():
    print("\n| minimax, 10,000 rows × 100 classes | time (target: a minute) |\n|---|--:|")
    for name, labelled in (("no labels", False), ("labels, 5 folds", True)):
        print(f"| {name} | {duration(seconds(on_scores(mr.Minimax(), labelled, 10_000, classes=100)))} |", flush=True)


def print_memory():
    print("\n| `action_index` on 2,000,000 rows | MB beyond input and output (target: 64) |\n|---|--:|")
    X, y = posteriors(2_000_000, 10)
    for model in (by_position(10), "gaussian", "naive-bayes", "logistic", "boosted-trees"):
        policy = mr.fit(mr.MinError(reject=0.2), X[:5000], y[:5000], model=model, folds=0)
        extra = peak_megabytes(partial(policy.action_index, X)) - 8 * len(X) / 1e6
        print(f"| {model if isinstance(model, str) else 'scores'} | {extra:.0f} |", flush=True)


def main():
    with warnings.catch_warnings(action="ignore", category=mr.MinriskWarning):
        print_growth()
        print_many_classes()
        print_memory()


if __name__ == "__main__":
    main()
