"""One score column and a fixed loss: the whole policy is a few cuts in that column.

They are found by asking the policy itself, down to neighbouring doubles, so the engine computes and rounds nothing.
"""

from dataclasses import replace

import numpy as np

from minrisk.data.frames import as_rows
from minrisk.decision.decider import Decider
from minrisk.deploy.sql.columns import number
from minrisk.deploy.sql.expression import LARGEST, Value, case
from minrisk.deploy.sql.scores import lone_range
from minrisk.deploy.sql.steps import Steps
from minrisk.evidence.scores import ScoreColumns
from minrisk.exact.populations.changes import exact_changes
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

    score = number(steps, evidence.columns[0])
    if steps.engine.helpers == "subquery":
        # These engines take a long expression to read a number, which should not be repeated at each cut.
        score = steps.name("input", score)
    steps.requirements.append(score.between(low, high))
    with np.errstate(over="ignore"):
        cuts, (*below, last) = exact_changes(lambda x: decider.choose(as_rows(x, evidence.columns)), low, high)
    branches = [(score <= cut, actions[i]) for cut, i in zip(cuts.tolist(), below, strict=True)]
    return case(*branches, otherwise=actions[last])
