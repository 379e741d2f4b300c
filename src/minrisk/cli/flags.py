"""The flags that several commands share. A family of flags is a dataclass, which a command receives as one value."""

from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any, TypeAlias

import typer

from minrisk.tables.options import ReadOptions

Repeated: TypeAlias = list[str] | None


def flag(name: str, value: str | None, help: str, group: str | None = None) -> Any:
    return typer.Option(*name.split(), metavar=value, help=help, rich_help_panel=group, show_default=False)


def with_families(command: Callable[..., None]) -> Callable[..., None]:
    """`command` as Typer must see it: with one parameter for each field of a family."""
    declared = signature(command).parameters
    families: dict[str, Any] = {name: one.annotation for name, one in declared.items() if is_dataclass(one.annotation)}

    def run(**given: Any) -> None:
        for name, family in families.items():
            given[name] = family(**{field.name: given.pop(field.name) for field in fields(family)})
        command(**given)

    flat: list[Parameter] = []
    for name, parameter in declared.items():
        flat += _flags_of(families[name]) if name in families else [parameter]
    run.__name__, run.__doc__ = command.__name__, command.__doc__
    run.__annotations__ = {one.name: one.annotation for one in flat}
    vars(run)["__signature__"] = Signature([one.replace(kind=Parameter.KEYWORD_ONLY) for one in flat])
    return run


def _flags_of(family: type) -> list[Parameter]:
    """No flag of a family is required: a field with no default is None when its flag is not given."""
    members = signature(family).parameters.values()
    return [one.replace(default=None) if one.default is Parameter.empty else one for one in members]


PolicyPath = Annotated[Path, typer.Argument(metavar="POLICY", help="A policy file, from fit or solve.")]
Data = Annotated[
    str, typer.Argument(metavar="DATA", help="CSV, TSV, JSON Lines, Parquet or xlsx; - is standard input.")
]
Seed = Annotated[int, flag("--seed", "N", "Seed for everything random. Default: 0.")]
NewPrior = Annotated[Repeated, flag("--prior", "CLASS=P", "Give the policy new class shares first.")]
PolicyOutput = Annotated[Path | None, flag("--output -o", "POLICY", "Save the policy here.", "Output")]
Json = Annotated[bool, flag("--json", None, "Print the summary as JSON.", "Output")]

_FILES = "Reading files"


@dataclass(frozen=True, kw_only=True)
class FileFlags:
    """How any file is read. Each field has its namesake in `ReadOptions`."""

    encoding: Annotated[str, flag("--encoding", "NAME", "The text encoding. Default: utf-8.", _FILES)] = "utf-8"
    sheet: Annotated[str | None, flag("--sheet", "NAME", "The sheet of a workbook.", _FILES)]
    separator: Annotated[str | None, flag("--separator", "MARK", "What parts the fields, such as ';' or tab.", _FILES)]
    decimal: Annotated[str | None, flag("--decimal", "point|comma", "The decimal mark.", _FILES)]

    def options(self) -> ReadOptions:
        return ReadOptions(**{name: value for name, value in vars(self).items() if value is not None})


@dataclass(frozen=True, kw_only=True)
class DataFlags(FileFlags):
    no_header: Annotated[bool, flag("--no-header", None, "The first row is data; name columns x1, x2, …", _FILES)] = (
        False
    )
    missing: Annotated[
        Repeated, flag("--missing", "WORD", "A word or code for a missing value; COLUMN=WORD for one column.", _FILES)
    ]
    not_missing: Annotated[
        Repeated, flag("--not-missing", "WORD", "Keep a word such as NA as a category; or COLUMN=WORD.", _FILES)
    ]


@dataclass(frozen=True, kw_only=True)
class TrainingDataFlags(DataFlags):
    text: Annotated[Repeated, flag("--text", "COLUMN", "Read a column as categories.", _FILES)]


@dataclass(frozen=True)
class LossFileFlags:
    loss_encoding: Annotated[str | None, flag("--loss-encoding", "NAME", "For the loss file, if it differs.", _FILES)]
    loss_sheet: Annotated[str | None, flag("--loss-sheet", "NAME", "The sheet that holds the loss.", _FILES)]
    loss_separator: Annotated[str | None, flag("--loss-separator", "MARK", "For the loss file.", _FILES)]
    loss_decimal: Annotated[
        str | None, flag("--loss-decimal", "point|comma", "For the loss file, if it differs.", _FILES)
    ]

    def options(self, data: ReadOptions) -> ReadOptions:
        """A loss file has the data's encoding and decimal mark, unless it is given its own."""
        return ReadOptions(
            self.loss_encoding or data.encoding, self.loss_sheet, self.loss_separator, self.loss_decimal or data.decimal
        )
