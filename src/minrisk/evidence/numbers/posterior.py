"""Bayes' rule for one unknown number: p(t | x) ∝ p(t) p(x | t), integrated numerically."""

from functools import cached_property
from typing import ClassVar, Literal

import numpy as np

from minrisk.basics.arrays import Bools, Floats, Ints
from minrisk.basics.messages import option
from minrisk.basics.record import require
from minrisk.data.rows import Rows
from minrisk.evidence.features import finite_matrix, refuse_cells
from minrisk.evidence.forecaster import Forecaster
from minrisk.evidence.known.compound import AnyDistribution
from minrisk.evidence.known.statistic import OfDraws, Statistic
from minrisk.evidence.known.univariate import Univariate, has_own, in_far_tails
from minrisk.evidence.numbers.cells import FINEST, Quadrature
from minrisk.evidence.numbers.expected import as_predictive, with_losses
from minrisk.evidence.numbers.likelihood import Likelihood
from minrisk.theory.loss import Loss
from minrisk.theory.loss_values import LossValues
from minrisk.theory.predictive import Predictive

MOST_DOUBT = 1e-4
"""The share of an integral that may be unsettled."""
_BLOCK = 256
"""Rows that are integrated together."""
_REACH = 16.0 ** np.arange(16)
_UNDERFLOW = -650


