"""The loss of a row, and the regrets that the rule weighs."""

from collections.abc import Sequence

import numpy as np

from minrisk.data.grouping import Grouping
from minrisk.deploy.sql.categories import GAP, category
from minrisk.deploy.sql.columns import number
from minrisk.deploy.sql.expression import Operand, Value, case, is_finite, label, least
from minrisk.deploy.sql.formulas import formula_value
from minrisk.deploy.sql.steps import Steps
from minrisk.theory.loss import Loss
from minrisk.theory.loss_values import LossValues
from minrisk.theory.rule import TableRule


def loss_cells(steps: Steps, loss: Loss, unknowns: Sequence[Value] = ()) -> list[list[Operand]]:
    """λ_ij, actions × classes, which must be finite. Of a number, `unknowns` are its value under each action."""
    require_inputs(steps, loss)
    known = [{loss.unknowns[0]: value} for value in unknowns] or [{}] * len(loss.actions)
    cells: list[list[Operand]] = [
        [cell if isinstance(cell, float) else steps.name("loss", formula_value(steps, cell, own)) for cell in row]
        for row, own in zip(loss.cells, known, strict=True)
    ]
    steps.requirements += (is_finite(cell) for row in cells for cell in row if isinstance(cell, Value))
    return cells


def require_inputs(steps: Steps, loss: Loss) -> None:
    """As in `Loss.values`, the columns must be finite."""
    steps.requirements += (is_finite(steps.name("input", number(steps, column))) for column in loss.columns)


def regrets(
    steps: Steps, rule: TableRule, cells: list[list[Operand]], grouping: Grouping | None
) -> list[list[Operand]]:
    """`TableRule.regrets`, actions × classes. A class whose losses are all numbers keeps numbers."""
    numbers = np.array([[0.0 if isinstance(cell, Value) else cell for cell in row] for row in cells])
    fixed = TableRule(rule.weight, rule.penalty, rule.price).regrets(LossValues(numbers)).array
    columns = []
    for j, losses in enumerate(zip(*cells, strict=True)):
        weight, extra = float(rule.weight[j]), extra_losses(steps, rule, grouping, j)
        if not any(isinstance(cell, Value) for cell in (*extra, *(losses if weight else ()))):
            columns.append(fixed[:, j].tolist())
            continue
        column = _less_the_least(steps, list(losses))
        if weight != 1 or any(extra):
            pairs = zip(column, extra, strict=True)
            table = [steps.arithmetic("+", steps.arithmetic("*", cell, weight), added) for cell, added in pairs]
            column = _less_the_least(steps, [steps.name("adjusted", cell) for cell in table])
        columns.append(column)
    return [list(row) for row in zip(*columns, strict=True)]


def extra_losses(steps: Steps, rule: TableRule, grouping: Grouping | None, j: int) -> list[Operand]:
    """What the limits add to each action's loss under one class."""
    extra: list[Operand] = (rule.penalty[:, j] + rule.price).tolist()
    if grouping is None or rule.group_penalty is None:
        return extra
    for column, values in grouping.values.items():
        code, seen = category(steps, column, values), grouping.seen(column)
        for action, penalties in enumerate(rule.group_penalty[seen.start : seen.stop + 1, :, j].T.tolist()):
            if any(penalties):
                known = [(code.equals(label(number)), one) for number, one in enumerate(penalties[:-1], GAP + 1)]
                extra[action] = steps.name("penalty", case(*known, otherwise=penalties[-1]) + extra[action])
    return extra


def _less_the_least(steps: Steps, column: list[Operand]) -> list[Operand]:
    lowest = steps.name("least_loss", least(*column))
    return [steps.name("regret", steps.arithmetic("-", cell, lowest)) for cell in column]
