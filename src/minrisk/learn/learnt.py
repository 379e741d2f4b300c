"""What is learnt from a task's cases before any rule is, whatever the kind of belief."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from minrisk.data.splits import Split
from minrisk.decision.belief import Belief
from minrisk.decision.scored import CostedCases, Scored
from minrisk.summary.record import Candidate


@dataclass(frozen=True, eq=False)
class Learnt:
    belief: Belief
    cases: CostedCases
    """They are `Scored` already, unless a model of classes was fitted with no folds."""
    notes: Sequence[str] = ()
    candidates: Sequence[Candidate] = ()
    folds: Sequence[tuple[Split, Belief, Scored]] = ()
    """For each split that measures: the belief without its test rows' labels, and all the cases' scores for it."""
    is_out_of_fold: bool = False
    """Whether the scores are known to come from models that had not seen their rows."""

    @cached_property
    def scored(self) -> Scored:
        if isinstance(self.cases, Scored):
            return self.cases
        return self.cases.scored_by(self.belief.evidence, with_densities=False)
