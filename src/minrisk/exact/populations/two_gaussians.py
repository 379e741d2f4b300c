"""Two Gaussian classes in any dimension: their log-likelihood ratio is a generalised chi-square."""

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.basics.errors import InputError
from minrisk.evidence.known.classes import KnownClasses
from minrisk.evidence.known.compound import all_normals
from minrisk.evidence.models.gaussian.normal import Covariance
from minrisk.exact.populations.base import Space, masses_between
from minrisk.exact.populations.chi_square import GeneralisedChiSquare
from minrisk.theory.rule import bands

_ROUNDING = 1e-12
_FARTHEST = 1e30


class TwoGaussians(Space):
    """In suitable coordinates the first class is N(0, I) and the second N(`shift`, diag(`variances`))."""

    is_continuous = True
    tolerance = 1e-7

    def __init__(self, first: tuple[Floats, Floats], second: tuple[Floats, Floats]) -> None:
        whitener = Covariance(first[1]).whitener
        # Singular values keep small variances positive, and equal covariances need no decomposition at all.
        if np.array_equal(first[1], second[1]):
            axes, deviations = np.eye(len(whitener)), np.ones(len(whitener))
        else:
            axes, deviations, _ = np.linalg.svd(whitener @ np.linalg.cholesky(second[1]))
        with np.errstate(over="ignore", invalid="ignore"):
            shift = axes.T @ whitener @ (second[0] - first[0])
        if not np.abs([*shift, *deviations, *(1 / np.maximum(deviations, 1e-300))]).max() < _FARTHEST:
            raise InputError(
                f"The two Gaussians differ by over {_FARTHEST:.0e} standard deviations, or times, which is too much to "
                "compute with. Check their means and covariances."
            )
        variances = np.where(np.abs(deviations - 1) < _ROUNDING, 1.0, deviations**2)
        log_volume = 0.5 * float(np.log(variances).sum())
        self.are_alike = not shift.any() and (variances == 1).all()
        self.ratios = (
            GeneralisedChiSquare(
                (1 - 1 / variances) / 2, shift / variances, -0.5 * (shift**2 / variances).sum() - log_volume
            ),
            GeneralisedChiSquare((variances - 1) / 2, shift * np.sqrt(variances), 0.5 * (shift**2).sum() - log_volume),
        )
        """The distribution of log p(x|second) − log p(x|first) under each class."""

    def action_rate(self, table: Floats) -> Floats:
        thresholds, actions = bands(table)
        rate = np.zeros((2, len(table)))
        for j, ratio in enumerate(self.ratios):
            rate[j, actions] = masses_between(*np.array([ratio.tails(t) for t in thresholds]).reshape(-1, 2).T)
        return rate

    def bhattacharyya_bound(self, prior: Floats) -> float:
        """Bayes error ≤ √(P(1) P(2)) ∫ √(p(x|1) p(x|2)) dx."""
        return float(np.exp(self._log_bound(0.5, prior)))

    def chernoff_bound(self, prior: Floats) -> float:
        """Bayes error ≤ the least of P(1)^(1−s) P(2)^s ∫ p(x|1)^(1−s) p(x|2)^s dx over 0 ≤ s ≤ 1."""
        from scipy.optimize import minimize_scalar

        best = minimize_scalar(self._log_bound, bounds=(0, 1), args=(prior,), options={"xatol": 1e-10})
        return min(float(np.exp(best.fun)), self.bhattacharyya_bound(prior), float(prior.min()))

    def _log_bound(self, s: float, prior: Floats) -> float:
        return float(np.log(prior) @ [1 - s, s]) + self.ratios[0].cumulant(s)


def two_gaussians(known: KnownClasses) -> TwoGaussians | None:
    normals = all_normals(known.distributions)
    return TwoGaussians(*normals) if len(normals) == 2 else None
