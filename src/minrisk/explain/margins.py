"""The margin between a row's action and the next best, as a starting point plus one contribution per feature.

margin = Σ_j (W[next best, j] − W[action, j]) P(j|x). It is linear in the posteriors, so their contributions carry over.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.basics.parallel import block_rows, map_blocks
from minrisk.data.draws import second_draws
from minrisk.data.rows import Rows
from minrisk.decision.batches import incomplete
from minrisk.decision.decider import Decider
from minrisk.decision.forecast_belief import ForecastBelief
from minrisk.decision.scored import Scored
from minrisk.evidence.contributions import Contributions
from minrisk.evidence.scores import ScoreColumns
from minrisk.explain.forecast_parts import forecast_parts
from minrisk.theory.loss_values import LossValues

SETTLED = {
    "loss": "The loss's own columns settled it: at the average loss, these posteriors would give another action.",
    "lot": "A random draw settled it: another draw could give another action.",
    "split": "x itself settled it: the best rule without lots does not go by the posteriors here.",
    "leaf": "The short rule settled it: all the rows of a leaf take one action, whatever their own amount or group.",
    "doubt": "Doubt settled it: the features pull hard in opposite directions, and no class is sure enough.",
    "support": "The log settled it: it hardly tried, on such rows, the action that the model would prefer.",
    "capacity": "A hard capacity or a quota settled it: the rule alone would give another action.",
    "novelty": "Novelty settled it: the row is too unlikely under every class.",
    "explore": "Exploring settled it: the row was drawn to try another action than the rule's own.",
    "missing": "A missing value settled it: the row takes the action for incomplete rows.",
    "pending": "Nothing has settled it yet: the row's next step is this test.",
}
"""What settled an action, if the features alone did not. A later cause overrides an earlier one."""
CAUSES = (None, *SETTLED)


class Margins(NamedTuple):
    """Arrays with an entry for each row. An incomplete row has NaN, and a `runner_up` of −1."""

    runner_up: Ints
    margin: Floats
    start: Floats
    contributions: Floats
    """n × features."""
    cause: Ints
    """Positions in `CAUSES`."""


def features_of(decider: Decider) -> list[tuple[str, ...]]:
    """The columns behind each contribution: one each, unless the evidence cannot tell them apart. Then the tests."""
    columns = decider.evidence.columns
    apart = decider.evidence.origin is not None or _has_column_per_class(decider)
    free = [(name,) for name in columns] if apart or not columns else [columns]
    return [*free, *((test,) for test in decider.tests)]


def origin_of(decider: Decider) -> str:
    if decider.forecast is not None:
        return decider.evidence.origin or ("a tie between the actions" if decider.loss.choice is None else "0")
    return decider.evidence.origin or ("equal chances for the classes" if decider.prior is None else "the prior")


def margins(decider: Decider, rows: Rows, taken: Ints, draws: Floats, typical: LossValues | None = None) -> Margins:
    """`taken` are the actions really taken. `draws` select each row's part of the rule. `typical` is the mean loss."""
    n, width = len(rows), len(features_of(decider))
    missing = np.full(n, CAUSES.index("missing"))
    if decider.short_rule is not None:
        # It needs no column of the loss to decide a row.
        missing[taken == decider.short_rule.choose(rows)] = CAUSES.index("leaf")
    result = Margins(np.full(n, -1), np.full(n, np.nan), np.full(n, np.nan), np.full((n, width), np.nan), missing)

    def fill(start: int, stop: int) -> None:
        block = rows.block(start, stop)
        is_pending = taken[start:stop] >= len(decider.actions)
        result.cause[start:stop][is_pending] = CAUSES.index("pending")
        whole = ~incomplete(decider, block) & ~is_pending
        parts = decider.rule.part_for(draws[start:stop])
        for part in np.unique(parts[whole]).tolist():
            chosen = whole & (parts == part)
            found = _under_one_part(decider, part, block.where(chosen), taken[start:stop][chosen], typical)
            for array, values in zip(result, found, strict=True):
                array[start:stop][chosen] = values
        if decider.explore:
            is_explored = whole & (second_draws(draws[start:stop]) < decider.explore)
            result.cause[start:stop][is_explored] = CAUSES.index("explore")

    if n:
        map_blocks(fill, n, min(block_rows(width * max(len(decider.classes), 1)), decider.block_size))
    return result


