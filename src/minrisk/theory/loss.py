"""The loss λ: what each action costs under each class, or as a formula of an unknown number."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, partial
from numbers import Real
from typing import Any, Literal

import numpy as np

from minrisk.basics.arrays import Bools, Floats, Ints, frozen
from minrisk.basics.errors import InputError
from minrisk.basics.messages import option
from minrisk.basics.size_limits import MAX_ACTIONS, MAX_CLASSES, check_limit
from minrisk.data.names import Label, as_label, listed, matches, position_of
from minrisk.data.rows import Rows
from minrisk.theory.choice import Choice
from minrisk.theory.formula import Formula, evaluate_formula, formula_columns, formula_text, parse_formula
from minrisk.theory.loss_values import LossValues

REJECT = "reject"
_NOT_FINITE = ("inf", "infinity", "nan")


class Loss:
    """What each action costs under each class. A gain is a negative loss.

    Its `actions` and `classes` hold the names, `columns` what its formulas read, and `matrix` a fixed loss's numbers.
    Where the unknown is a number, there are no classes.

    Parameters
    ----------
    table : dict
        `{action: {class: loss}}`. A cell is a number, or arithmetic over the row's columns. Or `{action: formula}`,
        where the formulas read an unknown number.
    correct : dict, optional
        `{action: [classes]}`: where an action such as a set or a parent class is right. It settles what counts as an
        error, in the figures and in limits.

    Raises
    ------
    InputError
        If a cell is missing, is not finite, or holds a formula that cannot be read; or a name in `correct` is unknown.

    Examples
    --------
    >>> import minrisk as mr
    >>> mr.Loss({"approve": {"good": 0, "bad": "0.6 * amount"}, "decline": {"good": 1, "bad": 0}}).columns
    ('amount',)
    """

    _correct: tuple[tuple[Label, tuple[Label, ...]], ...] = ()
    choice: Choice | None = None
    """Where the action is a number. `actions` then holds just its name."""
    unknowns: tuple[str, ...] = ()
    """The names in the formulas that stand for what is unknown, once `about` has said so."""

    def __init__(
        self, table: Mapping[Any, Mapping[Any, float | str] | float | str], *, correct: Mapping[Any, Any] | None = None
    ) -> None:
        rows = list(table.values()) if isinstance(table, Mapping) else [None]
        by_class = [row for row in rows if isinstance(row, Mapping)]
        if len(by_class) < len(rows) and not all(isinstance(row, str | Real) for row in rows):
            raise InputError(
                "A loss is {action: {class: loss}}, or {action: formula} where the unknown is a number. For a matrix "
                "use Loss.from_matrix, for a file read_loss."
            )
        check_limit(len(table), MAX_ACTIONS, "actions", "Merge some of them.")
        actions = _names(list(table), "actions")
        if not by_class:
            if correct is not None:
                raise InputError("Correct actions go by class, and this loss is about a number. Leave them out.")
            self._fill(actions, (), tuple((_cell(row, action, None),) for action, row in table.items()))
            return
        classes = _names(list(by_class[0]), "classes")
        check_limit(len(classes), MAX_CLASSES, "classes", "Merge some of them.")
        self._fill(actions, classes, tuple(map(partial(_row, classes=classes), table, by_class)))
        if correct is not None:
            self._correct = tuple(_read_correct(correct, self._actions, self._classes).items())

    def _fill(
        self, actions: tuple[Label, ...], classes: tuple[Label, ...], cells: tuple[tuple[Formula, ...], ...]
    ) -> None:
        self._actions, self._classes, self._cells = actions, classes, cells
        self._varying = [
            (i, j, cell)
            for i, row in enumerate(cells)
            if set(map(type, row)) != {float}
            for j, cell in enumerate(row)
            if not isinstance(cell, float)
        ]
        fixed = list(map(list, cells))
        for i, j, _ in self._varying:
            fixed[i][j] = 0.0
        self._fixed = frozen(fixed)

    @classmethod
    def choosing(
        cls, name: str, formula: str, *, low: float | None = None, high: float | None = None, step: float | None = None
    ) -> "Loss":
        """Make the loss of an action that is itself a number.

        Parameters
        ----------
        name : str
            What the formula calls the number to choose.
        formula : str
            The loss. It reads that name and the unknown, and may read a row's other columns.
        low, high : float, optional
            The least and the most that may be chosen.
        step : float, optional
            Choose only whole steps from `low`, or from 0 without one.

        Returns
        -------
        Loss

        Raises
        ------
        InputError
            If the formula cannot be read or lacks the name, or the bounds leave nothing to choose.

        Examples
        --------
        >>> import minrisk as mr
        >>> mr.Loss.choosing("order", "4 * max(demand - order, 0) + max(order - demand, 0)", low=0).actions
        ('order',)
        """
        loss = cls.__new__(cls)
        loss.choice = Choice(name, low, high, step)
        loss._fill((name,), (), ((_cell(formula, name, None),),))
        if name not in formula_columns(loss.cells[0][0]):
            raise InputError(f"The loss {formula!r} does not read {name!r}, the number to choose. Check the name.")
        return loss

    def about(self, unknowns: Iterable[str]) -> "Loss":
        """Give this loss with some names in its formulas marked as unknown, and so as none of its `columns`.

        Parameters
        ----------
        unknowns : list of str
            As the formulas spell them.

        Returns
        -------
        Loss

        Examples
        --------
        >>> import minrisk as mr
        >>> mr.Loss({"sell": "-price", "keep": "-worth"}).about(["worth"]).columns
        ('price',)
        """
        loss = Loss.__new__(Loss)
        loss._fill(self.actions, self.classes, self.cells)
        loss.choice, loss.unknowns = self.choice, tuple(unknowns)
        return loss

    @classmethod
    def from_matrix(
        cls,
        matrix: Any,
        *,
        rows: Literal["actions", "classes"],
        actions: Sequence[Any] | None = None,
        classes: Sequence[Any] | None = None,
    ) -> "Loss":
        """Make a loss from a matrix.

        Parameters
        ----------
        matrix : array or pandas table
            The losses. A pandas table brings its own names.
        rows : "actions" or "classes"
            What the matrix's rows stand for.
        actions, classes : list, optional
            The names. Classes default to 0, 1, …, and actions to the classes.

        Returns
        -------
        Loss

        Raises
        ------
        InputError
            If the matrix's shape does not fit the names.

        Examples
        --------
        >>> import minrisk as mr
        >>> mr.Loss.from_matrix([[0, 9], [1, 0]], rows="actions")
        Loss({0: {0: 0.0, 1: 9.0}, 1: {0: 1.0, 1: 0.0}})
        """
        if rows not in ("actions", "classes"):
            raise InputError(f"rows must be 'actions' or 'classes', not {rows!r}.")
        if hasattr(matrix, "to_dict") and hasattr(matrix, "loc"):
            named = cls((matrix.T if rows == "actions" else matrix).to_dict())
            return named.reordered(actions, classes)
        cells = np.array(matrix, dtype=object)
        if cells.ndim != 2:
            raise InputError("The loss matrix must have two dimensions, and rows of one length.")
        cells = cells if rows == "actions" else cells.T
        classes = range(cells.shape[1]) if classes is None else classes
        names = _names(list(classes if actions is None else actions), "actions"), _names(list(classes), "classes")
        if cells.shape != (len(names[0]), len(names[1])):
            raise InputError(
                f"With rows={rows!r} the matrix holds {cells.shape[0]} actions and {cells.shape[1]} classes, but "
                f"{len(names[0])} actions and {len(names[1])} classes are named. Check rows=, actions= and classes=."
            )
        return cls({action: dict(zip(names[1], row, strict=True)) for action, row in zip(names[0], cells, strict=True)})

    @classmethod
    def zero_one(cls, classes: Sequence[Any], reject: float | str | None = None) -> "Loss":
        """Make the loss that counts errors: one action for each class, and λ_ij = 0 if i = j, else 1.

        Parameters
        ----------
        classes : list
            Their names.
        reject : float or str, optional
            Adds the action `reject` at this cost.

        Returns
        -------
        Loss

        Raises
        ------
        InputError
            If there are fewer than two classes.

        Examples
        --------
        >>> import minrisk as mr
        >>> mr.Loss.zero_one(["a", "b"], reject=0.2).matrix.tolist()
        [[0.0, 1.0], [1.0, 0.0], [0.2, 0.2]]
        """
        check_limit(len(classes), MAX_CLASSES, "classes", "Merge some of them.")
        loss = cls.from_matrix(1 - np.eye(len(classes)), rows="actions", classes=classes)
        return loss if reject is None else loss.with_reject(reject)

    def with_reject(self, cost: float | str) -> "Loss":
        """Give this loss with one more action, `reject`.

        Parameters
        ----------
        cost : float or str
            What it costs under every class.

        Returns
        -------
        Loss

        Raises
        ------
        InputError
            If a class or an action already has that name.

        Examples
        --------
        >>> import minrisk as mr
        >>> loss = mr.Loss({"pass": {"ok": 0, "bad": 9}, "block": {"ok": 1, "bad": 0}})
        >>> loss.with_reject(0.5).actions
        ('pass', 'block', 'reject')
        """
        if self.choice is not None:
            raise InputError(f"The action is a number, the {self.choice.name}, so there is none to add 'reject' to.")
        if matches(REJECT, self.actions + self.classes):
            raise InputError(
                "A class or action is already named 'reject'. Put the extra action in the loss under another name."
            )
        if not self.classes:
            return Loss(self.to_dict() | {REJECT: cost}).about(self.unknowns)
        return Loss(self.to_dict() | {REJECT: dict.fromkeys(self.classes, cost)}, correct=self.correct)

    @property
    def actions(self) -> tuple[Label, ...]:
        return self._actions

    @property
    def classes(self) -> tuple[Label, ...]:
        return self._classes

    @property
    def correct(self) -> dict[Label, tuple[Label, ...]]:
        """The classes for which each action was said to be correct."""
        return dict(self._correct)

    @property
    def cells(self) -> tuple[tuple[Formula, ...], ...]:
        """The parsed cells, actions × classes; or one for each action, where the unknown is a number."""
        return self._cells

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """The columns that the formulas read; none for a fixed loss."""
        apart = (*self.unknowns, *(self.actions if self.choice else ()))
        names = (name for _, _, cell in self._varying for name in formula_columns(cell))
        return tuple(dict.fromkeys(name for name in names if name not in apart))

    def require_classes(self, what: str) -> None:
        """Raise an InputError that names `what`, if the loss is about a number."""
        if not self.classes:
            raise InputError(
                f"{what} needs a loss by class, but the loss is a formula of a number. Give a loss for each class; or "
                "decide about the number with fit, or with solve and its unknown."
            )

    @property
    def matrix(self) -> Floats:
        """A fixed loss as actions × classes."""
        self.require_classes("A matrix")
        if self.columns:
            raise InputError(f"This needs a fixed loss, but the loss reads {listed(self.columns)}. Use fit on a table.")
        return self._fixed

    @property
    def fixed_values(self) -> LossValues:
        """`matrix`, in the form that rules take."""
        return LossValues(self.matrix)

    def values(self, rows: Rows, labels: Ints | None = None) -> LossValues:
        """λ for these rows. Given their `labels`, only the cells of each row's own class are read; the rest are 0."""
        self.require_classes("A table of values")
        if not self._varying:
            return LossValues(self._fixed)
        columns = {name: rows.numbers(name) for name in self.columns}
        values = np.repeat(self._fixed[:, :, None], len(rows), axis=2)
        remedy = (
            f"Fill it in, or decide with {option('on_missing')}." if labels is None else "Fill it in; 0 means no loss."
        )
        for i, j, cell in self._varying:
            needed = np.True_ if labels is None else labels == j
            for name in formula_columns(cell):
                rows.refuse(np.isnan(columns[name]) & needed, name, f"is missing, and the loss needs it. {remedy}")
                rows.refuse(np.isinf(columns[name]) & needed, name, "is infinite, and the loss needs a finite number.")
            np.copyto(values[i, j], evaluate_formula(cell, columns.__getitem__), where=needed)
            if not (finite := np.isfinite(values[i, j])).all():
                raise InputError(
                    f"In {rows.place(int(finite.argmin()))}, the loss {formula_text(cell)!r} of {self.actions[i]!r} "
                    "is not finite. Check for a division by zero."
                )
        return LossValues(values)

    def to_dict(self) -> dict[Label, Any]:
        """Give the table in the form that `Loss` takes.

        Returns
        -------
        dict
            `{action: {class: number or formula}}`, or `{action: formula}`.

        Examples
        --------
        >>> import minrisk as mr
        >>> loss = mr.Loss({"pass": {"ok": 0, "bad": 9}, "block": {"ok": 1, "bad": 0}})
        >>> loss.to_dict()["pass"]
        {'ok': 0.0, 'bad': 9.0}
        """
        rows = ([cell if isinstance(cell, float) else formula_text(cell) for cell in row] for row in self._cells)
        return {
            action: dict(zip(self.classes, row, strict=True)) if self.classes else row[0]
            for action, row in zip(self.actions, rows, strict=True)
        }

    def reordered(self, actions: Sequence[Any] | None, classes: Sequence[Any] | None) -> "Loss":
        """Give this loss with its actions and classes in another order.

        Parameters
        ----------
        actions, classes : list or None
            The new order. None keeps the present one.

        Returns
        -------
        Loss

        Raises
        ------
        InputError
            If a name is unknown.

        Examples
        --------
        >>> import minrisk as mr
        >>> loss = mr.Loss({"pass": {"ok": 0, "bad": 9}, "block": {"ok": 1, "bad": 0}})
        >>> loss.reordered(["block", "pass"], None).matrix.tolist()
        [[1.0, 0.0], [0.0, 9.0]]
        """
        if classes is not None and len(classes):
            self.require_classes("An order of classes")
        actions, rows = self.actions if actions is None else actions, list(self.to_dict().values())
        table = {action: rows[position_of(action, self.actions, "action", "actions=")] for action in actions}
        if not self.classes:
            return self if self.choice is not None else Loss(table).about(self.unknowns)
        classes = self.classes if classes is None else classes
        own = {label: self.classes[position_of(label, self.classes, "class", "classes=")] for label in classes}
        moved = Loss({action: {label: row[own[label]] for label in classes} for action, row in table.items()})
        correct = {
            action: [label for label in labels if matches(label, moved.classes)]
            for action, labels in self._correct
            if matches(action, moved.actions)
        }
        return Loss(moved.to_dict(), correct=correct) if correct else moved

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Loss) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def _identity(self) -> tuple[object, ...]:
        return self.actions, self.classes, self.cells, self._correct, self.choice

    def __repr__(self) -> str:
        if (choice := self.choice) is not None:
            given = [f"{key}={value:g}" for key, value in vars(choice).items() if isinstance(value, float)]
            return f"Loss.choosing({', '.join([repr(choice.name), repr(self.to_dict()[choice.name]), *given])})"
        correct = f", correct={self.correct!r}" if self._correct else ""
        return f"Loss({self.to_dict()!r}{correct})"


