"""A decider whose next step may be a test."""

from dataclasses import dataclass, field, fields
from functools import cached_property

import numpy as np

from minrisk.basics.arrays import Bools, Floats, Ints
from minrisk.basics.errors import InputError
from minrisk.data.rows import Rows
from minrisk.decision.decider import Decider
from minrisk.decision.sequential.lookahead import Lookahead, Planner, Standing
from minrisk.evidence.sequential.base import Results, SequentialEvidence
from minrisk.limits.limit import Limit
from minrisk.theory.loss_values import LossValues
from minrisk.theory.next_step import STOP, stages_of
from minrisk.theory.posterior import posterior
from minrisk.theory.rule import TableRule

_MOST_BLOCK_ROWS = 8_192


@dataclass(frozen=True, eq=False)
class Offered:
    """Some rows' results, losses and prices, each read once."""

    results: Results
    losses: LossValues
    prices: LossValues


@dataclass(frozen=True, eq=False, kw_only=True)
class SequentialDecider(Decider):
    """`rule` says which action to take on stopping, and `lookahead` whether to order a test first."""

    evidence: SequentialEvidence = field()
    lookahead: Lookahead

    def __post_init__(self) -> None:
        for quota in self.quotas:
            test = rationed_test(quota)
            if self.evidence.offers[test].repeat != 1 or self.evidence.horizon or self.rule.is_random:
                raise InputError(
                    f"The quota {quota.text} needs a test that is done once, no horizon, and a rule that is not "
                    "random. Limit a share when the policy is made instead, as in P(TEST) <= 5%."
                )

    @classmethod
    def of(cls, stopping: Decider, lookahead: Lookahead) -> "SequentialDecider":
        return cls(**{one.name: getattr(stopping, one.name) for one in fields(Decider)}, lookahead=lookahead)

    @cached_property
    def stopping(self) -> Decider:
        """The decider that acts at once, on whatever results a row has."""
        return Decider(**{one.name: getattr(self, one.name) for one in fields(Decider) if one.name != "quotas"})

    @property
    def tests(self) -> tuple[str, ...]:
        return tuple(offer.name for offer in self.evidence.offers)

    @cached_property
    def block_size(self) -> int:
        # A repeated test may have any number of columns.
        return min(self.stopping.block_size, _MOST_BLOCK_ROWS)

    @cached_property
    def planners(self) -> list[Planner]:
        return self.lookahead.planners(self)

    @cached_property
    def first_stage(self) -> Floats:
        return self.evidence.first_stage

    def offered(self, rows: Rows) -> Offered:
        return Offered(self.evidence.results(rows), self.losses(rows), self.evidence.prices(rows))

    def choose(self, rows: Rows, draws: Floats | None = None) -> Ints:
        """Positions in `steps`."""
        offered, closed = self.offered(rows), self.evidence.closed(rows)
        parts = np.zeros(len(rows), dtype=np.intp) if draws is None else self.rule.part_for(draws)
        chosen = np.empty(len(rows), dtype=np.intp)
        for part in np.unique(parts).tolist():
            index = np.flatnonzero(parts == part)
            standing = self.standing(part, offered, index, offered.results.counts[index], closed[index])
            chosen[index] = self.next_steps(part, standing, offered)
        return chosen

    def standing(self, part: int, offered: Offered, index: Ints, seen: Ints, closed: Bools) -> Standing:
        """A `closed` test has no use left. Unless it has used them all, its last use gave nothing, and counts."""
        rule, (*repeats, horizon) = self.rule.parts[part], self.first_stage
        assert isinstance(rule, TableRule)
        used = np.minimum(seen + closed, repeats)
        stages = stages_of(np.where(closed, 0.0, repeats - used), horizon - used.sum(axis=1))
        raw = offered.results.log_scores(index, seen)
        return Standing(
            offered.results,
            index,
            seen,
            stages,
            raw,
            posterior(self.calibration.apply(raw) + self.rule_shift),
            rule.regrets(offered.losses.take(index)),
            offered.prices.take(index).scaled(rule.weight) + LossValues(self.lookahead.surcharges[part]),
        )

    def next_steps(self, part: int, standing: Standing, offered: Offered) -> Ints:
        tests = self.planners[part].ordered(standing)
        actions = self.choose_by(part, standing.raw, offered.losses.take(standing.index))
        return np.where(tests == STOP, actions, len(self.actions) + tests)


def rationed_test(quota: Limit) -> int:
    """The position of the one test that a quota counts."""
    if quota.test is None:
        raise InputError(
            f"The quota {quota.text} does not go with a policy that orders tests: rows reach their actions in "
            "different rounds, so no round knows which of them gain most. Leave it out, or raise the action's loss."
        )
    return quota.test


def refuse_tests(decider: Decider, what: str, remedy: str) -> None:
    """For whatever needs each row's action to follow from the row alone."""
    if decider.tests:
        raise InputError(f"{what} does not go with a policy that orders tests. {remedy}")
