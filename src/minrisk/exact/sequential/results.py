"""From known distributions to the experiment that observing them is."""

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.evidence.known.classes import KnownClasses
from minrisk.evidence.known.univariate import Scipy, in_far_tails
from minrisk.evidence.sequential.known import KnownTests
from minrisk.exact.populations.simulation import Simulation
from minrisk.exact.populations.spaces import points_of
from minrisk.exact.sequential.experiment import Experiment, keys_of, relative
from minrisk.exact.sequential.induction import Design, TooLargeError
from minrisk.exact.sequential.stages import MOST_STAGES, stage_count

_SLICES = 2**16
_MOST_VALUES = 2**18


def design_of(evidence: KnownTests) -> Design:
    if (stages := stage_count(evidence.first_stage)) > MOST_STAGES:
        raise TooLargeError.of(stages, MOST_STAGES, "combinations of tests")
    seed = evidence.free.seed
    tests = (test.known.replace(seed=seed + place) for place, test in enumerate(evidence.tests, 1))
    return Design(experiment_of(evidence.free), tuple(map(experiment_of, tests)), evidence.first_stage, seed)


def experiment_of(known: KnownClasses) -> Experiment:
    known = _along_one_line(known) or known
    if (listed := results_of(known)) is not None:
        points, masses = listed
        return Experiment.of(masses.T, known.line_landmarks is None or _is_flat(known, points))
    sample = Simulation(known, [f"number {j}" for j in range(1, known.class_count + 1)])
    return Experiment.of(sample.masses.T, is_atom=False, is_simulated=True)


def results_of(known: KnownClasses, most: int = _MOST_VALUES) -> tuple[Floats, Floats] | None:
    """`points_of`, with the slices that the induction works on."""
    return points_of(known, min(_SLICES, _MOST_VALUES // known.class_count), most)


def _is_flat(known: KnownClasses, points: Floats) -> np.ndarray:
    """Where the likelihood ratios stay the same from slice to slice, as between two uniform or Laplace densities."""
    with in_far_tails():
        keys = keys_of(relative(known.log_densities(points)))
    run = np.cumsum(np.append(True, keys[1:] != keys[:-1]))
    return np.bincount(run)[run] > 2


def _along_one_line(known: KnownClasses) -> KnownClasses | None:
    """Two Gaussian vectors with one covariance tell what N(0, 1) and N(d, 1) do, d being their Mahalanobis distance."""
    first, second, *others = (one.normal() for one in known.distributions)
    if others or len(known.axes) < 2 or first is None or second is None or not np.array_equal(first[1], second[1]):
        return None
    shift = second[0] - first[0]
    distance = float(np.sqrt(shift @ np.linalg.solve(first[1], shift)))
    return known.replace(distributions=tuple(Scipy(name="norm", parameters={"loc": loc}) for loc in (0.0, distance)))
