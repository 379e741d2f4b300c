"""A damaged model is refused with a message, or still gives probabilities. It never crashes."""

import copy
import json
import random

import numpy as np
import pytest

import minrisk as mr
from minrisk.policy.file.damage import checksum
from tests.evidence.samples import fit, mixed

WRONG = [None, "x", -1, 0, 1, 0.5, 99, 1e308, -1e308, 1e-320, 2**63, 10**400, float("nan"), True, [], [[]], [1], {}]
X, Y = mixed(80)


def places(value, path):
    """Every field, and the ends of every list."""
    yield path
    keys = value if isinstance(value, dict) else {0, len(value) - 1} if isinstance(value, list) and value else ()
    for key in keys:
        yield from places(value[key], (*path, key))


def loaded_with(content, path, change, file):
    content = parent = copy.deepcopy(content)
    for key in path[:-1]:
        parent = parent[key]
    change(parent, path[-1])
    file.write_text(json.dumps(content | {"checksum": checksum(content)}))
    return mr.load(file)


def setting(value):
    return lambda parent, key: parent.__setitem__(key, value)


def saved(model, calibrate, file):
    ignore = ["colour"] if model.startswith("gaussian") else []
    fit(X, Y, model=model, calibrate=calibrate, ignore=ignore, folds=2).save(file)
    content = json.loads(file.read_text())
    for evidence in [content["evidence"], *(one["evidence"] for one in content["evidence"].get("members", []))]:
        del evidence.get("trees", [])[3:]
    return content


@pytest.mark.parametrize(
    ("model", "calibrate"),
    [
        ("gaussian", "affine"),
        ("gaussian-shared", "isotonic"),
        ("gaussian-diagonal", "temperature"),
        ("naive-bayes", "none"),
        ("mixture", "none"),
        ("kernel", "none"),
        ("logistic", "none"),
        ("boosted-trees", "none"),
        ("auto", "none"),
    ],
)
def test_any_one_change_is_refused_or_harmless(model, calibrate, tmp_path):
    file = tmp_path / "policy.json"
    content = saved(model, calibrate, file)
    paths = [path for part in ("evidence", "calibration") for path in places(content[part], (part,))]
    changes = [*map(setting, WRONG), lambda parent, key: parent.pop(key)]
    trials = [(path, change) for path in paths for change in changes]
    rows = {name: np.append(column, None if name == "colour" else 1e300) for name, column in X.items()}
    refused = 0
    for path, change in random.Random(0).sample(trials, 250):
        try:
            proba = loaded_with(content, path, change, file).posterior(rows)
        except mr.InputError:
            refused += 1
        else:
            assert proba.sum(axis=1) == pytest.approx(1), path
    assert refused > 100


@pytest.mark.parametrize(
    ("field", "value"), [("left", 0), ("left", 99), ("right", -99), ("feature", 4), ("feature", -1), ("gap_left", 2)]
)
def test_a_tree_that_loops_or_points_nowhere_is_refused(field, value, tmp_path):
    file = tmp_path / "policy.json"
    with pytest.raises(mr.InputError, match="damaged"):
        loaded_with(saved("boosted-trees", "none", file), ("evidence", "trees", 0, field, 0), setting(value), file)