def correct_actions(loss: Loss, mean_loss: Floats) -> Bools:
    """c × k: a class's correct action is the one with its name, else all those of least mean loss.

    An action in `loss.correct` is correct for the classes given there, and for one with its name.
    """
    correct = (mean_loss == mean_loss.min(axis=0)).T
    correct[:, [loss.actions.index(action) for action in loss.correct]] = False
    by_text = {str(action): [i] for i, action in enumerate(loss.actions)}
    for j, label in enumerate(loss.classes):
        if len(named := by_text.get(str(label)) or matches(label, loss.actions)) == 1:
            correct[j] = np.arange(len(loss.actions)) == named[0]
    for action, labels in loss.correct.items():
        correct[[loss.classes.index(label) for label in labels], loss.actions.index(action)] = True
    if left_out := [label for label, own in zip(loss.classes, correct, strict=True) if not own.any()]:
        raise InputError(f"No action is correct for {listed(left_out)}. Add that to an action's correct classes.")
    return correct


def unclear_actions(loss: Loss, correct: Bools) -> Bools:
    """Those that are not plainly right or wrong, unless `loss.correct` says.

    One that is cheapest under every class tells nothing. One that is correct for none may be a partial answer, such as
    a parent class or a higher rate. It plainly sets a row aside only if its cost, unlike others', ignores the class.
    """
    varies = np.array([row.count(row[0]) < len(row) for row in loss.cells])
    sets_aside = ~varies if varies.any() else np.array([action == REJECT for action in loss.actions])
    is_partial = ~correct.any(axis=0) & ~sets_aside
    stated = loss.correct
    return (correct.all(axis=0) | is_partial) & np.array([action not in stated for action in loss.actions])


