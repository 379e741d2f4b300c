"""No command replaces one of its inputs, or writes two outputs to one file."""

import shlex
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import pytest
import typer
import xlsxwriter

import minrisk as mr
from minrisk.cli.app import _Command
from minrisk.cli.flags import flag

FIT = "fit cases.csv --target y --proba bad=p --loss loss.csv --realised-loss paid.csv --against-policy old.json"
EVALUATE = "evaluate policy.json cases.csv --target y --realised-loss paid.csv --against-policy old.json"
COMMANDS = [
    f"{FIT} --tests tests.toml -o",
    f"{FIT} --report",
    f"{EVALUATE} --report",
    "solve problem.toml --loss loss.csv -o",
    "decide policy.json cases.csv -o",
    "decide policy.json book.xlsx -o",
    "monitor policy.json cases.csv --report",
    "export policy.json --sql sqlite -o",
]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("cases.csv").write_text("Export of 3 March;\n;\np;y\n0,1;good\n0,9;bad\n")
    for name in ("loss.csv", "paid.csv", "tests.toml", "problem.toml"):
        Path(name).write_text("action,good,bad\npass,0,5\nflag,1,0\n")
    policy = mr.fit(mr.MinRisk(mr.read_loss("loss.csv")), {"p": [0.1]}, model=mr.Scores(proba={"bad": "p"}))
    policy.save("policy.json")
    policy.save("old.json")
    with xlsxwriter.Workbook("book.xlsx") as book:
        book.add_worksheet("cases").write_column(0, 0, ["p", 0.1])
        book.add_worksheet("ledger").write(0, 0, "=1+1")


def contents():
    return {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}


def other_name(name, way):
    alias = Path(f"alias{Path(name).suffix}")
    alias.unlink(missing_ok=True)
    if way in ("symlink_to", "hardlink_to"):
        getattr(alias, way)(name)
        return alias
    return {"same": name, "absolute": Path(name).absolute(), "roundabout": f"absent/../{name}"}[way]


@pytest.mark.parametrize("way", ["same", "absolute", "roundabout", "symlink_to", "hardlink_to"])
@pytest.mark.parametrize("command", COMMANDS)
def test_no_input_is_overwritten_by_any_path_or_link(run, command, way):
    for name in filter(lambda word: Path(word).exists(), shlex.split(command)):
        output = other_name(name, way)
        before = contents()
        with pytest.raises(mr.InputError, match=f"would overwrite .* {name}: they are one file"):
            run(command, output)
        assert contents() == before


def test_a_file_on_standard_input_is_not_overwritten(run, monkeypatch):
    with Path("cases.csv").open() as stream:
        monkeypatch.setattr("sys.stdin", stream)
        with pytest.raises(mr.InputError, match=r"cases\.csv would overwrite standard input"):
            run("decide policy.json - -o cases.csv")


@pytest.mark.parametrize("command", ["decide policy.json cases.csv", "export policy.json --sql sqlite -o cases.csv"])
def test_standard_output_is_not_added_to_another_file_of_the_command(run, command):
    before = contents()
    with Path("cases.csv").open("a") as stream, redirect_stdout(stream), pytest.raises(mr.InputError, match="one file"):
        run(command)
    assert contents() == before


@pytest.mark.parametrize("report", ["new", "./new", "link"])
def test_two_outputs_cannot_share_a_file_that_does_not_exist_yet(run, report):
    Path("link").symlink_to("new")
    with pytest.raises(mr.InputError, match="would overwrite --output new"):
        run(f"{FIT} -o new --report {report}")


def test_one_file_may_be_two_inputs_and_an_earlier_output_is_replaced(run):
    Path("report.html").write_text("earlier")
    run("evaluate policy.json cases.csv --target y --against-policy policy.json --report report.html")
    assert "<html" in Path("report.html").read_text("utf-8")


@pytest.mark.parametrize("kind", [Path, str, list[Path]])
def test_a_new_flag_for_a_file_is_protected_without_being_listed(kind):
    app = typer.Typer()

    @app.command(cls=_Command)
    def command(new: Annotated[kind, flag("--new", "FILE", "")], output: Annotated[Path, flag("--output", "FILE", "")]):
        output.write_text("lost")

    with pytest.raises(mr.InputError, match="would overwrite --new"):
        app(["--new", "cases.csv", "--output", "cases.csv"], standalone_mode=False)


def test_the_demo_writes_through_no_link(run):
    from minrisk.cli.demo import _tables

    Path("demo").mkdir()
    Path("demo/train.csv").write_bytes(_tables()["train.csv"].encode())
    Path("demo/decisions.csv").symlink_to(Path("cases.csv").absolute())
    with pytest.raises(mr.InputError, match=r"would overwrite demo.decisions\.csv"):
        run("demo demo")
