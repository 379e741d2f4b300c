"""What a limit costs, drawn."""

from typing import Any

from matplotlib.axes import Axes

from minrisk import curves
from minrisk.plot.style import INK, action_colour, as_percent, axes, finish, text
from minrisk.policy.policy import Policy
from minrisk.summary.text.phrases import stated_percent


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
    return draw_limit_curve(policy, curves.risk_by_limit(policy, limit, X), ax)


def draw_limit_curve(policy: Policy, curve: curves.RiskByLimit, ax: Axes | None) -> Axes:
    ax = axes(ax)
    key = ax.plot(curve.bound, curve.risk, color=action_colour(0), marker=".", label="the best rule for each bound")
    key.append(
        ax.axvline(
            curve.stated, color=INK, linewidth=1, linestyle=":", label=f"the limit, {stated_percent(curve.stated)}"
        )
    )
    worst = "worst-case " if policy.summary.traits.guards_worst_case else ""
    ax.set(xlabel=f"the bound in {text(curve.limit, 60)}", ylabel=f"least {worst}loss per row")
    as_percent(ax.xaxis)
    return finish(ax, key)
