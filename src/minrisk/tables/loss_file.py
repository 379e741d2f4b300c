"""A loss table in a file: actions down the side, classes down the side, or one row per cell."""

import math
import os
import re
from collections.abc import Sequence
from contextlib import closing
from functools import cache, partial
from typing import NamedTuple

from minrisk.basics.errors import InputError, prefixed
from minrisk.basics.messages import option
from minrisk.basics.size_limits import MAX_ACTIONS, MAX_CLASSES, check_limit
from minrisk.data.names import Label, listed, name_key
from minrisk.data.numerals import currencies, readings
from minrisk.tables.file_rows import FileRows
from minrisk.tables.header import Wanted
from minrisk.tables.loss_cells import loss_notation, read_cell
from minrisk.tables.options import ReadOptions
from minrisk.tables.read import joined, read_batches
from minrisk.theory.choice import Choice
from minrisk.theory.loss import Loss

_ROLES = {"action": "action", "actions": "action", "class": "class", "classes": "class"}
_LOSS_NAMES = ("loss", "cost")
_NOTE_NAMES = ("note", "comment", "remark", "description")
_TOTAL_NAMES = ("total", "totals", "grand total", "sum", "合计", "总计")
_WRONG_FILE = "Check that it is the loss file."


class _Column(NamedTuple):
    name: str
    cells: list[str]


class _Cell(NamedTuple):
    action: str
    label: str | None
    """None where the unknown is a number."""
    text: str
    row: int


def read_loss(
    path: str | os.PathLike[str],
    *,
    encoding: str = "utf-8",
    sheet: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    classes: Sequence[Label] | None = None,
) -> Loss:
    """Read a loss table from a CSV, TSV, Excel or Parquet file.

    The first cell, `action` or `class`, says what the rows are. A file with the columns `action`, `class` and `loss`
    gives one cell per row instead. A cell is a number, or a formula of the data's columns. Where the unknown is a
    number, the columns are `action` and `loss`, with one formula for each action.

    Parameters
    ----------
    path : str or path
        The file. Its name gives its format: .xlsx, .parquet, or text for any other.
    encoding : str, default "utf-8"
        The encoding of a text file, such as "cp1252".
    sheet : str, optional
        The sheet of a workbook. Needed only if several could hold the loss.
    separator : str, optional
        What parts the fields, such as ";" or "tab". By default it is found from the file.
    decimal : {"point", "comma"}, optional
        The decimal mark. Needed only if a number such as 1,234 could be read in two ways.
    classes : sequence of labels, optional
        The data's classes. If the first cell does not say what the rows are, the side with these names is the classes.

    Returns
    -------
    Loss
        The table, with its actions and classes in the file's order.

    Raises
    ------
    InputError
        If the file cannot be read, a cell is missing, repeated or unclear, or nothing says which side is the actions.

    Examples
    --------
    >>> import minrisk as mr
    >>> from pathlib import Path
    >>> _ = Path("loss.csv").write_text("action,good,bad\\napprove,0,amount\\ndecline,10,0\\n")
    >>> mr.read_loss("loss.csv").to_dict()
    {'approve': {'good': 0.0, 'bad': 'amount'}, 'decline': {'good': 10.0, 'bad': 0.0}}
    """
    return read_loss_with(path, ReadOptions(encoding, sheet, separator, decimal), classes)


def read_loss_with(
    path: str | os.PathLike[str], options: ReadOptions, classes: Sequence[Label] | None, choice: Choice | None = None
) -> Loss:
    """Where the action is a number, the file has one line: that `choice`, and its formula."""
    with closing(read_batches(path, options, Wanted(hints=tuple(_ROLES)))) as batches:
        rows = joined(list(map(_within_size, batches)))
    columns = _columns(rows)
    cells = _long_cells(columns, rows.source) or _wide_cells(columns, rows, classes)
    texts = {cell.text for cell in cells}
    notation = loss_notation(texts, rows.layout.decimals)
    read = cache(partial(read_cell, notation=notation))
    table: dict[str, dict[str, float | str]] = {}
    for cell in cells:
        losses, label = table.setdefault(cell.action, {}), cell.label or ""
        try:
            if not cell.action or cell.label == "":
                raise InputError("lacks a name. Name every action and class, and remove any notes.")
            if label in losses:
                raise InputError("is given a second time. Keep one.")
            losses[label] = read(cell.text)
        except InputError as error:
            under = "" if cell.label is None else f" under class {cell.label!r}"
            raise InputError(
                f"In {rows.place(cell.row)}, the loss of action {cell.action!r}{under} {error.message.marked}"
            ) from None
    _refuse_totals(table, rows.source)
    if len(currencies(texts)) > 1 and len(signs := currencies(filter(readings, texts))) > 1:
        raise InputError(f"{rows.source} mixes the currencies {listed(sorted(signs))}. Convert the losses to one.")
    labels = dict.fromkeys(cell.label for cell in cells)
    with prefixed(f"In {rows.source}: "):
        if None in labels and choice is not None and list(table) == [choice.name]:
            return Loss.choosing(choice.name, str(table[choice.name][""]))
        if None in labels:
            return Loss({action: losses[""] for action, losses in table.items()})
        return Loss({action: dict.fromkeys(labels, "") | losses for action, losses in table.items()})


