import gzip
import json
import pickle
import pickletools
from inspect import signature
from pathlib import Path

import pytest
from sklearn.base import clone

import minrisk as mr
from tests.policy import samples
from tests.policy.pickles_2 import make
from tests.policy.released import SEARCHED, assert_holds

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
HERE = Path(__file__).parent
EXPECTED = {
    path.parent.name: json.loads(gzip.decompress(path.read_bytes()))
    for path in sorted(HERE.glob("pickles_[2-9]/expected.json.gz"))
}


def old(name, release="pickles_2"):
    return pickle.loads(gzip.decompress((HERE / release / f"{name}.pickle.gz").read_bytes()))


@pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")
@pytest.mark.parametrize(
    ("release", "name"), [(key, name) for key in EXPECTED for name in EXPECTED[key] if "classifier-" not in name]
)
def test_a_policy_pickled_by_a_release_behaves_as_it_did(release, name):
    policy = old(name, release)
    assert type(policy) is mr.Policy
    assert_holds(make.behaviour(name, policy), EXPECTED[release][name], SEARCHED.get(name, 0))


@pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")
@pytest.mark.parametrize("name", make.CLASSIFIERS)
@pytest.mark.parametrize("release", EXPECTED)
def test_a_classifier_pickled_by_a_release_decides_and_can_be_fitted_again(release, name):
    classifier = old(f"classifier-{name}", release)
    for one in (classifier, pickle.loads(pickle.dumps(classifier))):
        assert_holds(make.classifier_behaviour(name, one), EXPECTED[release][f"classifier-{name}"])
    rows = samples.table(150, seed=0)
    refitted = clone(classifier).fit(make.CLASSIFIERS[name]()[2](rows), rows["class"])
    assert make.classifier_behaviour(name, refitted) == make.classifier_behaviour(name, make.fitted_classifier(name))


@pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")
@pytest.mark.parametrize("name", make.CLASSIFIERS)
def test_a_classifier_pickles_as_plain_data_and_gets_its_criterion_back(name):
    fitted = old(f"classifier-{name}")
    for classifier in (fitted, clone(fitted)):
        pickled = pickle.dumps(classifier)
        words = {word for _, word, _ in pickletools.genops(pickled) if str(word).startswith("minrisk.")}
        assert words <= {type(classifier).__module__, fitted.policy_.__reduce__()[0].__module__}
        assert pickle.loads(pickled).criterion == classifier.criterion == make.CLASSIFIERS[name]()[0]


def test_a_pickled_classifier_keeps_every_argument_of_its_loss():
    """`__getstate__` stores a loss as its table and `correct`. It must store any other argument too."""
    assert list(signature(mr.Loss).parameters) == ["table", "correct"]
