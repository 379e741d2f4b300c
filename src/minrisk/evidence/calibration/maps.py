"""Calibration: maps from a model's log scores to log posteriors that can be trusted.

With two classes each is strictly increasing in the log-odds, so a threshold means the same before and after.
"""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from minrisk.basics.arrays import Floats
from minrisk.basics.record import Record, Vector, require
from minrisk.theory.posterior import log_odds, log_posterior, posterior, two_class_scores


class Uncalibrated(Record):
    method: Literal["none"] = "none"

    def apply(self, log_scores: Floats) -> Floats:
        return log_scores

    def suits(self, classes: int) -> bool:
        return True


class Affine(Record):
    """log P(j|x) = scale · s_j + bias_j, up to a constant. Temperature scaling has no bias.

    With a `floor`, s_j is first replaced by log(posterior_j + floor). It is for scores that rule out classes wrongly.
    """

    method: Literal["affine", "temperature"] = "affine"
    scale: Annotated[float, Field(gt=0)]
    bias: Vector
    floor: Annotated[float, Field(ge=0, le=1)] = 0.0

    def apply(self, log_scores: Floats) -> Floats:
        if self.floor:
            return self.scale * floored(log_scores, self.floor) + self.bias
        if self.scale <= 1:
            return self.scale * log_scores + self.bias
        # With the largest score at 0, an overflow can only give −∞, which is a probability of 0.
        with np.errstate(over="ignore"):
            return self.scale * (log_scores - log_scores.max(axis=1, keepdims=True)) + self.bias

    def suits(self, classes: int) -> bool:
        return len(self.bias) == classes


def floored(log_scores: Floats, floor: float) -> Floats:
    """log(P(j|x) + floor)."""
    return np.log(posterior(log_scores) + floor)


class Curve(Record):
    """A bounded, strictly increasing map from a score to log-odds: straight lines through (`knots`, `values`).

    At a distance t beyond the end knots it moves on by `below` or `above` times t / (t + `reach`).
    """

    knots: Vector
    values: Vector
    below: Annotated[float, Field(gt=0, le=1e3)]
    above: Annotated[float, Field(gt=0, le=1e3)]
    reach: Annotated[float, Field(gt=0)]

    def model_post_init(self, _: object) -> None:
        require(len(self.knots) == len(self.values) > 0, "knots and values must be equally many, and at least one")
        require((np.abs(self.knots) <= 1e300).all() and (np.abs(self.values) <= 1e3).all(), "a knot is out of range")
        require((np.diff(self.knots) > 0).all() and (np.diff(self.values) > 0).all(), "knots and values must increase")

    def at(self, scores: Floats) -> Floats:
        with np.errstate(over="ignore", divide="ignore"):
            under = 1 / (1 + self.reach / np.maximum(self.knots[0] - scores, 0.0))
            over = 1 / (1 + self.reach / np.maximum(scores - self.knots[-1], 0.0))
        return np.interp(scores, self.knots, self.values) - self.below * under + self.above * over


class Isotonic(Record):
    """Two classes: one curve, from the scores' log-odds to the calibrated log-odds.

    More: a curve per class, from its log posterior to its log-odds against the rest; the results are normalised.
    """

    method: Literal["isotonic"] = "isotonic"
    curves: tuple[Curve, ...]

    def apply(self, log_scores: Floats) -> Floats:
        if len(self.curves) == 1:
            return two_class_scores(self.curves[0].at(log_odds(log_scores)))
        odds = [curve.at(scores) for curve, scores in zip(self.curves, log_posterior(log_scores).T, strict=True)]
        return -np.logaddexp(0.0, -np.array(odds)).T

    def suits(self, classes: int) -> bool:
        return len(self.curves) == (1 if classes == 2 else classes)


Calibration = Annotated[Uncalibrated | Affine | Isotonic, Field(discriminator="method")]
