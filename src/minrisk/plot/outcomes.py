"""What the rule does to each class, and over time. Each plot takes a policy, or the summary that `evaluate` returns."""

from functools import partial
from math import ceil

import numpy as np
from matplotlib.axes import Axes

from minrisk.assess.curve_inputs import CurveInputs, PolicyOrSummary, summary_of
from minrisk.basics.errors import InputError
from minrisk.basics.messages import option
from minrisk.plot.style import (
    DOTTED,
    GREY,
    INK,
    action_colour,
    axes,
    class_colour,
    finish,
    mark_zero,
    name_periods,
    text,
    tint,
)
from minrisk.summary.text.layout import width_of
from minrisk.summary.text.phrases import percent, period_words, short

MOST_ANNOTATED, MOST_BARS, _MOST_TICKS = 12, 15, 20
MOST_PRICED = 5
"""With more classes or actions, a cell has no room for its loss."""


def actions(source: PolicyOrSummary, *, ax: Axes | None = None) -> Axes:
    """Actions against classes: the share of each class that takes each action, over that cell's loss.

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
        If some class has no figures.

    Examples
    --------
    >>> import minrisk as mr
    >>> from scipy.stats import norm
    >>> policy = mr.solve(mr.MinError(), {"good": norm(0, 1), "bad": norm(2, 1)}, prior={"bad": 0.3})
    >>> mr.plot.actions(policy).get_xlabel()
    'action taken'
    """
    measured = CurveInputs.of(source, "This plot")
    summary, rates, ax = measured.summary, measured.outcome.action_rate, axes(ax)
    classes, count = rates.shape
    annotated = max(classes, count) <= MOST_ANNOTATED
    # The square root keeps rare mistakes visible beside the correct actions.
    strengths = np.sqrt(rates) * (0.55 if annotated else 1)
    full = np.array([tint(action_colour(i) if annotated else INK, 1) for i in range(count)])
    ax.imshow((1 - strengths[:, :, None] * (1 - full)).clip(0, 1), aspect="auto", interpolation="none")
    if annotated:
        roomy, paid = max(classes, count) <= MOST_PRICED, summary.aggregates.paid
        write = partial(ax.text, ha="center", va="center", color=INK)
        for (j, i), rate in np.ndenumerate(rates):
            # Under per-row losses, the rows that take an action are not typical of their class.
            loss = float(paid[j, i] / rate if paid is not None and rate else measured.mean_loss[i, j])
            if roomy:
                write(i, j, f"{percent(rate)}\nloss {short(loss, 3)}")
            elif rate > 0.005:
                write(i, j, f"{rate:.0%}", size="small")
    for axis, names in ((ax.xaxis, summary.actions), (ax.yaxis, summary.classes)):
        ticks = range(0, len(names), ceil(len(names) / _MOST_TICKS))
        axis.set_ticks(ticks, [text(names[tick], 18) for tick in ticks], size="medium" if annotated else "small")
    widths = np.array([width_of(label.get_text()) for label in ax.get_xticklabels()])
    if (widths[1:] + widths[:-1]).max() / 2 * len(widths) > 40:
        for label in ax.get_xticklabels():
            label.set(rotation=40, horizontalalignment="right", rotation_mode="anchor")
    ax.tick_params(length=0)
    ax.spines[:].set(visible=True, color=GREY, linewidth=0.5)
    ax.set(xlabel="action taken", ylabel="true class")
    return finish(ax)


