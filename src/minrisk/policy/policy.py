"""A policy: what `fit` and `solve` return, and what runs in production."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.basics.errors import InputError
from minrisk.data.names import Label, label_array
from minrisk.decision import batches
from minrisk.decision.actions import action_index
from minrisk.decision.decider import Decider
from minrisk.policy import file
from minrisk.summary.record import Summary
from minrisk.theory.loss import Loss

if TYPE_CHECKING:
    from minrisk.explain.explanation import Explanation
    from minrisk.explain.geometry.quadric import Surface


@dataclass(frozen=True, eq=False, repr=False)
class Policy:
    """Evidence, a rule and its summary. Made by `fit`, `solve` and `load`; never modified.

    `X` is a table with named columns, or an array of the columns that it was fitted on, or of `columns`.
    """

    decider: Decider
    summary: Summary

    @property
    def loss(self) -> Loss:
        return self.decider.loss

    @property
    def classes(self) -> tuple[Label, ...]:
        return self.decider.classes

    @property
    def actions(self) -> tuple[Label, ...]:
        return self.decider.actions

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that it reads, the loss's included."""
        return self.decider.columns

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
        rows = batches.read_rows(self.decider, X)
        return action_index(
            self.decider,
            rows,
            id=id,
            seed=seed,
            hard_capacity=hard_capacity,
            on_missing=on_missing,
            first_row=first_row,
        )

    def posterior(self, X: Any) -> Floats:
        """P(j|x), rows × classes."""
        return batches.posteriors(self.decider, batches.read_rows(self.decider, X))

    def risks(self, X: Any) -> Floats:
        """R(i|x) = Σ_j λ_ij P(j|x) under the user's loss, rows × actions."""
        return batches.risks(self.decider, batches.read_rows(self.decider, X))

    def discriminants(self, X: Any, form: str = "rule") -> Floats:
        """g_i(x), in the form `rule`, `risk` (one per action), `posterior`, `joint` or `log-joint` (one per class)."""
        from minrisk.explain.discriminants import discriminants

        return discriminants(self.decider, batches.read_rows(self.decider, X), form)

    def explain(self, row: Any, *, id: Any = None, seed: int = 0) -> "Explanation":
        """The worked steps for one case. Print it."""
        from minrisk.explain.steps import explain

        return explain(self.decider, row, id=id, seed=seed)

    def surfaces(self) -> "tuple[Surface, ...]":
        """The decision surfaces g_i(x) = g_j(x) that have a formula, for the rule as deployed."""
        from minrisk.explain.geometry.surfaces import surfaces

        return surfaces(self.decider)

    def trace_surfaces(self, limits: Mapping[str, tuple[float, float]]) -> dict[tuple[Label, Label], Floats]:
        """Points where two actions' regions meet, within `{column: (low, high)}`: for surfaces with no formula."""
        from minrisk.explain.geometry.tracing import trace_surfaces

        return trace_surfaces(self.decider, limits)

    def with_prior(self, prior: Mapping[Any, float] | Literal["estimate"], X: Any = None) -> "Policy":
        """This policy under other priors, without refitting. `"estimate"` finds them from the unlabelled rows `X`."""
        from minrisk.policy.reprior import with_prior

        return Policy(*with_prior(self.decider, self.summary, prior, X))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the policy file: JSON, whole or not at all."""
        file.write(self.decider, self.summary, path)

    def __repr__(self) -> str:
        return f"<Policy {self.summary.criterion}: {'; '.join(self.summary.rule)}>"

    def __str__(self) -> str:
        return str(self.summary)

    def _repr_html_(self) -> str:
        return self.summary._repr_html_()

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds what the file does, so it depends on no class's place in the package."""
        return unpickle, (file.content_of(self.decider, self.summary),)

    @cached_property
    def _action_names(self) -> np.ndarray:
        return label_array(self.actions)


def load(path: str | os.PathLike[str]) -> Policy:
    """Read a policy file. It is validated, and runs no code."""
    return Policy(*file.read(path))


def unpickle(content: dict[str, Any]) -> Policy:
    """Stored pickles name this function, so it keeps its name and its module."""
    return Policy(*file.revived(content, "The pickled policy"))


def checked_policy(policy: object) -> Policy:
    if not isinstance(policy, Policy):
        raise InputError(
            f"The first argument must be a policy from fit, solve or load; not {type(policy).__name__}. "
            "A DecisionClassifier's is `.policy_`, and it reads `.policy_input(X)`."
        )
    return policy
