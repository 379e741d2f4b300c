"""The loss that the rule decides on, summed beside a realised loss that gives the summary's own figures."""

import numpy as np

from minrisk.assess.decided_batch import DecidedBatch
from minrisk.basics.arrays import Floats
from minrisk.summary.profile import Forecast


class ForecastTotals:
    def __init__(self, classes: int, actions: int) -> None:
        self._of_every_action = np.zeros((actions, classes))
        self._of_action_taken = np.zeros((classes, actions))

    def add(self, block: DecidedBatch) -> None:
        cases, (classes, actions) = block.cases, self._of_action_taken.shape
        if (labels := cases.labels) is None:
            return
        losses, weights = cases.losses, cases.row_weights
        if losses.fixed is None:
            self._of_every_action += [np.bincount(labels, weights * row, classes) for row in losses.at_classes(labels)]
        else:
            self._of_every_action += losses.fixed * np.bincount(labels, weights, classes)
        for share, chosen in block.choices:
            lost = share * weights * losses.paid(chosen, labels)
            np.add.at(self._of_action_taken.reshape(-1), labels * actions + chosen, lost)

    def merge(self, other: "ForecastTotals") -> None:
        self._of_every_action += other._of_every_action
        self._of_action_taken += other._of_action_taken

    def means(self, mass: Floats, fixed_loss: Floats | None) -> Forecast:
        """`mass` is each class's weight. A fixed loss is given as it stands, free of rounding."""
        mean_loss = self._of_every_action / mass if fixed_loss is None else fixed_loss
        return Forecast(mean_loss=mean_loss, paid=self._of_action_taken / mass[:, None])
