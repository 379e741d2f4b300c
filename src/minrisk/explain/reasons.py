"""The features that pushed each row to its action rather than the next best."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.basics.errors import InputError
from minrisk.basics.messages import option
from minrisk.data.names import Label, matches
from minrisk.data.rows import Rows
from minrisk.decision.decider import Decider
from minrisk.explain.margins import CAUSES, SETTLED, features_of, margins, origin_of
from minrisk.summary.figures import stored_outcome
from minrisk.summary.record import Summary
from minrisk.summary.text.layout import printable
from minrisk.theory.loss_values import LossValues

_MOST_ROWS_SHOWN = 10
# Output keeps the shape that was asked for even where there are fewer features, up to this many reasons.
_MOST_PADDING = 100


@dataclass(frozen=True)
class Reason:
    """A feature, its value (None if missing), and how much it adds to the margin."""

    feature: str
    value: Label | None
    size: float

    def __str__(self) -> str:
        return f"{observation(self.feature, self.value)} ({self.size:+.3g})"


@dataclass(frozen=True, eq=False, repr=False)
class Reasons:
    """Why each row took its action, as `Policy.reasons` returns it. Print it, index it by row, or read its arrays.

    `reasons[i]` lists row i's reasons, each with a `feature`, its `value` and a signed `size`. Those for the action
    come first, then those against it, the strongest first. For each row, `start + contributions.sum() == margin`.

    Attributes
    ----------
    action, runner_up : numpy.ndarray
        Each row's action, and the best of the others.
    margin : numpy.ndarray
        The risk of `runner_up` less that of `action`, under the loss as the rule adjusts it. An action that is a number
        has no runner-up, and the margin is then the rule's amount itself.
    start : numpy.ndarray
        That margin at the starting point.
    origin : str
        The starting point, in words.
    features : tuple of str
        The columns of `contributions`. Each test is one, and adds to the free columns and the tests before it.
    contributions : numpy.ndarray
        Rows × `features`, in units of the loss. Positive is in favour of the action.
    settled_by : numpy.ndarray
        None where the features settled the action; else "loss", "lot", "split", "leaf", "doubt", "support",
        "capacity", "novelty" or "missing". The last five list no reasons. Nor does "pending", where `action` is a test.
    top, values : numpy.ndarray
        Rows × n: each reason's position in `features` (−1 where the row has no more), and its value.

    Examples
    --------
    >>> import minrisk as mr
    >>> tables = {"well": {"clear": 0.9, "shadow": 0.1}, "ill": {"clear": 0.2, "shadow": 0.8}}
    >>> [reason] = mr.solve(mr.MinError(), tables).reasons(["shadow"])[0]
    >>> reason.feature, reason.value, round(reason.size, 3)
    ('x', 'shadow', 0.778)
    """

    action: np.ndarray
    runner_up: np.ndarray
    margin: Floats
    start: Floats
    origin: str
    features: tuple[str, ...]
    contributions: Floats
    settled_by: np.ndarray
    top: Ints
    values: np.ndarray

    def __len__(self) -> int:
        return len(self.action)

    def __getitem__(self, row: int) -> list[Reason]:
        pairs = zip(self.top[row].tolist(), self.values[row], strict=True)
        return [Reason(self.features[i], value, float(self.contributions[row, i])) for i, value in pairs if i >= 0]

    def to_dict(self) -> dict[str, np.ndarray]:
        """Give the reasons as columns, fit for a pandas or Polars table.

        Returns
        -------
        dict
            `action` and the columns that `decide --reasons` adds. Where a row has no such reason, its name and value
            are None and its size is NaN.

        Examples
        --------
        >>> import minrisk as mr
        >>> from scipy.stats import norm
        >>> policy = mr.solve(mr.MinError(), {"a": norm(0, 1), "b": norm(2, 1)})
        >>> policy.reasons([1.5], n=1).to_dict()["reason_1"].tolist()
        ['x']
        """
        columns = {"action": self.action}
        names = np.array([*self.features, None], dtype=object)
        for rank, top in enumerate(self.top.T):
            listed, sizes = np.flatnonzero(top >= 0), np.full(len(self), np.nan)
            sizes[listed] = self.contributions[listed, top[listed]]
            key = f"reason_{rank + 1}"
            columns |= {key: names[top], f"{key}_value": self.values[:, rank], f"{key}_size": sizes}
        rest = {"runner_up": self.runner_up, "margin": self.margin, "margin_start": self.start}
        return columns | rest | {"settled_by": self.settled_by}

    def __repr__(self) -> str:
        is_number = self.action.dtype != object
        margin = "A margin is the next best action's risk less the action's own"
        margin = "Each feature adds to the amount" if is_number else margin
        lines = [f"{margin}. It starts from {self.origin}."]
        for row in range(min(len(self), _MOST_ROWS_SHOWN)):
            line = f"{row}: {self.action[row]}"
            if self[row] and is_number:
                line = f"{row}: {self.action[row]:.6g}, from {self.start[row]:.4g}: "
            elif self[row]:
                line += f" rather than {self.runner_up[row]}, by {self.margin[row]:.3g} from {self.start[row]:.3g}: "
            lines.append(f"{line}{', '.join(map(str, self[row]))}. {SETTLED.get(self.settled_by[row], '')}".rstrip())
        if len(self) > _MOST_ROWS_SHOWN:
            lines.append(f"… and {len(self) - _MOST_ROWS_SHOWN:,} more rows")
        return "\n".join(map(printable, lines))


def reasons(decider: Decider, summary: Summary, rows: Rows, n: int, taken: np.ndarray, draws: Floats | None) -> Reasons:
    """`taken` are the actions or amounts really given, and `draws` those that they were given by."""
    rows = decider.evidence.completed(rows)
    check_count(decider, n)
    draws = np.zeros(len(rows)) if draws is None else draws
    is_number = decider.loss.choice is not None
    stored = stored_outcome(summary) if decider.loss.columns else None
    typical = None if stored is None else LossValues(stored[1])
    found = margins(decider, rows, np.zeros(len(rows), np.intp) if is_number else taken, draws, typical)
    features = features_of(decider)
    top = _strongest(np.abs(found.contributions) if is_number else found.contributions, int(n))
    if is_number:
        found.cause[np.abs(taken - found.margin) > 0] = CAUSES.index("capacity")
    # No feature settled these rows' actions.
    top[found.cause >= CAUSES.index("doubt")] = -1
    values = np.full(top.shape, None, dtype=object)
    for i in np.unique(top[top >= 0]).tolist():
        row, rank = np.nonzero(top == i)
        test = i - len(features) + len(decider.tests)
        values[row, rank] = _values(rows.take(row), features[i] if test < 0 else _result_columns(decider, rows, test))
    actions = np.array([*decider.steps, None], dtype=object)
    return Reasons(
        action=taken if is_number else actions[taken],
        runner_up=actions[found.runner_up],
        margin=found.margin,
        start=found.start,
        origin=origin_of(decider),
        features=tuple(", ".join(columns) for columns in features),
        contributions=found.contributions,
        settled_by=np.array(CAUSES, dtype=object)[found.cause],
        top=top,
        values=values,
    )


def check_count(decider: Decider, n: object) -> None:
    most = max(len(decider.columns), _MOST_PADDING)
    if isinstance(n, bool) or not isinstance(n, int | np.integer) or not 1 <= n <= most:
        raise InputError(f"{option('reasons', n)} is not usable. Give a whole number from 1 to {most:,}.")


def observation(name: str, value: Label | None) -> str:
    if value is None:
        return f"{name} is missing"
    return f"{name} = {value:.10g}" if isinstance(value, float) else f"{name} = {value}"


def _strongest(contributions: Floats, n: int) -> Ints:
    """Those in favour, then those against, each by size. A contribution of 0 is no reason."""
    sizes = np.nan_to_num(contributions)
    order = np.lexsort((-np.abs(sizes), sizes <= 0))[:, :n]
    top = np.full((len(sizes), n), -1)
    top[:, : order.shape[1]] = np.where(np.take_along_axis(sizes, order, axis=1) == 0, -1, order)
    return top


def _result_columns(decider: Decider, rows: Rows, test: int) -> tuple[str, ...]:
    offer = decider.sequential.tests[test]
    uses = range(1, decider.sequential.results(rows).counts[:, test].max() + 1)
    return tuple(name for use in uses for name in offer.result_columns(use) if matches(name, rows.columns))


def _values(rows: Rows, columns: tuple[str, ...]) -> Any:
    read = [rows.categories(name).per_row() for name in columns]
    return read[0] if len(read) == 1 else [", ".join(map(str, row)) for row in zip(*read, strict=True)]
