"""A row's forecast of a number in SQL: `Forecaster.predict`, one value at a time and only where it is needed."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.basics.errors import InputError
from minrisk.basics.messages import option
from minrisk.deploy.sql.columns import number
from minrisk.deploy.sql.evidence import log_scores
from minrisk.deploy.sql.expression import Operand, Value, call, case, greatest, is_finite, least, total
from minrisk.deploy.sql.posteriors import segments
from minrisk.deploy.sql.steps import Steps
from minrisk.evidence.base import Evidence
from minrisk.evidence.numbers.given import ForecastColumns
from minrisk.evidence.numbers.learnt import SPREADS, Blend, LearntForecast
from minrisk.evidence.numbers.levels import CHANCES
from minrisk.evidence.numbers.shape import Shape, Support


class SqlPredictive(NamedTuple):
    value: Callable[[int], Value]
    """By its position, ascending."""
    chances: Floats

    def mean_of(self, steps: Steps, result: Callable[[Value], Operand] = lambda value: value) -> Value:
        terms = (
            steps.arithmetic("*", result(self.value(at)), chance) for at, chance in enumerate(self.chances.tolist())
        )
        return steps.name("mean", total(terms))


def distribution(steps: Steps, evidence: Evidence) -> SqlPredictive:
    if isinstance(evidence, LearntForecast):
        spread = clipped(steps, _blend(steps, evidence.spread), *SPREADS) if evidence.spread.members else None
        return _shaped(steps, evidence.shape, _blend(steps, evidence.centre), spread)
    if not isinstance(evidence, ForecastColumns):
        raise InputError(
            f"A rule from {evidence.title} cannot be exported to SQL. Write the rule that its summary states, or use "
            f"{option('decide')}."
        )
    given = _given(steps, evidence)
    if evidence.shape is None:
        return SqlPredictive(lambda at: _imposed(steps, evidence.support, given.value(at)), given.chances)
    mean, spread = given.mean_of(steps), None
    if evidence.usual_deviation:
        deviation = given.mean_of(steps, lambda value: abs(value - mean))
        spread = steps.name("spread", evidence.spreads(deviation))  # type: ignore[arg-type]
    return _shaped(steps, evidence.shape, mean, spread)


def clipped(steps: Steps, x: Value, low: float | None, high: float | None) -> Value:
    x = x if low is None or low == -np.inf else greatest(x, low)
    return steps.name("within", x if high is None or high == np.inf else least(x, high))


def _blend(steps: Steps, blend: Blend) -> Value:
    parts = zip(blend.weights.tolist(), blend.members, strict=True)
    return steps.name("blend", total([blend.constant, *(w * log_scores(steps, one.function)[0] for w, one in parts)]))


def _given(steps: Steps, evidence: ForecastColumns) -> SqlPredictive:
    inputs = [steps.name("input", number(steps, column)) for column in evidence.names]
    steps.requirements += map(is_finite, inputs)
    ranks = [
        steps.name(
            "rank",
            total(case((y <= x if j < i else y < x, 1.0), otherwise=0.0) for j, y in enumerate(inputs) if j != i),
        )
        for i, x in enumerate(inputs)
    ]
    ordered = [
        steps.name("sorted", case(*((rank.equals(at), x) for rank, x in zip(ranks, inputs, strict=True))))
        for at in range(len(inputs))
    ]
    if evidence.levels is None:
        return SqlPredictive(ordered.__getitem__, np.full(len(ordered), 1 / len(ordered)))
    weights, chances = evidence.filling

    def filled(at: int) -> Value:
        first = ordered[0]
        x = steps.name(
            "value", total([first, *(w * (y - first) for w, y in zip(weights[at].tolist(), ordered, strict=True) if w)])
        )
        return (
            steps.name("value", case((first < 0, x), otherwise=greatest(x, 0.0))) if evidence.tails_stop_at_zero else x
        )

    return SqlPredictive(cache(filled), chances[:, 0])


def _shaped(steps: Steps, shape: Shape, centre: Value, spread: Value | None) -> SqlPredictive:
    inside, low = clipped(steps, centre, shape.knots[0], shape.knots[-1]), shape.support.low

    def along(heights: Floats) -> Value:
        return steps.name("level", case(*segments(steps, inside, shape.knots, heights), otherwise=heights[-1]))

    def value(at: int) -> Value:
        usual = x = along(shape.quantiles[at])
        shift = shape.slope * (centre - inside)
        if spread is not None and shape.takes_spreads:
            x, shift = usual * spread, shift + (1 - spread) * along(shape.middles)
        x = x + steps.name("shift", shift)
        return _imposed(steps, shape.support, x if low is None else case((usual <= low, low), otherwise=x))

    return SqlPredictive(cache(value), CHANCES)


def _imposed(steps: Steps, support: Support, x: Value) -> Value:
    x = clipped(steps, x, support.low, support.high)
    if not support.whole:
        return x
    up = call("floor", x + 0.5)
    # A half goes to the even neighbour.
    return steps.name("whole", case(((up - x).equals(0.5), call("floor", up * 0.5) * 2), otherwise=up))
