"""A policy under other priors, without refitting."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.basics.errors import InputError, held_warnings, warn
from minrisk.basics.messages import option
from minrisk.data.rows import Rows
from minrisk.decision.batches import incomplete, posteriors, read_rows
from minrisk.decision.decider import Decider
from minrisk.decision.reference import levelled
from minrisk.evidence.models.short_rule import ShortRule
from minrisk.explain.group_text import with_rule_described
from minrisk.policy.mixture_fit import misfit
from minrisk.policy.reprice import repriced
from minrisk.summary.figures import named, prior_ends, stored_outcome, with_figures, without_figures
from minrisk.summary.limits import limits_of, with_limit_figures
from minrisk.summary.record import Summary
from minrisk.summary.text.limit_words import rate_words
from minrisk.theory.prior import estimate_prior, prior_vector
from minrisk.theory.rule import Rule, TableRule, ThresholdRule


def with_prior(decider: Decider, old: Summary, prior: Any, X: Any) -> tuple[Decider, Summary]:
    if decider.prior is None:
        raise InputError(
            "A new prior needs the prior that the scores were made under, and this policy does not know it. Fit it "
            f"again with {option('trained_prior', ...)}, or with labels."
        )
    if decider.evidence.kind == "learnt-tests":
        raise InputError(f"What these tests gain was learnt under the old prior. Fit again with {option('prior')}.")
    rows, mix = None, None
    doubts: list[str] = []
    if isinstance(prior, str) and prior == "estimate":
        decider.refuse_tests("Estimating the priors", "Give the new prior in numbers.")
        if X is None:
            raise InputError("Estimating the priors needs rows: with_prior('estimate', X).")
        rows, mix, doubts = _rows_and_mix(decider, old, X)
        vector = mix
    else:
        vector = prior_vector(prior, decider.classes)
        if X is not None and decider.shares and not (decider.keeps_actions or decider.tests):
            rows, mix, doubts = _rows_and_mix(decider, old, X)
    keeps_rule = decider.keeps_actions or _is_the_rules_own(decider, vector)
    changed = not np.allclose(vector, decider.prior, rtol=1e-6, atol=0)
    belief = replace(decider.belief, prior=vector, rule_prior=decider.belief.rule_prior if keeps_rule else vector)
    decider = replace(decider, belief=belief)
    if not keeps_rule:
        decider = replace(decider, split=None if changed else decider.split)
        if changed and decider.shares and not decider.tests:
            decider = repriced(decider, old, rows, mix)
        elif decider.short_rule is not None:
            decider = _with_leaves_decided_again(decider, decider.short_rule)
        elif isinstance(decider.rule.parts[0], ThresholdRule):
            # Thresholds on a score were best for the old prior only; the calibrated posteriors serve any.
            decider = replace(decider, rule=Rule.pure(TableRule.plain(len(decider.actions), len(decider.classes))))
    summary = without_figures(old).replace(prior=named(decider.classes, vector), prior_given=True)
    if not keeps_rule:
        prices = {one.text: one.price for one in decider.limits if one.is_share}
        summary = with_limit_figures(summary, multiplier=prices, cost=dict.fromkeys(prices))
        summary = summary.replace(boundaries=None, regions=(), gap=None, determinism_cost=None)
    if changed:
        decider, summary = _without_void_promises(decider, summary)
    summary, measured = with_rule_described(summary, decider), stored_outcome(old)
    if decider.evidence.kind == "known":
        from minrisk.explain.exact_figures import remeasure

        summary = remeasure(decider, summary)
    elif decider.evidence.kind == "known-tests":
        from minrisk.explain.sequential.exact_figures import remeasure_tests

        summary = remeasure_tests(decider, summary)
    elif keeps_rule and measured is not None and old.measured_on is not None:
        summary = with_figures(summary, measured[0], vector, measured[1], old.measured_on)
        summary = summary.replace(rows=old.rows, notes=old.notes)
    else:
        note = "The new prior changes the actions, so the earlier figures no longer apply. Run evaluate for new ones."
        summary = summary.replace(notes=(note,))
    if changed and (decider.keeps_actions or decider.tests):
        _refuse_passed_shares(decider, old, summary)
    if changed and decider.reference is not None:
        decider = replace(decider, reference=decider.reference.replace(action_shares=None, expected_loss=None))
    warnings = [*doubts, *_lapsed_promises(old, summary, vector, changed)]
    warn(*warnings)
    return decider, summary.replace(warnings=tuple(warnings))


def _without_void_promises(decider: Decider, summary: Summary) -> tuple[Decider, Summary]:
    limits = tuple(replace(one, promise="aimed") if one.moves_with_prior else one for one in decider.limits)
    summary = with_limit_figures(summary, promise={one.text: one.promise for one in limits})
    confidence = summary.confidence if any(one.promise == "certified" for one in limits) else None
    return replace(decider, limits=limits), summary.replace(confidence=confidence)


def _is_the_rules_own(decider: Decider, prior: Floats) -> bool:
    """Thresholds that were set on labels give way to another rule, so a prior that is merely rounded must keep them."""
    assert decider.belief.rule_prior is not None
    has_thresholds = isinstance(decider.rule.parts[0], ThresholdRule)
    return np.allclose(prior, decider.belief.rule_prior, rtol=0.005 if has_thresholds else 1e-12, atol=0)


def _rows_and_mix(decider: Decider, summary: Summary, X: Any) -> tuple[Rows, Floats, list[str]]:
    """The complete rows, their estimated class shares, and any doubts about those."""
    with held_warnings() as doubts:
        rows = read_rows(decider, X)
        whole = rows.where(~incomplete(decider, rows))
        if not len(whole):
            raise InputError("There are no complete rows to estimate the priors from.")
        found = posteriors(decider, whole)
        levels = decider.reference.levels if decider.reference else None
        mix = estimate_prior(levelled(found, levels), decider.class_prior)
        if (unexplained := misfit(decider, summary, whole, found, mix)) is not None:
            warn(
                f"The estimated priors cannot be trusted: no mix of the classes explains {unexplained} in these rows, "
                "so more has changed than the class shares. Check the columns, give the shares with "
                f"{option('with_prior', ...)}, or fit again on newer rows."
            )
    return whole, mix, doubts


def _with_leaves_decided_again(decider: Decider, rule: ShortRule) -> Decider:
    """The conditions stay, and each leaf takes the action that is now the best for its rows."""
    belief, tables = decider.belief, rule.tables
    if tables is None:
        tables = belief.table(decider.rule.parts[0], decider.loss.fixed_values).regret().array[None]
    risks = (tables * belief.posterior(np.log(rule.masses))[:, None]).sum(axis=2)
    return replace(decider, belief=replace(belief, evidence=rule.replace(actions=risks.argmin(axis=1))))


def _refuse_passed_shares(decider: Decider, old: Summary, new: Summary) -> None:
    """For a rule that is not priced again: one that keeps its actions, or orders tests."""
    for limit, before, after in zip(decider.limits, old.limit_checks, new.limit_checks, strict=True):
        if not (limit.is_capacity and limit.moves_with_prior) or after.verdict == "held":
            continue
        if after.rate is not None and before.rate is not None and after.rate <= before.rate:
            continue
        reached = "could be passed" if after.rate is None else f"would reach {rate_words(after)}"
        again = "Solve" if decider.evidence.kind in ("known", "known-tests") else "Fit"
        raise InputError(
            f"Under this prior, the limit {limit.text} {reached}, and a new price alone cannot mend this policy. "
            f"{again} again with {option('prior')}."
        )


def _lapsed_promises(old: Summary, summary: Summary, prior: Floats, changed: bool) -> Iterator[str]:
    low, high = prior_ends(summary)
    for j in np.flatnonzero((prior < low - 1e-9) | (prior > high + 1e-9)):
        yield (
            f"The prior of {str(summary.classes[j])!r}, {prior[j]:.3g}, is outside the prior range {low[j]:g} to "
            f"{high[j]:g}, so the worst-case risk does not cover it. Fit again with a wider range."
        )
    if not changed:
        return
    for limit, check in zip(limits_of(old), summary.limit_checks, strict=True):
        is_still_kept = limit.promise != "certified" and (check.verdict == "held" or limit.is_share)
        if is_still_kept or not limit.moves_with_prior:
            continue
        now = "may no longer hold" if check.rate is None else f"is now {rate_words(check)}"
        yield (
            f"The limit {limit.text} moves with the class shares, so the new prior voids it: it {now}. Fit again with "
            "this prior."
        )
