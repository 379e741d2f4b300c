"""Reading the table's columns as numbers, as `Rows` does, with the gaps that the policy remembers."""

from math import isfinite

import numpy as np

from minrisk.data.numerals import NO_NUMBER, missing_codes
from minrisk.deploy.sql.expression import Value, call, case, idiom, is_finite, is_number, label, one_of
from minrisk.deploy.sql.steps import Steps


def number(steps: Steps, column: str) -> Value:
    """A column as a double. It is NULL at a code for a missing value, such as −999, and at text that is no number."""
    x = _stored_number(steps, column)
    for code in missing_codes(steps.reading.missing_in(column)):
        # A column in single precision holds −99.9 as another number.
        with np.errstate(over="ignore"):
            single = float(np.float32(code))
        for stored in dict.fromkeys([code, single if isfinite(single) and single else code]):
            if isfinite(stored) or steps.engine.infinity:
                x = call("nullif", x, stored)
    return x


def feature(steps: Steps, column: str) -> Value:
    """A model's numeric column, NULL at a gap. An infinite value or a word leaves the row without an action."""
    x, text = steps.name("input", number(steps, column)), trimmed(steps, as_text(steps, column))
    # Leaving out the dashes keeps the query in ASCII. A row with one gets no action.
    usual_words = sorted(word for word in NO_NUMBER if word.isascii())
    is_gap = one_of(call("lower", text), usual_words)
    if own_words := steps.reading.missing_in(column):
        is_gap |= one_of(text, sorted(own_words))
    is_word = steps.name("input", _stored_number(steps, column)).is_null() & ~is_gap
    fault = case((is_number(x) & ~is_finite(x), label(1)), (is_word, label(1)))
    steps.requirements.append(steps.name("fault", fault).is_null())
    return steps.name("feature", case((is_finite(x), x)))


def as_text(steps: Steps, column: str) -> Value:
    return idiom(steps.engine.text, Value("column", (column,)))


def trimmed(steps: Steps, text: Value) -> Value:
    return call("trim", text, idiom(steps.engine.spaces))


def _stored_number(steps: Steps, column: str) -> Value:
    return idiom(steps.engine.number, Value("column", (column,)))
