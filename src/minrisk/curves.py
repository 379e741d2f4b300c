"""Curves as data. Each function takes a policy, or the summary that `evaluate` returns."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar

from minrisk.assess.curve_inputs import (
    CurveInputs,
    PolicyOrSummary,
    campaign_of,
    require_classes,
    require_fixed_classes,
    summary_of,
)
from minrisk.assess.limit_sweep import goal_of, limit_named, population_of, sweep
from minrisk.assess.what_if import bayes_outcome, cell_losses, pooled_by_rank, shifted_posteriors
from minrisk.basics.arrays import Floats
from minrisk.basics.errors import InputError
from minrisk.data.names import Label, position_of
from minrisk.evidence.known.classes import KnownClasses
from minrisk.exact.populations.spaces import space_of
from minrisk.policy.policy import Policy, checked_policy
from minrisk.summary.figures import positive_class, prior_ends
from minrisk.summary.limits import correct_mask
from minrisk.summary.profile import Cells, Overlap, Reliability
from minrisk.summary.record import Summary
from minrisk.theory.loss_values import LossValues, regret

__all__ = [
    "gain",
    "net_benefit",
    "overlap",
    "reliability",
    "risk_by_limit",
    "risk_by_prior",
    "risk_by_rejection",
    "roc",
]
_BY_PRIOR = "Risk against the prior"


@dataclass(frozen=True, eq=False)
class RiskByPrior:
    """What `risk_by_prior` returns."""

    label: Label
    prior: Floats
    """P(label). The other classes keep their proportions."""
    bayes_risk: Floats
    """The risk of the best rule for each prior."""
    policy_risk: Floats
    """The risk of this policy, left as it is: a straight line."""
    minimax: tuple[float, float] | None
    """Two classes: the least favourable prior, within the policy's prior range, and its Bayes risk."""


@dataclass(frozen=True, eq=False)
class Gain:
    """What `gain` returns."""

    action: Label
    """What the rows that are not treated get."""
    share: Floats
    gain: Floats
    """Per row of all, over giving every row that action."""
    low: Floats
    high: Floats
    """Each point's 95% interval; NaN where the summary has no intervals."""
    policy: tuple[float, float]
    """The share that the policy treats, and its gain."""


@dataclass(frozen=True, eq=False)
class Roc:
    """What `roc` returns."""

    positive: Label
    false_positive_rate: Floats
    true_positive_rate: Floats
    hull: Floats
    """The corners of the convex hull, as rows of (false, true) positive rates."""
    operating_points: Floats
    """Where the policy calls a row positive; and, with further actions, where it stops calling it negative."""
    area: float


@dataclass(frozen=True, eq=False)
class RiskByRejection:
    """What `risk_by_rejection` returns."""

    action: Label | None
    share: Floats
    """The share of rows that are set aside, those that gain most by it first."""
    remaining_risk: Floats
    """The loss per row among the others; NaN where none is left."""
    risk: Floats | None
    """The loss per row of all, with `action` taken on those set aside."""


@dataclass(frozen=True, eq=False)
class NetBenefit:
    """What `net_benefit` returns."""

    positive: Label
    threshold: Floats
    net_benefit: Floats
    treat_all: Floats


@dataclass(frozen=True, eq=False)
class RiskByLimit:
    """What `risk_by_limit` returns."""

    limit: str
    stated: float
    """The bound that the policy was given."""
    bound: Floats
    risk: Floats
    """The least loss per row at each bound, or NaN where no rule meets the limits. Under minimax, the worst case."""


