import copy
import gzip
import json
import os
import pickle
import pickletools
import re
import shutil
import subprocess
import sys
from pathlib import Path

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


@pytest.mark.parametrize(
    "statement",
    [
        "import minrisk.policy.deciders",
        "import minrisk.policy.dec",
        "from minrisk.evidence.gaussian import Nonsense",
        "from minrisk.evidence.gaussian import Decider",
    ],
)
def test_only_what_old_pickles_name_has_a_stand_in(statement):
    exec("from minrisk.evidence.gaussian import GaussianClasses")
    with pytest.raises(ImportError):
        exec(statement)


def test_old_pickles_open_after_the_modules_that_they_name_have_moved(tmp_path):
    package = shutil.copytree(Path(mr.__file__).parent, tmp_path / "minrisk", ignore=shutil.ignore_patterns("*.pyc"))
    moved = ("criteria", "estimator", "theory")
    for file in [*package.rglob("*.py"), *package.rglob("*.pyi")]:
        text = re.sub(rf"(minrisk\.|from \.)({'|'.join(moved)})\b", r"\1new_\2", file.read_text(encoding="utf-8"))
        file.write_text(text, encoding="utf-8")
    for name in moved:
        (package / name).rename(package / f"new_{name}")
    code = """
import gzip, joblib, pickle, sys
for classifier in joblib.load(sys.argv[1]), pickle.load(gzip.open(sys.argv[2])):
    print(type(classifier.criterion).__module__.split(".")[1], repr(classifier.criterion))
"""
    files = [make.FOLDER / "classifier.joblib", make.FOLDER.parent / "pickles_2" / "classifier-limited.pickle.gz"]
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    printed = subprocess.check_output([sys.executable, "-c", code, *files], cwd=ROOT, env=environment, text=True)
    expected = [joblib.load(files[0]), pickle.loads(gzip.decompress(files[1].read_bytes()))]
    assert printed.splitlines() == [f"new_criteria {classifier.criterion!r}" for classifier in expected]


@pytest.mark.parametrize("name", make.POLICIES)
def test_a_policy_pickles_as_its_file_does(name):
    policy = old(name)
    before, pickled = make.behaviour(policy), pickle.dumps(policy)
    for twin in (pickle.loads(pickled), copy.deepcopy(policy)):
        assert make.behaviour(twin) == before
        assert twin.summary == policy.summary
    words = {word for _, word, _ in pickletools.genops(pickled) if isinstance(word, str)}
    assert {word for word in words if word.startswith("minrisk.")} == {"minrisk.policy.policy"}
