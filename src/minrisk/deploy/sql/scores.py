"""Columns that another model has filled, checked as `ScoreColumns` checks them."""

from math import inf, nextafter

from minrisk.deploy.sql.columns import number
from minrisk.deploy.sql.expression import Value, case, greatest, is_finite, is_number, safe_log, total
from minrisk.deploy.sql.posteriors import two_class_scores
from minrisk.deploy.sql.steps import Steps
from minrisk.evidence.scores import ScoreColumns
from minrisk.theory.posterior import ROUNDING

_ALLOWANCE = ROUNDING + 1e-12


def lone_range(evidence: ScoreColumns) -> tuple[float, float]:
    """The values that a lone column may hold."""
    if evidence.scale != "proba":
        return -inf, inf
    high = 1 + _ALLOWANCE
    return 0.0, high if high - 1 <= _ALLOWANCE else nextafter(high, 0)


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
