"""Tests that were learnt from rows, in words: who gets which first, and what each result leads to."""

from itertools import pairwise

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.decision.decider import Decider
from minrisk.decision.sequential.lookahead import Standing
from minrisk.evidence.sequential.learnt import LearntTests
from minrisk.explain.amounts import Amounts, row_of
from minrisk.explain.wording import Wording
from minrisk.summary.text.sequential import price_line
from minrisk.theory.loss_values import LossValues
from minrisk.theory.next_step import STOP, stages_of

_MOST_STAGES = 8
_STEP = 0.001


def protocol_lines(
    decider: Decider, amounts: Amounts, place: dict[str, str], ending: tuple[str, ...], wording: Wording
) -> tuple[str, ...]:
    """`decider` has the loss at the `amounts`, which `place` puts in words. `ending` is the rule for the actions."""
    evidence, row = decider.evidence, row_of(amounts)
    assert isinstance(evidence, LearntTests)
    prices, is_two = LossValues(evidence.prices(row).by_row[:, :, 0]), len(decider.classes) == 2
    top = "the likeliest class's chance" if wording.for_owner else "the top class's probability"
    belief = wording.chance(decider.classes[1]) if is_two else top
    stages, lines = [tuple[int, ...]()], list[str]()
    for done in stages:
        if len(lines) == _MOST_STAGES:
            lines.append("further tests follow in the same way")
            break
        chances, posteriors = _beliefs(decider)
        if not done and not evidence.free_columns:
            chances, posteriors = chances[:1], decider.belief.posterior_of(row)
        bands = _bands(chances, _ordered(decider, done, posteriors, prices), belief, wording)
        if bands:
            opening = f"after {' and '.join(decider.tests[test] for test in done)}" if done else "first"
            orders = [f"order {decider.tests[test]}{where}" for test, where in bands.items()]
            lines.append(f"{opening}: {'; '.join(orders)}")
        stages += [then for test in bands if (then := tuple(sorted([*done, test]))) not in stages]
    opening = "when no test is due" if lines else "order no test"
    lines += [f"{opening}: {'; '.join(ending)}", price_line(decider.tests, [test.cost for test in evidence.tests])]
    typical = [f"{name} is {value}" for name, value in place.items()]
    if not is_two:
        typical.append(f"the top class is {decider.classes[_swept_class(decider)]}")
    if typical:
        lines.append(f"the tests' cut-offs are for a typical row, where {' and '.join(typical)}")
    return tuple(lines)


def _swept_class(decider: Decider) -> int:
    """The second of two, or else the commonest."""
    return 1 if len(decider.class_prior) == 2 else int(decider.class_prior.argmax())


def _beliefs(decider: Decider) -> tuple[Floats, Floats]:
    """From doubt to certainty of one class. The others share the rest."""
    count = len(decider.classes)
    chances = np.arange(_STEP / 2, 1, _STEP)
    chances = chances if count == 2 else chances[chances > 1 / count]
    posteriors = np.tile((1 - chances[:, None]) / (count - 1), count)
    posteriors[:, _swept_class(decider)] = chances
    return chances, posteriors


def _ordered(decider: Decider, done: tuple[int, ...], posteriors: Floats, prices: LossValues) -> Ints:
    rule, lookahead = decider.rule.table_rule(), decider.lookahead
    assert lookahead is not None
    seen = np.tile(np.isin(range(len(decider.tests)), done), (len(posteriors), 1)).astype(np.intp)
    regrets = rule.regrets(decider.loss.fixed_values)
    prices = lookahead.prices(0, prices, rule.weight)
    standing = Standing(seen, stages_of(np.where(seen, 0.0, 1.0), np.inf), posteriors, posteriors, regrets, prices)
    return decider.planners[0].ordered(standing)


def _bands(chances: Floats, ordered: Ints, belief: str, wording: Wording) -> dict[int, str]:
    """The clause that says when each test is ordered; empty if that is always."""
    starts, bands = np.flatnonzero(np.diff(ordered)) + 1, dict[int, str]()
    edges = ["", *(wording.cut(f"{chance - _STEP / 2:.3g}") for chance in chances[starts]), ""]
    for test, (low, high) in zip(ordered[np.r_[0, starts]].tolist(), pairwise(edges), strict=True):
        where = f"between {low} and {high}" if low and high else f"over {low}" if low else f"below {high}"
        bands[test] = f"{bands[test]} or {where}" if test in bands else f" when {belief} is {where}"
    return {test: clause if len(starts) else "" for test, clause in bands.items() if test != STOP}
