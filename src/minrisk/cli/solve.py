"""`minrisk solve`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import minrisk as mr
from minrisk.cli.criterion import CriterionFlags
from minrisk.cli.flags import FileFlags, Seed, flag
from minrisk.cli.outputs import OutputFlags
from minrisk.cli.pairs import shares

_Problem = Annotated[Path, typer.Argument(metavar="PROBLEM", help="A TOML file that names each class's distribution.")]
_Horizon = Annotated[int | None, flag("--horizon", "N", "The most tests that one case may have in all.")]
_Observations = Annotated[int | None, flag("--observations", "N", "How many independent draws each case already has.")]


def solve(
    context: typer.Context,
    problem: _Problem,
    *,
    horizon: _Horizon = None,
    observations: _Observations = None,
    seed: Seed = 0,
    best: CriterionFlags,
    out: OutputFlags,
    files: FileFlags,
) -> None:
    """Find the exact best policy for known distributions."""
    from minrisk.tables.problem_file import read_problem

    stated = read_problem(problem)
    classes = list(stated.distributions)
    loss = None if best.name == mr.MinError.name else stated.loss
    if best.loss is not None:
        loss = mr.read_loss(best.loss, **vars(files), classes=classes)
    prior = shares(best.prior, "--prior") or stated.prior
    criterion = best.criterion(loss, classes)
    evidence: dict[str, Any] = {"tests": stated.tests, "horizon": horizon, "observations": observations}
    out.deliver(context, mr.solve(criterion, stated.distributions, prior=prior, **evidence, seed=seed))
