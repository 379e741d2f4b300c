"""A rule in words: "decline when P(bad) > 0.167"."""

from dataclasses import replace

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.decision.decider import Decider
from minrisk.evidence.scores import ScoreColumns
from minrisk.explain.band_text import always, column_words, is_rounded, moves_scores, posterior_bands, posterior_words
from minrisk.summary.limits import correct_mask
from minrisk.summary.record import Summary
from minrisk.theory.formula import Formula, Operation, evaluate_formula, formula_columns, formula_text
from minrisk.theory.loss import Loss
from minrisk.theory.loss_values import regret
from minrisk.theory.rule import PureRule, TableRule, ThresholdRule

_MOST_PARTS = 3


def with_rule_described(summary: Summary, decider: Decider) -> Summary:
    """Fill in the rule's words and its likelihood-ratio threshold."""
    [part, *others] = decider.rule.parts
    has_one_table = isinstance(part, TableRule) and not others
    is_on_scores = isinstance(decider.evidence, ScoreColumns) and _has_bands(decider) and has_one_table
    if is_on_scores and (moves_scores(decider) or is_rounded(decider, part)):
        summary = summary.replace(regions=tuple(column_words(decider, part) or ()))
    return summary.replace(rule=_describe(decider), likelihood_ratio_threshold=_likelihood_ratio(summary, decider))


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
    elif len(rule.parts) <= _MOST_PARTS and _has_bands(decider):
        lines = _describe_draws(decider)
    else:
        lines = [f"draw one of {len(rule.parts)} close rules at random; each takes the action of least adjusted loss"]
    if decider.belief.novelty is not None:
        action, rate = decider.loss.actions[decider.belief.novelty.action], decider.belief.novelty.rate
        lines.append(f"but {action} when the row is less likely under every class than all but {100 * rate:g}% of rows")
    return tuple(lines)


def _describe_draws(decider: Decider) -> list[str]:
    parts, shares = decider.rule.parts, decider.rule.shares
    words = [_describe_part(decider, part) for part in parts]
    plain, *others = ([line.replace("≥", ">").replace("≤", "<") for line in own] for own in words)
    if any(other != plain for other in others):
        return [f"with probability {share:.4g}: {', '.join(own)}" for own, share in zip(words, shares, strict=True)]
    # The parts differ only on the rows that tie at a threshold.
    cuts, actions = zip(*(posterior_bands(decider, part) for part in parts), strict=True)
    if len(parts) > 2 or len(cuts[0]) != 1:
        return [*plain, "rows right at a threshold draw their side at random"]
    own_cuts = [
        part.thresholds if isinstance(part, ThresholdRule) else cut for part, cut in zip(parts, cuts, strict=True)
    ]
    action, chance = decider.loss.actions[actions[0][1]], shares[np.argmin(own_cuts)]
    return [*plain, f"right at the threshold, {action} with probability {chance:.4g}"]


def _describe_part(decider: Decider, rule: PureRule) -> list[str]:
    if isinstance(rule, ThresholdRule):
        return column_words(decider, rule) or posterior_words(decider, rule)
    if _has_bands(decider):
        return posterior_words(decider, rule)
    # What a limit charges does not grow with the amount, which then no longer cancels.
    is_charged = rule.penalty.any() or rule.price.any()
    if len(decider.classes) == 2 and not is_charged and (factored := _without_common_factor(decider.loss)):
        multiples, amount = factored
        return [*posterior_words(replace(decider, loss=multiples), rule), f"the same for any {amount} above 0"]
    return [_table_words(decider, rule)]


def _has_bands(decider: Decider) -> bool:
    return len(decider.loss.classes) == 2 and not decider.loss.columns


def _weighting_words(rule: TableRule) -> str:
    if rule.penalty.any():
        return ", with an extra cost on what the limits restrict"
    return ", counting mistakes on some classes more than on others" if np.ptp(rule.weight) > 1e-9 else ""


def _table_words(decider: Decider, rule: TableRule) -> str:
    loss = decider.loss
    charges = rule.penalty + rule.price[:, None]
    if not rule.weight.any() and (is_free := ~regret(charges).any(axis=1)).any():
        return always(loss.actions[is_free.argmax()])
    weighted = bool(_weighting_words(rule))
    classes = len(loss.classes)
    names_classes = not loss.columns and loss.actions[:classes] == loss.classes
    if names_classes and np.array_equal(loss.matrix[:classes], 1 - np.eye(classes)):
        extra = loss.matrix[classes:] + rule.price[classes:, None]
        if not len(extra) and not rule.price.any():
            return "choose the most probable class" + _weighting_words(rule)
        if len(extra) == 1 and np.ptp(extra) == 0 and not weighted and not rule.price[:classes].any():
            least = 1 - extra[0, 0]
            return f"choose the most probable class, but {loss.actions[-1]} when its probability is below {least:.12g}"
    words = "take the action of least expected loss"
    if loss.columns:
        words += f", given the row's {' and '.join(loss.columns)}"
    words += _weighting_words(rule)
    prices = [f"{price:.4g} extra for {name}" for name, price in zip(loss.actions, rule.price, strict=True) if price]
    return words + (f", counting {' and '.join(prices)} to keep within the capacity" if prices else "")


def _without_common_factor(loss: Loss) -> tuple[Loss, str] | None:
    """A loss whose cells are all 0 or multiples of one amount, as those multiples and that amount; else None."""
    cells = [[_factored(cell) for cell in row] for row in loss.cells]
    amounts = {amount for row in cells for multiple, amount in row if multiple}
    if len(amounts) != 1 or (amount := amounts.pop()) is None:
        return None
    multiples = [[multiple for multiple, _ in row] for row in cells]
    return Loss.from_matrix(multiples, rows="actions", actions=loss.actions, classes=loss.classes), formula_text(amount)


def _factored(formula: Formula) -> tuple[float, Formula | None]:
    """A number, and what it multiplies: None if the formula reads no column."""
    if not formula_columns(formula):
        return float(evaluate_formula(formula, str)), None
    if not isinstance(formula, Operation) or formula.operator not in ("*", "/"):
        return 1.0, formula
    multiples, amounts = zip(*map(_factored, formula.operands), strict=True)
    varying = [amount for amount in amounts if amount is not None]
    if formula.operator == "/" and amounts[1:].count(None) < len(amounts) - 1:
        return 1.0, formula
    multiple = float(evaluate_formula(Operation(formula.operator, multiples), str))
    return multiple, varying[0] if len(varying) == 1 else Operation("*", tuple(varying))
