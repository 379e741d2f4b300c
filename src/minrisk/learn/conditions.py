"""The plain conditions that a short tree may use: round cuts in numbers, and sets of categories."""

from collections.abc import Iterator, Sequence

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.basics.privacy import FEWEST_ROWS
from minrisk.data.rows import Rows
from minrisk.decision.decider import Decider
from minrisk.evidence.base import Training
from minrisk.evidence.categories import category_tallies, named_categories
from minrisk.evidence.models.forks import Fork, leaf_count, leaves_of
from minrisk.evidence.models.trees.tree import Feature
from minrisk.learn.screen import holds_codes
from minrisk.solver.tree_search import Branching, best_trees

_MOST_CATEGORIES = 30
_STEPS = np.outer(10.0 ** -np.arange(-1, 12), [1, 0.5]).ravel()
"""From the roundest to the finest, as multiples of a number's power of ten."""


class Conditions:
    """`costs`, rows × actions, say which categories belong together. `cuts` is the most that a number gets."""

    def __init__(self, decider: Decider, rows: Rows, names: Sequence[str], costs: Floats, cuts: int) -> None:
        self.features = [_feature(decider, rows, name) for name in names]
        self.values = self.read(rows)
        self._forks: list[Fork] = []
        for feature in self.features:
            x = self.values[feature.column]
            self._forks += _on_numbers(feature, x, cuts) if feature.categories is None else _on_sets(feature, x, costs)
        meets = np.array([fork.is_met(self.values[fork.column]) for fork in self._forks], dtype=bool)
        self._meets = np.ascontiguousarray(meets.reshape(len(self._forks), len(rows)).T)
        self._columns = np.array([names.index(fork.column) for fork in self._forks], np.intp)

    def read(self, rows: Rows) -> dict[str, Floats]:
        # Unlike a model's feature, another model's log score may be infinite.
        return {
            one.column: rows.numbers(one.column) if one.categories is None else one.read(rows) for one in self.features
        }

    def members(self, root: Fork | None) -> Floats:
        """Which leaf holds each of the rows that the conditions were made on, leaves × rows, as 0 or 1."""
        return 1.0 * (leaves_of(root, self.values, len(self._meets)) == np.arange(leaf_count(root))[:, None])

    def contrast(self, costs: Floats) -> float:
        """How far the costs differ between the sides of the most telling condition."""
        sums = self._meets.T @ (costs - costs.mean(axis=0))
        return float(sums.var(axis=1).max(initial=0))

    def best_trees(self, costs: Floats, leaves: int, beams: Sequence[int], toll: float) -> list[Fork | None]:
        """Of at most 1, 2, … `leaves` leaves."""
        return list(map(self._fork, best_trees(self._meets, self._columns, costs, leaves, beams, toll)))

    def _fork(self, shape: Branching) -> Fork | None:
        if shape is None:
            return None
        return self._forks[shape[0]].replace(yes=self._fork(shape[1]), no=self._fork(shape[2]))


def _feature(decider: Decider, rows: Rows, name: str) -> Feature:
    is_group = decider.grouping is not None and name in decider.grouping.values
    is_amount = name in (*decider.evidence.required_columns, *decider.loss.columns)
    if is_amount or (rows.is_numeric(name) and not (is_group or holds_codes(rows, name))):
        return Feature(column=name)
    tallies = category_tallies(Training(rows, 1, labels=np.zeros(len(rows), np.intp), features=(name,)), name)
    return Feature(column=name, categories=named_categories(tallies, FEWEST_ROWS, _MOST_CATEGORIES)[0], pooled=True)


def _on_numbers(feature: Feature, x: Floats, most: int) -> Iterator[Fork]:
    """Gaps may go either way if there are enough to learn from. Otherwise they go with most of the rows."""
    has_gaps = np.count_nonzero(np.isnan(x)) >= FEWEST_ROWS
    if has_gaps:
        yield Fork(column=feature.column, gap=True)
    ascending = np.sort(x[np.isfinite(x)])
    for cut in round_cuts(ascending, most):
        for gap in (False, True) if has_gaps else (bool(ascending[len(ascending) // 2] <= cut),):
            yield Fork(column=feature.column, cut=cut, gap=gap)


def round_cuts(ascending: Floats, most: int) -> list[float]:
    """The roundest number between each two neighbours among some quantiles, which lie closer in the tails."""
    edges = np.unique(ascending)
    if len(edges) > most + 1:
        shares = (1 - np.cos(np.linspace(0, np.pi, most + 1))) / 2
        edges = np.unique(ascending[np.rint(shares * (len(ascending) - 1)).astype(np.intp)])
    low, high = edges[:-1, None], edges[1:, None]
    steps = _STEPS * 10.0 ** np.floor(np.log10(np.maximum(np.abs(low), np.abs(high)).clip(1e-290, 1e290)))
    # The allowance lets 0.3, as either precision holds it, count as a multiple of 0.1.
    rounded = np.ceil(low / steps - 1e-6) * steps
    roundest = (rounded < high - 1e-6 * steps).argmax(axis=1)
    return [float(f"{cut:.14g}") + 0.0 for cut in rounded[np.arange(len(low)), roundest].tolist()]


def _on_sets(feature: Feature, x: Floats, costs: Floats) -> Iterator[Fork]:
    """Each category alone, and those up to each point in the order of their costs.

    Rare and unseen categories are in no set. Nor are gaps, unless there are enough to learn from.
    """
    others, gap = feature.category_count - 1, feature.category_count
    codes = np.nan_to_num(x, nan=gap).astype(np.intp)
    if np.count_nonzero(codes == gap) < FEWEST_ROWS:
        codes[codes == gap] = others
    counts = np.bincount(codes, minlength=gap + 1)
    seen = np.flatnonzero(counts)
    means = ((codes == seen[:, None]) @ costs) / counts[seen, None]
    means -= means.mean(axis=1, keepdims=True)
    order = seen[np.argsort(means[:, means.var(axis=0).argmax()], kind="stable")].tolist()
    sets = [[code] for code in order if code != others]
    for point in range(1, len(order)):
        # The set names the side without the other categories or, if there are none, the side with fewer rows.
        sets.append(min(order[:point], order[point:], key=lambda side: (others in side, counts[side].sum())))
    for members in dict.fromkeys(tuple(sorted(one)) for one in sets if len(seen) > 2 or one is sets[-1]):
        yield Fork(column=feature.column, members=tuple(code for code in members if code != gap), gap=gap in members)
