"""The extra `fast` changes no action."""

import calendar
import os
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest

import minrisk as mr
from minrisk import compiled
from minrisk.data.frames import as_rows
from minrisk.evidence.models.trees.model import BoostedTrees
from minrisk.evidence.models.trees.tree import Feature, Tree
from tests.support import need

CUTS = np.array([-1e300, -1.5, 0.0, 0.1, 2.0, 1e300])
FEATURES = (*(Feature(column=f"x{i}") for i in (1, 2, 3)), Feature(column="x4", categories=("0", "1", "2")))


@pytest.fixture(params=["0", "1"], ids=["numpy", "compiled"])
def either_way(request, monkeypatch):
    if request.param == "1":
        need(find_spec("numba"), "the extra 'fast'")
    monkeypatch.setenv("MINRISK_FAST", request.param)


def random_tree(random, classes):
    """Grown by splitting a random leaf. Leaves in quarters make the classes' scores tie. `x3` is never used."""
    splits, children, open_places = random.integers(1, 32), {}, [(0, "left"), (0, "right")]
    for split in range(1, splits):
        children[open_places.pop(random.integers(len(open_places)))] = split
        open_places += [(split, "left"), (split, "right")]
    children |= {place: -1 - leaf for leaf, place in enumerate(open_places)}
    feature = random.choice([0, 1, 3], splits)
    return Tree(
        output=random.integers(classes),
        feature=feature,
        threshold=random.choice(CUTS, splits),
        members={i: tuple(np.flatnonzero(random.random(3) < 0.5).tolist()) for i in np.flatnonzero(feature == 3)},
        gap_left=random.integers(2, size=splits),
        left=[children[split, "left"] for split in range(splits)],
        right=[children[split, "right"] for split in range(splits)],
        leaves=random.integers(-2, 3, splits + 1) / 4,
    )


def walked(tree, row):
    node = 0
    while node >= 0:
        value = row[tree.feature[node]]
        if np.isnan(value) or (node in tree.members and value > 2):
            goes_left = tree.gap_left[node]
        else:
            goes_left = value in tree.members[node] if node in tree.members else value <= tree.threshold[node]
        node = tree.left[node] if goes_left else tree.right[node]
    return tree.leaves[-1 - node]


@pytest.mark.parametrize(("trees", "classes", "rows"), [(1, 2, 1), (64, 2, 8), (65, 3, 9), (150, 7, 3), (70, 4, 300)])
def test_trees_score_as_a_walk_down_each_does(either_way, trees, classes, rows):
    random = np.random.default_rng(trees)
    forest = tuple(random_tree(random, classes) for _ in range(trees))
    values = random.choice([*CUTS, *np.nextafter(CUTS, np.inf), -0.0, -np.finfo(float).max, np.nan], (rows, 4))
    values[:, 3] = random.choice([0, 1, 2, 9, np.nan], rows)
    expected = np.zeros((rows, classes))
    for tree in forest:
        expected[:, tree.output] += [walked(tree, row) for row in values]
    model = BoostedTrees(features=FEATURES, intercepts=np.zeros(classes), trees=forest)
    assert np.array_equal(model.log_scores(as_rows(values)), expected)


@pytest.mark.parametrize(("classes", "actions"), [(2, 3), (2, 5), (5, 4), (10, 11)])
def test_bayes_action_takes_the_first_of_the_least_risks_in_whole_numbers(either_way, classes, actions):
    random = np.random.default_rng(classes)
    tenths = random.multinomial(10, np.full(classes, 1 / classes), 3000)
    for table in random.integers(0, 4, (10, actions, classes)):
        loss = mr.Loss({f"a{i}": dict(enumerate(row / 3)) for i, row in enumerate(table)})
        expected = (tenths @ table.T).argmin(axis=1)
        assert np.array_equal(mr.bayes_action(tenths / 10, loss), expected)
        assert np.array_equal(mr.bayes_action(np.asfortranarray(tenths / 10), loss), expected)


@pytest.mark.parametrize("actions", [3, 5])
@pytest.mark.parametrize("bad", [[np.nan, 1], [-0.1, 1.1], [0.5, 0.6], [np.inf, 0], [0, 0]])
def test_bayes_action_names_a_row_that_is_no_probabilities(either_way, bad, actions):
    proba = np.full((1000, 2), 0.5)
    proba[700] = bad
    with pytest.raises(mr.InputError, match="row 701"):
        mr.bayes_action(proba, mr.Loss({f"a{i}": {0: i, 1: actions - i} for i in range(actions)}))


def test_numba_waits_until_it_would_have_repaid_its_start_up(monkeypatch):
    monkeypatch.delenv("MINRISK_FAST", raising=False)
    need(find_spec("numba"), "the extra 'fast'")
    switch = compiled._Switch()
    assert [switch.is_on(saving=0.4) for _ in range(4)] == [False, False, True, True]


def test_without_numba_only_asking_for_it_is_an_error(monkeypatch):
    monkeypatch.delenv("MINRISK_FAST", raising=False)
    monkeypatch.setattr(compiled, "_numba_works", lambda: False)
    assert not compiled._Switch().is_on(saving=100)
    for setting, message in (("1", "extra 'fast'"), ("yes", "0 .* or 1")):
        monkeypatch.setenv("MINRISK_FAST", setting)
        with pytest.raises(mr.InputError, match=message):
            compiled._Switch().is_on(saving=0)


def test_small_work_imports_no_numba_and_kernels_need_no_cache(tmp_path):
    need(find_spec("numba"), "the extra 'fast'")
    program = """
import os, sys, minrisk as mr
decide = lambda: mr.bayes_action([[0.2, 0.8]] * 1000, mr.Loss.zero_one([0, 1]))[0]
print(decide(), "numba" in sys.modules)
from numba.core import caching
def full(*_):
    raise OSError("No space left on device")
caching.IndexDataCacheFile.save = full
os.environ["MINRISK_FAST"] = "1"
print(decide(), "minrisk.compiled.bayes" in sys.modules)
caching._CacheLocator.ensure_cache_path = full
from minrisk.compiled import jit
import calendar
print(jit.kernel(calendar.isleap)(2024))
"""
    environment = os.environ | {"MINRISK_FAST": "", "NUMBA_CACHE_DIR": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, text=True)
    assert done.stdout.split() == ["1", "False", "1", "True", "True"], done.stderr


def test_numpy_does_the_work_where_numba_is_switched_off():
    need(find_spec("numba"), "the extra 'fast'")
    program = "import minrisk as mr; print(mr.bayes_action([[0.1, 0.7, 0.2]] * 1000, mr.Loss.zero_one(range(3)))[0])"
    environment = os.environ | {"MINRISK_FAST": "1", "NUMBA_DISABLE_JIT": "1"}
    done = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, text=True)
    assert done.stdout.split() == ["1"], done.stderr


@pytest.mark.parametrize("ending", ["nbi", "nbc"], ids=["index", "code"])
@pytest.mark.parametrize("kept", [0, 30], ids=["emptied", "cut short"])
def test_a_damaged_cache_is_made_afresh(tmp_path, monkeypatch, ending, kept):
    need(find_spec("numba"), "the extra 'fast'")
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    kernel = compiled.kernels("jit").kernel
    assert kernel(calendar.isleap)(2024)
    [stored] = tmp_path.rglob(f"*.{ending}")
    stored.write_bytes(stored.read_bytes()[:kept])
    assert [kernel(calendar.isleap)(year) for year in (2024, 2025)] == [True, False]
    assert stored.stat().st_size > kept
