"""A threshold as a decimal that parts the rows just as the threshold does."""

from dataclasses import dataclass
from math import copysign, exp, inf, log, log1p, nextafter
from typing import Literal, TypeAlias

Quantity: TypeAlias = Literal["probability", "log-odds", "score"]
"""What the decimal is compared with. Log-odds are computed, and so have rounding in them; a score is read as it is."""

_NOISE = 1e-13
_CLEAR = 2e-11
_BESIDE = 3e-9
"""In log-odds, a tuned threshold stands at least twice `_CLEAR`, and about `_BESIDE` at most, from its tied rows."""


@dataclass(frozen=True)
class Cut:
    text: str
    goes_up: bool
    """Whether a row right at the cut belongs to the band above."""
    is_exact: bool = True


def exact_cut(threshold: float, quantity: Quantity, tie_goes_up: bool) -> Cut:
    """A round number if the threshold lies at one; else a decimal close by, on the side that leaves a tie its action.

    For a probability, `threshold` is its log-odds.
    """
    if quantity == "score":
        adjacent = nextafter(threshold, -inf if tie_goes_up else inf)
        own, other = _shortest(threshold), _shortest(adjacent)
        return Cut(own, tie_goes_up) if len(own) <= len(other) + 3 else Cut(other, not tie_goes_up)
    size = 1 + abs(threshold)
    # Each try is a number of digits, the log-odds to aim at, and how near the decimal must come to them.
    aim = threshold + copysign(_CLEAR * size, -1 if tie_goes_up else 1)
    centre = threshold if abs(threshold) > _NOISE else 0.0
    tries = [(8, centre, _NOISE * size), (4, centre, _BESIDE + 6 * _CLEAR * size)]
    for digits, odds, reach in [*tries, *((digits, aim, 0.9 * _CLEAR * size) for digits in range(5, 17))]:
        text = f"{value_of(odds, quantity):.{digits}g}"
        if abs(_odds_of(text, quantity) - odds) <= reach:
            break
    else:
        # Close to a probability of 1 the floats are sparse, and the nearest one is the cut.
        text = _shortest(value_of(aim, quantity))
    above = _odds_of(text, quantity) - threshold
    return Cut(text, tie_goes_up if abs(above) <= _NOISE * size else above > 0)


def value_of(odds: float, quantity: Quantity) -> float:
    if quantity != "probability":
        return odds
    smaller = exp(-abs(odds)) / (1 + exp(-abs(odds)))
    return 1 - smaller if odds > 0 else smaller


def _odds_of(text: str, quantity: Quantity) -> float:
    value = float(text)
    if quantity != "probability":
        return value
    return log(value) - log1p(-value) if 0 < value < 1 else copysign(inf, value - 0.5)


def _shortest(value: float) -> str:
    return repr(value + 0.0).removesuffix(".0")
