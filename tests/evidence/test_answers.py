import numpy as np
import pytest

import minrisk as mr

LOSS = mr.Loss.zero_one(["A", "B", "C"])


@pytest.mark.parametrize(("key", "values"), [("confidence", [0.8, 0.9]), ("logprob", np.log([0.8, 0.9]))])
def test_the_other_classes_share_what_the_answer_leaves(key, values):
    rows = {"said": ["b", "other"], "sure": values}
    policy = mr.fit(mr.MinRisk(LOSS), rows, model=mr.Scores(answer="said", **{key: "sure"}))
    assert policy.posterior(rows) == pytest.approx(np.array([[0.1, 0.8, 0.1], [1 / 3] * 3]))


@pytest.mark.parametrize(
    ("said", "sure", "keys", "message"),
    [
        ("A", 80, {"confidence": "sure"}, "no probability"),
        ("A", 0.8, {"logprob": "sure"}, "no log probability"),
        ("A", np.nan, {"confidence": "sure"}, "is missing"),
        ("yes", 0.8, {"confidence": "sure"}, "No answer"),
        ("A", 0.8, {}, "how sure"),
    ],
)
def test_an_unusable_answer_is_refused(said, sure, keys, message):
    with pytest.raises(mr.InputError, match=message):
        mr.fit(mr.MinRisk(LOSS), {"said": [said], "sure": [sure]}, model=mr.Scores(answer="said", **keys))
