"""The rows and the loss that `fit`'s flags name."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from minrisk.assess.roles import Roles
from minrisk.basics.errors import InputError
from minrisk.basics.messages import on_command_line
from minrisk.data.labels import classes_of
from minrisk.data.names import Label, sorted_labels
from minrisk.data.rows import Rows
from minrisk.evidence.numbers.given import Forecast
from minrisk.evidence.scores import Scores
from minrisk.tables.header import Wanted
from minrisk.tables.loss_file import read_loss_with
from minrisk.tables.options import ReadOptions
from minrisk.theory.loss import Loss


def loss_in_file(path: Path, options: ReadOptions, classes: Sequence[Label] | None) -> Loss:
    # Here the plain flags belong to the data.
    with on_command_line(sheet="--loss-sheet", separator="--loss-separator"):
        return read_loss_with(path, options, classes)


def loss_unless_unclear(path: Path, options: ReadOptions) -> Loss | None:
    """A file may need the data's classes to say which way round it is. Any other fault in it comes up again then."""
    try:
        return loss_in_file(path, options, None)
    except InputError:
        if not path.is_file():
            raise
        return None


def wanted_columns(model: object, roles: Roles, loss: Loss | None, others: Sequence[str], reads_all: bool) -> Wanted:
    """With scores, only the columns in use are read, unless it `reads_all`."""
    score_columns, patterns = model.wanted if isinstance(model, Scores | Forecast) else ([], [])
    for_loss = loss.columns if loss else ()
    if loss is not None and not loss.classes and roles.y is None:
        # One of the names is the unknown, and only the table's columns can tell which.
        for_loss, others = (), ()
    needed = [name for name in dict.fromkeys([*roles.columns, *others, *for_loss, *score_columns]) if name is not None]
    only_needed = isinstance(model, Scores) and not reads_all
    return Wanted(needed, patterns, only_needed, for_loss=for_loss, optional=roles.optional)


def labelled_rows(rows: Rows, model: object, roles: Roles, loss: Loss | None) -> tuple[Rows, Sequence[Label]]:
    """The rows that a report may show, and the data's own classes."""
    if loss is not None and not loss.classes:
        return rows if roles.y is None else rows.where(~np.isnan(rows.numbers(roles.y))), ()
    if roles.y is None:
        return rows, sorted_labels(model.named_columns(rows)) if isinstance(model, Scores) else ()
    labelled = rows.where(roles.labels(rows).codes >= 0)
    return labelled, classes_of(roles.labels(labelled))
