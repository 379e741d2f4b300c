"""`minrisk solve`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

import minrisk as mr
from minrisk.basics.errors import InputError
from minrisk.cli.criterion import CriterionFlags
from minrisk.cli.flags import FileFlags, PolicyOutput, Seed, flag
from minrisk.cli.outputs import OutputFlags
from minrisk.cli.pairs import shares

_Problem = Annotated[
    Path | None, typer.Argument(metavar="PROBLEM", help="A TOML file: each class's distribution, or a number's prior.")
]
_Draws = Annotated[str | None, flag("--draws", "FILE", "Posterior draws, with a column for each unknown.")]
_Horizon = Annotated[int | None, flag("--horizon", "N", "The most tests that one case may have in all.")]
_Observations = Annotated[
    str | None, flag("--observations", "N|best", "How many independent draws each case has, or the best number.")
]


def solve(
    context: typer.Context,
    problem: _Problem = None,
    *,
    draws: _Draws = None,
    horizon: _Horizon = None,
    observations: _Observations = None,
    seed: Seed = 0,
    best: CriterionFlags,
    output: PolicyOutput = None,
    out: OutputFlags,
    files: FileFlags,
) -> None:
    """Find the best policy for known distributions, a prior on a number, or posterior draws."""
    from minrisk.tables.header import Wanted
    from minrisk.tables.problem_file import Problem, read_problem
    from minrisk.tables.read import read_table

    if problem is None and draws is None:
        raise InputError("Give a problem file, or posterior draws with --draws FILE.")
    stated = Problem() if problem is None else read_problem(problem, has_draws=draws is not None)
    classes = list(stated.distributions or ())
    loss = None if best.name == mr.MinError.name else stated.loss
    if best.loss is not None:
        # With draws, a sheet is theirs.
        reading = replace(files, sheet=None) if draws else files
        loss = mr.read_loss(best.loss, **vars(reading), classes=classes or None)
    criterion = best.criterion(loss, classes)
    evidence: dict[str, Any] = {
        "prior": shares(best.prior, "--prior") or stated.prior,
        "unknown": stated.unknown
        if draws is None
        else read_table(draws, files.options(), Wanted(hints=loss.columns if loss else ())),
        "measurement": stated.measurement,
        "tests": stated.tests,
        "horizon": horizon,
        "observations": int(observations) if observations and observations.isdecimal() else observations,
    }
    out.deliver(context, mr.solve(criterion, stated.distributions, **evidence, seed=seed), output)
