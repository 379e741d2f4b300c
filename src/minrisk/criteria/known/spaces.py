"""Which method serves which distributions."""

from collections.abc import Sequence

import numpy as np

from minrisk.basics.names import Label
from minrisk.criteria.known.base import Space
from minrisk.criteria.known.line import Line
from minrisk.criteria.known.points import Enumeration, enumerated
from minrisk.criteria.known.simulation import Simulation
from minrisk.criteria.known.two_gaussians import two_gaussians
from minrisk.evidence.known.classes import KnownClasses


def space_of(known: KnownClasses, classes: Sequence[Label]) -> Space:
    """An exact space if there is one, else a simulation."""
    if known.line_landmarks is not None:
        return Line(known, known.line_landmarks)
    if (gaussians := two_gaussians(known)) is not None:
        # Where the classes are alike, x says nothing, and one point stands for all.
        return Enumeration(np.zeros((1, 0)), np.zeros((1, 2)), np.ones((2, 1))) if gaussians.are_alike else gaussians
    return enumerated(known) or Simulation(known, classes)
