"""Before measuring: the Bayes risk r = ∫ p(x) min_a R(a | x) dx, and the risk of someone who knew the unknown."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.basics.errors import InputError
from minrisk.evidence.numbers.cells import Quadrature
from minrisk.evidence.numbers.expected import at_amounts, function_of, with_losses
from minrisk.evidence.numbers.likelihood import Likelihood
from minrisk.evidence.numbers.posterior import MOST_DOUBT, Posterior
from minrisk.exact.populations.changes import action_changes
from minrisk.theory.amounts import AmountProblem, best_amounts
from minrisk.theory.formula import Operation
from minrisk.theory.loss import Loss
from minrisk.theory.predictive import sure_of

_TAILS = np.array([0, 1e-15, 1e-6, 1e-2])
_MOST_MARKS = 400


@dataclass(frozen=True)
class MeasuredRisk:
    """The risk is infinite if its integral does not settle. The cost of measuring is no part of it."""

    risk: float
    shares: Floats
    standard_error: float | None = None


@dataclass(frozen=True, eq=False)
class Preposterior:
    """Call its methods `in_far_tails`."""

    posterior: Posterior
    loss: Loss
    tolerance: float = 1e-7

    @cached_property
    def prior(self) -> Quadrature:
        """Cut where a named action's loss bends, or meets another's."""
        cells = self.posterior.stages()["prior"]
        if self.loss.choice is not None:
            return cells
        cells = at_amounts(cells, self.loss, None)
        for pair in combinations((formula for (formula,) in self.loss.cells), 2):
            cells = cells.cut(function_of(Operation("-", pair), self.loss, None))
        return cells.averaging()

    def perfect_risk(self) -> float:
        """E min_a λ(a, t). NaN if it does not settle."""

        def least(row: Ints, values: Floats) -> Floats:
            amounts, each = None, np.arange(values.size).reshape(values.shape)
            if self.loss.choice is not None:
                amounts = best_amounts(AmountProblem.of(self.loss, sure_of(values.ravel()), {}))
            losses = [function_of(formula, self.loss, amounts)(each, values) for (formula,) in self.loss.cells]
            return np.min(np.broadcast_arrays(*losses), axis=0)

        try:
            cells = self.prior.averaging(least).refined()
        except InputError:
            # Someone who knew could gain without limit.
            return np.nan
        return float(cells.means[0, 0]) if self.posterior.is_settled(cells)[0] else np.nan

    def measured(self, seed: int) -> MeasuredRisk:
        if len(self.posterior.columns) == 1 and len(self._marks) and abs((cells := self.marginal).log_totals[0]) < 1e-5:
            is_settled = cells.doubts(self._rim)[0] < 10 * MOST_DOUBT
            return MeasuredRisk(float(cells.means[0, 0]) if is_settled else np.inf, np.ones(1))
        return self._simulated(seed)

    @cached_property
    def marginal(self) -> Quadrature:
        """p(x), with the least risk at each x. Only where x is one number."""

        def integrand(_: Ints, x: Floats) -> Floats:
            logs, risks, _amounts = self.posterior.at(self.loss, x.reshape(1, -1))
            return np.array([logs, risks.min(axis=0)]).reshape(2, *x.shape)

        cells = Quadrature.between(self._edges, integrand, self._likelihood.is_discrete)
        return cells.refined(self.tolerance if self.loss.choice is None else 1e-5, tails=False)

    @cached_property
    def grid(self) -> Floats:
        """Ascending values of x: wherever it has some chance, and far beyond, as a rule holds there too."""
        bulk = np.unique(self.marginal.points[self.marginal.chances > 0])
        reach = np.ptp(bulk) * 2.0 ** np.arange(-2, 6)
        reach = np.ceil(reach) if self.marginal.is_discrete else reach
        far = np.append(bulk[0] - reach, bulk[-1] + reach)
        logs, risks, _ = self.posterior.at(self.loss, far[None])
        return np.union1d(bulk, far[np.isfinite(logs + risks[0])])

    def regions(self) -> tuple[Floats, Ints, Floats]:
        """Where the best named action changes along x, the action in each interval, and each action's chance."""
        cells, grid = self.marginal, self.grid

        def probe(x: Floats) -> tuple[Ints, Floats]:
            x = grid[0] + np.round(x - grid[0]) if cells.is_discrete else x
            logs, risks, _ = self.posterior.at(self.loss, x[None])
            first, second = np.sort(risks, axis=0)[:2]
            chosen = (risks <= first + 1e-12 * abs(first)).argmax(axis=0)
            margins = np.nan_to_num((second - first) / (abs(first) + abs(second)))
            return np.where(np.isfinite(logs + first), chosen, -1), margins

        cuts, actions = action_changes(probe, grid, probe(grid))
        for cut in cuts:
            cells = cells.cut(lambda _, x, cut=cut: x - cut)  # type: ignore[misc]
        chosen = actions[np.searchsorted(cuts, cells.points)]
        shares = np.bincount(chosen[chosen >= 0], cells.chances[chosen >= 0], len(self.loss.actions))
        return cuts, actions, shares / shares.sum()

    @property
    def _likelihood(self) -> Likelihood:
        assert self.posterior.likelihood is not None
        return self.posterior.likelihood

    @cached_property
    def _marks(self) -> Floats:
        """Values of the unknown from all over the prior."""
        prior, has_chance = self.prior, self.prior.chances > 1e-26
        points = prior.points[has_chance] if prior.is_discrete else prior.points[has_chance.any(axis=1)][:, [0, -1]]
        marks = np.unique(points)
        marks = np.append(marks[: -1 : 1 + len(marks) // _MOST_MARKS], marks[-1])
        low, middle, high = self._likelihood.at(marks, "ppf", np.array([[0.25], [0.5], [0.75]]))
        # Far enough out, floats cannot tell an observation from its neighbours.
        return marks[abs(middle) < 1e12 if self._likelihood.is_discrete else high - low > 1e-10 * abs(middle)]

    @property
    def _edges(self) -> Floats:
        """The median x at each mark, and the tails of x where it is lowest, highest and most spread out."""
        marks, at = self._marks, self._likelihood.at
        low, middle, high = at(marks, "ppf", np.array([[0.25], [0.5], [0.75]]))
        outer = marks[[middle.argmin(), middle.argmax(), (high - low).argmax(), (high - low).argmin()], None]
        order = np.argsort(middle)
        is_apart = np.diff(middle[order], prepend=-np.inf) > 1e-3 * (high - low)[order]
        edges = np.concatenate([middle[order][is_apart], *at(outer, "ppf", _TAILS), *at(outer, "isf", _TAILS)])
        return np.unique(edges[np.isfinite(edges)])

    @property
    def _rim(self) -> tuple[float, float]:
        """The far tails of x, well inside the place where we stop. A finite risk owes them next to nothing."""
        prior, cells = self.prior, self.marginal
        left_out = prior.chances[(prior.points < self._marks[0]) | (prior.points > self._marks[-1])].sum()
        level, order = 1e-15 + 30 * left_out, np.argsort(cells.points, axis=None)
        points, chances = cells.points.ravel()[order], cells.chances.ravel()[order]
        return points[np.argmax(chances.cumsum() > level)], points[::-1][np.argmax(chances[::-1].cumsum() > level)]

    def _simulated(self, seed: int) -> MeasuredRisk:
        """The mean of min_a R(a | x). Every number of observations gets the same unknowns, and the same first ones."""
        prior, n, rng = self.posterior.prior, len(self.posterior.columns), np.random.default_rng(seed)
        count = int(np.clip((40_000 if self.loss.choice is None else 5000) // n, 500, 4000))
        values = prior.draw(rng.random((count, prior.draw_width)), rng)[:, 0]
        _, risks, _ = self.posterior.at(self.loss, self._likelihood.at(values, "ppf", rng.random((n, count))))
        least = risks.min(axis=0)
        if not np.isfinite(least).all():
            return MeasuredRisk(np.inf, np.ones(1))
        if self.loss.choice is None and self.posterior.is_settled(before := with_losses(self.prior, self.loss)[0])[0]:
            # The mean of each action's risk is known, so the part of the noise that they share can be taken out.
            controls = (risks - before.means).T
            least = least - controls @ np.linalg.lstsq(controls - controls.mean(axis=0), least - least.mean())[0]
        shares = np.bincount(risks.argmin(axis=0), minlength=len(risks)) / count
        return MeasuredRisk(float(least.mean()), shares, float(least.std(ddof=1) / count**0.5))
