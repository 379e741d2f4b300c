"""Rows with what a policy made of them: the input of every measurement."""

from dataclasses import dataclass

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.data.rows import Rows
from minrisk.decision.decider import Decider


@dataclass(frozen=True, eq=False)
class Judged:
    """One batch or fold. Folds have their own deciders, each made without that fold's labels."""

    decider: Decider
    raw: Floats
    """The evidence's own log scores, n × c."""
    losses: Floats
    labels: Ints | None
    """None without labels: then each row belongs to every class in proportion to its posterior."""
    weights: Floats | None = None
    """Sample weights. Reweighting to another prior is left to the measurement."""
    novel: np.ndarray | None = None

    def choices(self) -> list[tuple[float, Ints]]:
        """Each part of the rule: its probability, and its action for every row. Figures average over the parts."""
        decider, parts = self.decider, []
        for part, share in enumerate(decider.rule.shares.tolist()):
            chosen = decider.choose_by(part, self.raw, self.losses)
            if decider.novelty is not None and self.novel is not None:
                chosen = np.where(self.novel, decider.novelty.action, chosen)
            parts.append((share, chosen))
        return parts

    def take(self, index: Ints | slice) -> "Judged":
        def some(values: np.ndarray | None) -> np.ndarray | None:
            return None if values is None else values[index]

        losses = self.losses if self.losses.ndim == 2 else self.losses[:, :, index]
        return Judged(self.decider, self.raw[index], losses, some(self.labels), some(self.weights), some(self.novel))


def judge(decider: Decider, rows: Rows, labels: Ints | None, weights: Floats | None = None) -> Judged:
    evidence, novelty = decider.evidence, decider.novelty
    novel = None if novelty is None else novelty.flags(evidence.log_likelihood(rows))
    return Judged(decider, evidence.log_scores(rows), decider.loss.values(rows), labels, weights, novel)
