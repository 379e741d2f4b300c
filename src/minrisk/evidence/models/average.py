"""A weighted average of several models' calibrated posteriors."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.basics.record import Record, require
from minrisk.data.rows import Rows
from minrisk.evidence.base import Shares
from minrisk.evidence.calibration.maps import Calibration
from minrisk.evidence.contributions import Contributions, logarithmic_mean
from minrisk.evidence.features import Composite
from minrisk.evidence.kinds import AnyEvidence
from minrisk.theory.posterior import log_posterior, log_sum_exp

_FITTED = ("gaussian", "naive-bayes", "mixture", "kernel", "logistic", "boosted-trees")


class Member(Record):
    evidence: AnyEvidence
    calibration: Calibration


class Average(Composite):
    """P(j|x) = Σ_m weights[m] · P_m(j|x)."""

    kind: Literal["average"] = "average"
    members: tuple[Member, ...]
    weights: Shares

    def model_post_init(self, _: object) -> None:
        require(len(self.members) == len(self.weights), "each member must have a weight")
        for member in self.members:
            require(member.evidence.kind in _FITTED, "a member must be a fitted model")
            require(member.evidence.class_count == self.class_count, "the members must have the same classes")
            require(member.calibration.suits(self.class_count), "a member's calibration must suit the classes")
        read = {name for member in self.members for name in member.evidence.columns}
        require(set(self.inputs) == read, "inputs must be the members' columns")

    @property
    def class_count(self) -> int:
        return self.members[0].evidence.class_count

    @property
    def title(self) -> str:
        return f"an average of {len(self.members)} models"

    def log_scores(self, rows: Rows) -> Floats:
        return averaged([one.calibration.apply(one.evidence.log_scores(rows)) for one in self.members], self.weights)

    @property
    def origin(self) -> str:
        origins = sorted({str(member.evidence.origin) for member in self.members})
        return origins[0] if len(origins) == 1 else f"a blend of {' and '.join(origins)}"

    def contributions(self, rows: Rows) -> Contributions:
        """The members' contributions are averaged as posteriors, and taken back to logs."""
        start, moves = np.zeros(self.class_count), np.zeros((len(self.inputs), self.class_count, len(rows)))
        ends = []
        for member, weight in zip(self.members, self.weights, strict=True):
            scores = member.evidence.contributions(rows).calibrated(member.calibration)
            own = scores.posterior()
            start += weight * own.start
            moves[self.positions_of(member.evidence.columns)] += weight * own.parts
            ends.append(scores.end)
        log_start = np.log(np.maximum(start, 1e-300))
        return Contributions(log_start, moves / logarithmic_mean(log_start, averaged(ends, self.weights)).T)


def averaged(log_scores: Sequence[Floats], weights: Floats) -> Floats:
    """log Σ_m w_m P_m(j|x)."""
    terms = [log_posterior(scores).T + np.log(weight) for scores, weight in zip(log_scores, weights, strict=True)]
    return log_sum_exp(np.array(terms), axis=0).T
