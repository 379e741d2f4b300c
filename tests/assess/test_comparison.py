"""Today's rule, losses that are known only afterwards, and rows with no label yet."""

import json

import numpy as np
import pandas as pd
import pytest

import minrisk as mr
from minrisk.cli.app import app
from tests.support import shared

LOSS = mr.Loss({"approve": {"good": 0, "bad": "0.5 * amount"}, "decline": {"good": "0.1 * amount", "bad": 0}})
PAID = mr.Loss({"decline": {"bad": 0, "good": "0.1 * amount"}, "approve": {"bad": "written_off", "good": 0}})
P = mr.Scores(proba={"bad": "p"})
POLICY = mr.fit(mr.MinRisk(LOSS), {"p": [0.1], "amount": [1]}, model=P)


def loans(n=4_000, seed=0):
    random = np.random.default_rng(seed)
    p, amount = random.beta(1, 4, n), random.uniform(50, 150, n)
    bad = random.random(n) < p
    rows = {
        "p": p,
        "amount": amount,
        "today": np.where(p > 0.5, "decline", "approve"),
        "y": np.where(bad, "bad", "good"),
    }
    return pd.DataFrame(rows | {"written_off": np.where(bad, amount * random.random(n), np.nan)})


def paid(rows, actions, lost=None):
    lost = 0.5 * rows["amount"] if lost is None else lost
    return np.where(rows["y"] == "bad", lost * (actions == "approve"), 0.1 * rows["amount"] * (actions == "decline"))


def test_the_saving_is_paired_and_leads_the_summary():
    rows = loans()
    summary, ours = mr.evaluate(POLICY, rows, "y", against="today"), POLICY.decide(rows)
    savings = paid(rows, rows["today"]) - paid(rows, ours)
    assert (summary.against["risk"], summary.against.saving) == pytest.approx(
        (paid(rows, rows["today"]).mean(), savings.mean())
    )
    reach = 1.96 * savings.std() / np.sqrt(len(rows))
    assert summary.against.saving_interval == pytest.approx(
        (savings.mean() - reach, savings.mean() + reach), abs=reach / 6
    )
    moved = np.mean((rows["today"] == "approve") & (ours == "decline"))
    assert summary.to_dict()["against"]["changes"]["approve"]["decline"] == pytest.approx(moved)
    assert str(summary).split("\n\n")[1].startswith("Against the rule in use today")
    assert f"{moved:.1%} from approve to decline" in " ".join(str(summary).split())


def test_another_policy_stands_for_its_actions():
    rows = loans()
    other = mr.fit(mr.MinRisk({"decline": {"good": 1, "bad": 0}, "approve": {"good": 0, "bad": 1}}), rows, model=P)
    assert (
        mr.evaluate(POLICY, rows, "y", against=other).against == mr.evaluate(POLICY, rows, "y", against="today").against
    )


def test_a_saving_within_chance_is_called_not_proven():
    rows = loans(300).assign(today=lambda rows: np.where(rows["p"] > 0.2, "decline", "approve"))
    assert "No saving is proven" in " ".join(str(mr.evaluate(POLICY, rows, "y", against="today")).split())


def test_a_logged_action_that_the_loss_lacks_is_named():
    with pytest.raises(mr.InputError, match=r"Unknown action 'refer' in row 1 "):
        mr.evaluate(POLICY, loans(50).assign(today="refer"), "y", against="today")


def test_the_realised_loss_is_measured_and_never_decided_on():
    rows = loans()
    policy = mr.fit(mr.MinRisk(LOSS), rows, "y", model="logistic", folds=2, realised_loss=PAID, against="today")
    assert policy.columns == ("p", "amount")
    summary = mr.evaluate(policy, rows, "y", realised_loss=PAID, against="today")
    assert summary.risk == pytest.approx(paid(rows, policy.decide(rows), rows["written_off"]).mean())
    today = paid(rows, rows["today"], rows["written_off"]).mean()
    assert [summary.against.risk, policy.summary.against.risk] == pytest.approx([today, today])


def test_a_realised_loss_needs_its_own_class_filled_in_and_the_same_names():
    with pytest.raises(mr.InputError, match="'written_off' is missing"):
        mr.evaluate(POLICY, loans().assign(written_off=np.nan), "y", realised_loss=PAID)
    with pytest.raises(mr.InputError, match="realised loss has the actions"):
        mr.evaluate(POLICY, loans(), "y", realised_loss=PAID.with_reject(1))


