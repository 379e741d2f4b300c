"""What a rule did to each class, as sums that add up over batches."""

import numpy as np

from minrisk.assess.decided_batch import DecidedBatch
from minrisk.basics.arrays import Floats, Ints
from minrisk.solver.goal import Outcome

MASS, PAID, MOST_PROBABLE, PROMISED, AGAINST, CROWDING, SINGLE = range(7)
"""The series that are summed: weight; the loss of the rule, of the most probable class's action, as the posteriors
promise it, and of the rule in use today; `Cases.crowding`; then, where losses depend on the row, each action's loss."""

_MOST_VALUES = 2**20


class ClassTotals:
    """Rows fall at random into buckets, and a group's rows into the same one. Resampling the buckets is then a
    bootstrap of whole groups that needs no row to be kept."""

    def __init__(self, class_action: Ints, actions: int, most_buckets: int) -> None:
        """`class_action` is the action that goes with each class."""
        self.class_action, classes = class_action, len(class_action)
        self.rows = 0
        self.class_rows = np.zeros(classes)
        self.squared_weight = np.zeros(classes)
        self.promised_variance = np.zeros(classes)
        self.taken_by_bucket = np.zeros((1, classes, actions))
        """The weight of each class that took each action. It is kept by bucket only where there are groups."""
        self.most_probable_taken = np.zeros((classes, actions))
        self.paid = np.zeros((classes, actions))
        """The loss that went with `taken`, where it depends on the row."""
        self.met = np.zeros((actions, classes), dtype=bool)
        """Which actions the rule took on rows with which most probable class."""
        self.changes: dict[tuple[int, int], Floats] = {}
        """Each class's weight, by today's action and the rule's."""
        self.fixed_loss: Floats | None = None
        self.has_groups = False
        self.buckets = np.zeros((0, 0, classes))
        """series × buckets × c."""
        self._most_buckets = most_buckets

    def add(self, block: DecidedBatch, draws: Floats) -> None:
        """`draws` holds a uniform number for each row, which is the same throughout a group."""
        cases, (classes, actions) = block.cases, self.paid.shape
        if not self.rows:
            self.fixed_loss, self.has_groups = cases.paid.fixed, cases.groups is not None
            series = SINGLE + (0 if cases.paid.is_fixed else actions)
            count = (
                1 if cases.labels is None else int(np.clip(_MOST_VALUES // (series * classes), 64, self._most_buckets))
            )
            self.buckets = np.zeros((series, count, classes))
            if self.has_groups and count * classes * actions <= 4 * _MOST_VALUES:
                self.taken_by_bucket = np.zeros((count, classes, actions))
        self.rows += len(cases) if cases.counts is None else round(cases.counts.sum())
        for _, chosen in block.choices:
            self.met.reshape(-1)[chosen * classes + block.most_probable] = True
        if cases.labels is None:
            self._add_believed(block)
        else:
            self._add_labelled(block, cases.labels, draws)

    def merge(self, other: "ClassTotals") -> None:
        if not other.rows:
            return
        self.buckets = self.buckets + other.buckets if self.rows else other.buckets.copy()
        self.taken_by_bucket = self.taken_by_bucket + other.taken_by_bucket
        self.fixed_loss, self.has_groups = other.fixed_loss, other.has_groups
        self.rows += other.rows
        self.class_rows += other.class_rows
        self.squared_weight += other.squared_weight
        self.promised_variance += other.promised_variance
        self.most_probable_taken += other.most_probable_taken
        self.paid += other.paid
        self.met |= other.met
        for pair, weight in other.changes.items():
            self.changes[pair] = self.changes.get(pair, 0.0) + weight

    @property
    def taken(self) -> Floats:
        return self.taken_by_bucket.sum(axis=0)

    @property
    def mass(self) -> Floats:
        return self.taken.sum(axis=1)

    @property
    def effective_rows(self) -> Floats:
        """Kish's (Σw)² / Σw² for each class: its rows, if they weigh the same."""
        return self.mass**2 / np.where(self.squared_weight > 0, self.squared_weight, 1)

    @property
    def effective_draws(self) -> Floats:
        """The same for the independent draws, which are the groups where there are any."""
        if not self.has_groups:
            return self.effective_rows
        return np.minimum(effective_groups(self.buckets[MASS]), self.effective_rows)

    def class_mean(self, series: int | slice) -> Floats:
        """E[series | j]; NaN for a class without rows."""
        return self.per_class(self.buckets[series].sum(axis=-2).T).T

    def per_class(self, totals: Floats) -> Floats:
        """`totals`, whose first axis is the class, over each class's weight."""
        return (totals.T / np.where(self.mass > 0, self.mass, np.nan)).T

    def outcome(self) -> Outcome:
        return Outcome(self.per_class(self.taken), self.class_mean(PAID))

    def mean_loss(self) -> Floats:
        """E[λ_ij | j], k × c."""
        return self.class_mean(slice(SINGLE, None)) if self.fixed_loss is None else self.fixed_loss

    def _add_labelled(self, block: DecidedBatch, labels: Ints, draws: Floats) -> None:
        cases, (classes, actions) = block.cases, self.paid.shape
        losses, weights, expected = cases.paid, cases.row_weights, block.own_losses(cases.losses)
        believed = expected * block.posteriors
        promised, usual = believed.sum(axis=0), self.class_action[block.most_probable]
        own = expected if cases.realised is None else block.own_losses(losses)
        series: dict[int, Floats] = {
            MASS: np.ones(1),
            PAID: own[labels, np.arange(len(labels))],
            MOST_PROBABLE: losses.paid(usual, labels),
            PROMISED: promised,
        }
        if cases.logged is not None:
            series[AGAINST] = losses.paid(cases.logged, labels)
            self._add_changes(block, labels, cases.logged)
        if cases.crowding is not None:
            series[CROWDING] = cases.crowding
        if not losses.is_fixed:
            series.update(enumerate(losses.at_classes(labels), SINGLE))
        places = (draws * self.buckets.shape[1]).astype(np.intp) * classes + labels
        for number, values in series.items():
            np.add.at(self.buckets[number].reshape(-1), places, weights * values)
        first_cell = (places if len(self.taken_by_bucket) > 1 else labels) * actions
        for share, chosen in block.choices:
            np.add.at(self.taken_by_bucket.reshape(-1), first_cell + chosen, share * weights)
            if not losses.is_fixed:
                np.add.at(
                    self.paid.reshape(-1), labels * actions + chosen, share * weights * losses.paid(chosen, labels)
                )
        np.add.at(self.most_probable_taken.reshape(-1), labels * actions + usual, weights)
        self.class_rows += np.bincount(labels, cases.counts, classes)
        self.squared_weight += np.bincount(labels, weights**2, classes)
        variance = np.maximum((believed * expected).sum(axis=0) - promised**2, 0)
        self.promised_variance += np.bincount(labels, weights**2 * variance, classes)

    def _add_changes(self, block: DecidedBatch, labels: Ints, logged: Ints) -> None:
        classes, actions = self.paid.shape
        for share, chosen in block.choices:
            pairs, pair = np.unique(logged * actions + chosen, return_inverse=True)
            weights = np.bincount(pair * classes + labels, share * block.cases.row_weights, len(pairs) * classes)
            for code, weight in zip(pairs.tolist(), weights.astype(float).reshape(-1, classes), strict=True):
                self.changes[divmod(code, actions)] = self.changes.get(divmod(code, actions), 0.0) + weight

    def _add_believed(self, block: DecidedBatch) -> None:
        losses, membership = block.cases.paid, block.posteriors * block.cases.row_weights
        usual, totals = self.class_action[block.most_probable], self.buckets[:, 0]

        def by_action(chosen: Ints, values: Floats) -> Floats:
            return np.array([np.bincount(chosen, row, self.paid.shape[1]) for row in values])

        totals[MASS] += membership.sum(axis=1)
        self.squared_weight += membership @ block.cases.row_weights
        totals[PAID] += np.einsum("cn,cn->c", membership, block.own_losses(losses))
        totals[MOST_PROBABLE] += np.einsum("cn,cn->c", membership, losses.of_actions(usual))
        self.most_probable_taken += by_action(usual, membership)
        if not losses.is_fixed:
            totals[SINGLE:] += np.einsum("cn,kcn->kc", membership, losses.array)
        for share, chosen in block.choices:
            self.taken_by_bucket[0] += share * by_action(chosen, membership)
            if not losses.is_fixed:
                self.paid += share * by_action(chosen, membership * losses.of_actions(chosen))


def effective_groups(by_bucket: Floats) -> Floats:
    """Kish's number for the groups behind these bucket totals (first axis), allowing for groups that share a bucket."""
    count, total = len(by_bucket), by_bucket.sum(axis=0)
    squares = ((by_bucket**2).sum(axis=0) - total**2 / count) / max(1 - 1 / count, 1e-9)
    return total**2 / np.maximum(squares, 1e-300 + 1e-15 * total**2)