class Posterior(Forecaster, OfDraws):
    """Without a `likelihood`, every row has the prior."""

    kind: Literal["posterior"] = "posterior"
    refuses_gaps: ClassVar[bool] = True
    unknown: str
    prior: AnyDistribution
    likelihood: Likelihood | None = None

    def model_post_init(self, _: object) -> None:
        is_number = self.prior.axes in (("continuous",), ("discrete",)) and not any(self.prior.words())
        require(is_number and self.prior.landmarks(), "the prior must be a distribution of one number")
        require(not self.likelihood or self.likelihood.names == {self.unknown}, "the likelihood must read the unknown")

    @property
    def title(self) -> str:
        return f"a prior on {self.unknown}"

    @property
    def columns(self) -> tuple[str, ...]:
        return () if self.likelihood is None else self.likelihood.columns

    @property
    def statistic(self) -> Statistic | None:
        return None if self.likelihood is None else self.likelihood.statistic

    def predict(self, rows: Rows) -> list[Predictive]:
        with in_far_tails():
            cells = self.cells(self._read(rows)).refined(largest_share=1 / 256)
            self._check(rows, cells.log_totals, self.is_settled(cells))
            return [as_predictive(cells)]

    def suits(self, loss: Loss, changes_outcome: bool) -> bool:
        return loss.unknowns == (self.unknown,) and not loss.columns and super().suits(loss, changes_outcome)

    def solved(self, loss: Loss, rows: Rows) -> LossValues:
        with in_far_tails():
            logs, risks, amounts = self.at(loss, self._read(rows))
        self._check(rows, logs, np.isfinite(risks.sum(axis=0)))
        return LossValues.of_risks(risks, None if loss.choice is None else amounts)

    def at(self, loss: Loss, x: Floats) -> tuple[Floats, Floats, Floats]:
        """For each column of x: log p(x), the risks (k × n; NaN unless they settle), and any best amount."""
        x, back = np.unique(x, axis=1, return_inverse=True)
        n = x.shape[1]
        logs, risks, amounts = np.full(n, -np.inf), np.zeros((len(loss.actions), n)), np.zeros(n)
        for start in range(0, n, _BLOCK):
            block = np.arange(start, min(start + _BLOCK, n))
            cells = self.cells(x[:, block])
            if not (is_possible := np.isfinite(cells.log_totals)).any():
                continue
            if not is_possible.all():
                cells = self.cells(x[:, (block := block[is_possible])])
            cells, amounts[block] = with_losses(cells, loss)
            logs[block] = cells.log_totals
            risks[:, block] = np.where(self.is_settled(cells), cells.means, np.nan)
        return logs[back.ravel()], risks[:, back.ravel()], amounts[back.ravel()]

    def stages(self, rows: Rows | None = None) -> dict[str, Quadrature]:
        """The "prior"; and the "posterior" of a row, if it holds an observation."""
        found = {"prior": self.replace(likelihood=None).cells(np.zeros((0, 1)))}
        return found if rows is None or not self.columns else found | {"posterior": self.cells(self._read(rows))}

    def cells(self, x: Floats) -> Quadrature:
        """The posterior for each column of x. Its `log_totals` are log p(x)."""
        likelihood, start = self.likelihood, self._start

        def log_joint(row: Ints, values: Floats) -> Floats:
            logs = self.log_prior(values)
            return (logs if likelihood is None else logs + likelihood.log_density(x[:, row], values))[None]

        row, low, high = np.repeat(np.arange(x.shape[1]), len(start[0])), *np.tile(start, x.shape[1])
        cells = Quadrature.of(log_joint, self.prior.axes == ("discrete",), row, low, high)
        if likelihood is None:
            return cells.refined()
        # However narrow the likelihood is, it lies where an observation is the median, and ends where one is an end.
        ordered = np.sort(x, axis=0)
        for one in ordered[np.unique(np.linspace(0, len(x) - 1, 9).astype(int))]:
            cells = cells.cut(lambda row, values, one=one: likelihood.at(values, "cdf", one[row]) - 0.5, near=0.49)  # type: ignore[misc]
        cells = cells.cut(lambda row, values: likelihood.at(values, "support")[0] - ordered[0, row])
        return cells.cut(lambda row, values: likelihood.at(values, "support")[1] - ordered[-1, row]).refined()

    def is_settled(self, cells: Quadrature) -> np.ndarray:
        """For each row: whether the integrals are finite, and owe nothing to where we stopped."""
        return np.isfinite(cells.log_totals) & (cells.doubts(self._rim) < MOST_DOUBT)

    def log_prior(self, values: Floats) -> Floats:
        logs = self.prior.log_density(values.reshape(-1, 1)).reshape(values.shape)
        for low, high, level in self._slivers:
            logs[(low <= values) & (values <= high)] = level
        return logs

    @cached_property
    def _marks(self) -> Floats:
        return (self.prior.landmarks() or [np.zeros(0)])[0]

    @cached_property
    def _start(self) -> Floats:
        """The low and the high ends of the cells that every row begins with."""
        marks, is_discrete = self._marks, self.prior.axes == ("discrete",)
        if is_discrete and not isinstance(self.prior, Univariate):
            return np.array([marks, marks])
        if isinstance(self.prior, Univariate):
            marks = marks[np.unique(np.linspace(0, len(marks) - 1, 17).astype(int))]
        # Steps grow away from the bulk, far past the last landmark; and away from each pole.
        reach = (np.ptp(marks) or 1.0) * _REACH
        near_poles = [
            end + (high - low) * sign * 16.0 ** np.arange(25)
            for low, high, _ in self._slivers
            for end, sign in ((low, 1), (high, -1))
        ]
        edges = np.concatenate([marks[0] - reach, marks, marks[-1] + reach, *near_poles])
        if isinstance(self.prior, Univariate):
            edges = edges.clip(*self.prior.frozen.support())
        edges = np.unique(edges[abs(edges) < 1e150])
        return np.array([edges, np.append(edges[1:] - 1, edges[-1])] if is_discrete else [edges[:-1], edges[1:]])

    @cached_property
    def _rim(self) -> tuple[float, float]:
        reach = (np.ptp(self._marks) or 1.0) * _REACH[-2]
        return max(self._marks[0] - reach, -1e140), min(self._marks[-1] + reach, 1e140)

    @cached_property
    def _slivers(self) -> list[tuple[float, float, float]]:
        """Floats cannot trace a density that is infinite at an end. So a sliver there is flat, with its true chance."""
        slivers = []
        for side, end in enumerate(self._marks[[0, -1]] if self.prior.axes == ("continuous",) else ()):
            inside = end + (1 - 2 * side) * max(FINEST, 2**20 * abs(np.spacing(end))) * np.array([1.0, 2.0])
            near, further = self.prior.log_density(inside[:, None])
            if near > further + 1e-3 and not self.prior.covers(np.array([end]))[0]:
                level = np.log(self.prior.tails(inside)[side, 0] / abs(inside[0] - end))
                slivers.append((min(end, inside[0]), max(end, inside[0]), level))
        return slivers

    def _read(self, rows: Rows) -> Floats:
        x = finite_matrix(self.completed(rows), self.columns)
        refuse_cells(np.isnan(x), rows, self.columns, f"is missing. Fill it in, or decide with {option('on_missing')}.")
        return x.T

    def _check(self, rows: Rows, logs: Floats, is_settled: Bools) -> None:
        """`logs` are each row's log p(x)."""
        if self.likelihood is None:
            return
        rows, name = self.completed(rows), self.columns[0]
        others = ", with the other observations," if len(self.columns) > 1 else ""
        remedy = "Check the value and its unit."
        rows.refuse(logs == -np.inf, name, f"cannot occur{others} under this prior and measurement. {remedy}")
        # Where SciPy takes the log of a density that has underflowed, the true peak may be lost.
        families = [self.likelihood.family, *([self.prior.frozen.dist] if isinstance(self.prior, Univariate) else [])]
        is_in_logs = all(has_own(one, "_logpmf" if hasattr(one, "logpmf") else "_logpdf") for one in families)
        is_lost = (logs < _UNDERFLOW * len(self.columns)) & (not is_in_logs)
        problem = f"lies too far in the tails{others} for the expected loss to be computed. {remedy}"
        rows.refuse(is_lost | ~is_settled, name, problem)
