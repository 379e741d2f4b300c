"""Why the rows differ: moved columns, new class shares or more rows. Each is weighed by deciding a sample again."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from minrisk.assess.intervals import Weighting
from minrisk.basics.arrays import Floats, Ints
from minrisk.basics.errors import InputError, held_warnings
from minrisk.basics.messages import option
from minrisk.basics.privacy import FEWEST_ROWS
from minrisk.data.cases import group_size
from minrisk.data.names import listed
from minrisk.data.rows import Rows
from minrisk.decision.batches import risks_of
from minrisk.decision.decider import Decider
from minrisk.decision.input_check import ColumnCheck, Fault, known_and_deciding
from minrisk.decision.reference import CategoryColumn, Column
from minrisk.monitoring.chance import Move, column_move, moved_share
from minrisk.monitoring.record import Finding, FindingKind
from minrisk.monitoring.restore import restored
from minrisk.monitoring.window import SIZEABLE_GROWTH, SIZEABLE_SHARE, Window, is_sizeable
from minrisk.policy.mixture_fit import misfit
from minrisk.stats.shares import normal_tail, share_chance, share_gap
from minrisk.summary.figures import named
from minrisk.summary.text.phrases import action_words, amount, number, percent, short
from minrisk.theory.prior import weights_for_prior

_SIZEABLE_COST, _WORTH_A_NEW_PRIOR = 0.05, 0.02
"""Shares of the avoidable loss."""
_FEWEST_CHANGED = 5
_CLEAR_LEAD = 2.0
_SLIGHT_MOVE = 0.05
"""The share of the rows that would have to change bins."""
_EMPTIED, _MOSTLY = 0.1, 0.8
_IF_REAL = "if the change is real, refit on newer rows."
_COLUMNS_ALPHA = 4
"""Columns get this many times the alpha of another kind of check, since they are many."""


@dataclass(frozen=True, eq=False)
class _Change:
    """What the policy does to a window's sample, against what it would do in some other case."""

    decisions: float
    cost: float
    effect: float
    matters: bool
    words: str

    def finding(self, kind: FindingKind, matters: bool, message: str, **more: Any) -> Finding:
        figures: dict[str, Any] = {"decisions": self.decisions, "cost": self.cost, "effect": self.effect}
        return Finding(kind=kind, matters=matters, message=message, **figures, **more)


def causes(window: Window, actions_moved: bool) -> list[Finding]:
    columns = {one.name: one for one in window.reference.columns if one.name not in window.ignore}
    bins = {name: column.bins(window.rows) for name, column in columns.items()}
    sampled, size = window.reference.sampled, group_size(window.sample.groups)
    columns = {name: _less_luck(column, bins[name], sampled) for name, column in columns.items()}

    def moves_under(weights: Floats) -> dict[str, Move]:
        return {
            name: column_move(columns[name], bins[name], weights, sampled, size, window.swing(name, is_column=True))
            for name in bins
        }

    def moved_in(moves: dict[str, Move]) -> list[str]:
        return [name for name, move in moves.items() if move.chance < _COLUMNS_ALPHA * window.alpha / len(moves)]

    moves, posteriors = moves_under(np.ones(len(window.sample))), window.posteriors
    moved, prior, fitted = moved_in(moves), window.decider.prior, window.decider.belief.source_prior
    if moved and prior is not None and fitted is not None and not np.allclose(prior, fitted):
        # The policy was told to expect other class shares than the reference has, and they move columns too.
        unforeseen = moved_in(moves_under(posteriors @ (fitted / prior)))
        moved = [name for name in moved if name in unforeseen]
    check = ColumnCheck(window.policy.decider)
    faults = {one.column: one for one in reversed(check.faults(check.shares(window.rows), window.effective_sample))}
    faults = {name: fault for name, fault in faults.items() if name in columns}
    forgotten = {
        name: one for name in columns if name not in faults and (one := _unknown_values(window, columns[name]))
    }
    moved, lead = [name for name in columns if name in (*moved, *faults) and name not in forgotten], -np.inf
    # No mix of the classes gives a column that is at fault.
    if (moved or actions_moved) and not faults and not forgotten and prior is not None and fitted is not None:
        left = moves_under(weights_for_prior(posteriors, prior, fitted, None))
        if not moved_in(left) and _is_new_mixture(window):
            lead = _lead_over_one_column(moves, left)
    explained = lead > _CLEAR_LEAD
    findings = [
        _column_finding(window, columns[name], bins[name], faults.get(name) or moves[name], explained) for name in moved
    ]
    findings += [*forgotten.values(), *_volume_findings(window, actions_moved)]
    return [*findings, _prior_finding(window, explained)] if lead > -_CLEAR_LEAD else findings


