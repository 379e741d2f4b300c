"""A policy beside the simpler rules that could take its place."""

from textwrap import fill

from matplotlib.axes import Axes

from minrisk.assess.curve_inputs import PolicyOrSummary, summary_of
from minrisk.basics.errors import InputError
from minrisk.plot.style import FAINT, INK, action_colour, axes, finish, text, tint
from minrisk.summary.text.alternatives import alternatives as rules_beside
from minrisk.summary.text.phrases import loses


def alternatives(source: PolicyOrSummary, *, ax: Axes | None = None) -> Axes:
    """The policy's loss, with its 95% interval, beside those of today's rule and of the simple rules.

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
        If nothing was measured.

    Examples
    --------
    >>> import minrisk as mr
    >>> from scipy.stats import norm
    >>> policy = mr.solve(mr.MinError(), {"good": norm(0, 1), "bad": norm(2, 1)}, prior={"bad": 0.3})
    >>> mr.plot.alternatives(policy).get_xlabel()
    'loss per row'
    """
    summary = summary_of(source)
    if summary.risk is None:
        raise InputError("This plot needs figures, and there are none. Pass evaluate(policy, X, y).")
    ax, rules = axes(ax), [("this policy", summary.risk), *((one.name, one.risk) for one in rules_beside(summary))]
    colours = [tint(action_colour(0), 0.6), *[FAINT] * (len(rules) - 1)]
    ax.barh(range(len(rules)), [risk for _, risk in rules], 0.6, color=colours)
    ax.set_yticks(range(len(rules)), [f"{fill(text(name, 40), 18)}\n({loses(risk, None)})" for name, risk in rules])
    ax.set(xlabel="loss per row", ylim=(len(rules) - 0.5, -0.5))
    if summary.risk_interval is None or not summary.rows:
        return finish(ax)
    return finish(ax, ax.plot(summary.risk_interval, [0, 0], "|-", color=INK, label="95% interval"))
