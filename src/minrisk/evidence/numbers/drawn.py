"""What posterior draws said of one loss. The draws themselves are not kept."""

from typing import ClassVar, Literal

import numpy as np

from minrisk.basics.errors import InputError
from minrisk.basics.record import Vector, require
from minrisk.data.rows import Rows
from minrisk.evidence.forecaster import Forecaster
from minrisk.theory.loss import Loss
from minrisk.theory.loss_values import LossValues
from minrisk.theory.predictive import Predictive


class Drawn(Forecaster):
    """Each action's mean loss over `count` draws; or, if the action is a number, the best `amount` and its loss."""

    kind: Literal["draws"] = "draws"
    columns: ClassVar[tuple[str, ...]] = ()
    count: int
    risks: Vector
    amount: float | None = None

    def model_post_init(self, _: object) -> None:
        require((len(self.risks) == 1) == (self.amount is not None), "an amount goes with a single risk")

    @property
    def title(self) -> str:
        return f"{self.count:,} draws"

    def predict(self, rows: Rows) -> list[Predictive]:
        raise InputError("This needs the draws, and a policy from draws keeps only its answer. Solve again with them.")

    def suits(self, loss: Loss, changes_outcome: bool) -> bool:
        is_whole = len(self.risks) == len(loss.actions) and (self.amount is None) == (loss.choice is None)
        return is_whole and super().suits(loss, changes_outcome)

    def solved(self, loss: Loss, rows: Rows) -> LossValues:
        amounts = None if self.amount is None else np.full(len(rows), self.amount)
        return LossValues.of_risks(np.repeat(self.risks[:, None], len(rows), axis=1), amounts)
