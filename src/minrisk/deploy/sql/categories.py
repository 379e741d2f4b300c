"""Which of a model's categories a row holds: `Matcher.position` in SQL."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from minrisk.data.matching import Matcher, matcher
from minrisk.data.numerals import missing_codes
from minrisk.data.values import category_of
from minrisk.deploy.sql.columns import as_text, feature, trimmed
from minrisk.deploy.sql.expression import Value, call, case, idiom, label, one_of
from minrisk.deploy.sql.steps import Steps
from minrisk.evidence.models.trees.tree import Feature

GAP = 0
"""The code of a missing value. The model's categories count from 1, and any other value is NULL or the pool."""
_LARGEST_EXACT = 2**53
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_DURATION = re.compile(r"-?\d+ days \+?\d\d:")


def category(steps: Steps, column: str, categories: Sequence[str], pooled: bool = False) -> Value:
    """The code of the row's category."""
    known = matcher(tuple(categories))
    lowered = _by_lower_case(known)
    text = trimmed(steps, as_text(steps, column))
    if any(map(_DATE.match, lowered)):
        text = call("coalesce", idiom(steps.engine.utc, Value("column", (column,))), text)
    if any(map(_DURATION.match, categories)):
        steps.notes.append(f"Column {column!r} holds durations. SQL finds them only as text such as '2 days 03:00:00'.")
    text = steps.name("text", text)
    lower = steps.name("lower", call("lower", text))
    # A code such as 1E5 is no number.
    is_code = call("trim", lower, label("0123456789")).equals(label("e"))
    value = steps.name("value", case((~is_code, idiom(steps.engine.number, text))))

    # Each table leaves out what a later one finds just as well, so that most categories take one branch.
    numbers = {float(key): at for key, at in known.numbers.items() if abs(key) < _LARGEST_EXACT}
    long_numbers = {str(key): at for key, at in known.numbers.items() if key >= _LARGEST_EXACT}
    exact = {key: at for key, at in known.exact.items() if not key.isascii() or lowered.get(key.lower()) != at}
    lowered = {key: at for key, at in lowered.items() if not (_is_whole(key) and numbers.get(int(key)) == at)}
    # 7.00 is 7, even where 07 is another category or 1 means yes.
    with_point = {f"{key}.": at for key, at in (lowered | exact).items() if _is_whole(key)}
    branches = [(is_missing(steps, column, call("coalesce", text, label("")), value), label(GAP))]
    branches += _branches(steps, text, exact)
    branches += _branches(steps, call("rtrim", text, label("0")), with_point)
    branches += _branches(steps, lower, lowered)
    branches += _branches(steps, value, numbers)
    branches += _branches(steps, call("ltrim", text, label("+0")), long_numbers)
    return steps.name("category", case(*branches, otherwise=label(len(categories) + 1)) if pooled else case(*branches))


def is_missing(steps: Steps, column: str, text: Value, value: Value) -> Value:
    """Whether a category or a time is missing, from its trimmed `text` and the number that this spells."""
    own_words = steps.reading.missing_in(column)
    words = {"", *steps.reading.all_missing_in(column), *(str(category_of(word) or "") for word in own_words)}
    is_word, codes = one_of(text, sorted(words)), missing_codes(own_words)
    return is_word | (~value.is_null() & one_of(value, codes)) if codes else is_word


def looked_up(code: Value, values: Sequence[float], gap: float = 0.0) -> Value:
    """The value of one of the model's categories, `gap` for a missing one, and 0 for any other."""
    listed = enumerate([gap, *values], GAP)
    return case(*((code.equals(label(i)), value) for i, value in listed if value), otherwise=0.0)


def _by_lower_case(known: Matcher) -> dict[str, int]:
    """The positions, by what LOWER makes of a value."""
    lowered = dict(known.lowered)
    for text, position in known.exact.items():
        if text in ("true", "false"):
            lowered[text] = position
        elif re.fullmatch(r"\d{17,18}|1\d{18}", text):
            # Format 1 stored some times as nanoseconds.
            forms = matcher((str(np.datetime64(int(text), "ns")),)).lowered
            lowered |= {form: position for form in forms if form not in known.lowered}
    # SQLite's LOWER changes only A to Z, and so does PostgreSQL's in the C locale.
    for key, position in known.lowered.items():
        for spelling in (key.upper(), key.title(), key.capitalize()):
            if spelling.lower() == key:
                lowered[spelling.encode().lower().decode()] = position
    return lowered


def _is_whole(text: str) -> bool:
    return bool(re.fullmatch(r"[+-]?[0-9]{1,100}", text))


def _branches(steps: Steps, value: Value, positions: Mapping[Any, int]) -> Iterator[tuple[Value, Value]]:
    keys: dict[tuple[Value, int], list[Any]] = {}
    for key, position in positions.items():
        if steps.engine.utf8_hex and isinstance(key, str) and not key.isascii():
            in_hex = steps.name("hex", idiom(steps.engine.utf8_hex, value))
            keys.setdefault((in_hex, position), []).append(key.encode().hex())
        else:
            keys.setdefault((value, position), []).append(key)
    for (compared, position), own in keys.items():
        yield one_of(compared, sorted(own)), label(position + 1)


def model_input(steps: Steps, one: Feature) -> Value:
    """A tree's input: a number, or the code of a category."""
    if one.categories is None:
        return feature(steps, one.column)
    return category(steps, one.column, one.categories, one.pooled)
