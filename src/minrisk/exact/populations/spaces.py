"""Which method serves which distributions."""

from collections.abc import Sequence

from minrisk.basics.arrays import Floats
from minrisk.data.names import Label
from minrisk.evidence.known.classes import KnownClasses
from minrisk.evidence.known.compound import all_normals
from minrisk.evidence.known.multivariate import normal_of
from minrisk.exact.populations.base import Space
from minrisk.exact.populations.line import Line, sliced
from minrisk.exact.populations.points import enumerated
from minrisk.exact.populations.simulation import Simulation
from minrisk.exact.populations.two_gaussians import two_gaussians


def space_of(known: KnownClasses, classes: Sequence[Label]) -> Space:
    """An exact space if there is one, else a simulation."""
    if known.line_landmarks is not None:
        return Line(known, known.line_landmarks)
    if (gaussians := two_gaussians(known)) is not None:
        return space_of(_first_axis(known), classes) if gaussians.are_alike else gaussians
    return enumerated(known) or Simulation(known, classes)


def points_of(known: KnownClasses, slices: int, most: int) -> tuple[Floats, Floats] | None:
    """A line's slices, or the values of a discrete x: the points (n × d) and their masses (c × n).

    None for any other x, and for one with over `most` values.
    """
    if known.line_landmarks is not None:
        middles, masses = sliced(known, slices)
        return middles[masses.any(axis=0), None], masses[:, masses.any(axis=0)]
    every = enumerated(known, most)
    return None if every is None else (every.values, every.masses)


def _first_axis(known: KnownClasses) -> KnownClasses:
    """Between Gaussians that are alike, x says nothing, and one axis of it is enough to share out the actions."""
    mean, cov = all_normals(known.distributions)[0]
    marginal = normal_of(mean[:1], cov[:1, :1])
    return known.replace(distributions=(marginal, marginal))
