"""Every way in which a column's values read as dates. Polars parses them; `times.py` refuses what is in doubt."""

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from minrisk.basics.arrays import Floats

if TYPE_CHECKING:
    import polars as pl

DAY = 86_400.0
MONTH = 365.25 * DAY / 12
FIRST_SHORT_YEAR = 1950
"""A year of two digits is one of the hundred from this on."""

# Written with spaces, whatever parts the day, the month and the year. After q, %m is a quarter.
_FORMS = (
    *("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y", "%y %m %d"),
    *("%Y %B %d", "%d %B %Y", "%B %d %Y", "%d %B %y", "%B %d %y"),
    *("%Y %m", "%m %Y", "%Y %B", "%B %Y", "%B %y", "%B %d"),
    *("%Y q %m", "q %m %Y", "%m q %Y", "q %m %y", "%m q %y", "%G w %V", "%G w %V %u"),
)
_UNUSUAL = ("%y %m %d", "%B %d")
"""These fit nearly all that `%d %m %y` and `%B %y` do, so they count only if they put the dates closer together."""
_FIELDS = {"Y": r"[12]\d{3}", "G": r"[12]\d{3}", "y": r"\d\d", "B": "[a-z]{3,9}", "u": r"\d"}
_PARTS = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[., ]+)?(?<date>.*?)"
    r"(?:(?:t|[ ,_:]+(?:at )?)(?<hour>\d\d?):(?<minute>\d\d)(?::(?<second>\d\d(?:[.,]\d+)?))?"
    r" ?(?:(?<half>[ap])\.?m\.?)?"
    r" ?(?:z|utc|gmt)? ?(?:(?<sign>[+-])(?<hours>\d\d?):?(?<minutes>\d\d)?)?(?:\[.*\])?)?$"
).replace(r"\d", "[0-9]")
_IN_THOUSANDS = r"^(\d{1,3}([,.' ]\d{3}){2,}|([2-9]\d|\d{3})[,' ]\d{3})$"

_DIGITS = (
    [("%Y%m%d", 1)],
    [("%Y%m", 1), ("%Y%m", 100), ("%m%Y", 10_000)],
    [("%Y%m%d%H%M%S", 1), ("%Y%m%d%H%M%S", 100), ("%Y%m%d%H%M%S", 10_000)],
    [("%d%m%Y", 1), ("%m%d%Y", 1)],
    [("%m%Y", 1)],
    [("%y%m%d", 1), ("%d%m%y", 1), ("%m%d%y", 1)],
)
"""Numbers that spell a date once they are multiplied: 3.2022 is 032022. Of these lists, the first that fits counts."""
_RANK_OF_COUNTS = 3.5


class Count(NamedTuple):
    """Times as so many `unit` seconds, where `zero` is 1970. Only numbers from `least` to `most` are taken so."""

    unit: float
    zero: float
    least: float
    most: float


COUNTS = {
    "spreadsheet days": Count(DAY, 25_569, 32_874, 54_789),
    **{f"1e-{power} seconds": Count(10.0**-power, 0, 6e8 * 10**power, 4e9 * 10**power) for power in (0, 3, 6, 9)},
}


class Dates(NamedTuple):
    """One reading of some values, with NaN for those that it does not fit."""

    form: str
    local: Floats
    """Seconds since 1970, by the clock of each value's own zone."""
    offsets: Floats
    """By how many seconds that clock is ahead of UTC."""
    rank: float | None = None
    """Of numbers only: the least is the likeliest."""

    @property
    def is_whole(self) -> bool:
        return not np.isnan(self.local).any()

    @property
    def step(self) -> float:
        """The shortest span that the form can tell apart, or a day."""
        if "q" in self.form:
            return 3 * MONTH
        if self.form in COUNTS or "%d" in self.form or "%u" in self.form:
            return DAY
        return 7 * DAY if "%V" in self.form else MONTH


def readings_of(texts: Sequence[str]) -> list[Dates]:
    """Those that fit at least one of the `texts`."""
    import polars as pl

    cells = pl.Series(texts, dtype=pl.String).str.normalize("NFKC").str.strip_chars().str.to_lowercase()
    numerals = cells.zip_with(~cells.str.contains(_IN_THOUSANDS), cells.str.replace_all(r"\D", ""))
    numbers = numerals.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    found = list(_of_numbers(numbers.to_numpy()))
    if numbers.null_count():
        found += _of_words(cells.set(numbers.is_not_null(), ""))
    return [dates for dates in found if not np.isnan(dates.local).all()]


def fitting(readings: Sequence[Dates]) -> list[Dates]:
    """The readings that fit every value and deserve belief, less those that agree with an earlier one."""
    whole = [dates for dates in readings if dates.is_whole]
    spreads = [np.ptp(dates.local) / dates.step for dates in whole if dates.form not in _UNUSUAL]
    kept: list[Dates] = []
    for dates in sorted(whole, key=lambda dates: dates.rank or 0):
        if dates.form in _UNUSUAL and np.ptp(dates.local) / dates.step >= min(spreads, default=np.inf):
            continue
        if all(other.rank == dates.rank and (other.local != dates.local).any() for other in kept):
            kept.append(dates)
    return kept


def telling(texts: Sequence[str]) -> list[str]:
    """A few of the `texts` that allow the same readings as all of them, to stand for them beside another batch."""
    positions = {0} if texts else set()
    for dates in readings_of(texts):
        positions |= {int(np.nanargmin(dates.local)), int(np.nanargmax(dates.local))}
        positions.add(int(np.isnan(dates.local).argmax()))
    return [texts[position] for position in sorted(positions)]


