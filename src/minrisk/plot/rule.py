"""The rule, drawn over the posteriors."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Polygon
from scipy.special import expit

from minrisk.assess.curve_inputs import CurveInputs, require_classes
from minrisk.basics.arrays import Floats, Ints
from minrisk.basics.errors import InputError
from minrisk.evidence.numbers.posterior import Posterior
from minrisk.explain.band_text import posterior_bands
from minrisk.plot.number import rule_along_x
from minrisk.plot.style import INK, action_colour, action_key, axes, finish, paint_bands, text, tint
from minrisk.policy.policy import Policy, checked_policy
from minrisk.summary.figures import positive_class
from minrisk.summary.text.phrases import action_words
from minrisk.theory.loss_values import LossValues
from minrisk.theory.rule import PureRule

_CORNERS = np.array([[0, 0], [1, 0], [0.5, 3**0.5 / 2]])
_CROWDED, _FARTHEST = 3.5, 20.0
"""Log-odds beyond which a threshold is too near an end for a linear axis, and for any axis."""


def conditional_risk(policy: Policy, *, ax: Axes | None = None) -> Axes:
    """Two classes: each action's R(i|x) against the posterior, over the bands in which the rule takes it.

    For a prior on a number: each R(i|x) against x; or, if the action is a number, the best one against x.

    Parameters
    ----------
    policy : Policy
        The policy to draw.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Raises
    ------
    InputError
        If there are not two classes, or the loss depends on the row and was never measured.

    Examples
    --------
    >>> import minrisk as mr
    >>> from scipy.stats import norm
    >>> policy = mr.solve(mr.MinError(reject=0.2), {"good": norm(0, 1), "bad": norm(2, 1)}, prior={"bad": 0.3})
    >>> mr.plot.conditional_risk(policy).get_xlabel()
    'P(bad)'
    """
    summary = checked_policy(policy).summary
    if isinstance(policy.decider.evidence, Posterior):
        return rule_along_x(policy, policy.decider.evidence, ax)
    require_classes(summary, 2, "This plot")
    ax, losses, shown = axes(ax), typical_losses(policy), shown_class(policy)
    thresholds, actions = drawn_bands(policy)
    farthest = np.abs(thresholds).max(initial=0)
    in_log_odds = farthest > _CROWDED
    reach = min(farthest + 2, _FARTHEST) if in_log_odds else 30
    odds = np.union1d(np.linspace(-reach, reach, 121 if in_log_odds else 2), thresholds.clip(-reach, reach))
    shares, edges = (expit(values.clip(-reach, reach)) for values in (odds, np.r_[-reach, thresholds, reach]))
    risks = np.outer(losses[:, 1 - shown], 1 - shares) + np.outer(losses[:, shown], shares)
    key = []
    for i, risk in enumerate(risks):
        key += ax.plot(shares, risk, color=action_colour(i), linewidth=1.2, label=text(action_words(policy.actions[i])))
    highest = -np.inf
    for i, low, high in zip(actions, edges[:-1], edges[1:], strict=True):
        inside = (shares >= low) & (shares <= high)
        ax.plot(shares[inside], risks[i, inside], color=action_colour(i), linewidth=3.5, solid_capstyle="butt")
        highest = max(highest, risks[i, inside].max())
    paint_bands(ax, edges, actions)
    for place, edge in enumerate(edges[1:-1]):
        label = f"\u00a0{edge:.3g}" if edge < 0.995 else f"\u00a01 − {1 - edge:.2g}"
        ax.text(edge, 0.98 - 0.07 * (place % 3), label, transform=ax.get_xaxis_transform(), va="top", size="small")
    lowest = losses.min()
    span = min(2.5 * (highest - lowest), np.ptp(losses)) or np.ptp(losses) or 1.0
    if in_log_odds:
        ax.set_xscale("logit")
        ax.xaxis.set_major_formatter(lambda p, _: f"{p:.2g}" if p < 0.995 else f"1 − {1 - p:.1g}")
        ax.xaxis.set_minor_formatter("")
    ax.set(xlim=(shares[0], shares[-1]) if in_log_odds else (0, 1), ylim=(lowest - 0.02 * span, lowest + 1.05 * span))
    scale = ", on a log-odds scale" if in_log_odds else ""
    ax.set(xlabel=f"P({text(summary.classes[shown])}){scale}", ylabel="expected loss of the action")
    return finish(ax, key)


def triangle(policy: Policy, *, ax: Axes | None = None) -> Axes:
    """Three classes: the action for every posterior. A corner is certainty of its class.

    Parameters
    ----------
    policy : Policy
        The policy to draw.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Raises
    ------
    InputError
        If there are not three classes, or the loss depends on the row and was never measured.

    Examples
    --------
    >>> import minrisk as mr
    >>> from scipy.stats import norm
    >>> policy = mr.solve(mr.MinError(), {"a": norm(0, 1), "b": norm(1, 1), "c": norm(2, 1)})
    >>> [corner.get_text() for corner in mr.plot.triangle(policy).texts]
    ['surely a', 'surely b', 'surely c']
    """
    summary = checked_policy(policy).summary
    require_classes(summary, 3, "The triangle")
    ax = axes(ax)
    table = policy.decider.belief.table(_likeliest_part(policy), LossValues(typical_losses(policy))).regret().array
    taken = []
    for i, row in enumerate(table):
        region = np.eye(3)
        for rival, other in enumerate(table):
            region = region[:0] if rival < i and (row == other).all() else _where_not_positive(region, row - other)
        if len(region) > 2:
            ax.add_patch(
                Polygon(region @ _CORNERS, facecolor=tint(action_colour(i), 0.3), edgecolor=INK, linewidth=0.7)
            )
            taken.append(i)
    for label, (x, y), side in zip(summary.classes, _CORNERS, ("left", "right", "center"), strict=True):
        ax.text(x, y + (0.02 if y else -0.02), f"surely {text(label, 16)}", ha=side, va="bottom" if y else "top")
    ax.set(xlim=(-0.1, 1.1), ylim=(-0.08, 0.96), aspect="equal")
    ax.set_axis_off()
    return finish(ax, action_key(summary, taken))


def typical_losses(policy: Policy) -> Floats:
    """The loss table, or its mean where it depends on the row."""
    if not policy.loss.columns:
        return policy.loss.matrix
    measured = CurveInputs.of(policy.summary, "Drawing a loss that depends on the row").as_decided()
    cells = policy.summary.aggregates.cells
    if cells is None or cells.losses is None:
        return measured.mean_loss
    # Over all the rows. Each class's own mean would pair a bad row's amount with a good row's, as no row does.
    return np.asarray(np.average(cells.losses, axis=2, weights=cells.mass.sum(axis=0)))


def shown_class(policy: Policy) -> int:
    prior = policy.summary.prior
    return positive_class(policy.summary, np.array([(prior or {}).get(label, 0.5) for label in policy.classes]))


def drawn_bands(policy: Policy) -> tuple[Floats, Ints]:
    """Thresholds on the log-odds of `shown_class`, ascending, and the action in each band."""
    thresholds, actions = posterior_bands(policy.decider, _likeliest_part(policy), LossValues(typical_losses(policy)))
    return (thresholds, actions) if shown_class(policy) else (-thresholds[::-1], actions[::-1])


def _likeliest_part(policy: Policy) -> PureRule:
    policy.decider.refuse_tests("This plot", "Use plot.tree or plot.boundaries.")
    if policy.decider.grouping is not None:
        raise InputError("This plot draws one rule, and a limit per group gives each group its own. See summary.rule.")
    rule = policy.decider.rule
    return rule.parts[int(rule.shares.argmax())]


def _where_not_positive(corners: Floats, slope: Floats) -> Floats:
    """The part of a convex polygon of posteriors p where slope · p ≤ 0."""
    kept = []
    for here, there in zip(corners, np.roll(corners, -1, axis=0), strict=True):
        now, then = slope @ here, slope @ there
        if now <= 0:
            kept.append(here)
        if np.sign(now) * np.sign(then) < 0:
            kept.append(here + (there - here) * now / (now - then))
    return np.array(kept).reshape(-1, 3)
