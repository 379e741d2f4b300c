"""What a rule did to each class, as sums that add up over batches."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from minrisk.assess.decided_batch import Judged
from minrisk.basics.arrays import Floats, Ints
from minrisk.solver.goal import Outcome
from minrisk.theory.bayes import largest_score
from minrisk.theory.posterior import posterior

MASS, PAID, MOST_PROBABLE, PROMISED, SINGLE = range(5)
"""The series that are summed: weight; the loss of the rule, of the most probable class's action, and as the
posteriors promise it; then, where losses depend on the row, the loss of each single action."""

_MOST_VALUES = 2**20


@dataclass(frozen=True, eq=False)
class Block:
    """Judged rows, with what every aggregate needs of them. Classes are on the first axis."""

    judged: Judged
    draws: Floats
    """One uniform number per row."""
    class_action: Ints
    """The action that goes with each class."""

    @cached_property
    def weights(self) -> Floats:
        return np.ones(len(self.draws)) if self.judged.weights is None else self.judged.weights

    @cached_property
    def scores(self) -> Floats:
        decider = self.judged.decider
        return np.ascontiguousarray((decider.calibration.apply(self.judged.raw) + decider.shift).T)

    @cached_property
    def posteriors(self) -> Floats:
        return posterior(self.scores.T).T

    @cached_property
    def choices(self) -> list[tuple[float, Ints]]:
        # Rules return the narrowest integers that will do, which would overflow as indices into a table.
        return [(share, chosen.astype(np.intp)) for share, chosen in self.judged.choices()]

    @cached_property
    def most_probable(self) -> Ints:
        return largest_score(self.scores.T).astype(np.intp)

    @cached_property
    def own_losses(self) -> Floats:
        """What the rule's action would cost under each class, c × n."""
        losses, rows = self.judged.losses, np.arange(len(self.draws))
        first, *others = (
            (share * losses.T).take(chosen, axis=1) if losses.ndim == 2 else share * losses[chosen, :, rows].T
            for share, chosen in self.choices
        )
        return sum(others, first)


class Sums:
    """Rows fall at random into buckets. Resampling the buckets is a bootstrap that needs no row to be kept."""

    def __init__(self, classes: int, actions: int, most_buckets: int) -> None:
        self.rows = 0
        self.class_rows = np.zeros(classes, dtype=np.int64)
        self.squared_weight = np.zeros(classes)
        self.promised_variance = np.zeros(classes)
        self.taken = np.zeros((classes, actions))
        self.paid = np.zeros((classes, actions))
        """The loss that went with `taken`, where it depends on the row."""
        self.met = np.zeros((actions, classes), dtype=bool)
        """Which actions the rule took on rows with which most probable class."""
        self.fixed_loss: Floats | None = None
        self.buckets = np.zeros((0, 0, classes))
        """series × buckets × c."""
        self._most_buckets = most_buckets

    def add(self, block: Block) -> None:
        labels, losses, (classes, actions) = block.judged.labels, block.judged.losses, self.taken.shape
        if not self.rows:
            self.fixed_loss = losses if losses.ndim == 2 else None
            series = SINGLE + (0 if losses.ndim == 2 else actions)
            count = int(np.clip(_MOST_VALUES // (series * classes), 64, self._most_buckets))
            self.buckets = np.zeros((series, 1 if labels is None else count, classes))
        self.rows += len(block.draws)
        for _, chosen in block.choices:
            self.met.reshape(-1)[chosen * classes + block.most_probable] = True
        if labels is None:
            self._add_believed(block)
        else:
            self._add_labelled(block, labels)

    def merge(self, other: "Sums") -> None:
        if not other.rows:
            return
        self.buckets = self.buckets + other.buckets if self.rows else other.buckets.copy()
        self.fixed_loss = other.fixed_loss
        self.rows += other.rows
        self.class_rows += other.class_rows
        self.squared_weight += other.squared_weight
        self.promised_variance += other.promised_variance
        self.taken += other.taken
        self.paid += other.paid
        self.met |= other.met

    @property
    def mass(self) -> Floats:
        return self.taken.sum(axis=1)

    @property
    def effective_rows(self) -> Floats:
        """Kish's (Σw)² / Σw² for each class: its rows, if they weigh the same."""
        return self.mass**2 / np.where(self.squared_weight > 0, self.squared_weight, 1)

    def class_mean(self, series: int | slice) -> Floats:
        """E[series | j]; NaN for a class without rows."""
        return self.buckets[series].sum(axis=-2) / np.where(self.mass > 0, self.mass, np.nan)

    def outcome(self) -> Outcome:
        return Outcome(self.taken / np.where(self.mass > 0, self.mass, np.nan)[:, None], self.class_mean(PAID))

    def mean_loss(self) -> Floats:
        """E[λ_ij | j], k × c."""
        return self.class_mean(slice(SINGLE, None)) if self.fixed_loss is None else self.fixed_loss

    def _add_labelled(self, block: Block, labels: Ints) -> None:
        losses, weights, own = block.judged.losses, block.weights, block.own_losses
        (classes, actions), rows = self.taken.shape, np.arange(len(labels))
        believed = own * block.posteriors
        promised = believed.sum(axis=0)
        usual = block.class_action[block.most_probable]
        series = [np.ones(1), own[labels, rows]]
        if losses.ndim == 2:
            series += [losses.take(usual * classes + labels), promised]
        else:
            series += [losses[usual, labels, rows], promised, *losses[:, labels, rows]]
        places = (block.draws * self.buckets.shape[1]).astype(np.intp) * classes + labels
        for sums, values in zip(self.buckets, series, strict=True):
            np.add.at(sums.reshape(-1), places, weights * values)
        for share, chosen in block.choices:
            np.add.at(self.taken.reshape(-1), labels * actions + chosen, share * weights)
            if losses.ndim == 3:
                np.add.at(
                    self.paid.reshape(-1), labels * actions + chosen, share * weights * losses[chosen, labels, rows]
                )
        self.class_rows += np.bincount(labels, minlength=classes)
        self.squared_weight += np.bincount(labels, weights**2, classes)
        variance = np.maximum((believed * own).sum(axis=0) - promised**2, 0)
        self.promised_variance += np.bincount(labels, weights**2 * variance, classes)

    def _add_believed(self, block: Block) -> None:
        losses, membership = block.judged.losses, block.posteriors * block.weights
        usual, totals = block.class_action[block.most_probable], self.buckets[:, 0]
        usual_losses = losses.T.take(usual, axis=1) if losses.ndim == 2 else losses[usual, :, np.arange(len(usual))].T
        totals[MASS] += membership.sum(axis=1)
        totals[PAID] += np.einsum("cn,cn->c", membership, block.own_losses)
        totals[MOST_PROBABLE] += np.einsum("cn,cn->c", membership, usual_losses)
        if losses.ndim == 3:
            totals[SINGLE:] += np.einsum("cn,kcn->kc", membership, losses)
        for share, chosen in block.choices:
            self.taken += share * np.array([np.bincount(chosen, row, self.taken.shape[1]) for row in membership])
            if losses.ndim == 3:
                paid = membership * losses[chosen, :, np.arange(len(chosen))].T
                self.paid += share * np.array([np.bincount(chosen, row, self.taken.shape[1]) for row in paid])
