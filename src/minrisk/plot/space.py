"""A policy's features: where each class lies, and what the rule does at any point."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from minrisk.assess.curve_inputs import require_fixed_classes
from minrisk.basics.arrays import Floats, Ints
from minrisk.basics.errors import InputError
from minrisk.data.draws import some_of
from minrisk.data.frames import as_rows
from minrisk.data.labels import class_index, read_labels
from minrisk.data.rows import Rows
from minrisk.decision.batches import read_rows
from minrisk.evidence.known.classes import KnownClasses
from minrisk.evidence.known.table import codes_in
from minrisk.exact.populations.weighted import weighted_rows
from minrisk.explain.geometry.tracing import actions_at, actions_of_part
from minrisk.policy.policy import Policy, checked_policy

_MOST_ROWS = 40_000


@dataclass(frozen=True, eq=False)
class FeatureSpace:
    """`rows` are a sample of the user's rows, or of the known distributions."""

    policy: Policy
    rows: Rows
    labels: Ints | None

    @classmethod
    def of(cls, policy: Policy, X: Any, y: Any) -> "FeatureSpace":
        evidence = checked_policy(policy).decider.evidence
        policy.decider.refuse_tests("This plot", "Use plot.tree or plot.boundaries.")
        require_fixed_classes(policy.summary, "This plot")
        if not evidence.columns:
            raise InputError("This policy reads no feature, so there is nothing to plot it against.")
        if isinstance(evidence, KnownClasses):
            points, labels, weights = weighted_rows(evidence)
            even = np.searchsorted(np.cumsum(weights), (np.arange(_MOST_ROWS) + 0.5) / _MOST_ROWS * weights.sum())
            return cls(policy, points.take(even), labels[even])
        policy = replace(policy, decider=policy.decider.without_quotas)
        if X is None or not len(rows := read_rows(policy.decider, X)):
            raise InputError("This plot needs rows, to know where the features lie. Pass X, and y to show the classes.")
        kept = some_of(len(rows), _MOST_ROWS)
        classes = None if y is None else class_index(read_labels(y, rows), policy.classes, rows)[kept]
        return cls(policy, rows.take(kept), classes)

    @property
    def known(self) -> KnownClasses | None:
        evidence = self.policy.decider.evidence
        return evidence if isinstance(evidence, KnownClasses) else None

    @cached_property
    def numeric(self) -> list[str]:
        """The features that can be an axis."""
        names = self.policy.decider.evidence.columns
        if self.known is not None:
            return [name for name, axis in zip(names, self.known.axes, strict=True) if axis == "continuous"]
        numbers = {name: self.rows.numbers(name) for name in names if self.rows.is_numeric(name)}
        return [name for name, values in numbers.items() if len(np.unique(values[np.isfinite(values)])) > 2]

    def values(self, name: str) -> Floats:
        """A column as numbers. A known distribution's words go by their codes."""
        if self.known is None or not self.known.words[self.known.columns.index(name)]:
            return self.rows.numbers(name)
        return codes_in(self.rows, name)

    def extent(self, name: str) -> tuple[float, float]:
        """Where nearly all of each class lies, less any heavy tail, and a margin."""
        values = self.rows.numbers(name)
        labels = np.zeros(len(values), dtype=np.intp) if self.labels is None else self.labels
        ends = []
        for label in np.unique(labels[np.isfinite(values)]):
            own = values[(labels == label) & np.isfinite(values)]
            least, low, high, most = np.quantile(own, [0.001, 0.1, 0.9, 0.999])
            reach = 1.5 * (high - low) or np.inf
            ends += [max(least, low - reach), min(most, high + reach)]
        margin = 0.05 * np.ptp(ends) or 1.0
        return float(min(ends) - margin), float(max(ends) + margin)

    def at(self, axes: dict[str, Floats]) -> tuple[Floats | None, Ints]:
        """log p(x|j), if the model has densities, and the action; with every other column at its typical value.

        A random rule is drawn by its likeliest part. The action is −1 where no class can be.
        """
        decider, count = self.policy.decider, len(next(iter(axes.values())))
        columns = {name: np.full(count, self._typical(name)) for name in self.policy.columns if name not in axes} | axes
        if self.known is not None:
            points = np.column_stack([columns[name] for name in self.policy.columns])
            return self.known.log_densities(points), actions_at(decider, points)
        rows = as_rows(columns)
        logs = decider.evidence.log_likelihood(rows) if decider.evidence.has_densities else None
        return logs, actions_of_part(decider, rows).astype(np.intp)

    def _typical(self, name: str) -> Any:
        """The median, or the commonest category."""
        if self.known is not None or self.rows.is_numeric(name):
            values = self.values(name)
            values = np.sort(values[np.isfinite(values)])
            return values[len(values) // 2] if len(values) else np.nan
        column = self.rows.categories(name)
        counts = np.bincount(column.codes[column.codes >= 0])
        return column.values[counts.argmax()] if len(counts) else None
