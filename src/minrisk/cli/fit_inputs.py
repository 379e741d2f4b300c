"""The rows and the loss that `fit`'s flags name."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from minrisk.assess.roles import Roles
from minrisk.basics.errors import InputError
from minrisk.basics.messages import on_command_line
from minrisk.cli.log_flags import LogFlags
from minrisk.data.labels import classes_of
from minrisk.data.names import Label, sorted_labels
from minrisk.data.rows import Rows
from minrisk.evidence.numbers.given import Forecast
from minrisk.evidence.scores import Scores
from minrisk.tables.header import Wanted
from minrisk.tables.loss_file import read_loss_with
from minrisk.tables.options import ReadOptions
from minrisk.tables.read import read_table
from minrisk.theory.loss import Loss


class Inputs(NamedTuple):
    rows: Rows
    labelled: Rows
    loss: Loss | None
    classes: Sequence[Label]
    """The data's own."""
    roles: dict[str, Any]


def read_inputs(
    data: str,
    options: ReadOptions,
    given_loss: Path | Loss | None,
    loss_options: ReadOptions,
    model: object,
    target: str | None,
    log: LogFlags,
    others: Sequence[str],
    reads_all: bool = False,
) -> Inputs:
    """With scores and a word on groups, only the columns in use are read."""
    loss_path = None if isinstance(given_loss, Loss) else given_loss
    if target is None and not isinstance(model, Scores | Forecast):
        raise InputError(
            "Say which column holds the class with --target COLUMN, or name another model's output with "
            "--proba CLASS=COLUMN."
        )
    try:
        loss = _read_loss(given_loss, loss_options, None) if isinstance(given_loss, Path) else given_loss
    except InputError:
        # It may need the data's classes to say which way round it is. Any other fault comes up again below.
        loss = None
        if loss_path is not None and not loss_path.is_file():
            raise
    score_columns, patterns = model.wanted if isinstance(model, Scores | Forecast) else ([], [])
    for_loss, arguments = loss.columns if loss else (), log.arguments(loss_options, loss)
    roles, is_number = Roles(y=target, **arguments), loss is not None and not loss.classes
    if is_number and target is None:
        # One of the names is the unknown, and only the table's columns can tell which.
        for_loss, others = (), ()
    needed = [name for name in dict.fromkeys([*roles.columns, *others, *for_loss, *score_columns]) if name is not None]
    # Any column may be a key, or tell copies from ties.
    reads_all = reads_all or (target is not None and log.group is None)
    only_needed = isinstance(model, Scores) and not reads_all and (loss is not None or loss_path is None)
    rows: Rows = read_table(
        data, options, Wanted(needed, patterns, only_needed, for_loss=for_loss, optional=roles.optional)
    )
    classes: Sequence[Label] = ()
    if is_number:
        labelled = rows if target is None else rows.where(~np.isnan(rows.numbers(target)))
    elif target is None and isinstance(model, Scores):
        labelled, classes = rows, sorted_labels(model.named_columns(rows))
    elif target is None:
        labelled = rows
    else:
        labelled = rows.where(roles.labels(rows).codes >= 0)
        classes = classes_of(roles.labels(labelled))
    if loss is None and loss_path is not None:
        loss = _read_loss(loss_path, loss_options, classes)
    return Inputs(rows, labelled, loss, classes, arguments)


def _read_loss(path: Path, options: ReadOptions, classes: Sequence[Label] | None) -> Loss:
    # Here the plain flags belong to the data.
    with on_command_line(sheet="--loss-sheet", separator="--loss-separator"):
        return read_loss_with(path, options, classes)
