"""Which period each row falls in. It depends on the row's own time alone, so every batch and partition agrees."""

from typing import Any

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.basics.errors import InputError
from minrisk.data.times import Times, duration

_EVERY = "--every (every=)"
_MONTH, _WEEK, _FIRST_MONDAY = (duration(span, True, _EVERY) for span in ("1mo", "1w", "4d"))


def period_keys(times: Times, every: Any) -> Floats:
    """A number that rises with the period. Months and years follow the calendar, and weeks start on Mondays."""
    if every is None:
        return times.values
    if not (span := duration(every, times.are_dates, _EVERY)):
        raise InputError(f"{_EVERY} is {every!r}. Give a span above 0, such as 7d.")
    if not times.are_dates:
        # 0.3 / 0.1 is a little under 3.
        return np.floor(times.values / span + 1e-9)
    if span % _MONTH == 0:
        months = np.floor(times.values).astype("datetime64[s]").astype("datetime64[M]").astype(np.int64)
        return np.floor(months / (span // _MONTH))
    return np.floor((times.values - (_FIRST_MONDAY if span % _WEEK == 0 else 0)) / span)
