"""Weighting and thinning training rows."""

import numpy as np

from minrisk.basics.arrays import Floats, Ints, class_order


def counting_rows(weights: Floats | None) -> Floats | None:
    """Weights count rows. Those that average less than 1 are shares instead, and are scaled to average 1."""
    return weights if weights is None or weights.mean() >= 1 else weights / weights.mean()


def capped_by_class(labels: Ints, weights: Floats | None, most: int, seed: int) -> tuple[Ints, Floats]:
    """At most `most` rows of each class, and weights that keep each class's total. Rare classes lose nothing."""
    counts = np.bincount(labels)
    if counts.max() <= most:
        return np.arange(len(labels)), np.ones(len(labels)) if weights is None else weights
    random = np.random.default_rng(seed)
    classes = np.split(class_order(labels), np.cumsum(counts)[:-1])
    kept = np.sort(np.concatenate([random.choice(rows, min(most, len(rows)), replace=False) for rows in classes]))
    if weights is None:
        return kept, counts[labels[kept]] / np.minimum(counts, most)[labels[kept]]
    before, after = np.bincount(labels, weights), np.bincount(labels[kept], weights[kept])
    return kept, weights[kept] * before[labels[kept]] / after[labels[kept]]


def distinct_rows(values: Floats, weights: Floats) -> tuple[Floats, Floats, Ints]:
    """Each different row once, in an order that does not depend on the rows' own: its total weight and first place."""
    comparable = np.where(np.isnan(values), np.inf, values)
    _, first, which = np.unique(comparable, axis=0, return_index=True, return_inverse=True)
    return values[first], np.bincount(which, weights).astype(float), first