def _read_correct(given: Any, actions: tuple[Label, ...], classes: tuple[Label, ...]) -> dict[Label, tuple[Label, ...]]:
    """In the loss's own names and order."""
    if not isinstance(given, Mapping):
        raise InputError(f"correct gives each action's classes, as in {{'animal': ['cat', 'dog']}}; not {given!r}.")
    found = {}
    for action, labels in given.items():
        names = labels if isinstance(labels, Iterable) and not isinstance(labels, str) else [labels]
        own = {position_of(name, classes, "class", f"the correct classes of {str(action)!r}") for name in names}
        found[position_of(action, actions, "action", "the correct actions")] = tuple(classes[j] for j in sorted(own))
    return {actions[i]: found[i] for i in sorted(found)}


def _names(names: list[Any], what: str) -> tuple[Label, ...]:
    labels = tuple(as_label(name) for name in names)
    if len(labels) < 2:
        raise InputError(f"A loss needs two {what} or more, but has {listed(labels) or 'none'}.")
    if len({str(label) for label in labels}) < len(labels) or len(set(labels)) < len(labels):
        raise InputError(f"The {what} of a loss must differ, but they are {listed(labels)}.")
    if any(not str(label).strip() for label in labels):
        raise InputError(f"One of the {what} of the loss has no name.")
    return labels


