"""Error limits that hold on new data with a stated confidence, however wrong the model is."""

from dataclasses import dataclass, replace

import numpy as np

from minrisk.basics.arrays import Bools, Floats, Ints
from minrisk.basics.errors import InfeasibleError, InputError
from minrisk.solver.goal import Dual, Goal, Solution
from minrisk.solver.guarantee.binomial import allowed_errors, rows_needed, upper_bound
from minrisk.solver.populations.rows import Sample
from minrisk.solver.trials import Trial, Trials, conflict
from minrisk.solver.tuning import overshoot, tune
from minrisk.theory.rule import Rule

_STANDARD_ERRORS = np.linspace(0, 4.5, 19)
_MOST_LOOSENINGS = 6


@dataclass(frozen=True)
class Test:
    """A limit is proved by at most `allowed` errors on `rows` rows of its class."""

    rows: int
    allowed: int
    doubt: float

    def bound(self, errors: int) -> float:
        return upper_bound(errors, self.rows, self.doubt)


def limit_tests(goal: Goal, counts: Ints, doubt: float) -> dict[int, Test]:
    """A test for each error limit, by position, given how many rows of each class certify."""
    tests = {}
    for position, limit in goal.error_limits.items():
        rows = int(counts[limit.label])
        tests[position] = Test(rows, allowed_errors(rows, limit.bound, doubt), doubt)
        if tests[position].allowed < 0:
            raise too_few_rows(goal, position, rows, rows_needed(limit.bound, doubt))
    return tests


def too_few_rows(goal: Goal, position: int, rows: int, needed: int, why: str = "") -> InfeasibleError:
    limit = goal.limits[position]
    assert limit.label is not None
    return InfeasibleError(
        f"Too few rows of class {str(goal.loss.classes[limit.label])!r} to guarantee an error of at most "
        f"{limit.bound:g} with confidence {goal.confidence:g}: there are {rows:,}, and {needed:,} are needed{why}. "
        "Add rows, loosen the limit or the confidence, or give up the guarantee with --confidence none."
    )


def refuse_unequal_weights(goal: Goal, labels: Ints | Bools, weights: Floats | None) -> None:
    if weights is None:
        return
    for limit in goal.error_limits.values():
        assert limit.label is not None
        if np.ptp(weights[labels == limit.label]) > 0:
            raise InputError(
                f"The rows of class {str(goal.loss.classes[limit.label])!r} have unequal weights, and a guarantee "
                "counts each row as one independent draw. Leave out the weights, or use --confidence none."
            )


def certify(trials: Trials, start: Dual, certifying: Sample) -> Solution:
    """The best rule that passes on the `certifying` rows; else an error that names limits which did pass."""
    found = _test_path(trials, start, certifying)
    if isinstance(found, Solution):
        return found
    goal, reachable = trials.goal, found
    for _ in range(_MOST_LOOSENINGS):
        # Looser limits give another path, whose first rule may fail in turn, so the advice is tried before it is given.
        reachable = np.where(reachable > goal.bounds, np.minimum(1.05 * reachable, 0.999), goal.bounds)
        looser = Trials(goal.with_bounds(dict(enumerate(reachable))), trials.population)
        if isinstance(found := _test_path(looser, start, certifying), Solution):
            break
        reachable = np.maximum(reachable, found)
    raise unprovable(goal, reachable)


def _test_path(trials: Trials, start: Dual, certifying: Sample) -> Solution | Floats:
    """Test ever looser rules on fresh rows, up to the first failure. If the safest fails, give its upper bounds.

    The order is fixed before the fresh rows are seen, and a rule must pass every limit's test. So a rule that breaks
    any limit is passed with probability at most 1 − confidence, with no division among rules or limits.
    """
    goal = trials.goal
    assert goal.confidence is not None
    assert certifying.labels is not None
    tests = limit_tests(goal, np.bincount(certifying.labels, minlength=len(goal.correct)), 1 - goal.confidence)
    candidates, fresh = _safest_first(trials, start, tests), Trials(goal, certifying.under_labels())

    def errors(trial: Trial) -> dict[int, int]:
        rates = fresh.rates(fresh.population.outcome(trial.rule))
        return {position: round(rates[position] * test.rows) for position, test in tests.items()}

    # A constant rule that no limit counts against is safe without a test.
    chosen = next((t for t in trials.seen if t.dual is None and not t.rates.any() and certifying.forced is None), None)
    for trial in candidates:
        if any(count > tests[position].allowed for position, count in errors(trial).items()):
            break
        chosen = trial
    if chosen is None:
        nearest = candidates[0] if candidates else trials.best()
        reachable = nearest.rates.copy()
        for position, count in errors(nearest).items():
            reachable[position] = max(reachable[position], tests[position].bound(count))
        return reachable
    dual = chosen.dual or start
    return with_bounds(Solution(Rule.pure(chosen.rule), dual, goal.rule(dual, trials.prior), chosen.outcome), tests)


def _safest_first(trials: Trials, start: Dual, tests: dict[int, Test]) -> list[Trial]:
    """The best rule at each of a path of tightened limits, after some that are safer still.

    Where the classes are well apart, the tightest rule only just clears the tuning rows, and would often fail alone.
    """
    path = [_tightened(trials.goal, tests, errors) for errors in _STANDARD_ERRORS]
    tightest = path[0]
    for step, bounds in enumerate(path):
        tune(trials, start, 0.1 if step else 0.3, bounds, passes=24 if step else 60)
        best = trials.best(bounds)
        if trials.goal.excess(best.rates, bounds):
            break
        start, tightest = best.dual or start, bounds
    safer = [trial for trial in overshoot(trials, start) if not trials.goal.excess(trial.rates, tightest)]
    bests = [best for bounds in reversed(path) if not trials.goal.excess((best := trials.best(bounds)).rates, bounds)]
    return [*reversed(safer), *map(trials.plainest, dict.fromkeys(bests))]


def unprovable(goal: Goal, reachable: Floats) -> InfeasibleError:
    remedy = "Loosen a limit, add rows, or use --confidence none."
    return conflict(goal, reachable, f"These allow for the confidence of {goal.confidence:g}. {remedy}")


def with_bounds(solution: Solution, tests: dict[int, Test]) -> Solution:
    """The bound at the allowed count, not the observed one, stays true although the rule was chosen by passing."""
    return replace(solution, error_bounds={position: test.bound(test.allowed) for position, test in tests.items()})


def _tightened(goal: Goal, tests: dict[int, Test], standard_errors: float) -> Floats:
    """Limits lowered on the arcsine scale, where a rate's standard error is 1 / (2 √n) whatever the rate."""
    bounds = goal.bounds.copy()
    for position, test in tests.items():
        angle = np.arcsin(np.sqrt(bounds[position])) - standard_errors / (2 * np.sqrt(test.rows))
        bounds[position] = max(np.sin(max(angle, 0.0)) ** 2, 0.1 / test.rows)
    return bounds
