"""Which method serves which distributions."""

from collections.abc import Sequence

import numpy as np

from minrisk.data.names import Label
from minrisk.evidence.known.classes import KnownClasses
from minrisk.solver.populations.base import Space
from minrisk.solver.populations.line import Line
from minrisk.solver.populations.points import Enumeration, enumerated
from minrisk.solver.populations.simulation import Simulation
from minrisk.solver.populations.two_gaussians import two_gaussians


def space_of(known: KnownClasses, classes: Sequence[Label]) -> Space:
    """An exact space if there is one, else a simulation."""
    if known.line_landmarks is not None:
        return Line(known, known.line_landmarks)
    if (gaussians := two_gaussians(known)) is not None:
        # Where the classes are alike, x says nothing, and one point stands for all.
        return Enumeration(np.zeros((1, 0)), np.zeros((1, 2)), np.ones((2, 1))) if gaussians.are_alike else gaussians
    return enumerated(known) or Simulation(known, classes)
