"""Evidence about an unknown that is no fixed class: a number, or anything that the action changes."""

from abc import abstractmethod

import numpy as np

from minrisk.basics.arrays import Bools, Floats
from minrisk.data.rows import Rows
from minrisk.evidence.base import Evidence
from minrisk.evidence.contributions import Contributions
from minrisk.theory.loss import Loss
from minrisk.theory.loss_values import LossValues
from minrisk.theory.predictive import Predictive


class Forecaster(Evidence):
    """Nothing about a row's unknown is fixed, so all the rows are in one stratum."""

    @property
    def class_count(self) -> int:
        return 1

    def log_scores(self, rows: Rows) -> Floats:
        return np.zeros((len(rows), 1))

    @abstractmethod
    def predict(self, rows: Rows) -> list[Predictive]:
        """One distribution for each action; or a single one, if no action changes it."""

    def suits(self, loss: Loss, changes_outcome: bool) -> bool:
        """Whether it forecasts what this loss reads. A stored policy's parts must agree."""
        return not loss.classes and not changes_outcome

    def solved(self, loss: Loss, rows: Rows) -> LossValues | None:
        """The expected losses and any best amounts, if it can give them more exactly than `predict` would."""
        return None

    def points(self, rows: Rows) -> Floats | None:
        """The one number that a planner without a distribution would act on, where there is such a thing."""
        return None

    def action_contributions(self, rows: Rows) -> list[Contributions]:
        """For each of `predict`'s distributions, its log scores or its centre by column. Only with an `origin`."""
        return [self.contributions(rows)]

    def supported(self, rows: Rows) -> Bools | None:
        """Whether each action was tried often enough on such rows to be chosen, k × n. None if all always were."""
        return None
