import subprocess
import sys

import pytest
from scipy import stats

import minrisk as mr
from minrisk.summary.text.phrases import number, percent
from minrisk.summary.text.terminal import summary_text
from tests.assess.problems import REVIEWED, loan_policy, loans, logit_policy, many_classes

SCORES = mr.Scores(proba={"bad": "p"})


def words(thing):
    return " ".join(str(thing).split())


def test_the_summary_gives_the_rule_the_alternatives_and_the_actions():
    summary = mr.evaluate(loan_policy(), {"p": [0.1, 0.1, 0.3, 0.3, 0.9]}, ["good", "good", "good", "bad", "bad"])
    for expected in (
        "decline when P(bad) > 0.167 approve otherwise",
        "this policy 0.200",
        "most probable class 1.00 the policy saves 0.800",
        "always decline 0.600 the policy saves 0.400",
        "class share approve decline loss good 60.0% 66.7% 33.3% 0.333 bad 40.0% 0% 100% 0",
    ):
        assert expected in words(summary)


@pytest.mark.parametrize(
    ("criterion", "phrases"),
    [
        (mr.Minimax(), ["The worst loss per row, over all priors", "least favourable prior", "gap"]),
        (
            mr.NeymanPearson({"good": 0.1}),
            ["With 95% confidence, at most 10% of good rows are given bad", "multiplier"],
        ),
        (mr.NeymanPearson({"good": 0.1}, confidence=None), ["no guarantee"]),
        (mr.MinRisk(REVIEWED, capacity={"review": 0.1}), ["at most 10% of all rows are given review", "would save"]),
    ],
)
def test_each_criterion_states_its_promises(criterion, phrases):
    text = words(mr.fit(criterion, loans(1_000), "class", model=SCORES))
    assert all(phrase in text for phrase in phrases), text


def test_numbered_classes_do_not_read_as_counts():
    policy = mr.solve(mr.NeymanPearson({0: 0.05}), {0: stats.norm(0, 1), 1: stats.norm(2, 1)})
    assert "At most 5% of class 0 rows are given action 1" in words(policy)


def test_100_classes_fit_a_screen():
    lines = str(logit_policy(mr.MinError(), *many_classes(3_000, 100))).splitlines()
    assert len(lines) < 35
    assert max(map(len, lines)) <= 100


def test_wide_characters_line_up_and_control_characters_are_not_printed():
    text = str(mr.solve(mr.MinError(), {"良性": stats.norm(0, 1), "b\x1b[2J": stats.norm(2, 1)}))
    table = [line for line in text.splitlines() if "50.0%" in line]
    assert len({len(line) + 2 * ("良性" in line) for line in table}) == 1
    assert "\x1b" not in text


def test_warnings_can_be_left_to_the_caller():
    summary = loan_policy().summary.replace(warnings=("Mind the gap.",))
    assert "Warning: Mind the gap." in str(summary)
    assert "Mind the gap." not in summary_text(summary, warnings=False)


def test_rounding_never_turns_a_rare_event_into_none():
    assert [percent(share) for share in (0, 4e-6, 0.123, 0.99996, 1)] == ["0%", "0.0004%", "12.3%", "99.996%", "100%"]
    assert [number(value) for value in (-0.0, 0.5, 1234.5, 3e-9)] == ["0", "0.500", "1,234", "3e-09"]


def test_printing_a_saved_policy_needs_no_scipy(tmp_path):
    mr.fit(mr.Minimax(), loans(300), "class", model=SCORES).save(tmp_path / "policy.json")
    code = "import sys, minrisk; print(minrisk.load('policy.json')); assert 'scipy' not in sys.modules"
    assert (
        b"Minimax" in subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, check=True).stdout
    )


def test_sensitivity_is_left_out_when_rows_are_sent_for_review():
    assert "sensitivity" in words(mr.evaluate(loan_policy(), loans(300), "class"))
    assert "sensitivity" not in words(mr.evaluate(loan_policy(mr.MinRisk(REVIEWED)), loans(300), "class"))


def test_rejects_are_told_apart_from_wrong_answers():
    logits, labels = many_classes(2_000, 15)
    policy = logit_policy(mr.MinError(reject=0.4), logits, labels)
    summary, chosen = mr.evaluate(policy, logits, labels, by=labels % 2), policy.action_index(logits)
    rejected, wrong = chosen == 15, (chosen != 15) & (chosen != labels)
    assert "class share wrong reject loss" in words(summary)
    assert f"all rows {wrong.mean():.1%} {rejected.mean():.1%}" in words(summary)
    assert f"{wrong[labels % 2 == 1].mean():.1%} {rejected[labels % 2 == 1].mean():.1%}" in words(summary)
    assert summary.error == pytest.approx(wrong.mean() + rejected.mean())


@pytest.mark.parametrize(("shifts", "is_said"), [({"lab": 2}, False), ({"lab": 2, "strip": 1}, True)])
def test_the_range_in_which_a_first_test_pays_is_said_unless_the_rule_is_that_range(shifts, is_said):
    tests = {
        name: mr.Test(0.01 * shift**2, classes={"ok": stats.norm(), "bad": stats.norm(shift)})
        for name, shift in shifts.items()
    }
    summary = mr.solve(mr.MinError(), ["ok", "bad"], tests=tests).summary
    assert summary.test_between is not None
    assert ("A first test pays" in str(summary)) == is_said
