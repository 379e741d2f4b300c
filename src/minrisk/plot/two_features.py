"""Two features, or a slice through more: each action's region, and the decision surfaces between them."""

from collections.abc import Sequence
from math import ceil
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from scipy.ndimage import gaussian_filter

from minrisk.basics.arrays import Floats
from minrisk.basics.errors import InputError
from minrisk.data.names import listed, position_of
from minrisk.plot.space import FeatureSpace
from minrisk.plot.style import GREY, INK, MOST_NAMED, action_colour, action_key, axes, class_colour, finish, text, tint
from minrisk.policy.policy import Policy

_BINS, _ENCLOSED, _FEWEST_ROWS = 48, 0.8, 10
_MOST_VALUES, _MOST_COMPARED = 600_000, 2_000


def regions(
    policy: Policy, X: Any = None, y: Any = None, *, columns: Sequence[Any] | None = None, ax: Axes | None = None
) -> Axes:
    """The action at each point of two `columns`, with an outline round 80% of each class.

    A fitted policy needs rows `X`, and labels `y` for the outlines. With more features this is a slice, by default
    along the two that best part the classes; the others are held at their median, or their commonest category.

    Parameters
    ----------
    policy : Policy
        The policy to draw.
    X : table or array, optional
        Rows that show where the features lie. Known distributions need none.
    y : array or str, optional
        Each row's class, or the column of `X` that holds it.
    columns : pair of str, optional
        The features along the horizontal and vertical axes.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Raises
    ------
    InputError
        If the policy reads scores or fewer than two numeric features, or `columns` does not name two of them.

    Examples
    --------
    >>> import minrisk as mr
    >>> from scipy.stats import multivariate_normal
    >>> policy = mr.solve(mr.MinError(), {"a": multivariate_normal([0, 0]), "b": multivariate_normal([2, 2])})
    >>> mr.plot.regions(policy).get_xlabel()
    'x1'
    """
    space = FeatureSpace.of(policy, X, y)
    if problem := why_no_regions(space):
        raise InputError(problem)
    if columns is not None and (isinstance(columns, str) or len(set(columns)) != 2 or len(columns) != 2):
        raise InputError(f"columns must name two different features, among {listed(space.numeric)}.")
    names = [space.numeric[position_of(name, space.numeric, "numeric feature", "columns")] for name in columns or ()]
    names = names or telling_columns(space)
    ax, summary = axes(ax), policy.summary
    side = int(np.clip((_MOST_VALUES / len(policy.columns)) ** 0.5, 40, 400 if space.known else 200))
    x, y_axis = (np.linspace(*space.extent(name), side) for name in names)
    grid = dict(zip(names, (axis.ravel() for axis in np.meshgrid(x, y_axis)), strict=True))
    chosen = space.at(grid)[1].reshape(side, side)
    taken = np.unique(chosen[chosen >= 0])
    for action in taken:
        # A slight blur turns the grid's staircase into the line that it stands for.
        inside = gaussian_filter((chosen == action).astype(float), 0.9)
        ax.contourf(x, y_axis, inside, levels=[0.5, 1.5], colors=[tint(action_colour(action), 0.25)])
        if inside.min() < 0.5 < inside.max():
            ax.contour(x, y_axis, inside, levels=[0.5], colors=INK, linewidths=0.7)
    key = action_key(summary, taken, 0.25)
    if space.labels is not None and len(summary.classes) <= MOST_NAMED:
        points = space.rows.matrix(names)
        for j in range(len(summary.classes)):
            _outline(ax, points[(space.labels == j) & np.isfinite(points).all(axis=1)], (x, y_axis), space, j)
        key.append(Line2D([], [], color=GREY, linestyle="--", label=f"{_ENCLOSED:.0%} of a class"))
    others = len(policy.columns) - 2
    held = f"\n(slice: {others:,} other column{'s' if others > 1 else ''} at the median or mode)" if others else ""
    ax.set(xlabel=text(names[0], 40) + held, ylabel=text(names[1], 40), xlim=x[[0, -1]], ylim=y_axis[[0, -1]])
    return finish(ax, key)


