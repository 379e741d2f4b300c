"""What an observation can tell: each result's probability under each class."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from minrisk.basics.arrays import Bools, Floats, Ints
from minrisk.theory.posterior import safe_log

NEGLIGIBLE = 1e-15
_SAME = 2.0**-32
"""Log-likelihoods this close are one belief, reached by sums that were rounded differently."""


@dataclass(frozen=True, eq=False)
class Experiment:
    """`masses` is P(result|j), results × c.

    An atom is a result that has this very likelihood ratio. The others are narrow slices of a continuum.
    """

    masses: Floats
    is_atom: Bools
    is_simulated: bool = False

    @classmethod
    def of(cls, masses: Floats, is_atom: Bools | bool = True, is_simulated: bool = False) -> "Experiment":
        """Atoms that tell the same become one, and results that hardly ever occur are dropped."""
        kept = masses.max(axis=1) > NEGLIGIBLE
        atoms, slices = merged(masses[kept & is_atom]), masses[kept & np.logical_not(is_atom)]
        masses = np.concatenate([atoms, slices])
        return cls(masses / masses.sum(axis=0), np.arange(len(masses)) < len(atoms), is_simulated)

    def __len__(self) -> int:
        return len(self.masses)

    @cached_property
    def logs(self) -> Floats:
        return relative_logs(self.masses)

    @cached_property
    def information(self) -> float:
        """The least Bhattacharyya distance between two classes that it can tell apart at all; at most 1."""
        distances = -safe_log(np.sqrt(self.masses).T @ np.sqrt(self.masses))
        return float(distances[distances > 1e-12].min(initial=1.0))

    @cached_property
    def is_discrete(self) -> bool:
        return bool(self.is_atom.all())


def relative(logs: Floats) -> Floats:
    """Log-likelihoods, n × c, less each row's largest."""
    by_class = np.ascontiguousarray(logs.T)
    return (by_class - by_class.max(axis=0)).T


def relative_logs(masses: Floats) -> Floats:
    return relative(safe_log(masses))


def keys_of(logs: Floats, stages: Floats | None = None) -> np.ndarray:
    """A 64-bit hash of each row of relative log-likelihoods, and of its stage."""
    values = np.rint(logs / _SAME) if stages is None else np.hstack([np.rint(logs / _SAME), stages])
    # Adding 0 gives −0 the bits of +0. Each column has its own odd factor, so that their order counts.
    bits = np.add(values.T, 0.0, order="C").view(np.uint64)
    bits ^= bits >> np.uint64(32)
    bits *= (2 * np.arange(1, len(bits) + 1, dtype=np.uint64)[:, None] + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    bits ^= bits >> np.uint64(29)
    bits *= np.uint64(0xBF58476D1CE4E5B9)
    bits ^= bits >> np.uint64(32)
    return bits.sum(axis=0)


def totals_by(groups: Ints, masses: Floats, count: int = 0) -> Floats:
    """The rows of `masses`, summed within each group."""
    return np.array([np.bincount(groups, column, count) for column in masses.T], dtype=float).T


def merged(masses: Floats) -> Floats:
    """Results with the same likelihood ratios, as one."""
    masses = masses[masses.any(axis=1)]
    return totals_by(np.unique(keys_of(relative_logs(masses)), return_inverse=True)[1], masses)


def joint(first: Floats, second: Floats) -> Floats:
    """The masses of each pair of results, which are independent given the class."""
    return (first[:, None] * second).reshape(-1, first.shape[1])
