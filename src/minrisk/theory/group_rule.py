"""A rule whose table W differs from group to group, as limits per group make it."""

from dataclasses import dataclass

from minrisk.basics.arrays import Floats, Ints
from minrisk.theory.loss_values import LossValues
from minrisk.theory.rule import TableRule


@dataclass(frozen=True, eq=False)
class GroupRule(TableRule):
    """W gains `group_penalty[g]`, k × c, for each group g that the row is in."""

    group_penalty: Floats

    def table(self, losses: LossValues) -> LossValues:
        assert losses.groups is not None, "A rule per group needs the rows' groups, or must be fixed by `within`."
        by_group = self.group_penalty.transpose(1, 2, 0)
        first, *others = (losses.expecting(LossValues(by_group.take(column, axis=2))) for column in losses.groups.T)
        return sum(others, super().table(losses) + first)

    def within(self, groups: Ints) -> TableRule:
        """The rule for the rows that are in these groups, one of each column."""
        return TableRule(self.weight, self.penalty + self.group_penalty[groups].sum(axis=0), self.price)
