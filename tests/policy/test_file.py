import copy
import json
import warnings
from pathlib import Path

import numpy as np
import pytest

import minrisk as mr
from minrisk.evidence.kinds import KINDS
from minrisk.policy.file.schema import FORMAT_VERSION, StoredPolicy
from minrisk.policy.file.upgrade import upgraded
from tests.policy.released import SEARCHED, assert_holds
from tests.policy.samples import MAKERS, behaviour, contents, first_contributions, input_for, make, table

HERE = Path(__file__).parent
# These files are never edited or made again: users hold files like them.
RELEASED = sorted(HERE.glob("format_*/policies/*.json"))


def holds(larger, smaller):
    if isinstance(smaller, dict):
        return all(key in larger and holds(larger[key], value) for key, value in smaller.items())
    if isinstance(smaller, list):
        return len(larger) == len(smaller) and all(map(holds, larger, smaller))
    return larger == smaller


@pytest.mark.parametrize("path", RELEASED, ids=lambda path: f"{path.parts[-3]}/{path.stem}")
def test_a_released_file_opens_whole_and_decides_as_it_did(path, tmp_path):
    recorded, policy = json.loads((path.parents[1] / "expected.json").read_text()), mr.load(path)
    rows = input_for(path.stem, recorded["rows"])
    expected, found = recorded["policies"][path.stem], behaviour(policy, rows)
    rel = SEARCHED.get(path.stem, 1e-9)
    for key, values in found.items():
        assert values == (expected[key] if isinstance(values[0], str) else pytest.approx(expected[key], rel=rel))
    if "contributions" in expected:
        assert first_contributions(policy, rows) == pytest.approx(expected["contributions"], rel=1e-9)
    assert policy.decide([]).tolist() == []
    policy.save(tmp_path / "again.json")
    again, stored = json.loads((tmp_path / "again.json").read_bytes()), json.loads(path.read_bytes())
    summary = stored.pop("summary")
    assert holds(again["summary"]["profile"], summary.pop("profile"))
    assert_holds(mr.load(tmp_path / "again.json").summary.to_dict(), summary)
    limits = policy.decider.limits
    if stored.pop("checksum", None) is None:
        assert [one.text for one in limits if one.is_quota] == stored.pop("quotas", [])
    if "capacities" in stored:
        assert bool(policy.decider.guarded) == stored.pop("limits_errors")
        shares = [(policy.actions[one.actions.argmax()], one.bound, one.price) for one in policy.decider.shares]
        assert shares == [(one["action"], one["share"], one["price"]) for one in stored.pop("capacities")]
    assert holds(again, stored | {"format_version": FORMAT_VERSION})


def test_every_kind_of_evidence_has_a_sample():
    assert {file["evidence"]["kind"] for file in contents()} == set(KINDS)


def test_every_key_of_the_file_is_filled_in_some_sample():
    files = list(map(upgraded, copy.deepcopy(contents())))
    assert {key for file in files for key in file if file[key]} - {"checksum"} == set(StoredPolicy.model_fields)
    assert {file["split"]["kind"] for file in files if file.get("split")} == {"stretches", "listing"}
    assert {file["lookahead"]["kind"] for file in files if file.get("lookahead")} == {"known", "learnt"}


@pytest.mark.parametrize("name", MAKERS)
def test_a_saved_and_loaded_policy_decides_the_same(name, tmp_path):
    policy, rows = make(name), input_for(name, table(2000, seed=2))
    policy.save(tmp_path / "policy.json")
    loaded = mr.load(tmp_path / "policy.json")
    assert behaviour(loaded, rows) == behaviour(policy, rows)
    assert (loaded.summary, loaded.loss) == (policy.summary, policy.loss)


@pytest.mark.parametrize("labels", [(1, 2), (False, True), (0.5, 1.5), ("1", "2"), ("红", '"<b>\\')])
def test_labels_keep_their_types(labels, tmp_path):
    policy = mr.fit(
        mr.MinError(reject=0.2), [[0.9, 0.1]], model=mr.Scores(proba=dict(zip(labels, (0, 1), strict=True)))
    )
    policy.save(tmp_path / "policy.json")
    loaded = mr.load(tmp_path / "policy.json")
    assert repr((loaded.actions, loaded.summary.action_rate)) == repr((policy.actions, policy.summary.action_rate))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: "", "not valid JSON"),
        (lambda text: text[: len(text) // 2], "not valid JSON"),
        (lambda text: "[" * 100_000, "not valid JSON"),
        (lambda text: "{}", "not a policy file"),
        (lambda text: text.replace('"format_version": 1', '"format_version": 99'), "version 99.*Upgrade"),
        (lambda text: text.replace('"kind": "scores"', '"kind": "os.system"'), "kind must be one of"),
        (lambda text: text.replace("min(3", "exec(3"), "damaged.*exec"),
        (lambda text: text.replace('"bad": 0.2', '"bad": 0.9', 1), "sum to 1"),
    ],
)
def test_a_damaged_or_newer_file_is_named(damage, message, tmp_path):
    (tmp_path / "policy.json").write_text(damage((HERE / "format_1/policies/scores.json").read_text()))
    with pytest.raises(mr.InputError, match=message):
        mr.load(tmp_path / "policy.json")


def places(value, path=()):
    """Every key, and the first item of every list."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value))[:1]:
            yield (*path, key)
            yield from places(value[key], (*path, key))


@pytest.mark.parametrize("name", ["scores", "random-thresholds", "likelihoods"])
def test_damage_anywhere_is_refused_or_harmless(name, tmp_path):
    text, rows, refused = (HERE / f"format_1/policies/{name}.json").read_text(), table(5, seed=1), 0
    random = np.random.default_rng(0)
    for *parents, key in places(json.loads(text)):
        for junk in random.choice(np.array([None, "x", -1, [], {}, "removed"], dtype=object), 2, replace=False):
            content = holder = json.loads(text)
            for parent in parents:
                holder = holder[parent]
            holder[key] = junk
            if junk == "removed":
                del holder[key]
            (tmp_path / "policy.json").write_text(json.dumps(content))
            try:
                with warnings.catch_warnings(action="ignore", category=mr.MinriskWarning):
                    policy = mr.load(tmp_path / "policy.json")
                    assert set(policy.decide(rows)) <= set(policy.actions)
                    assert str(policy)
            except mr.InputError:
                refused += 1
    assert refused > 100


def test_a_failed_save_leaves_the_earlier_file(tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    (tmp_path / "policy.json").write_text("earlier")
    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(mr.InputError, match="No space left"):
        make("scores").save(tmp_path / "policy.json")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"policy.json": "earlier"}