def _under_one_part(decider: Decider, part: int, rows: Rows, taken: Ints, typical: LossValues | None) -> Margins:
    if decider.forecast is not None:
        return _under_a_forecast(decider, decider.forecast, part, rows, taken)
    cases = decider.scored(rows)
    posterior, each = decider.belief.posterior(cases.raw), np.arange(len(rows))
    # Regrets keep a small margin from being rounded away beside a large common loss.
    table = decider.belief.table(decider.rule.parts[part], cases.losses).regret()
    others = table.conditional_risk(posterior)
    others[each, taken] = np.inf
    runner_up = others.argmin(axis=1)
    gain = table.of_actions(runner_up) - table.of_actions(taken)
    split = _split_posterior(decider, cases, posterior)
    margin, start = np.einsum("nc,cn->n", posterior, gain), split.start @ gain
    contributions = np.einsum("dcn,cn->nd", split.parts, gain)
    if contributions.size:
        # A far outlier or a nearly singular covariance leaves rounding error, which the largest contribution takes.
        rest = margin - start - contributions.sum(axis=1)
        matters = np.abs(rest) > 1e-13 * np.abs(gain).max(axis=0)
        contributions[each, np.abs(contributions).argmax(axis=1)] += np.where(matters, rest, 0.0)
    cause = _causes(decider, part, cases, taken, typical)
    # A row may be set aside because its features all but cancel. A size beyond what is at stake then means nothing.
    is_set_aside = cases.losses.regret().of_actions(taken).min(axis=0) > 0
    cancels = np.abs(contributions).max(axis=1, initial=0) > np.ptp(gain, axis=0) * (1 + 1e-9)
    cause = np.maximum(cause, CAUSES.index("doubt") * (is_set_aside & cancels))
    return Margins(runner_up, margin, start, contributions, cause)


def _under_a_forecast(decider: Decider, forecast: ForecastBelief, part: int, rows: Rows, taken: Ints) -> Margins:
    """A numeric action has no next best. The amount itself is then split, in place of a margin."""
    cases, rule, each = decider.at_amounts(decider.scored(rows)), decider.rule.table_rule(part), np.arange(len(rows))
    cause, signs = np.zeros(len(rows), np.intp), np.ones((1, len(rows)))
    if cases.losses.amounts is not None:
        runner_up, margin = np.full(len(rows), -1), cases.losses.amounts[0]
    else:
        risks = decider.belief.table(rule, replace(cases.losses, barred=None)).array[:, 0]
        signs = -1.0 * (np.arange(len(risks))[:, None] == taken)
        others = np.where(signs < 0, np.inf, risks)
        allowed = others if cases.losses.barred is None else np.where(cases.losses.barred, np.inf, others)
        runner_up = np.where(np.isfinite(allowed).any(axis=0), allowed.argmin(axis=0), others.argmin(axis=0))
        signs[runner_up, each] = 1.0
        margin = (signs * risks).sum(axis=0)
        is_overruled = (margin < 0) & (decider.short_rule is None)
        cause = np.maximum(_causes(decider, part, cases, taken, None), CAUSES.index("support") * is_overruled)
    if decider.evidence.origin is None:
        contributions = margin[:, None][:, : len(features_of(decider))]
    else:
        contributions = (forecast_parts(decider, forecast, rule, rows) * signs).sum(axis=1).T
    return Margins(runner_up, margin, margin - contributions.sum(axis=1), contributions, cause)


def _split_posterior(decider: Decider, cases: Scored, posterior: Floats) -> Contributions:
    if decider.evidence.origin is not None:
        scores = decider.evidence.contributions(cases.rows).calibrated(decider.belief.calibration)
        return Contributions(scores.start + decider.belief.shift, scores.parts).posterior()
    c = len(decider.classes)
    prior = np.full(c, 1 / c) if decider.prior is None else decider.prior
    if decider.tests:
        # Each test is credited with what it adds to the free columns and to the tests that are listed before it.
        uses, order = decider.sequential.uses(cases.rows), np.arange(len(decider.tests))
        stages = [decider.belief.posterior(cases.after(uses * (order < count)).raw).T for count in order]
        stages[: not decider.evidence.columns] = []
        return Contributions(prior, np.diff([np.outer(prior, np.ones(len(cases))), *stages, posterior.T], axis=0))
    moves = (posterior - prior).T
    if _has_column_per_class(decider):
        return Contributions(prior, np.eye(c)[:, :, None] * moves)
    return Contributions(prior, moves[None][: len(features_of(decider))])


def _has_column_per_class(decider: Decider) -> bool:
    return isinstance(decider.evidence, ScoreColumns) and decider.evidence.columns == decider.evidence.names


def _causes(decider: Decider, part: int, cases: Scored, taken: Ints, typical: LossValues | None) -> Ints:
    raw, losses, cause = cases.raw, cases.losses, np.zeros(len(cases), np.intp)
    if decider.short_rule is not None:
        return np.where(taken == decider.choose_by(part, raw, losses), cause, CAUSES.index("leaf"))
    by_part = np.array([decider.next_steps(one, cases) for one in range(len(decider.rule.parts))])
    own = by_part[part]
    if decider.loss.columns and typical is not None:
        cause[decider.choose_by(part, raw, replace(typical, groups=losses.groups)) != own] = CAUSES.index("loss")
    elif decider.loss.columns and decider.forecast is None:
        # With no mean loss to compare with, only this much is sure: the action is the best under every class.
        regrets = decider.belief.table(decider.rule.parts[part], losses).regret().of_actions(taken)
        cause[regrets.max(axis=0) == 0] = CAUSES.index("loss")
    cause[(by_part != own).any(axis=0)] = CAUSES.index("lot")
    cause[decider.split_by_x(np.full(len(cases), -1), cases.rows) >= 0] = CAUSES.index("split")
    cause[taken != own] = CAUSES.index("capacity")
    if (forced := decider.belief.forced(cases)) is not None:
        cause[forced >= 0] = CAUSES.index("novelty")
    return cause
