import json
import re
from pathlib import Path

import numpy as np
import pytest

import minrisk as mr
from minrisk.basics.messages import on_command_line
from tests.support import ROOT

PRIOR = '[unknown.demand]\ndistribution = "poisson"\nmu = 12\n'
FORMULA = "4 * max(demand - order, 0) + max(order - demand, 0)"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("prior.toml").write_text(PRIOR)
    Path("draws.csv").write_text("chain,draw,demand\n" + "".join(f"0,{i},{i * 37 % 101}\n" for i in range(101)))


def test_a_problem_file_is_solved_saved_and_run_on_readings(run):
    run("solve", ROOT / "examples" / "resistor.toml", "-o", "policy.json")
    Path("parts.csv").write_text("x\n1500.1\n1500.16\n")
    assert [line.split(",")[1] for line in run("decide", "policy.json", "parts.csv").split()[1:]] == [
        "ship",
        "scrap",
    ]


def test_a_number_is_chosen_by_flags_or_by_the_file(run):
    Path("whole.toml").write_text(f'{PRIOR}[loss]\nchoose = "order"\nformula = "{FORMULA}"\nstep = 4\n')
    by_flags = run("solve", "prior.toml", "--choose", "order", "--loss-formula", FORMULA, "--step", "4", "--json")
    assert json.loads(by_flags) == json.loads(run("solve", "whole.toml", "--json"))
    assert json.loads(by_flags)["baseline_action"] == 16


def test_draws_are_read_from_a_file_and_so_is_their_loss(run):
    Path("loss.csv").write_text("action,loss\nopen,20 - demand\nshut,0\n")
    summary = json.loads(run("solve", "--draws", "draws.csv", "--loss", "loss.csv", "--json"))
    assert summary["action_risk"] == {"open": -30, "shut": 0}
    assert summary["evpi"] == pytest.approx(np.arange(21).sum() / 101)
    assert list(summary["evppi"]) == ["demand"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "Give a problem file"),
        (["prior.toml"], "--choose"),
        (["prior.toml", "--draws", "draws.csv"], "does not go with --draws"),
        (["prior.toml", "--choose", "order", "--loss-formula", FORMULA, "--observations", "3"], "[measurement]"),
        (["--draws", "draws.csv", "--choose", "order", "--loss-formula", "abs(order - sales)"], "'sales'"),
    ],
)
def test_a_mistake_is_named_in_the_terms_of_the_command_line(run, words, message):
    with on_command_line(), pytest.raises(mr.InputError, match=re.escape(message)):
        run("solve", *words)
