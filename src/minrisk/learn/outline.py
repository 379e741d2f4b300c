"""Any policy in a few plain conditions, and how often those give its action."""

import numpy as np

from minrisk.basics.privacy import FEWEST_ROWS
from minrisk.data.cases import Cases
from minrisk.decision.decider import Decider
from minrisk.evidence.features import read_once
from minrisk.evidence.models.forks import leaves_of
from minrisk.explain.leaf_text import leaf_lines
from minrisk.learn.conditions import Conditions
from minrisk.summary.record import Summary

# These bounds keep the outline a small part of any fit.
_SHARE_SAMPLED, _FEWEST_SAMPLED, _MOST_SAMPLED = 0.05, 600, 6_000
_MOST_COLUMNS, _CUTS, _LEAVES = 6, 16, 4
_WORTH_A_LINE = 0.01
"""The least share of a lone leaf's disagreements that one more leaf must put right."""


def with_outline(summary: Summary, decider: Decider, cases: Cases, seed: int) -> Summary:
    """Two thirds of a sample draw the outline, and the rest check it. With tests, it is of the first step."""
    random = np.random.default_rng([seed, 3])
    size = min(len(cases), int(np.clip(_SHARE_SAMPLED * len(cases), _FEWEST_SAMPLED, _MOST_SAMPLED)))
    cases = cases.take(np.sort(random.choice(len(cases), size, replace=False)))
    units = np.arange(size) if cases.groups is None else np.unique(cases.groups, return_inverse=True)[1]
    is_held = random.permutation(units.max() + 1)[units] % 3 == 0
    read = summary.feature_importance or decider.evidence.needed_columns
    names = list(dict.fromkeys([*decider.table_columns, *read]))[:_MOST_COLUMNS]
    if min(is_held.sum(), (~is_held).sum()) < FEWEST_ROWS or not names:
        return summary
    rows, weights = read_once(cases.rows), cases.row_weights
    if summary.prior_given and cases.labels is not None and decider.prior is not None:
        weights = weights * (decider.prior / cases.prior)[cases.labels]
    untested = decider.scored(rows, np.zeros((size, len(decider.tests)), np.intp))
    steps, taken = np.unique(decider.drawn_steps(untested, random.random(size)), return_inverse=True)
    misses = (weights[:, None] * (taken[:, None] != np.arange(len(steps))))[~is_held]
    conditions = Conditions(decider, rows.where(~is_held), names, misses, _CUTS)
    values, root = conditions.read(rows), conditions.best_trees(misses, _LEAVES, (), _WORTH_A_LINE)[-1]
    leaves = leaves_of(root, values, size)
    chosen = (conditions.members(root) @ misses).argmin(axis=1)
    words = [*decider.actions, *(f"order {test}" for test in decider.tests)]
    gapless = [name for name in names if np.isnan(values[name]).sum() < FEWEST_ROWS]
    lines = leaf_lines(root, conditions.features, steps[chosen].tolist(), words, gapless)
    if root is None and len(steps) > 1:
        lines = [f"mostly {words[steps[chosen[0]]]}; no few conditions single out the other rows"]
    agreement = np.average((chosen[leaves] == taken)[is_held], weights=weights[is_held])
    return summary.replace(outline=lines, outline_agreement=round(float(agreement), 6))
