"""The columns that say something about a row without being its features: its class, weight, group, time and more."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from minrisk.assess.logged_chances import without_false_chances
from minrisk.basics.arrays import Bools, Floats, Ints
from minrisk.basics.errors import InputError, held_warnings
from minrisk.basics.messages import option
from minrisk.data.cases import Cases
from minrisk.data.draws import draws_by_key, keys_of
from minrisk.data.frames import as_array
from minrisk.data.labels import class_index, column_of, index_among, labels_of, numbers_of, read_weights
from minrisk.data.names import Label, listed, matches, position_of, suggestion
from minrisk.data.rows import Categories, Rows
from minrisk.data.times import read_times
from minrisk.decision.earlier import ACTION, SECOND_ACTION
from minrisk.policy.policy import Policy
from minrisk.theory.loss import Loss

_PER_ROW = ("y", "sample_weight", "counts", "groups", "time", "against", "taken", "propensity")
_BANDS, _MANY_TIMES = 4, 100
_AGAINST = ", under the rule to compare against"


@dataclass(frozen=True, eq=False, kw_only=True)
class Roles:
    """Arguments that `fit` and `evaluate` share. Most hold one value per row, or name the column that does."""

    y: Any = None
    sample_weight: Any = None
    counts: Any = None
    groups: Any = None
    time: Any = None
    delay: Any = None
    against: Any = None
    taken: Any = None
    propensity: Any = None
    drivers: tuple[str, ...] = ()
    """The columns that may have driven the actions taken."""
    price: float = 0.0
    """What the policy pays to measure a row."""
    by: Any = None
    unlabelled: str = "error"
    realised_loss: Loss | Mapping[Any, Any] | None = None
    remembered: tuple[str, ...] = ()
    """The roles that the policy supplied, and not the caller."""
    before: float | None = None
    """Only the rows before this time are measured."""

    def __post_init__(self) -> None:
        if self.unlabelled not in ("error", "skip", "random"):
            raise InputError(f"unlabelled is {self.unlabelled!r}. Give 'skip', 'random' or 'error'.")
        if self.delay is not None and self.time is None:
            raise InputError(
                f"A delay needs each row's time. Give {option('time', ...)}, or leave out {option('delay')}."
            )
        if self.propensity is not None and self.taken is None and "propensity" not in self.remembered:
            raise InputError(f"A propensity is the chance of the action taken. Name that with {option('taken', ...)}.")
        if self.y is None and (self.against is not None or self.realised_loss is not None or self.skips):
            raise InputError(
                f"{option('against')}, {option('realised_loss')} and {option('unlabelled')} all need labels. Give "
                f"{option('y', ...)}."
            )

    @property
    def skips(self) -> bool:
        return self.unlabelled != "error"

    def is_against_log(self, rows: Rows) -> bool:
        """Whether today's rule comes as each row's logged action, and not as a policy or one action for all."""
        if isinstance(self.against, str):
            return bool(matches(self.against, rows.columns))
        return not isinstance(self.against, Policy | Real | None)

    @property
    def named(self) -> list[str]:
        """The columns that were given a role by name, less the `optional` ones."""
        roles = (role for role in (*_PER_ROW, "by") if role not in ("against", *self.remembered))
        return [given for role in roles if isinstance(given := getattr(self, role), str)]

    @property
    def optional(self) -> list[str]:
        """What names a column if the table has one so called. If not, `against` names the action of every row."""
        roles = (role for role in _PER_ROW if role in ("against", *self.remembered))
        rivals = [ACTION, SECOND_ACTION] if "taken" in self.remembered else []
        return [*(given for role in roles if isinstance(given := getattr(self, role), str)), *self.drivers, *rivals]

    def present_in(self, columns: Sequence[str]) -> "Roles":
        """Less the remembered roles whose columns are absent."""
        roles = self
        for role in ("groups", "time", "propensity", "taken"):
            if role in self.remembered and isinstance(name := getattr(self, role), str) and not matches(name, columns):
                roles = replace(roles, **{role: None})  # type: ignore[arg-type]
        return roles

    def optional_in(self, columns: Sequence[str]) -> list[str]:
        return [name for name in self.optional if matches(name, columns)]

    @property
    def unnamed(self) -> list[Any]:
        """The arguments that hold their values themselves."""
        given = (getattr(self, role) for role in (*_PER_ROW, "by"))
        return [
            values for values in given if values is not False and not isinstance(values, str | Real | Policy | None)
        ]

    @property
    def columns(self) -> list[str]:
        """All the columns that these arguments need."""
        of_policy = self.against.columns if isinstance(self.against, Policy) else ()
        return [*self.named, *of_policy, *(() if self.realised is None else self.realised.columns)]

    @property
    def realised(self) -> Loss | None:
        given = self.realised_loss
        return given if given is None or isinstance(given, Loss) else Loss(given)

    def by_name(self, rows: Rows) -> "Roles":
        """In `fit(criterion, table, table["class"])`, the values are a column, which must not stay a feature."""
        names: dict[str, Any] = {
            role: name for role in _PER_ROW if (name := _column_holding(getattr(self, role), rows))
        }
        roles = replace(self, **names)
        for role in ("counts", "groups", "time", "against", "taken", "propensity"):
            given = getattr(roles, role)
            if role == "against" and not roles.optional_in(rows.columns):
                continue
            if isinstance(given, str) and isinstance(roles.y, str) and rows.resolve(given) == rows.resolve(roles.y):
                raise InputError(f"The column {given!r} is the target, so it cannot be {role}= too. Name another.")
        return roles

    def labels(self, rows: Rows) -> Categories:
        """A label that is missing is an error, or else has the code −1."""
        labels = labels_of(self.y, rows, "y")
        self._require_outcomes(rows, labels.codes < 0)
        return labels

    def _require_outcomes(self, rows: Rows, is_missing: Bools) -> None:
        if not self.skips:
            problem = f"is missing. Fill it in, or leave such rows out with {option('unlabelled')}."
            rows.refuse(is_missing, self.y if isinstance(self.y, str) else "y", problem)

    def read(self, rows: Rows, loss: Loss, labels: Categories | None = None) -> tuple[Cases, Cases]:
        """The cases that have a label (all, without `y`), and those that are to be skipped for want of one."""
        taken = None if self.taken is None else _actions(self.taken, rows, "taken", loss.actions)
        logged = taken if self.against is None else self._logged(rows, loss)
        cases = Cases(
            rows,
            len(loss.classes),
            weights=read_weights(self.sample_weight, rows),
            positions=np.arange(len(rows)),
            groups=self._groups(rows),
            times=None if self.time is None else read_times(*column_of(self.time, rows, "time")),
            counts=None if self.counts is None else _counts(self.counts, rows),
            logged=logged,
            price=self.price,
            logged_price=measuring_price(self.against) if isinstance(self.against, Policy) else 0.0,
            taken=taken,
            logged_is_taken=taken is not None and (self.against is None or self._is_the_log(logged, taken)),
            propensity=None if self.propensity is None or taken is None else _chances(self.propensity, rows),
            propensity_is_logged=self.propensity is not None,
            by=None if self.by is None else labels_of(self.by, rows, "by"),
        )
        cases = without_false_chances(cases, loss.actions)
        if self.y is None:
            return cases, cases.take(slice(0, 0))
        if not loss.classes:
            return self._with_values(cases)
        labels = labels or self.labels(rows)
        known = labels.codes >= 0
        labelled = cases.where(known)
        index = class_index(labels if known.all() else labels.take(np.flatnonzero(known)), loss.classes, labelled.rows)
        return replace(labelled, labels=index), cases.take(np.flatnonzero(~known))

    def _is_the_log(self, logged: np.ndarray | None, taken: Ints) -> bool:
        return logged is not None and not isinstance(self.against, Policy) and np.array_equal(logged, taken)

    def _with_values(self, cases: Cases) -> tuple[Cases, Cases]:
        """The labels are bands of the number, which the splits and the checks for copies and keys go by."""
        if self.groups is None and cases.taken is None and cases.times is not None:
            times = cases.times.values + 0.0
            if _MANY_TIMES <= len(np.unique(times)) < 0.9 * len(times):
                # One day's weather moves every shop's demand, so a day's rows are no separate draws.
                cases = replace(cases, groups=(draws_by_key(times.view(np.intp), 0) * 2**52).astype(np.intp))
        problem = "is infinite. Give a finite number, or remove the row."
        values = numbers_of(self.y, cases.rows, "y", lambda own: ~np.isinf(own), problem)
        self._require_outcomes(cases.rows, is_missing := np.isnan(values))
        values = values[~is_missing]
        edges = np.quantile(values, np.arange(1, _BANDS) / _BANDS, method="lower") if len(values) else values
        bands, labels = np.unique(np.searchsorted(edges, values), return_inverse=True)
        known = replace(cases.where(~is_missing), class_count=len(bands), labels=labels, values=values)
        return known, cases.take(np.flatnonzero(is_missing))

    def refuse_counts_under(self, has_quotas: bool) -> None:
        if has_quotas and self.counts is not None:
            raise InputError(
                "A quota gives out its places row by row, and a line that stands for many cases has only one action. "
                "Give each case its own row, or leave out the quota."
            )

    def realised_for(self, loss: Loss) -> Loss | None:
        """The realised loss, with its actions and classes in the order of `loss`."""
        if (realised := self.realised) is None:
            return None
        for what in ("actions", "classes"):
            own, wanted = getattr(realised, what), getattr(loss, what)
            if len(own) != len(wanted) or not all(matches(name, own) for name in wanted):
                raise InputError(
                    f"The realised loss has the {what} {listed(own)}, and the policy has {listed(wanted)}. Give it "
                    "the same ones."
                )
        if loss.classes:
            return realised.reordered(loss.actions, loss.classes)
        if (realised.choice is None) != (loss.choice is None):
            raise InputError("The realised loss must choose a number if the policy does, and only then.")
        return realised.reordered(loss.actions, None).about(loss.unknowns)

    def _groups(self, rows: Rows) -> Ints | None:
        if self.groups is None or self.groups is False:
            return None
        if "groups" in self.remembered:
            return group_codes(rows.labels(self.groups))
        return keys_of(labels_of(self.groups, rows, "groups", "group"))

    def _logged(self, rows: Rows, loss: Loss) -> np.ndarray:
        """Today's action for each row, as a position among our actions, whose losses are known; or as a number."""
        theirs = self.against
        if isinstance(theirs, Policy):
            theirs.decider.refuse_tests("Comparing against another policy", "Evaluate each, and compare risks.")
            if (theirs.loss.choice is None) != (loss.choice is None):
                raise InputError(
                    "Of this policy and the one to compare against, one chooses a number and the other among named "
                    "actions, so they have no loss in common. Compare against a policy with the same actions."
                )
            with held_warnings():
                if loss.choice is None:
                    chosen = theirs.action_index(rows, id=rows.row_numbers() if theirs.decider.explore else None)
                    return index_among(Categories(chosen, theirs.actions), loss.actions, rows, "action", _AGAINST)
                theirs = theirs.decide(rows)
        is_constant = isinstance(theirs, Real) or (isinstance(theirs, str) and not matches(theirs, rows.columns))
        if loss.choice is not None:
            problem = f"is no number, and every row needs today's {loss.choice.name}. Fill it in."
            amounts = np.full(len(rows), theirs) if is_constant else theirs
            return numbers_of(amounts, rows, "against", np.isfinite, problem)
        if is_constant and isinstance(theirs, str):
            return np.full(len(rows), _constant_action(theirs, rows, loss.actions), np.intp)
        return _actions(theirs, rows, "against", loss.actions)


