"""`after=`: the places and the budget of rows that are already decided are used up."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import minrisk as mr
from minrisk.cli.app import app
from tests.decision.test_quotas import fitted, payments


def urgent(n=60):
    created = pd.date_range("2024-03-15", periods=n, freq="48min", tz="Asia/Tokyo")
    return payments(n).assign(p=0.9, amount=100.0, created=created)


@pytest.fixture(scope="module")
def policy():
    return fitted("count(review) <= 5 per day(created)", rows=urgent())


@pytest.mark.parametrize("container", [pd.DataFrame, pl.from_pandas, lambda rows: rows.to_dict("records")])
def test_a_day_in_two_calls_has_one_quota(policy, container):
    first, second = urgent()[:3], urgent()[3:]
    earlier = container(first.assign(action=policy.decide(first)))
    assert np.flatnonzero(policy.decide(second, after=earlier) == "review").tolist() == [0, 1, 27, 28, 29, 30, 31]
    assert policy.reasons(second, after=earlier).settled_by[2] == "capacity"


def test_records_one_at_a_time_share_a_quota_and_a_budget(policy):
    for limits, places in [([], 10), (["sum(amount | review) <= 750"], 7)]:
        earlier = []
        for record in urgent().to_dict("records"):
            earlier.append(record | {"action": policy.decide(record, after=earlier, limits=limits)[0]})
        assert sum(record["action"] == "review" for record in earlier) == places


def test_a_bare_record_needs_the_earlier_rows_and_a_table_of_one_row_does_not(policy):
    one = urgent()[:1]
    for record in (one.to_dict("records")[0], one.iloc[0]):
        for call in (policy.decide, policy.action_index, policy.reasons):
            with pytest.raises(mr.InputError, match=r"after=\[\]"):
                call(record)
        assert policy.decide(record, after=[]).tolist() == ["review"]
    for table in (one, one.to_dict("records"), one.to_dict("list")):
        assert policy.decide(table).tolist() == ["review"]


def test_a_quota_that_is_already_passed_leaves_no_place(policy):
    assert set(policy.decide(urgent()[:9], after=urgent().assign(action="Review"))) == {"pass"}


def test_the_earlier_rows_settle_the_form_of_a_date(policy):
    record = {"p": 0.9, "amount": 100, "created": "03/04/2024"}
    for earlier, action in [("13/04/2024", "pass"), ("04/13/2024", "review")]:
        after = {"created": [earlier], "action": ["review"]}
        assert policy.decide(record, after=after, limits=["count(review) <= 1 per month(created)"]) == [action]


@pytest.mark.parametrize(
    ("after", "message"),
    [
        (urgent(), "no column 'action'"),
        ({"action": ["review"]}, "no column 'created'"),
        (urgent().assign(action="reveiw"), "Unknown action 'reveiw' in row 1 of after"),
        (urgent().assign(action=None), "'action' is missing"),
        (urgent().assign(action="review", created="soon"), "row 1 of after.* holds 'soon'"),
        (["review"], "no table"),
        ("decided.csv", "no table"),
    ],
)
def test_unusable_earlier_rows_are_refused(policy, after, message):
    with pytest.raises(mr.InputError, match=message):
        policy.decide(urgent(), after=after)


def test_earlier_rows_without_a_quota_get_a_warning():
    with pytest.warns(mr.MinriskWarning, match="no quota"):
        fitted().decide(urgent(), after=urgent().assign(action="review"))


def test_a_test_has_used_a_place_if_it_was_ordered_or_has_a_result():
    scan = mr.Test(0.1, classes={"well": {"clear": 0.9, "shadow": 0.1}, "ill": {"clear": 0.2, "shadow": 0.8}})
    policy = mr.solve(mr.MinError(), ["well", "ill"], tests={"scan": scan})
    rows = {"at": ["2024-03-15 10:00"] * 4}
    after = {"at": ["2024-03-15 09:00"] * 3, "action": ["scan", "ill", "well"], "scan": [None, "shadow", None]}
    assert policy.decide(rows, limits=["count(scan) <= 3 per day(at)"], after=after).tolist().count("scan") == 1


@pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")
def test_a_classifier_counts_earlier_rows_in_their_own_zone():
    rows = urgent()[["id", "created"]]
    model = make_pipeline(make_column_transformer(("passthrough", ["id"])), LogisticRegression())
    criterion = mr.MinError(reject=0.01, limits=["count(reject) <= 5 per day(created)"])
    classifier = mr.DecisionClassifier(criterion, model, calibrate="none").fit(rows, rows["id"] % 2)
    rejected = classifier.decide(rows, after=rows[:3].assign(action="reject")) == "reject"
    assert (rejected[:30].sum(), rejected[30:].sum()) == (2, 5)


def test_earlier_rows_in_another_zone_are_refused_but_not_across_a_change_of_the_clocks(policy):
    def decided(now, before):
        after = {"created": [before], "action": ["review"]}
        record = urgent().iloc[0].to_dict() | {"created": now}
        return policy.decide(record, after=after, limits=["count(review) <= 1 per day(created)"]).tolist()

    assert decided("2024-03-31 09:00+02:00", "2024-03-31 01:00+01:00") == ["pass"]
    for now in ("2024-07-10 08:00+09:00", "2024-01-10 00:40+01:00"):
        with pytest.raises(mr.InputError, match="time zones differ"):
            decided(now, f"{now[:8]}09 23:30Z")


def test_stamps_with_a_short_year_are_not_taken_for_seconds(policy):
    stamps = [int(f"1807{10 + row // 24}{row % 24:02}55") for row in range(60)]
    with pytest.raises(mr.InputError, match="could be seconds since 1970"):
        policy.decide(urgent().assign(created=stamps))


def test_the_command_takes_one_file_of_earlier_rows_with_one_action(policy, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    policy.save("policy.json")
    urgent().to_csv("new.csv")
    urgent().assign(action="pass", action_2="review").to_csv("old.csv")
    command = ["decide", "policy.json", "new.csv", "--after", "old.csv"]
    with pytest.raises(mr.InputError, match="'action' and 'action_2'"):
        app(command, standalone_mode=False)
    with pytest.raises(mr.InputError, match="--after is given more than once"):
        app([*command, "--after", "other.csv"], standalone_mode=False)
