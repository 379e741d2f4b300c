"""Damage that would leave a valid policy, but another one, is refused."""

import json
from pathlib import Path

import pytest

import minrisk as mr
from tests.policy.samples import make
from tests.policy.test_file import places

HERE = Path(__file__).parent


def holder_of(content, parents):
    for parent in parents:
        content = content[parent]
    return content


@pytest.mark.parametrize("name", ["format_2/policies/per-group"])
def test_a_saved_policy_that_loses_any_part_is_refused(name, tmp_path):
    mr.load(HERE / f"{name}.json").save(path := tmp_path / "policy.json")
    text = path.read_text()
    for *parents, key in places(json.loads(text) | {"summary": None}):
        content = json.loads(text)
        del holder_of(content, parents)[key]
        path.write_text(json.dumps(content))
        with pytest.raises(mr.InputError, match="damaged"):
            mr.load(path)


def test_a_changed_number_is_refused_and_another_layout_is_not(tmp_path):
    policy = make("logistic")
    policy.save(path := tmp_path / "policy.json")
    content = json.loads(path.read_text().replace(".0,", ","))
    path.write_text(json.dumps(content, sort_keys=True, indent=8))
    assert mr.load(path).decider.evidence == policy.decider.evidence
    content["evidence"]["intercepts"][0] += 1e-9
    path.write_text(json.dumps(content))
    with pytest.raises(mr.InputError, match="changed since it was saved"):
        mr.load(path)


@pytest.mark.parametrize(
    ("name", "place", "is_nulled", "lost"),
    [
        ("2/per-group", ("rule", 0, "group_penalty"), False, "group_penalty"),
        ("2/per-group", ("rule", 0, "group_penalty"), True, "group_penalty"),
        ("2/log", ("evidence", "terms", 2), False, "term for the column"),
        ("2/log", ("reading", "missing"), False, "missing"),
        ("2/quotas", ("quotas", 1), False, "a quota"),
        ("2/listing", ("split",), False, "split"),
        ("2/repeated-test", ("evidence", "horizon"), False, "horizon"),
        ("1/scores", ("calibration", "floor"), False, "floor"),
        ("1/likelihoods", ("novel",), True, "novel"),
    ],
)
def test_an_earlier_format_is_refused_if_the_rest_of_it_shows_a_loss(name, place, is_nulled, lost, tmp_path):
    content = json.loads((HERE / f"format_{name.replace('/', '/policies/')}.json").read_bytes())
    holder = holder_of(content, place[:-1])
    if is_nulled:
        holder[place[-1]] = None
    else:
        del holder[place[-1]]
    (tmp_path / "policy.json").write_text(json.dumps(content))
    with pytest.raises(mr.InputError, match=f"has lost .*{lost}"):
        mr.load(tmp_path / "policy.json")
