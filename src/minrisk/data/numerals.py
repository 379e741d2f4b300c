"""Numbers as people write them: `0,5`, `12%`, `$1,234.50`, `NA`. Each cell is read alone, so batches do not matter."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from minrisk.basics.messages import option, worded

# In any letter case. Categories have a shorter list, as `none` is a fine name for one.
NO_NUMBER = frozenset({"", "na", "n/a", "#n/a", "n.a.", "<na>", "nan", "null", "none", "\\n", "?", "-", "–", "—", "."})
CURRENCY = "[$€£¥₹₩₽₺₪₫₱₦฿元円]"
OTHER_MARK = {".": ",", ",": "."}
_SPACES = " \u00a0\u202f\u2009'’"
_FULL_WIDTH = str.maketrans("０１２３４５６７８９．，＋－％＄￡￥￦", "0123456789.,+-%$£¥₩")
_MONEY = re.compile(rf"([+−-]?){CURRENCY}\s*([^%]+)|()([^%]+?)\s*{CURRENCY}")
_NUMBER = {
    mark: re.compile(
        rf"(?P<sign>[+−-]?)(?=[{mark}]?\d)"
        rf"(?P<whole>[1-9]\d{{0,2}}(?P<gap>[{other}{_SPACES}])\d{{3}}(?:(?P=gap)\d{{3}})*|\d*)"
        rf"(?:[{mark}](?P<part>\d*))?(?:[eE](?P<power>[+-]?\d{{1,9}}))?(?P<percent>\s*%)?"
    )
    for mark, other in OTHER_MARK.items()
}


@dataclass(frozen=True)
class Notation:
    """A column's decimal mark. If it is only the usual one and not `stated`, it settles `1,234` and nothing else."""

    mark: str | None
    stated: bool = False


def readings(text: str) -> dict[str, float]:
    """The value of `text` under each decimal mark that makes it a number."""
    text = text.translate(_FULL_WIDTH)
    if money := _MONEY.fullmatch(text):
        text = "".join(money.groups(""))
    found = {}
    for mark, pattern in _NUMBER.items():
        if number := pattern.fullmatch(text):
            whole = number["whole"].replace(number["gap"] or " ", "")
            # Shifting the exponent, unlike dividing, makes 12% the same float as 0.12.
            power = int(number["power"] or 0) - (2 if number["percent"] else 0)
            found[mark] = float(f"{number['sign'].replace('−', '-')}{whole}.{number['part'] or 0}e{power}")
    return found


def marks_in(texts: Iterable[str]) -> set[str]:
    """The decimal marks that some cell leaves no doubt about."""
    found = [readings(text) for text in texts if "." in text or "," in text]
    return {mark for marks in found if len(marks) == 1 for mark in marks}


def read_number(text: str, notation: Notation) -> float | None:
    """One stripped cell: NaN if it is missing, None if it is no number or could be two."""
    if text.lower() in NO_NUMBER:
        return math.nan
    if re.fullmatch(r"[+-]?(inf|infinity|nan)", text, re.IGNORECASE | re.ASCII):
        return float(text)
    found = readings(text)
    if notation.mark and notation.stated:
        return found.get(notation.mark)
    if len(values := set(found.values())) == 1:
        return values.pop()
    if notation.mark == "." and re.match(r"[+−-]?[$£¥￥]", text):
        # Where these signs lead, the comma of $1,234 parts thousands.
        return found.get(".")
    return found.get(notation.mark) if notation.mark and notation.mark in text else None


def currencies(texts: Iterable[str]) -> set[str]:
    """The currency signs that occur."""
    return set(re.findall(CURRENCY, " ".join(texts).translate(_FULL_WIDTH)))


def why_no_number(text: str, notation: Notation) -> str:
    """Continues "… holds 'text', "."""
    found = readings(text)
    if len(found) == 2:
        choice = f"{option('decimal', 'point')} for the first, {option('decimal', 'comma')} for the second"
        remedy = worded(
            "decimal",
            python=f"Convert it to a number. For a loss file, give {choice}.",
            command_line=f"Say which: {choice}.",
        )
        return f"which could be {found['.']:.15g} or {found[',']:.15g}. {remedy}"
    if found:
        mark = "point" if notation.mark == "." else "comma"
        stated = worded("decimal", python=f"a decimal {mark}", command_line=option("decimal", mark))
        return f"which is not a number with {stated}. Correct either."
    if is_amount(text):
        return "which is not a plain number. Save the column without a currency or accounting format."
    missing = option("missing", [text[:40]])
    return f"which is not a number. Correct it, or add {missing} if it stands for a missing value."


def is_amount(text: str) -> bool:
    """Whether a cell is a number, perhaps but for an accountant's brackets or trailing minus, or a sign such as R$."""
    return bool(readings(re.sub(rf"[A-Z]{{0,2}}{CURRENCY}|[()]|-$", "", text.translate(_FULL_WIDTH)).strip()))


def missing_codes(words: Iterable[str]) -> list[float]:
    """The values of those `words` that are numbers."""
    values = (read_number(word, Notation(".")) for word in words)
    return sorted(value for value in values if value is not None and not math.isnan(value))


def without_codes(values: np.ndarray, words: Iterable[str]) -> np.ndarray:
    """NaN in place of numbers that stand for a missing value, such as −999."""
    codes = missing_codes(words)
    if not codes or values.dtype.kind == "b":
        return values
    # In single precision, the code −99.9 is another number.
    with np.errstate(over="ignore"):
        stored = np.array(codes, values.dtype if values.dtype.kind == "f" else np.float64)
    return np.where(np.isin(values, stored), np.nan, values)
