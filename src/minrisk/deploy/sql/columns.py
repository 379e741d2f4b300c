"""Reading the table's columns as `Rows` does: numbers, features with gaps, and categories by their text."""

import re
from collections.abc import Sequence

from minrisk.data.names import category_positions
from minrisk.deploy.sql.expression import Value, call, case, idiom, is_finite, is_number, label
from minrisk.deploy.sql.steps import Steps

GAP = 0
"""The code of an empty category. Those that are listed count from 1, and the others are NULL."""


def number(steps: Steps, column: str) -> Value:
    """A column as a double; NULL for text that is no number, where the engine can tell."""
    return idiom(steps.engine.number, Value("column", (column,)))


def feature(steps: Steps, column: str) -> Value:
    """A model's numeric column, NULL at a gap. An infinite value or a word leaves the row without an action."""
    x = steps.name("input", number(steps, column))
    faults = [(is_number(x) & ~is_finite(x), label(1)), (x.is_null() & (_text(steps, column) > label("")), label(1))]
    steps.requirements.append(steps.name("fault", case(*faults)).is_null())
    return steps.name("feature", case((is_finite(x), x)))


def category(steps: Steps, column: str, categories: Sequence[str]) -> Value:
    """The category's code, matched as `category_text` spells it."""
    text = steps.name("text", _text(steps, column))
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


def _text(steps: Steps, column: str) -> Value:
    return call("trim", call("text", Value("column", (column,))), idiom(steps.engine.spaces))
