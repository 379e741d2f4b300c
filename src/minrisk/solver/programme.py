"""Give each piece of the sample space one of its options, so as to serve a goal best.

What a rule does to a goal is its *effect*: the class risks, followed by the limits' rates. Effects add over pieces.
The master programme is built from the same parts.
"""

from collections.abc import Mapping
from typing import Any

import highspy
import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.solver.goal import SLACK, Goal, Solution

_OPTIONS = {
    "mip_rel_gap": 0.0,
    "mip_abs_gap": 1e-9,
    "mip_feasibility_tolerance": 1e-9,
    "primal_feasibility_tolerance": 1e-9,
    "dual_feasibility_tolerance": 1e-9,
    # Unlike a limit on time, this gives the same rule on every run.
    "mip_max_nodes": 500,
}
_INFINITY = highspy.kHighsInf


class Programme:
    def __init__(self, goal: Goal, prior: Floats) -> None:
        self.goal, self.prior, self._classes = goal, prior, len(prior)
        own_risk = np.eye(len(prior))[:, :, None] * goal.loss.matrix.T
        self.coefficients = np.concatenate([own_risk, goal.cells(prior)])
        """Of each entry of an effect on P(action|class): (classes + limits) × c × k."""

    def effect(self, action_rate: Floats) -> Floats:
        """From P(action|class) on the last two axes."""
        return np.einsum("...ck,eck->...e", action_rate, self.coefficients)

    def excess_and_value(self, action_rate: Floats) -> tuple[float, float]:
        """The excess over the limits, then the goal's value. Less is better."""
        risks, rates = np.split(self.effect(action_rate), [self._classes])
        return float(self.goal.excess(rates)), float(self.goal.value(risks, self.prior))

    def value(self, solution: Solution) -> float:
        assert solution.outcome is not None
        return float(self.goal.value(solution.outcome.class_risk, self.prior))

    def solve(self, current: Floats, changes: Floats, whole: bool) -> tuple[Floats | None, float]:
        """Each piece's share of each option, or None if none were found that keep the limits; and a bound on the value.

        `changes`, pieces × options × entries, is what an option adds to the `current` effect. With `whole`, no piece
        is shared. No choice of options has a value below the bound.
        """
        pieces, options = changes.shape[:2]
        count, value = pieces * options, float(self.goal.value(current[: self._classes], self.prior))
        risks, rates = np.split(changes.reshape(count, -1).T, [self._classes])
        # The changes may be far smaller than the solver's tolerances, so each row is measured in its own.
        unit = float(np.abs(risks).max()) or 1.0
        highs = new_highs(_OPTIONS)
        highs.addVars(count, np.zeros(count), np.ones(count))
        for columns in np.arange(count, dtype=np.int32).reshape(pieces, options):
            highs.addRow(1.0, 1.0, options, columns, np.ones(options))
        room = self.goal.bounds - current[self._classes :] + (SLACK / 2 * self.goal.scales if whole else 0)
        for row, most, scale in zip(rates, room, self.goal.scales, strict=True):
            size = np.clip(scale, 1e-9 * np.abs(row).max(), np.abs(row).max()) or scale
            add_row(highs, -_INFINITY, most / size, row / size)
        costs = self._costs(highs, risks / unit, (current[: self._classes] - value) / unit)
        if whole:
            highs.changeColsIntegrality(count, np.arange(count, dtype=np.int32), np.ones(count, dtype=np.uint8))
        if (shares := _minimise(highs, costs)) is None:
            return None, -np.inf
        bound = value + unit * (highs.getInfo().mip_dual_bound if whole else float(costs @ shares))
        if whole and (self.goal.prior_range is not None or not self.goal.weighed.all()):
            # The value ignores some classes, so among the best choices take the one of least mean risk.
            add_row(highs, -_INFINITY, float(costs @ shares) + 1e-9, costs)
            better = _minimise(highs, np.pad(self.prior @ risks / unit, (0, len(costs) - count)))
            shares = shares if better is None else better
        return shares[:count].reshape(pieces, options).clip(0, 1), bound

    def _costs(self, highs: highspy.Highs, risks: Floats, current: Floats) -> Floats:
        if self.goal.prior_range is None:
            return self.goal.class_weights(self.prior) @ risks
        return np.append(np.zeros(risks.shape[1]), add_worst_case(highs, risks, current, *self.goal.prior_range))


def new_highs(options: Mapping[str, float | str]) -> highspy.Highs:
    highs = highspy.Highs()  # type: ignore[no-untyped-call]
    for name, setting in {"output_flag": False, **options}.items():
        highs.setOptionValue(name, setting)
    return highs


def least_whole(
    costs: Floats, matrix: Any, lower: Floats, upper: Floats, options: Mapping[str, float]
) -> Floats | None:
    """The x of zeros and ones with the least costs · x and lower ≤ matrix x ≤ upper, if one is found.

    `matrix` is sparse, by rows. SciPy's own copy of this solver may print to standard output, among a user's results.
    """
    # That heuristic looks for a first solution, and on these small problems only costs time.
    count, highs = len(costs), new_highs({"mip_heuristic_run_feasibility_jump": False, **options})
    highs.addVars(count, np.zeros(count), np.ones(count))
    highs.changeColsIntegrality(count, np.arange(count, dtype=np.int32), np.ones(count, dtype=np.uint8))
    highs.addRows(len(upper), lower, upper, matrix.nnz, matrix.indptr[:-1], matrix.indices, matrix.data)
    return _minimise(highs, costs)


def add_worst_case(highs: highspy.Highs, risks: Floats, current: Floats, low: Floats, high: Floats) -> Floats:
    """The max over low ≤ P ≤ high of P·R is written as its dual: min s + high·u − low·v, with R = s + u − v.

    R is `current`, plus `risks` times the variables so far. Adds s, u, v and each class's row, and returns the costs.
    """
    # An end of 1 bounds nothing, and its u would only tie with s.
    uppers = np.concatenate([[_INFINITY], np.where(high < 1, _INFINITY, 0.0), np.full(len(low), _INFINITY)])
    highs.addVars(len(uppers), np.append(-_INFINITY, np.zeros(2 * len(low))), uppers)
    for row, unit, risk in zip(risks, np.eye(len(low)), current, strict=True):
        add_row(highs, -risk, -risk, np.concatenate([row, [-1.0], -unit, unit]))
    return np.concatenate([[1.0], high, -low])


def add_row(highs: highspy.Highs, lower: float, upper: float, entries: Floats) -> None:
    columns = np.flatnonzero(entries).astype(np.int32)
    highs.addRow(lower, upper, len(columns), columns, entries[columns])


def _minimise(highs: highspy.Highs, costs: Floats) -> Floats | None:
    highs.changeColsCost(len(costs), np.arange(len(costs), dtype=np.int32), costs)
    highs.run()
    has_ended = highs.getModelStatus() in (highspy.HighsModelStatus.kOptimal, highspy.HighsModelStatus.kSolutionLimit)
    is_feasible = highs.getInfo().primal_solution_status == highspy.SolutionStatus.kSolutionStatusFeasible
    return np.array(highs.getSolution().col_value) if has_ended and is_feasible else None
