"""The figures that follow from what a rule does to each class."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.data.names import Label, name_key
from minrisk.limits.limit import Limit
from minrisk.limits.verdict import Rate
from minrisk.solver.goal import Outcome
from minrisk.summary.limits import Joints, Rates, best_single_action, checked, correct_mask, exact_rate, limits_of
from minrisk.summary.record import STATED, MeasuredOn, Summary
from minrisk.theory.prior import worst_prior

_YES = ("1", "true", "yes", "y", "positive", "pos")


def named(names: Sequence[Label], values: Floats) -> dict[Label, Any]:
    """`{name: value}`, with None for NaN."""
    return {name: None if value != value else value for name, value in zip(names, values.tolist(), strict=True)}


def named_table(rows: Sequence[Label], columns: Sequence[Label], table: Floats) -> dict[Label, Any]:
    return {name: named(columns, row) for name, row in zip(rows, table, strict=True)}


def prior_ends(summary: Summary) -> tuple[Floats, Floats]:
    """The lower and upper ends of the priors that minimax guards against."""
    ends = np.array([(summary.prior_range or {}).get(label, (0.0, 1.0)) for label in summary.classes])
    return ends[:, 0], ends[:, 1]


def without_figures(summary: Summary) -> Summary:
    """The problem and its rule, less everything that was measured."""
    limits = tuple(
        check.replace(rate=None, verdict=None, rates=None, looser_gain=None) for check in summary.limit_checks
    )
    stated = {key: summary[key] for key, field in Summary.model_fields.items() if STATED in field.metadata}
    return Summary(**stated, limit_checks=limits)


def with_figures(
    summary: Summary,
    outcome: Outcome,
    prior: Floats,
    mean_loss: Floats,
    measured_on: MeasuredOn,
    by_group: Joints | None = None,
) -> Summary:
    """R = Σ_j P(j) R_j and its kin. `mean_loss` is E[λ_ij | j], k × c. A class without rows has NaN, and prior 0."""
    classes, actions = summary.classes, summary.actions
    seen = ~np.isnan(outcome.class_risk)
    class_error = (outcome.action_rate * ~correct_mask(summary)).sum(axis=1)
    single_action_risk = mean_loss[:, seen] @ prior[seen]
    worst = worst_regret = None
    if summary.traits.guards_worst_case and seen.all():
        worst = float(worst_prior(outcome.class_risk, *prior_ends(summary)) @ outcome.class_risk)
        regrets = outcome.class_risk - mean_loss.min(axis=0)
        worst_regret = float(worst_prior(regrets, *prior_ends(summary)) @ regrets)
    joints: Joints = {None: [np.nan_to_num(outcome.action_rate) * prior[:, None]], **(by_group or {})}
    by_class = {key: [one.sum(axis=1, keepdims=True) for one in parts] for key, parts in joints.items()}

    def at_face_value(limit: Limit) -> Rates | None:
        if limit.test is not None:
            return _stated_use(summary, limit, limit.test, prior)
        return {None: exact_rate(limit, joints[None][0])} if limit.per is None else None

    return summary.replace(
        measured_on=measured_on,
        prior=named(classes, prior),
        risk=float(prior[seen] @ outcome.class_risk[seen]),
        class_risk=named(classes, outcome.class_risk),
        error=float(prior[seen] @ class_error[seen]) if summary.defines_errors else None,
        class_error=named(classes, class_error) if summary.defines_errors else None,
        action_share=named(actions, prior[seen] @ outcome.action_rate[seen]),
        action_rate={
            label: named(actions, outcome.action_rate[j]) if seen[j] else None for j, label in enumerate(classes)
        },
        mean_loss=named_table(actions, classes, mean_loss),
        **baselines(summary, single_action_risk, by_class),
        worst_case_risk=worst,
        worst_case_regret=worst_regret,
        limit_checks=checked(summary, at_face_value),
        **(_detection(summary, outcome.action_rate, prior) if len(classes) == 2 and seen.all() else {}),
    )


def _stated_use(summary: Summary, limit: Limit, test: int, prior: Floats) -> Rates | None:
    """A limit on tests, at the uses that the summary gives, if it gives any."""
    by_class = [(summary.class_tests_used or {}).get(label) for label in summary.classes]
    weights, name = prior * limit.classes * [own is not None for own in by_class], summary.tests[test]
    if summary.tests_used is None or not weights.any():
        return None
    if limit.kind == "mean":
        return {None: Rate(summary.test_cost or 0.0)}
    if limit.classes.all():
        return {None: Rate(summary.tests_used[name])}
    return {None: Rate(float(np.average([own[name] if own else 0.0 for own in by_class], weights=weights)))}


def baselines(summary: Summary, risks: Floats, joints: Joints) -> dict[str, Any]:
    """The best action for every row, and the best that keeps the limits, from each one's `risks` and `joints`."""
    allowed = best_single_action(limits_of(summary), joints, risks)
    return {
        "baseline_risk": float(risks.min()),
        "baseline_action": summary.actions[int(risks.argmin())],
        "allowed_baseline_risk": None if allowed is None else float(risks[allowed]),
        "allowed_baseline_action": None if allowed is None else summary.actions[allowed],
    }


def positive_class(summary: Summary, prior: Floats) -> int:
    """Which of two classes is the one to detect: one named like 1 or "yes", else the rarer, else the second."""
    if summary.positive in summary.classes:
        return summary.classes.index(summary.positive)
    affirmed = [j for j, label in enumerate(summary.classes) if name_key(label) in _YES]
    if len(affirmed) == 1 and {name_key(label) for label in summary.classes} != {"1", "2"}:
        return affirmed[0]
    return int(prior[1] <= prior[0])


def _detection(summary: Summary, action_rate: Floats, prior: Floats) -> dict[str, Any]:
    """A row is called a class when it gets an action that is correct for that class; other actions call neither."""
    positive = positive_class(summary, prior)
    if not summary.defines_errors:
        return {"positive": summary.classes[positive]}
    called = action_rate @ correct_mask(summary).T
    joint = prior[:, None] * called
    predictive = [float(joint[j, j] / joint[:, j].sum()) if joint[:, j].any() else None for j in (0, 1)]
    return {
        "positive": summary.classes[positive],
        "sensitivity": float(called[positive, positive]),
        "specificity": float(called[1 - positive, 1 - positive]),
        "positive_predictive_value": predictive[positive],
        "negative_predictive_value": predictive[1 - positive],
    }


def stored_outcome(summary: Summary) -> tuple[Outcome, Floats] | None:
    """The outcome and the mean losses back as arrays, if every class was measured."""
    if not (summary.action_rate and summary.class_risk and summary.mean_loss) or None in summary.class_risk.values():
        return None
    rates = [[(summary.action_rate[label] or {})[action] for action in summary.actions] for label in summary.classes]
    losses = [[summary.mean_loss[action][label] for label in summary.classes] for action in summary.actions]
    risks = [summary.class_risk[label] for label in summary.classes]
    return Outcome(np.array(rates), np.array(risks)), np.array(losses)
