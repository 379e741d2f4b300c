"""The curves, drawn. Each takes a policy, or the summary that `evaluate` returns."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from minrisk import curves
from minrisk.assess.curve_inputs import Measured, Source, summary_of
from minrisk.plot.style import FAINT, GREY, INK, action_colour, as_percent, axes, finish, text
from minrisk.summary.figures import prior_ends
from minrisk.summary.text.phrases import action_words, class_words, stated_percent

_POLICY: dict[str, Any] = {"color": INK, "marker": "o", "linestyle": "", "clip_on": False, "zorder": 5}
_LIMIT: dict[str, Any] = {"color": INK, "linewidth": 1, "linestyle": ":"}


def risk_by_prior(source: Source, label: Any = None, *, ax: Axes | None = None) -> Axes:
    """The Bayes risk against one class's prior, the policy's straight line, and the minimax point."""
    summary = summary_of(source)
    curve, ax = curves.risk_by_prior(summary, label), axes(ax)
    key: list[tuple[Artist, str]] = [
        (ax.plot(curve.prior, curve.policy_risk, color=INK)[0], "this policy"),
        (ax.plot(curve.prior, curve.bayes_risk, color=GREY, linestyle="--")[0], "best for each prior"),
        (ax.plot((summary.prior or {})[curve.label], summary.risk or 0, **_POLICY)[0], "present prior"),
    ]
    if curve.minimax is not None:
        key.append((ax.plot(*curve.minimax, "D", color=GREY, markerfacecolor="white", zorder=4)[0], "minimax point"))
    if curve.label in (summary.prior_range or {}):
        low, high = (ends[summary.classes.index(curve.label)] for ends in prior_ends(summary))
        key.append((ax.axvspan(low, high, color=FAINT, alpha=0.4, linewidth=0), "prior range"))
    lowest = min(curve.bayes_risk.min(), curve.policy_risk.min())
    highest = max(curve.bayes_risk.max(), summary.risk or 0)
    top = min(max(highest, curve.policy_risk.max()), lowest + 3 * (highest - lowest))
    ax.set(xlim=(0, 1), ylim=(lowest, lowest + (1.1 * (top - lowest) or 1)), ylabel="loss per row")
    ax.set_xlabel(f"share of rows that are {text(class_words(curve.label))}")
    as_percent(ax.xaxis)
    return finish(ax, key)


def roc(source: Source, *, ax: Axes | None = None) -> Axes:
    """The ROC with its convex hull, the policy's operating point and any limit. A tight limit is zoomed in on."""
    summary = summary_of(source)
    curve, ax = curves.roc(summary), axes(ax)
    key: list[tuple[Artist, str]] = [
        (ax.plot(curve.false_positive_rate, curve.true_positive_rate, color=INK, linewidth=1.3)[0], "ROC"),
        (ax.plot(*curve.hull.T, color=GREY, linestyle="--", linewidth=1.1)[0], "convex hull"),
        (ax.plot(*curve.operating_points.T, **_POLICY)[0], "this policy"),
    ]
    ax.plot([0, 1], [0, 1], color=FAINT, linewidth=0.8, zorder=0)
    right, bottom = 1.0, 0.0
    for limit in summary.limits:
        if limit.label == curve.positive:
            line = ax.axhline(1 - limit.limit, **_LIMIT)
            bottom = max(1 - max(8 * limit.limit, 1.5 * (1 - curve.operating_points[:, 1].min())), 0)
        else:
            line = ax.axvline(limit.limit, **_LIMIT)
            right = min(max(8 * limit.limit, 1.5 * curve.operating_points[:, 0].max()), 1)
        key.append((line, f"limit {stated_percent(limit.limit)}"))
    negative = next(label for label in summary.classes if label != curve.positive)
    ax.set(xlim=(-0.01 * right, right), ylim=(bottom, 1 + 0.01 * (1 - bottom)))
    ax.set(
        xlabel=f"{text(class_words(negative))} rows flagged (false alarms)",
        ylabel=f"{text(class_words(curve.positive), 20)} rows caught",
    )
    as_percent(ax.xaxis, ax.yaxis)
    return finish(ax, key)


