"""A rule in words: "decline when P(bad) > 0.167"."""

from dataclasses import replace

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.decision.decider import Decider
from minrisk.evidence.scores import ScoreColumns
from minrisk.explain.band_text import column_words, is_rounded, moves_scores, posterior_bands, posterior_words
from minrisk.explain.wording import Wording
from minrisk.summary.limits import correct_mask
from minrisk.summary.record import Summary
from minrisk.summary.text.phrases import either, first_of
from minrisk.theory.formula import Formula, Operation, evaluate_formula, formula_columns, formula_text
from minrisk.theory.loss import Loss, correct_actions
from minrisk.theory.rule import PureRule, TableRule, ThresholdRule

_MOST_PARTS = 3
_MOST_CUTS = 12
_MOST_ACTIONS_COSTED = 30


def with_thresholds(summary: Summary, decider: Decider) -> Summary:
    """Those on the likelihood ratio, and on the user's own column where the rule's words would mislead about it."""
    [part, *others] = decider.rule.parts
    has_one_table = isinstance(part, TableRule) and not others
    is_on_scores = isinstance(decider.evidence, ScoreColumns) and _has_bands(decider) and has_one_table
    if is_on_scores and (moves_scores(decider) or is_rounded(decider, part)):
        summary = summary.replace(regions=tuple(column_words(decider, part) or ()))
    return summary.replace(likelihood_ratio_threshold=_likelihood_ratio(summary, decider))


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


def amount_cancels(decider: Decider) -> bool:
    """Whether one threshold serves any amount. What a limit charges does not grow with the amount."""
    tables = [part for part in decider.rule.parts if isinstance(part, TableRule)]
    is_charged = any(part.penalty.any() or part.price.any() for part in tables)
    return len(decider.classes) == 2 and not is_charged and _without_common_factor(decider.loss) is not None


def has_dominant_action(decider: Decider) -> bool:
    """Whether, under a fixed loss, the rule has one action that is the best for every class."""
    regrets = decider.rule.table_rule().regrets(decider.loss.fixed_values).array
    return not decider.rule.is_random and not regrets.any(axis=1).all()


def describe(decider: Decider, wording: Wording) -> tuple[str, ...]:
    """Of a rule that is the same for every row: its loss is fixed, or `amount_cancels`."""
    rule = decider.rule
    if not rule.is_random:
        lines = _describe_part(decider, rule.parts[0], wording)
    elif len(rule.parts) <= _MOST_PARTS and _has_bands(decider):
        lines = _describe_draws(decider, wording)
    else:
        lines = _describe_part(decider, rule.parts[rule.shares.argmax()], wording)
        lines.append(f"but with probability {1 - rule.shares.max():.4g}, a row draws other cut-offs")
    if decider.belief.novelty is not None:
        action, rate = decider.loss.actions[decider.belief.novelty.action], decider.belief.novelty.rate
        lines.append(f"but {action} when the row is less likely under every class than all but {100 * rate:g}% of rows")
    return tuple(lines)


def _describe_draws(decider: Decider, wording: Wording) -> list[str]:
    parts, shares = decider.rule.parts, decider.rule.shares
    plain, *others = (_describe_part(decider, part, replace(wording, tells_ties=False)) for part in parts)
    if any(other != plain for other in others):
        words = [_describe_part(decider, part, wording) for part in parts]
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


def _describe_part(decider: Decider, rule: PureRule, wording: Wording) -> list[str]:
    if isinstance(rule, ThresholdRule):
        return column_words(decider, rule, wording) or posterior_words(decider, rule, wording)
    if _has_bands(decider):
        return posterior_words(decider, rule, wording)
    if decider.loss.columns and (factored := _without_common_factor(decider.loss)):
        multiples, amount = factored
        return [*posterior_words(replace(decider, loss=multiples), rule, wording), f"the same for any {amount} above 0"]
    return _table_words(decider, rule.regrets(decider.loss.fixed_values).array * decider.belief.rescale, wording)


def _has_bands(decider: Decider) -> bool:
    return len(decider.loss.classes) == 2 and not decider.loss.columns


