"""What limits can tell apart about an unknown that is no fixed class."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from minrisk.basics.arrays import Bools
from minrisk.basics.size_limits import MAX_COMPARISONS, check_limit
from minrisk.limits.text import COMPARISON, Statement, names_in
from minrisk.theory.formula import Formula, Operation, formula_columns, parse_formula
from minrisk.theory.loss import Loss


@dataclass(frozen=True)
class States:
    """The classes that the action changes; or, of a number, each way in which the limits' `comparisons` can fall."""

    classes: int
    comparisons: tuple[str, ...]
    choice: str | None
    """The name of the action, if it is a number."""

    @classmethod
    def of(cls, statements: Iterable[Statement], classes: int, choice: str | None) -> "States":
        events = (event for one in statements for event in (one.event, one.condition))
        comparisons = tuple(dict.fromkeys(text for event in events for text in names_in(event, COMPARISON)))
        check_limit(len(comparisons), MAX_COMPARISONS, "comparisons in the limits", "Leave some out.")
        return cls(classes, () if classes else comparisons, choice)

    def __len__(self) -> int:
        return self.classes or 1 << len(self.comparisons)

    def where(self, comparison: str) -> Bools:
        """The states in which it is true."""
        return (np.arange(len(self)) >> self.comparisons.index(comparison)) % 2 == 1

    @cached_property
    def formulas(self) -> list[Formula]:
        """For each state of a number but the first, in which all the comparisons are false: 1 in it, and else 0."""

        def factor(text: str, state: int) -> Formula:
            return parse_formula(text) if self.where(text)[state] else Operation("-", (1.0, parse_formula(text)))

        factors = ([factor(text, state) for text in self.comparisons] for state in range(1, len(self)))
        return [some[0] if len(some) == 1 else Operation("*", tuple(some)) for some in factors]

    @cached_property
    def names(self) -> list[str]:
        """What the comparisons read, the choice aside: the unknown, and any columns."""
        return [
            name for text in self.comparisons for name in formula_columns(parse_formula(text)) if name != self.choice
        ]

    def columns(self, loss: Loss) -> list[str]:
        """Those of the `names` that are columns."""
        return [name for name in self.names if name not in loss.unknowns]