def _refuse_totals(table: dict[str, dict[str, float | str]], source: str) -> None:
    """A spreadsheet's last row or column of sums would become an action or a class."""
    by_class: dict[str, dict[str, float | str]] = {}
    for action, losses in table.items():
        for label, loss in losses.items():
            by_class.setdefault(label, {})[action] = loss
    for lines in (table, by_class):
        *others, last = lines
        if name_key(last) in _TOTAL_NAMES and len(others) > 1:
            columns = [[lines[name].get(key) for name in others] for key in lines[last]]
            sums = [sum(cell for cell in column if isinstance(cell, float)) for column in columns]
            pairs = zip(lines[last].values(), sums, strict=True)
            if all(isinstance(cell, float) and math.isclose(cell, total, rel_tol=1e-3) for cell, total in pairs):
                raise InputError(f"In {source}, {last!r} is the sum of the other losses. Remove it, or rename it.")


def _within_size(batch: FileRows) -> FileRows:
    """The wrong file is refused before the rest of it is read."""
    keys = {_ROLES.get(name_key(name)) for name in batch.columns}
    most = MAX_ACTIONS * MAX_CLASSES if {"action", "class"} <= keys else max(MAX_ACTIONS, MAX_CLASSES)
    check_limit(batch.offset + len(batch), most, f"rows or more in {batch.source}", _WRONG_FILE)
    return batch


def _check_counts(actions: int, labels: int, source: str) -> None:
    check_limit(actions, MAX_ACTIONS, f"actions in {source}", _WRONG_FILE)
    check_limit(labels, MAX_CLASSES, f"classes in {source}", _WRONG_FILE)


def _columns(rows: FileRows) -> list[_Column]:
    """The columns as stripped text, without those that are empty throughout."""
    columns = [
        _Column(name.strip(), ["" if cell is None else str(cell).strip() for cell in cells])
        for name, cells in zip(rows.layout.header, rows.frame, strict=True)
    ]
    return [column for column in columns if column.name or any(column.cells)]


def _long_cells(columns: list[_Column], source: str) -> list[_Cell] | None:
    """Those of a file with the columns `action`, `class` and `loss`; or, for a number, just `action` and `loss`."""
    roles = {_ROLES.get(name_key(column.name)): column for column in columns}
    losses = [column for column in columns if name_key(column.name) in _LOSS_NAMES]
    if "action" not in roles or len(losses) != 1:
        return None
    actions = [_name(cell) for cell in roles["action"].cells]
    if sum(not _holds_notes(column) for column in columns) == 2:
        return [_Cell(action, None, losses[0].cells[row], row) for row, action in enumerate(actions)]
    if "class" not in roles:
        return None
    labels = [_name(cell) for cell in roles["class"].cells]
    if len(set(actions)) * len(set(labels)) > len(actions):
        # Cells would be missing, so names that differ only in case are one name.
        actions, labels = _one_spelling(actions), _one_spelling(labels)
    _check_counts(len(set(actions)), len(set(labels)), source)
    return [_Cell(*cell, row) for row, cell in enumerate(zip(actions, labels, losses[0].cells, strict=True))]


def _wide_cells(columns: list[_Column], rows: FileRows, classes: Sequence[Label] | None) -> list[_Cell]:
    if len(columns) < 3:
        raise InputError(
            f"{rows.source} has {len(columns)} column(s). A loss file has one of names, headed 'action', and one for "
            "each class; or, where the unknown is a number, one of formulas, headed 'loss'. If it has, name the "
            f"character between them with {option('separator')}."
        )
    marked = [column for column in columns if name_key(column.name) in _ROLES]
    side = next((one for one in marked if one is columns[0] or not any(map(readings, one.cells))), columns[0])
    others = [column for column in columns if column is not side and not _holds_notes(column)]
    down, across = [_name(cell) for cell in side.cells], [_name(column.name) for column in others]
    role = _ROLES.get(name_key(side.name)) or _role_of_rows(down, across, classes or (), rows.source)
    actions, labels = (down, across) if role == "action" else (across, down)
    _check_counts(len(actions), len(labels), rows.source)
    return [
        _Cell(*((name, top) if role == "action" else (top, name)), column.cells[row], row)
        for row, name in enumerate(down)
        for top, column in zip(across, others, strict=True)
    ]


def _holds_notes(column: _Column) -> bool:
    return name_key(column.name).removesuffix("s") in _NOTE_NAMES and not any(map(readings, column.cells))


def _role_of_rows(down: list[str], across: list[str], classes: Sequence[Label], source: str) -> str:
    known = set(map(name_key, classes))
    # Each role, with the names that would then be the classes.
    sides = {"class": set(map(name_key, down)), "action": set(map(name_key, across))}
    roles = [role for role, names in sides.items() if known and known <= names]
    if len(roles) == 2:
        roles = [role for role, names in sides.items() if known == names]
    if len(roles) != 1:
        raise InputError(
            f"Nothing in {source} says whether its rows ({listed(down, 4)}) are actions or classes. "
            "Write 'action' or 'class' in its first cell."
        )
    return roles[0]


def _name(text: str) -> str:
    """A spreadsheet may write the name 1 as `1.0` or `1,00`. But `1,000` is a thousand."""
    return re.sub(r"^([+-]?\d+)[.,]0{0,2}$|^([+-]?\d+)\.0+$", r"\1\2", text)


def _one_spelling(names: list[str]) -> list[str]:
    first: dict[str, str] = {}
    return [first.setdefault(name_key(name), name) for name in names]