def _table_words(decider: Decider, regrets: Floats, wording: Wording) -> list[str]:
    """More than two classes, from the regrets under W."""
    actions, classes, own = decider.actions, decider.classes, regrets.argmin(axis=0)
    if (is_free := ~regrets.any(axis=1)).any():
        return [f"always {actions[is_free.argmax()]}"]
    answers, others = regrets[own], np.setdiff1d(range(len(actions)), own)
    rejects = regrets[others] / answers.max(initial=1e-300)
    is_even = np.allclose(answers, answers.max() * (1 - np.eye(len(classes))), rtol=1e-9, atol=0)
    if is_even and np.allclose(rejects, rejects[:, :1], rtol=1e-9, atol=0):
        words = "choose the most probable class"
        if tuple(actions[i] for i in own) != classes:
            pairs = [f"{actions[i]} for {label}" for i, label in zip(own, classes, strict=True)]
            words += f" ({first_of(pairs, _MOST_CUTS)})"
        if len(others) and (least := 1 - rejects.min()) > 0:
            doubt = f"its {'chance' if wording.for_owner else 'probability'} is below {wording.cut(_cut(least))}"
            words += f", but {actions[others[rejects[:, 0].argmin()]]} when {doubt}"
        return [words]
    sure = [wording.beyond(">", _sure_above(regrets, i, j)) for j, i in enumerate(own[:_MOST_CUTS])]
    lines = [f"{actions[own[j]]} when {wording.chance(classes[j])} {where}" for j, where in enumerate(sure)]
    if len(classes) > _MOST_CUTS:
        lines.append(f"and likewise for {len(classes) - _MOST_CUTS:,} more classes")
    in_doubt = f", which may be {either([actions[i] for i in others])}" if len(others) else ""
    doubt = f"with no class that sure, the action that is cheapest over all the classes{in_doubt}"
    loss = decider.loss.matrix
    if _as_sum_of(regrets, loss) is not None:
        return [*lines, doubt]
    correct = correct_actions(decider.loss, loss).T
    errors = ~correct & correct.any(axis=1, keepdims=True)
    if (factors := _as_sum_of(regrets, loss, errors.astype(float))) is not None:
        return [*lines, f"{doubt}, once {factors[1] / factors[0]:.6g} is added to the cost of each error"]
    costs = [_cost_words(decider, action, row) for action, row in enumerate(regrets[:_MOST_ACTIONS_COSTED])]
    if more := len(actions) - len(costs):
        costs.append(f"and so on for {more:,} more actions, by the rule in the policy file")
    return [*lines, f"{doubt}, at these costs in place of the loss:", *costs]


def _as_sum_of(regrets: Floats, *tables: Floats) -> Floats | None:
    """Positive factors by which the `tables` add up to the regrets, but for a constant in each class; else None."""
    target, *parts = ((table - table.mean(axis=0)).ravel() for table in (regrets, *tables))
    factors: Floats = np.linalg.lstsq(np.transpose(parts), target, rcond=None)[0]
    shares = factors * np.abs(parts).max(axis=1)
    error = 1e-9 * np.abs(target).max()
    return factors if np.abs(factors @ np.array(parts) - target).max() <= error < shares.min() else None


def _cost_words(decider: Decider, action: int, costs: Floats) -> str:
    """The commonest cost comes last, and names no classes."""
    classes: dict[str, list[str]] = {}
    for label, cost in zip(decider.classes, costs, strict=True):
        classes.setdefault(f"{cost:.6g}", []).append(str(label))
    *rarer, usual = sorted(classes, key=lambda cost: len(classes[cost]))
    words = [f"{cost} if the class is {' or '.join(classes[cost])}" for cost in rarer]
    return f"{decider.actions[action]} costs {'; '.join([*words, f'otherwise {usual}' if rarer else usual])}"


def _sure_above(regrets: Floats, action: int, label: int) -> str:
    """The probability of a class above which its best action wins, however the other classes share the rest."""
    behind, ahead = (regrets[action] - regrets).max(axis=1).clip(0), regrets[:, label]
    cut = np.divide(behind, behind + ahead, out=np.zeros(len(behind)), where=behind > 0).max()
    return f"{np.ceil(1e4 * cut - 1e-6) / 1e4 + 0:g}"


def _cut(probability: float) -> str:
    return f"{probability:.{max(4, 2 - int(np.log10(max(1 - probability, 1e-12))))}g}"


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
