"""The rows that are judged together, and what the policy was like when it was fitted."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from minrisk.assess.decided_batch import DecidedBatch
from minrisk.assess.forecast_section import SEEN, are_scores
from minrisk.assess.row_outcomes import LEAST
from minrisk.assess.timeline import Stretch
from minrisk.assess.totals import ABOVE, EXPECTED, PAID, SQUARED, Totals
from minrisk.assess.watch import InputSample
from minrisk.basics.arrays import Floats
from minrisk.basics.errors import InfeasibleError, InputError, held_warnings
from minrisk.data.cases import Cases, group_size
from minrisk.data.names import Label
from minrisk.data.rows import Rows
from minrisk.decision.actions import draws_of
from minrisk.decision.amounts import shared_out
from minrisk.decision.batches import by_rule, risks_of
from minrisk.decision.decider import Decider
from minrisk.decision.forecast_belief import ForecastBelief
from minrisk.decision.loss_on_rows import LossOnRows
from minrisk.decision.queue import Queue
from minrisk.decision.quota import cap_of
from minrisk.decision.reference import Reference, levelled
from minrisk.monitoring.restore import restored
from minrisk.policy.policy import Policy
from minrisk.stats.shares import EXACT, normal_tail, share_chance
from minrisk.summary.record import Interval
from minrisk.theory.predictive import sure_of
from minrisk.theory.prior import estimate_prior

SIZEABLE_SHARE = 0.025
"""A change to this share of the decisions matters."""
FEWEST_JUDGED = 30
SIZEABLE_GROWTH = 1.25
_SIZEABLE_RATIO = 1.5
_ROWS_FOR_STAKES, _FEWEST_GROUPS = 1_000, 10


@dataclass(frozen=True, eq=False)
class Window:
    """One period, or the whole input."""

    policy: Policy
    every_row: Totals
    labelled: Totals
    sample: InputSample
    alpha: float
    """The chance of a false alarm that each kind of check may spend on these rows."""
    at_random: bool
    """Whether the user has said that labels are missing by pure chance."""
    length: float = 0.0
    are_dates: bool = False
    """From the first row's time to the last one's, and whether that is in seconds."""
    ignore: tuple[str, ...] = ()
    unit: str | None = None
    is_period: bool = False
    settled: Stretch | None = None
    """These rows less the last periods, if their labels are still to come."""

    def swing(self, name: str, is_column: bool = False) -> float:
        """How far a column or a figure strayed in the fitted periods. Over many periods, that evens out."""
        reaches = [0.0]
        for swing in self.reference.swings:
            periods = self.length / swing.span if swing.are_dates == self.are_dates else 0
            reaches.append((swing.columns if is_column else swing.figures).get(name, 0) / max(periods / 2, 1))
        return max(reaches)

    def has_moved(self, share: float, usual: float, rows: float, alpha: float) -> bool:
        """Whether a share of so many independent rows is far from the fitted one, and further than chance explains."""
        return is_sizeable(share, usual) and share_chance(share, rows, usual, self.fitted_rows) < alpha

    def outcome(self, rows: Rows, growth: Floats | float = 1.0) -> Floats:
        """The `tally` of these rows' actions, and last their expected loss."""
        chosen = self.ration(self.policy.decider, rows, growth)
        return np.append(self.tally(chosen), risks_of(self.decider, rows, chosen).mean())

    def tally(self, chosen: np.ndarray) -> Floats:
        """Each action's share; or, if the action is a number, its mean."""
        if self.decider.loss.choice is not None:
            return np.array([chosen.mean()])
        return np.bincount(chosen, minlength=len(self.decider.actions)) / len(chosen)

    @cached_property
    def ignored_effect(self) -> Floats:
        """What the moves of the ignored columns, and a fall in the volume under a quota, add to the `outcome`."""
        values = {
            one.name: restored(one, self.sample.columns[one.name], one.bins(self.rows))
            for one in self.reference.columns
            if one.name in self.ignore
        }
        fall = np.where(self.growth < 1 / SIZEABLE_GROWTH, self.growth, 1)
        # Such as one of several probabilities that must sum to 1.
        with suppress(InputError):
            if values or (fall < 1).any():
                return self.outcome(self.rows) - self.outcome(self.sample.rows(self.decider, values), fall)
        return np.zeros(len(self.decider.actions) + 1)

    @cached_property
    def has_improved(self) -> bool:
        """Whether the labels prove that the policy loses less than it did when fitted, and no more than it expects."""
        totals, fitted = self.labelled, self.policy.summary.risk
        if fitted is None or totals.rows < FEWEST_JUDGED or self.has_selected_labels:
            return False
        paid, spread = totals.mean(PAID) + totals.blind(ABOVE, PAID), totals.spread(PAID)
        chance = normal_tail(fitted - paid, spread * (1 / self.effective_labels + 1 / self.fitted_rows))
        return (
            chance < max(self.alpha, 0.01)
            and normal_tail(paid - totals.mean(EXPECTED), spread / self.effective_labels) > 0.05
        )

    @cached_property
    def decider(self) -> Decider:
        """A sample holds no whole period, so quotas are left to `ration`."""
        return self.policy.decider.without_quotas

    @cached_property
    def reference(self) -> Reference:
        """It is empty for a policy that has none."""
        return self.decider.reference or Reference(rows=1, sampled=1, columns=())

    @cached_property
    def rows(self) -> Rows:
        return self.sample.rows(self.decider)

    @cached_property
    def chosen(self) -> np.ndarray:
        return self.choose(self.decider, self.rows)

    def choose(self, decider: Decider, rows: Rows) -> np.ndarray:
        """A random rule gets the same draws each time, so that only the rows change its actions."""
        if decider.tests:
            return DecidedBatch.of(decider, Cases(rows, len(decider.classes))).replay.actions[0]
        return by_rule(decider, rows, np.random.default_rng(0).random(len(rows)) if decider.rule.is_random else None)

    def ration(self, decider: Decider, rows: Rows, growth: Floats | float = 1.0) -> np.ndarray:
        """`choose`, with the rows' shares of their periods' room pooled, as if each quota's volume had not grown."""
        if self.sample.volumes is not None:
            shares = zip(decider.quotas, (1 / self.sample.volumes).sum(axis=1) * growth, strict=True)
            caps = [cap_of(replace(quota, per=None), rows, share) for quota, share in shares]
            if decider.loss.choice is not None:
                return shared_out([(decider, rows)], caps)
            # Novel rows may be more than the room in a sample, though they were not in any period.
            with suppress(InfeasibleError):
                return Queue.of(decider, rows, draws_of(decider, rows, None, 0)).replay(caps)[:, 0]
        return self.choose(decider, rows)

    @cached_property
    def growth(self) -> Floats:
        """For each quota, the rows in a period as a multiple of the fitted ones."""
        fitted, quotas = self.reference.volumes, self.policy.decider.quotas
        now = () if self.sample.volumes is None else 1 / (1 / self.sample.volumes).mean(axis=1)
        pairs = zip(quotas, now, strict=True)
        return np.array([rows / fitted[quota.text][0] if quota.text in fitted else 1.0 for quota, rows in pairs])

    @property
    def action_shares(self) -> Floats:
        return self.every_row.taken[0] / self.every_row.mass

    @property
    def expected_loss(self) -> float:
        return self.every_row.mean(EXPECTED)

    @cached_property
    def avoidable(self) -> float:
        """The loss per row that a rule that knew each unknown would save. Costs are judged against it."""
        least = self.every_row.mean(LEAST)
        if self.decider.forecast is not None:
            some = np.argsort(self.sample.draws)[:_ROWS_FOR_STAKES]
            least -= at_stake(self.decider, self.decider.forecast, self.rows.take(some))
        return max(self.expected_loss - least, 1e-9 * abs(least), 1e-300)

    def spread_of(self, by_bucket: Floats, of_a_row: float) -> float:
        """The variance of one independent draw. Enough groups show their own, which may be far below a row's."""
        from scipy.special import ndtri, stdtrit

        if not self.labelled.has_groups or (groups := float(self.labelled.effective_draws[0])) < _FEWEST_GROUPS:
            return of_a_row
        widening = float(stdtrit(groups - 1, self.alpha / 2) / ndtri(self.alpha / 2)) ** 2 * groups / (groups - 1)
        return min(self.labelled.variance(by_bucket) * self.effective_labels * widening, of_a_row)

    @cached_property
    def posteriors(self) -> Floats:
        """The sample's, n × c, as class shares are estimated from them."""
        return levelled(self.sample.posteriors.T, self.reference.levels)

    @cached_property
    def estimated_prior(self) -> Floats:
        """Only for a policy that has a prior."""
        with held_warnings():
            return estimate_prior(self.posteriors, self.decider.class_prior)

    @cached_property
    def effective_rows(self) -> float:
        """How many independent rows these are sure to be worth."""
        return float(self.every_row.effective_draws[0])

    @cached_property
    def effective_sample(self) -> float:
        return len(self.sample) / group_size(self.sample.groups)

    @property
    def effective_labels(self) -> float:
        return self.effective_rows * self.labelled.rows / self.every_row.rows

    @property
    def fitted_rows(self) -> float:
        """What the policy's own figures are worth. It is half their rows, as the rule varies with those rows too."""
        summary = self.policy.summary
        if summary.measured_on == "exact" or not summary.rows:
            return EXACT
        if summary.calibration == "isotonic" and self.decider.reference is None:
            # Its steps settle only as the cube root of the rows, and nothing says where the final ones fell.
            return summary.rows ** (2 / 3) / 2
        return summary.rows / 2 / self.reference.group_size

    @property
    def fitted_labels(self) -> float:
        """The same in rows like these. Of a log's rows, only those that got the policy's action show what it pays."""
        summary = self.policy.summary
        if not (are_scores(self.labelled) and summary.effective_rows and summary.rows):
            return self.fitted_rows
        seen, squares = self.labelled.mean(SEEN), self.labelled.mean(SQUARED.format(SEEN))
        scatter = squares * self.labelled.effective_rows[0] / self.labelled.mass[0] / seen**2 if seen else 1.0
        return self.fitted_rows * summary.effective_rows / summary.rows * float(scatter)

    @cached_property
    def has_selected_labels(self) -> bool:
        """Whether getting a label depends on the action, as when only approved loans have outcomes."""
        labelled, others = self.labelled.rows, self.every_row.rows - self.labelled.rows
        if self.at_random or not labelled or not others:
            return False
        taken, rows = self.labelled.taken.sum(axis=0), self.effective_labels
        shares = zip(taken / labelled, (self.every_row.taken[0] - taken) / others, self.action_shares, strict=True)
        return any(
            is_sizeable(share, overall) and share_chance(share, rows, rest, self.effective_rows - rows) < 0.01
            for share, rest, overall in shares
        )


