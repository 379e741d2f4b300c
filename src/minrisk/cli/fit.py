"""`minrisk fit`."""

from pathlib import Path
from typing import Annotated

import typer

import minrisk as mr
from minrisk.basics.errors import InputError
from minrisk.cli import flags
from minrisk.cli.criterion import CriterionFlags
from minrisk.cli.evidence_flags import FEATURES, EvidenceFlags
from minrisk.cli.flags import Repeated, flag
from minrisk.cli.log_flags import LOGS, LogFlags
from minrisk.cli.outputs import OutputFlags, tell
from minrisk.cli.pairs import shares

_FITTING = "Fitting"


def fit(
    context: typer.Context,
    data: flags.Data,
    target: Annotated[str | None, flag("--target", "COLUMN", "The column of each row's class, or number.")] = None,
    seed: flags.Seed = 0,
    *,
    best: CriterionFlags,
    log: LogFlags,
    delay: Annotated[str | None, flag("--delay", "SPAN", "How long a label takes to arrive, such as 7d.", LOGS)] = None,
    evidence: EvidenceFlags,
    ignore: Annotated[Repeated, flag("--ignore", "COLUMN", "Leave a column out.", FEATURES)] = None,
    novel: Annotated[
        Repeated, flag("--novel", "ACTION=RATE", "The action for rows unlike every class.", FEATURES)
    ] = None,
    tests: Annotated[
        Path | None,
        flag("--tests", "FILE", "Tests that can be bought: a TOML file of their costs and columns.", _FITTING),
    ] = None,
    leaves: Annotated[
        int | None, flag("--leaves", "N", "Make the policy a short rule: a tree of at most N leaves.", _FITTING)
    ] = None,
    explore: Annotated[
        float, flag("--explore", "SHARE", "Give this share of the rows another action, to learn from.", _FITTING)
    ] = 0.0,
    calibrate: Annotated[
        str, flag("--calibrate", "NAME", "auto (the default), none, affine, temperature or isotonic.", _FITTING)
    ] = "auto",
    folds: Annotated[int, flag("--folds", "N", "Folds, or periods with --time; 0 skips. Default: 5.", _FITTING)] = 5,
    output: flags.PolicyOutput = None,
    out: OutputFlags,
    reading: flags.TrainingDataFlags,
    loss_reading: flags.LossFileFlags,
) -> None:
    """Find the best policy from labelled rows or a model's scores, and say how good it is."""
    from minrisk.assess.roles import Roles
    from minrisk.cli.fit_inputs import labelled_rows, loss_in_file, loss_unless_unclear, wanted_columns
    from minrisk.tables.problem_file import read_tests_file
    from minrisk.tables.read import read_table

    model = evidence.chosen(is_by_action=log.taken is not None)
    offered = None if tests is None else read_tests_file(tests)
    options = reading.options()
    loss_options, loss = loss_reading.options(options), best.choosing()
    others = [*(ignore or ()), *best.columns]
    if target is None and not isinstance(model, mr.Scores | mr.Forecast):
        raise InputError(
            "Say which column holds the class with --target COLUMN, or name another model's output with "
            "--proba CLASS=COLUMN."
        )
    if best.loss is not None:
        loss = loss_unless_unclear(best.loss, loss_options)
    arguments = log.arguments(loss_options, loss)
    roles = Roles(y=target, **arguments)
    # Any column may be a key, or tell copies from ties; and a loss that is still to be read may name any.
    seeks_groups = target is not None and log.group is None
    reads_all = bool(offered) or seeks_groups or (best.loss is not None and loss is None)
    rows = read_table(data, options, wanted_columns(model, roles, loss, others, reads_all))
    labelled, classes = labelled_rows(rows, model, roles, loss)
    if best.loss is not None and loss is None:
        loss = loss_in_file(best.loss, loss_options, classes)
    policy = mr.fit(
        best.criterion(loss, classes),
        rows,
        target,
        model=model,
        calibrate=calibrate,
        prior=shares(best.prior, "--prior"),
        ignore=ignore or (),
        novel=shares(novel, "--novel", "ACTION=RATE"),
        folds=folds,
        seed=seed,
        delay=delay,
        tests=offered,
        leaves=leaves,
        explore=explore,
        **arguments,
    )
    out.deliver(context, policy, output, data, X=labelled, y=target)
    if output is None and not out.json:
        tell("The policy was not saved. To decide with it, add -o policy.json")
