"""A policy from a prior on a number: what is believed of the number, and the rule along x."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from minrisk.basics.arrays import Floats
from minrisk.basics.errors import InputError
from minrisk.decision.batches import read_rows
from minrisk.evidence.known.univariate import in_far_tails
from minrisk.evidence.numbers.cells import Quadrature
from minrisk.evidence.numbers.posterior import Posterior
from minrisk.exact.numbers.preposterior import Preposterior
from minrisk.plot.style import GREY, INK, action_colour, axes, finish, paint_bands, text
from minrisk.policy.policy import Policy

_POINTS = 300


def beliefs(policy: Policy, posterior: Posterior, X: Any, ax: Axes | None) -> Axes:
    """The prior; and for one observation the posterior, with the action that it leads to."""
    steps = None if X is None and posterior.columns else policy.explain({} if X is None else X)
    rows = read_rows(policy.decider, X) if posterior.columns and X is not None else None
    ax, key = _axes(ax, posterior.prior.axes == ("discrete",)), list[Artist]()
    with in_far_tails():
        shown = posterior.stages(rows)
        values = np.unique(np.concatenate([_bulk(cells, 0.003) for cells in shown.values()]))
        for (name, cells), colour in zip(shown.items(), (GREY, action_colour(0)), strict=False):
            heights = np.exp(cells.integrand(np.zeros(1, np.intp), values)[0] - cells.log_totals[0])
            key += ax.plot(values, heights, "o" if cells.is_discrete else "-", color=colour, markersize=3, label=name)
            if cells.is_discrete:
                ax.vlines(values, 0, heights, color=colour, alpha=0.4)
            else:
                ax.fill_between(values, heights, color=colour, alpha=0.15, linewidth=0)
    if steps is not None:
        decision = f"{policy.actions[0]} = {steps.action:.5g}" if policy.loss.choice else steps.action
        ax.set_title(text(f"Decision: {decision}", 40), loc="right", size="small")
    ax.set(xlabel=text(posterior.unknown), ylabel="chance" if cells.is_discrete else "density", ylim=(0, None))
    return finish(ax, key)


def rule_along_x(policy: Policy, posterior: Posterior, ax: Axes | None) -> Axes:
    """Each named action's R(a|x) over the regions in which it is taken; or the best amount for each x."""
    if len(posterior.columns) != 1:
        raise InputError("This plot needs a measurement that is one number. Draw the beliefs with plot.densities.")
    problem, boundaries = Preposterior(posterior, policy.loss), policy.summary.boundaries or []
    with in_far_tails():
        x = _bulk(problem.marginal, 0.005, boundaries)
        logs, risks, amounts = posterior.at(policy.loss, x[None])
    is_possible, style = np.isfinite(logs), "o" if problem.marginal.is_discrete else "-"
    x, risks, ax, key = x[is_possible], risks[:, is_possible], _axes(ax, problem.marginal.is_discrete), list[Artist]()
    ax.set(xlabel=text(posterior.columns[0]), ylabel=text(policy.summary.choice or "expected loss, R(action|x)"))
    if policy.loss.choice is not None:
        ax.plot(x, amounts[is_possible], style, color=INK, markersize=3)
        return finish(ax)
    for position, action in enumerate(policy.actions):
        key += ax.plot(x, risks[position], style, color=action_colour(position), markersize=3, label=text(action))
    edges = np.array([x[0], *(edge for edge in boundaries if x[0] < edge < x[-1]), x[-1]])
    middles = [abs(x - (low + high) / 2).argmin() for low, high in pairwise(edges)]
    paint_bands(ax, edges, risks[:, middles].argmin(axis=0))
    return finish(ax, key)


def _axes(ax: Axes | None, is_discrete: bool) -> Axes:
    ax = axes(ax)
    ax.ticklabel_format(useOffset=False)
    ax.locator_params("x", integer=is_discrete, nbins=6)
    return ax


def _bulk(cells: Quadrature, tail: float, more: Sequence[float] = ()) -> Floats:
    """Values across all but the tails, and past any of `more` that lie nearby."""
    low, high = cells.quantile(tail), cells.quantile(1 - tail)
    width = high - low
    near = [one + side * width / 10 for one in more if low - width < one < high + width for side in (-1, 1)]
    low, high = min([low, *near]), max([high, *near])
    if not cells.is_discrete:
        return np.linspace(low, high, _POINTS)
    values = np.unique(cells.points[(low <= cells.points) & (cells.points <= high)])
    return values[:: 1 + len(values) // _POINTS]
