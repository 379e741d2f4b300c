import json
import pickle

import pytest

import minrisk as mr
from minrisk.basics.messages import Message
from tests.support import ROOT

AVERAGED = ROOT / "tests/policy/format_1/policies/auto.json"


def kinds(policy):
    return {note.partition(" is ")[0]: note.kind for note in policy.summary.notes}


def test_an_old_files_notes_get_their_kinds_and_keep_them_in_a_file_and_a_pickle(tmp_path):
    policy = mr.load(AVERAGED)
    policy.save(tmp_path / "policy.json")
    assert kinds(policy)["The average"] == "method"
    assert kinds(mr.load(tmp_path / "policy.json")) == kinds(pickle.loads(pickle.dumps(policy))) == kinds(policy)


def test_notes_are_plain_text_to_a_caller():
    summary, written = mr.load(AVERAGED).summary, json.loads(AVERAGED.read_text("utf-8"))["summary"]["notes"]
    assert list(summary.notes) == summary.to_dict()["notes"] == written
    assert {type(note) for note in summary.to_dict()["notes"]} == {str}
    added = summary.with_notes("One.", Message("Two.", "method")).notes[-2:]
    assert [note.kind for note in added] == [
        "general",
        "method",
    ]


@pytest.mark.parametrize("note", [3, {"text": "Words."}, {"text": "Words.", "kind": "other"}])
def test_a_damaged_note_is_refused(note):
    with pytest.raises(ValueError, match="notes"):
        mr.load(AVERAGED).summary.replace(notes=[note])
