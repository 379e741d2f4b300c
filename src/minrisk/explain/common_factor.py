"""A loss whose cells are all multiples of one amount, which then cancels out of the rule."""

from minrisk.theory.formula import Formula, Operation, evaluate_formula, formula_columns, formula_text
from minrisk.theory.loss import Loss


def without_common_factor(loss: Loss) -> tuple[Loss, str] | None:
    """The table of multiples, and the amount as text. None unless every cell is 0 or a multiple of the same one."""
    cells = [[_factored(cell) for cell in row] for row in loss.cells]
    amounts = {amount for row in cells for multiple, amount in row if multiple}
    if len(amounts) != 1 or (amount := amounts.pop()) is None:
        return None
    multiples = [[multiple for multiple, _ in row] for row in cells]
    return Loss.from_matrix(multiples, rows="actions", actions=loss.actions, classes=loss.classes), formula_text(amount)


def _factored(formula: Formula) -> tuple[float, Formula | None]:
    """A number, and what it multiplies: None if the formula reads no column."""
    if not formula_columns(formula):
        return float(evaluate_formula(formula, str)), None
    if not isinstance(formula, Operation) or formula.operator not in ("*", "/"):
        return 1.0, formula
    multiples, amounts = zip(*map(_factored, formula.operands), strict=True)
    varying = [amount for amount in amounts if amount is not None]
    if formula.operator == "/" and amounts[1:].count(None) < len(amounts) - 1:
        return 1.0, formula
    multiple = float(evaluate_formula(Operation(formula.operator, multiples), str))
    return multiple, varying[0] if len(varying) == 1 else Operation("*", tuple(varying))
