"""Flags of the form NAME=VALUE."""

import unicodedata
from collections.abc import Iterable
from decimal import Decimal, InvalidOperation

from minrisk.basics.errors import InputError


def pairs(texts: Iterable[str], flag: str, form: str) -> dict[str, str]:
    """The last = parts name from value, since a class may be called `<=50K`."""
    found: dict[str, str] = {}
    for text in texts:
        name, _, value = (part.strip() for part in text.rpartition("=" if "=" in text else "＝"))
        if not any(map(str.isalpha, value)):
            # A Chinese or Japanese keyboard gives ５％ and ：.
            value = unicodedata.normalize("NFKC", value)
        if not name or not value:
            raise InputError(f"{flag} is {text!r}. Write it as {form}, and repeat the flag for more.")
        if name in found:
            raise InputError(f"{flag} names {name!r} twice. Keep one.")
        found[name] = value
    return found


def number(text: str, flag: str) -> float:
    """`5%` is exactly 0.05."""
    plain = text.strip().translate(str.maketrans("％．－＋", "%.-+"))
    try:
        value = Decimal(plain.removesuffix("%"))
        return float(value / 100 if "%" in plain else value)
    except (InvalidOperation, ValueError):
        raise InputError(f"In {flag}, {text!r} is not a number. Write it as 0.05 or 5%.") from None


def shares(texts: list[str] | None, flag: str, form: str = "CLASS=P") -> dict[str, float] | None:
    return {name: number(value, flag) for name, value in pairs(texts, flag, form).items()} if texts else None
