import ast
import inspect
import json
import pickle
import re
from pathlib import Path

import numpy as np
import pytest
import typer

import minrisk as mr
from minrisk.basics.messages import Message, on_command_line, option, spelt
from minrisk.basics.options import OPTIONS, spelling_of
from minrisk.basics.parallel import map_blocks
from minrisk.cli.app import app

PACKAGE = Path(mr.__file__).parent
# The table of spellings, and the shell command that a report offers.
MAY_NAME_FLAGS = ("cli/", "basics/options.py", "report/command.py")
ROWS = {"p": np.linspace(0.01, 0.99, 50)}


def library_nodes():
    for path in PACKAGE.rglob("*.py"):
        if not (name := path.relative_to(PACKAGE).as_posix()).startswith(MAY_NAME_FLAGS):
            nodes = list(ast.walk(ast.parse(path.read_text("utf-8"))))
            docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
            yield from ((name, node) for node in nodes if node not in docstrings)


def referred_options():
    calls = [node for _, node in library_nodes() if isinstance(node, ast.Call)]
    firsts = [call.args[0] for call in calls if getattr(call.func, "id", "") in ("option", "worded")]
    return {first.value for first in firsts if isinstance(first, ast.Constant)}


def test_the_library_names_no_flag():
    flags = [
        f"{name}:{node.lineno}"
        for name, node in library_nodes()
        if isinstance(node, ast.Constant) and re.search(r"(?<![-\w])--[a-z]|in Python", str(node.value))
    ]
    assert flags == [], "Refer to the option with minrisk.basics.messages.option."


def test_every_option_that_is_listed_or_referred_to_exists():
    names = referred_options()
    assert {"confidence", "y"} <= names
    # The library holds the last of these in variables.
    for name in (*names, *OPTIONS, "low", "high", "novel", "tests", "observations", "not_missing"):
        assert_exists(spelling_of(name))


def assert_exists(spelling):
    commands = typer.main.get_command(app).commands
    words = {"minrisk", *commands, *(flag for one in commands.values() for part in one.params for flag in part.opts)}
    # A word in brackets is a table of the problem file.
    assert {word for word in spelling.flag.split() if word[0] != "[" and word != "or"} <= words

    takers = [mr.fit, mr.solve, mr.monitor, mr.to_sql, mr.read_loss, mr.Scores, mr.NeymanPearson]
    takers += [mr.Loss, mr.Loss.choosing, mr.Forecast, mr.Policy.decide, mr.Policy.reasons]
    arguments = {argument for taker in takers for argument in inspect.signature(taker).parameters}
    assert set(re.findall(r"(\w+)=", spelling.python)) <= arguments
    for owner, method in re.findall(r"(\w*)\.(\w+)\(", spelling.python):
        assert hasattr({"policy": mr.Policy, "loss": mr.Loss, "Loss": mr.Loss, "": mr.Summary}[owner], method)


@pytest.mark.parametrize(
    ("reference", "python", "command_line"),
    [
        (("every",), "every=", "--every"),
        (("confidence", None), "confidence=None", "--confidence none"),
        (("folds", 0), "folds=0", "--folds 0"),
        (("y", ...), "y=COLUMN", "--target COLUMN"),
        (("groups", "patient id"), "groups='patient id'", "--group 'patient id'"),
        (("text", ["zip"]), "text=['zip']", "--text zip"),
        (("with_prior", {"a": 0.1, 2: 0.3}), "policy.with_prior({'a': 0.1, 2: 0.3})", "--prior a=0.1 --prior 2=0.3"),
    ],
)
def test_each_front_end_spells_an_option_its_own_way(reference, python, command_line):
    text = f"Give {option(*reference)}."
    assert Message(text) == f"Give {python}."
    with on_command_line():
        assert Message(text) == f"Give {command_line}."


def test_an_error_has_a_kind_and_an_option_and_is_respelt_where_it_is_unpickled():
    with pytest.raises(mr.InputError, match="Give y=COLUMN") as caught:
        mr.fit(mr.MinError(), ROWS)
    assert (caught.value.kind, caught.value.option) == ("input", "y")
    with on_command_line():
        copy = pickle.loads(pickle.dumps(caught.value))
    assert "Give --target COLUMN" in str(copy)
    assert (copy.kind, copy.option, copy.message) == ("input", "y", str(copy))


def test_users_text_is_never_respelt():
    names = "--confidence none, confidence=None, {option('y')} and \\1"
    with on_command_line():
        message = Message(f"{names}: {option('time', '--every')}")
    assert (message, spelt(message.marked, "python")) == (f"{names}: --time --every", f"{names}: time='--every'")


def test_threads_speak_as_their_caller_does(monkeypatch):
    monkeypatch.setenv("MINRISK_THREADS", "2")
    with on_command_line():
        assert set(map_blocks(lambda start, stop: Message(option("every")), 4_000, 100)) == {"--every"}


def test_a_stored_note_reads_in_the_terms_of_whoever_loads_it(tmp_path, capsys):
    scores = mr.Scores(proba={"bad": "p"}, trained_prior={"bad": 0.5})
    policy = mr.fit(mr.MinRisk(mr.Loss.zero_one(["bad", "good"])), ROWS, model=scores)
    policy.save(tmp_path / "python.json")
    app(["show", str(tmp_path / "python.json"), "--json"], standalone_mode=False)
    assert any(note.endswith("with --prior.") for note in json.loads(capsys.readouterr().out)["notes"])

    with on_command_line():
        mr.load(tmp_path / "python.json").save(tmp_path / "shell.json")
    notes = mr.load(tmp_path / "shell.json").summary.notes
    assert notes == policy.summary.notes
    assert [note[-12:] for note in notes if note.option == "prior"] == ["with prior=."]
