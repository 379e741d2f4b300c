"""Making a policy's reference from a sample of each class's rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from minrisk.assess.decided_batch import DecidedBatch
from minrisk.basics.arrays import Bools, Floats, Ints, class_order
from minrisk.basics.privacy import FEWEST_ROWS, means_of_ten, pools_of_enough
from minrisk.data.cases import Cases, group_size
from minrisk.data.draws import some_of
from minrisk.data.names import category_text
from minrisk.data.rows import Rows
from minrisk.decision.decider import Decider
from minrisk.decision.input_check import known_and_deciding
from minrisk.decision.reference import (
    CategoryColumn,
    NumberColumn,
    Reference,
    category_bins,
    levelled,
    low_edge,
    number_bins,
)
from minrisk.learn.swings import with_swings
from minrisk.stats.binomial import upper_bound
from minrisk.summary.record import Summary

_MOST_ROWS, _MOST_VALUES, _MOST_REPLAYED = 5_000, 250_000, 20_000
_FEWEST_PRESENT = 3 * FEWEST_ROWS
_BINS, _BINS_OF_THE_REST, _MOST_CATEGORIES = 10, 4, 200
_OUTLIERS = 5
_MANY_RARE = 0.05
_ALPHA = 0.001
_LARGEST = 1e300


@dataclass(frozen=True, eq=False)
class _Sample:
    rows: Rows
    labels: Ints
    weights: Floats
    """They undo the sampling, which takes more of the rare classes."""
    index: Ints
    """Where the rows are among the cases."""

    @cached_property
    def class_rows(self) -> Ints:
        return np.bincount(self.labels)

    def shares(self, bins: Ints, count: int, strange: Bools) -> dict[str, Any]:
        """The fields that both kinds of column have."""
        missing, *shares = np.round(np.bincount(bins + 1, self.weights, count + 1) / self.weights.sum(), 5).tolist()
        bounds = {"most_missing": self.most_in_a_class(bins < 0), "most_strange": self.most_in_a_class(strange)}
        return {"shares": shares, "missing": missing, **bounds}

    def most_in_a_class(self, flagged: Bools) -> float:
        """A class that is too small to say anything counts only as a part of all the rows."""
        rows, hits = self.class_rows, np.bincount(self.labels[flagged], minlength=len(self.class_rows))
        enough = rows >= FEWEST_ROWS
        rows, hits = np.append(rows[enough], rows.sum()), np.append(hits[enough], hits.sum())
        return round(max(map(_highest_share, hits.tolist(), rows.tolist())), 3)


@lru_cache(maxsize=4096)
def _highest_share(hits: int, rows: int) -> float:
    return upper_bound(hits, rows, _ALPHA)


def reference_of(decider: Decider, cases: Cases, summary: Summary, seed: int) -> Reference:
    """Under a quota, the `cases` are decided already."""
    # Under a forecast, the rows are in no classes whose shares could change.
    plain = cases if decider.forecast is None else replace(cases, labels=None)
    sample = _sample(decider, plain, seed)
    reference = _of_columns(decider, cases, sample, decider.evidence.columns + decider.loss.columns, seed)
    if decider.tests:
        ordered = dict(_by_test(decider.without_quotas, replace(cases, decided=None), seed))
        swings = (*reference.swings, *(one.replace(figures={}) for own in ordered.values() for one in own.swings))
        reference = reference.replace(
            swings=swings, ordered={name: ordered[name].replace(swings=()) for name in ordered}
        )
    if cases.volumes is not None:
        by_quota = zip(decider.quotas, cases.volumes.T, strict=True)
        volumes = {quota.text: (round(1 / np.mean(1 / own), 2), round(own.max(), 2)) for quota, own in by_quota}
        reference = reference.replace(volumes=volumes)
    return reference.replace(levels=_levels(decider, plain, sample), **_own_figures(decider, plain, sample, summary))


def _levels(decider: Decider, cases: Cases, sample: _Sample) -> Floats | None:
    prior, belief = decider.prior, decider.belief
    if belief.calibration.method != "temperature" or prior is None or cases.labels is None or decider.tests:
        return None
    weights = sample.weights / sample.weights.sum()
    shares, levels = np.bincount(sample.labels, weights, len(prior)), np.ones(len(prior))
    if not shares.all():
        return None
    own = levelled(belief.posterior_of(sample.rows), shares / prior)
    # Two steps settle it where the classes overlap. Where they do not, more would only chase the model's overfit.
    for _ in range(2):
        levels *= shares / (weights @ levelled(own, levels))
    return levels.round(6)


def _by_test(decider: Decider, cases: Cases, seed: int) -> Iterator[tuple[str, Reference]]:
    cases = cases.take(some_of(len(cases), _MOST_REPLAYED, [seed % 2**64, 4]))
    if cases.labels is not None and decider.prior is not None:
        # Which results are usual depends on the class shares, and the policy may have been told to expect others.
        cases = replace(cases, weights=cases.row_weights * decider.prior[cases.labels] / cases.shares[cases.labels])
    batch = DecidedBatch.of(decider, cases)
    for test, name in enumerate(decider.tests):
        if len(index := batch.ordering(test)) >= _FEWEST_PRESENT:
            own, columns = cases.take(index), decider.sequential.tests[test].result_columns(1)
            agreement = round(float(np.average(batch.take(index).agrees(test), weights=own.weights)), 4)
            reference = _of_columns(decider, own, _sample(decider, own, seed), columns, seed)
            yield name, reference.replace(agreement=agreement)


def _of_columns(decider: Decider, cases: Cases, sample: _Sample, names: tuple[str, ...], seed: int) -> Reference:
    numbers = {*decider.evidence.required_columns, *decider.loss.columns}
    columns = [
        _numbers(sample, name) if name in numbers or cases.rows.is_numeric(name) else _categories(sample, name, decider)
        for name in dict.fromkeys(names)
    ]
    size, sampled = group_size(cases.groups), sample.weights.sum() ** 2 / (sample.weights @ sample.weights)
    reference = Reference(
        rows=len(cases),
        sampled=max(round(sampled / (1 + (size - 1) * sampled / len(cases))), 1),
        group_size=round(size, 2),
        columns=tuple(column for column in columns if column is not None),
    )
    return with_swings(reference, decider, cases, seed)


def _own_figures(decider: Decider, cases: Cases, sample: _Sample, summary: Summary) -> dict[str, Any]:
    if summary.measured_on in (None, "training", "model"):
        return {}
    batch, weights = DecidedBatch.of(decider, cases.take(sample.index)), sample.weights
    if summary.prior_given and decider.prior is not None:
        weights = weights * decider.prior[sample.labels] / np.bincount(sample.labels, weights)[sample.labels]
    if not (weights := weights * ~batch.replay.lacked).any():
        return {}
    weights = weights / weights.sum()
    shares = sum(share * np.bincount(chosen, weights, len(decider.actions)) for share, chosen in batch.choices)
    figures = {"action_shares": np.round(shares, 5), "expected_loss": float(f"{batch.expected_losses() @ weights:.6g}")}
    if (amounts := batch.cases.losses.amounts) is not None:
        figures["action_mean"] = float(f"{amounts[0] @ weights:.6g}")
    return figures


def _sample(decider: Decider, cases: Cases, seed: int) -> _Sample:
    seeds, classes = [seed % 2**64, 2], cases.class_count
    size = min(_MOST_ROWS, _MOST_VALUES // max(len(decider.columns), 1))
    if cases.labels is None:
        index = some_of(len(cases), size, seeds)
        rows = cases.rows.take(index)
        # The likeliest class stands in for the label.
        labels = decider.evidence.log_scores(rows).argmax(axis=1)
        return _Sample(rows, labels, _weights(cases, index), index)
    room = max(size // classes, 2 * FEWEST_ROWS)
    chance = np.minimum(room / np.maximum(np.bincount(cases.labels), 1), 1)
    index = np.flatnonzero(np.random.default_rng(seeds).random(len(cases), dtype=np.float32) < chance[cases.labels])
    labels = cases.labels[index]
    return _Sample(cases.rows.take(index), labels, _weights(cases, index) / chance[labels], index)


def _weights(cases: Cases, index: Ints) -> Floats:
    return np.ones(len(index)) if cases.weights is None else cases.weights[index] / cases.weights[index].max()


def _numbers(sample: _Sample, name: str) -> NumberColumn | None:
    values = sample.rows.numbers(name)
    finite = np.isfinite(values)
    if finite.sum() < _FEWEST_PRESENT:
        return None
    present = values[finite].clip(-_LARGEST, _LARGEST)
    order = np.argsort(present)
    edges, (low, high) = _edges(present[order]), _fences(present[order], sample.labels[finite][order])
    shares = sample.shares(number_bins(values, edges), len(edges) + 1, (values < low) | (values > high))
    lowest = sample.most_in_a_class(values <= low_edge(edges))
    return NumberColumn(name=name, edges=edges, fences=(low, high), most_lowest=lowest, **shares)


def _categories(sample: _Sample, name: str, decider: Decider) -> CategoryColumn | None:
    column = sample.rows.categories(name)
    counts = np.bincount(column.codes[column.codes >= 0])
    if counts.sum() < _FEWEST_PRESENT:
        return None
    commonest = np.argsort(-counts, kind="stable")[:_MOST_CATEGORIES]
    known = tuple(sorted({category_text(column.values[code]) for code in commonest if counts[code] >= FEWEST_ROWS}))
    bins = category_bins(sample.rows, name, known)
    figures = sample.shares(bins, len(known) + 1, bins == len(known))
    if figures["shares"][-1] >= _MANY_RARE and not decider.tests and name not in decider.limit_columns:
        figures |= known_and_deciding(decider.without_quotas, sample.rows, name, sample.weights)
    return CategoryColumn(name=name, categories=known, **figures)


def _edges(ascending: Floats) -> Floats:
    """Near the deciles, less those that would leave a bin with too few rows.

    Where most rows share one value, the deciles all fall on it, so the others get their own quartiles.
    """
    firsts = np.arange(1, _BINS) * (len(ascending) - FEWEST_ROWS) // _BINS
    edges, middle = np.unique(means_of_ten(ascending, firsts)), ascending[len(ascending) // 2]
    if (ascending == middle).mean() > 1 - _BINS_OF_THE_REST / _BINS:
        for rest in (ascending[ascending < middle], ascending[ascending > middle]):
            if len(rest) >= FEWEST_ROWS:
                firsts = np.arange(1, _BINS_OF_THE_REST) * (len(rest) - FEWEST_ROWS) // _BINS_OF_THE_REST
                edges = np.union1d(edges, means_of_ten(rest, firsts))
    pools = pools_of_enough(np.bincount(np.searchsorted(edges, ascending), minlength=len(edges) + 1))
    return edges[np.diff(pools) > 0]


def _fences(values: Floats, labels: Ints) -> tuple[float, float]:
    """The span of each class's ascending `values`, less outliers, and a margin that is wider where rows are few."""
    rows = np.bincount(labels)
    by_class = np.concatenate([values[class_order(labels)], values])
    # All the rows together count as one more class, for the sake of the classes that are too small.
    rows = np.append(rows, len(values))
    starts, rows = (np.cumsum(rows) - rows)[rows >= FEWEST_ROWS], rows[rows >= FEWEST_ROWS]
    outliers = np.minimum((rows - FEWEST_ROWS) // 4, _OUTLIERS)
    low = float(means_of_ten(by_class, starts + outliers).min())
    high = float(means_of_ten(by_class, starts + rows - outliers - FEWEST_ROWS).max())
    widening = 0.25 + 5 / len(values) ** 0.5
    margin = widening * (high - low) + 1e-6 * max(abs(low), abs(high))
    if low > 0:
        # An amount in too large a unit is near 0, which is far only as a ratio.
        return max(low - margin, (1 - 1e-6) * low * (low / high) ** widening), high + margin
    return low - margin, high + margin
