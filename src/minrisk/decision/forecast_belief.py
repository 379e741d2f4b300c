"""What is believed of an unknown that is no fixed class: a number, or an outcome that the action changes.

It has one stratum. Its table holds each action's expected loss for each row, and in hindsight what each paid.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.basics.parallel import block_rows, map_blocks
from minrisk.data.cases import Cases
from minrisk.data.grouping import Grouping
from minrisk.data.rows import Rows
from minrisk.decision.belief import Belief
from minrisk.decision.loss_on_rows import LossOnRows
from minrisk.decision.scored import Scored, with_groups
from minrisk.evidence.calibration.maps import Calibration, Uncalibrated
from minrisk.evidence.forecaster import Forecaster
from minrisk.limits.states import States
from minrisk.solver.goal import Goal
from minrisk.solver.sample import Sample
from minrisk.theory.amounts_marks import divisors
from minrisk.theory.loss import Loss
from minrisk.theory.loss_values import LossValues
from minrisk.theory.predictive import Predictive, sure_of

VALUES_PER_ROW = 128
"""About how many a forecast holds."""
_WORKED_OUT, _AS_THEY_ARE = {"labels", "untried"}, slice(None)
_LEAST_ESTIMATE = 0.01
"""A model that gives a smaller chance to an action that was taken, and is supported, is mistaken."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Forecasted(Scored):
    """Cases under a forecast. Their label is 0 where the outcome is known."""

    logged_loss: Floats | None = None
    """What today's rule paid."""
    point_loss: Floats | None = None
    """What acting on the point forecast would have paid."""
    constant_loss: Floats | None = None
    """What the best single number would have paid."""
    seen_weights: Floats | None = None
    """Where the action changes the outcome, n × k: one over its chance for the action taken, and 0 for the others."""
    blind: Floats | None = None
    """n × 2 × k: how far below and above its score the loss of an `untried` action could be."""
    outlays: Floats | None = None
    """n × k: each action's loss, had the outcome been the same under all."""
    ranks: Floats | None = None
    """Of a number, n × 2: the chances that the forecast gave to a lower value than was seen, and to one no higher."""
    foreseen: Floats | None = None
    """The mean of that forecast."""

    @classmethod
    def joined(cls, cases: Cases, parts: Sequence["Forecasted"], order: Ints | slice = _AS_THEY_ARE) -> "Forecasted":
        """The `cases`, with what was worked out for them in `parts`, whose rows are to be taken in this `order`."""
        whole: dict[str, Any] = {"class_count": 1}
        for name in {one.name for one in fields(cls)} - {one.name for one in fields(Cases)} | _WORKED_OUT:
            own = [getattr(part, name) for part in parts]
            if isinstance(own[0], LossValues):
                whole[name] = LossValues.joined(own).take(order)
            elif own[0] is not None:
                whole[name] = np.concatenate(own)[order]
        return cases.viewed_as(cls, **whole)