def risk_by_limit(policy: Policy, limit: str | int = 0, X: Any = None) -> RiskByLimit:
    """The least loss as one limit's bound moves, the others being kept. That is for rules with no guarantee.

    It goes by the posteriors, calibrated to any labels that were measured. A guarantee costs more.

    Parameters
    ----------
    policy : Policy
        A policy with a limit on a rate, an error limit or a capacity.
    limit : str or int
        The limit, as `summary.limit_costs` words it, or its position there.
    X : table or array, optional
        Rows to work from, in place of the policy's histogram. Limits per group need them.

    Returns
    -------
    RiskByLimit

    Raises
    ------
    InputError
        If the policy has no such limit, or needs rows.

    Examples
    --------
    >>> import minrisk as mr
    >>> from scipy.stats import norm
    >>> policy = mr.solve(mr.MinError(limits=["P(class=b | action=a) <= 5%"]), {"a": norm(0, 1), "b": norm(2, 1)})
    >>> curve = mr.curves.risk_by_limit(policy)
    >>> curve.stated, round(float(curve.risk.min()), 4)
    (0.05, 0.1587)
    """
    goal = goal_of(checked_policy(policy))
    moved = limit_named(goal, limit)
    bounds, risks, stated = sweep(goal, moved, population_of(policy, X))
    return RiskByLimit(moved.text, stated, bounds, risks)


def risk_by_prior(source: PolicyOrSummary, label: Any = None) -> RiskByPrior:
    """Risk against the prior of class `label`: by default the positive class of two, else the rarest.

    With two classes and a fixed loss, the best rule on rows is the best threshold in hindsight. Both risks go by the
    loss that the policy decides on, even where a realised loss gave its figures.

    Parameters
    ----------
    source : Policy or Summary
        A policy, or the summary that `evaluate` returns.
    label : optional
        The class whose prior varies.

    Returns
    -------
    RiskByPrior
        `bayes_risk` and `policy_risk` at each `prior`, and with two classes the `minimax` point.

    Raises
    ------
    InputError
        If some class has no figures, or `label` is not a class.

    Examples
    --------
    >>> import minrisk as mr
    >>> from scipy.stats import norm
    >>> policy = mr.solve(mr.MinError(), {"good": norm(0, 1), "bad": norm(2, 1)}, prior={"bad": 0.3})
    >>> [round(value, 3) for value in mr.curves.risk_by_prior(policy).minimax]
    [0.5, 0.159]
    """
    is_exact = isinstance(source, Policy) and source.summary.measured_on == "exact" and not source.tests
    exact = source if isinstance(source, Policy) and is_exact else None
    measured = CurveInputs.of(source if exact is None else exact.summary, _BY_PRIOR).as_decided()
    summary, present = measured.summary, measured.prior
    j = positive_class(summary, present) if len(present) == 2 else int(present.argmin())
    j = j if label is None else position_of(label, summary.classes, "class", "label")
    class_risk = _measured_bayes(measured) if exact is None else _exact_bayes(exact)
    own = np.arange(len(present)) == j

    def priors(share: float) -> Floats:
        return np.where(own, share, (1 - share) * present / present[~own].sum())

    def bayes_risk(share: float) -> float:
        return float(priors(share) @ class_risk(priors(share)))

    shares, minimax = np.union1d(np.linspace(0, 1, 101), [present[j]]), None
    if len(present) == 2:
        low, high = prior_ends(summary)
        least, most = max(low[j], 1 - high[1 - j]), min(high[j], 1 - low[1 - j])
        found = minimize_scalar(lambda p: -bayes_risk(p), bounds=(least, max(least, most)), options={"xatol": 1e-9})
        minimax, shares = (float(found.x), -float(found.fun)), np.union1d(shares, [found.x])
    fixed = np.array([priors(share) for share in shares]) @ measured.outcome.class_risk
    return RiskByPrior(summary.classes[j], shares, np.array(list(map(bayes_risk, shares))), fixed, minimax)


