"""A rate is printed with enough digits to tell it from its bound."""

import pytest

import minrisk as mr
from minrisk.summary.text.phrases import percent


@pytest.mark.parametrize(
    ("rate", "bound", "text"),
    [
        (0.3004, 0.3, "30.04%"),
        (0.29996, 0.3, "29.996%"),
        (0.3, 0.3, "30.0%"),
        (0.31, 0.3, "31.0%"),
        (0.30047, 0.3004, "30.05%"),
        (0.001004, 0.001, "0.1004%"),
    ],
)
def test_a_rate_is_shown_on_its_own_side_of_the_bound(rate, bound, text):
    assert percent(rate, bound) == text


@pytest.mark.filterwarnings("ignore:The probabilities promise")
def test_evaluate_and_monitor_never_call_a_rate_over_a_cap_that_it_seems_to_equal():
    criterion = mr.MinError(capacity={"b": 0.3})
    policy = mr.fit(
        criterion,
        {"p": [0.1] * 80 + [0.9] * 20},
        model=mr.Scores(proba={"b": "p"}),
        y=["a"] * 80 + ["b"] * 20,
        calibrate="none",
    )
    rows = {"p": [0.1] * 3499 + [0.9] * 1501}
    labels = ["a"] * 3499 + ["b"] * 1501
    assert "Measured: 30.02%, over" in " ".join(str(mr.evaluate(policy, rows, labels)).split())

    assert "30.02%" in str(mr.monitor(policy, rows))
