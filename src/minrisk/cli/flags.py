"""The flags that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer


def flag(name: str, value: str | None, help: str, group: str | None = None) -> Any:
    # A switch takes no value; without the empty name, its help would ask for "<bool>".
    return typer.Option(*name.split(), metavar=value or "", help=help, rich_help_panel=group, show_default=False)


PolicyPath = Annotated[Path, typer.Argument(metavar="POLICY", help="A policy file, from fit or solve.")]
Data = Annotated[str, typer.Argument(metavar="DATA", help="CSV, TSV, Parquet or xlsx; - is standard input.")]
Weight = Annotated[str | None, flag("--weight", "COLUMN", "The column of sample weights.")]
Seed = Annotated[int, flag("--seed", "N", "Seed for everything random. Default: 0.")]
NewPrior = Annotated[list[str] | None, flag("--prior", "CLASS=P", "Give the policy new class shares first.")]

Output = Annotated[Path | None, flag("--output -o", "POLICY", "Save the policy here.", "Output")]
Report = Annotated[Path | None, flag("--report", "HTML", "Write a report for the decision's owner.", "Output")]
Json = Annotated[bool, flag("--json", None, "Print the summary as JSON.", "Output")]

_BEST = "What is best"
CriterionName = Annotated[
    str | None,
    flag(
        "--criterion",
        "NAME",
        "min-error, min-risk, minimax or neyman-pearson. Default: neyman-pearson with --max-error, else min-risk "
        "with a loss, else min-error.",
        _BEST,
    ),
]
LossPath = Annotated[Path | None, flag("--loss", "FILE", "What each action costs under each class.", _BEST)]
Reject = Annotated[str | None, flag("--reject", "COST", "Add an action named reject, at this cost.", _BEST)]
Prior = Annotated[
    list[str] | None, flag("--prior", "CLASS=P", "A class's share in deployment. One class may be left out.", _BEST)
]
PriorRange = Annotated[
    list[str] | None, flag("--prior-range", "CLASS=LO:HI", "Minimax: where a class's share may lie.", _BEST)
]
MaxError = Annotated[
    list[str] | None,
    flag("--max-error", "CLASS=RATE", "Limit a class's error; CLASS:ACTION=RATE limits one action.", _BEST),
]
Confidence = Annotated[
    str | None, flag("--confidence", "P|none", "How sure the error limits must be on new data. Default: 0.95.", _BEST)
]
Capacity = Annotated[
    list[str] | None, flag("--capacity", "ACTION=SHARE", "Hold an action to a share of the rows.", _BEST)
]
Randomize = Annotated[bool, flag("--randomize", None, "Allow a random rule where that is better.", _BEST)]

_FILES = "Reading files"
Encoding = Annotated[str, flag("--encoding", "NAME", "The text encoding. Default: utf-8.", _FILES)]
Sheet = Annotated[str | None, flag("--sheet", "NAME", "The sheet of a workbook.", _FILES)]
Separator = Annotated[str | None, flag("--separator", "MARK", "What parts the fields, such as ';' or tab.", _FILES)]
Decimal = Annotated[str | None, flag("--decimal", "point|comma", "The decimal mark.", _FILES)]
Missing = Annotated[list[str] | None, flag("--missing", "WORD", "One more word for a missing value.", _FILES)]
Text = Annotated[list[str] | None, flag("--text", "COLUMN", "Read a column as categories.", _FILES)]
LossEncoding = Annotated[str | None, flag("--loss-encoding", "NAME", "For the loss file, if it differs.", _FILES)]
LossSheet = Annotated[str | None, flag("--loss-sheet", "NAME", "The sheet that holds the loss.", _FILES)]
LossSeparator = Annotated[str | None, flag("--loss-separator", "MARK", "For the loss file.", _FILES)]
LossDecimal = Annotated[str | None, flag("--loss-decimal", "point|comma", "For the loss file, if it differs.", _FILES)]
