import numpy as np
import pytest

import minrisk as mr
from tests.assess.problems import LOAN, loan_policy, loans, logit_policy, losses_paid, many_classes


def test_overconfident_posteriors_draw_a_warning_with_what_they_cost():
    policy, honest = loan_policy(), loans(20_000)
    with pytest.warns(mr.MinriskWarning, match=r"promise a loss of 0\.0.*delivers 0\.6.*due to miscalibration"):
        summary = mr.evaluate(policy, loans(20_000, confidence=6), "class")
    assert summary.miscalibration_loss == pytest.approx(summary.risk - losses_paid(policy, honest).mean(), abs=0.01)
    assert summary.miscalibration_loss > 0.05


@pytest.mark.filterwarnings("ignore:.*far from the values that the policy was fitted on")
def test_many_classes_with_a_biased_model():
    logits, labels = many_classes(10_000, 5)
    honest = logit_policy(mr.MinError(), logits, labels)
    with pytest.warns(mr.MinriskWarning, match="promise"):
        summary = mr.evaluate(honest, 2 * logits + [8, 0, 0, 0, 0], labels)
    assert summary.miscalibration_loss == pytest.approx(summary.risk - honest.summary.risk, abs=0.01)


@pytest.mark.parametrize(("count", "distance"), [(40, 1.5), (300, 5.0), (1_000, 1.5)])
def test_true_posteriors_draw_no_warning(count, distance):
    policy = loan_policy()
    for seed in range(10):
        summary = mr.evaluate(policy, loans(count, seed, distance=distance), "class")
        assert not summary.warnings


def test_changed_class_shares_are_named_as_the_cause():
    with pytest.warns(mr.MinriskWarning, match="here, and the policy expects"):
        mr.evaluate(loan_policy(mr.MinRisk(mr.Loss.zero_one(["good", "bad"]))), loans(5_000, prior=0.9), "class")
    assert "the policy expects" in mr.evaluate(loan_policy(), loans(5_000, prior=0.8), "class").notes[0]


def test_reliability_is_diagonal_only_after_calibration():
    policy = mr.fit(mr.MinRisk(LOAN), loans(20_000, confidence=3), "class", model=mr.Scores(proba={"bad": "p"}))
    after, before = mr.curves.reliability(policy), mr.curves.reliability(policy, calibrated=False)
    assert after.claimed == pytest.approx(after.observed, abs=0.04)
    assert np.abs(before.claimed - before.observed).max() > 0.15
    assert after.share @ after.observed == pytest.approx(policy.summary.prior["bad"], abs=1e-4)
