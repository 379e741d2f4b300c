"""The one place where a column of any container becomes numbers or categories."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from copy import copy
from threading import RLock
from types import MappingProxyType
from typing import Any, Self, TypeVar

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.basics.errors import InputError
from minrisk.basics.messages import option
from minrisk.data.containers import distinct_values, is_categorical, typed_numbers, with_zones_as_text
from minrisk.data.names import Label, listed
from minrisk.data.numerals import Notation, currencies, marks_in, missing_codes, why_no_number, without_codes
from minrisk.data.reading import Reading
from minrisk.data.rows import Categories, Rows
from minrisk.data.values import TRUTHS, are_codes, category_of, is_code, number_of, plain_value, renamed, written_value

T = TypeVar("T")

_GLANCE = 2_000


class ColumnRows(Rows):
    """Rows whose columns are arrays or series. A column is converted when it is first used, and only once."""

    other_times: Mapping[str, Sequence[str]] = MappingProxyType({})
    """If these rows are one batch: by column, times that stand for the other batches, so that all are read one way."""

    def __init__(self) -> None:
        self._converted: dict[tuple[str, str], Any] = {}
        self._converting = RLock()

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key not in ("_converted", "_converting")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        ColumnRows.__init__(self)

    @abstractmethod
    def column(self, name: str) -> Any:
        """A column as its container holds it."""

    def notation(self, name: str) -> Notation:
        """How a column writes its numbers, if it holds them as text."""
        texts = [value.strip() for value in self._distinct(name).values[:_GLANCE] if isinstance(value, str)]
        marks = marks_in(texts)
        if not marks:
            # Beside a euro sign, 2.500 is far likelier to be thousands.
            return Notation(None if any("€" in text for text in texts) else ".")
        return Notation(marks.pop() if len(marks) == 1 else None)

    def read_as(self, reading: Reading) -> Self:
        if reading == self.reading or self.reading | reading == self.reading:
            return self
        rows = copy(self)
        rows.reading = self.reading | reading
        return rows

    def is_numeric(self, name: str) -> bool:
        return not self.reading.is_text(name) and self._once("is numeric", self._is_numeric, name)

    def stored_numbers(self, name: str) -> np.ndarray:
        return self._once("numbers", self._numbers, name)

    def categories(self, name: str) -> Categories:
        return self._once("categories", self._categories, name)

    def labels(self, name: str) -> Categories:
        return self._named(name, plain_value, self.reading.missing_in(name))

    def written(self, name: str) -> Categories:
        column = self._once("written", self._written, name)
        return Categories(column.codes, (*column.values, *self.other_times.get(self.resolve(name), ())))

    def _once(self, kind: str, convert: Callable[[str], T], name: str) -> T:
        key = kind, name
        if key not in self._converted:
            with self._converting:
                if key not in self._converted:
                    self._converted[key] = convert(name)
        return self._converted[key]

    def _distinct(self, name: str, keep_zones: bool = False) -> Categories:
        try:
            if keep_zones:
                return distinct_values(with_zones_as_text(self.column(name)))
            return self._once("distinct", lambda own: distinct_values(self.column(own)), name)
        except TypeError:
            raise InputError(
                f"Column {name!r} of {self.source} holds lists or the like, not one value per row. Split it into "
                f"columns, or leave it out with {option('ignore')}."
            ) from None

    def _categories(self, name: str) -> Categories:
        return self._named(name, category_of, self.reading.all_missing_in(name))

    def _written(self, name: str) -> Categories:
        if not self.reading.missing and (numbers := typed_numbers(self.column(name))) is not None:
            return distinct_values(numbers)
        return self._named(name, written_value, self.reading.all_missing_in(name), keep_zones=True)

    def _named(
        self, name: str, name_of: Callable[[Any], Label | None], missing: frozenset[str], keep_zones: bool = False
    ) -> Categories:
        codes = missing_codes(missing)
        missing |= {str(category_of(word)) for word in self.reading.missing_in(name)}

        def unless_missing(value: Any) -> Label | None:
            label = name_of(value)
            if label is None or label in missing or (codes and is_code(label, codes)):
                return None
            return label

        return renamed(self._distinct(name, keep_zones), unless_missing)

    def _is_numeric(self, name: str) -> bool:
        column = self.column(name)
        if is_categorical(column):
            return False
        if (typed := typed_numbers(column)) is not None:
            return typed.dtype.kind != "b"
        values = [value for value in map(plain_value, self._distinct(name).values) if value is not None]
        missing, notation = self.reading.missing_in(name), self.notation(name)
        if any(isinstance(value, bool) or number_of(value, missing, notation) is None for value in values):
            return False
        if not all(isinstance(value, str) for value in values):
            return True
        return not are_codes(["NA" if (text := str(value).strip()) in missing else text for value in values])

    def _numbers(self, name: str) -> np.ndarray:
        values = typed_numbers(self.column(name))
        if values is None:
            values = self._read_numbers(name)
        return without_codes(values, self.reading.missing_in(name)) if self.reading.missing else values

    def _read_numbers(self, name: str) -> Floats:
        """Numbers from a column of text or of Python objects."""
        column = self.column(name)
        if (floats := quick_floats(column)) is not None:
            return floats
        distinct = renamed(self._distinct(name), plain_value)
        missing, notation = self.reading.missing_in(name), self.notation(name)
        numbers = [number_of(value, missing, notation) for value in distinct.values]
        if None in numbers:
            # A column of nothing but true and false counts as 1 and 0.
            truths = [TRUTHS.get(str(value).strip().lower()) for value in distinct.values]
            if any(truth is None and number == number for truth, number in zip(truths, numbers, strict=True)):
                unread = np.array([*(number is None for number in numbers), False])[distinct.codes]
                row = int(unread.argmax())
                raise self._no_number(name, row, str(distinct.values[distinct.codes[row]]))
            numbers = truths
        self._require_one_currency(name, currencies(_texts(distinct.values, missing)))
        return np.array([*numbers, None], dtype=np.float64)[distinct.codes]

    def _no_number(self, name: str, row: int, text: str, more: str = "") -> InputError:
        reason = why_no_number(text.strip(), self.notation(name))
        return InputError(
            f"In {self.place(row)}, column {self.resolve(name)!r} holds {text.strip()[:80]!r}, {reason}{more}"
        )

    def _require_one_currency(self, name: str, signs: set[str]) -> None:
        if len(signs) > 1:
            raise InputError(
                f"Column {self.resolve(name)!r} of {self.source} mixes the currencies {listed(sorted(signs))}. "
                "Convert the amounts to one."
            )


def quick_floats(values: Any) -> Floats | None:
    """An array of Python's own numbers as floats, without a look at each; None if it holds anything else."""
    if isinstance(values.dtype if hasattr(values, "dtype") else None, np.dtype) and values.dtype == object:
        array = np.asarray(values)
        if set(map(type, array.flat)) <= {float, int, bool, type(None), np.float64, np.int64}:
            with suppress(OverflowError):
                return array.astype(np.float64)
    return None


def _texts(values: Iterable[Label], missing: frozenset[str]) -> list[str]:
    return [value for value in values if isinstance(value, str) and value.strip() not in missing]
