"""The small linear programme that mixes the rules found so far. Its dual values give the next W."""

import highspy
import numpy as np

from minrisk.basics.errors import InfeasibleError
from minrisk.solver.goal import Dual
from minrisk.solver.programme import add_row, add_worst_case, new_highs
from minrisk.solver.trials import MixedTrials, Trial, Trials

FEASIBLE = 1e-9
_PRIMAL_SIMPLEX: dict[str, float | str] = {"presolve": "off", "simplex_strategy": 4}
_TOLERANCES = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}


class Master:
    """Minimise the goal's value over mixtures of rules. It is kept alive so that each solve starts from the last.

    With limits it first minimises t in `mean ≤ bound + t × scale`; `optimise` then fixes t and turns to the value.
    Its rows are one per limit, one per class under minimax, and the shares' sum.
    """

    def __init__(self, trials: Trials) -> None:
        self._goal, self._scale = trials.goal, trials.population.loss_range
        self._weights = self._goal.class_weights(trials.prior)
        self._origin = trials.seen[0].outcome.class_risk.min()
        self._columns: list[Trial] = []
        self.seeking_feasibility = bool(self._goal.constraints)
        self._lp, self._frame_costs = new_highs(_PRIMAL_SIMPLEX | _TOLERANCES), np.zeros(1)
        self._lp.addCol(1.0, 0.0, highspy.kHighsInf, 0, np.zeros(0, np.int32), np.zeros(0))
        for _ in self._goal.constraints:
            add_row(self._lp, -highspy.kHighsInf, 1.0, -np.ones(1))
        if (ends := self._goal.prior_range) is not None:
            none = np.zeros_like(trials.prior)
            self._frame_costs = np.append(0.0, add_worst_case(self._lp, none[:, None], none, *ends))
        add_row(self._lp, 1.0, 1.0, np.zeros(0))
        for trial in trials.seen:
            self.add(trial)
        if not self.seeking_feasibility:
            self._set_costs()

    def add(self, trial: Trial) -> None:
        risks = [] if self._goal.prior_range is None else (trial.outcome.class_risk - self._origin) / self._scale
        entries = np.concatenate([self._goal.usage(trial.rates), risks, [1.0]])
        rows = np.flatnonzero(entries).astype(np.int32)
        status = self._lp.addCol(self._cost(trial), 0.0, highspy.kHighsInf, len(rows), rows, entries[rows])
        if status == highspy.HighsStatus.kError:
            raise self._beyond_precision()
        self._columns.append(trial)

    def optimise(self) -> None:
        """Leave the search for feasibility, which must have ended with t near 0."""
        self._lp.changeColBounds(0, 0.0, max(self._lp.getSolution().col_value[0], 0.0))
        self.seeking_feasibility = False
        self._set_costs()

    def solve(self) -> tuple[float, Dual]:
        """The least t, or the least value, and the dual values."""
        self._lp.run()
        if self._lp.getModelStatus() != highspy.HighsModelStatus.kOptimal:
            # Nearly equal columns can leave a basis that the next solve cannot start from.
            self._lp.clearSolver()
            self._lp.run()
        if self._lp.getModelStatus() != highspy.HighsModelStatus.kOptimal:
            raise self._beyond_precision()
        objective = self._lp.getObjectiveValue()
        duals = np.maximum(-np.array(self._lp.getSolution().row_dual[:-1]), 0.0)
        of_limits, of_classes = np.split(duals, [len(self._goal.constraints)])
        if self.seeking_feasibility:
            return objective, Dual(np.zeros_like(self._weights), of_limits / self._goal.scales)
        weights = self._weights if self._goal.prior_range is None else of_classes / of_classes.sum()
        return objective * self._scale + self._origin, Dual(weights, of_limits * self._scale / self._goal.scales)

    def mixture(self) -> MixedTrials:
        shares = np.array(self._lp.getSolution().col_value[len(self._frame_costs) :])
        used = np.flatnonzero(shares > 1e-13)
        return [(self._columns[i], float(shares[i] / shares[used].sum())) for i in used]

    def _cost(self, trial: Trial) -> float:
        free = self.seeking_feasibility or self._goal.prior_range is not None
        return 0.0 if free else (trial.value - self._origin) / self._scale

    def _set_costs(self) -> None:
        for column, cost in enumerate([*self._frame_costs, *map(self._cost, self._columns)]):
            self._lp.changeColCost(column, cost)

    def _beyond_precision(self) -> InfeasibleError:
        if not len(self._goal.scales):
            return InfeasibleError("The losses differ too widely in size to be balanced. Bring the largest ones down.")
        return InfeasibleError(
            f"No rule was found: a limit as small as {self._goal.scales.min():g} is beyond the solver's precision when "
            "there are other limits beside it. Loosen it to 1e-9 or more, or make it the only limit."
        )


def best_mixture(trials: Trials) -> MixedTrials:
    """The best mixture of the rules seen that keeps the limits, else the one that is nearest to keeping them."""
    master = Master(trials)
    if master.seeking_feasibility:
        if master.solve()[0] > FEASIBLE:
            return master.mixture()
        master.optimise()
    master.solve()
    return master.mixture()
