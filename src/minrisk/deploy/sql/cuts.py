"""One score column and a fixed loss: the whole policy is a few cuts in that column.

They are found by asking the policy itself, down to neighbouring doubles, so the engine computes and rounds nothing.
"""

from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.data.frames import as_rows
from minrisk.decision.decider import Decider
from minrisk.deploy.sql.columns import number
from minrisk.deploy.sql.expression import LARGEST, Value, case
from minrisk.deploy.sql.scores import lone_range
from minrisk.deploy.sql.steps import Steps
from minrisk.evidence.scores import ScoreColumns
from minrisk.exact.populations.changes import float_ranks, ranked_floats
from minrisk.theory.rule import Rule, ThresholdRule


def has_cuts(decider: Decider) -> bool:
    """Calibration is increasing, so each action then takes one interval of the column."""
    evidence = decider.evidence
    return isinstance(evidence, ScoreColumns) and len(evidence.columns) == 1 and not decider.table_columns


def action_by_cuts(steps: Steps, decider: Decider, actions: list[Value]) -> Value:
    evidence, rule = decider.evidence, decider.rule.parts[0]
    assert isinstance(evidence, ScoreColumns)
    if isinstance(rule, ThresholdRule):
        # Two bands may share an action, so the search tells the bands apart.
        actions = [actions[i] for i in rule.actions]
        decider = replace(decider, rule=Rule.pure(replace(rule, actions=np.arange(len(actions)))))
    low, high = lone_range(evidence)
    if not steps.engine.infinity:
        low, high = max(low, -LARGEST), min(high, LARGEST)

    def actions_at(ranks: list[int]) -> list[int]:
        with np.errstate(over="ignore"):
            return decider.choose(as_rows(_doubles(ranks), evidence.columns)).tolist()

    score, ends = number(steps, evidence.columns[0]), float_ranks(np.array([low, high])).tolist()
    if steps.engine.helpers == "subquery":
        # These engines take a long expression to read a number, which should not be repeated at each cut.
        score = steps.name("input", score)
    steps.requirements.append(score.between(low, high))
    ranks = _changes(actions_at, ends)
    *below, last = actions_at([*ranks, ends[1]])
    branches = [(score <= cut, actions[i]) for cut, i in zip(_doubles(ranks).tolist(), below, strict=True)]
    return case(*branches, otherwise=actions[last])


def _changes(actions_at: Callable[[list[int]], list[int]], ranks: list[int]) -> list[int]:
    """The last rank before each change of action, ascending. All the spans that hold one are halved together."""
    action = dict(zip(ranks, actions_at(ranks), strict=True))
    while True:
        spans = [(low, high) for low, high in pairwise(sorted(action)) if action[low] != action[high]]
        middles = [(low + high) // 2 for low, high in spans if high - low > 1]
        if not middles:
            return [low for low, _ in spans]
        action.update(zip(middles, actions_at(middles), strict=True))


def _doubles(ranks: list[int]) -> Floats:
    return ranked_floats(np.array(ranks, dtype=np.int64))