@pytest.mark.filterwarnings("ignore:The probabilities promise")
def test_a_deciding_loss_that_reads_hindsight_is_named():
    rows = pd.read_csv(shared("data/sba_loans.csv"))[["Term", "GrAppv", "ChgOffPrinGr", "Default"]]
    loss = mr.Loss({"approve": {0: "-0.05 * GrAppv", 1: "ChgOffPrinGr"}, "decline": {0: 0, 1: 0}})
    with pytest.warns(mr.MinriskWarning, match="The loss reads 'ChgOffPrinGr'.*realised_loss="):
        mr.fit(mr.MinRisk(loss), rows, "Default", model="logistic", ignore=["ChgOffPrinGr"], folds=0, calibrate="none")


def test_rows_with_no_label_are_an_error_unless_skipped_and_counted():
    rows = loans().assign(y=lambda rows: rows["y"].where(rows.index % 4 > 0))
    with pytest.raises(mr.InputError, match=r"row 1 .*unlabelled='skip'"):
        mr.evaluate(POLICY, rows, "y")
    summary = mr.evaluate(POLICY, rows, "y", unlabelled="skip", against="today")
    assert (summary.rows, summary.unlabelled_rows) == (3_000, 1_000)
    assert summary.risk == mr.evaluate(POLICY, rows.dropna(subset="y"), "y").risk


@pytest.mark.parametrize(
    "measure",
    [
        lambda *rows, **options: mr.evaluate(POLICY, *rows, **options),
        lambda *rows, **options: mr.fit(mr.MinRisk(LOSS), *rows, model=P, calibrate="none", **options).summary,
    ],
)
def test_labels_that_depend_on_todays_action_bound_the_loss_over_all_rows(measure):
    rows = loans()
    hidden, ours = rows["today"] == "decline", POLICY.decide(rows)
    with pytest.warns(mr.MinriskWarning, match="cover only the labelled rows"):
        summary = measure(rows.assign(y=rows["y"].where(~hidden)), "y", unlabelled="skip", against="today")
    ends = [paid(rows.assign(y=rows["y"].where(~hidden, label)), ours).mean() for label in ("bad", "good")]
    assert summary.all_rows_risk_bounds == pytest.approx(ends)


def test_against_names_an_action_for_every_row_unless_a_column_is_so_called():
    rows = loans(300).drop(columns="written_off")
    always = paid(rows, np.full(len(rows), "approve")).mean()
    policy = mr.fit(mr.MinRisk(LOSS), rows, "y", model=P, calibrate="none", against="approve")
    assert policy.summary.against.risk == pytest.approx(always)
    assert mr.evaluate(POLICY, rows, "y", against="approve").against.risk == pytest.approx(always)
    logged = mr.evaluate(POLICY, rows.rename(columns={"today": "approve"}), "y", against="approve")
    assert logged.against.risk == pytest.approx(paid(rows, rows["today"]).mean())
    with pytest.raises(mr.InputError, match=r"neither an action nor a column .*Did you mean 'approve'"):
        mr.evaluate(POLICY, rows, "y", against="aprove")


@pytest.mark.parametrize("against", ["approve", "today"])
def test_against_on_the_command_line(against, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (rows := loans(300)).to_csv("rows.csv", index=False)
    (tmp_path / "loss.csv").write_text("action,good,bad\napprove,0,0.5 * amount\ndecline,0.1 * amount,0\n")
    theirs = paid(rows, rows.get(against, np.full(len(rows), against))).mean()
    for command in "fit rows.csv --loss loss.csv --proba bad=p --calibrate none -o p.json", "evaluate p.json rows.csv":
        with pytest.raises(SystemExit):
            app([*command.split(), "--target", "y", "--against", against, "--json"])
        assert json.loads(capsys.readouterr().out)["against"]["risk"] == pytest.approx(theirs)


def test_curves_go_by_the_deciding_loss_whatever_the_realised_one():
    rows = loans(600)
    plain, realised = (mr.evaluate(POLICY, rows, "y", realised_loss=loss) for loss in (None, PAID))
    expected, found = mr.curves.risk_by_prior(plain), mr.curves.risk_by_prior(realised)
    assert found.policy_risk == pytest.approx(expected.policy_risk)
    assert found.bayes_risk == pytest.approx(expected.bayes_risk)