def _row(action: Any, row: Mapping[Any, Any], classes: tuple[Label, ...]) -> tuple[Formula, ...]:
    if tuple(row) != classes:
        where = f"the loss of action {str(action)!r}"
        found = {classes[position_of(label, classes, "class", where)]: cell for label, cell in row.items()}
        if len(found) < len(row):
            raise InputError(f"A class is named twice in {where}: {listed(row)}. Keep one.")
        row = found
    elif set(map(type, row.values())) == {float} and np.abs(cells := tuple(row.values())).max() < 1e300:
        return cells
    return tuple(_cell(row.get(label), action, label) for label in classes)


def _cell(value: Any, action: Any, label: Label | None) -> Formula:
    if isinstance(value, float) and abs(value) < 1e300:
        return float(value)
    where = f"The loss of action {str(action)!r}" + ("" if label is None else f" under class {str(label)!r}")
    if value is None or (isinstance(value, str) and not value.strip()):
        raise InputError(f"{where} is missing. Give every cell a value; write 0 for no loss.")
    if isinstance(value, str) and value.strip().lower().lstrip("+-") not in _NOT_FINITE:
        try:
            formula = parse_formula(value)
        except InputError as error:
            raise InputError(f"{where}: {error}") from None
        if formula_columns(formula):
            return formula
        value = evaluate_formula(formula, str)
    if not isinstance(value, Real) or not abs(value) < 1e300:  # type: ignore[operator]
        raise InputError(f"{where} is {value}. Give a finite number or a formula; a large number forbids an action.")
    return float(value)