def class_risks(source: PolicyOrSummary, *, ax: Axes | None = None) -> Axes:
    """Each class's risk R_j beside the overall risk; of many classes, the worst.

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
        If some class has no figures.

    Examples
    --------
    >>> import minrisk as mr
    >>> from scipy.stats import norm
    >>> policy = mr.solve(mr.MinError(), {"good": norm(0, 1), "bad": norm(2, 1)}, prior={"bad": 0.3})
    >>> mr.plot.class_risks(policy).get_xlabel()
    'loss per row of the class'
    """
    measured = CurveInputs.of(source, "This plot")
    summary, risks, ax = measured.summary, measured.outcome.class_risk, axes(ax)
    shown = np.argsort(-risks, kind="stable")[:MOST_BARS]
    ax.barh(range(len(shown)), risks[shown], color=[class_colour(summary, j) for j in shown], height=0.7)
    ax.set_yticks(range(len(shown)), [text(summary.classes[j], 18) for j in shown])
    ax.invert_yaxis()
    key = [ax.axvline(summary.risk or 0, color=INK, linewidth=1, label="all rows")]
    if summary.worst_case_risk is not None:
        key.append(ax.axvline(summary.worst_case_risk, label="worst case", **DOTTED))
    ax.locator_params(axis="x", nbins=5)
    ax.set_xlabel("loss per row of the class")
    ax.set_ylabel("class" if len(shown) == len(risks) else f"the worst {len(shown)} of {len(risks):,} classes")
    return finish(ax, key)


def periods(source: PolicyOrSummary, *, ax: Axes | None = None) -> Axes:
    """Each period's loss with its 95% interval, beside that of the rule in use today.

    Parameters
    ----------
    source : Policy or Summary
        One that was fitted or evaluated with `time`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Raises
    ------
    InputError
        If there are no periods.

    Examples
    --------
    >>> import minrisk as mr
    >>> rows = {"p": [0.2, 0.8] * 100, "y": ([0, 1] * 4 + [1, 0]) * 20, "year": [2023] * 100 + [2024] * 100}
    >>> loss = mr.Loss.zero_one([0, 1])
    >>> policy = mr.fit(mr.MinRisk(loss), rows, model=mr.Scores(proba={1: "p"}))
    >>> mr.plot.periods(mr.evaluate(policy, rows, "y", time="year")).get_ylabel()
    'loss per row'
    """
    summary = summary_of(source)
    if not summary.periods:
        raise InputError(f"This plot needs periods. Fit or evaluate with {option('time', ...)}.")
    ax, places, colour = axes(ax), np.arange(len(summary.periods)), action_colour(0)
    ends = np.array([period.risk_interval or (np.nan, np.nan) for period in summary.periods]).T
    ax.vlines(places, *ends, color=colour, linewidth=5, alpha=0.25)
    key = ax.plot(places, [period.risk for period in summary.periods], "o-", color=colour, label="this policy")
    if summary.periods[0].against_risk is not None:
        today = np.array([period.against_risk for period in summary.periods], dtype=float)
        key += ax.plot(places, today, "s--", color=GREY, markersize=4, label="the rule in use today")
    mark_zero(ax)
    name_periods(ax, [period_words(period.start, period.end, gap="\n") for period in summary.periods])
    ax.set(xlim=(-0.4, len(places) - 0.6), ylabel="loss per row")
    return finish(ax, key)


def risk_by_leaves(source: PolicyOrSummary, *, ax: Axes | None = None) -> Axes:
    """The loss of a short rule against its number of leaves, beside that of the full policy on the same rows.

    Parameters
    ----------
    source : Policy or Summary
        One that was fitted with `leaves`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Raises
    ------
    InputError
        If it is no short rule with the figures of its fit.

    Examples
    --------
    >>> import minrisk as mr
    >>> rows = {"p": [0.2, 0.8] * 100, "y": ([0, 1] * 4 + [1, 0]) * 20}
    >>> policy = mr.fit(mr.MinError(), rows, "y", model=mr.Scores(proba={1: "p"}), leaves=2)
    >>> mr.plot.risk_by_leaves(policy).get_xlabel()
    'most leaves'
    """
    summary = summary_of(source)
    if not summary.risk_by_leaves or summary.full_risk is None:
        raise InputError(f"This plot needs a short rule's own figures. Fit with {option('leaves', ...)}.")
    ax, sizes = axes(ax), list(summary.risk_by_leaves)
    key = ax.plot(sizes, list(summary.risk_by_leaves.values()), "o-", color=action_colour(0), label="a short rule")
    key.append(ax.axhline(summary.full_risk, color=GREY, linestyle="--", label="the full policy"))
    ax.set(xlabel="most leaves", ylabel="loss per row", xticks=sizes[:: ceil(len(sizes) / MOST_BARS)])
    return finish(ax, key)
