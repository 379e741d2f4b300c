"""Finitely many points, each with a mass under every class: a discrete observation, or a simulation."""

import math

import numpy as np

from minrisk.basics.arrays import Bools, Floats, Ints
from minrisk.evidence.known.classes import KnownClasses
from minrisk.evidence.known.compound import shared_landmarks
from minrisk.evidence.known.split import SplitByX
from minrisk.evidence.known.univariate import MOST_LEVELS
from minrisk.exact.populations.base import Space
from minrisk.exact.populations.counts import compositions
from minrisk.theory.bayes import bayes_rule_on
from minrisk.theory.loss_values import LossValues

_MOST_POINTS = 2**20


class Points(Space):
    """`logs` is log p(x|j), n × c, with something finite in each row. `masses` is c × n."""

    is_continuous = False

    def __init__(self, logs: Floats, masses: Floats) -> None:
        self.masses = masses / masses.sum(axis=1, keepdims=True)
        self._shifted = np.ascontiguousarray((logs - logs.max(axis=1, keepdims=True)).T)
        self._likelihoods = np.exp(self._shifted)

    def actions(self, table: Floats) -> Ints:
        return bayes_rule_on(self._likelihoods, self._shifted, LossValues(table))

    def action_rate(self, table: Floats) -> Floats:
        return self.rate_of(self.actions(table).astype(np.intp), len(table))

    def rate_of(self, chosen: Ints, actions: int) -> Floats:
        """P(action|class), given each point's action."""
        return np.array([np.bincount(chosen, masses, actions) for masses in self.masses])


class Enumeration(Points):
    """Every value of a discrete observation. `values` is n × d, ascending. Unless `is_single`, it stands for many."""

    tolerance = 1e-9

    def __init__(self, values: Floats, logs: Floats, masses: Floats, is_single: Bools) -> None:
        super().__init__(logs, masses)
        self.values, self.is_single = values, is_single

    def split_actions(self, table: Floats, split: SplitByX) -> Ints:
        return split.choose(self.values, self._shifted.T, self.actions(table))

    def split_rate(self, table: Floats, split: SplitByX) -> Floats:
        return self.rate_of(self.split_actions(table, split), len(table))


def enumerated(known: KnownClasses, most: int = _MOST_POINTS) -> Enumeration | None:
    """None if the observation is not discrete, or has too many values to sum to 1e-6."""
    if any(axis != "discrete" for axis in known.axes) or (levels := shared_landmarks(known.distributions)) is None:
        return None
    if (values := compositions(known, most)) is None:
        if len(levels) > 32 or math.prod(map(len, levels)) > most:
            return None
        mesh = np.meshgrid(*levels, indexing="ij", copy=False)
        values = np.array(mesh).reshape(len(levels), -1).T if levels else np.zeros((1, 0))
    widths = np.ones(len(values))
    if len(levels) == 1 and len(values) >= MOST_LEVELS:
        values, widths = _with_long_tail(values[:, 0])
    logs = known.log_densities(values)
    masses = np.exp(logs.T) * widths
    if np.abs(masses.sum(axis=1) - 1).max() > 1e-7 or masses[:, widths > 1].max(initial=0) > 1e-6:
        return None
    possible = slice(None) if masses.any(axis=0).all() else masses.any(axis=0)
    return Enumeration(values[possible], logs[possible], masses[:, possible], widths[possible] == 1)


def _with_long_tail(levels: Floats) -> tuple[Floats, Floats]:
    """Beyond the levels, the middle value of each block stands for it. Blocks are a thousandth of their distance."""
    widths = 2 * np.round(len(levels) / 2000 * 1.001 ** np.arange(29_000)) + 1
    middles = levels[-1] + np.cumsum(widths) - (widths - 1) / 2
    return np.append(levels, middles)[:, None], np.append(np.ones(len(levels)), widths)
