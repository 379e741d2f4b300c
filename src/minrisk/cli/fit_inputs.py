"""The model, the rows and the loss that `fit`'s flags name."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from minrisk.assess.roles import Roles
from minrisk.basics.errors import InputError
from minrisk.basics.messages import on_command_line
from minrisk.cli.log_flags import LogFlags
from minrisk.cli.pairs import pairs, shares
from minrisk.data.labels import classes_of
from minrisk.data.names import Label, sorted_labels
from minrisk.data.rows import Rows
from minrisk.evidence.models.gaussian.model import Gaussian
from minrisk.evidence.models.registry import MODELS
from minrisk.evidence.scores import PLACEHOLDER, Scores
from minrisk.tables.header import Wanted
from minrisk.tables.loss_file import read_loss_with
from minrisk.tables.options import ReadOptions
from minrisk.tables.read import read_table
from minrisk.theory.loss import Loss

Model = str | Scores | Gaussian
_COLUMN_FORM = "CLASS=COLUMN or as a pattern such as 'p_{class}'"


def chosen_model(
    name: str | None,
    shrinkage: float | None,
    columns: dict[str, list[str] | None],
    trained_prior: list[str] | None,
    answer: dict[str, Any],
) -> Model:
    given = {scale: texts for scale, texts in columns.items() if texts}
    given |= {"answer": []} if any(answer.values()) else {}
    sources = list(given) if name is None else [*given, "model"]
    if len(sources) > 1:
        both = " and ".join(f"--{flag}" for flag in sources)
        raise InputError(f"{both} each say where the evidence comes from. Give one of them.")
    if trained_prior and not given:
        raise InputError("--trained-prior is for another model's scores. Give --proba or --logit, or use --prior.")
    if shrinkage is not None:
        gaussian = MODELS.get(name or "")
        if not isinstance(gaussian, Gaussian):
            raise InputError("--shrinkage is for Gaussian models. Leave it out, or add --model gaussian.")
        return replace(gaussian, shrinkage=shrinkage)
    if not given:
        return name or "auto"
    [(scale, texts)] = given.items()
    is_pattern = len(texts) == 1 and PLACEHOLDER in texts[0]
    named: dict[str, Any] = (
        answer if scale == "answer" else {scale: texts[0] if is_pattern else pairs(texts, f"--{scale}", _COLUMN_FORM)}
    )
    return Scores(**named, trained_prior=shares(trained_prior, "--trained-prior"))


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
    loss_path: Path | None,
    loss_options: ReadOptions,
    model: Model,
    target: str | None,
    log: LogFlags,
    others: Sequence[str],
    reads_all: bool = False,
) -> Inputs:
    """With scores, only the columns in use are read."""
    if target is None and not isinstance(model, Scores):
        raise InputError(
            "Say which column holds the class with --target COLUMN, or name another model's output with "
            "--proba CLASS=COLUMN."
        )
    try:
        loss = None if loss_path is None else _read_loss(loss_path, loss_options, None)
    except InputError:
        # It may need the data's classes to say which way round it is. Any other fault comes up again below.
        loss = None
        if loss_path is not None and not loss_path.is_file():
            raise
    score_columns, patterns = model.wanted if isinstance(model, Scores) else ([], [])
    for_loss, arguments = loss.columns if loss else (), log.arguments(loss_options, loss)
    roles = Roles(y=target, **arguments)
    needed = [name for name in dict.fromkeys([*roles.columns, *others, *for_loss, *score_columns]) if name is not None]
    only_needed = isinstance(model, Scores) and not reads_all and (loss is not None or loss_path is None)
    rows: Rows = read_table(
        data, options, Wanted(needed, patterns, only_needed, for_loss=for_loss, optional=roles.optional)
    )
    if target is None and isinstance(model, Scores):
        labelled, classes = rows, sorted_labels(model.named_columns(rows))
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
