"""Any rule in words. One that differs from group to group, or with a row's amounts, is given for each."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, product

import numpy as np

from minrisk.basics.errors import InputError
from minrisk.decision.decider import Decider
from minrisk.evidence.sequential.learnt import LearntTests
from minrisk.explain.amounts import Amounts, with_fixed_loss
from minrisk.explain.forecast_text import forecast_lines
from minrisk.explain.leaf_text import leaf_lines
from minrisk.explain.rule_text import amount_cancels, describe, with_thresholds
from minrisk.explain.sequential.protocol import protocol_lines
from minrisk.explain.wording import NOTATION, Wording
from minrisk.summary.record import Summary
from minrisk.summary.text.phrases import short

_MOST_LISTED = 12


def with_rule_described(summary: Summary, decider: Decider) -> Summary:
    grouping, short_rule = decider.grouping, decider.short_rule
    if grouping is not None and (short_rule is None or set(grouping.values) & set(short_rule.columns)):
        summary = summary.with_notes(
            f"A limit per group makes the rule read {' and '.join(grouping.values)}, and treat rows differently by it. "
            "The law forbids that in some uses, such as lending by sex or race."
        )
    if short_rule is not None:
        lines = leaf_lines(short_rule.root, short_rule.features, short_rule.actions.tolist(), decider.actions)
        return summary.replace(rule=lines, outline=lines, outline_agreement=1.0)
    if decider.forecast is not None:
        return summary.replace(rule=forecast_lines(decider, decider.forecast, summary.target))
    summary = summary.replace(rule=lines_on_posteriors(summary, decider, NOTATION))
    return with_thresholds(summary, decider) if _is_alike(decider) and not decider.tests else summary


def _is_alike(decider: Decider) -> bool:
    """Whether every row has the same cut-offs."""
    return decider.grouping is None and (not decider.loss.columns or amount_cancels(decider))


def lines_on_posteriors(summary: Summary, decider: Decider, wording: Wording) -> tuple[str, ...]:
    lines = describe(decider, wording) if _is_alike(decider) else _by_place(summary, decider, wording)
    if isinstance(decider.evidence, LearntTests):
        typical = summary.amounts[len(summary.amounts) // 2 :][:1]
        for place, fixed in islice(_places(decider, typical), 1):
            return protocol_lines(fixed, typical[0] if typical else {}, place, lines, wording)
    return lines


def _by_place(summary: Summary, decider: Decider, wording: Wording) -> tuple[str, ...]:
    """Groups that have the same rule share a line."""
    if decider.only_action is not None:
        return (f"always {decider.actions[decider.only_action]}",)
    amounts = summary.amounts if decider.loss.columns else ()
    places = list(islice(_places(decider, amounts), _MOST_LISTED + 1))
    lines: dict[str, list[dict[str, str]]] = {}
    for place, fixed in places[:_MOST_LISTED]:
        lines.setdefault(", ".join(describe(fixed, wording)), []).append(place)
    rule = [f"where {_either(where)}: {words}" for words, where in lines.items()]
    if decider.loss.columns or len(places) > _MOST_LISTED:
        others = "other values of" if rule else "the values of"
        rule.append(f"{others} {' and '.join(decider.table_columns)} have cut-offs of their own")
    return tuple(rule)


def _places(decider: Decider, amounts: tuple[Amounts, ...]) -> Iterator[tuple[dict[str, str], Decider]]:
    """Each group at each of the amounts: the columns' values in words, and a decider with one table for such rows."""
    grouping = decider.grouping
    seen = [] if grouping is None else [grouping.seen(column) for column in grouping.values]
    for groups, own in ((groups, own) for groups in product(*seen) for own in amounts or [{}]):
        place = {} if grouping is None else {grouping.names[g][0]: str(grouping.names[g][1]) for g in groups}
        fixed = decider.within(np.array(groups)) if groups else decider
        # A formula may have no value at a round amount, and a policy of an earlier release knows no amounts.
        with suppress(InputError):
            yield place | {name: short(value, 4) for name, value in own.items()}, with_fixed_loss(fixed, own)


def _either(places: list[dict[str, str]]) -> str:
    [first, *others] = places[0]
    if not others:
        return f"{first} is {' or '.join(place[first] for place in places)}"
    return ", or ".join(" and ".join(f"{name} is {value}" for name, value in place.items()) for place in places)