def _of_numbers(numbers: Floats) -> Iterator[Dates]:
    import polars as pl

    no_offsets = np.zeros(len(numbers))
    for form, count in COUNTS.items():
        inside = np.where((numbers >= count.least) & (numbers < count.most), numbers, np.nan)
        seconds = (inside - count.zero) * count.unit
        # A spreadsheet's 09:00 may be a hair under.
        yield Dates(form, seconds.round(3 if count.unit == DAY else 6), no_offsets, _RANK_OF_COUNTS)
    for rank, forms in enumerate(_DIGITS):
        for form, factor in forms:
            width = len(form) + 2 * form.count("%Y")
            scaled = np.where(np.abs(numbers) < 1e15, numbers, np.nan) * factor
            # A number has lost its leading zero, and in single precision its last digits.
            fits = (np.abs(scaled - scaled.round()) < 0.01) & (scaled >= 10 ** (width - 2)) & (scaled < 10**width)
            if not fits.any() or ("%y" in form and scaled[fits].max() < 10 ** (width - 1)):
                continue
            digits = pl.Series(np.where(fits, scaled.round(), 0).astype(np.int64)).cast(pl.String).str.zfill(width)
            moments = _parsed(digits, form)
            yield Dates(form, _seconds(moments, moments.dt.year().is_between(1900, 2099)), no_offsets, rank)


def _of_words(cells: "pl.Series") -> Iterator[Dates]:
    cells = cells.str.replace(r"^(\d{4})(\d\d)(\d\d)[t ](\d\d):?(\d\d):?(\d\d)?", "${1}-${2}-${3} ${4}:${5}:${6}")
    cells = cells.str.replace(r"^(\d{4}-\d\d-\d\d[t ]\d\d)(z?)$", "${1}:00${2}")
    parts = cells.str.replace(r":($|\D)", "${1}").str.extract_groups(_PARTS).struct.unnest()
    clock, offsets = _clock(parts)
    written = parts["date"].fill_null("")
    days, codes = written.unique().sort(), written.rank("dense").to_numpy() - 1
    words = days.str.replace(r"(\d)(?:st|nd|rd|th)\b", "${1}").str.replace(r"\bsept\b", "sep")
    words = words.str.extract_all(r"[a-z]+|[0-9]+|[^-/.,'’_\s年月日년월일]").list.join(" ")
    shapes = "\n".join(words.str.replace_all("[0-9]", "1").unique())
    for form in _FORMS:
        pattern = re.sub("%(.)", lambda field: _FIELDS.get(field[1], r"\d\d?"), form)
        if not re.search(f"^{pattern}$", shapes, re.MULTILINE):
            continue
        fits = words.str.contains(f"^{pattern}$")
        if form.startswith("%m %d"):
            # Where dots part a date, the month never comes first.
            fits &= ~days.str.contains(".", literal=True)
        if form == "%B %d":
            fits &= words.str.contains(r"\d\d")
        if fits.any():
            yield Dates(form, _seconds(_parsed(words, form), fits)[codes] + clock, offsets)


def _parsed(texts: "pl.Series", form: str) -> "pl.Series":
    """The start of the day, week, month or quarter; null where the text is none."""
    import polars as pl

    if form.endswith("%V"):
        texts, form = texts + " 1", f"{form} %u"
    elif form == "%B %d":
        texts, form = texts + " 2000", f"{form} %Y"
    elif "%d" not in form and "%u" not in form:
        texts, form = texts + " 01", f"{form} %d"
    moment = pl.first().str.to_datetime(form, time_unit="ms", strict=False)
    if "%y" in form:
        is_too_late = moment.dt.year() >= FIRST_SHORT_YEAR + 100
        moment = pl.when(is_too_late).then(moment.dt.offset_by("-100y")).otherwise(moment)
    if "q" in form:
        quarter = moment.dt.month()
        moment = pl.when(quarter <= 4).then(moment.dt.offset_by(pl.format("{}mo", 2 * (quarter - 1))))
    return texts.to_frame().select(moment).to_series()


def _seconds(moments: "pl.Series", fits: "pl.Series") -> Floats:
    return np.where(fits.fill_null(False).to_numpy(), moments.dt.epoch("ms").to_numpy() / 1000, np.nan)


def _clock(parts: "pl.DataFrame") -> tuple[Floats, Floats]:
    """The seconds since midnight, NaN where no clock shows them; and those of the zone."""
    import polars as pl

    numbers = pl.col("hour", "minute", "second", "hours", "minutes").str.replace(",", ".").cast(float, strict=False)
    marks = pl.col("half").is_not_null().alias("has_half"), pl.col("half") == "p", pl.col("sign") == "-"
    table = parts.select(numbers, *(mark.cast(float) for mark in marks)).fill_null(0)
    hour, minute, second, hours, minutes, has_half, is_afternoon, is_west = table.to_numpy().T
    is_valid = (hour <= np.where(has_half, 12, 23)) & (minute < 60) & (second < 61) & (hours < 24)
    hour = np.where(has_half, hour % 12 + 12 * is_afternoon, hour)
    clock = np.where(is_valid, 3600 * hour + 60 * minute + second, np.nan)
    return clock, np.where(is_west, -1, 1) * (3600 * hours + 60 * minutes)
