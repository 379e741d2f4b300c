"""The generalised chi-square distribution: a quadratic in independent standard normals."""

from dataclasses import dataclass

import numpy as np

from minrisk.basics.arrays import Floats

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(16)
_STEEPEST_TILT = np.pi / 6
_FARTHEST = 1e14


@dataclass(frozen=True, eq=False)
class GeneralisedChiSquare:
    """Q = Σ_i (squares_i z_i² + slopes_i z_i) + constant. It must not be constant."""

    squares: Floats
    slopes: Floats
    constant: float

    def tails(self, threshold: float) -> tuple[float, float]:
        """P(Q ≤ threshold) and P(Q > threshold). Even a tiny one keeps its digits, unless it is within rounding of
        an end of Q's range."""
        from scipy.special import ndtr

        spread = float(np.sqrt((2 * self.squares**2 + self.slopes**2).sum()))
        squares, slopes, t = self.squares / spread, self.slopes / spread, (threshold - self.constant) / spread
        if not squares.any():
            return float(ndtr(t)), float(ndtr(-t))
        if t >= squares.sum():
            above = _upper_tail(squares, slopes, t)
            return 1 - above, above
        below = _upper_tail(-squares, slopes, -t)
        return below, 1 - below

    def cumulant(self, s: float) -> float:
        """K(s) = log E[exp(sQ)]."""
        return float(_cumulant(self.squares, self.slopes, np.array(s))) + s * self.constant


def _cumulant(squares: Floats, slopes: Floats, s: np.ndarray) -> np.ndarray:
    """K(s) = Σ_i ½ slopes_i² s² / (1 − 2 squares_i s) − ½ log(1 − 2 squares_i s)."""
    shrink = 1 - 2 * squares * s[..., None]
    return 0.5 * ((slopes * s[..., None]) ** 2 / shrink - np.log(shrink)).sum(axis=-1)


def _upper_tail(squares: Floats, slopes: Floats, t: float) -> float:
    """P(Q > t) = Im ∫ exp(φ(s)) ds / π, with φ(s) = K(s) − st − log s, from a real s > 0 up to i∞.

    The path starts at the saddle point, where nothing cancels, and leans towards the steepest descent, so that the
    integrand dies away instead of oscillating. All its singularities are real, so the path meets none.
    """
    from scipy.optimize import brentq

    def exponent(s: np.ndarray) -> np.ndarray:
        return _cumulant(squares, slopes, s) - s * t - np.log(s)

    def gradient(s: complex) -> complex:
        shrink = 1 - 2 * squares * s
        return ((squares + slopes**2 * s * (1 - squares * s) / shrink) / shrink).sum() - t - 1 / s

    pole = min(1 / (2 * squares.max()), _FARTHEST) if squares.max() > 0 else _FARTHEST
    if gradient(pole * (1 - 1e-12)).real <= 0:
        return 0.0
    saddle = float(np.exp(brentq(lambda log: gradient(np.exp(log)).real, -8, np.log(pole) - 1e-12, xtol=1e-14)))
    peak = float(exponent(np.array(saddle)))
    if peak < -800:
        return 0.0
    shrink = 1 - 2 * squares * saddle
    width = ((2 * squares**2 / shrink**2 + slopes**2 / shrink**3).sum() + saddle**-2) ** -0.5
    s, step, total = complex(saddle), 1j * width, 0j
    while abs(s) < _FARTHEST:
        values = np.exp(exponent(s + step * (1 + _NODES) / 2) - peak)
        total, s = total + step / 2 * (values @ _WEIGHTS), s + step
        if abs(values[-1] * s) < 1e-13 * width:
            break
        descent = -np.conj(gradient(s))
        tilt = np.clip(np.arctan2(descent.real, abs(descent.imag)), -_STEEPEST_TILT, _STEEPEST_TILT)
        step = 1j * np.exp(-1j * tilt) * min(s.imag, 8 / abs(descent))
    return float(np.exp(peak) * total.imag / np.pi)
