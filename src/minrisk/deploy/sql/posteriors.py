"""Arithmetic on a row's log scores, and their calibration."""

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.deploy.sql.expression import LARGEST, Value, bounded_exp, call, case, greatest, least, ln, total
from minrisk.deploy.sql.steps import Steps
from minrisk.evidence.calibration.maps import Affine, Calibration, Curve, Uncalibrated


def moved(steps: Steps, scores: list[Value], shift: Floats) -> list[Value]:
    return [steps.name("score", score + by) for score, by in zip(scores, shift.tolist(), strict=True)]


def below_top(steps: Steps, scores: list[Value]) -> list[Value]:
    """s_j − max_l s_l."""
    top = steps.name("top", greatest(*scores))
    return [steps.name("shifted", steps.arithmetic("-", score, top)) for score in scores]


def log_posteriors(steps: Steps, scores: list[Value]) -> list[Value]:
    shifted = below_top(steps, scores)
    log_mass = steps.name("log_mass", ln(total(map(bounded_exp, shifted))))
    return [steps.name("log_posterior", score - log_mass) for score in shifted]


def log_sum_exp(steps: Steps, word: str, terms: list[Value]) -> Value:
    """log Σ exp(term), for terms that are not hugely positive; −∞ if all are −∞, or there are none."""
    top = steps.name(word, greatest(*terms) if terms else -np.inf)
    if len(terms) <= 1:
        return top
    return steps.name(word, top + ln(total(bounded_exp(term - greatest(top, -LARGEST)) for term in terms)))


def segments(steps: Steps, x: Value, knots: Floats, values: Floats) -> list[tuple[Value, Value]]:
    """`np.interp` between the knots, as branches to follow the one for x below the first."""
    branches = []
    for i, slope in enumerate((np.diff(values) / np.diff(knots)).tolist()):
        run = x - knots[i]
        if steps.engine.traps and slope:
            run = greatest(run, 1e-300 / max(abs(slope), 1e-300))
        branches.append((x < knots[i + 1], slope * run + values[i]))
    return branches


def log_odds(steps: Steps, scores: list[Value]) -> Value:
    return steps.name("odds", steps.arithmetic("-", scores[1], scores[0]))


def two_class_scores(steps: Steps, odds: Value) -> list[Value]:
    return [steps.name("score", least(-odds, 0.0)), steps.name("score", least(odds, 0.0))]


def calibrated(steps: Steps, calibration: Calibration, scores: list[Value]) -> list[Value]:
    """`calibration.apply`."""
    if isinstance(calibration, Uncalibrated):
        return scores
    if isinstance(calibration, Affine):
        return _affine(steps, calibration, scores)
    if len(calibration.curves) == 1:
        return two_class_scores(steps, _on_curve(steps, calibration.curves[0], log_odds(steps, scores)))
    odds = [_on_curve(steps, *pair) for pair in zip(calibration.curves, log_posteriors(steps, scores), strict=True)]
    # log σ(t) = min(t, 0) − log(1 + exp(−|t|))
    return [steps.name("score", least(t, 0.0) - ln(bounded_exp(-abs(t)) + 1.0)) for t in odds]


def _affine(steps: Steps, affine: Affine, scores: list[Value]) -> list[Value]:
    if affine.floor:
        odds = [steps.name("mass", bounded_exp(score)) for score in below_top(steps, scores)]
        mass = steps.name("mass", total(odds))
        scaled = [affine.scale * ln(part / mass + affine.floor) for part in odds]
    else:
        scores = below_top(steps, scores) if affine.scale > 1 else scores
        scaled = [steps.arithmetic("*", score, affine.scale) for score in scores]
    return moved(steps, scaled, affine.bias)


def _on_curve(steps: Steps, curve: Curve, score: Value) -> Value:
    """`Curve.at`. Distances are kept within bounds that change no digit, and let nothing underflow or overflow."""
    knots, values = curve.knots.tolist(), curve.values.tolist()
    near, far = curve.reach * 1e-30, min(curve.reach * 1e30, 1e305)

    def beyond(distance: Value) -> Value:
        return call("/", 1.0, call("/", curve.reach, greatest(distance, near)) + 1.0)

    branches = [(score < knots[0], values[0] - curve.below * beyond(knots[0] - greatest(score, knots[0] - far)))]
    branches += segments(steps, score, curve.knots, curve.values)
    last = curve.above * beyond(least(score, knots[-1] + far) - knots[-1]) + values[-1]
    return steps.name("calibrated", case(*branches, otherwise=last))
