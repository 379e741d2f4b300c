"""Which method of backward induction serves which tests."""

from collections.abc import Iterator
from typing import Literal, TypeAlias

import numpy as np
from pydantic import Field

from minrisk.basics.record import Record
from minrisk.exact.sequential.graph_induction import Exact
from minrisk.exact.sequential.grid import SMALL
from minrisk.exact.sequential.grid_induction import OnGrid
from minrisk.exact.sequential.induction import Design, Stakes, TooLargeError
from minrisk.exact.sequential.lattice import COARSEST, FINEST, Lattice, finest_lattice
from minrisk.exact.sequential.stages import stage_count

_QUICK_MOVES = 200_000
_WEAK = 0.01
_MOST_POINTS = 2**13
_MOST_GRID_WORK = 2**23


Method: TypeAlias = Exact | OnGrid | Lattice


class Recipe(Record):
    """A method, as the policy file names it. Only a lattice has a `spacing` and a `reach`."""

    name: Literal["exact", "grid", "lattice"]
    spacing: float = Field(default=COARSEST, ge=FINEST, le=COARSEST)
    reach: float = Field(default=8.0, ge=1, le=30)

    def suits(self, classes: int) -> bool:
        return self.name != "grid" or classes == 2

    def method(self, design: Design) -> Method:
        if self.name == "lattice":
            return Lattice(design, self.spacing, self.reach)
        return Exact(design) if self.name == "exact" else grid_for(design)


def recipes(design: Design, typical: Stakes) -> Iterator[Recipe]:
    """The methods to try in turn, until one does not find the problem too large. The most exact comes first."""
    if all(one.is_discrete for one in design.experiments) and not _is_better_on_a_grid(design, typical):
        yield Recipe(name="exact")
    if design.class_count == 2:
        yield Recipe(name="grid")
        return
    finest = finest_lattice(design, typical)
    for halvings in range(round(np.log2(COARSEST / finest.spacing)) + 1):
        yield Recipe(name="lattice", spacing=finest.spacing * 2**halvings, reach=finest.reach)


def _is_better_on_a_grid(design: Design, typical: Stakes) -> bool:
    """Repeats can make a graph far slower than a grid, which is nearly exact. Growing a small one shows it."""
    repeated = [test for test, uses in zip(design.tests, design.first, strict=False) if uses > 1]
    is_narrow = sum(map(len, repeated)) <= 2 and all(test.information > _WEAK for test in repeated)
    if design.class_count > 2 or is_narrow:
        return False
    try:
        Exact(design, most_moves=_QUICK_MOVES).solve(typical)
    except TooLargeError:
        return True
    return False


def grid_for(design: Design) -> OnGrid:
    """With many stages, each gets fewer points."""
    affordable = _MOST_GRID_WORK / stage_count(design.first) / len(design.tests)
    return OnGrid(design, int(np.clip(2 ** int(np.log2(affordable)), 2 * SMALL, _MOST_POINTS)))
