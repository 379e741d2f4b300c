"""Times in the forms that people save and type. Each function writes one naive `datetime`."""

from datetime import UTC, datetime, timedelta

import numpy as np


def _as(form):
    return lambda moment: moment.strftime(form)


def _epoch(moment):
    return int(moment.replace(tzinfo=UTC).timestamp())


def _serial(moment):
    return (moment - datetime(1899, 12, 30)) / timedelta(days=1)


_DAYS = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%Y年%m月%d日", "%Y-%b-%d", "%G-W%V-%u", "%d.%m.%Y", "%d.%m.%y"),
    *("%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y", "%d-%m-%Y", "%d %b %Y", "%d %B %Y", "%d-%b-%y", "%d%b%Y"),
    *("%b %d, %Y", "%A, %B %d, %Y", "%d%m%Y", "%m%d%Y", "%y%m%d"),
)
DAYS = {form: _as(form) for form in _DAYS} | {
    "unpadded": lambda moment: f"{moment.month}/{moment.day}/{moment.year}",
    "ordinal": lambda moment: f"{moment:%B} {moment.day}th, {moment.year}",
    "upper case": lambda moment: f"{moment:%d-%b-%y}".upper(),
    "full width": lambda moment: f"{moment:%Y/%m/%d}".translate({code: code + 0xFEE0 for code in range(47, 58)}),
    "whole serial": lambda moment: int(_serial(moment)),
}
_CLOCKS = (
    *("%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M:%S.%f", "%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d %H:%M:%S UTC"),
    *("%Y%m%dT%H%M%S", "%Y%m%d%H%M%S", "%Y%m%d%H%M", "%d %b %Y %H:%M", "%m/%d/%Y %I:%M %p", "%d.%m.%Y, %H:%M:%S"),
    *("%b %d, %Y %I:%M:%S %p", "%a, %d %b %Y %H:%M:%S +0000", "%d%b%Y:%H:%M:%S"),
)
CLOCKS = {form: _as(form) for form in _CLOCKS} | {
    "epoch seconds": _epoch,
    "epoch milliseconds": lambda moment: _epoch(moment) * 1000,
    "epoch nanoseconds": lambda moment: _epoch(moment) * 10**9,
    "serial": _serial,
}
ZONED = {form: _as(form) for form in ("%Y-%m-%dT%H:%M:%S+09:00", "%Y-%m-%d %H:%M:%S -0800")}
MONTHS = {
    form: _as(form) for form in ("%Y-%m", "%Y%m", "%m/%Y", "%m.%Y", "%Y.%m", "%m%Y", "%b-%y", "%B %Y", "%Y-%b")
} | {
    "mm.yyyy as a float": lambda moment: float(f"{moment:%m.%Y}"),
    "mm.yyyy in single precision": lambda moment: np.float32(f"{moment:%m.%Y}"),
    "yyyymm in thousands": lambda moment: f"{moment.year * 100 + moment.month:,}",
    "yyyy.mm as a float": lambda moment: float(f"{moment:%Y.%m}"),
    "yyyymm as a number": lambda moment: int(f"{moment:%Y%m}"),
}
QUARTERS = {
    form: lambda moment, form=form: form.format(moment.year, (moment.month + 2) // 3, moment.year % 100)
    for form in ("{0}Q{1}", "{0}-Q{1}", "Q{1} {0}", "{1}Q{2}")
}


def moments(count, step, start=datetime(2019, 12, 13, 0, 0)):
    return [start + at * step for at in range(count)]
