"""A policy: what `fit` and `solve` return, and what runs in production."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.basics.errors import InputError
from minrisk.basics.parallel import thread_count
from minrisk.criteria.base import Criterion
from minrisk.data.names import Label, label_array
from minrisk.decision import batches
from minrisk.decision.actions import actions_for, chances, draws_of
from minrisk.decision.decider import Decider
from minrisk.decision.earlier import earlier_for
from minrisk.policy import file
from minrisk.summary.record import Summary
from minrisk.theory.loss import Loss

if TYPE_CHECKING:
    from minrisk.explain.explanation import Explanation
    from minrisk.explain.geometry.quadric import Surface
    from minrisk.explain.reasons import Reasons


class Origin(NamedTuple):
    """The criterion and the tests that a policy was made from, and what makes it again from others."""

    criterion: Criterion
    tests: Any
    make: Callable[[Criterion, Any], "Policy"]


@dataclass(frozen=True, eq=False, repr=False)
class Policy:
    """A rule that decides, with its figures. It is made by `fit`, `solve` and `load`, and is never modified.

    Attributes
    ----------
    summary : Summary
        The rule in words, and how good it is.
    loss : Loss
        What each action costs under each class.
    classes, actions : tuple
        Their names, in the order of every array.
    tests : tuple of str
        The tests that it may order, if any.
    columns : tuple of str
        The columns that it reads, the loss's included, and the results of tests aside.
    decider : object
        All that an action depends on. What is inside it may change between releases.
    origin : object or None
        With limits or tests: what lets a report try other bounds and prices. It refers to the rows that were fitted
        on, and reaches no file or pickle.

    Examples
    --------
    >>> import minrisk as mr
    >>> loss = mr.Loss({"pass": {"ok": 0, "bad": 9}, "block": {"ok": 1, "bad": 0}})
    >>> policy = mr.fit(mr.MinRisk(loss), {"p": [0.02, 0.3]}, model=mr.Scores(proba={"bad": "p"}))
    >>> policy.summary.rule
    ('block when P(bad) > 0.1', 'pass otherwise')
    """

    decider: Decider
    summary: Summary
    origin: Origin | None = None

    def __post_init__(self) -> None:
        # A bad setting must stop a server as it starts, and not at its first large batch.
        thread_count()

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
    def tests(self) -> tuple[str, ...]:
        return self.decider.tests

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
        limits: Iterable[str] = (),
        after: Any = None,
    ) -> np.ndarray:
        """Give each row its action or, if the policy orders tests, its next step from the results that it has.

        Parameters
        ----------
        X : table, array or records
            The rows. An array holds the columns that the policy was fitted on, or just its `columns`.
        id : str or array, optional
            A key for each row, or the name of its column. A random rule draws by it, and a quota breaks ties by it.
            Without it, they go by the row's number. Exploring draws by it and by the row's values.
        seed : int
            The seed of those draws.
        hard_capacity : bool
            Give a capped action to at most floor(share × rows) of these rows, and not only to that share on average.
        on_missing : action, optional
            The action for a row that lacks a score or a column of the loss. Without it, such a row is an error.
        limits : list of str, optional
            Quotas or budgets for this call, such as `"count(review) <= 3 per day"`. Each replaces the policy's like it.
        after : table or records, optional
            Rows that are already decided, with their `action` and the quotas' columns; `[]` for none. The places and
            the budget that they took are used up. Under a quota, a single record needs it.

        Returns
        -------
        numpy.ndarray
            One action, or the name of a test to order, for each row. Numbers, where the action is one.

        Raises
        ------
        InputError
            If a column is absent, or a value cannot be used.
        InfeasibleError
            If a hard capacity or a quota leaves too few places.

        Examples
        --------
        >>> import minrisk as mr
        >>> loss = mr.Loss({"pass": {"ok": 0, "bad": 9}, "block": {"ok": 1, "bad": 0}})
        >>> policy = mr.fit(mr.MinRisk(loss), {"p": [0.02, 0.3]}, model=mr.Scores(proba={"bad": "p"}))
        >>> policy.decide({"p": [0.05, 0.2]}).tolist()
        ['pass', 'block']
        """
        chosen = self._chosen(X, limits, after, id=id, seed=seed, hard_capacity=hard_capacity, on_missing=on_missing)
        return chosen if self.loss.choice else self._action_names[chosen]

    def action_index(
        self,
        X: Any,
        *,
        id: Any = None,
        seed: int = 0,
        hard_capacity: bool = False,
        on_missing: Label | None = None,
        first_row: int = 0,
        limits: Iterable[str] = (),
        after: Any = None,
    ) -> Ints:
        """Give each row its action, as a position in `actions`; a test to order is one in `actions + tests`.

        Parameters
        ----------
        X : table, array or records
            The rows. An array holds the columns that the policy was fitted on, or just its `columns`.
        id : str or array, optional
            A key for each row, or the name of its column. A random rule draws by it, and a quota breaks ties by it.
            Without it, they go by the row's number. Exploring draws by it and by the row's values.
        seed : int
            The seed of those draws.
        hard_capacity : bool
            Give a capped action to at most floor(share × rows) of these rows, and not only to that share on average.
        on_missing : action, optional
            The action for a row that lacks a score or a column of the loss. Without it, such a row is an error.
        first_row : int
            How many rows came in earlier batches, so that a random rule draws as it would on the whole.
        limits : list of str, optional
            Quotas or budgets for this call, such as `"count(review) <= 3 per day"`. Each replaces the policy's like it.
        after : table or records, optional
            Rows that are already decided, with their `action` and the quotas' columns; `[]` for none. The places and
            the budget that they took are used up. Under a quota, a single record needs it.

        Returns
        -------
        numpy.ndarray
            One position for each row.

        Raises
        ------
        InputError
            If a column is absent, or a value cannot be used.
        InfeasibleError
            If a hard capacity or a quota leaves too few places.

        Examples
        --------
        >>> import minrisk as mr
        >>> loss = mr.Loss({"pass": {"ok": 0, "bad": 9}, "block": {"ok": 1, "bad": 0}})
        >>> policy = mr.fit(mr.MinRisk(loss), {"p": [0.02, 0.3]}, model=mr.Scores(proba={"bad": "p"}))
        >>> policy.action_index({"p": [0.05, 0.2]}).tolist()
        [0, 1]
        """
        self.decider.refuse_amounts()
        return self._chosen(
            X, limits, after, id=id, seed=seed, hard_capacity=hard_capacity, on_missing=on_missing, first_row=first_row
        )

    def _chosen(self, X: Any, limits: Iterable[str] = (), after: Any = None, **how: Any) -> np.ndarray:
        decider = self.decider.with_quotas(limits)
        rows = batches.read_rows(decider, X)
        return actions_for(decider, rows, earlier=earlier_for(decider, X, rows, after), **how)

    def chances(self, X: Any, *, on_missing: Label | None = None) -> Floats:
        """Give the chance that `decide` gives each row each action. Log that of the action given as its propensity.

        Parameters
        ----------
        X : table, array or records
            The rows, as for `decide`.
        on_missing : action, optional
            As in `decide`. An incomplete row gets it for sure.

        Returns
        -------
        numpy.ndarray
            Rows × `actions`, and then any `tests`. They are all 0 or 1 unless the policy explores or is random.

        Raises
        ------
        InputError
            If the rows cannot be decided, the action is a number, or the policy has a quota.

        Examples
        --------
        >>> import minrisk as mr
        >>> loss = mr.Loss({"pass": {"ok": 0, "bad": 9}, "block": {"ok": 1, "bad": 0}})
        >>> policy = mr.fit(mr.MinRisk(loss), {"p": [0.02, 0.3]}, model=mr.Scores(proba={"bad": "p"}), explore=0.05)
        >>> policy.chances({"p": [0.05, 0.2]}).tolist()
        [[0.95, 0.05], [0.05, 0.95]]
        """
        return chances(self.decider, batches.read_rows(self.decider, X), on_missing)

    def run(
        self,
        X: Any,
        functions: Mapping[str, Callable[[Any], Any]],
        *,
        id: Any = None,
        seed: int = 0,
        on_missing: Label | None = None,
        limits: Iterable[str] = (),
        after: Any = None,
        return_results: bool = False,
    ) -> Any:
        """Order the tests that each row needs, round by round, and give each row its action.

        Parameters
        ----------
        X : table, array or records
            The rows, with any results that they already have.
        functions : dict
            `{test: function}`. In each round a function is called at most once, with just the rows of `X` that need
            it. It returns one result for each, in their order; None or NaN where the test gave nothing.
        id, seed, on_missing, limits, after : optional
            As in `decide`.
        return_results : bool
            Also return `X` with the results filled in.

        Returns
        -------
        numpy.ndarray or tuple
            One action for each row; or those and the table.

        Raises
        ------
        InputError
            Before any call, if a test has no function or a row cannot be used.
        RunError
            If a function fails, or returns what cannot be used. Its `results` can be passed to `run` to carry on.

        Examples
        --------
        >>> import minrisk as mr
        >>> scan = mr.Test(0.1, classes={"well": {"clear": 0.9, "shadow": 0.1}, "ill": {"clear": 0.2, "shadow": 0.8}})
        >>> policy = mr.solve(mr.MinError(), ["well", "ill"], tests={"scan": scan})
        >>> policy.run({"patient": [1, 2]}, {"scan": lambda rows: ["shadow", "clear"]}).tolist()
        ['ill', 'well']
        """
        from minrisk.policy.run import Run

        run = Run(self.decider.with_quotas(limits), X, functions, after)
        actions = label_array(self.actions)[run.actions(id, seed, on_missing)]
        return (actions, run.results()) if return_results else actions

    def posterior(self, X: Any) -> Floats:
        """Give P(j|x), the probability of each class for each row, calibrated and under the policy's prior.

        Parameters
        ----------
        X : table, array or records
            The rows. An array holds the columns that the policy was fitted on, or just its `columns`.

        Returns
        -------
        numpy.ndarray
            Rows × `classes`; or rows × `actions` × `classes`, where the action changes the class.

        Raises
        ------
        InputError
            If a column is absent, or a value cannot be used.

        Examples
        --------
        >>> import minrisk as mr
        >>> from scipy.stats import norm
        >>> policy = mr.solve(mr.MinError(), {"noise": norm(0, 1), "signal": norm(2, 1)})
        >>> policy.posterior([1.0, 2.0]).round(2).tolist()
        [[0.5, 0.5], [0.12, 0.88]]
        """
        return batches.posteriors(self.decider, batches.read_rows(self.decider, X))

    def risks(self, X: Any) -> Floats:
        """Give R(i|x) = Σ_j λ_ij P(j|x), the expected loss of each action for each row.

        Parameters
        ----------
        X : table, array or records
            The rows. An array holds the columns that the policy was fitted on, or just its `columns`.

        Returns
        -------
        numpy.ndarray
            Rows × `actions`, under your own loss, before any limit adjusts it.

        Raises
        ------
        InputError
            If a column is absent, or a value cannot be used.

        Examples
        --------
        >>> import minrisk as mr
        >>> loss = mr.Loss({"pass": {"ok": 0, "bad": 9}, "block": {"ok": 1, "bad": 0}})
        >>> policy = mr.fit(mr.MinRisk(loss), {"p": [0.02, 0.3]}, model=mr.Scores(proba={"bad": "p"}))
        >>> policy.risks({"p": [0.2]}).round(2).tolist()
        [[1.8, 0.8]]
        """
        return batches.risks(self.decider, batches.read_rows(self.decider, X))

    def discriminants(self, X: Any, form: str = "rule") -> Floats:
        """Give the discriminant functions g_i(x), of which the rule takes the largest.

        Parameters
        ----------
        X : table, array or records
            The rows. An array holds the columns that the policy was fitted on, or just its `columns`.
        form : str
            `rule` or `risk`, with one for each action; `posterior`, `joint` or `log-joint`, with one for each class.

        Returns
        -------
        numpy.ndarray
            Rows × actions, or rows × classes.

        Raises
        ------
        InputError
            If the form is unknown, or needs densities that the policy lacks.

        Examples
        --------
        >>> import minrisk as mr
        >>> loss = mr.Loss({"pass": {"ok": 0, "bad": 9}, "block": {"ok": 1, "bad": 0}})
        >>> policy = mr.fit(mr.MinRisk(loss), {"p": [0.02, 0.3]}, model=mr.Scores(proba={"bad": "p"}))
        >>> policy.discriminants({"p": [0.2]}, "risk").round(2).tolist()
        [[-1.8, -0.8]]
        """
        from minrisk.explain.discriminants import discriminants

        return discriminants(self.decider, batches.read_rows(self.decider, X), form)

    def explain(self, row: Any, *, id: Any = None, seed: int = 0) -> "Explanation":
        """Work through one decision, step by step.

        Parameters
        ----------
        row : record or table
            One row.
        id : str, number or list, optional
            For a random rule: the name of the key's column, or the key itself.
        seed : int
            The seed of a random rule's draw.

        Returns
        -------
        Explanation
            Print it, or read its fields.

        Raises
        ------
        InputError
            If there is not exactly one row, or it cannot be decided.

        Examples
        --------
        >>> import minrisk as mr
        >>> loss = mr.Loss({"pass": {"ok": 0, "bad": 9}, "block": {"ok": 1, "bad": 0}})
        >>> policy = mr.fit(mr.MinRisk(loss), {"p": [0.02, 0.3]}, model=mr.Scores(proba={"bad": "p"}))
        >>> steps = policy.explain({"p": 0.2})
        >>> steps.action, round(steps.margin, 2)
        ('block', 1.0)
        """
        from minrisk.explain.steps import explain

        return explain(self.decider, self.summary, row, id, seed)

    def reasons(self, X: Any, n: int = 3, **how: Any) -> "Reasons":
        """Give the features that pushed each row to its action rather than the next best.

        Parameters
        ----------
        X : table, array or records
            The rows, as for `decide`.
        n : int
            How many reasons to list for each row.
        **how
            The options of `decide`, such as `id`, `hard_capacity`, `on_missing` and `after`.

        Returns
        -------
        Reasons
            Print it, or index it by row. Each reason has a `feature`, a `value` and a `size` in units of the loss.

        Raises
        ------
        InputError
            If the rows cannot be decided, `n` is below 1, or the policy holds boosted trees from a format 1 file.

        Examples
        --------
        >>> import minrisk as mr
        >>> from scipy.stats import norm
        >>> policy = mr.solve(mr.MinError(), {"noise": [norm(0), norm(0)], "signal": [norm(1), norm(1)]})
        >>> [str(reason) for reason in policy.reasons([[0.0, 3.0]])[0]]
        ['x2 = 3 (+0.952)', 'x1 = 0 (-0.19)']
        """
        from minrisk.explain.reasons import reasons

        rows = batches.read_rows(self.decider, X)
        taken = self._chosen(X, **how)
        draws = draws_of(self.decider, rows, how.get("id"), how.get("seed", 0))
        return reasons(self.decider, self.summary, rows, n, taken, draws)

    def surfaces(self) -> "tuple[Surface, ...]":
        """Give the decision surfaces g_i(x) = g_j(x) as formulas.

        Returns
        -------
        tuple of Surface
            Empty where there is no formula; `trace_surfaces` then finds them numerically.

        Examples
        --------
        >>> import minrisk as mr
        >>> from scipy.stats import norm
        >>> policy = mr.solve(mr.MinError(), {"noise": norm(0, 1), "signal": norm(2, 1)})
        >>> [surface.kind for surface in policy.surfaces()]
        ['hyperplane']
        """
        from minrisk.explain.geometry.surfaces import surfaces

        return surfaces(self.decider)

    def trace_surfaces(self, limits: Mapping[str, tuple[float, float]]) -> dict[tuple[Label, Label], Floats]:
        """Find points at which two actions' regions meet.

        Parameters
        ----------
        limits : dict
            `{column: (low, high)}`: where to look, for each column that the policy reads.

        Returns
        -------
        dict
            `{(action, action): points}`, each point in the order of `columns`.

        Raises
        ------
        InputError
            If the policy reads more than three columns, or a column has no limits.

        Examples
        --------
        >>> import minrisk as mr
        >>> from scipy.stats import norm
        >>> policy = mr.solve(mr.MinError(), {"noise": norm(0, 1), "signal": norm(2, 1)})
        >>> policy.trace_surfaces({"x": (-3, 4)})["noise", "signal"].round(6).tolist()
        [[1.0]]
        """
        from minrisk.explain.geometry.tracing import trace_surfaces

        return trace_surfaces(self.decider, limits)

    def with_prior(self, prior: Mapping[Any, float] | Literal["estimate"], X: Any = None) -> "Policy":
        """Give this policy under other class shares, without refitting.

        Parameters
        ----------
        prior : dict or "estimate"
            `{class: probability}`, of which one may be left out. `"estimate"` finds the shares from `X`.
        X : table or array, optional
            Unlabelled rows, for `"estimate"`, and for pricing a fitted policy's capacity under the new prior.

        Returns
        -------
        Policy
            A new policy. Under minimax and Neyman-Pearson it has the same actions, and new posteriors and figures.

        Raises
        ------
        InputError
            If the prior is no distribution over the classes, the prior of the scores is unknown, or a capacity
            cannot be kept under the new prior.

        Examples
        --------
        >>> import minrisk as mr
        >>> from scipy.stats import norm
        >>> policy = mr.solve(mr.MinError(), {"noise": norm(0, 1), "signal": norm(2, 1)})
        >>> [round(x, 3) for x in policy.with_prior({"signal": 0.1}).summary.boundaries]
        [2.099]
        """
        from minrisk.policy.reprior import with_prior

        self.decider.refuse_forecasts("A new prior", "Fit again on rows like those to come.")
        return Policy(*with_prior(self.decider, self.summary, prior, X))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the policy file. It is JSON, and is written whole or not at all.

        Parameters
        ----------
        path : str or path
            Where to write.

        Raises
        ------
        InputError
            If the file cannot be written, or the policy holds a distribution that is your own Python object.

        Examples
        --------
        >>> import minrisk as mr
        >>> loss = mr.Loss({"pass": {"ok": 0, "bad": 9}, "block": {"ok": 1, "bad": 0}})
        >>> policy = mr.fit(mr.MinRisk(loss), {"p": [0.02, 0.3]}, model=mr.Scores(proba={"bad": "p"}))
        >>> policy.save("policy.json")
        """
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
        return label_array(self.decider.steps)


def load(path: str | os.PathLike[str]) -> Policy:
    """Read a policy file of this release or an earlier one. It is validated, and runs no code.

    Parameters
    ----------
    path : str or path
        The file.

    Returns
    -------
    Policy

    Raises
    ------
    InputError
        If the file is absent, damaged, or of a newer release.

    Examples
    --------
    >>> import minrisk as mr
    >>> loss = mr.Loss({"pass": {"ok": 0, "bad": 9}, "block": {"ok": 1, "bad": 0}})
    >>> policy = mr.fit(mr.MinRisk(loss), {"p": [0.02, 0.3]}, model=mr.Scores(proba={"bad": "p"}))
    >>> policy.save("policy.json")
    >>> mr.load("policy.json").actions
    ('pass', 'block')
    """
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
