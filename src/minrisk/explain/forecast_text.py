"""The rule in words, where the unknown is a number or the action changes it."""

import numpy as np

from minrisk.decision.decider import Decider
from minrisk.decision.forecast_belief import ForecastBelief
from minrisk.summary.text.phrases import action_words, class_words, short
from minrisk.theory.amounts_form import ClosedForm, closed_form
from minrisk.theory.choice import Choice
from minrisk.theory.formula import evaluate_formula, formula_columns, formula_text
from minrisk.theory.rule import TableRule


def forecast_lines(decider: Decider, forecast: ForecastBelief, target: str | None) -> tuple[str, ...]:
    loss, rule = decider.loss, decider.rule.table_rule()
    has_prices = decider.grouping is not None or bool(rule.penalty.any() or rule.price.any())
    is_alike = not (decider.rule.is_random or decider.grouping)
    if forecast.changes_outcome and is_alike and (lines := _uplift(decider, rule, target)):
        return lines
    unknown = loss.unknowns[0] if loss.unknowns else target or "the class"
    belief = f"{unknown} after each action" if forecast.changes_outcome else unknown
    if loss.choice is not None and not has_prices and (form := closed_form(loss.cells[0][0], loss.choice, unknown)):
        return (f"{loss.choice.name} = {_statistic(form)} of the forecast of {unknown}{_within(loss.choice)}",)
    priced = ", with the prices that keep the limits" if has_prices else ""
    what = "action" if loss.choice is None else loss.choice.name
    return (f"the {what} of least expected loss, under the forecast of {belief}{priced}",)


def _statistic(form: ClosedForm) -> str:
    if form.level is None:
        return "the mean"
    if formula_columns(form.level):
        return f"the quantile at {formula_text(form.level)}"
    level = float(evaluate_formula(form.level, str))
    return f"the {short(100 * level, 4)}% quantile" if 0 < level < 1 else "the best end"


def _within(choice: Choice) -> str:
    terms = {"at least": choice.low, "at most": choice.high, "in steps of": choice.step}
    return "".join(f", {words} {short(value, 12)}" for words, value in terms.items() if value is not None)


def _uplift(decider: Decider, rule: TableRule, target: str | None) -> tuple[str, ...]:
    """Two actions and two classes, where a class is worth the same under both: only the change in its chance counts."""
    loss = decider.loss
    if loss.columns or rule.penalty.shape != (2, 2) or not loss.classes:
        return ()
    table = rule.weight[0] * loss.matrix + rule.penalty + rule.price[:, None]
    worth, good = np.ptp(table, axis=1), int(table[0].argmin())
    if not worth[0] or not np.isclose(worth[0], worth[1], rtol=1e-9) or table[1].argmin() != good:
        return ()
    dear = int(table[1, 0] >= table[0, 0])
    points = short(100 * abs(table[1, 0] - table[0, 0]) / worth[0], 4)
    raises = f"raises P({class_words(loss.classes[good], target)}) by more than {points} percentage points"
    return f"{action_words(loss.actions[dear])} when it {raises}", f"{action_words(loss.actions[1 - dear])} otherwise"
