"""An action that changes the outcome: what targeting gains, and what the log can show."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from minrisk import curves
from minrisk.assess.curve_inputs import PolicyOrSummary, summary_of
from minrisk.plot.style import DOTTED, GREY, INK, action_colour, as_percent, axes, finish, mark_zero, text, tint
from minrisk.summary.text.phrases import action_words


def gain(source: PolicyOrSummary, action: Any = None, *, ax: Axes | None = None) -> Axes:
    """The gain against the share of rows treated, with its 95% band, the policy's point, and random targeting.

    Parameters
    ----------
    source, action
        As in `minrisk.curves.gain`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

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
    >>> mr.plot.gain(policy).get_xlabel()
    'share of rows treated'
    """
    curve, ax, colour = curves.gain(source, action), axes(ax), action_colour(0)
    key: list[Artist] = [*ax.plot(curve.share, curve.gain, color=colour, label="most promising first")]
    if np.isfinite(curve.low).all():
        key.append(ax.fill_between(curve.share, curve.low, curve.high, color=tint(colour), label="95% band"))
    key += ax.plot([0, 1], [0, curve.gain[-1]], "--", color=GREY, label="rows picked at random")
    key += ax.plot(*curve.policy, "o", color=INK, clip_on=False, zorder=5, label="this policy")
    mark_zero(ax)
    ax.set(xlim=(0, 1), xlabel="share of rows treated", ylabel=f"gain per row over always {text(curve.action, 18)}")
    as_percent(ax.xaxis)
    return finish(ax, key)


def overlap(source: PolicyOrSummary, *, ax: Axes | None = None) -> Axes:
    """The chance that the log gave to each action, over the rows. Below the line at 2%, it was hardly tried.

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
        If the policy was fitted without `taken`.

    Examples
    --------
    >>> import minrisk as mr
    >>> rows = {"new": [0, 0, 1, 1] * 100, "sent": ["no", "mail"] * 200, "buys": [0, 0, 0, 1] * 100}
    >>> loss = mr.Loss({"no": {0: 0, 1: -9}, "mail": {0: 1, 1: -8}})
    >>> policy = mr.fit(mr.MinRisk(loss), rows, "buys", taken="sent", model="logistic")
    >>> mr.plot.overlap(policy).get_xlabel()
    "the action's chance in the log"
    """
    summary = summary_of(source)
    bins, ax = curves.overlap(summary), axes(ax)
    # Each action has a strip of its own: after a draw by lot, their bars would hide each other.
    floors, heights = np.arange(len(summary.actions))[::-1], 0.75 * bins.share / bins.share.max()
    for action, (floor, shares) in enumerate(zip(floors, bins.share, strict=True)):
        colour, tallest = action_colour(action), shares.argmax()
        ax.bar(bins.edges[:-1], heights[action], np.diff(bins.edges), floor, align="edge", color=colour)
        ax.axhline(floor, color=GREY, linewidth=0.6)
        top = np.clip(bins.edges[tallest : tallest + 2].mean(), 0.15, 0.85), floor + heights[action, tallest]
        ax.text(*top, f"{shares[tallest]:.0%} of rows", size="small", ha="center", va="bottom")
    ax.set_yticks(floors + 0.3, [text(action_words(action), 14) for action in summary.actions])
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)
    ax.set(xlim=(0, 1), ylim=(0, len(floors)), xlabel="the action's chance in the log")
    as_percent(ax.xaxis)
    return finish(ax, [ax.axvline(bins.edges[1], label="2%: below this, hardly tried", **DOTTED)])
