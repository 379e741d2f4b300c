"""A rule that differs from group to group, in words."""

from itertools import product
from math import prod

import numpy as np

from minrisk.decision.decider import Decider
from minrisk.explain.rule_text import with_rule_described
from minrisk.summary.record import Summary

_MOST_LISTED = 12


def with_groups_described(summary: Summary, decider: Decider) -> Summary:
    """Groups that have the same rule share a line."""
    if (grouping := decider.grouping) is None:
        return with_rule_described(summary, decider)
    columns, seen = " and ".join(grouping.values), [grouping.seen(column) for column in grouping.values]
    note = (
        f"A limit per group makes the rule read {columns}, and treat rows differently by it. The law forbids that "
        "in some uses, such as lending by sex or race."
    )
    summary = summary if note in summary.notes else summary.with_notes(note)
    if len(decider.classes) > 2 or decider.loss.columns or prod(map(len, seen)) > _MOST_LISTED:
        read = " and ".join(decider.table_columns)
        return summary.replace(
            rule=(f"take the action of least expected loss, adjusted to keep the limits, given the row's {read}",)
        )
    places: dict[str, list[str]] = {}
    for groups in product(*seen):
        words = ", ".join(with_rule_described(summary, decider.within(np.array(groups))).rule)
        places.setdefault(words, []).append(" and ".join(str(grouping.names[group][1]) for group in groups))
    verb = "is" if len(seen) == 1 else "are"
    return summary.replace(
        rule=tuple(f"where {columns} {verb} {' or '.join(where)}: {words}" for words, where in places.items())
    )
