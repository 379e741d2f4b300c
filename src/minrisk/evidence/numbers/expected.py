"""A loss of one unknown number, averaged by a `Quadrature`. Its cells are cut wherever the loss bends or jumps."""

import numpy as np
from scipy.optimize.elementwise import bracket_minimum, find_minimum

from minrisk.basics.arrays import Floats, Ints
from minrisk.evidence.numbers.cells import NEGLIGIBLE, Integrand, Quadrature
from minrisk.theory.amounts import AmountProblem, best_amounts
from minrisk.theory.amounts_marks import switches
from minrisk.theory.amounts_search import allowed, bounds
from minrisk.theory.choice import Choice
from minrisk.theory.formula import Formula, evaluate_formula
from minrisk.theory.loss import Loss
from minrisk.theory.predictive import Predictive


def with_losses(cells: Quadrature, loss: Loss) -> tuple[Quadrature, Floats | None]:
    """Cells whose `means` are each action's expected loss; or, if the action is a number, that of each row's best."""
    amounts = None
    if loss.choice is not None:
        amounts = _best(cells.refined(largest_share=1 / 16), loss, loss.choice)
    return at_amounts(cells, loss, amounts).refined(), amounts


def at_amounts(cells: Quadrature, loss: Loss, amounts: Floats | None) -> Quadrature:
    formulas = [formula for (formula,) in loss.cells]
    for switch in dict.fromkeys(switch for formula in formulas for switch in switches(formula, loss.unknowns[0])):
        cells = cells.cut(function_of(switch, loss, amounts))
    return cells.averaging(*(function_of(formula, loss, amounts) for formula in formulas))


def function_of(formula: Formula, loss: Loss, amounts: Floats | None) -> Integrand:
    def function(row: Ints, values: Floats) -> Floats:
        chosen = {} if amounts is None else {loss.actions[0]: amounts[row]}
        return np.asarray(evaluate_formula(formula, lambda name: chosen.get(name, values)))

    return function


def as_predictive(cells: Quadrature) -> Predictive:
    """The points that have some chance. A row with fewer than others repeats its first, without chance."""
    kept = cells.chances > NEGLIGIBLE
    row, values, chances = cells.row[kept.nonzero()[0]], cells.points[kept], cells.chances[kept]
    order, counts = np.lexsort((values, row)), np.bincount(row)
    places = np.arange(-counts.max(), 0)[:, None] + counts
    picked = order[np.cumsum(counts) - counts + places.clip(0)]
    return Predictive(values[picked], chances[picked] * (places >= 0))


def _best(cells: Quadrature, loss: Loss, choice: Choice) -> Floats:
    """The search over all the amounts sees only points. So what it finds is sharpened on the exact integral."""
    belief = as_predictive(cells)
    found = np.broadcast_to(best_amounts(AmountProblem.of(loss, belief, {})), len(belief))
    low, high = bounds(choice)

    def risk(amounts: Floats, row: Ints) -> Floats:
        every = found.copy()
        every[row] = amounts.clip(low, high)
        return at_amounts(cells, loss, every).means[0][row]

    rows, spread = np.arange(len(found)), belief.mean_of(abs(belief.values - belief.mean_of(belief.values)))
    reach = np.maximum(1e-3 * spread, 1e-9 * abs(found) + 1e-300)
    ends = bracket_minimum(risk, found, xl0=found - reach, xr0=found + reach, factor=4, args=(rows,), maxiter=20)
    precision = {"xrtol": 1e-12, "frtol": 1e-14}
    near = find_minimum(risk, ends.bracket, args=(rows,), tolerances=precision, maxiter=40).x
    near = np.where(np.isfinite(near), near, found)
    rivals = [allowed(choice, near)] + ([] if choice.step is None else [allowed(choice, near, up=True)])
    best, least = found, risk(found, rows)
    for rival in rivals:
        risks = risk(rival, rows)
        best, least = np.where(risks < least - 1e-13 * abs(least), rival, best), np.minimum(risks, least)
    if choice.step is None and low <= 0 <= high and (is_tiny := abs(best) < 1e-6 * spread).any():
        # Rounding leaves the bottom of a smooth loss a little off, which shows where it is 0.
        return np.where(is_tiny & (risk(np.zeros(len(best)), rows) <= least + 1e-13 * abs(least)), 0.0, best)
    return best
