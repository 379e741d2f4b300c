"""`minrisk solve`."""

from pathlib import Path
from typing import Annotated

import typer

from minrisk.cli import flags
from minrisk.cli.outputs import check_outputs, print_summary, tell_written
from minrisk.cli.pairs import shares


def solve(
    problem: Annotated[
        Path, typer.Argument(metavar="PROBLEM", help="A TOML file that names each class's distribution.")
    ],
    seed: flags.Seed = 0,
    criterion: flags.CriterionName = None,
    loss: flags.LossPath = None,
    reject: flags.Reject = None,
    prior: flags.Prior = None,
    prior_range: flags.PriorRange = None,
    max_error: flags.MaxError = None,
    confidence: flags.Confidence = None,
    capacity: flags.Capacity = None,
    randomize: flags.Randomize = False,
    output: flags.Output = None,
    report: flags.Report = None,
    json: flags.Json = False,
    encoding: flags.Encoding = "utf-8",
    sheet: flags.Sheet = None,
    separator: flags.Separator = None,
    decimal: flags.Decimal = None,
) -> None:
    """Find the exact best policy for known distributions."""
    from minrisk.cli.criterion import CriterionFlags
    from minrisk.criteria.min_error import MinError
    from minrisk.learn.solve import solve as solve_policy
    from minrisk.tables.problem_file import read_problem

    check_outputs([output, report], [problem, loss])
    stated = read_problem(problem)
    classes, table = list(stated.distributions), None if criterion == MinError.name else stated.loss
    if loss is not None:
        from minrisk.tables.loss_file import read_loss

        table = read_loss(loss, encoding=encoding, sheet=sheet, separator=separator, decimal=decimal, classes=classes)
    wanted = CriterionFlags(criterion, reject, prior_range, max_error, confidence, capacity, randomize)
    priors = shares(prior, "--prior", "CLASS=P") or stated.prior
    policy = solve_policy(wanted.criterion(table, classes), stated.distributions, prior=priors, seed=seed)
    if report is not None:
        from minrisk.report.write import write_report

        write_report(policy, report)
    if output is not None:
        policy.save(output)
    print_summary(policy.summary, json)
    tell_written(output, report)
