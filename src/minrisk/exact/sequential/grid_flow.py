"""Two classes: following a policy forwards, stage by stage, to find what it does to each class."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.exact.sequential.experiment import joint, merged, relative_logs, totals_by
from minrisk.exact.sequential.kernel import Kernel, binned
from minrisk.exact.sequential.returns import total_visits
from minrisk.exact.sequential.stages import after, available

if TYPE_CHECKING:
    from minrisk.exact.sequential.grid_induction import GridInduction

_LIGHT = 1e-9
_MOST_ATOMS = 2**16
_MOST_WORK = 2**21
_ROUND_WORK = 2**10


@dataclass(eq=False)
class _Arrivals:
    """What reaches one stage: masses on the grid (2 × size), and atoms (each atoms × 2)."""

    spread: Floats
    atoms: list[Floats] = field(default_factory=list)


class GridFlow:
    """Atoms are followed exactly, since one may lie a hair from a threshold. All else is blurred onto the grid."""

    def __init__(self, policy: "GridInduction") -> None:
        self._policy, self._grid, self._tests = policy, policy.grid, policy.design.tests
        self._actions, self._work = len(policy.stakes.regrets), 0
        self._waiting: dict[tuple[float, ...], _Arrivals] = {}
        self.rates = np.zeros((2, self._actions + len(self._tests)))
        free, first = policy.design.free, self._at(policy.design.first)
        first.atoms.append(free.masses[free.is_atom])
        first.spread += self._poured(free.masses[~free.is_atom])
        while self._waiting:
            # A test that has a limit leaves fewer uses, so these stages have had all their arrivals.
            uses = {key: sum(left for left in key if left < np.inf) for key in self._waiting}
            most = max(uses.values())
            for key in [key for key in uses if uses[key] == most]:
                self._follow_atoms(np.array(key))
                self._follow_spread(np.array(key))
                del self._waiting[key]
        self.rates = self.rates.clip(0)

    def _at(self, stage: Floats) -> _Arrivals:
        return self._waiting.setdefault(tuple(stage.tolist()), _Arrivals(np.zeros((2, self._grid.size))))

    def _poured(self, masses: Floats) -> Floats:
        """The masses on the grid. Those that fall beyond it stop there."""
        bins = binned(masses, self._grid.spacing, self._grid.first - 1, self._grid.size + 2)
        self._stop_beyond(bins[:, 0], bins[:, -1])
        return bins[:, 1:-1]

    def _stop_beyond(self, below: Floats, above: Floats) -> None:
        for action, masses in zip(self._grid.end_actions, (below, above), strict=True):
            self.rates[:, action] += masses

    def _send(self, masses: Floats, kernel: Kernel, stage: Floats) -> None:
        self._stop_beyond((masses * kernel.below).sum(axis=1), (masses * kernel.above).sum(axis=1))
        self._at(stage).spread += kernel.moved(masses)

    def _follow_atoms(self, stage: Floats) -> None:
        here, widest = self._at(stage), max(int(test.is_atom.sum()) for test in self._tests)
        while here.atoms and len(atoms := merged(np.concatenate(here.atoms))):
            here.atoms = []
            steps = self._policy.steps(stage, relative_logs(atoms))
            weight = atoms.max(axis=1) * (steps >= self._actions)
            room = max(_MOST_ATOMS // max(widest, 1), 1) if self._work < _MOST_WORK else 0
            is_blurred = (steps >= self._actions) & ((weight < _LIGHT) | (np.argsort(np.argsort(-weight)) >= room))
            self._work += _ROUND_WORK + len(atoms)
            if is_blurred.any():
                here.spread += self._poured(atoms[is_blurred])
            atoms, steps = atoms[~is_blurred], steps[~is_blurred]
            self.rates += totals_by(steps, atoms, self.rates.shape[1]).T
            for t in available(stage):
                test, own = self._tests[t], atoms[steps == self._actions + t]
                if len(own) and test.is_atom.any():
                    self._at(after(stage, t)).atoms.append(joint(own, test.masses[test.is_atom]))
                if len(own) and not test.is_discrete:
                    self._send(self._poured(own), self._grid.kernel(t, "slices"), after(stage, t))

    def _follow_spread(self, stage: Floats) -> None:
        visits = self._at(stage).spread.copy()
        if not visits.any():
            return
        shares = self._shares(stage)
        ordering = {t: shares[self._actions + t] for t in available(stage) if shares[self._actions + t].any()}
        if endless := [(share, self._grid.kernel(t, "blurred")) for t, share in ordering.items() if np.isinf(stage[t])]:
            visits = total_visits(endless, visits)
        self.rates += visits @ shares.T
        for t, share in ordering.items():
            self._send(visits * share, self._grid.kernel(t, "blurred"), after(stage, t))

    def _shares(self, stage: Floats) -> Floats:
        """How much of the stretch around each point lies in each step's bands, steps × size."""
        cuts, steps = self._policy.bands(stage)
        edges = (np.r_[-np.inf, cuts, np.inf] - self._grid.ratios[0]) / self._grid.spacing + 0.5
        shares = np.zeros((self.rates.shape[1], self._grid.size))
        for step, low, high in zip(steps, edges[:-1].clip(0), edges[1:].clip(max=self._grid.size), strict=True):
            points = np.arange(int(min(low, self._grid.size)), int(np.ceil(max(high, 0))))
            shares[step, points] += np.minimum(high, points + 1) - np.maximum(low, points)
        return shares
