"""A rule from a prior on a number, or from draws, in words."""

from collections.abc import Sequence

import numpy as np

from minrisk.exact.numbers.preposterior import Preposterior
from minrisk.explain.region_text import with_intervals, with_values
from minrisk.summary.figures import named
from minrisk.summary.record import Summary
from minrisk.summary.text.phrases import short


def with_rule_in_words(summary: Summary, columns: Sequence[str]) -> Summary:
    action = summary.baseline_action
    if columns:
        seen = columns[0] if len(columns) == 1 else f"x1 to {columns[-1]}"
        what = f"choose the {summary.choice}" if summary.choice else "take the action"
        words = f"{what} of least expected loss under the posterior of {summary.target}, given {seen}"
    elif summary.choice and isinstance(action, float):
        words = f"{summary.choice} = {short(action, 7)}"
    else:
        words = f"always {action}"
    return summary.replace(rule=(words,))


def with_regions(summary: Summary, problem: Preposterior) -> Summary:
    """Named actions, and an observation that is one number."""
    cuts, actions, shares = problem.regions()
    column, grid, whole = problem.posterior.columns[0], problem.grid, np.ones(1)
    summary = with_intervals(summary, column, [(cuts, actions)], whole, grid)
    if problem.marginal.is_discrete:
        values = np.unique(np.concatenate([grid, *(grid[0] + np.round(cuts + half - grid[0]) for half in (-0.5, 0.5))]))
        chosen = actions[np.searchsorted(cuts, values)]
        summary = with_values(summary, column, values[chosen >= 0], [chosen[chosen >= 0]], whole)
    return summary.replace(rule=summary.regions or summary.rule, action_share=named(summary.actions, shares))
