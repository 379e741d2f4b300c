"""Log scores as a starting point plus one part per column, and how such a sum passes through a curve.

Each step replaces a curve by its chord from the start to the row's own value. So the parts always add up exactly.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.data.hidden import HiddenRows
from minrisk.data.rows import Rows
from minrisk.evidence.calibration.maps import Affine, Calibration, Uncalibrated
from minrisk.theory.posterior import log_odds, log_posterior, two_class_scores

_TEMPERATURES = (1 / 32, 1 / 8, 3 / 8, 1.0)
_RULED_OUT = 745.0
"""How far below the best class a class that is ruled out is put. Its posterior is still 0, and differences exist."""


class Contributions(NamedTuple):
    """A value for each class and row: `start` (c) plus the sum of `parts` (columns × c × n)."""

    start: Floats
    parts: Floats

    @property
    def end(self) -> Floats:
        """n × c."""
        return self.start + self.parts.sum(axis=0).T

    def calibrated(self, calibration: Calibration) -> "Contributions":
        """From log scores to calibrated ones."""
        if isinstance(calibration, Uncalibrated):
            return self
        if isinstance(calibration, Affine) and not calibration.floor:
            return Contributions(calibration.scale * self.start + calibration.bias, calibration.scale * self.parts)
        if len(self.start) == 2:
            before = log_odds(np.vstack([self.start, self.end]))
            after = log_odds(calibration.apply(two_class_scores(before)))
            return Contributions(np.array([0.0, after[0]]), self._against(0) * _chord(before, after))
        # These maps take each class's log posterior on its own.
        logs = self.normalised()
        before = np.vstack([logs.start, logs.end])
        after = calibration.apply(before)
        return Contributions(after[0], logs.parts * _chord(before, after).T)

    def normalised(self) -> "Contributions":
        """From log scores s to log posteriors: Δ log P_j = Δs_j − Σ_l L_l Δs_l / Σ_l L_l, where L = ΔP / Δ log P."""
        start, end = log_posterior(self.start[None]), log_posterior(self.end)
        slopes = logarithmic_mean(start, end).T
        # Measured from the likeliest class, a huge score cannot swallow the small change in that class's posterior.
        parts = self._against(end.argmax(axis=1))
        parts -= np.einsum("dcn,cn->dn", parts, slopes / slopes.sum(axis=0))[:, None]
        return Contributions(start[0], parts)

    def posterior(self) -> "Contributions":
        """From log scores to P(j|x)."""
        logs = self.normalised()
        return Contributions(np.exp(logs.start), logs.parts * logarithmic_mean(logs.start, logs.end).T)

    def _against(self, reference: int | np.ndarray) -> Floats:
        return self.parts - self.parts[:, reference, np.arange(self.parts.shape[2])][:, None]


def logarithmic_mean(log_a: Floats, log_b: Floats) -> Floats:
    """(a − b) / (log a − log b), the slope of a chord of exp. It is never 0."""
    apart = np.maximum(np.abs(log_a - log_b), 1e-300)
    # Underflow is slow, and so small a slope counts for nothing.
    return np.exp(np.maximum(np.maximum(log_a, log_b), -200.0)) * -np.expm1(-apart) / apart


def mixing_weights(log_shares: Floats, log_densities: Floats) -> Floats:
    """Weights ω, n × m, with log Σ_m π_m p_m = Σ_m ω_m log p_m: they turn a mixture's log density into a sum.

    ω is each component's responsibility, averaged as the densities are switched on: Σ π_m p_m^t, for t from 0 to 1.
    """
    weights = np.zeros_like(log_densities)
    below_best = log_densities - log_densities.max(axis=1, keepdims=True)
    last_t, last_logs, last = 0.0, log_shares, np.exp(log_shares)
    for t in _TEMPERATURES:
        logs = log_shares + t * below_best
        # Underflow is slow, and so small a responsibility counts for nothing.
        now = np.exp(np.maximum(logs, -300.0))
        total = now.sum(axis=1, keepdims=True)
        now /= total
        logs -= np.log(total)
        # The logarithmic mean of the two, without exponentials of its own: this loop is most of a kernel's work.
        run = logs - last_logs
        slopes = np.divide(now - last, run, out=now.copy(), where=np.abs(run) > 1e-7)
        weights += slopes * ((t - last_t) / slopes.sum(axis=1, keepdims=True))
        last_t, last_logs, last = t, logs, now
    return weights


def _chord(before: Floats, after: Floats) -> Floats:
    """The slope from the first row, which is the start, to each of the others. Any slope suits a row that stays put."""
    run = before[1:] - before[0]
    return np.divide(after[1:] - after[0], run, out=np.ones_like(run), where=np.abs(run) > 1e-12)


def unveiled(log_likelihood: Callable[[Rows], Floats], rows: Rows, columns: Sequence[str]) -> Floats:
    """What each column adds to log p(x|j), columns × c × n, when they are shown in turn and in reverse.

    This is the Shapley value where there are two columns, or the columns are independent.
    """

    def seeing(shown: Sequence[str]) -> Floats:
        hidden = {name: np.zeros(len(rows), dtype=bool) for name in columns if name not in shown}
        logs = log_likelihood(HiddenRows(rows, hidden)).T
        return np.where(logs > -np.inf, logs, logs.max(axis=0) - _RULED_OUT)

    whole, inner = seeing(columns), range(1, len(columns))
    forwards = np.diff([np.zeros_like(whole), *(seeing(columns[:i]) for i in inner), whole], axis=0)
    backwards = -np.diff([whole, *(seeing(columns[i:]) for i in inner), np.zeros_like(whole)], axis=0)
    return ((forwards + backwards) / 2)[: len(columns)]
