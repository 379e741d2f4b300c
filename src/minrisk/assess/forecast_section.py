"""Rows under a forecast as the totals take them, and the figures that only they have."""

from dataclasses import replace
from typing import Any

import numpy as np

from minrisk.assess.campaign import CampaignSums
from minrisk.assess.decided_batch import DecidedBatch
from minrisk.assess.row_outcomes import AMOUNT, FORESEEN, decisions_of, step_moments
from minrisk.assess.totals import ABOVE, AGAINST, BELOW, CROWDING, EXPECTED, PAID, SQUARED, Outcomes, Totals
from minrisk.basics.arrays import Floats
from minrisk.basics.privacy import FEWEST_ROWS
from minrisk.decision.forecast_belief import Forecasted
from minrisk.summary.figures import named
from minrisk.summary.profile import Profile, Reliability
from minrisk.summary.record import Summary
from minrisk.summary.text.phrases import percent

POINT, CONSTANT = "point", "constant"
"""Rivals: acting on the point forecast; and the best single number."""
SEEN, UNTRIED, BLIND = "seen", "untried {}", "blind"
"""Moments: a row's weight in showing what the rule brings; whether the log hardly tried an action, by its position;
and whether that is the rule's."""
UNEXPLORED, TRIED = "unexplored", "tried {}"
"""Moments: whether the log tried only one action on such a row; and whether it gave this row an action that the rule
would not, by its position."""
UNDER, VALUE, FORECAST = "under", "value", "forecast"
"""Of a number: the share of the forecast's quantiles that it fell below, as a series; itself; the forecast's mean."""

_MANY_BLIND = 0.01
_LEVELS = np.array([0.01, *np.arange(1, 20) / 20, 0.99])
_MOST_PICTURED = 12
"""Actions."""


def below_quantiles(ranks: Floats) -> Floats:
    """Levels × n. A value that ties with a quantile, as a count may, is below it in part (Czado and others, 2009)."""
    lower, no_higher = ranks.T
    return np.asarray(((_LEVELS[:, None] - lower) / np.maximum(no_higher - lower, 1e-12)).clip(0, 1))


def _of_log(batch: DecidedBatch, cases: Forecasted) -> dict[str, Floats]:
    if cases.seen_weights is None or cases.untried is None or cases.blind is None:
        return {}
    rows = np.arange(len(cases))

    def of_rule(by_action: np.ndarray) -> Floats:
        return np.sum([share * by_action[rows, chosen] for share, chosen in batch.choices], axis=0)

    seen = of_rule(cases.seen_weights)
    moments = {SEEN: seen, SQUARED.format(SEEN): cases.row_weights * seen**2, BLIND: of_rule(cases.untried)}
    moments[UNEXPLORED] = (~cases.untried).sum(axis=1) < 2
    differs = batch.choices[0][1] != cases.taken
    moments |= {TRIED.format(action): differs & (own > 0) for action, own in enumerate(cases.seen_weights.T)}
    moments |= {UNTRIED.format(action): own for action, own in enumerate(cases.untried.T)}
    for end, by_action in zip((BELOW, ABOVE), cases.blind.swapaxes(0, 1), strict=True):
        moments |= {end.format(action): own for action, own in enumerate(by_action.T)}
        moments[end.format(PAID)] = of_rule(by_action)
        if cases.logged is not None and not cases.logged_is_taken:
            moments[end.format(AGAINST)] = by_action[rows, cases.logged]
    return moments


def are_scores(totals: Totals) -> bool:
    """Whether what was paid is known only for the actions taken."""
    return SEEN in totals.sums


