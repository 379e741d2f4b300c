"""A rule in words: "decline when P(bad) > 0.167"."""

from collections.abc import Sequence

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.basics.names import Label
from minrisk.evidence.scores import ScoreColumns
from minrisk.policy.decider import Decider
from minrisk.policy.figures import correct_mask
from minrisk.policy.summary import Summary
from minrisk.theory.bayes import regret
from minrisk.theory.posterior import log_odds, posterior, two_class_scores
from minrisk.theory.rule import PureRule, TableRule, ThresholdRule, bands

_MOST_PARTS = 3


def with_rule_described(summary: Summary, decider: Decider) -> Summary:
    """Fill in the rule's words and its likelihood-ratio threshold."""
    return summary.replace(rule=_describe(decider), likelihood_ratio_threshold=_likelihood_ratio(summary, decider))


def posterior_bands(decider: Decider, rule: PureRule) -> tuple[Floats, Ints]:
    """Two classes, fixed loss: thresholds on the log-odds of the posterior that users see, and each band's action."""
    if isinstance(rule, TableRule):
        return bands(decider.table(rule, decider.loss.matrix))
    return log_odds(decider.calibration.apply(two_class_scores(rule.thresholds)) + decider.shift), rule.actions


def likelihood_ratio_threshold(log_odds_threshold: float, prior: Floats) -> float:
    """t in p(x|1)/p(x|2) > t: with the table W, t = (W_12 − W_22) P(2) / ((W_21 − W_11) P(1))."""
    with np.errstate(over="ignore"):
        return float(np.exp(np.log(prior[1] / prior[0]) - log_odds_threshold))


def _likelihood_ratio(summary: Summary, decider: Decider) -> float | None:
    if decider.prior is None or decider.loss.columns or decider.loss.matrix.shape != (2, 2):
        return None
    first_action = correct_mask(summary)[0].argmax()
    for rule in decider.rule.parts:
        thresholds, actions = posterior_bands(decider, rule)
        if len(thresholds) == 1 and actions[0] == first_action:
            threshold = likelihood_ratio_threshold(thresholds[0], decider.prior)
            return threshold if 0 < threshold < np.inf else None
    return None


def _describe(decider: Decider) -> tuple[str, ...]:
    rule = decider.rule
    if not rule.is_random:
        lines = _describe_part(decider, rule.parts[0])
    elif len(rule.parts) <= _MOST_PARTS and len(decider.loss.classes) == 2 and not decider.loss.columns:
        lines = _describe_draws(decider)
    else:
        lines = [f"draw one of {len(rule.parts)} close rules at random; each takes the action of least adjusted loss"]
    if decider.novelty is not None:
        action, rate = decider.loss.actions[decider.novelty.action], decider.novelty.rate
        lines.append(f"but {action} when the row is less likely under every class than all but {100 * rate:g}% of rows")
    return tuple(lines)


def _describe_draws(decider: Decider) -> list[str]:
    parts, shares = decider.rule.parts, decider.rule.shares
    words = [_describe_part(decider, part) for part in parts]
    if any(other != words[0] for other in words):
        return [f"with probability {share:.4g}: {', '.join(own)}" for own, share in zip(words, shares, strict=True)]
    # The parts differ only on the rows that tie at a threshold.
    cuts, actions = zip(*(posterior_bands(decider, part) for part in parts), strict=True)
    if len(parts) > 2 or len(cuts[0]) != 1:
        return [*words[0], "rows right at a threshold draw their side at random"]
    own_cuts = [
        part.thresholds if isinstance(part, ThresholdRule) else cut for part, cut in zip(parts, cuts, strict=True)
    ]
    action, chance = decider.loss.actions[actions[0][1]], shares[np.argmin(own_cuts)]
    return [*words[0], f"right at the threshold, {action} with probability {chance:.4g}"]


def _describe_part(decider: Decider, rule: PureRule) -> list[str]:
    loss, evidence = decider.loss, decider.evidence
    if isinstance(rule, ThresholdRule) and isinstance(evidence, ScoreColumns) and len(evidence.columns) == 1:
        return _column_bands(evidence, rule, loss.actions)
    if isinstance(rule, ThresholdRule) or (len(loss.classes) == 2 and not loss.columns):
        thresholds, actions = posterior_bands(decider, rule)
        names = [loss.actions[i] for i in actions]
        if len(thresholds) and np.abs(thresholds).max() > 12:
            return _bands(f"the log-odds of {loss.classes[1]}", _distinct(thresholds, 4), names)
        return _bands(f"P({loss.classes[1]})", _probabilities(posterior(two_class_scores(thresholds))[:, 1]), names)
    return [_table_words(decider, rule)]


def _column_bands(evidence: ScoreColumns, rule: ThresholdRule, actions: Sequence[Label]) -> list[str]:
    """Thresholds on the user's own column, which can be checked by eye."""
    values, names = rule.thresholds - (evidence.offset[1] - evidence.offset[0]), [actions[i] for i in rule.actions]
    if evidence.names[1] is None:
        values, names = -values[::-1], names[::-1]
    texts = (
        _probabilities(posterior(two_class_scores(values))[:, 1]) if evidence.scale == "proba" else _distinct(values, 6)
    )
    return _bands(evidence.columns[0], texts, names)


def _bands(quantity: str, cuts: list[str], actions: Sequence[Label]) -> list[str]:
    if not cuts:
        return [f"always {actions[0]}"]
    middle = [
        f"{actions[b]} when {quantity} is between {cuts[b - 1]} and {cuts[b]}" for b in range(len(cuts) - 1, 0, -1)
    ]
    return [f"{actions[-1]} when {quantity} > {cuts[-1]}", *middle, f"{actions[0]} otherwise"]


def _probabilities(values: Floats) -> list[str]:
    """Three digits, and more near 1, where the nines say nothing."""
    nines = int(-np.log10(max(1 - values.max(initial=0), 1e-13)))
    return _distinct(values, max(3, nines + 2))


def _distinct(values: Floats, digits: int) -> list[str]:
    while len({*(texts := [f"{value + 0:.{digits}g}" for value in values])}) < len(values) and digits < 17:
        digits += 1
    return texts


def _table_words(decider: Decider, rule: TableRule) -> str:
    loss = decider.loss
    if (
        not rule.weight.any()
        and (constant := np.flatnonzero(~regret(rule.penalty + rule.price[:, None]).any(axis=1))).size
    ):
        return f"always {loss.actions[constant[0]]}"
    weighted = bool(np.ptp(rule.weight) > 1e-9 or rule.penalty.any())
    classes = len(loss.classes)
    if (
        not loss.columns
        and loss.actions[:classes] == loss.classes
        and np.array_equal(loss.matrix[:classes], 1 - np.eye(classes))
    ):
        extra = loss.matrix[classes:] + rule.price[classes:, None]
        if not len(extra) and not rule.price.any():
            return "choose the most probable class" + (", after weighting the classes" if weighted else "")
        if len(extra) == 1 and np.ptp(extra) == 0 and not weighted and not rule.price[:classes].any():
            least = 1 - extra[0, 0]
            return f"choose the most probable class, but {loss.actions[-1]} when its probability is below {least:.3g}"
    words = "take the action of least expected loss"
    if loss.columns:
        words += f", given the row's {' and '.join(loss.columns)}"
    if weighted:
        words += ", after weighting the classes"
    charges = [
        f"{price:.4g} extra for {action}" for action, price in zip(loss.actions, rule.price, strict=True) if price
    ]
    return words + (f", charging {' and '.join(charges)}" if charges else "")