def why_no_regions(space: FeatureSpace) -> str | None:
    if getattr(space.policy.decider.evidence, "scale", None) is not None:
        return "This plot is for features, and the policy reads scores. Use conditional_risk or triangle."
    if len(space.numeric) < 2:
        return f"This plot needs two numeric features, and the policy reads {len(space.numeric)}."
    return None


def telling_columns(space: FeatureSpace) -> list[str]:
    """The feature that best parts the classes (else the actions), and the one that adds most to it."""
    values = space.rows.matrix(space.numeric)
    values = np.where(np.isfinite(values), values, np.nan)
    values = values / np.nanmax(np.abs(values), axis=0)  # So that squares cannot overflow.
    values = np.nan_to_num((values - np.nanmean(values, axis=0)) / np.nanstd(values, axis=0))
    groups = space.policy.decider.choose(space.rows) if space.labels is None else space.labels
    counts = np.maximum(np.bincount(groups), 1)

    def parting(columns: Floats) -> Floats:
        between = np.array([(np.bincount(groups, column) ** 2 / counts).sum() for column in columns.T])
        return between / ((columns**2).sum(axis=0) + 0.05 * len(columns))

    first = int(parting(values).argmax())
    scores = parting(values - np.outer(values[:, first], values[:, first] @ values) / len(values))
    scores[first] = -1
    return [space.numeric[i] for i in sorted([first, int(scores.argmax())])]


def slice_agreement(space: FeatureSpace, names: Sequence[str]) -> float | None:
    """How often the slice shows a row's real action; 0 if one action for all does about as well, None if whole."""
    if len(space.policy.columns) == 2:
        return None
    rows = space.rows.take(np.arange(0, len(space.rows), ceil(len(space.rows) / _MOST_COMPARED)))
    shown, real = space.at({name: rows.numbers(name) for name in names})[1], space.policy.decider.choose(rows)
    agreement = float((shown == real).mean())
    return agreement if 1 - agreement < 0.75 * (1 - np.bincount(real).max() / len(real)) else 0.0


def _outline(ax: Axes, points: Floats, grid: tuple[Floats, Floats], space: FeatureSpace, label: int) -> None:
    """Draw the line round most of a class. It comes from a smoothed histogram, so that no row is shown."""
    edges = [np.linspace(axis[0], axis[-1], _BINS + 1) for axis in grid]
    counts = np.histogramdd(points, edges)[0]
    if counts.sum() < _FEWEST_ROWS:
        return
    spread = np.subtract(*np.quantile(points, [0.84, 0.16], axis=0)) / 2 / [edge[1] - edge[0] for edge in edges]
    smooth = gaussian_filter(counts, np.maximum(spread * len(points) ** (-1 / 6), 0.7), mode="constant").T
    order = np.argsort(-smooth, axis=None)
    enclosed = min(_ENCLOSED * len(points), counts.sum())
    level = smooth.ravel()[order[np.searchsorted(np.cumsum(counts.T.ravel()[order]), enclosed)]]
    x, y = ((edge[1:] + edge[:-1]) / 2 for edge in edges)
    colour = class_colour(space.policy.summary, label)
    ax.contour(x, y, smooth, levels=[level * (1 - 1e-9)], colors=colour, linewidths=1.3, linestyles="--")
    # Where classes overlap, their names must not: each goes to its own side of its outline.
    inside = np.argwhere(smooth >= level)
    angle = 2 * np.pi * label / len(space.policy.classes)
    offsets = (inside - inside.mean(axis=0)) / (inside.std(axis=0) + 1e-9) - [np.cos(angle), np.sin(angle)]
    row, column = inside[(offsets**2).sum(axis=1).argmin()]
    box = {"facecolor": "white", "edgecolor": colour, "linewidth": 0.6, "pad": 1.5, "alpha": 0.85}
    name = text(space.policy.classes[label], 16)
    ax.text(x[column], y[row], name, ha="center", va="center", size="small", bbox=box)
