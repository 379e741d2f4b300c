"""How many errors still prove a limit, and how many rows any proof needs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from minrisk.basics.arrays import Bools, Ints
from minrisk.basics.errors import InfeasibleError
from minrisk.basics.messages import option
from minrisk.solver.conflict import in_group
from minrisk.solver.constraint import Constraint
from minrisk.solver.goal import Goal
from minrisk.stats.binomial import allowed_errors, rows_needed, upper_bound


@dataclass(frozen=True)
class BinomialTest:
    """A rate of at most `limit` is proved by at most `allowed` errors on `rows` rows."""

    rows: int
    limit: float
    alpha: float

    @cached_property
    def allowed(self) -> int:
        return allowed_errors(self.rows, self.limit, self.alpha)

    @property
    def most(self) -> float:
        """A share of the rows that lets in just the `allowed` errors."""
        return (self.allowed + 1e-3) / self.rows

    def bound(self, errors: int) -> float:
        return upper_bound(errors, self.rows, self.alpha)

    @property
    def proved(self) -> float:
        """The bound at the most errors that would have passed stays true although the rule was chosen by passing."""
        return self.bound(self.allowed)


def fence_alpha(goal: Goal) -> float:
    """Each limit has its own order statistic, so they share the chance of failure."""
    assert goal.confidence is not None
    return (1 - goal.confidence) / len(goal.certified)


def binomial_tests(goal: Goal, labels: Ints | Bools) -> dict[int, BinomialTest]:
    """A test for each limit on the errors of one of two classes, by position. The rows with these `labels` certify."""
    tests, alpha, in_second = {}, fence_alpha(goal), int(np.count_nonzero(labels))
    for position, one in goal.certified.items():
        rows = in_second if one.limit.label else len(labels) - in_second
        require_draws(goal, one, rows, draws_to_prove(one, alpha))
        tests[position] = BinomialTest(rows, one.bound, alpha)
    return tests


def draws_to_prove(constraint: Constraint, alpha: float) -> int:
    """The fewest independent draws of a group with which any rule could pass."""
    if constraint.bound == 0:
        raise InfeasibleError(
            f"No number of rows can guarantee {constraint.limit.text}, which leaves no room for chance. Loosen it a "
            f"little, or give up the guarantee with {option('confidence', None)}."
        )
    return rows_needed(constraint.bound, alpha if constraint.rival is None else alpha / 2)


def require_draws(
    goal: Goal, constraint: Constraint, rows: int, needed: int, why: str = "", in_clusters: bool = False
) -> None:
    if rows >= needed:
        return
    unit, whose = "groups" if in_clusters else "rows", in_group(goal, constraint, constraint.group)
    if (label := constraint.limit.label) is not None:
        whose = f" {'with' if in_clusters else 'of'} class {str(goal.loss.classes[label])!r}{whose}"
    raise InfeasibleError(
        f"Too few {unit}{whose} to guarantee {constraint.limit.text} with confidence {goal.confidence:g}: there are "
        f"{rows:,}, and {needed:,} are needed{why}. Add {unit}, loosen the limit or the confidence, or give up the "
        f"guarantee with {option('confidence', None)}."
    )
