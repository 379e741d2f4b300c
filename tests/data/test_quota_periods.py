"""A quota's periods are those that its user means, or the column is refused."""

from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest

import minrisk as mr
from tests.data import dated
from tests.data.test_times import ZONED

LOSS = mr.Loss({"pass": {"ok": 0, "bad": 9}, "review": {"ok": 1, "bad": 0}})
SCORES = mr.Scores(proba={"bad": "p"})
PLAIN = mr.fit(mr.MinRisk(LOSS), {"p": [0.05, 0.5]}, model=SCORES)
TWO_DAYS = dated.moments(48, timedelta(minutes=59), datetime(2024, 3, 15, 0, 30))
FREQUENCIES = {"hour": "h", "day": "D", "week": "W", "month": "M", "quarter": "Q", "year": "Y"}

SPELLINGS = [
    ["2024-03-15", "2024-3-15", "2024/03/15", "2024-03-15 00:00:00"],
    ["15-Mar-24", "15-MAR-24", "15 March 24"],
    ["2024-03-15T00:00:00+00:00", "2024-03-15T00:00:00+01:00"],
    ["Mon", "mon", " MONDAY"],
    ["15", "15.0", "015"],
    ["Jan-22", "JAN 22"],
]
REFUSED = [
    ("day", ["2024-03-15", "15/03/2024"], "one way"),
    ("day", ["2024-03-15", "20240315"], "one way"),
    ("day", ["2024-03-15", "15 Mar 2024"], "one way"),
    ("day", ["13/03/2024", "03/13/2024"], "one way"),
    ("created", ["2024-03-15 10:31 EST", "2024-03-15 10:32 EST"], "no known form"),
    ("day", [3.125, 3.375], r"per day\(day\)"),
    ("month", ["2024-03-15", "2024-03-16"], r"per month\(month\)"),
    ("orderMonth", [20240315, 20240316], r"per month\(orderMonth\)"),
    ("month", ["15/03/2024", "16/03/2024"], r"per month\(month\)"),
    ("month(t)", ["01/02/2024", "03/04/2024"], "the day or the month"),
    ("day(t)", ["2024-03", "2024-04"], "longer period"),
    ("day(t)", [1, 2], "plain numbers"),
    ("day(t)", ["Mon", "Tue"], "no known form"),
    ("day(t)", ["2024-02-30", "2024-13-01"], "no known form"),
]
OWN_PERIODS = [
    ("shift", ["2024-03-15 06:00", "2024-03-15 14:00"]),
    ("hour", ["2024-03-15 06:00", "2024-03-15 07:00"]),
    ("account", [1_710_460_800, 1_710_460_801]),
    ("day", ["2024-03-15", "backlog"]),
    ("day", ["01/02/2024", "02/01/2024"]),
    ("month", ["01/02/2024", "01/03/2024"]),
    ("week", [202412, 202413]),
    ("week", ["2024-12", "2024-13"]),
    ("region", ["north", "A-1"]),
    ("day(t)", ["01/02/2024 10:00", "02/01/2024 10:00"]),
    ("hour(t)", ["2024-10-27T02:30+02:00", "2024-10-27T02:30+01:00"]),
]


def column_in(per):
    return per.rstrip(")").split("(")[-1]


def reviews(per, values):
    rows = {"p": np.linspace(0.9, 0.5, len(values)), column_in(per): values}
    return PLAIN.decide(rows, limits=[f"count(review) <= 1 per {per}"]) == "review"


@pytest.mark.parametrize("unit", FREQUENCIES)
def test_each_period_of_the_columns_own_zone_has_its_places(unit):
    step = "7min" if unit == "hour" else "173min"
    moments = pd.Series(pd.date_range("2023-12-20", periods=4_000, freq=step, tz="America/Los_Angeles"))
    expected = ~moments.dt.tz_localize(None).dt.to_period(FREQUENCIES[unit]).duplicated()
    assert reviews(f"{unit}(created)", moments).tolist() == expected.tolist()


@pytest.mark.parametrize("form", dated.CLOCKS | dated.ZONED)
def test_times_of_day_are_counted_by_day_or_refused_with_that_remedy(form):
    values = list(map((dated.CLOCKS | dated.ZONED)[form], TWO_DAYS))
    assert np.flatnonzero(reviews("day(created)", values)).tolist() == [0, 24]
    for name in ("day", "created"):
        with pytest.raises(mr.InputError, match=rf"per day\({name}\)"):
            reviews(name, values)


@pytest.mark.parametrize("container", ZONED)
def test_local_midnights_are_days_without_a_warning(container):
    assert reviews("day", ZONED[container]).all()
    assert reviews("month(day)", ZONED[container]).tolist() == [True, False, True, False]


@pytest.mark.parametrize("values", SPELLINGS, ids=str)
def test_spellings_of_one_period_share_its_places(values):
    assert reviews("day", values).sum() == 1


@pytest.mark.parametrize(("per", "values", "message"), REFUSED, ids=str)
def test_periods_in_doubt_are_refused(per, values, message):
    with pytest.raises(mr.InputError, match=message):
        reviews(per, values)


@pytest.mark.parametrize("values", [["2024-03", "Mar-24"], [0, *range(1_710_460_800, 1_710_460_809)]], ids=str)
def test_times_that_no_one_form_fits_are_not_taken_for_names(values):
    with pytest.raises(mr.InputError, match="one way"):
        reviews("period", values)


def test_a_code_that_looks_like_a_date_among_others_is_a_name():
    assert reviews("release", ["1.2.10", "1.2.3", "1.3.0"]).all()


@pytest.mark.parametrize(("per", "values"), OWN_PERIODS, ids=str)
def test_distinct_periods_stay_apart(per, values):
    assert reviews(per, values * 2).tolist() == [True, True, False, False]


def test_a_unit_is_stored_measured_and_replaces_the_bare_column(tmp_path):
    rows = {"p": np.linspace(0.9, 0.5, 48), "made at": TWO_DAYS, "y": ["ok", "bad"] * 24}
    mr.fit(mr.MinRisk(LOSS, limits=["count(review)<=5 per DAY(Made At)"]), rows, model=SCORES).save(tmp_path / "p.json")
    summary = mr.evaluate(mr.load(tmp_path / "p.json"), rows, "y")
    assert (summary.limit_checks[0].text, summary.limit_checks[0].rate) == ("count(review) <= 5 per day(made at)", 5)
    bare = mr.fit(
        mr.MinRisk(LOSS, limits=["count(review) <= 5 per made at"]), rows | {"made at": [1] * 48}, model=SCORES
    )
    assert (bare.decide(rows, limits=["count(review) <= 7 per day(made at)"]) == "review").sum() == 14


@pytest.mark.parametrize(
    ("limit", "message"),
    [
        ("count(review) <= 5 per fortnight(t)", "one of hour, day"),
        ("count(review) <= 5 per day()", "column of times"),
        ("P(review) <= 5% per day(t)", "only a count or a sum"),
    ],
)
def test_a_mistaken_period_is_named(limit, message):
    with pytest.raises(mr.InputError, match=message):
        mr.MinRisk(LOSS, limits=[limit])
