"""The figures of a policy or a summary, as arrays, for curves and plots."""

from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from minrisk.assess.posterior_bins import MOST_CLASSES
from minrisk.basics.arrays import Floats
from minrisk.basics.errors import InputError
from minrisk.basics.messages import option
from minrisk.policy.policy import Policy
from minrisk.solver.goal import Outcome
from minrisk.summary.figures import stored_outcome
from minrisk.summary.profile import Campaign, Cells
from minrisk.summary.record import Summary

PolicyOrSummary: TypeAlias = Policy | Summary


@dataclass(frozen=True, eq=False)
class CurveInputs:
    summary: Summary
    outcome: Outcome
    mean_loss: Floats
    prior: Floats

    @classmethod
    def of(cls, source: PolicyOrSummary, what: str) -> "CurveInputs":
        summary = summary_of(source)
        require_fixed_classes(summary, what)
        if (stored := stored_outcome(summary)) is None or summary.prior is None:
            raise InputError(
                f"{what} needs figures for every class, and there are none. Pass evaluate(policy, X, y), on rows of "
                "every class."
            )
        return cls(summary, *stored, np.array([summary.prior[label] for label in summary.classes]))

    def as_decided(self) -> "CurveInputs":
        """Under the loss that the policy decides on. The cells go with this one, and never with a realised loss."""
        if (forecast := self.summary.aggregates.forecast) is None:
            return self
        outcome = Outcome(self.outcome.action_rate, forecast.paid.sum(axis=1))
        return replace(self, outcome=outcome, mean_loss=forecast.mean_loss)

    def cells(self, what: str) -> Cells:
        cells = self.summary.aggregates.fine_cells or self.summary.aggregates.cells
        if cells is not None:
            return cells
        if self.summary.tests:
            raise InputError(f"{what} does not go with a policy that orders tests. Use plot.tree or plot.boundaries.")
        if self.summary.profile is None:
            raise InputError(f"{what} needs more than this summary holds. Pass the policy, or what evaluate returns.")
        raise InputError(
            f"{what} needs 10 rows, and at most {MOST_CLASSES} classes: fewer where losses depend on the row."
        )


def summary_of(source: PolicyOrSummary) -> Summary:
    """The summary, with the aggregates that a solved policy works out only when they are needed."""
    if isinstance(source, Summary):
        return source
    if not isinstance(source, Policy):
        raise InputError(f"Pass a policy, or the summary that evaluate returns; not {type(source).__name__}.")
    if source.summary.profile is not None or source.decider.evidence.kind != "known":
        return source.summary
    from minrisk.assess.solved_profile import with_solved_profile

    return with_solved_profile(source.summary, source.decider)


def decided_risk(summary: Summary) -> float:
    """The policy's own point on a curve: its risk under the loss that it decides on."""
    measured = CurveInputs.of(summary, "This plot").as_decided()
    return float(measured.prior @ measured.outcome.class_risk)


def require_classes(summary: Summary, count: int, what: str) -> None:
    require_fixed_classes(summary, what)
    if len(summary.classes) != count:
        raise InputError(f"{what} is for {count} classes, and this problem has {len(summary.classes)}.")


def require_fixed_classes(summary: Summary, what: str) -> None:
    if summary.changes_outcome:
        raise InputError(f"{what} needs fixed classes, and this policy's action changes the outcome. Use plot.gain.")
    if summary.is_forecast:
        raise InputError(
            f"{what} needs classes, and this policy's unknown is a number. Use plot.alternatives or plot.reliability."
        )


def campaign_of(summary: Summary, what: str) -> Campaign:
    if not summary.changes_outcome:
        raise InputError(f"{what} is for an action that changes the outcome. Fit with {option('taken', ...)}.")
    if summary.aggregates.campaign is None:
        raise InputError(f"{what} needs the outcomes of 10 rows, and at most 12 actions. Pass evaluate(policy, X, y).")
    return summary.aggregates.campaign