def roc(source: PolicyOrSummary) -> Roc:
    """P(called positive | positive) against P(called positive | negative), for every threshold on the posterior.

    Parameters
    ----------
    source : Policy or Summary
        A policy, or the summary that `evaluate` returns.

    Returns
    -------
    Roc
        `false_positive_rate` and `true_positive_rate`, their `hull` and `area`, and the `operating_points`.

    Raises
    ------
    InputError
        If there are not two classes, or one has no figures.

    Examples
    --------
    >>> import minrisk as mr
    >>> from scipy.stats import norm
    >>> policy = mr.solve(mr.MinError(), {"good": norm(0, 1), "bad": norm(2, 1)}, prior={"bad": 0.3})
    >>> round(mr.curves.roc(policy).area, 3)
    0.921
    """
    measured, cells, positive = _two_classes(source, "The ROC")
    order = [1 - positive, positive]
    rates, hull = (_rates_above(one, measured.prior, positive)[1][order] for one in (cells, pooled_by_rank(cells)))
    correct, action_rate = correct_mask(measured.summary), measured.outcome.action_rate[order]
    points = np.unique([action_rate @ correct[positive], action_rate @ ~correct[1 - positive]], axis=0)
    area = float(np.trapezoid(rates[1], rates[0]))
    return Roc(measured.summary.classes[positive], rates[0], rates[1], hull.T, points, area)


def net_benefit(source: PolicyOrSummary) -> NetBenefit:
    """The decision curve: true positives − false positives · t / (1 − t), per row, for acting when P(positive) > t.

    Parameters
    ----------
    source : Policy or Summary
        A policy, or the summary that `evaluate` returns.

    Returns
    -------
    NetBenefit
        At each `threshold`, the `net_benefit` of the model, and that of acting on every row, `treat_all`.

    Raises
    ------
    InputError
        If there are not two classes, or one has no figures.

    Examples
    --------
    >>> import minrisk as mr
    >>> rows = {"p": [0.2] * 50 + [0.8] * 50, "y": [0] * 40 + [1] * 50 + [0] * 10}
    >>> policy = mr.fit(mr.MinError(), rows, "y", model=mr.Scores(proba={1: "p"}), calibrate="none")
    >>> curve = mr.curves.net_benefit(policy)
    >>> curve.net_benefit[curve.threshold == 0.5].round(2).tolist()
    [0.3]
    """
    measured, cells, positive = _two_classes(source, "The decision curve")
    levels, rates = _rates_above(cells, measured.prior, positive)
    thresholds = np.union1d(np.arange(1, 100) / 100, measured.prior[positive] * np.arange(1, 50) / 50)
    above = rates[:, np.searchsorted(-levels, -thresholds * (1 + 1e-12))] * measured.prior[:, None]
    odds, (true, false) = thresholds / (1 - thresholds), measured.prior[[positive, 1 - positive]]
    benefit = above[positive] - above[1 - positive] * odds
    return NetBenefit(measured.summary.classes[positive], thresholds, benefit, true - false * odds)


def risk_by_rejection(source: PolicyOrSummary, action: Any = None) -> RiskByRejection:
    """Risk as more rows go to `action`, and the rest take the best of the other actions.

    The default is the capped action, else one that is correct for no class. Without either, the rows of
    greatest conditional risk are set aside, as in Chow's rule.

    Parameters
    ----------
    source : Policy or Summary
        A policy, or the summary that `evaluate` returns.
    action : optional
        The action that the rows set aside take.

    Returns
    -------
    RiskByRejection
        At each `share` set aside, the `remaining_risk` of the other rows and the `risk` of all.

    Raises
    ------
    InputError
        If some class has no figures, or `action` is not an action.

    Examples
    --------
    >>> import minrisk as mr
    >>> from scipy.stats import norm
    >>> policy = mr.solve(mr.MinError(reject=0.2), {"good": norm(0, 1), "bad": norm(2, 1)}, prior={"bad": 0.3})
    >>> curve = mr.curves.risk_by_rejection(policy)
    >>> curve.action, round(float(curve.risk[-1]), 2)
    ('reject', 0.2)
    """
    what = "Risk against the share rejected"
    measured = CurveInputs.of(source, what).as_decided()
    actions, cells = measured.summary.actions, measured.cells(what)
    aside = reject_action(measured.summary) if action is None else position_of(action, actions, "action", "action")
    losses, joint = cell_losses(cells, measured.mean_loss), cells.class_shares * measured.prior[:, None]
    expected = LossValues(losses).conditional_risk(shifted_posteriors(cells, measured.prior).T).T
    paid, mass = np.einsum("kcn,cn->kn", losses, joint), joint.sum(axis=0)
    others = np.array([i for i in range(len(actions)) if i != aside])
    best = others[expected[others].argmin(axis=0)], np.arange(len(mass))
    order = np.argsort((0 if aside is None else expected[aside]) - expected[best], kind="stable")
    left, left_paid = (np.append(np.cumsum(values[order][::-1])[::-1], 0) for values in (mass, paid[best]))
    share, remaining = (1 - left).clip(0, 1), left_paid / np.where(left > 0, left, np.nan)
    if aside is None:
        return RiskByRejection(None, share, remaining, None)
    return RiskByRejection(actions[aside], share, remaining, left_paid + np.append(0, np.cumsum(paid[aside, order])))


