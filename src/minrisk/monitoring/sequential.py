"""What has become of a policy's tests: their results among the rows that ordered them, their uses and their cost."""

from collections.abc import Iterator

import numpy as np

from minrisk.assess.decided_batch import DecidedBatch
from minrisk.assess.limit_checks import mean_of
from minrisk.assess.row_outcomes import LACKED, SPENDING, USES
from minrisk.data.cases import Cases, group_size
from minrisk.monitoring.causes import move_words
from minrisk.monitoring.chance import column_move, moved_share
from minrisk.monitoring.record import Finding
from minrisk.monitoring.window import SIZEABLE_SHARE, Window, is_sizeable
from minrisk.stats.shares import share_chance
from minrisk.summary.text.phrases import amount, percent, short

_SIZEABLE_MOVE, _SIZEABLE_RISE = 0.1, 0.1
"""The share of a test's results that would have to change bins; and a share of the spending."""


def findings_of_tests(window: Window) -> Iterator[Finding]:
    if not window.decider.tests:
        return
    yield from _results(window)
    yield from _uses(window)
    if (lacking := window.every_row.mean(LACKED)) >= SIZEABLE_SHARE:
        message = f"In {percent(lacking)} of the rows, the policy orders a test whose result is not there."
        advice = "Log every result, or true in a column TEST_done where there was none; leave out unfinished rows."
        yield Finding(kind="results", matters=True, effect=1 + lacking, message=message, advice=advice)


def _results(window: Window) -> Iterator[Finding]:
    decider, groups = window.decider, window.sample.groups
    fitted = window.reference.ordered
    batch = DecidedBatch.of(decider, Cases(window.rows, len(decider.classes)))
    alpha = window.alpha / max(sum(len(one.columns) + 1 for one in fitted.values()), 1)
    # A quota picks its rows by the day's other rows, so they are not those that the rule alone would pick.
    can_matter = not window.policy.decider.quotas
    for test, name in enumerate(decider.tests):
        if name not in fitted or not len(index := batch.ordering(test)):
            continue
        usual, rows, size = fitted[name], window.rows.take(index), group_size(None if groups is None else groups[index])
        among, share = f"Among the rows that ordered {name}", len(index) / len(window.rows)
        advice = f"Check whether the test {name} has changed; if the change will last, refit on rows with every result."
        for column in (one for one in usual.columns if one.name not in window.ignore):
            bins, swing = column.bins(rows), window.swing(column.name, is_column=True)
            if (move := column_move(column, bins, np.ones(len(bins)), usual.sampled, size, swing)).chance < alpha:
                moved = moved_share(column, bins)
                how, remedy = move_words(column, bins, move)
                message = f"{among}, column {column.name!r} {how}."
                matters = can_matter and moved >= _SIZEABLE_MOVE
                yield Finding(
                    kind="column",
                    test=name,
                    column=column.name,
                    matters=matters,
                    # A faulty result sends rows on to other tests, so it ranks above the results that those lack.
                    effect=moved * share + (2 if remedy and matters else 0),
                    message=message,
                    advice=f"{remedy}. {advice}" if remedy else advice,
                )
        # A worse model may be just as sure of itself. It still agrees less often with the others.
        agreeing, then = float(batch.take(index).agrees(test).mean()), usual.agreement or 0.0
        is_ignored = any(column.name in window.ignore for column in usual.columns)
        if (
            agreeing < then
            and not is_ignored
            and share_chance(agreeing, len(index) / size, then, usual.sampled) < alpha
        ):
            message = (
                f"{among}, it points to the same class as the other evidence in {percent(agreeing)}, against "
                f"{percent(then)} when fitted."
            )
            matters = can_matter and then - agreeing >= _SIZEABLE_MOVE / 2
            yield Finding(
                kind="results",
                test=name,
                matters=matters,
                effect=(then - agreeing) * share,
                message=message,
                advice=advice,
            )


def _uses(window: Window) -> Iterator[Finding]:
    summary = window.policy.summary
    if summary.tests_used is None or summary.test_cost is None:
        return
    usual = {USES.format(test): uses for test, uses in enumerate(summary.tests_used.values())}
    for (moment, then), test in zip(
        [*usual.items(), (SPENDING, summary.test_cost)], [*summary.tests, None], strict=True
    ):
        now = mean_of(window.every_row, moment, np.ones(1), window.effective_rows)
        unit, leeway = max(now.unit, then), window.swing("tests") * (then * max(now.unit - then, 0)) ** 0.5
        allowed = min(max(now.value, then - leeway), then + leeway)
        chance = share_chance(min(now.value / unit, 1), now.effective_rows, allowed / unit, window.fitted_rows)
        if chance >= window.alpha / (len(usual) + 1):
            continue
        if test is not None and is_sizeable(now.value, allowed):
            message = (
                f"The test {test} is used {short(now.value, 3)} times per row, against {short(then, 3)} when fitted."
            )
            # An ignored column may explain it. The spending is judged all the same.
            matters = not (window.ignore or window.has_improved)
            yield Finding(kind="uses", test=test, matters=matters, effect=abs(now.value - then) / unit, message=message)
        elif test is None and (rise := now.value - then) > 0 and now.value > (1 + _SIZEABLE_RISE) * allowed:
            spent, before = (amount(value, window.unit) for value in (now.value, then))
            message = f"The tests cost {spent} per row, against {before} when fitted."
            yield Finding(kind="spending", matters=True, cost=rise, effect=rise / window.avoidable, message=message)