def at_stake(decider: Decider, forecast: ForecastBelief, rows: Rows) -> float:
    """What knowing the number would save. If the action changes the outcome: the best action's lead over the worst."""
    expected = decider.losses(rows).array[:, 0]
    if forecast.changes_outcome:
        return float(np.ptp(expected, axis=0).mean())
    (belief,), on_rows = forecast.evidence.predict(rows), LossOnRows(decider.loss, forecast.states, rows)
    # One draw of each row's number, spread evenly over the quantiles.
    values, chances, _ = np.broadcast_arrays(belief.values, belief.chances, expected[:1])
    places = np.arange(len(rows))
    drawn = sure_of(values[(chances.cumsum(axis=0) > (places + 0.5) / len(rows)).argmax(axis=0), places])
    own = on_rows.paid(on_rows.best(belief), drawn)
    return float(np.mean(own - on_rows.paid(on_rows.best(drawn), drawn)))


def is_sizeable(share: float, usual: float) -> bool:
    """A rare action's share may double and still move by less than a point."""
    low, high = sorted([share, usual])
    return bool(high - low >= SIZEABLE_SHARE or (high >= _SIZEABLE_RATIO * low and high - low >= 0.001))


def fitted_action_shares(policy: Policy) -> dict[Label, Interval] | None:
    """From the least to the most of two figures: the folds' rules on new rows, and the final rule on its own rows."""
    measured, reference = policy.summary.action_share, policy.decider.reference
    if measured is None:
        return None
    own = None if reference is None else reference.action_shares
    return {
        action: _between(measured[action], None if own is None else float(own[place]))
        for place, action in enumerate(policy.actions)
    }


def fitted_action_mean(policy: Policy) -> Interval | None:
    """The same, where the action is a number."""
    measured, reference = policy.summary.action_mean, policy.decider.reference
    return None if measured is None else _between(measured, None if reference is None else reference.action_mean)


def fitted_expected_loss(policy: Policy) -> Interval | None:
    """The same for the loss that the posteriors expect."""
    summary, reference = policy.summary, policy.decider.reference
    measured = summary.risk if summary.measured_on in ("exact", "simulation", "model") else summary.promised_risk
    return None if measured is None else _between(measured, None if reference is None else reference.expected_loss)


def _between(one: float, other: float | None) -> Interval:
    return (one, one) if other is None else (min(one, other), max(one, other))
