"""The loss over time."""

import numpy as np
from matplotlib.axes import Axes

from minrisk.assess.curve_inputs import Source, summary_of
from minrisk.basics.errors import InputError
from minrisk.plot.style import GREY, action_colour, axes, finish, mark_zero
from minrisk.summary.text.phrases import period_words

_MOST_TICKS = 4


def periods(source: Source, *, ax: Axes | None = None) -> Axes:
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
        raise InputError("This plot needs periods. Fit or evaluate with --time COLUMN (time=).")
    ax, places, colour = axes(ax), np.arange(len(summary.periods)), action_colour(0)
    ends = np.array([period.risk_interval or (np.nan, np.nan) for period in summary.periods]).T
    ax.vlines(places, *ends, color=colour, linewidth=5, alpha=0.25)
    key = ax.plot(places, [period.risk for period in summary.periods], "o-", color=colour, label="this policy")
    if summary.against is not None:
        today = np.array([period.against_risk for period in summary.periods], dtype=float)
        key += ax.plot(places, today, "s--", color=GREY, markersize=4, label="the rule in use today")
    mark_zero(ax)
    shown = places[:: -(-len(places) // _MOST_TICKS)]
    ax.set_xticks(shown, [period_words(summary.periods[i]).replace(" to ", "\nto ") for i in shown], size="small")
    ax.set(xlim=(-0.4, len(places) - 0.6), ylabel="loss per row")
    return finish(ax, key)
