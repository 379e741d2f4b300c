"""A two-class rule under a fixed loss, as bands of the posterior or of the user's own column."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.data.names import Label
from minrisk.decision.decider import Decider
from minrisk.evidence.scores import ScoreColumns
from minrisk.theory.posterior import log_odds, posterior, two_class_scores
from minrisk.theory.rule import PureRule, TableRule, ThresholdRule, bands

_EXTREME = 12.0
_REACH = 700.0
_BESIDE = 3e-9
"""A tuned threshold stands this close to the tied rows that it parts from the others."""


@dataclass(frozen=True)
class _Cut:
    text: str
    is_exact: bool
    goes_up: bool
    """Whether a row right at an exact cut belongs to the band above."""


def posterior_bands(decider: Decider, rule: PureRule) -> tuple[Floats, Ints]:
    """Thresholds on the log-odds of the posterior that users see, and each band's action."""
    if isinstance(rule, TableRule):
        return bands(rule.regrets(decider.loss.fixed_values).array * np.exp(decider.rule_shift - decider.shift))
    return _seen_odds(decider, rule.thresholds), rule.actions


def posterior_words(decider: Decider, rule: PureRule) -> list[str]:
    thresholds, actions = posterior_bands(decider, rule)
    names, label = [decider.loss.actions[i] for i in actions], decider.loss.classes[1]
    # Under a table, a tie goes to the action that is listed first; under thresholds, to the lower band.
    first_wins = np.diff(actions) < 0 if isinstance(rule, TableRule) else np.zeros(len(thresholds), dtype=bool)
    if len(thresholds) and np.abs(thresholds).max() > _EXTREME:
        return _sentences(f"the log-odds of {label}", _cuts(thresholds, 4, first_wins, most_digits=4), names)
    values = _probabilities(thresholds)
    return _sentences(f"P({label})", _cuts(values, _probability_digits(values), first_wins, most_digits=4), names)


def column_words(decider: Decider, rule: PureRule) -> list[str] | None:
    """The bands on one column of scores, which can be checked by eye; None if no column settles the action."""
    evidence = decider.evidence
    if not isinstance(evidence, ScoreColumns) or (len(evidence.columns) > 1 and evidence.scale != "proba"):
        return None
    own, is_tuned = as_thresholds(decider, rule), isinstance(rule, ThresholdRule)
    values, actions = own.thresholds - (evidence.offset[1] - evidence.offset[0]), own.actions
    falls = evidence.names[1] is None
    if falls:
        values, actions = -values[::-1], actions[::-1]
    goes_up = np.full(len(values), falls) if is_tuned else np.diff(actions) < 0
    if evidence.scale == "proba":
        shares = _probabilities(values)
        # A finite cut leaves a probability of 1 above it and one of 0 below, however it rounds.
        goes_up = (goes_up | (shares > 1 - 1e-13)) & (shares > 1e-300)
        cuts = _cuts(shares, _probability_digits(shares) + (3 if is_tuned else 0), goes_up, most_digits=7)
    else:
        whole_digits = int(np.log10(np.clip(np.abs(values).max(initial=1), 1, 1e15))) + 1
        cuts = _cuts(values, max(6, whole_digits + 1), goes_up, max(7, whole_digits + 2), 0.0 if is_tuned else 1e-13)
    return _sentences(evidence.columns[-1], cuts, [decider.loss.actions[i] for i in actions])


def moves_scores(decider: Decider) -> bool:
    """Whether the posteriors differ from what the score columns say."""
    evidence = decider.evidence
    if not isinstance(evidence, ScoreColumns):
        return False
    return decider.calibration.method != "none" or bool(np.ptp(evidence.offset + decider.shift) > 1e-12)


def _seen_odds(decider: Decider, raw_odds: Floats) -> Floats:
    return log_odds(decider.calibration.apply(two_class_scores(raw_odds)) + decider.shift)


def as_thresholds(decider: Decider, rule: PureRule) -> ThresholdRule:
    """Bands of the evidence's own log-odds: bisection undoes calibration and prior. One out of reach is left out."""
    if isinstance(rule, ThresholdRule):
        return rule
    thresholds, actions = posterior_bands(decider, rule)
    ends = _seen_odds(decider, np.sinh([-_REACH, _REACH]))
    first, last = np.searchsorted(thresholds, ends)
    wanted = thresholds[first:last]
    low, high = np.full(len(wanted), -_REACH), np.full(len(wanted), _REACH)
    for _ in range(70):
        middle = (low + high) / 2
        above = _seen_odds(decider, np.sinh(middle)) > wanted
        low, high = np.where(above, low, middle), np.where(above, middle, high)
    return ThresholdRule(np.sinh(low), actions[first : last + 1])


def _probabilities(odds: Floats) -> Floats:
    return posterior(two_class_scores(odds))[:, 1]


def _probability_digits(values: Floats) -> int:
    """Three, and more near 1, where the nines say nothing."""
    return max(3, int(-np.log10(max(1 - values.max(initial=0), 1e-13))) + 2)


def _cuts(values: Floats, digits: int, ties_go_up: np.ndarray, most_digits: int, noise: float = 1e-13) -> list[_Cut]:
    """A cut that is a round number is printed whole, with the side that it is on. Any other is rounded.

    Within `noise` of that number, the cut counts as lying on it.
    """
    while len({f"{value:.{digits}g}" for value in values}) < len(values) and digits < 17:
        digits += 1
    cuts = []
    for value, tie_goes_up in zip(values.tolist(), ties_go_up.tolist(), strict=True):
        text = "0" if abs(value) < 1e-300 else f"{value:.{max(digits, most_digits)}g}"
        above = float(text) - value
        if abs(above) > _BESIDE * abs(value) + 1e-300:
            cuts.append(_Cut(f"{value:.{digits}g}", is_exact=False, goes_up=False))
        else:
            goes_up = tie_goes_up if abs(above) <= noise * abs(value) else above > 0
            cuts.append(_Cut(text, is_exact=True, goes_up=goes_up))
    return cuts


def _sentences(quantity: str, cuts: list[_Cut], actions: Sequence[Label]) -> list[str]:
    if not cuts:
        return [f"always {actions[0]}"]
    lines = [f"{actions[-1]} when {quantity} {'≥' if cuts[-1].goes_up else '>'} {cuts[-1].text}"]
    for band in range(len(cuts) - 1, 0, -1):
        low, high = cuts[band - 1], cuts[band]
        where = f"{quantity} is between {low.text} and {high.text}"
        if low.is_exact:
            where = f"{low.text} {'≤' if low.goes_up else '<'} {quantity} {'<' if high.goes_up else '≤'} {high.text}"
        lines.append(f"{actions[band]} when {where}")
    return [*lines, f"{actions[0]} otherwise"]
