import copy
import gzip
import importlib.util
import json
import pickle
import pickletools
import subprocess
import sys

import joblib
import pytest
from sklearn.base import clone

import minrisk as mr
from tests.policy import samples
from tests.policy.pickles_1 import make
from tests.policy.released import assert_holds
from tests.support import ROOT

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
EXPECTED = json.loads(gzip.decompress((make.FOLDER / "expected.json.gz").read_bytes()))
FILES = {name: EXPECTED[name].pop("file") for name in make.POLICIES if name not in make.UNSAVABLE}


def old(name):
    return pickle.loads(gzip.decompress((make.FOLDER / f"{name}.pickle.gz").read_bytes()))


def saved(policy, folder):
    policy.save(folder / "policy.json")
    return (folder / "policy.json").read_text()


@pytest.mark.parametrize("name", make.POLICIES)
def test_an_old_policy_behaves_as_it_did(name):
    policy = old(name)
    assert (type(policy), type(policy.summary)) == (mr.Policy, mr.Summary)
    assert_holds(make.behaviour(policy), EXPECTED[name])


@pytest.mark.parametrize("name", FILES)
def test_an_old_pickle_holds_all_that_its_file_does(name, tmp_path):
    (tmp_path / "old.json").write_text(FILES[name])
    assert saved(old(name), tmp_path) == saved(mr.load(tmp_path / "old.json"), tmp_path)


def test_an_old_classifier_decides_and_can_be_fitted_again():
    classifier = joblib.load(make.FOLDER / "classifier.joblib")
    assert_holds(make.classifier_behaviour(classifier), EXPECTED["classifier"])
    assert_holds(make.classifier_behaviour(pickle.loads(pickle.dumps(classifier))), EXPECTED["classifier"])
    rows = samples.table(150, seed=0)
    fresh = mr.DecisionClassifier(classifier.criterion, make.Ramp(), calibrate="affine")
    first, second = (one.fit(rows["x"][:, None], rows["class"]) for one in (clone(classifier), fresh))
    assert make.classifier_behaviour(first) == make.classifier_behaviour(second)


def test_old_parts_load_by_themselves():
    assert old("parts") == make.parts()
    assert repr(old("parts")) == repr(make.parts())


def test_an_old_scorer_in_a_search_scores_as_it_did():
    rows = samples.table(150, seed=0)
    X, y = rows["x"][:, None], rows["class"]
    assert old("search").scoring(make.Ramp().fit(X, y), X, y) == pytest.approx(EXPECTED["score"])


@pytest.mark.parametrize(
    ("file", "loading", "name"),
    [
        ("scores.pickle.gz", "import pickle; policy = pickle.load(gzip.open(sys.argv[1]))", "scores"),
        ("classifier.joblib", "import joblib; policy = joblib.load(sys.argv[1]).policy_", "classifier"),
    ],
)
def test_a_fresh_process_needs_no_import_of_ours(file, loading, name):
    code = f"import gzip, json, sys; {loading}; print(json.dumps(policy.summary.to_dict()))"
    printed = subprocess.check_output([sys.executable, "-c", code, make.FOLDER / file], cwd=ROOT)
    assert_holds(json.loads(printed), EXPECTED[name]["summary"])


def test_only_the_old_modules_have_stand_ins():
    assert importlib.util.find_spec("minrisk.policy.decider") is not None
    assert importlib.util.find_spec("minrisk.policy.deciders") is None


@pytest.mark.parametrize("name", make.POLICIES)
def test_a_policy_pickles_as_its_file_does(name):
    policy = old(name)
    before, pickled = make.behaviour(policy), pickle.dumps(policy)
    for twin in (pickle.loads(pickled), copy.deepcopy(policy)):
        assert make.behaviour(twin) == before
        assert twin.summary == policy.summary
    words = {word for _, word, _ in pickletools.genops(pickled) if isinstance(word, str)}
    assert {word for word in words if word.startswith("minrisk.")} == {"minrisk.policy.policy"}