def _volume_findings(window: Window, actions_moved: bool) -> Iterator[Finding]:
    """More rows for the same room. A period that is no busier than a fitted one is only named as the actions' cause."""
    decider, rows = window.policy.decider, window.rows
    for place in np.flatnonzero(window.growth > SIZEABLE_GROWTH):
        quota, growth = decider.quotas[place], window.growth[place]
        usual, busiest = window.reference.volumes[quota.text]
        if not (actions_moved or growth * usual > SIZEABLE_GROWTH * busiest):
            continue
        roomier = window.ration(decider, rows, np.where(np.arange(len(decider.quotas)) == place, growth, 1))
        if (change := _between(window, decider, rows, window.ration(decider, rows), roomier)).matters:
            cost = f", and costs about {amount(change.cost, window.unit, 2)} per row" if change.cost > 0 else ""
            message = (
                f"The volume has outgrown the quota {quota.text}: about {growth * usual:,.0f} rows share its room, "
                f"against {usual:,.0f} when fitted. That {change.words}{cost}."
            )
            advice = (
                f"Raise the quota to about {short(growth * quota.bound, 2)}, or bear the cost. A refit adds no room."
            )
            yield change.finding("volume", True, message, advice=advice, limit=quota.text)


def _unknown_values(window: Window, column: Column) -> Finding | None:
    """The reference cannot tell one rare value from another, but the model can, so they are judged by its decisions."""
    if not isinstance(column, CategoryColumn) or column.deciding < SIZEABLE_SHARE or window.swing(column.name, True):
        return None
    known = known_and_deciding(window.decider, window.rows, column.name).get("known", 0)
    # The model learnt its values from the fitted rows, so it knows up to twice as many of those as of new ones.
    decisions = column.deciding * (1 - known / column.known)
    gap = share_gap(max(known, min(FEWEST_ROWS / len(window.sample), 1)), window.effective_sample, column.known / 2)
    if decisions < SIZEABLE_SHARE or normal_tail(-gap, 1) > min(window.alpha, 0.001):
        return None
    message = (
        f"Column {column.name!r} holds a value that the policy knows in about {known:.0%} of the rows, against "
        f"{column.known:.0%} when fitted. That changes about {percent(decisions)} of the decisions."
    )
    figures: dict[str, Any] = {"decisions": decisions, "effect": decisions, "advice": f"Check its spelling; {_IF_REAL}"}
    return Finding(kind="column", column=column.name, matters=True, message=message, **figures)


def _less_luck(column: Column, bins: Ints, sampled: float) -> Column:
    """With as large a share of rare values as these rows have, as far as the luck of the named ones explains it."""
    if not isinstance(column, CategoryColumn) or not (luck := column.luck(sampled)).any():
        return column
    surplus = np.clip(np.mean(bins == len(column.categories)) - column.shares[-1], 0, luck.sum())
    return column.replace(shares=column.shares + surplus * np.append(-luck / luck.sum(), 1))


def _lead_over_one_column(moves: dict[str, Move], left: dict[str, Move]) -> float:
    """How much better new class shares explain the moves than a fault in one column does, as a chi-squared.

    A shift in the column that tells most looks much like new class shares, but leaves the others where they were.
    """
    if len(moves) < 2:
        return np.inf
    return sum(sorted(move.size for move in moves.values())[:-1]) - sum(move.size for move in left.values())


def _is_new_mixture(window: Window) -> bool:
    estimate = window.estimated_prior
    if not any(map(is_sizeable, estimate, window.decider.class_prior)):
        return False
    if window.labelled.rows and not window.has_selected_labels:
        seen, rows = Weighting.of(window.labelled).prior, window.effective_labels
        # The estimate is far less sure than a count of as many labels.
        estimate_rows = window.effective_sample / 10
        if any(share_chance(seen[j], rows, estimate[j], estimate_rows) < 0.001 for j in range(len(seen))):
            return False
    return misfit(window.decider, window.policy.summary, window.rows, window.sample.posteriors.T, estimate) is None


