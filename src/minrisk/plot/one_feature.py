"""One feature: the class densities, the boundaries and the errors."""

from math import ceil
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from minrisk.basics.arrays import Floats, Ints
from minrisk.basics.errors import InputError
from minrisk.basics.privacy import FEWEST_ROWS, pools_of_enough
from minrisk.evidence.numbers.posterior import Posterior
from minrisk.plot.number import beliefs
from minrisk.plot.space import FeatureSpace
from minrisk.plot.style import GREY, action_key, axes, class_colour, finish, paint_bands, text, tint
from minrisk.policy.policy import Policy, checked_policy
from minrisk.summary.limits import correct_mask

_POINTS, _BINS, _MOST_VALUES = 800, 40, 80
_DASHES = ("-", "--", "-.", ":")


def densities(policy: Policy, X: Any = None, y: Any = None, *, ax: Axes | None = None) -> Axes:
    """P(j) p(x|j) for each class, over the rule's regions. The shaded areas are the errors.

    A fitted policy needs rows `X`; and labels `y`, for a histogram, if its model has no densities. For a prior on
    a number, this draws the prior, and the posterior after the one observation in `X`.

    Parameters
    ----------
    policy : Policy
        The policy to draw.
    X : table or array, optional
        Rows that show where the features lie. Known distributions need none.
    y : array or str, optional
        Each row's class, or the column of `X` that holds it.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Raises
    ------
    InputError
        If the policy does not read exactly one feature, or the rows or labels that it needs are missing.

    Examples
    --------
    >>> import minrisk as mr
    >>> from scipy.stats import norm
    >>> policy = mr.solve(mr.MinError(), {"good": norm(0, 1), "bad": norm(2, 1)}, prior={"bad": 0.3})
    >>> mr.plot.densities(policy).get_xlabel()
    'x'
    """
    if isinstance(evidence := checked_policy(policy).decider.evidence, Posterior):
        return beliefs(policy, evidence, X, ax)
    space = FeatureSpace.of(policy, X, y)
    if problem := why_no_densities(space):
        raise InputError(problem)
    ax, summary, name = axes(ax), policy.summary, policy.decider.evidence.columns[0]
    is_discrete = not space.numeric
    x, likelihoods, chosen = _on_values(space, name) if is_discrete else _on_grid(space, name)
    prior = [summary.prior[label] if summary.prior else 1 / len(policy.classes) for label in policy.classes]
    joint = likelihoods * np.array(prior)[:, None]
    wrong = ~correct_mask(summary)[:, chosen] & (chosen >= 0)
    key = _draw_regions(ax, space, x, chosen, is_discrete)
    for j, label in enumerate(summary.classes):
        colour, caption = class_colour(summary, j), f"class {text(label, 20)}"
        if is_discrete:
            width = 0.8 / len(joint)
            faces = [tint(colour, 0.8) if error else (1.0, 1.0, 1.0) for error in wrong[j]]
            ax.bar(np.arange(len(x)) - 0.4 + (j + 0.5) * width, joint[j], width, color=faces, edgecolor=colour)
            key.append(Patch(facecolor="white", edgecolor=colour, label=caption))
        else:
            ax.fill_between(x, joint[j], where=wrong[j].tolist(), color=colour, alpha=0.55, linewidth=0)
            key += ax.plot(x, joint[j], color=colour, linestyle=_DASHES[j % 4], label=caption)
    key.append(Patch(color=GREY, label="errors"))
    # A density that is infinite at an edge must not flatten the rest.
    top = joint.max() if is_discrete else min(joint.max(), 3 * np.quantile(joint.max(axis=0), 0.98)) or joint.max()
    ax.set(ylim=(0, 1.12 * top), xlabel=text(name), ylabel=f"prior × {'probability' if is_discrete else 'density'}")
    return finish(ax, key)


def why_no_densities(space: FeatureSpace) -> str | None:
    evidence = space.policy.decider.evidence
    if len(evidence.columns) != 1:
        return f"This plot is for one feature, and the policy reads {len(evidence.columns)}. Use regions."
    if not space.numeric and (space.known is None or space.known.axes != ("discrete",)):
        return f"This plot needs a numeric feature of several values, and {evidence.columns[0]!r} is not one."
    if not evidence.has_densities and space.labels is None:
        return f"This model ({evidence.title}) has no densities, so the plot needs labels. Pass y."
    return None


def _on_grid(space: FeatureSpace, name: str) -> tuple[Floats, Floats, Ints]:
    """Points along a continuous feature, p(x|j) there (else a histogram of the rows), and the action."""
    low, high = space.extent(name)
    evidence, values = space.policy.decider.evidence, space.rows.numbers(name)
    if getattr(evidence, "scale", None) == "proba":
        low, high = max(low, 0), min(high, 1)
    near = [edge for edge in space.policy.summary.boundaries or () if abs(2 * edge - low - high) < 2 * (high - low)]
    margin = 0.03 * (high - low)
    x = np.linspace(min([low, *np.subtract(near, margin)]), max([high, *np.add(near, margin)]), _POINTS)
    logs, chosen = space.at({name: x})
    if logs is not None:
        return x, np.exp(logs.T.clip(max=300)), chosen
    edges, bins = np.linspace(x[0], x[-1], _BINS + 1), np.arange(_POINTS) * _BINS // _POINTS
    own = [values[(space.labels == j) & np.isfinite(values)] for j in range(len(space.policy.classes))]
    heights = np.array([_evened(np.histogram(one, edges)[0]) / max(len(one), 1) for one in own])
    return x, heights[:, bins] / (edges[1] - edges[0]), chosen


def _evened(counts: Ints) -> Floats:
    """Neighbouring bins share their rows until they have enough, so that no bar is one row."""
    if counts.sum() < FEWEST_ROWS:
        return np.zeros(len(counts))
    pools = pools_of_enough(counts)
    return (np.bincount(pools, counts) / np.bincount(pools))[pools]


def _on_values(space: FeatureSpace, name: str) -> tuple[Floats, Floats, Ints]:
    """The commonest values of a discrete feature, P(x|j) there, and the action."""
    values, counts = np.unique(space.values(name), return_counts=True)
    x = np.sort(values[np.argsort(-counts, kind="stable")[:_MOST_VALUES]])
    logs, chosen = space.at({name: x})
    assert logs is not None
    return x, np.exp(logs.T), chosen


def _draw_regions(ax: Axes, space: FeatureSpace, x: Floats, chosen: Ints, is_discrete: bool) -> list[Artist]:
    changes = np.flatnonzero(np.diff(chosen)) + 1
    if is_discrete:
        edges = np.r_[0, changes, len(x)] - 0.5
        words, ticks = space.known.words[0] if space.known else {}, range(0, len(x), ceil(len(x) / 12))
        ax.set_xticks(ticks, [text(words.get(x[tick], f"{x[tick]:g}"), 12) for tick in ticks])
    else:
        edges = np.r_[x[0], (x[changes - 1] + x[changes]) / 2, x[-1]]
    actions = chosen[np.r_[0, changes]]
    paint_bands(ax, edges, actions, 0.12)
    ax.set_xlim(edges[0], edges[-1])
    return action_key(space.policy.summary, np.unique(actions[actions >= 0]), 0.12)