def measuring_price(policy: Policy) -> float:
    """That of its `Measurement`. The prices of tests are paid row by row instead."""
    return (policy.summary.test_cost or 0.0) if policy.summary.observations else 0.0


def _actions(given: Any, rows: Rows, argument: str, actions: tuple[Label, ...]) -> Ints:
    where = _AGAINST if argument == "against" else ", among the actions taken"
    return index_among(labels_of(given, rows, argument, "logged action"), actions, rows, "action", where)


def _chances(given: Any, rows: Rows) -> Floats:
    problem = "is no chance of the action that was taken. Give a number above 0 and at most 1, such as 0.5."
    return numbers_of(given, rows, "propensity", lambda own: (own > 0) & (own <= 1), problem)


def group_codes(keys: Categories) -> Ints:
    """A row with no key is a group of its own."""
    return np.where(keys.codes < 0, np.arange(len(keys.codes)), keys_of(keys))


def _constant_action(name: str, rows: Rows, actions: tuple[Label, ...]) -> int:
    if not matches(name, actions):
        raise InputError(
            f"The rule to compare against is {name!r}, which is neither an action nor a column of {rows.source}. "
            f"{suggestion(name, actions)} Or name the column of logged actions."
        )
    return position_of(name, actions, "action", "the rule to compare against")


def _counts(given: Any, rows: Rows) -> Floats:
    problem = f"is not a count. Give a whole number, 0 or more; for other weights, use {option('sample_weight')}."
    return numbers_of(given, rows, "counts", lambda own: (own >= 0) & (own <= 1e15) & (own == np.floor(own)), problem)


def _column_holding(given: Any, rows: Rows) -> str | None:
    name = getattr(given, "name", None)
    if not isinstance(name, str) or name not in rows.columns or len(as_array(given)) != len(rows):
        return None
    own, other = rows.labels(name), column_of(given, rows, name)[0].read_as(rows.reading).labels(name)
    return name if own.values == other.values and np.array_equal(own.codes, other.codes) else None
