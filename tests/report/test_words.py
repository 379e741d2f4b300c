"""What the first screen and the charts tell an owner."""

import pytest
from matplotlib.figure import Figure
from scipy.stats import norm

import minrisk as mr
from minrisk.plot.rule import typical_losses
from minrisk.report.opening import rule_words
from minrisk.summary.text.alternatives import comparison_words
from minrisk.summary.text.findings import promises
from minrisk.summary.text.phrases import about, amount
from minrisk.summary.text.plain_limits import plain_limit
from tests.assess.problems import BY_AMOUNT, LOAN, REVIEWED, loan_policy, loans
from tests.support import ROOT

SCORES = mr.Scores(proba={"bad": "p"})


@pytest.fixture(scope="module")
def summary():
    return loan_policy(mr.MinRisk(REVIEWED)).summary


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("P(bad | approve) <= 3%", "at most 3% of the rows that get approve are bad"),
        ("P(approve or review) >= 60% per sex", "at least 60% of all rows get approve or get review, for each sex"),
        ("P(error | not review) <= 2%", "at most 2% of the rows that do not get review do not get a correct action"),
        ("count(review) <= 5 per day", "at most 5 rows get review, for each day"),
        ("sum(amount | approve) <= 2e6", "over the rows that get approve, amount adds up to at most 2,000,000"),
        ("ratio P(approve) >= 80% per sex", "is, for each sex, at least 80% of what it is for any other"),
        ("difference P(approve | good) <= 5% per sex", "differs by at most 5 percentage points from one sex to"),
        ("P(not (bad and review)) >= 90%", "P(not (bad and review)) >= 90%"),
    ],
)
def test_a_limit_is_put_in_words_unless_they_would_blur_it(summary, text, words):
    assert words in plain_limit(summary, text)


TWO, THREE = {"good": norm(0), "bad": norm(2)}, {"a": norm(0), "b": norm(2), "c": norm(4)}
BANDS = {"pass": {"good": 0, "bad": 10}, "flag": {"good": 2, "bad": 0}, "review": {"good": 0.5, "bad": 0.5}}


@pytest.mark.parametrize(
    ("criterion", "classes", "words"),
    [
        (mr.MinRisk(BANDS), TWO, "review when the chance of bad is between 5% and 75%"),
        (mr.MinRisk(BANDS), TWO, "flag when the chance of bad is at least 75%"),
        (mr.MinError(), TWO, "bad when the chance of bad is over 50%"),
        (mr.MinError(reject=0.2), THREE, "choose the most probable class, but reject when its chance is below 80%"),
        (mr.MinError(), {"good": None, "bad": None}, "always good"),
    ],
)
def test_every_form_of_threshold_reads_as_a_chance(criterion, classes, words):
    assert words in rule_words(mr.solve(criterion, classes))


def test_the_bands_of_a_repeated_test_read_as_chances():
    policy = mr.solve(mr.MinError(), list(TWO), tests={"t": mr.Test(0.05, classes=TWO, repeat="unlimited")})
    low, high = (f"{100 * end:.4g}%" for end in policy.summary.test_between)
    assert rule_words(policy)[:3] == (
        f"order t while the chance of bad is between {low} and {high}",
        f"good when the chance of bad is at most {low}",
        f"bad when the chance of bad is at least {high}",
    )


def test_a_name_that_looks_like_a_threshold_is_left_alone():
    loss = {"P(bad) > 0.9, wait": {"good": 0, "bad": 1}, "stop": {"good": 1, "bad": 0}}
    assert "P(bad) > 0.9, wait otherwise" in rule_words(mr.solve(mr.MinRisk(loss), TWO))


@pytest.mark.parametrize("name", ["learnt-tests", "per-group"])
def test_a_stored_policy_that_knows_no_amounts_keeps_its_own_words(name):
    policy = mr.load(ROOT / "tests" / "policy" / "format_2" / "policies" / f"{name}.json")
    assert rule_words(policy) == policy.summary.rule


def test_an_error_limit_has_its_cost_in_the_unit():
    classes = {"good": norm(0), "bad": norm(2)}
    free = mr.solve(mr.MinRisk(LOAN), classes).summary
    limited = mr.solve(mr.NeymanPearson({"good": 0.05}, loss=LOAN), classes).summary
    [promise] = promises(limited, "€", for_owner=True)
    assert promise.endswith(f"It costs about €{limited.risk - free.risk:#.2g} per row.")


@pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")
def test_the_drawn_row_has_the_threshold_of_real_rows_when_bad_loans_are_larger():
    rows = loans(1_000)
    rows["amount"] *= 1 + 3 * (rows["class"] == "bad")
    policy = mr.fit(mr.MinRisk(BY_AMOUNT), rows, "class", model=SCORES, calibrate="none", folds=0)
    assert typical_losses(policy) == pytest.approx(LOAN.matrix * rows["amount"].mean(), rel=0.01)
    assert [note.kind for note in mr.evaluate(policy, rows, "class").notes] == ["flattery"]


@pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")
@pytest.mark.parametrize(("gain", "has_line"), [(0, False), (1, True)])
def test_periods_have_a_zero_line_only_between_gains_and_losses(gain, has_line):
    loss = mr.Loss({"approve": {"good": 1 - 2 * gain, "bad": 5}, "decline": {"good": 2, "bad": 2}})
    rows = {"p": [0.01] * 20, "y": ["good"] * 10 + ["bad"] * 10, "year": [2023] * 10 + [2024] * 10}
    measured = mr.evaluate(mr.fit(mr.MinRisk(loss), rows, model=SCORES), rows, "y", time="year")
    ax = mr.plot.periods(measured, ax=Figure().add_subplot())
    assert any(list(line.get_ydata()) == [0, 0] for line in ax.lines) == has_line


def test_without_a_loss_an_error_limit_still_costs_loss_per_row():
    classes = {"good": norm(0), "bad": norm(2)}
    limited = mr.solve(mr.NeymanPearson({"good": 0.05}), classes).summary
    error = (0.05 + norm.cdf(norm.isf(0.05) - 2)) / 2
    assert limited.limit_costs[0].cost == pytest.approx(error - norm.cdf(-1), abs=1e-6)


@pytest.mark.parametrize(("value", "words"), [(7.0, "about $7"), (7.31, "about $7.30"), (43.2, "about $43")])
def test_money_never_has_one_decimal(value, words):
    assert about(value, "$") == words
    assert amount(-50.834, "€") == "-€50.83"


def test_an_owner_reads_gains_and_the_name_of_the_target():
    rows = loans(300)
    rows["Default"] = (rows["class"] == "bad").astype(int)
    loss = mr.Loss({"approve": {0: -1000, 1: 1000}, "decline": {0: 0, 1: 0}})
    policy = mr.fit(mr.MinRisk(loss), rows, "Default", model=mr.Scores(proba={1: "p"}), calibrate="none")
    summary = mr.evaluate(policy, rows, "Default", against="approve")
    today = 1000 * (1 - 2 * rows["Default"].mean())
    assert (
        f"gains ${-summary.risk:.0f}, and the rule in use today gains ${today:.0f}."
        in comparison_words(summary, "$")[0]
    )
    assert "the chance of Default = 1 is" in rule_words(policy)[0]
    assert plain_limit(summary, "P(1 | approve) <= 3%") == "at most 3% of the rows that get approve have Default = 1"