def _change(window: Window, decider: Decider, rows: Rows) -> _Change:
    """A quota can hide a change in the rule's own choices. So those say whether it matters, but give no figure."""
    change = _between(window, decider, rows, window.chosen, window.choose(decider, rows))
    if not decider.quotas:
        return change
    actual, other = window.ration(window.policy.decider, window.rows), window.ration(decider, rows)
    return replace(_between(window, decider, rows, actual, other), matters=change.matters, effect=change.effect)


def _between(window: Window, decider: Decider, rows: Rows, actual: np.ndarray, other: np.ndarray) -> _Change:
    """The cost is that of the `actual` actions, if `decider` on `rows` is right."""
    costs = risks_of(decider, rows, actual) - risks_of(decider, rows, other)
    # Any change in the forecast moves a number a little, so only the moves that cost something count.
    differs = abs(costs) > _SIZEABLE_COST * window.avoidable if decider.loss.choice else actual != other
    cost, changed, now, then = float(costs.mean()), int(differs.sum()), window.tally(actual), window.tally(other)
    decisions, relative_cost = changed / len(rows), max(cost, 0) / window.avoidable
    is_large = decisions >= SIZEABLE_SHARE or relative_cost >= _SIZEABLE_COST
    words, most = f"changes about {percent(decisions)} of the decisions", int((now - then).argmax())
    if decider.loss.choice is None:
        is_large = is_large or any(map(is_sizeable, now, then))
    if decider.loss.choice is not None and number(now[0]) != number(then[0]):
        words += f" (the mean {decider.loss.choice.name} is {number(now[0])}, not {number(then[0])})"
    elif decider.loss.choice is None and now[most] - then[most] >= decisions / 4 > 0:
        words += f" ({action_words(decider.actions[most])} takes {percent(now[most])}, not {percent(then[most])})"
    return _Change(decisions, cost, decisions + relative_cost, is_large and changed >= _FEWEST_CHANGED, words)


def _column_finding(window: Window, column: Column, bins: Ints, sign: Fault | Move, explained: bool) -> Finding:
    """Only a sign of a fault gets a remedy, however little it changes. Without one, a move that helps is a note."""
    values = window.sample.columns[column.name]
    how, remedy = (sign.how, sign.remedy) if isinstance(sign, Fault) else move_words(column, bins, sign)
    try:
        rows = window.sample.rows(window.decider, {column.name: restored(column, values, bins)})
        change = _change(window, window.policy.decider, rows)
    except InputError:
        # Such as one of several probabilities that must sum to 1.
        message = f"Column {column.name!r} {how}. It cannot be moved back on its own, so see the actions' shares."
        return Finding(kind="column", column=column.name, matters=False, message=message)
    is_slight = moved_share(column, bins) < _SLIGHT_MOVE and change.decisions < SIZEABLE_SHARE
    if remedy and column.shares.max() > _MOSTLY and change.decisions * len(bins) >= _FEWEST_CHANGED:
        # A fault in a column that is mostly one value is weighed among the rows that have another.
        change = replace(
            change, matters=change.matters or change.decisions >= SIZEABLE_SHARE * (1 - column.shares.max())
        )
    matters = change.matters and not explained
    helps = matters and not remedy and (window.has_improved or (is_slight and _lowers_the_loss(window, rows)))
    advice = f"{remedy}; {_IF_REAL}" if remedy else None
    if explained:
        effect, advice = "New class shares explain that", None
    elif helps:
        effect = f"That {change.words} and lowers the loss, so nothing need be done"
    elif change.matters:
        cost = f", and costs about {amount(change.cost, window.unit, 2)} per row if it is a fault"
        effect = f"That {change.words}{cost if change.cost > 0 else ''}"
        advice = advice or f"Find out why {column.name!r} moved; {_IF_REAL}"
    elif change.decisions >= SIZEABLE_SHARE:
        effect = f"That changes under {_FEWEST_CHANGED} decisions here, which is too few to judge by"
    else:
        size = f"only {percent(change.decisions)} of the decisions" if change.decisions else "no action"
        effect = f"That changes {size}{'' if remedy else ', so nothing need be done'}"
    message, matters = f"Column {column.name!r} {how}. {effect}.", matters and not helps
    return change.finding("column", matters, message, advice=advice, column=column.name, helps=helps)


def _lowers_the_loss(window: Window, unmoved: Rows) -> bool:
    return bool(window.outcome(window.rows)[-1] < window.outcome(unmoved)[-1])


