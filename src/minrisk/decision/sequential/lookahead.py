"""What a policy foresees of its tests. Known distributions and learnt models each supply their own."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Protocol

from pydantic import SerializeAsAny

from minrisk.basics.arrays import Floats, Ints
from minrisk.basics.record import Record, Tensor
from minrisk.evidence.kinds import by_kind
from minrisk.evidence.sequential.base import SequentialEvidence
from minrisk.theory.loss_values import LossValues

if TYPE_CHECKING:
    from minrisk.decision.decider import Decider

KINDS = {"known": "known.KnownLookahead", "learnt": "learnt.LearntLookahead"}
"""The kinds that a policy file may hold. Each is imported when it is named."""


@dataclass(frozen=True, eq=False)
class Standing:
    """Where some rows stand."""

    seen: Ints
    """How many results of each test are in view."""
    stages: Floats
    """The uses left of each test, and then of all together."""
    raw: Floats
    """The evidence's own log scores, from what is in view."""
    posteriors: Floats
    """Under the prior that the rule sees."""
    regrets: LossValues
    """W, less each class's least entry."""
    prices: LossValues
    """The tests' rows of W."""


class Planner(Protocol):
    """The foresight of one part of the rule. It is called on blocks of rows, from several threads."""

    def regrets_of_tests(self, standing: Standing) -> Floats:
        """Each test's price plus the regret of the policy after it, under W; n × tests, and ∞ where no use is left."""

    def ordered(self, standing: Standing) -> Ints:
        """The test to order next, or STOP."""


class Lookahead(Record):
    """Plain data, from which the planners are made when they are first needed."""

    kind: str
    surcharges: Tensor
    """What limits add to each test's weighted price, parts × tests × c."""
    markup: float = 0.0
    """The share of its own price that a budget adds to each, where that is not among the `surcharges`."""

    def prices(self, part: int, prices: LossValues, weight: Floats) -> LossValues:
        """The tests' rows of W."""
        return prices.scaled(weight + self.markup) + LossValues(self.surcharges[part])

    @abstractmethod
    def suits(self, evidence: SequentialEvidence) -> bool:
        """Whether the two can belong to one policy."""

    @abstractmethod
    def planners(self, decider: "Decider") -> list[Planner]:
        """One for each part of the rule."""


AnyLookahead = Annotated[SerializeAsAny[Lookahead], by_kind(Lookahead, "minrisk.decision.sequential", KINDS)]