def risk_by_rejection(source: Source, action: Any = None, *, ax: Axes | None = None) -> Axes:
    """Risk against the share of rows that are rejected, or take `action`."""
    summary = summary_of(source)
    curve, ax = curves.risk_by_rejection(summary, action), axes(ax)
    # The last few rows make a noisy average.
    enough = curve.share < 0.9
    remaining = ax.plot(curve.share[enough], curve.remaining_risk[enough], color=GREY, linestyle="--")[0]
    key: list[tuple[Artist, str]] = [(remaining, "among the other rows")]
    if curve.action is not None and curve.risk is not None:
        colour = action_colour(summary.actions.index(curve.action))
        key.insert(0, (ax.plot(curve.share, curve.risk, color=colour)[0], "all rows"))
        key.append(
            (ax.plot((summary.action_share or {})[curve.action], summary.risk or 0, **_POLICY)[0], "this policy")
        )
        if (capacity := (summary.capacity or {}).get(curve.action)) is not None:
            key.append((ax.axvline(capacity, **_LIMIT), f"capacity {stated_percent(capacity)}"))
    aside = "set aside, least sure first" if curve.action is None else f"that get {text(action_words(curve.action))}"
    ax.set(xlim=(0, 1), xlabel=f"share of rows {aside}", ylabel="loss per row")
    as_percent(ax.xaxis)
    return finish(ax, key)


def reliability(source: Source, *, ax: Axes | None = None) -> Axes:
    """How often a claimed probability comes true, before and after calibration. Larger marks hold more rows."""
    summary = summary_of(source)
    after, before, ax = curves.reliability(summary), curves.reliability(summary, calibrated=False), axes(ax)
    shown = [(after, INK, "o", "the probabilities")]
    if before != after:
        shown = [(before, GREY, "s", "before calibration"), (after, INK, "o", "after calibration")]
    key: list[tuple[Artist, str]] = []
    for bins, colour, marker, name in shown:
        line = ax.plot(bins.claimed, bins.observed, color=colour, marker=marker, markersize=3, linewidth=1)[0]
        ax.scatter(bins.claimed, bins.observed, 130 * bins.share, color=colour, marker=marker, clip_on=False, zorder=3)
        key.append((line, name))
    key.append((ax.plot([0, 1], [0, 1], color=FAINT, zorder=0)[0], "ideal"))
    top = min(1.0, 1.1 * max(max(bins.claimed.max(), bins.observed.max()) for bins, *_ in shown)) or 1.0
    claim = "the likeliest class"
    if len(summary.classes) == 2:
        claim = text(class_words(summary.classes[1] if summary.positive is None else summary.positive))
    ax.set(xlim=(0, top), ylim=(0, top), xlabel=f"claimed probability of {claim}", ylabel="how often it came true")
    as_percent(ax.xaxis, ax.yaxis)
    return finish(ax, key)


def net_benefit(source: Source, *, ax: Axes | None = None) -> Axes:
    """The decision curve: the net benefit of acting above each threshold, beside acting on all rows or on none."""
    summary = summary_of(source)
    curve, ax = curves.net_benefit(summary), axes(ax)
    key: list[tuple[Artist, str]] = [
        (ax.plot(curve.threshold, curve.net_benefit, color=INK)[0], "by the model"),
        (ax.plot(curve.threshold, curve.treat_all, color=GREY, linestyle="--")[0], "act on all"),
        (ax.axhline(0, color=FAINT, zorder=0), "act on none"),
    ]
    measured = Measured.of(summary, "The decision curve")
    prevalence = measured.prior[summary.classes.index(curve.positive)]
    useful = curve.threshold[curve.net_benefit > 0.01 * prevalence]
    ax.set(xlim=(0, min(1.0, 1.3 * np.max(useful, initial=prevalence))), ylim=(-0.15 * prevalence, 1.05 * prevalence))
    ax.set(xlabel=f"act when P({text(curve.positive)}) is above", ylabel="net benefit per row")
    return finish(ax, key)
