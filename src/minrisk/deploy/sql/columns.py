"""Reading the table's columns as `Rows` does: numbers, features with gaps, and categories by their text."""

import re
from collections.abc import Sequence

from minrisk.data.names import category_positions
from minrisk.deploy.sql.expression import Value, call, case, is_finite, is_number, label
from minrisk.deploy.sql.steps import Steps

_SPACES = label(" \t\n\r\N{NO-BREAK SPACE}\N{IDEOGRAPHIC SPACE}")
GAP = 0
"""The code of an empty category. Those that are listed count from 1, and the others are NULL."""


def number(steps: Steps, column: str) -> Value:
    """A column as a double; NULL for text that is no number, where the engine can tell."""
    source = Value("column", (column,))
    if steps.engine.dialect != "sqlite":
        return call("try double" if steps.engine.try_cast else "double", source)
    # SQLite casts any text to a number, '' and 'abc' to 0. Only true numbers compare equal to their cast.
    cast = call("double", source)
    return case((cast.equals(source) | call("typeof", source).equals(label("integer")), cast))


def feature(steps: Steps, column: str) -> Value:
    """A model's numeric column, NULL at a gap. An infinite value or a word leaves the row without an action."""
    x = number(steps, column)
    faults = [(is_number(x) & ~is_finite(x), label(1))]
    if steps.engine.try_cast or steps.engine.dialect == "sqlite":
        faults.append((x.is_null() & (_text(column) > label("")), label(1)))
    steps.requirements.append(steps.name("fault", case(*faults)).is_null())
    return steps.name("feature", case((is_finite(x), x)))


def category(steps: Steps, column: str, categories: Sequence[str]) -> Value:
    """The category's code, matched as `category_text` spells it."""
    text = steps.name("text", _text(column))
    branches = [(call("coalesce", text, label("")).equals(label("")), label(GAP))]
    for name, position in category_positions(categories).items():
        found = text.equals(label(name))
        if name in ("true", "false"):
            found = call("lower", text).equals(label(name))
        elif re.fullmatch(r"[+-]?\d+", name):
            found |= call("rtrim", text, label("0")).equals(label(f"{name}."))
        branches.append((found, label(position + 1)))
    return steps.name("category", case(*branches))


def looked_up(code: Value, values: Sequence[float], gap: float = 0.0) -> Value:
    """The value of a listed category, `gap` for an empty one, and 0 for any other."""
    listed = enumerate([gap, *values], GAP)
    return case(*((code.equals(label(i)), value) for i, value in listed if value), otherwise=0.0)


def _text(column: str) -> Value:
    return call("trim", call("text", Value("column", (column,))), _SPACES)
