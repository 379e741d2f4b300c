"""A policy: what `fit` and `solve` return, and what runs in production."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from minrisk.basics.arrays import Bools, Floats, Ints
from minrisk.basics.errors import warn
from minrisk.basics.parallel import block_rows, map_blocks
from minrisk.data.draws import draws_by_id, draws_by_number
from minrisk.data.frames import as_array, as_rows, is_unnamed
from minrisk.data.labels import read_ids
from minrisk.data.names import Label, label_array, position_of
from minrisk.data.rows import Rows
from minrisk.decision.decider import Decider
from minrisk.decision.hard_capacity import within_capacity
from minrisk.summary.record import Summary
from minrisk.theory.bayes import conditional_risk
from minrisk.theory.loss import Loss

if TYPE_CHECKING:
    from minrisk.explain.explanation import Explanation
    from minrisk.explain.geometry.quadric import Surface


@dataclass(frozen=True, eq=False, repr=False)
class Policy:
    """Evidence, a rule and its summary. Made by `fit`, `solve` and `load`; never modified.

    `X` is a table with named columns, or an array of the columns that it was fitted on, or of `columns`.
    """

    _decider: Decider
    summary: Summary
    _array_columns: tuple[str, ...] | None = None

    @property
    def loss(self) -> Loss:
        return self._decider.loss

    @property
    def classes(self) -> tuple[Label, ...]:
        return self.loss.classes

    @property
    def actions(self) -> tuple[Label, ...]:
        return self.loss.actions

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """The columns that it reads, the loss's included."""
        read = dict.fromkeys(self._decider.evidence.columns + self.loss.columns)
        return tuple(dict.fromkeys([*(name for name in self._array_columns or () if name in read), *read]))

    def decide(
        self,
        X: Any,
        *,
        id: Any = None,
        seed: int = 0,
        hard_capacity: bool = False,
        on_missing: Label | None = None,
    ) -> np.ndarray:
        """The action for each row.

        A random rule draws by `seed` and the row's `id` (a column's name, or values), else its number. With
        `hard_capacity` a capped action goes to at most floor(share × rows) rows. `on_missing` is the action for a row
        that lacks a score or a column of the loss.
        """
        chosen = self.action_index(X, id=id, seed=seed, hard_capacity=hard_capacity, on_missing=on_missing)
        return self._action_names[chosen]

    def action_index(
        self,
        X: Any,
        *,
        id: Any = None,
        seed: int = 0,
        hard_capacity: bool = False,
        on_missing: Label | None = None,
        first_row: int = 0,
    ) -> Ints:
        """`decide`, as positions in `actions`. `first_row` counts the rows of earlier batches, for a random rule."""
        rows = self._rows(X)
        fallback = None if on_missing is None else position_of(on_missing, self.actions, "action", "on_missing")
        if self.summary.limits and (hard_capacity or fallback is not None):
            option = "A hard capacity" if hard_capacity else "An action for rows with missing values"
            warn(f"{option} changes actions after the rule, so the error limits are no longer guaranteed.")
        if isinstance(id, str):
            rows.require([id])
        if hard_capacity:
            return within_capacity(self, rows, fallback)
        ids = read_ids(id, rows) if id is not None and self._decider.rule.is_random else None
        by_id = None if ids is None else draws_by_id(ids, seed)
        chosen = np.empty(len(rows), dtype=np.intp)

        def decide(start: int, stop: int) -> None:
            block, draws = rows.block(start, stop), None
            if self._decider.rule.is_random:
                draws = draws_by_number(first_row + start, stop - start, seed) if by_id is None else by_id[start:stop]
            if fallback is None:
                chosen[start:stop] = self._decider.choose(block, draws)
                return
            chosen[start:stop] = fallback
            if len(whole := np.flatnonzero(~self._incomplete(block))):
                chosen[start + whole] = self._decider.choose(block.take(whole), None if draws is None else draws[whole])

        if len(chosen):
            map_blocks(decide, len(chosen), self._block_rows)
        return chosen

    def posterior(self, X: Any) -> Floats:
        """P(j|x), rows × classes."""
        return self._per_row(X, len(self.classes), self._posterior)

    def risks(self, X: Any) -> Floats:
        """R(i|x) = Σ_j λ_ij P(j|x) under the user's loss, rows × actions."""
        return self._per_row(
            X, len(self.actions), lambda rows: conditional_risk(self._posterior(rows), self.loss.values(rows))
        )

    def discriminants(self, X: Any, form: str = "rule") -> Floats:
        """g_i(x), in the form `rule`, `risk` (one per action), `posterior`, `joint` or `log-joint` (one per class)."""
        from minrisk.explain.discriminants import discriminants

        return discriminants(self, X, form)

    def explain(self, row: Any, *, id: Any = None, seed: int = 0) -> "Explanation":
        """The worked steps for one case. Print it."""
        from minrisk.explain.steps import explain

        return explain(self, row, id=id, seed=seed)

    def surfaces(self) -> "tuple[Surface, ...]":
        """The decision surfaces g_i(x) = g_j(x) that have a formula, for the rule as deployed."""
        from minrisk.explain.geometry.surfaces import surfaces

        return surfaces(self)

    def trace_surfaces(self, limits: Mapping[str, tuple[float, float]]) -> dict[tuple[Label, Label], Floats]:
        """Points where two actions' regions meet, within `{column: (low, high)}`: for surfaces with no formula."""
        from minrisk.explain.geometry.tracing import trace_surfaces

        return trace_surfaces(self, limits)

    def with_prior(self, prior: Mapping[Any, float] | Literal["estimate"], X: Any = None) -> "Policy":
        """This policy under other priors, without refitting. `"estimate"` finds them from the unlabelled rows `X`."""
        from minrisk.policy.reprior import with_prior

        return with_prior(self, prior, X)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the policy file: JSON, whole or not at all."""
        from minrisk.policy.file import write_policy

        write_policy(self, path)

    def __repr__(self) -> str:
        return f"<Policy {self.summary.criterion}: {'; '.join(self.summary.rule)}>"

    def __str__(self) -> str:
        return str(self.summary)

    def _repr_html_(self) -> str:
        from minrisk.summary.text.notebook import summary_html

        return summary_html(self.summary)

    def _rows(self, X: Any) -> Rows:
        names = self.columns
        if self._array_columns not in (None, names) and is_unnamed(X):
            X, whole = as_array(X), self._array_columns or ()
            names = names if X.ndim == 2 and X.shape[1] == len(names) != len(whole) else whole
        rows = as_rows(X, names)
        if not len(rows):
            rows.require(self.columns)
        return rows

    def _incomplete(self, rows: Rows) -> Bools:
        """The rows that lack a score or a column of the loss."""
        return np.logical_or.reduce(
            np.isnan(rows.matrix(self._decider.evidence.required_columns + self.loss.columns)).T
        )

    def _posterior(self, rows: Rows) -> Floats:
        return self._decider.posterior(self._decider.evidence.log_scores(rows))

    def _per_row(self, X: Any, width: int, compute: Callable[[Rows], Floats]) -> Floats:
        rows = self._rows(X)
        result = np.empty((len(rows), width))

        def fill(start: int, stop: int) -> None:
            result[start:stop] = compute(rows.block(start, stop))

        if len(rows):
            map_blocks(fill, len(rows), self._block_rows)
        return result

    @cached_property
    def _action_names(self) -> np.ndarray:
        return label_array(self.actions)

    @cached_property
    def _block_rows(self) -> int:
        classes, actions = len(self.classes), len(self.actions)
        return block_rows(len(self.columns) + (classes * actions if self.loss.columns else max(classes, actions)))


def load(path: str | os.PathLike[str]) -> Policy:
    """Read a policy file. It is validated, and runs no code."""
    from minrisk.policy.file import read_policy

    return read_policy(path)
