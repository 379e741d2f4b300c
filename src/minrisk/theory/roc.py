"""Two classes and one score: every place where a threshold can go, and the best places under a fixed loss."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.theory.bayes import TIE
from minrisk.theory.rule import ThresholdRule, bands

LOWEST = float(np.finfo(float).min)


@dataclass(frozen=True, eq=False)
class Ladder:
    """The distinct scores, ascending, as m steps. Cut p leaves steps 0 … p − 1 below it, for p from 0 to m."""

    low: Floats
    high: Floats
    """Each step's least and greatest score."""
    below: Floats
    """2 × (m + 1): each class's weight below each cut."""

    @classmethod
    def of(cls, scores: Floats, labels: np.ndarray, weights: Floats | None = None, resolution: float = 0.0) -> "Ladder":
        """Scores closer than `resolution` (relative to 1 + their size) share a step."""
        order = None if weights is None else np.argsort(scores)
        ranked = np.sort(scores) if order is None else scores[order]
        apart = ranked[1:] > (ranked[:-1] + margin(ranked[:-1], resolution) if resolution else ranked[:-1])
        ends = np.append(np.flatnonzero(apart) + 1, len(ranked))
        high = ranked[ends - 1]
        below = np.zeros((2, len(ends) + 1))
        if order is None or weights is None:
            steps = np.searchsorted(high, np.sort(scores[labels == 1]))
            below[1, 1:] = np.cumsum(np.bincount(steps, minlength=len(ends)))
            below[0, 1:] = ends - below[1, 1:]
        else:
            for label in (0, 1):
                below[label, 1:] = np.cumsum((weights * (labels == label))[order])[ends - 1]
        return cls(ranked[np.append(0, ends[:-1])], high, below)

    def __len__(self) -> int:
        return len(self.low)

    def threshold(self, cut: int) -> float:
        """A value that the scores above the cut exceed and those below do not: midway, where that is possible."""
        under, over = float(self.high[cut - 1]), float(self.low[cut])
        if np.isinf(under):
            return 0.0 if np.isinf(over) else max(over - 1 - abs(over), LOWEST)
        middle = min(under + 1 + abs(under), -LOWEST) if np.isinf(over) else under / 2 + over / 2
        return middle if under <= middle < over else under

    def rule(self, cuts: Ints, actions: Ints) -> ThresholdRule:
        """`actions[b]` between `cuts[b − 1]` and `cuts[b]`. Empty bands are left out."""
        edges = np.concatenate([[0], cuts, [len(self)]]).astype(np.intp)
        used = np.flatnonzero(np.diff(edges))
        return ThresholdRule(np.array([self.threshold(cut) for cut in edges[used[1:]]]), actions[used])


def margin(scores: Floats, resolution: float) -> Floats:
    """How far rounding may move a computed score."""
    return resolution * (1 + np.minimum(np.abs(scores), 1e300))


def least_risk_cuts(table: Floats, below: Floats, totals: Floats) -> tuple[Ints, Ints]:
    """The cuts, and the bands' actions, of least total loss. `table` is the loss per unit of each class's weight."""
    actions = bands(table)[1]
    cuts = []
    for lower, upper in pairwise(actions):
        # The total loss is a constant plus one term per cut: what the rows below it pay for the lower action.
        cost = (table[lower] - table[upper]) @ below
        best = np.flatnonzero(cost <= cost.min() + TIE * (np.abs(table[lower] - table[upper]) @ totals))
        cuts.append(best[-1] if lower < upper else best[0])
    return np.maximum.accumulate(np.array(cuts, dtype=np.intp)), actions
