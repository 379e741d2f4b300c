"""What is said of a limit when some rows have no label."""

import numpy as np
import pytest

import minrisk as mr

pytestmark = pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")


def scored(seed):
    random = np.random.default_rng(seed)
    p = random.beta(0.2, 0.2, 3_000)
    return {"p": p, "y": np.where(random.random(3_000) < p, "bad", "ok").astype(object)}


def test_the_option_that_settles_the_limit_is_named():
    criterion = mr.MinError(limits=["P(error | not reject) <= 5%"])
    policy, late = mr.fit(criterion, scored(0), "y", model=mr.Scores(proba={"bad": "p"})), scored(1)
    late["y"][::5] = None
    for result in (mr.evaluate(policy, late, "y", unlabelled="skip"), mr.monitor(policy, late, "y")):
        assert any("unlabelled='random'" in note.replace('"', "'") for note in result.notes)
    assert mr.evaluate(policy, late, "y", unlabelled="random").limit_checks[0].verdict == "held"
