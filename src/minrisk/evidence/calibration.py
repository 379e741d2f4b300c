"""Calibration: maps from a model's log scores to log posteriors that can be trusted."""

from typing import Annotated, Literal

from pydantic import Field

from minrisk.basics.arrays import Floats
from minrisk.basics.record import Record, Vector


class Uncalibrated(Record):
    method: Literal["none"] = "none"

    def apply(self, log_scores: Floats) -> Floats:
        return log_scores

    def suits(self, classes: int) -> bool:
        return True


class Affine(Record):
    """log P(j|x) = scale · s_j + bias_j, up to a constant. Temperature scaling has no bias."""

    method: Literal["affine", "temperature"] = "affine"
    scale: Annotated[float, Field(gt=0)]
    bias: Vector

    def apply(self, log_scores: Floats) -> Floats:
        return self.scale * log_scores + self.bias

    def suits(self, classes: int) -> bool:
        return len(self.bias) == classes


Calibration = Annotated[Uncalibrated | Affine, Field(discriminator="method")]
