from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

import minrisk as mr
from minrisk.data.frames import as_rows
from minrisk.data.periods import period_starts
from minrisk.data.times import Times, duration, read_times, shown_time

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
