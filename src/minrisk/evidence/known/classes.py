"""Evidence from class distributions that are known."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, Literal

import numpy as np

from minrisk.basics.arrays import Bools, Floats
from minrisk.basics.errors import InputError
from minrisk.basics.messages import option
from minrisk.basics.record import require
from minrisk.data.frames import ArrayRows, default_names
from minrisk.data.rows import Rows
from minrisk.evidence.base import NO_OBSERVATION, ClassDensities
from minrisk.evidence.features import finite_matrix
from minrisk.evidence.known.base import AxisKind
from minrisk.evidence.known.compound import AnyDistribution, require_alike, shared_landmarks, shared_words
from minrisk.evidence.known.read import distribution_of
from minrisk.evidence.known.statistic import OfDraws, Statistic
from minrisk.evidence.known.table import FIRST_WORD, code_of, codes_in

_UNDERFLOW = -700.0


class KnownClasses(ClassDensities, OfDraws):
    """log_scores_j = log p(x|j) + log prior[j], with p(x|j) from `distributions`. `seed` drives any simulation."""

    kind: Literal["known"] = "known"
    distributions: tuple[AnyDistribution, ...]
    seed: int = 0
    statistic: Statistic | None = None
    """What x is, if it stands for several draws. Rows may hold either."""

    def model_post_init(self, _: object) -> None:
        require(len(self.distributions) == len(self.prior), "distributions must have one entry per class")
        require_alike(self.distributions, [f"distribution {j + 1}" for j in range(len(self.prior))])
        require(len(self.columns) == len(self.axes), "statistic must have the axes of the distributions")

    @property
    def axes(self) -> tuple[AxisKind, ...]:
        return self.distributions[0].axes

    @cached_property
    def columns(self) -> tuple[str, ...]:
        return default_names(len(self.axes)) if self.statistic is None else self.statistic.columns

    @cached_property
    def required_columns(self) -> tuple[str, ...]:
        if self.statistic is not None or all(one.takes_gaps for one in self.distributions):
            return ()
        return tuple(name for name, words in zip(self.columns, self.words, strict=True) if not words)

    @property
    def title(self) -> str:
        return "known distributions" if self.axes else NO_OBSERVATION

    @cached_property
    def words(self) -> list[dict[float, str]]:
        """Per column, the values that are words, by their codes."""
        return [{code_of(word): word for word in words} for words in shared_words(self.distributions)]

    @property
    def is_one_number(self) -> bool:
        return len(self.axes) == 1 and not self.words[0]

    @cached_property
    def line_landmarks(self) -> Floats | None:
        """For one continuous axis with distribution functions: every class's quantiles and edges, ascending."""
        landmarks = shared_landmarks(self.distributions) if self.axes == ("continuous",) else None
        return None if landmarks is None else landmarks[0]

    def rows_of(self, points: Floats) -> Rows:
        """Points as a table, with words in place of their codes."""
        if any(self.words):
            by_column = zip(self.words, points.T.tolist(), strict=True)
            points = np.array([[words.get(x, x) for x in column] for words, column in by_column], dtype=object).T
        return ArrayRows(points, self.columns)

    def spelt(self, point: Iterable[float]) -> str:
        """One point in words. A vector is in brackets."""
        values = ", ".join(words.get(x, f"{x:.12g}") for words, x in zip(self.words, point, strict=True))
        return values if len(self.axes) == 1 else f"({values})"

    def log_likelihood(self, rows: Rows) -> Floats:
        points = self.points(rows)
        logs = self.log_densities(points)
        if (unusable := self.unusable(points, logs)).any():
            row = int(unusable.argmax())
            fault = self.fault(rows.block(row, row + 1), dict(enumerate(self.columns)), points[row])
            raise InputError(f"In {rows.place(row)}, {fault}")
        return logs

    def log_densities(self, points: Floats) -> Floats:
        """log p(x|j) at points as the distributions take them, n × c. A row may be −∞ throughout."""
        return np.array([one.log_density(points) for one in self.distributions]).T

    def unusable(self, points: Floats, logs: Floats) -> Bools:
        """Where no class can produce the point, or a density that has underflowed might be the largest."""
        best = logs.max(axis=1)
        unusable = ~(best > -np.inf)
        if self.axes == ("continuous",) and len(far := np.flatnonzero(best < _UNDERFLOW)):
            for j, one in enumerate(self.distributions):
                unusable[far] |= (logs[far, j] == -np.inf) & one.covers(points[far, 0])
        return unusable

    def points(self, rows: Rows) -> Floats:
        """The rows as the distributions take them, with codes in place of words."""
        if self.statistic is not None and not self.statistic.is_given_in(rows):
            return self.statistic.of_draws(rows)
        points = np.empty((len(self.columns), len(rows)))
        for axis, (name, words) in enumerate(zip(self.columns, self.words, strict=True)):
            points[axis] = codes_in(rows, name) if words else finite_matrix(rows, [name])[:, 0]
            if name in self.required_columns:
                problem = "is missing, and these distributions need it."
                remedy = f"Fill it in, or decide with {option('on_missing')}."
                rows.refuse(np.isnan(points[axis]), name, f"{problem} {remedy}")
        return points.T

    def fault(self, row: Rows, names: Mapping[int, str], point: Floats) -> str:
        """Why a `point` is `unusable`. It was read from this one row, and `names` are the columns of its axes."""
        described = []
        for axis in np.flatnonzero(~np.isnan(point)).tolist():
            is_word = self.words[axis] or point[axis] >= FIRST_WORD
            value = repr(row.categories(names[axis]).per_row()[0]) if is_word else f"{point[axis]:.12g}"
            described.append(f"{names[axis]} = {value}")
        values = ", ".join(described)
        if self.axes == ("continuous",) and any(one.covers(point)[0] for one in self.distributions):
            return f"{values} lies too far in the tails for the densities to be computed. Check the value and its unit."
        return f"no class can produce {values}. Correct the value, or widen a distribution."


def class_distributions(given: Mapping[Any, Any], source: str = "", place: str = "class {!r}") -> tuple[Any, ...]:
    """Each class's distribution, checked against the others. Each was given at its `place` in the `source`."""
    distributions = tuple(distribution_of(value, place.format(str(label)) + source) for label, value in given.items())
    try:
        require_alike(distributions, [f"class {str(label)!r}" for label in given])
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"The classes{source} must share one observation, but {error}.") from None
    return distributions