def reliability(source: PolicyOrSummary, *, calibrated: bool = True) -> Reliability:
    """Bins of rows, with the probability `claimed`, the frequency `observed` and the bin's `share` of the rows.

    The claim is the positive class's posterior with two classes, else the largest posterior. Where the unknown is a
    number, it is that the value falls below a quantile of its forecast.

    Parameters
    ----------
    source : Policy or Summary
        A policy, or the summary that `evaluate` returns.
    calibrated : bool, default True
        False gives the probabilities as they were before calibration.

    Returns
    -------
    Reliability
        `claimed`, `observed` and `share`, with one value for each bin.

    Raises
    ------
    InputError
        If no probabilities were measured against labels.

    Examples
    --------
    >>> import minrisk as mr
    >>> rows = {"p": [0.2] * 50 + [0.8] * 50, "y": [0] * 40 + [1] * 50 + [0] * 10}
    >>> policy = mr.fit(mr.MinError(), rows, "y", model=mr.Scores(proba={1: "p"}), calibrate="none")
    >>> bins = mr.curves.reliability(policy)
    >>> bins.claimed.round(2).tolist(), bins.observed.round(2).tolist()
    ([0.2, 0.8], [0.2, 0.8])
    """
    summary = summary_of(source)
    profile = summary.aggregates
    bins = profile.reliability if calibrated else profile.raw_reliability or profile.reliability
    if bins is None:
        if summary.classes:
            require_fixed_classes(summary, "Reliability")
        raise InputError(
            "Reliability needs probabilities and labels, for 10 rows or more. Pass evaluate(policy, X, y)."
        )
    if summary.is_forecast or summary.positive != summary.classes[0]:
        return bins
    return Reliability(claimed=1 - bins.claimed[::-1], observed=1 - bins.observed[::-1], share=bins.share[::-1])


def gain(source: PolicyOrSummary, action: Any = None) -> Gain:
    """The gain against the share of rows treated, where the action changes the outcome.

    Rows are ranked by what their best other action is expected to gain, and measured by doubly robust scores.

    Parameters
    ----------
    source : Policy or Summary
        A policy, or the summary that `evaluate` returns.
    action : optional
        What the rows that are not treated get. By default, the action that costs least for a given outcome.

    Returns
    -------
    Gain
        `share`, `gain`, `low` and `high`, with one value for each point; `action`; and the `policy`'s own point.

    Raises
    ------
    InputError
        If the policy was fitted without `taken`, or `action` is not an action.

    Examples
    --------
    >>> import minrisk as mr
    >>> rows = {"new": [0, 0, 1, 1] * 100, "sent": ["no", "mail"] * 200, "buys": [0, 0, 0, 1] * 100}
    >>> loss = mr.Loss({"no": {0: 0, 1: -9}, "mail": {0: 1, 1: -8}})
    >>> policy = mr.fit(mr.MinRisk(loss), rows, "buys", taken="sent", model="logistic")
    >>> [round(value, 1) for value in mr.curves.gain(policy).policy]
    [0.5, 4.0]
    """
    summary = summary_of(source)
    campaign = campaign_of(summary, "The gain curve")
    place = campaign.untreated if action is None else position_of(action, summary.actions, "action", "the gain curve")
    curve, name = campaign.gains[place], summary.actions[place]
    own = 1 - (summary.action_share or {})[name], (summary.action_risk or {})[name] - (summary.risk or 0)
    low, high = (np.where(summary.risk_interval is None, np.nan, end) for end in (curve.low, curve.high))
    return Gain(name, curve.share, curve.gain, low, high, own)