def move_words(column: Column, bins: Ints, move: Move) -> tuple[str, str | None]:
    """How it moved; and, if that looks like a fault, how to correct it."""
    if move.missing_chance <= move.chance:
        missing = float(np.mean(bins < 0))
        how = f"is missing in {percent(missing)} of the rows, against {percent(column.missing)} when fitted"
        return how, "Fill it in" if missing > 2 * column.missing else None
    now, usual = np.bincount(bins[bins >= 0], minlength=len(column.shares)), column.shares / column.shares.sum()
    now = now / max(now.sum(), 1)
    if isinstance(column, CategoryColumn):
        most = int((now - usual).argmax())
        shares = f"in {percent(now[most])} of the rows, against {percent(usual[most])} when fitted"
        if most == len(column.categories):
            remedy = "Check its spelling" if now[most] > 2 * usual[most] else None
            return f"holds a rare or unknown value {shares}", remedy
        return f"is {column.categories[most]!r} {shares}", None
    # Another unit, or a default, empties most of the bins. The largest may be a zero, which no unit moves.
    others = np.where(np.arange(len(usual)) == usual.argmax(), 0, usual)
    is_emptied = len(usual) > 3 and others @ (now < _EMPTIED * usual) > 0.45 * others.sum()
    remedy = "Check its unit" if is_emptied else None
    edges, above, above_then = column.edges, 1 - np.cumsum(now)[:-1], 1 - np.cumsum(usual)[:-1]
    if max(abs(move.spread), abs(move.level)) < 2 and 0 < (most := int(abs(now - usual).argmax())) < len(edges):
        where = f"over {short(edges[most - 1])} and at most {short(edges[most])}"
        return f"is {where} in {percent(now[most])} of the rows, against {percent(usual[most])} when fitted", remedy
    if abs(move.spread) > abs(move.level) and len(edges) > 2 and usual.max() < 0.5:
        outer = f"{percent(now[0] + now[-1])} of its values are outside {short(edges[0])} to {short(edges[-1])}"
        how = f"is {'more' if move.spread > 0 else 'less'} spread out"
        return f"{how}: {outer}, against {percent(usual[0] + usual[-1])} when fitted", remedy
    most = int(np.abs(above - above_then).argmax())
    shares = f"{percent(above[most])} of its values are above {short(edges[most])}, against {percent(above_then[most])}"
    return f"has {'risen' if above[most] > above_then[most] else 'fallen'}: {shares} when fitted", remedy


def _prior_finding(window: Window, is_clear: bool) -> Finding:
    policy, estimate, prior = window.policy, window.estimated_prior, window.decider.class_prior
    most = int((estimate - prior).argmax())
    message = (
        f"The class shares seem to have changed: {str(policy.classes[most])!r} is about {percent(estimate[most])} of "
        f"the rows, and the policy expects {percent(prior[most])}."
    )
    if not is_clear:
        advice = "A fault in one column would look the same, so get some labels before changing the prior"
        return Finding(kind="prior", matters=False, message=f"{message} {advice}.")
    if window.decider.evidence.kind == "learnt-tests":
        return Finding(kind="prior", matters=False, message=f"{message} Refit with {option('prior')} to adapt to them.")
    if not policy.summary.is_plain:
        advice = "A new prior would leave this policy's actions as they are"
        if not window.decider.keeps_actions:
            advice = "A new prior could break this policy's limits; refit to adapt it"
        return Finding(kind="prior", matters=False, message=f"{message} {advice}.")
    with held_warnings():
        change = _change(window, policy.with_prior(named(policy.classes, estimate)).decider, window.rows)
    matters = change.matters and change.cost >= _WORTH_A_NEW_PRIOR * window.avoidable
    if matters:
        shares = {label: float(f"{share:.3g}") for label, share in zip(policy.classes, estimate, strict=True)}
        del shares[policy.classes[int(estimate.argmax())]]
        pairs = listed([f"{label}={share:g}" for label, share in shares.items()])
        remedy = option("with_prior", shares) if len(shares) <= 4 else f"{option('with_prior')} for {pairs}"
        message += (
            f" Keeping the old prior {change.words}, and costs about {amount(change.cost, window.unit, 2)} per row."
        )
        advice = f"Apply the new prior with {remedy}."
    else:
        advice = "A new prior would hardly lower the loss."
    return change.finding("prior", matters, message, advice=advice)
