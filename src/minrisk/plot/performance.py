"""The curves, drawn. Each takes a policy, or the summary that `evaluate` returns."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from minrisk import curves
from minrisk.assess.curve_inputs import PolicyOrSummary, decided_risk, summary_of
from minrisk.data.names import Label
from minrisk.plot.style import DOTTED, FAINT, GREY, INK, action_colour, as_percent, axes, finish, text
from minrisk.policy.policy import Policy
from minrisk.summary.figures import prior_ends
from minrisk.summary.record import Summary
from minrisk.summary.text.phrases import action_words, class_words, is_bare, stated_percent

_LONGEST_TARGET = 12
_POLICY: dict[str, Any] = {"color": INK, "marker": "o", "linestyle": "", "clip_on": False, "zorder": 5}


def risk_by_prior(source: PolicyOrSummary, label: Any = None, *, ax: Axes | None = None) -> Axes:
    """The Bayes risk against one class's prior, the policy's straight line, and the minimax point.

    Parameters
    ----------
    source : Policy or Summary
        A policy, or the summary that `evaluate` returns.
    label : optional
        The class whose prior varies. By default the positive class of two, else the rarest.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Raises
    ------
    InputError
        If some class has no figures, or `label` is not a class.

    Examples
    --------
    >>> import minrisk as mr
    >>> from scipy.stats import norm
    >>> policy = mr.solve(mr.MinError(), {"good": norm(0, 1), "bad": norm(2, 1)}, prior={"bad": 0.3})
    >>> mr.plot.risk_by_prior(policy).get_xlabel()
    'share of rows that are bad'
    """
    summary = summary_of(source)
    curve, ax = curves.risk_by_prior(summary, label), axes(ax)
    key: list[Artist] = [*ax.plot(curve.prior, curve.policy_risk, color=INK, label="this policy")]
    key += ax.plot(curve.prior, curve.bayes_risk, color=GREY, linestyle="--", label="best for each prior")
    key += ax.plot((summary.prior or {})[curve.label], decided_risk(summary), label="present prior", **_POLICY)
    if curve.minimax is not None:
        key += ax.plot(*curve.minimax, "D", color=GREY, markerfacecolor="white", zorder=4, label="minimax point")
    if curve.label in (summary.prior_range or {}):
        low, high = (ends[summary.classes.index(curve.label)] for ends in prior_ends(summary))
        key.append(ax.axvspan(low, high, color=FAINT, alpha=0.4, linewidth=0, label="prior range"))
    lowest = min(curve.bayes_risk.min(), curve.policy_risk.min())
    highest = max(curve.bayes_risk.max(), decided_risk(summary))
    top = min(max(highest, curve.policy_risk.max()), lowest + 3 * (highest - lowest))
    ax.set(xlim=(0, 1), ylim=(lowest, lowest + (1.1 * (top - lowest) or 1)), ylabel="loss per row")
    verb = "have" if _short_target(summary) is not None and is_bare(curve.label) else "are"
    ax.set_xlabel(f"share of rows that {verb} {_class_text(summary, curve.label)}")
    as_percent(ax.xaxis)
    return finish(ax, key)


def roc(source: PolicyOrSummary, *, ax: Axes | None = None) -> Axes:
    """The ROC with its convex hull, the policy's operating point and any limit. A tight limit is zoomed in on.

    Parameters
    ----------
    source : Policy or Summary
        A policy, or the summary that `evaluate` returns.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Raises
    ------
    InputError
        If there are not two classes, or one has no figures.

    Examples
    --------
    >>> import minrisk as mr
    >>> from scipy.stats import norm
    >>> policy = mr.solve(mr.MinError(), {"good": norm(0, 1), "bad": norm(2, 1)}, prior={"bad": 0.3})
    >>> mr.plot.roc(policy).get_xlabel()
    'good rows flagged (false alarms)'
    """
    summary = summary_of(source)
    curve, ax = curves.roc(summary), axes(ax)
    key = ax.plot(curve.false_positive_rate, curve.true_positive_rate, color=INK, linewidth=1.3, label="ROC")
    key += ax.plot(*curve.hull.T, color=GREY, linestyle="--", linewidth=1.1, label="convex hull")
    key += ax.plot(*curve.operating_points.T, label="this policy", **_POLICY)
    ax.plot([0, 1], [0, 1], color=FAINT, linewidth=0.8, zorder=0)
    right, bottom = 1.0, 0.0
    for limit in summary.limits:
        name = f"limit {stated_percent(limit.limit)}"
        if limit.label == curve.positive:
            key.append(ax.axhline(1 - limit.limit, label=name, **DOTTED))
            bottom = max(1 - max(8 * limit.limit, 1.5 * (1 - curve.operating_points[:, 1].min())), 0)
        else:
            key.append(ax.axvline(limit.limit, label=name, **DOTTED))
            right = min(max(8 * limit.limit, 1.5 * curve.operating_points[:, 0].max()), 1)
    negative = next(label for label in summary.classes if label != curve.positive)
    ax.set(xlim=(-0.01 * right, right), ylim=(bottom, 1 + 0.01 * (1 - bottom)))
    ax.set_xlabel(f"{_class_text(summary, negative)} rows flagged (false alarms)")
    ax.set_ylabel(f"{_class_text(summary, curve.positive, 20)} rows caught")
    as_percent(ax.xaxis, ax.yaxis)
    return finish(ax, key)


def risk_by_rejection(source: PolicyOrSummary, action: Any = None, *, ax: Axes | None = None) -> Axes:
    """Risk against the share of rows that are rejected, or take `action`.

    Parameters
    ----------
    source : Policy or Summary
        A policy, or the summary that `evaluate` returns.
    action : optional
        The action that the rows set aside take. The default is that of `curves.risk_by_rejection`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Raises
    ------
    InputError
        If some class has no figures, or `action` is not an action.

    Examples
    --------
    >>> import minrisk as mr
    >>> from scipy.stats import norm
    >>> policy = mr.solve(mr.MinError(reject=0.2), {"good": norm(0, 1), "bad": norm(2, 1)}, prior={"bad": 0.3})
    >>> mr.plot.risk_by_rejection(policy).get_xlabel()
    'share of rows that get reject'
    """
    summary = summary_of(source)
    curve, ax = curves.risk_by_rejection(summary, action), axes(ax)
    # The last few rows make a noisy average.
    enough = curve.share < 0.9
    key = ax.plot(curve.share[enough], curve.remaining_risk[enough], "--", color=GREY, label="among the other rows")
    if curve.action is not None and curve.risk is not None:
        colour = action_colour(summary.actions.index(curve.action))
        key = ax.plot(curve.share, curve.risk, color=colour, label="all rows") + key
        share = (summary.action_share or {})[curve.action]
        key += ax.plot(share, decided_risk(summary), label="this policy", **_POLICY)
        if (capacity := (summary.capacity or {}).get(curve.action)) is not None:
            key.append(ax.axvline(capacity, label=f"capacity {stated_percent(capacity)}", **DOTTED))
    aside = "set aside, least sure first" if curve.action is None else f"that get {text(action_words(curve.action))}"
    ax.set(xlim=(0, 1), xlabel=f"share of rows {aside}", ylabel="loss per row")
    as_percent(ax.xaxis)
    return finish(ax, key)


def reliability(source: PolicyOrSummary, *, ax: Axes | None = None) -> Axes:
    """How often a claimed probability comes true, before and after calibration. Larger marks hold more rows.

    Where the unknown is a number: how often it falls below each quantile of its forecast.

    Parameters
    ----------
    source : Policy or Summary
        A policy, or the summary that `evaluate` returns.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Raises
    ------
    InputError
        If no probabilities were measured against labels.

    Examples
    --------
    >>> import minrisk as mr
    >>> rows = {"p": [0.2] * 50 + [0.8] * 50, "y": [0] * 40 + [1] * 50 + [0] * 10}
    >>> policy = mr.fit(mr.MinError(), rows, "y", model=mr.Scores(proba={1: "p"}), calibrate="none")
    >>> mr.plot.reliability(policy).get_ylabel()
    'how often it came true'
    """
    summary = summary_of(source)
    after, before, ax = curves.reliability(summary), curves.reliability(summary, calibrated=False), axes(ax)
    shown = [(after, INK, "o", "the forecast" if summary.is_forecast else "the probabilities")]
    if before != after:
        shown = [(before, GREY, "s", "before calibration"), (after, INK, "o", "after calibration")]
    key = []
    for bins, colour, marker, name in shown:
        key += ax.plot(bins.claimed, bins.observed, color=colour, marker=marker, markersize=3, linewidth=1, label=name)
        ax.scatter(bins.claimed, bins.observed, 130 * bins.share, color=colour, marker=marker, clip_on=False, zorder=3)
    key += ax.plot([0, 1], [0, 1], color=FAINT, zorder=0, label="ideal")
    top = min(1.0, 1.1 * max(max(bins.claimed.max(), bins.observed.max()) for bins, *_ in shown)) or 1.0
    claim, truth = "claimed probability of the likeliest class", "how often it came true"
    if summary.is_forecast:
        claim, truth = "quantile of the forecast", f"how often {text(summary.target or 'the value', 18)} was below it"
    elif len(summary.classes) == 2:
        positive = summary.classes[1] if summary.positive is None else summary.positive
        claim = f"claimed probability of {_class_text(summary, positive)}"
    ax.set(xlim=(0, top), ylim=(0, top), xlabel=claim, ylabel=truth)
    as_percent(ax.xaxis, ax.yaxis)
    return finish(ax, key)


def net_benefit(source: PolicyOrSummary, *, ax: Axes | None = None) -> Axes:
    """The decision curve: the net benefit of acting above each threshold, beside acting on all rows or on none.

    Parameters
    ----------
    source : Policy or Summary
        A policy, or the summary that `evaluate` returns.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Raises
    ------
    InputError
        If there are not two classes, or one has no figures.

    Examples
    --------
    >>> import minrisk as mr
    >>> from scipy.stats import norm
    >>> policy = mr.solve(mr.MinError(), {"good": norm(0, 1), "bad": norm(2, 1)}, prior={"bad": 0.3})
    >>> mr.plot.net_benefit(policy).get_xlabel()
    'act when P(bad) is above'
    """
    summary = summary_of(source)
    curve, ax = curves.net_benefit(summary), axes(ax)
    key = ax.plot(curve.threshold, curve.net_benefit, color=INK, label="by the model")
    key += ax.plot(curve.threshold, curve.treat_all, color=GREY, linestyle="--", label="act on all")
    key.append(ax.axhline(0, color=FAINT, zorder=0, label="act on none"))
    prevalence = (summary.prior or {})[curve.positive]
    useful = curve.threshold[curve.net_benefit > 0.01 * prevalence]
    ax.set(xlim=(0, min(1.0, 1.3 * np.max(useful, initial=prevalence))), ylim=(-0.15 * prevalence, 1.05 * prevalence))
    ax.set(xlabel=f"act when P({text(curve.positive)}) is above", ylabel="net benefit per row")
    return finish(ax, key)


def risk_by_limit(policy: Policy, limit: str | int = 0, X: Any = None, *, ax: Axes | None = None) -> Axes:
    """The least loss against one limit's bound, the others being kept.

    Parameters
    ----------
    policy, limit, X
        As in `minrisk.curves.risk_by_limit`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Raises
    ------
    InputError
        If the policy has no such limit, or needs rows.

    Examples
    --------
    >>> import minrisk as mr
    >>> from scipy.stats import norm
    >>> policy = mr.solve(mr.NeymanPearson({"a": 0.05}), {"a": norm(0, 1), "b": norm(2, 1)})
    >>> mr.plot.risk_by_limit(policy).get_ylabel()
    'least loss per row'
    """
    curve, ax = curves.risk_by_limit(policy, limit, X), axes(ax)
    key = ax.plot(curve.bound, curve.risk, color=action_colour(0), marker=".", label="the best rule for each bound")
    key.append(ax.axvline(curve.stated, label=f"the limit, {stated_percent(curve.stated)}", **DOTTED))
    worst = "worst-case " if policy.summary.traits.guards_worst_case else ""
    ax.set(xlabel=f"the bound in {text(curve.limit, 60)}", ylabel=f"least {worst}loss per row")
    as_percent(ax.xaxis)
    return finish(ax, key)


def _class_text(summary: Summary, label: Label, longest: int = 28) -> str:
    return text(class_words(label, _short_target(summary)), longest)


def _short_target(summary: Summary) -> str | None:
    """An axis cuts a long name short, and would lose the class at its end."""
    return summary.target if len(summary.target or "") <= _LONGEST_TARGET else None
