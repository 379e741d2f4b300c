"""The text of a limit, such as `P(bad | approve) <= 3%`. It is parsed here and never run as code."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from itertools import accumulate
from typing import Literal, NamedTuple, TypeAlias, cast

from minrisk.basics.errors import InputError
from minrisk.basics.size_limits import MAX_FORMULA_DEPTH, MAX_FORMULA_LENGTH, check_limit
from minrisk.data.quota_periods import UNITS
from minrisk.theory.formula import Formula, formula_columns, formula_text, parse_formula

LimitKind: TypeAlias = Literal["rate", "ratio", "difference", "mean", "count", "sum"]
QUOTAS = ("count", "sum")
"""The kinds that are enforced while deciding. The others are built into the rule."""
TEST_COST = "test_cost"
"""What a `mean` is of: all that a row's tests cost."""
COMPARISON = "comparison"

_KEYWORDS = ("and", "or", "not")
_SPELLINGS = {"≤": "<=", "≦": "<=", "⩽": "<=", "=<": "<=", "≥": ">=", "≧": ">=", "⩾": ">=", "=>": ">=", "∣": "|"}
_TOKEN = re.compile(r"`(?:[^`]|``)+`|[+-]?[\w.]+(?:(?<=\d[eE])[+-]\d+)?|<=|>=|=<|=>|\S")
_NUMBER = re.compile(r"\+?(\d[\d_]*(\.\d*)?|\.\d+)([eE][+-]?\d{1,2})?", re.ASCII)
_PLAIN_NAME = re.compile(r"[+-]?[\w.]+( [\w.]+)*")
_SIGNS = ("<", "<=", ">", ">=", "=", "!", "≠")
_LARGEST_BOUND = 1e300
_FORMS = "P(EVENT | CONDITION) <= 3%, count(ACTION) <= 5 per day(COLUMN), or sum(FORMULA | ACTION) <= 1000 per COLUMN"


class Name(NamedTuple):
    """A class, an action or `error`. `role` is "class" or "action" where the text says which.

    It may also be a COMPARISON, such as `demand > order`.
    """

    text: str
    role: str | None
    place: int


class Join(NamedTuple):
    """`not`, `and` or `or`, on events."""

    word: str
    parts: tuple["Event", ...]


Event: TypeAlias = Name | Join


@dataclass(frozen=True, eq=False)
class Statement:
    """A limit as it was written. Its names are matched later, once the classes and actions are known."""

    text: str
    kind: LimitKind
    event: Event | None
    """None in a sum that names no action."""
    condition: Event | None
    amount: Formula | None
    """What a row adds to a `sum`."""
    at_most: bool
    bound: float
    per: str | None
    """The column of the groups or, for a quota, of the periods."""
    unit: str | None
    """In `per day(created)`, `per` is created and this is day. Without it, each value is a period."""

    @property
    def is_quota(self) -> bool:
        """A count or a sum, which `decide` enforces row by row. The others are rates, which the rule is set to keep."""
        return self.kind in QUOTAS

    @property
    def columns(self) -> list[str]:
        compared = [*names_in(self.event, COMPARISON), *names_in(self.condition, COMPARISON)]
        read = (name for one in (self.amount or 0.0, *map(parse_formula, compared)) for name in formula_columns(one))
        return [*([] if self.per is None else [self.per]), *read]

    @property
    def names(self) -> list[str]:
        return [*names_in(self.event), *names_in(self.condition)]


def names_in(event: Event | None, role: str | None = None) -> list[str]:
    """All of them, or those with this `role`."""
    if isinstance(event, Join):
        return [name for part in event.parts for name in names_in(part, role)]
    return [] if event is None or role not in (None, event.role) else [event.text]


def parse_limit(text: object) -> Statement:
    if not isinstance(text, str):
        raise InputError(f"A limit is text, such as 'P(bad | approve) <= 3%'; not {text!r}.")
    check_limit(len(text), MAX_FORMULA_LENGTH, "characters in a limit", "Split it into several limits.")
    return _Parser(" ".join(unicodedata.normalize("NFKC", text).split())).statement()


