from datetime import UTC, date, datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import minrisk as mr
from minrisk.data.frames import as_rows
from minrisk.data.periods import period_starts, periods_every
from minrisk.data.times import Times, duration, read_times, shown_time
from tests.data import dated

MOMENTS = [datetime(2024, 3, 15, tzinfo=UTC), datetime(1999, 1, 2, tzinfo=UTC)]


def read(values):
    return read_times(as_rows({"when": values}), "when")


@pytest.mark.parametrize(
    "form", ["%Y-%m-%d", "%Y-%m-%dT%H:%M:%S%z", "%d/%m/%Y", "%m/%d/%y", "%d-%b-%y", "%Y/%m/%d %H:%M"]
)
def test_dates_read_alike_however_they_are_written(form):
    assert read([moment.strftime(form) for moment in MOMENTS]).values.tolist() == [one.timestamp() for one in MOMENTS]


def test_time_zones_are_counted():
    assert np.ptp(read(["2024-03-15T12:00:00+02:00", "2024-03-15 10:00"]).values) == 0


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["2024-03-15", "soon"], "row 2 .* holds 'soon'"),
        (["2024-03-15", "2024-02-30"], "row 2 .* holds '2024-02-30'"),
        (["2024-03-15", None], "row 2 .* is missing"),
        ([1.0, np.nan], "row 2 .* is missing"),
        (["01/02/2024", "03/04/2024"], "the day or the month comes first"),
    ],
)
def test_a_bad_time_is_named(values, message):
    with pytest.raises(mr.InputError, match=message):
        read(values)


@pytest.mark.parametrize("given", ["7d", "7 days", "1W", "168h", timedelta(days=7), np.timedelta64(7, "D")])
def test_a_span_has_many_spellings(given):
    assert duration(given, Times(np.zeros(1), True), "The delay") == 7 * 86_400


@pytest.mark.parametrize(
    ("given", "of_dates"), [("7", True), ("7d", False), ("3m", True), ("-1d", True), ("soon", True), (np.inf, False)]
)
def test_a_span_that_could_be_misread_is_refused(given, of_dates):
    with pytest.raises(mr.InputError, match="The delay is"):
        duration(given, Times(np.zeros(1), of_dates), "The delay")


def test_periods_start_on_round_dates():
    days = read(np.arange("2018-01-01", "2024-01-01", dtype="datetime64[D]").astype(str)).values
    starts = period_starts(days, np.ones(len(days)), True, 6)
    assert [shown_time(start, True) for start in starts] == [f"{year}-01-01" for year in range(2018, 2024)]


def test_dates_written_as_whole_numbers_are_dates():
    times = read_times(as_rows({"t": [20240228, 20240301]}), "t")
    assert (times.are_dates, times.values[1] - times.values[0]) == (True, 2 * 86_400)


def seconds_of(moments):
    return [moment.replace(tzinfo=UTC).timestamp() for moment in moments]


