"""The loss of a row, and the regrets that the rule weighs."""

from functools import partial, reduce

import numpy as np

from minrisk.deploy.sql.columns import number
from minrisk.deploy.sql.expression import Operand, Value, all_of, case, greatest, is_finite, is_number, least
from minrisk.deploy.sql.steps import Steps
from minrisk.theory.formula import Formula, Operation, evaluate_formula, formula_columns
from minrisk.theory.loss import Loss
from minrisk.theory.loss_values import LossValues
from minrisk.theory.rule import TableRule


def loss_cells(steps: Steps, loss: Loss) -> list[list[Operand]]:
    """λ_ij, actions × classes. As in `Loss.values`, the columns and the results must be finite."""
    inputs = [steps.name("input", number(steps, column)) for column in loss.columns]
    cells: list[list[Operand]] = [
        [cell if isinstance(cell, float) else steps.name("loss", _formula(steps, cell)) for cell in row]
        for row in loss.cells
    ]
    steps.requirements += map(is_finite, inputs + [cell for row in cells for cell in row if isinstance(cell, Value)])
    return cells


def regrets(steps: Steps, rule: TableRule, cells: list[list[Operand]]) -> list[list[Operand]]:
    """`TableRule.regrets`, actions × classes. A class whose losses are all numbers keeps numbers."""
    fixed = rule.regrets(
        LossValues(np.array([[0.0 if isinstance(cell, Value) else cell for cell in row] for row in cells]))
    ).array
    extra = rule.penalty + rule.price[:, None]
    columns = []
    for j, losses in enumerate(zip(*cells, strict=True)):
        weight = float(rule.weight[j])
        if weight == 0 or not any(isinstance(cell, Value) for cell in losses):
            columns.append(fixed[:, j].tolist())
            continue
        column = _less_the_least(steps, list(losses))
        if weight != 1 or extra[:, j].any():
            pairs = zip(column, extra[:, j].tolist(), strict=True)
            table = [steps.arithmetic("+", steps.arithmetic("*", cell, weight), added) for cell, added in pairs]
            column = _less_the_least(steps, [steps.name("adjusted", cell) for cell in table])
        columns.append(column)
    return [list(row) for row in zip(*columns, strict=True)]


def _less_the_least(steps: Steps, column: list[Operand]) -> list[Operand]:
    lowest = steps.name("least_loss", least(*column))
    return [steps.name("regret", steps.arithmetic("-", cell, lowest)) for cell in column]


def _formula(steps: Steps, formula: Formula) -> Operand:
    if not formula_columns(formula):
        return float(evaluate_formula(formula, str))
    if not isinstance(formula, Operation):
        return steps.name("input", number(steps, str(formula)))
    operands = [_formula(steps, operand) for operand in formula.operands]
    if formula.operator not in ("min", "max"):
        return reduce(partial(steps.arithmetic, formula.operator), operands)
    # NumPy passes a NaN on, where LEAST and GREATEST would skip it.
    named = [steps.name("part", operand) for operand in operands]
    return case((all_of(map(is_number, named)), (least if formula.operator == "min" else greatest)(*named)))