def mistake(text: str, place: int | None, problem: str) -> InputError:
    """`problem`, above the limit's text with a mark under its `place`."""
    if place is None:
        return InputError(f"In the limit {text!r}: {problem}")
    before, after = text[max(place - 70, 0) : place], text[place : place + 70]
    width = sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in before)
    return InputError(f"In this limit, at character {place + 1}: {problem}\n  {before}{after}\n  {' ' * width}^")


def quoted(name: object) -> str:
    """A name as a limit must spell it."""
    text = str(name)
    is_plain = _PLAIN_NAME.fullmatch(text) and not {*text.lower().split()} & {*_KEYWORDS, "per"}
    return text if is_plain else "`" + text.replace("`", "``") + "`"


class _Parser:
    def __init__(self, text: str) -> None:
        self._text = text
        self._tokens = [(_SPELLINGS.get(found[0], found[0]), found.start()) for found in _TOKEN.finditer(text)][::-1]

    def statement(self) -> Statement:
        word = self._accept("p", "ratio", "difference", "mean", "count", "sum")
        if word is None:
            raise self._mistake(f"a limit starts with P, ratio, difference, mean, count or sum. Write {_FORMS}.")
        kind, amount, condition = cast("LimitKind", "rate" if word == "p" else word), None, None
        if kind in ("ratio", "difference"):
            self._expect("p", f"P(…), as in {kind} P(approve) {'>= 80%' if kind == 'ratio' else '<= 5%'} per sex")
        self._expect("(", "'('")
        if kind == "sum":
            amount = self._formula(self._formula_length("|"))
        event = self._either(0) if kind != "sum" or self._accept("|") else None
        if kind not in QUOTAS and self._accept("|"):
            condition = self._either(0)
        self._expect(")", "')', 'and' or 'or'. A name with symbols in it goes in `backticks`")
        at_most = self._comparison(kind)
        bound = self._bound(kind)
        per, unit = self._per(kind) if self._accept("per") else (None, None)
        if self._tokens:
            raise self._mistake("the limit should end here, or go on with 'per COLUMN'. Give each limit on its own.")
        if per is None and kind in ("ratio", "difference"):
            raise self._mistake(f"a {kind} is between groups. Name their column, as in 'per sex'.")
        return Statement(self._text, kind, event, condition, amount, at_most, bound, per, unit)

    @property
    def _next(self) -> str:
        return self._tokens[-1][0] if self._tokens else ""

    @property
    def _place(self) -> int:
        return self._tokens[-1][1] if self._tokens else len(self._text)

    def _mistake(self, problem: str) -> InputError:
        return mistake(self._text, self._place, problem)

    def _accept(self, *words: str) -> str | None:
        return self._tokens.pop()[0].lower() if self._next.lower() in words else None

    def _expect(self, word: str, wanted: str) -> None:
        if not self._accept(word):
            raise self._mistake(f"expected {wanted}.")

    def _per(self, kind: LimitKind) -> tuple[str, str | None]:
        place, name = self._place, self._name("a column's name")
        if not self._accept("("):
            return name, None
        if name.lower() not in UNITS:
            problem = f"expected one of {', '.join(UNITS)}. A column's name with brackets in it goes in `backticks`."
            raise mistake(self._text, place, problem)
        if kind not in QUOTAS:
            problem = "only a count or a sum holds per period of time. A rate holds per group, as in 'per region'."
            raise mistake(self._text, place, problem)
        column = self._name(f"the column of times, as in {name}(created)")
        self._expect(")", "')'. A name with symbols in it goes in `backticks`")
        return column, name.lower()

    def _formula_length(self, *ends: str) -> int:
        """How many tokens come before one of the `ends`, or a bracket that closes more than they opened."""
        depth = 0
        for length, (word, _) in enumerate(reversed(self._tokens)):
            depth += (word == "(") - (word == ")")
            if depth < 0 or (not depth and word.lower() in ends):
                return length
        return len(self._tokens)

    def _formula(self, length: int) -> Formula:
        start = self._place
        del self._tokens[len(self._tokens) - length :]
        try:
            return parse_formula(self._text[start : self._place])
        except InputError as error:
            raise mistake(self._text, start, str(error)) from None

    def _compares(self, length: int) -> bool:
        """Whether so many tokens hold a comparison outside any brackets. `class=1` is none, nor is `sex=male`."""
        words = [word for word, _ in self._tokens[::-1][:length]]
        depths = accumulate((word == "(") - (word == ")") for word in words)
        signs = [word for word, depth in zip(words, depths, strict=True) if not depth and word in _SIGNS]
        if signs == ["="]:
            return words[0].lower() not in ("class", "action") and bool(_NUMBER.fullmatch(words[-1].lstrip("-")))
        return bool(signs) and length < len(self._tokens)

    def _either(self, depth: int) -> Event:
        return self._joined("or", lambda: self._joined("and", lambda: self._single(depth)))

    def _joined(self, word: str, part: Callable[[], Event]) -> Event:
        parts = [part()]
        while self._accept(word):
            parts.append(part())
        return parts[0] if len(parts) == 1 else Join(word, tuple(parts))

    def _single(self, depth: int) -> Event:
        if depth > MAX_FORMULA_DEPTH:
            raise self._mistake(f"it is nested more than {MAX_FORMULA_DEPTH} deep.")
        if self._accept("not"):
            return Join("not", (self._single(depth + 1),))
        if self._compares(length := self._formula_length("|", "and", "or")):
            place = self._place
            return Name(formula_text(self._formula(length)), COMPARISON, place)
        if self._accept("("):
            event = self._either(depth + 1)
            self._expect(")", "')'")
            return event
        role = None
        if len(self._tokens) > 1 and self._tokens[-2][0] == "=":
            if (role := self._accept("class", "action")) is None:
                raise self._mistake("only class= and action= may stand before a name. For a column, use 'per COLUMN'.")
            self._tokens.pop()
        place = self._place
        return Name(self._name("a class, an action or 'error'"), role, place)

    def _name(self, wanted: str) -> str:
        if len(self._next) > 2 and self._next.startswith("`"):
            return self._tokens.pop()[0][1:-1].replace("``", "`")
        start = end = self._place
        while _PLAIN_NAME.fullmatch(self._next) and self._next.lower() not in (*_KEYWORDS, "per"):
            word, place = self._tokens.pop()
            end = place + len(word)
        if start == end:
            raise self._mistake(f"expected {wanted}.")
        return self._text[start:end]

    def _comparison(self, kind: LimitKind) -> bool:
        allowed = ("<=", ">=") if kind == "rate" else (">=",) if kind == "ratio" else ("<=",)
        if (sign := self._accept(*allowed)) is None:
            raise self._mistake(f"expected {' or '.join(allowed)}.")
        return sign == "<="

    def _bound(self, kind: LimitKind) -> float:
        place, is_share = self._place, kind not in (*QUOTAS, "mean")
        if not _NUMBER.fullmatch(self._next):
            raise self._mistake(f"expected a number, such as {'3% or 0.03' if is_share else '5 or 2e6'}.")
        value = Decimal(self._tokens.pop()[0].replace("_", ""))
        if self._next == ",":
            raise self._mistake("write the number with a decimal point, and no commas.")
        if self._accept("%"):
            if not is_share:
                raise mistake(
                    self._text, place, f"a {kind} is no share. For a share of the rows, write P(ACTION) <= 5%."
                )
            value = value.scaleb(-2)
        if is_share and value > 1:
            hint = f" Did you mean {value}%?" if value <= 100 and "%" not in self._text[place:] else ""
            raise mistake(self._text, place, f"a share is at most 1, or 100%.{hint}")
        if value >= _LARGEST_BOUND:
            raise mistake(self._text, place, "the bound is too large. Lower it, or leave the limit out.")
        if kind == "count" and value != value.to_integral_value():
            raise mistake(self._text, place, "a count is a whole number.")
        return float(value)
