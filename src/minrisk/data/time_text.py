"""One spelling for dates, times and durations, whatever their type and unit."""

import re
from datetime import datetime, timedelta

import numpy as np

_MOMENT = re.compile(
    r"(?P<day>\d{4}-\d\d-\d\d)[T ](?P<minute>\d\d:\d\d)(?::(?P<second>\d\d)(?:\.(?P<fraction>\d+))?)?"
    r" ?(?P<zone>Z|UTC|[+-]\d\d(?::?\d\d)?)?"
)
_TIME_OF_DAY = re.compile(r"((?:-?\d+ days \+?)?\d\d:\d\d:\d\d)\.(\d+)")
_DURATION = re.compile(r"(-?\d+) days \+?(\d\d):(\d\d):(\d\d)(?:\.(\d{1,9}))?")
_SECOND = 10**9


def moment_text(text: str) -> str:
    """An ISO 8601 time as `2024-01-02 03:04:05.6`: in UTC if it has a zone, and the date alone at midnight.

    Other text is returned as it is.
    """
    if clock := _TIME_OF_DAY.fullmatch(text):
        return _with_fraction(clock[1], clock[2])
    moment = _MOMENT.fullmatch(text)
    if moment is None:
        return text
    whole = f"{moment['day']} {moment['minute']}:{moment['second'] or '00'}"
    if moment["zone"] not in (None, "Z", "UTC"):
        try:
            local = datetime.fromisoformat(whole + moment["zone"])
            whole = str(local.replace(tzinfo=None) - (local.utcoffset() or timedelta()))
        except (ValueError, OverflowError):
            return text
    return _with_fraction(whole, moment["fraction"] or "").removesuffix(" 00:00:00")


def duration_text(duration: timedelta | np.timedelta64) -> str:
    """As pandas writes it to a CSV file: `2 days 03:04:05.6`."""
    if isinstance(duration, timedelta):
        nanoseconds = (duration.days * 86_400 + duration.seconds) * _SECOND + duration.microseconds * 1000
        nanoseconds += getattr(duration, "nanoseconds", 0)
    else:
        nanoseconds = int(duration.astype("m8[ns]").astype(np.int64))
    seconds, fraction = divmod(nanoseconds, _SECOND)
    days, seconds = divmod(seconds, 86_400)
    clock = f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    return _with_fraction(f"{days} days {'+' if days < 0 else ''}{clock}", f"{fraction:09}")


def format_1_spellings(text: str) -> list[str]:
    """What a format 1 policy may have stored for this time or duration. It depended on the container."""
    if re.fullmatch(r"\d{4}-\d\d-\d\d(?: \d\d:\d\d:\d\d(?:\.\d{1,9})?)?", text):
        try:
            return [str(np.datetime64(text, "ns").astype(np.int64))]
        except (ValueError, OverflowError):
            return []
    duration = _DURATION.fullmatch(text)
    if duration is None or len(duration[1]) > 8:
        return []
    days, hours, minutes, seconds = map(int, duration.groups()[:4])
    fraction = (duration[5] or "").ljust(9, "0")
    nanoseconds = (((days * 24 + hours) * 60 + minutes) * 60 + seconds) * _SECOND + int(fraction)
    return [str(nanoseconds), str(timedelta(microseconds=nanoseconds // 1000)), _iso_duration(nanoseconds)]


def _iso_duration(nanoseconds: int) -> str:
    seconds, fraction = divmod(abs(nanoseconds), _SECOND)
    days, seconds = divmod(seconds, 86_400)
    parts = {"H": seconds // 3600, "M": seconds // 60 % 60, "S": _with_fraction(str(seconds % 60), f"{fraction:09}")}
    clock = "".join(f"{count}{unit}" for unit, count in parts.items() if str(count) != "0")
    start = ("-P" if nanoseconds < 0 else "P") + (f"{days}D" if days else "")
    return start if days and not clock else f"{start}T{clock or '0S'}"


def _with_fraction(whole: str, digits: str) -> str:
    return f"{whole}.{digits.rstrip('0')}".removesuffix(".")
