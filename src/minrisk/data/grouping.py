"""The columns that limits hold per value of, and a number for each of those values."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from minrisk.basics.arrays import Ints
from minrisk.basics.errors import InputError, warn
from minrisk.basics.record import Record
from minrisk.basics.size_limits import MAX_LIMIT_GROUPS, check_limit
from minrisk.data.names import category_text, listed, sorted_labels
from minrisk.data.rows import Rows


class Grouping(Record):
    """Groups are numbered through the columns in turn. Each column ends with one more, for values never seen."""

    values: dict[str, tuple[str, ...]]

    @classmethod
    def of(cls, rows: Rows, columns: Iterable[str]) -> "Grouping":
        values = {}
        for name in map(rows.resolve, columns):
            column = rows.categories(name)
            rows.refuse(column.codes < 0, name, "is missing, and a limit holds per value of it. Fill it in.")
            texts = {category_text(column.values[code]) for code in np.unique(column.codes)}
            remedy = "A limit per group needs a column with few values, such as a region."
            check_limit(len(texts), MAX_LIMIT_GROUPS, f"values in the column {name!r}", remedy)
            if len(texts) < 2:
                raise InputError(f"The column {name!r} has one value, so there are no groups. Leave out 'per {name}'.")
            values[name] = tuple(map(str, sorted_labels(texts)))
        return cls(values=values)

    @cached_property
    def names(self) -> list[tuple[str, str | None]]:
        """Each group's column and value."""
        return [(column, value) for column, values in self.values.items() for value in (*values, None)]

    def seen(self, column: str) -> range:
        """The numbers of a column's groups. The next number is for the values that were never seen."""
        first = self.names.index((column, self.values[column][0]))
        return range(first, first + len(self.values[column]))

    def groups(self, rows: Rows) -> Ints:
        """Each row's group in each column, n × columns."""
        groups = np.empty((len(rows), len(self.values)), np.intp)
        for position, (name, values) in enumerate(self.values.items()):
            own, numbers = rows.categories(name).positions_in(values), self.seen(name)
            groups[:, position] = np.where(own < 0, numbers.stop, numbers.start + own)
            if (own < 0).any():
                warn(
                    f"The column {name!r} is missing or has a new value in some rows; the limits were set for "
                    f"{listed(values)}. Such rows are treated as strictly as the strictest of those groups, and no "
                    "promise covers them. Fit again on rows that include them."
                )
        return groups
