"""Limits that hold on new data with a stated confidence, however wrong the model is."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from minrisk.basics.arrays import Bools, Floats, Ints
from minrisk.basics.errors import InfeasibleError, InputError, held_warnings, warn
from minrisk.solver.conflict import conflict, in_group, rounded_up
from minrisk.solver.goal import Dual, Goal, Solution
from minrisk.solver.guarantee.confidence import Certifier
from minrisk.solver.guarantee.path import safest_first
from minrisk.solver.limit import Limit, Origin
from minrisk.solver.populations.rows import Sample
from minrisk.solver.trials import Trial, Trials
from minrisk.stats.betting import draws_needed
from minrisk.stats.binomial import allowed_errors, rows_needed, upper_bound
from minrisk.theory.rule import Rule

_MOST_LOOSENINGS = 6
_BARRING = 1e40
"""A penalty that no loss outweighs."""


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


def draws_to_prove(limit: Limit, doubt: float, in_clusters: bool) -> int:
    """The fewest independent draws of a group with which any rule could pass."""
    bound, doubt = limit.bound, doubt if limit.rival is None else doubt / 2
    return draws_needed(bound, doubt) if in_clusters else rows_needed(bound, doubt)


def too_few_rows(
    goal: Goal, position: int, rows: int, needed: int, why: str = "", unit: str = "rows", group: int | None = None
) -> InfeasibleError:
    limit = goal.limits[position]
    of_class = (
        ""
        if limit.label is None
        else f" {'of' if unit == 'rows' else 'with'} class {str(goal.loss.classes[limit.label])!r}"
    )
    promise = limit.origin.text if limit.origin.is_stated else f"an error of at most {limit.bound:g}"
    return InfeasibleError(
        f"Too few {unit}{of_class}{in_group(goal, limit, group)} to guarantee {promise} with confidence "
        f"{goal.confidence:g}: there are {rows:,}, and {needed:,} are needed{why}. Add {unit}, loosen the limit or the "
        "confidence, or give up the guarantee with --confidence none."
    )


def refuse_unequal_weights(goal: Goal, labels: Ints | Bools, weights: Floats | None) -> None:
    if weights is None:
        return
    for j in np.flatnonzero(np.any([limit.classes for limit in goal.certified.values()], axis=0)):
        if np.ptp(weights[labels == j]) > 0:
            raise InputError(
                f"The rows of class {str(goal.loss.classes[j])!r} have unequal weights, and a guarantee counts each "
                "row as one independent draw. If the weights count cases, give them with --count (counts=). "
                "Otherwise leave them out, or use --confidence none."
            )


def certify(
    propose: Callable[[Goal], tuple[Trials, Dual]], goal: Goal, certifying: Sample, known_prior: Floats | None
) -> Solution:
    """The best rule that passes on the `certifying` rows; else an error that names limits which did pass.

    `propose` gives the rules that were tried for a goal, and the dual values to set out from.
    """
    certifier = Certifier(goal, certifying, known_prior)
    _require_draws(certifier)
    found = _test_path(*propose(goal), certifier)
    if isinstance(found, Solution):
        return found
    asked, reachable = np.array([limit.bound for limit in goal.limits]), found
    for _ in range(_MOST_LOOSENINGS):
        # Looser limits give another path, whose first rule may fail in turn, so the advice is tried as it is given.
        loosened = [
            rounded_up(min(1.05 * value, 0.999)) if value > bound else bound
            for value, bound in zip(reachable, asked, strict=True)
        ]
        reachable = _alike_within_origins(goal, np.array(loosened))
        looser = goal.with_bounds(dict(enumerate(reachable)))
        with held_warnings():
            found = _test_path(*propose(looser), Certifier(looser, certifying, known_prior))
        if isinstance(found, Solution):
            break
        reachable = np.maximum(reachable, found)
    raise unprovable(goal, reachable)


def _require_draws(certifier: Certifier) -> None:
    goal, in_clusters = certifier.goal, certifier.sample.clusters is not None
    needs: dict[Origin, int] = {}
    for position, limit in goal.certified.items():
        if limit.bound == 0:
            raise InfeasibleError(
                f"No number of rows can guarantee {limit.origin.text}, which leaves no room for chance. Loosen it a "
                "little, or give up the guarantee with --confidence none."
            )
        if limit.origin not in needs:
            needs[limit.origin] = draws_to_prove(limit, certifier.doubt, in_clusters)
        if (draws := certifier.draws(limit, limit.group)) < needs[limit.origin]:
            why = " among those that certify the rule"
            raise too_few_rows(
                goal, position, draws, needs[limit.origin], why, "groups" if in_clusters else "rows", limit.group
            )


def _test_path(trials: Trials, start: Dual, certifier: Certifier) -> Solution | Floats:
    """Test ever looser rules on fresh rows, up to the first failure. If the safest fails, give its upper bounds.

    The order is fixed before the fresh rows are seen, and a rule must pass every limit's test. So a rule that breaks
    any limit is passed with probability at most 1 − confidence, with no division among rules or limits.
    """
    goal, candidates = trials.goal, safest_first(trials, start, certifier)
    passed = None
    for trial in candidates:
        if any(bound > goal.limits[position].bound for position, bound in certifier.upper_bounds(trial.rule).items()):
            break
        passed = trial
    choices = [] if passed is None else [passed]
    if certifier.sample.forced is None and (passed is None or goal.has_stated_limits):
        choices += [trial for trial in trials.seen if trial.dual is None and _needs_no_test(goal, trial)]
        choices += _without_counted_actions(trials, start) if goal.has_stated_limits else []
    if not choices:
        nearest = candidates[0] if candidates else trials.best()
        reachable = np.nan_to_num(goal.values(nearest.outcome, trials.prior))
        for position, bound in certifier.upper_bounds(nearest.rule).items():
            reachable[position] = max(reachable[position], bound)
        return reachable
    chosen = min(choices, key=lambda trial: trial.value) if goal.has_stated_limits else choices[0]
    if goal.has_stated_limits:
        _warn_if_dear(trials, chosen)
    dual = chosen.dual or start
    solution = Solution(Rule.pure(chosen.rule), dual, trials.rule(dual), chosen.outcome)
    return replace(
        solution, error_bounds={position: _proved(certifier, limit) for position, limit in goal.certified.items()}
    )


def _without_counted_actions(trials: Trials, start: Dual) -> list[Trial]:
    """A rule that never blocks keeps any precision of its blocks, and may still choose well among its other actions."""
    goal = trials.goal
    is_barred = np.logical_or.reduce([limit.actions for limit in goal.certified.values()])
    if np.count_nonzero(~is_barred) < 2:
        return []
    is_capacity = [position not in goal.certified for position in range(len(goal.limits))]
    dual = Dual(start.prior, start.multipliers * is_capacity)
    rule = trials.rule(dual)
    trial = trials.add(replace(rule, penalty=rule.penalty + _BARRING * is_barred[:, None]), dual)
    return [] if goal.excess(trial.rates) else [trial]


def _warn_if_dear(trials: Trials, chosen: Trial) -> None:
    """Where the proof, and not the limits, takes most of what the evidence is worth."""
    unproved, blind = trials.best(), min(trial.value for trial in trials.seen if trial.dual is None)
    extra = chosen.value - unproved.value
    if (
        not trials.goal.excess(unproved.rates)
        and extra > max(blind - unproved.value, 0.02 * trials.population.loss_range) / 2
    ):
        warn(
            f"These rows could prove only a cautious rule. It loses about {chosen.value:.3g} per row, and one that "
            f"only aims at the limits about {unproved.value:.3g}. Add rows, loosen a limit, or use --confidence none."
        )


def _needs_no_test(goal: Goal, constant: Trial) -> bool:
    """Whether one action for every row keeps the limits on any rows at all."""
    action = int(constant.rule.penalty[:, 0].argmin())

    def is_kept(limit: Limit) -> bool:
        counted, given = limit.counted[:, action], limit.given[:, action]
        return not counted.any() or (limit.rival is not None and bool((counted == given).all()))

    return all(map(is_kept, goal.limits))


def _proved(certifier: Certifier, limit: Limit) -> float:
    """The bound at the most errors that would have passed stays true although the rule was chosen by passing."""
    if limit.origin.is_stated or certifier.sample.clusters is not None:
        return limit.bound
    rows = certifier.draws(limit, limit.group)
    return upper_bound(allowed_errors(rows, limit.bound, certifier.doubt), rows, certifier.doubt)


def _alike_within_origins(goal: Goal, bounds: Floats) -> Floats:
    """A limit per group is stated with one bound for all the groups."""
    origins = [limit.origin for limit in goal.limits]
    most = {
        origin: max(bound for bound, other in zip(bounds, origins, strict=True) if other == origin)
        for origin in set(origins)
    }
    return np.array([most[origin] for origin in origins])


def unprovable(goal: Goal, reachable: Floats) -> InfeasibleError:
    remedy = "Loosen a limit, add rows, or use --confidence none."
    return conflict(
        goal,
        reachable,
        f"These allow for the confidence of {goal.confidence:g}. {remedy}",
        found="could be proved to meet",
    )


def with_bounds(solution: Solution, tests: dict[int, Test]) -> Solution:
    """The bound at the allowed count, not the observed one, stays true although the rule was chosen by passing."""
    return replace(solution, error_bounds={position: test.bound(test.allowed) for position, test in tests.items()})
