"""A two-class rule under a fixed loss, as bands of the posterior or of the user's own column."""

from dataclasses import replace

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.decision.decider import Decider
from minrisk.evidence.scores import ScoreColumns
from minrisk.exact.populations.changes import exact_changes
from minrisk.explain.cuts import Cut, Quantity, exact_cut, value_of
from minrisk.explain.wording import NOTATION, Wording
from minrisk.theory.bayes import TIE
from minrisk.theory.loss_values import LossValues
from minrisk.theory.posterior import log_odds, two_class_scores
from minrisk.theory.rule import PureRule, TableRule, ThresholdRule, bands

_EXTREME = 12.0
_FARTHEST = 1e304


def posterior_bands(decider: Decider, rule: PureRule, losses: LossValues | None = None) -> tuple[Floats, Ints]:
    """Thresholds on the log-odds of the posterior that users see, and each band's action.

    A loss that depends on the row needs fixed `losses` to stand for it.
    """
    if isinstance(rule, TableRule):
        return bands(rule.regrets(losses or decider.loss.fixed_values).array * decider.belief.rescale)
    return _seen_odds(decider, rule.thresholds), rule.actions


def posterior_words(decider: Decider, rule: PureRule, wording: Wording) -> list[str]:
    """For reading at a glance: a cut that is no round number is rounded."""
    quantity, cuts, actions = _posterior_cuts(decider, rule)
    if quantity == "probability":
        return _sentences(decider, wording.chance(decider.classes[1]), cuts, actions, wording)
    subject = f"the log-odds of {decider.classes[1]}"
    return _sentences(decider, subject, cuts, actions, replace(wording, for_owner=False))


def is_rounded(decider: Decider, rule: PureRule) -> bool:
    """Whether `posterior_words` would mislead about the rows near a cut."""
    return not all(cut.is_exact for cut in _posterior_cuts(decider, rule)[1])


def column_words(decider: Decider, rule: PureRule, wording: Wording = NOTATION) -> list[str] | None:
    """The bands on one column of scores, with all the digits that they need; None if no column settles the action."""
    evidence = decider.evidence
    if not isinstance(evidence, ScoreColumns) or (len(evidence.columns) > 1 and evidence.scale != "proba"):
        return None
    own = as_thresholds(decider, rule, TIE if evidence.scale == "score" else 0.0)
    values, actions = own.thresholds - (evidence.offset[1] - evidence.offset[0]), own.actions
    falls = evidence.names[1] is None
    if falls:
        values, actions = -values[::-1], actions[::-1]
    quantities: dict[str, Quantity] = {"proba": "probability", "score": "score"}
    quantity = quantities.get(evidence.scale, "log-odds")
    # Undoing a score's calibration finds the last score of the lower band, so its ties go as a threshold's do.
    ties_go_up = np.diff(actions) < 0 if isinstance(rule, TableRule) and quantity != "score" else [falls] * len(values)
    cuts = [exact_cut(float(value), quantity, bool(up)) for value, up in zip(values, ties_go_up, strict=True)]
    return _sentences(decider, evidence.columns[-1], cuts, actions, replace(wording, for_owner=False))


def moves_scores(decider: Decider) -> bool:
    """Whether the posteriors differ from what the score columns say."""
    evidence = decider.evidence
    assert isinstance(evidence, ScoreColumns)
    return decider.belief.calibration.method != "none" or bool(np.ptp(evidence.offset + decider.belief.shift) > 1e-12)


def _seen_odds(decider: Decider, raw_odds: Floats) -> Floats:
    return log_odds(decider.belief.log_scores(two_class_scores(raw_odds)))


def as_thresholds(decider: Decider, rule: PureRule, tie: float = 0.0) -> ThresholdRule:
    """Bands of the evidence's own log-odds: bisection undoes calibration and prior. One out of reach is left out."""
    if isinstance(rule, ThresholdRule):
        return rule
    thresholds, actions = posterior_bands(decider, rule)
    # Log-odds within `tie` of a threshold go to the action that is listed first.
    thresholds = thresholds + np.where(np.diff(actions) < 0, -tie, tie)
    cuts, kept = exact_changes(lambda odds: thresholds.searchsorted(_seen_odds(decider, odds)), -_FARTHEST, _FARTHEST)
    return ThresholdRule(cuts, actions[kept])


def _posterior_cuts(decider: Decider, rule: PureRule) -> tuple[Quantity, list[Cut], Ints]:
    thresholds, actions = posterior_bands(decider, rule)
    quantity: Quantity = "log-odds" if np.abs(thresholds).max(initial=0) > _EXTREME else "probability"
    values = [value_of(threshold, quantity) for threshold in thresholds.tolist()]
    # Near a probability of 1 the nines say nothing, so they are not counted.
    digits = 4 if quantity == "log-odds" else max(3, int(-np.log10(1 - max(values, default=0))) + 2)
    while len({f"{value:.{digits}g}" for value in values}) < len(values) and digits < 17:
        digits += 1
    cuts = []
    for threshold, value, step in zip(thresholds.tolist(), values, np.diff(actions).tolist(), strict=True):
        # Under a table, a tie goes to the action that is listed first; under thresholds, to the lower band.
        cut = exact_cut(threshold, quantity, isinstance(rule, TableRule) and step < 0)
        is_short = float(cut.text) == float(f"{float(cut.text):.{max(digits, 4)}g}")
        cuts.append(cut if is_short else Cut(f"{value:.{digits}g}", goes_up=False, is_exact=False))
    return quantity, cuts, actions


def _sentences(decider: Decider, subject: str, cuts: list[Cut], chosen: Ints, wording: Wording) -> list[str]:
    actions = [decider.actions[i] for i in chosen]
    if not cuts:
        return [f"always {actions[0]}"]
    ge, le = ("≥", "≤") if wording.tells_ties else (">", "<")
    lines = [f"{actions[-1]} when {subject} {wording.beyond(ge if cuts[-1].goes_up else '>', cuts[-1].text)}"]
    for band in range(len(cuts) - 1, 0, -1):
        low, high = cuts[band - 1], cuts[band]
        where = f"{subject} {wording.between(low.text, high.text)}"
        if low.is_exact and not wording.for_owner:
            where = f"{low.text} {le if low.goes_up else '<'} {subject} {'<' if high.goes_up else le} {high.text}"
        lines.append(f"{actions[band]} when {where}")
    return [*lines, f"{actions[0]} otherwise"]
