"""Columns that another model has filled, checked as their evidence checks them."""

from math import inf, nextafter

from minrisk.deploy.sql.categories import category
from minrisk.deploy.sql.columns import number
from minrisk.deploy.sql.expression import (
    Value,
    bounded_exp,
    case,
    greatest,
    is_finite,
    is_number,
    label,
    least,
    ln,
    safe_log,
    total,
)
from minrisk.deploy.sql.posteriors import two_class_scores
from minrisk.deploy.sql.steps import Steps
from minrisk.evidence.scores import LEAST_DOUBT, AnswerColumns, ScoreColumns
from minrisk.theory.posterior import ROUNDING

_ALLOWANCE = ROUNDING + 1e-12


def lone_range(evidence: ScoreColumns) -> tuple[float, float]:
    """The values that a lone column may hold."""
    if evidence.scale != "proba":
        return -inf, inf
    high = 1 + _ALLOWANCE
    return 0.0, high if high - 1 <= _ALLOWANCE else nextafter(high, 0)


def read_answer(steps: Steps, evidence: AnswerColumns) -> list[Value]:
    """The log scores, before the offset. An answer that is no class says nothing, and need not say how sure it is."""
    count, given = evidence.class_count, steps.name("input", number(steps, evidence.sureness))
    answer = category(steps, evidence.answer, evidence.classes, pooled=True)
    is_usable = given.between(-inf, ROUNDING) if evidence.is_log else given.between(0, 1 + ROUNDING)
    is_blank = ~answer.between(1, count) & (given.is_null() | ~is_number(given))
    steps.requirements.append(is_usable | is_blank)
    stated = case((is_usable, bounded_exp(given) if evidence.is_log else given), otherwise=0.5)
    chance = steps.name("chance", least(greatest(stated, LEAST_DOUBT), 1 - LEAST_DOUBT))
    own, other = steps.name("score", ln(chance)), steps.name("score", ln((1 - chance) / (count - 1)))
    return [steps.name("score", case((answer.equals(label(j + 1)), own), otherwise=other)) for j in range(count)]


def read_scores(steps: Steps, evidence: ScoreColumns) -> list[Value]:
    """The log scores, before the offset."""
    values = [steps.name("input", number(steps, column)) for column in evidence.columns]
    if len(values) == 1:
        steps.requirements.append(values[0].between(*lone_range(evidence)))
        scores_first_class = evidence.names[0] is not None
        if evidence.scale != "proba":
            return two_class_scores(steps, -values[0] if scores_first_class else values[0])
        values.insert(1 if scores_first_class else 0, steps.name("rest", 1 - values[0]))
    elif evidence.scale == "proba":
        # NULL in place of a wild value spoils the sum, and cannot overflow it.
        mass = steps.name("mass", total(case((value.between(0, 2), value)) for value in values))
        steps.requirements.append(abs(mass - 1) <= _ALLOWANCE)
    else:
        steps.requirements += [*map(is_number, values), is_finite(steps.name("top", greatest(*values)))]
        return values
    return [steps.name("score", safe_log(value)) for value in values]
