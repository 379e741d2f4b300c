"""What a rule did to each class, as sums that add up over batches."""

import numpy as np

from minrisk.assess.decided_batch import DecidedBatch
from minrisk.basics.arrays import Floats, Ints
from minrisk.solver.goal import Outcome

MASS, PAID, MOST_PROBABLE, PROMISED, SINGLE = range(5)
"""The series that are summed: weight; the loss of the rule, of the most probable class's action, and as the
posteriors promise it; then, where losses depend on the row, the loss of each single action."""

_MOST_VALUES = 2**20


class ClassTotals:
    """Rows fall at random into buckets. Resampling the buckets is a bootstrap that needs no row to be kept."""

    def __init__(self, class_action: Ints, actions: int, most_buckets: int) -> None:
        """`class_action` is the action that goes with each class."""
        self.class_action, classes = class_action, len(class_action)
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

    def add(self, block: DecidedBatch, draws: Floats) -> None:
        """`draws` holds one uniform number for each row."""
        labels, losses, (classes, actions) = block.cases.labels, block.cases.paid, self.taken.shape
        if not self.rows:
            self.fixed_loss = losses.fixed
            series = SINGLE + (0 if losses.is_fixed else actions)
            count = int(np.clip(_MOST_VALUES // (series * classes), 64, self._most_buckets))
            self.buckets = np.zeros((series, 1 if labels is None else count, classes))
        self.rows += len(draws)
        for _, chosen in block.choices:
            self.met.reshape(-1)[chosen * classes + block.most_probable] = True
        if labels is None:
            self._add_believed(block)
        else:
            self._add_labelled(block, labels, draws)

    def merge(self, other: "ClassTotals") -> None:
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

    def _add_labelled(self, block: DecidedBatch, labels: Ints, draws: Floats) -> None:
        losses, weights, own = block.cases.paid, block.cases.row_weights, block.own_losses(block.cases.losses)
        (classes, actions), rows = self.taken.shape, np.arange(len(labels))
        believed = own * block.posteriors
        promised = believed.sum(axis=0)
        usual = self.class_action[block.most_probable]
        paid = own if block.cases.realised is None else block.own_losses(losses)
        series = [np.ones(1), paid[labels, rows], losses.paid(usual, labels), promised]
        if not losses.is_fixed:
            series += list(losses.at_classes(labels))
        places = (draws * self.buckets.shape[1]).astype(np.intp) * classes + labels
        for totals, values in zip(self.buckets, series, strict=True):
            np.add.at(totals.reshape(-1), places, weights * values)
        for share, chosen in block.choices:
            np.add.at(self.taken.reshape(-1), labels * actions + chosen, share * weights)
            if not losses.is_fixed:
                np.add.at(
                    self.paid.reshape(-1), labels * actions + chosen, share * weights * losses.paid(chosen, labels)
                )
        self.class_rows += np.bincount(labels, minlength=classes)
        self.squared_weight += np.bincount(labels, weights**2, classes)
        variance = np.maximum((believed * own).sum(axis=0) - promised**2, 0)
        self.promised_variance += np.bincount(labels, weights**2 * variance, classes)

    def _add_believed(self, block: DecidedBatch) -> None:
        losses, membership = block.cases.paid, block.posteriors * block.cases.row_weights
        usual, totals = self.class_action[block.most_probable], self.buckets[:, 0]
        totals[MASS] += membership.sum(axis=1)
        totals[PAID] += np.einsum("cn,cn->c", membership, block.own_losses(losses))
        totals[MOST_PROBABLE] += np.einsum("cn,cn->c", membership, losses.of_actions(usual))
        if not losses.is_fixed:
            totals[SINGLE:] += np.einsum("cn,kcn->kc", membership, losses.array)
        for share, chosen in block.choices:
            self.taken += share * np.array([np.bincount(chosen, row, self.taken.shape[1]) for row in membership])
            if not losses.is_fixed:
                paid = membership * losses.of_actions(chosen)
                self.paid += share * np.array([np.bincount(chosen, row, self.taken.shape[1]) for row in paid])
