"""A rule under a forecast in SQL, where it has a closed form."""

import numpy as np

from minrisk.basics.errors import InputError
from minrisk.basics.messages import option
from minrisk.decision.decider import Decider
from minrisk.deploy.sql.evidence import log_scores, refusal
from minrisk.deploy.sql.expression import Operand, Value, as_value, bounded_exp, call, case, total
from minrisk.deploy.sql.formulas import formula_value
from minrisk.deploy.sql.losses import extra_losses, loss_cells, require_inputs
from minrisk.deploy.sql.posteriors import calibrated, log_posteriors
from minrisk.deploy.sql.predictive import SqlPredictive, clipped, distribution
from minrisk.deploy.sql.steps import Steps
from minrisk.evidence.effects.model import Effects, LearntEffects, Region, ScoredEffects
from minrisk.theory.amounts_form import ClosedForm, closed_form
from minrisk.theory.amounts_search import bounds
from minrisk.theory.choice import Choice
from minrisk.theory.formula import Formula, Operation, formula_columns

_BARRED = 1e150
_ROUNDING = 1e-12


def forecast_risks(steps: Steps, decider: Decider) -> list[Value]:
    """Each named action's expected loss, as the rule adjusts it."""
    rule, evidence = decider.rule.table_rule(), decider.evidence
    extras = [extra_losses(steps, rule, decider.grouping, state) for state in range(rule.penalty.shape[1])]
    if decider.classes:
        cells = loss_cells(steps, decider.loss)
        chances = [list(map(bounded_exp, log_posteriors(steps, own))) for own in _scores(steps, decider)]
    else:
        cells, chances = _losses_at_the_mean(steps, decider, len(extras)), [[as_value(1.0)]] * len(rule.price)
    risks = [
        total(
            chance * (as_value(cell) * float(rule.weight[0]) + extra[action])
            for chance, cell, extra in zip(own, row, extras, strict=True)
        )
        for action, (own, row) in enumerate(zip(chances, cells, strict=True))
    ]
    if isinstance(evidence, Effects) and not all(region is True for region in evidence.tried):
        tried = [steps.name("tried", _within(steps, region)) for region in evidence.tried]
        some = steps.name("tried", total(tried)) > 0
        risks = [case((own.equals(0) & some, _BARRED), otherwise=risk) for own, risk in zip(tried, risks, strict=True)]
    return [steps.name("risk", risk) for risk in risks]


def _within(steps: Steps, region: Region) -> Operand:
    if isinstance(region, bool):
        return float(region)
    outside, inside = log_scores(steps, region)
    return case((inside > outside, 1.0), otherwise=0.0)


def best_amount(steps: Steps, decider: Decider, choice: Choice) -> Value:
    loss, rule = decider.loss, decider.rule.table_rule()
    if decider.quotas or decider.grouping is not None or rule.penalty.any():
        raise _no_closed_form(f"the {choice.name} is found by a search, to keep a limit")
    if (form := closed_form(loss.cells[0][0], choice, loss.unknowns[0])) is None:
        raise _no_closed_form(f"the best {choice.name} is neither a quantile nor the mean of {loss.unknowns[0]}")
    require_inputs(steps, loss)
    belief, (low, high) = distribution(steps, decider.evidence), bounds(choice)
    amount = clipped(steps, _statistic(steps, form, belief, low, high), low, high)
    if choice.step is None:
        return amount
    origin, known = choice.low or 0.0, loss.unknowns[0]
    lower = steps.name("lower", call("floor", (amount - origin) / choice.step + 1e-9) * choice.step + origin)
    upper = steps.name("upper", lower + choice.step)
    below, above = (
        belief.mean_of(steps, lambda y, own=own: formula_value(steps, loss.cells[0][0], {known: y, choice.name: own}))  # type: ignore[misc]
        for own in (lower, upper)
    )
    return case(
        ((amount - lower < 1e-9 * choice.step) | (below <= above + abs(above) * _ROUNDING), lower), otherwise=upper
    )


def _statistic(steps: Steps, form: ClosedForm, belief: SqlPredictive, low: float, high: float) -> Value:
    """A row whose loss is concave, or falls without end, gets no action."""
    under, over = (steps.name("cost", formula_value(steps, part)) for part in (form.under, form.over))
    if form.level is None:
        steps.requirements.append(under > 0)
        return belief.mean_of(steps)
    steps.requirements.append((under >= 0) | (over >= 0))
    ends = []
    for is_at_end, end in (((under <= 0) & (over >= 0), low), (over < 0, high)):
        if np.isfinite(end):
            ends.append((is_at_end, end))
        else:
            steps.requirements.append(~is_at_end)
    level, below = formula_value(steps, form.level), np.cumsum(belief.chances)
    reach = below[:-1] / below[-1] / (1 - _ROUNDING)
    if not isinstance(level, Value):
        return case(*ends, otherwise=belief.value(int((reach < level).sum())))
    level = steps.name("level", level)
    return case(
        *ends,
        *((level <= one, belief.value(at)) for at, one in enumerate(reach.tolist())),
        otherwise=belief.value(len(reach)),
    )


def _scores(steps: Steps, decider: Decider) -> list[list[Value]]:
    """`Effects.scores`."""
    evidence = decider.evidence
    if isinstance(evidence, ScoredEffects):
        return [calibrated(steps, one.calibration, log_scores(steps, one.evidence)) for one in evidence.members]
    if not isinstance(evidence, LearntEffects):
        raise refusal(evidence)
    outputs = [score for term in evidence.terms for score in log_scores(steps, term.function)]
    loadings = np.concatenate([term.loadings for term in evidence.terms], axis=2).tolist()
    return [
        [steps.name("score", total(w * x for w, x in zip(row, outputs, strict=True) if w)) for row in own]
        for own in loadings
    ]


def _losses_at_the_mean(steps: Steps, decider: Decider, states: int) -> list[list[Operand]]:
    loss, evidence, unknown = decider.loss, decider.evidence, decider.loss.unknowns[0]
    if states > 1 or not all(_is_linear(cell, unknown) for (cell,) in loss.cells):
        raise _no_closed_form(f"its loss or a limit depends on more than the mean of {unknown}")
    if isinstance(evidence, LearntEffects):
        pairs = zip(_scores(steps, decider), evidence.shapes, strict=True)
        means = [clipped(steps, mean, shape.support.low, shape.support.high) for (mean,), shape in pairs]
    else:
        means = [distribution(steps, evidence).mean_of(steps)] * len(loss.actions)
    return loss_cells(steps, loss, means)


def _is_linear(formula: Formula, name: str) -> bool:
    if not isinstance(formula, Operation) or name not in formula_columns(formula):
        return True
    reads = [name in formula_columns(part) for part in formula.operands]
    keeps_line = {"+": True, "-": True, "*": sum(reads) == 1, "/": not any(reads[1:])}.get(formula.operator, False)
    return keeps_line and all(_is_linear(part, name) for part in formula.operands)


def _no_closed_form(why: str) -> InputError:
    return InputError(
        f"This rule has no closed form, so it cannot be exported to SQL: {why}. Use {option('decide')} or "
        f"minrisk.deploy.spark.decide; or, with named actions, fit a short rule with {option('leaves', ...)}."
    )