@dataclass(frozen=True, eq=False)
class ForecastBelief(Belief):
    evidence: Forecaster
    calibration: Calibration = field(default_factory=Uncalibrated)
    states: States = field(kw_only=True)
    changes_outcome: bool = field(default=False, kw_only=True)
    constant: float | None = field(default=None, kw_only=True)
    """Where the action is a number: the best one for all the rows that were fitted on."""

    def losses(self, loss: Loss, rows: Rows) -> LossValues:
        solved = self.evidence.solved(loss, rows)
        return solved or self._expected(LossOnRows(loss, self.states, rows), self.evidence.predict(rows), None)

    def judged(self, loss: Loss, cases: Cases, realised_loss: Loss | None, grouping: Grouping | None) -> Forecasted:
        """The cases with what each action is expected to lose and, if their outcomes are known, what it paid."""

        def of_block(start: int, stop: int) -> Forecasted:
            return self._judged(loss, cases.take(slice(start, stop)), realised_loss)

        parts = map_blocks(of_block, len(cases), block_rows(VALUES_PER_ROW))
        whole = parts[0] if len(parts) == 1 else Forecasted.joined(cases, parts)
        return replace(whole, losses=with_groups(whole.losses, grouping, cases.rows))

    def sample(self, cases: Scored, goal: Goal) -> Sample:
        least_chance = None if cases.propensity is None else float(cases.propensity.min())
        realised = None if cases.realised is None else cases.realised.chances
        return replace(super().sample(cases, goal), realised=realised, least_chance=least_chance, untried=cases.untried)

    def _expected(self, on_rows: LossOnRows, beliefs: list[Predictive], amounts: Floats | None) -> LossValues:
        table = on_rows.table(beliefs, on_rows.amounts(beliefs[0]) if amounts is None else amounts[None])
        supported = self.evidence.supported(on_rows.rows)
        return table if supported is None else replace(table, barred=~supported & supported.any(axis=0))

    def _judged(self, loss: Loss, cases: Cases, realised_loss: Loss | None) -> Forecasted:
        on_rows, beliefs = LossOnRows(loss, self.states, cases.rows), self.evidence.predict(cases.rows)
        expected = self.evidence.solved(loss, cases.rows) if cases.amounts is None else None
        expected = expected or self._expected(on_rows, beliefs, cases.amounts)
        judged = cases.viewed_as(Forecasted, class_count=1, losses=expected, raw=np.zeros((len(cases), 1)))
        if cases.labels is None:
            return judged
        classes = np.arange(len(loss.classes), dtype=float)[:, None]
        seen = (
            Predictive(classes, (cases.labels == classes).astype(float))
            if cases.values is None
            else sure_of(cases.values)
        )
        paying = on_rows if realised_loss is None else LossOnRows(realised_loss, self.states, cases.rows, cases.labels)
        judged = replace(judged, labels=np.zeros(len(cases), np.intp), realised=paying.table([seen], expected.amounts))
        if cases.values is not None:
            judged = _ranked(judged, beliefs, cases.values)
        if self.changes_outcome:
            return _doubly_robust(judged, on_rows.reach(beliefs))
        # A point forecast of 0 or less would have such a loss divide by zero, or fall without end.
        divides = loss.choice is not None and list(divisors(loss.cells[0][0], loss.choice.name))
        points = None if divides else self.evidence.points(cases.rows)
        others = {
            "logged_loss": cases.logged,
            "point_loss": None if points is None else on_rows.best(sure_of(points)),
            "constant_loss": None if self.constant is None else np.full(len(cases), self.constant),
        }
        paid: dict[str, Any] = {name: paying.paid(own, seen) for name, own in others.items() if own is not None}
        return replace(judged, **paid)


def _ranked(cases: Forecasted, beliefs: list[Predictive], values: Floats) -> Forecasted:
    """Where each action has its own forecast, only that of the action taken can be checked."""
    sides = (np.less, np.less_equal)
    figures = np.array([[one.mean_of(side(one.values, values).astype(float)) for side in sides] for one in beliefs])
    means = np.array([np.broadcast_to(one.mean_of(one.values), len(cases)) for one in beliefs])
    own, rows = 0 if cases.taken is None else cases.taken, np.arange(len(cases))
    return replace(cases, ranks=figures[own, :, rows], foreseen=means[own, rows])


def _doubly_robust(cases: Forecasted, reach: Floats) -> Forecasted:
    """Γ_a = expected_a + [taken = a] / chance × (paid − expected_a). Its mean is right if either model is."""
    expected, seen, taken = cases.losses, cases.paid, cases.actions_taken
    assert cases.propensity is not None
    assert expected.chances is not None
    assert seen.chances is not None
    is_taken = taken == np.arange(expected.shape[0])[:, None]
    untried = expected.barred if cases.untried is None else cases.untried.T
    untried = np.zeros_like(is_taken) if untried is None else untried
    weights = (is_taken & ~untried) / np.maximum(cases.propensity, 0 if cases.propensity_is_logged else _LEAST_ESTIMATE)
    scores = LossValues(
        expected.array + weights[:, None] * (seen.array - expected.array),
        chances=expected.chances + weights[:, None] * (seen.chances - expected.chances),
    )
    logged_loss = None
    if cases.logged is not None:
        # The log's own rule needs no model: it paid what was seen.
        logged_loss = (seen if cases.logged_is_taken else scores).of_actions(cases.logged)[0]
    blind = np.moveaxis((reach - expected.array[:, 0]) * untried, -1, 0)
    cases = replace(cases, seen_weights=weights.T, blind=blind, untried=untried.T, outlays=seen.array[:, 0].T)
    return replace(cases, realised=scores, logged_loss=logged_loss)
