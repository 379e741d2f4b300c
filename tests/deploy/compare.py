"""Python's actions beside a database's, and policies made without fitting."""

import pickle
import sys

import numpy as np

import minrisk as mr
from minrisk.basics.errors import held_warnings
from minrisk.decision.belief import Belief
from minrisk.decision.decider import Decider
from minrisk.evidence.calibration.maps import Uncalibrated
from minrisk.evidence.scores import ScoreColumns
from minrisk.theory.rule import Rule, TableRule
from tests.deploy.databases import numbered

_SIZES = [0.0, 5e-324, 1e-310, 1e-300, 1e-160, 1e-17, 0.5, 1.0, 37.0, 710.0, 746.0, 800.0, 1e17, 1e160, 1e300]
EXTREMES = [None, np.nan, *(sign * size for size in [*_SIZES, sys.float_info.max, np.inf] for sign in (1, -1))]


def policy_of(loss, evidence, calibration=None, rule=None, **more):
    rule = Rule.pure(rule or TableRule.plain(len(loss.actions), len(loss.classes)))
    correct = {label: (label,) if label in loss.actions else () for label in loss.classes}
    summary = mr.Summary(criterion="min-risk", classes=loss.classes, actions=loss.actions, correct_actions=correct)
    return mr.Policy(Decider(loss, Belief(evidence, calibration or Uncalibrated(), **more), rule), summary)


def score_columns(scale, *names, offset=None):
    return ScoreColumns(scale=scale, names=names, offset=np.zeros(len(names)) if offset is None else offset)


_DECIDED = {}


def python_actions(policy, table):
    """None for each row that `decide` refuses. Finding those is slow, so every engine is shown the same answer."""
    key = pickle.dumps((policy.decider, table.schema, table.to_pydict()))
    if key not in _DECIDED:
        # The rows are meant to be unlike any that the policy was made for.
        with np.errstate(over="ignore"), held_warnings():
            _DECIDED[key] = _by_halves(policy, table)
    return _DECIDED[key]


def _by_halves(policy, table):
    try:
        return policy.decide(table).tolist()
    except mr.InputError:
        half = len(table) // 2
        return _by_halves(policy, table[:half]) + _by_halves(policy, table[half:]) if half else [None]


def sql_actions(database, policy, table):
    database.load(table)
    names, rows = database.run(mr.to_sql(policy, database.dialect))
    assert names == [*table.column_names, "action"]
    return [row[-1] for row in sorted(rows, key=lambda row: row[0])]


def storable(database, numbers):
    """MySQL has no NaN and no infinity."""
    return [x for x in numbers if database.dialect != "mysql" or x is None or np.isfinite(x)]


def assert_same_actions(database, policy, columns, distinct=2):
    table = numbered(columns)
    expected, found = python_actions(policy, table), sql_actions(database, policy, table)
    pairs = enumerate(zip(expected, found, strict=True))
    wrong = [f"{table[i : i + 1].to_pylist()}: {got}, not {want}" for i, (want, got) in pairs if want != got]
    assert not wrong, "\n".join([f"{len(wrong)} rows differ", *wrong[:8]])
    assert len(set(expected) - {None}) >= distinct


def spoiled(values, random, share=0.15, choices=EXTREMES):
    """The values, with a share of them replaced."""
    return [choices[random.integers(len(choices))] if random.random() < share else x for x in values.tolist()]
