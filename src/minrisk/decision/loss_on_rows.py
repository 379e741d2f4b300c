"""A loss and the limits' states on some rows, averaged over any distribution of the unknown."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.basics.errors import InputError
from minrisk.basics.messages import option
from minrisk.data.rows import Rows
from minrisk.limits.states import States
from minrisk.theory.amounts import AmountProblem, best_amounts, best_for_all, candidates, expected_at
from minrisk.theory.formula import Formula, evaluate_formula, formula_text, parse_formula
from minrisk.theory.loss import Loss
from minrisk.theory.loss_values import LossValues
from minrisk.theory.predictive import Predictive

_MOST_ROWS_FOR_A_CONSTANT = 5_000


class LossOnRows:
    """Hindsight is a distribution too, which is sure of what happened. With the `labels`, only their cells are read."""

    def __init__(self, loss: Loss, states: States, rows: Rows, labels: Ints | None = None) -> None:
        self.loss, self.states, self.rows = loss, states, rows
        self._table = loss.values(rows, labels).by_row if loss.classes else None
        names = () if loss.classes else (*loss.columns, *states.columns(loss))
        self.columns = {name: rows.numbers(name) for name in names}
        for name, values in self.columns.items():
            problem = (
                f"is missing or infinite, and the loss needs it. Fill it in, or decide with {option('on_missing')}."
            )
            rows.refuse(~np.isfinite(values), name, problem)

    def table(self, beliefs: Sequence[Predictive], amounts: Floats | None = None) -> LossValues:
        """From one distribution, or one for each action. Where the action is a number, at these `amounts`."""
        if amounts is not None:
            # Among candidates, a rule must be able to make up for a forecast that is too narrow.
            wide = self.problem(beliefs[0].with_far_tails() if len(amounts) > 1 else beliefs[0])
            others = [expected_at(replace(wide, formula=one), amounts) for one in self.states.formulas]
            losses = expected_at(self.problem(beliefs[0]), amounts)
            chances = np.stack([1 - sum(others, np.zeros(amounts.shape)), *others], axis=1)
        else:
            own = list(beliefs) * (len(self.loss.actions) // len(beliefs))
            losses = np.array([self._by_row(one.mean_of(self._results(at, one))) for at, one in enumerate(own)])
            chances = np.array(list(map(self._chances, beliefs)) * (len(own) // len(beliefs)))
        if not (finite := np.isfinite(losses)).all():
            action, row = np.argwhere(~finite)[0]
            text = formula_text(self.loss.cells[action if amounts is None else 0][0])
            raise InputError(
                f"In {self.rows.place(row)}, the loss {text!r} is not finite for some value that {self.unknown!r} may "
                "take. Check for a division by zero, or a log or root of a number that is too low."
            )
        return LossValues(losses[:, None], chances=chances, amounts=amounts)

    def reach(self, beliefs: Sequence[Predictive]) -> Floats:
        """Each named action's least and greatest loss, 2 × k × n, from one distribution for each."""
        results = [np.atleast_2d(self._results(action, one)) for action, one in enumerate(beliefs)]
        return np.array([[self._by_row(end(own, axis=0)) for own in results] for end in (np.min, np.max)])

    def best(self, belief: Predictive) -> np.ndarray:
        """Each row's action of least expected loss: a position, or the number itself."""
        if self.loss.choice is None:
            return self.table([belief]).array[:, 0].argmin(axis=0)
        return self._by_row(best_amounts(self.problem(belief)))

    def best_constant(self, values: Floats, weights: Floats) -> float:
        """The one amount that would have lost least on all these rows."""
        some = np.argsort(values)[:: 1 + len(values) // _MOST_ROWS_FOR_A_CONSTANT] if self.loss.columns else slice(None)
        cases = {name: column[some] for name, column in {**self.columns, self.unknown: values}.items()}
        return best_for_all(self.loss, cases, weights[some])

    def amounts(self, belief: Predictive) -> Floats | None:
        """Those among which a rule chooses, if the action is a number."""
        if self.loss.choice is None:
            return None
        if not self.states.comparisons:
            return self.best(belief)[None]
        events = list(map(parse_formula, self.states.comparisons))
        return candidates(self.problem(belief), events)

    def paid(self, actions: np.ndarray, seen: Predictive) -> Floats:
        """What these actions, one for each row, lose where the outcome is as `seen`."""
        if self.loss.choice is not None:
            return expected_at(self.problem(seen), actions[None])[0]
        return self.table([seen]).of_actions(actions)[0]

    def problem(self, belief: Predictive) -> AmountProblem:
        """Where the action is a number."""
        return AmountProblem.of(self.loss, belief, self.columns)

    @property
    def unknown(self) -> str:
        return self.loss.unknowns[0]

    def _results(self, action: int, belief: Predictive) -> Floats:
        return self._evaluated(self.loss.cells[action][0], belief) if self._table is None else self._table[action]

    def _chances(self, belief: Predictive) -> Floats:
        if self._table is not None:
            return np.broadcast_to(belief.chances, (len(self.states), len(self.rows)))
        others = [self._by_row(belief.mean_of(self._evaluated(one, belief))) for one in self.states.formulas]
        return np.array([1 - sum(others, np.zeros(len(self.rows))), *others])

    def _evaluated(self, formula: Formula, belief: Predictive) -> Floats:
        return np.asarray(evaluate_formula(formula, {**self.columns, self.unknown: belief.values}.__getitem__))

    def _by_row(self, values: Floats) -> Floats:
        return np.broadcast_to(values, len(self.rows))