@pytest.mark.parametrize("form", [*dated.DAYS, *dated.CLOCKS, *dated.MONTHS, *dated.QUARTERS])
def test_each_form_gives_its_own_moment(form):
    if form in dated.DAYS or form in dated.CLOCKS:
        moments = dated.moments(60, timedelta(days=3, minutes=0 if form in dated.DAYS else 47))
    else:
        months = range(0, 36, 1 if form in dated.MONTHS else 3)
        moments = [datetime(2019 + month // 12, month % 12 + 1, 1) for month in months]
    write = (dated.DAYS | dated.CLOCKS | dated.MONTHS | dated.QUARTERS)[form]
    if form == "%y%m%d":
        # From 2032 on, the year can be no day.
        moments.append(datetime(2032, 1, 1))
    times = read([write(moment) for moment in moments])
    assert (times.are_dates, times.values.tolist()) == (True, seconds_of(moments))


BERLIN = pd.Series(pd.date_range("2024-03-30", periods=4, tz="Europe/Berlin"))
ZONED = {
    "pandas": BERLIN,
    "list": [moment.to_pydatetime() for moment in BERLIN],
    "categories": BERLIN.astype("category"),
    "pandas on arrow": BERLIN.astype(pd.ArrowDtype(pa.timestamp("us", "Europe/Berlin"))),
    "polars": pl.from_pandas(BERLIN),
    "arrow": pa.chunked_array([pa.array(BERLIN)]),
    "text": BERLIN.astype(str),
}


@pytest.mark.parametrize("container", ZONED)
def test_a_time_keeps_its_own_zone_in_every_container(container):
    times = read(ZONED[container])
    assert times.values.tolist() == [moment.timestamp() for moment in BERLIN]
    assert times.local.tolist() == seconds_of(dated.moments(4, timedelta(days=1), datetime(2024, 3, 30)))


@pytest.mark.parametrize(
    "column",
    [
        pd.Series(pd.period_range("2024-01", periods=2, freq="Q")),
        pd.Series(pd.period_range("2024-01-01", periods=2, freq="13W")),
        np.array(["2024-01", "2024-04"], "M8[M]"),
        np.array(["2024-01", "2024-04"], "M8[ns]"),
        pl.Series([date(2024, 1, 1), date(2024, 4, 1)]),
        pa.array([date(2024, 1, 1), date(2024, 4, 1)]),
        ["2024-01-01T00", "2024-04-01T00"],
        ["2024-W01", "2024-W14"],
        [date(2024, 1, 1), "2024/4/1"],
    ],
)
def test_a_period_is_its_first_moment(column):
    assert [shown_time(value, True) for value in read(column).values] == ["2024-01-01", "2024-04-01"]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["13/01/2024", "01/13/2024", "14/01/2024"], "row 2 .* holds '01/13/2024'"),
        (["2024-03-15", "2024-03-16", "15/03/2024"], "row 3 .* one way"),
        (["24/03/15", "24/03/16", "24/03/28"], "whether the year comes first"),
        (["Mar-15", "Mar-16", "Mar-17"], "a day with no year"),
        (["15-Mar", "16-Mar"], "no known form"),
        (["2024-03-15 10:31 EST"], "no known form"),
        (["2024-03-15 10:31", "2024-03-15 25:00"], "row 2"),
        (["10:31", "11:45"], "no known form"),
        ([*range(20240301, 20240329), 0], "row 29"),
        ([202201, 202213, 202252, 202301], "could be a year with its"),
        ([20221, 20224, 20231], "could be a year with its"),
        ([2022.1, 2022.2, 2022.4], "could be a year with its"),
        ([1022024, 3042024], "the day or the month comes first"),
    ],
)
def test_what_could_be_read_in_two_ways_is_refused(values, message):
    with pytest.raises(mr.InputError, match=message):
        read(values)


@pytest.mark.parametrize(
    "values",
    [range(5), range(2015, 2025), range(0, 172_800, 7), [0.5, 1.25, -3], [2020.0, 2020.25], range(19_800, 20_200)],
)
def test_plain_numbers_stay_as_they_are(values):
    for column in (list(values), list(map(str, values))):
        times = read(column)
        assert (times.are_dates, times.values.tolist()) == (False, list(values))


def test_a_year_of_two_digits_is_not_far_in_the_future():
    assert [shown_time(value, True)[:4] for value in read(["15-Mar-66", "15-Mar-30"]).values] == ["1966", "2030"]


@pytest.mark.parametrize(("form", "week"), [("epoch milliseconds", 604_800_000), ("serial", 7)])
def test_a_span_with_no_unit_is_in_that_of_a_count(form, week):
    times = read([dated.CLOCKS[form](moment) for moment in dated.moments(3, timedelta(hours=5))])
    assert duration(week, times, "The delay") == duration("7d", times, "The delay") == 604_800


def test_every_follows_the_columns_own_clock():
    assert np.diff(periods_every(read(BERLIN), "1mo")).tolist() == [0, 1, 0]


@pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")
def test_months_as_numbers_are_delayed_across_new_year_as_iso_months_are():
    random, months = np.random.default_rng(0), pd.period_range("2021-01", periods=36, freq="M").repeat(20)
    x = random.normal(size=len(months))
    y = x * np.linspace(-1, 2, len(x)) + random.normal(size=len(x)) > 0
    iso, *others = (
        mr.fit(mr.MinError(), {"x": x, "t": t}, y, time="t", delay="6mo", model="gaussian", calibrate="none").summary
        for t in (months.strftime("%Y-%m"), months.strftime("%Y%m").astype(int), months.strftime("%m.%Y").astype(float))
    )
    assert all(other.periods == iso.periods for other in others)


def test_a_backtest_of_too_many_periods_is_refused():
    rows = {"p": [0.2, 0.7] * 20, "t": range(40)}
    with pytest.raises(mr.InputError, match=r"1,000,000,000 periods .* folds="):
        mr.fit(mr.MinError(), rows, [0, 1] * 20, time="t", folds=10**9)
