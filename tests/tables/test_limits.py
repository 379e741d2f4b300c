"""Each stated limit is refused before the work that it guards: without that, these inputs exhaust the machine."""

import numpy as np
import pytest

import minrisk as mr
from minrisk.basics import size_limits as limits
from tests.support import ROOT


def wide(actions, classes, cell="1"):
    header = "action," + ",".join(f"c{j}" for j in range(classes))
    return "\n".join([header, *(f"a{i}" + f",{cell}" * classes for i in range(actions))])


def test_the_most_actions_and_classes_are_read_and_one_more_is_not(saved):
    assert len(mr.read_loss(saved(wide(limits.MAX_ACTIONS, 2))).actions) == limits.MAX_ACTIONS
    assert len(mr.read_loss(saved(wide(2, limits.MAX_CLASSES))).classes) == limits.MAX_CLASSES
    with pytest.raises(mr.InputError, match="limit is 2,000"):
        mr.read_loss(saved(wide(limits.MAX_ACTIONS + 1, 2)))
    with pytest.raises(mr.InputError, match=r"1,001 classes .*limit is 1,000"):
        mr.read_loss(saved(wide(2, limits.MAX_CLASSES + 1)))


def test_a_long_loss_is_refused_before_its_table_is_built(saved):
    text = "action,class,loss\n" + "".join(f"a{row},c{row},1\n" for row in range(50_000))
    with pytest.raises(mr.InputError, match="50,000 actions"):
        mr.read_loss(saved(text))


def test_data_given_as_a_loss_is_refused_before_its_end_is_read(saved):
    with pytest.raises(mr.InputError, match="Check that it is the loss file"):
        mr.read_loss(saved(b"id,class,p\n" + b"1,good,0.5\n" * 200_000 + b"\xff"))


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("x+" * 500_000 + "x", "characters in a formula, and the limit is 2,000"),
        ("(" * 900 + "x" + ")" * 900, "more than 50 deep"),
        ("-" * 1_900 + "x", "more than 50 deep"),
        ("x" + "+x-x" * 400, "more than 50 deep"),
    ],
    ids=["long", "brackets", "signs", "chain"],
)
def test_a_formula(saved, formula, message):
    with pytest.raises(mr.InputError, match=message):
        mr.read_loss(saved(wide(2, 2, formula)))


def test_a_policy_file(tmp_path):
    with (tmp_path / "policy.json").open("wb") as stream:
        stream.truncate(limits.MAX_POLICY_BYTES + 1)
    with pytest.raises(mr.InputError, match="limit is 268,435,456"):
        mr.load(tmp_path / "policy.json")


def test_a_target_of_ids():
    with pytest.raises(mr.InputError, match=r"200,000 classes, and the limit is 1,000"):
        mr.fit(mr.MinError(), np.zeros((200_000, 1)), np.arange(200_000))


@pytest.mark.parametrize("model", ["gaussian", "gaussian-shared"])
def test_a_gaussian(model):
    X = np.random.default_rng(0).normal(size=(20, limits.MAX_GAUSSIAN_DIMENSION + 1))
    with pytest.raises(mr.InputError, match=r"2,001 columns .*limit is 2,000"):
        mr.fit(mr.MinError(), X, np.arange(20) % 2, model=model)


def test_the_manual_states_the_limits_in_force():
    page = (ROOT / "docs" / "reference" / "files.md").read_text(encoding="utf-8")
    for row in (
        f"| Classes | {limits.MAX_CLASSES:,} |",
        f"| Actions | {limits.MAX_ACTIONS:,} |",
        f"| Characters in a formula | {limits.MAX_FORMULA_LENGTH:,} |",
        f"| Depth of a formula | {limits.MAX_FORMULA_DEPTH:,} |",
        f"| Size of a policy file | {limits.MAX_POLICY_BYTES // 2**20} MiB |",
        f"| Columns of a covariance matrix | {limits.MAX_GAUSSIAN_DIMENSION:,} |",
    ):
        assert row in page