def overlap(source: PolicyOrSummary) -> Overlap:
    """How the chance that the log gave to each action is spread over the rows.

    Parameters
    ----------
    source : Policy or Summary
        A policy, or the summary that `evaluate` returns.

    Returns
    -------
    Overlap
        The `edges` of the bins, and the `share` of the rows in each, actions × bins. The first bin ends at 2%.

    Raises
    ------
    InputError
        If the policy was fitted without `taken`.

    Examples
    --------
    >>> import minrisk as mr
    >>> rows = {"new": [0, 0, 1, 1] * 100, "sent": ["no", "mail"] * 200, "buys": [0, 0, 0, 1] * 100}
    >>> loss = mr.Loss({"no": {0: 0, 1: -9}, "mail": {0: 1, 1: -8}})
    >>> policy = mr.fit(mr.MinRisk(loss), rows, "buys", taken="sent", model="logistic")
    >>> mr.curves.overlap(policy).share[:, 0].tolist()
    [0.0, 0.0]
    """
    return campaign_of(summary_of(source), "The overlap").overlap


def reject_action(summary: Summary) -> int | None:
    """The capped action, else the busiest of those that are correct for no class."""
    if summary.capacity:
        return summary.actions.index(next(iter(summary.capacity)))
    spare = np.flatnonzero(~correct_mask(summary).any(axis=0)).tolist()
    return max(spare, key=lambda i: (summary.action_share or {}).get(summary.actions[i], 0), default=None)


def _measured_bayes(measured: CurveInputs) -> Callable[[Floats], Floats]:
    """From a prior to the class risks of the best rule for it."""
    cells = measured.cells(_BY_PRIOR)
    if len(measured.prior) == 2 and cells.losses is None:
        cells = pooled_by_rank(cells)
    losses = cell_losses(cells, measured.mean_loss)
    return lambda prior: bayes_outcome(cells, losses, prior).class_risk


def _exact_bayes(policy: Policy) -> Callable[[Floats], Floats]:
    """The same for known distributions."""
    known, losses = policy.decider.evidence, policy.loss.matrix
    assert isinstance(known, KnownClasses)
    space = space_of(known, policy.classes)
    return lambda prior: (space.action_rate(regret(losses) * prior) * losses.T).sum(axis=1)


def _two_classes(source: PolicyOrSummary, what: str) -> tuple[CurveInputs, Cells, int]:
    measured = CurveInputs.of(source, what)
    require_classes(measured.summary, 2, what)
    return measured, measured.cells(what), positive_class(measured.summary, measured.prior)


def _rates_above(cells: Cells, prior: Floats, positive: int) -> tuple[Floats, Floats]:
    """The positive's posteriors, descending, and each class's share before each of them and after the last."""
    posteriors = shifted_posteriors(cells, prior)
    # Near 1 the posterior has lost the digits that its complement still has.
    order = np.lexsort((posteriors[1 - positive], -posteriors[positive]))
    last = np.append(np.diff(posteriors[:, order]).any(axis=0), True)
    rates = np.cumsum(cells.class_shares[:, order], axis=1)[:, last]
    return posteriors[positive, order][last], np.hstack([np.zeros((2, 1)), rates.clip(0, 1)])