class ForecastSection:
    """What the totals cannot hold."""

    def __init__(self, actions: int) -> None:
        self.constant: float | None = None
        self.has_labels, self.is_logged = True, True
        self.below = np.zeros(len(_LEVELS))
        """The weight that fell below each quantile."""
        self.campaign = CampaignSums(actions) if actions <= _MOST_PICTURED else None

    def outcomes(self, batch: DecidedBatch) -> Outcomes:
        """Without outcomes, each row pays what is expected of it."""
        cases = batch.cases
        assert isinstance(cases, Forecasted)
        paid, expected = (batch.own_losses(losses)[0] + cases.price for losses in (cases.paid, cases.losses))
        series = {PAID: paid, EXPECTED: expected} | ({} if cases.crowding is None else {CROWDING: cases.crowding})
        moments = {SQUARED.format(PAID): paid**2, FORESEEN: cases.row_weights * (paid - expected) ** 2}
        if cases.ranks is not None and cases.values is not None and cases.foreseen is not None:
            series[UNDER] = below_quantiles(cases.ranks).mean(axis=0)
            moments |= {VALUE: cases.values, FORECAST: cases.foreseen}
        given = {AGAINST: cases.logged_loss, POINT: cases.point_loss, CONSTANT: cases.constant_loss}
        rival_losses = {name: losses for name, losses in given.items() if losses is not None}
        if AGAINST in rival_losses:
            rival_losses[AGAINST] = rival_losses[AGAINST] + cases.logged_price
        rivals = dict.fromkeys(rival_losses, batch.choices[0][1])
        if cases.logged is not None and AGAINST in rivals and cases.losses.amounts is None:
            rivals[AGAINST] = cases.logged
        return replace(
            decisions_of(batch),
            paid=cases.paid.array[:, 0],
            states=cases.paid.chances,
            series=series,
            moments=moments | step_moments(batch, batch.spent) | _of_log(batch, cases),
            rivals=rivals,
            rival_losses=rival_losses,
        )

    def add(self, batch: DecidedBatch, draws: Floats) -> None:
        cases = batch.cases
        assert isinstance(cases, Forecasted)
        assert batch.decider.forecast is not None
        self.constant, self.has_labels = batch.decider.forecast.constant, cases.labels is not None
        self.is_logged &= cases.propensity_is_logged
        if cases.ranks is not None:
            self.below += below_quantiles(cases.ranks) @ cases.row_weights
        if self.campaign is not None and cases.outlays is not None:
            self.campaign.add(cases)

    def merge(self, other: "ForecastSection") -> None:
        self.constant, self.has_labels = other.constant, other.has_labels
        self.is_logged &= other.is_logged
        self.below += other.below
        if self.campaign is not None and other.campaign is not None:
            self.campaign.merge(other.campaign)

    def _profile(self, totals: Totals) -> Profile:
        if totals.rows < FEWEST_ROWS:
            return Profile()
        quantiles = None
        if UNDER in totals.sums:
            shares = np.full(len(_LEVELS), 1 / len(_LEVELS))
            quantiles = Reliability(claimed=_LEVELS, observed=self.below / totals.mass.sum(), share=shares)
        campaign = self.campaign.campaign(totals) if self.campaign is not None and are_scores(totals) else None
        return Profile(reliability=quantiles, campaign=campaign)

    def described(self, summary: Summary, totals: Totals) -> Summary:
        """With the figures that need no bootstrap."""
        figures: dict[str, Any] = {"point_risk": totals.mean(POINT) if POINT in totals.sums else None}
        figures["profile"] = self._profile(totals)
        if summary.choice is None:
            figures["action_risk"] = named(summary.actions, totals.mean_loss()[:, 0])
        else:
            risk = totals.mean(CONSTANT) if CONSTANT in totals.sums else None
            figures |= {"baseline_risk": risk, "baseline_action": self.constant, "action_mean": totals.mean(AMOUNT)}
            figures |= dict.fromkeys(["allowed_baseline_risk", "allowed_baseline_action", "action_share"])
        if not are_scores(totals):
            return summary.replace(**figures)
        seen, squares = (float(totals.total(name).sum()) for name in (SEEN, SQUARED.format(SEEN)))
        summary = summary.replace(
            **figures,
            propensity="logged" if self.is_logged else "estimated",
            effective_rows=seen**2 / squares if squares else 0.0,
            unsupported_share={action: totals.mean(UNTRIED.format(at)) for at, action in enumerate(summary.actions)},
        )
        if (blind := totals.mean(BLIND)) < _MANY_BLIND:
            return summary
        return summary.with_warnings(
            f"On {percent(blind)} of the rows, this log hardly tried the policy's action. There the figures are only "
            "the model's word, and the intervals allow for any outcome. Measure on a log that explores."
        )
