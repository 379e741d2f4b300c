"""Whether later rows prove that a broken limit or a high loss is over. That they fail to show it is no proof."""

from minrisk.assess.totals import EXPECTED, PAID
from minrisk.monitoring.forecasts import bias_of, fall_in_gain, shown_gain
from minrisk.monitoring.limits import limit_excess
from minrisk.monitoring.record import Finding
from minrisk.monitoring.window import FEWEST_JUDGED, Window
from minrisk.stats.shares import normal_tail

OF_OUTCOMES = ("loss", "calibration", "bias", "gain")
NEED_PROOF = ("limit", *OF_OUTCOMES)
_ALPHA, _MOST_LEFT = 0.002, 1 / 3


def has_mended(finding: Finding, earlier: list[Window], later: Window) -> bool:
    """They must be better beyond chance, and most of the way back, against the earlier rows that show it most surely.

    A period that alarmed may be only the unluckiest of many in the same trouble, and any others would beat it.
    """
    now, *others = (
        limit_excess(one, finding.limit) if finding.limit else _loss_excess(one, finding) for one in (later, *earlier)
    )
    then = max(filter(None, others), key=lambda one: one[0] / (one[1] ** 0.5 or 1e-300), default=None)
    if then is None or now is None:
        return False
    return now[0] <= _MOST_LEFT * then[0] and normal_tail(then[0] - now[0], then[1] + now[1]) < _ALPHA


def _loss_excess(window: Window, finding: Finding) -> tuple[float, float] | None:
    """By how much the real loss is over the fitted or the promised one, and the variance of that."""
    totals, fitted = window.labelled, window.policy.summary.risk
    if totals.rows < FEWEST_JUDGED:
        return None
    if finding.kind == "bias":
        return bias_of(window)
    if finding.kind == "gain":
        return None if shown_gain(window) is None else fall_in_gain(window)
    usual = fitted if finding.kind == "loss" and fitted is not None else totals.mean(EXPECTED)
    return totals.mean(PAID) - usual, totals.spread(PAID) / window.effective_labels
