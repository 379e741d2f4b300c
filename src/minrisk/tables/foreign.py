"""Formats that are not read, refused by name and not as a garbled CSV file."""

import re
from pathlib import Path

from minrisk.basics.errors import InputError

FOREIGN_FORMATS = {
    ".arff": "an ARFF file",
    ".dta": "a Stata file",
    **dict.fromkeys((".sav", ".zsav", ".por"), "an SPSS file"),
    **dict.fromkeys((".sas7bdat", ".xpt"), "a SAS file"),
    **dict.fromkeys((".rds", ".rda", ".rdata"), "an R file"),
    **dict.fromkeys((".feather", ".arrow"), "an Arrow file"),
    ".zip": "a ZIP archive",
}
_OPENINGS = {
    r"(?i)(?:[ \t]*(?:%.*)?\r?\n)*+[ \t]*@relation\s": "an ARFF file",
    r"\s*\[\s*\{\s*\"": "one JSON array",
}


def refuse_foreign_name(path: str) -> None:
    if kind := FOREIGN_FORMATS.get(Path(path.lower().removesuffix(".gz")).suffix):
        raise _not_read(path, kind)


def refuse_foreign_text(head: str, source: str) -> None:
    for opening, kind in _OPENINGS.items():
        if re.match(opening, head):
            raise _not_read(source, kind)


def _not_read(source: str, kind: str) -> InputError:
    return InputError(
        f"{source} is {kind}, which minrisk does not read. Save the table as CSV, Parquet, JSON Lines or xlsx."
    )
