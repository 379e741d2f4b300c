"""`minrisk demo`: the whole path on scikit-learn's copy of the Wisconsin breast-cancer data, or an example's files."""

import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from minrisk.basics.atomic import atomic_file
from minrisk.basics.errors import InputError
from minrisk.cli.flags import flag

_LOSS = "action,benign,malignant\ndischarge,0,50\nbiopsy,5,0\nretest,1,4\n"
_RESULTS = ("policy.json", "decisions.csv", "report.html")


def demo(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="Where to write.")] = Path("minrisk-demo"),
    example: Annotated[
        str | None,
        flag("--example", "NAME", "Only write files: lending, diagnosis, cascade, campaign or stock."),
    ] = None,
) -> None:
    """Write sample data and a loss file, then fit, decide, evaluate and report."""
    if example is not None:
        _write_example(folder, example)
        return
    _write_inputs(folder, _tables() | {"loss.csv": _LOSS}, _RESULTS)
    train, test, loss, policy, decisions, report = (
        str(folder / name) for name in ("train.csv", "test.csv", "loss.csv", *_RESULTS)
    )
    print(f"Measurements of breast tumours are in {train} and {test}.")
    print(f"{loss} says what each action costs under each diagnosis (made-up figures):\n\n{_LOSS}", end="")
    for arguments in (
        ["fit", train, "--target", "diagnosis", "--loss", loss, "-o", policy, "--report", report],
        ["decide", policy, test, "-o", decisions],
        ["evaluate", policy, test, "--target", "diagnosis"],
    ):
        print(f"\n$ minrisk {shlex.join(arguments)}", flush=True)
        if status := context.find_root().command.main(arguments, "minrisk", standalone_mode=False):
            sys.exit(status)
    print(f"\nOpen {report} in a browser. Then run the same three commands on your own files.")


def _write_example(folder: Path, name: str) -> None:
    from minrisk.cli.examples import EXAMPLES
    from minrisk.data.names import suggestion

    if name not in EXAMPLES:
        raise InputError(f"Unknown --example {name!r}. {suggestion(name, list(EXAMPLES))}")
    files = EXAMPLES[name].files()
    _write_inputs(folder, files)
    print(f"Wrote {', '.join(files)}. The data are simulated.")
    print(f"In the folder {folder}, try:\n\n$ minrisk {EXAMPLES[name].first_command}")


def _tables() -> dict[str, str]:
    """Every third row is kept for the test."""
    import polars as pl
    from sklearn.datasets import load_breast_cancer

    data = load_breast_cancer()
    table = pl.DataFrame(data.data, schema=[name.replace(" ", "_") for name in data.feature_names], orient="row")
    table = table.with_columns(diagnosis=pl.Series(data.target_names[data.target].tolist()))
    for_test = pl.int_range(pl.len()) % 3 == 2
    return {"train.csv": table.filter(~for_test).write_csv(), "test.csv": table.filter(for_test).write_csv()}


def _write_inputs(folder: Path, texts: dict[str, str], results: tuple[str, ...] = ()) -> None:
    """The demo overwrites only an earlier demo, and not even that if its inputs have been edited."""
    inputs = {name: text.encode() for name, text in texts.items()}
    ours = [name for name in inputs if (folder / name).is_file() and (folder / name).read_bytes() == inputs[name]]
    if "train.csv" in ours:
        ours += results
    for name in (*inputs, *results):
        # The demo makes no links, and writing through one would replace a file elsewhere.
        if (folder / name).is_symlink() or (name not in ours and (folder / name).exists()):
            raise InputError(f"The demo would overwrite {folder / name}. Name another folder: minrisk demo FOLDER.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {folder}: {error.strerror}. Name another.") from None
    for name, content in inputs.items():
        with atomic_file(folder / name) as stream:
            stream.write(content)
