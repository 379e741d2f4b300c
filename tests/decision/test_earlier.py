"""`after=`: the places and the budget of rows that are already decided are used up."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import minrisk as mr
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
