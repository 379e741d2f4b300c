"""`minrisk evaluate`."""

import os
from functools import partial
from typing import Annotated

import minrisk as mr
from minrisk.cli import flags
from minrisk.cli.flags import Repeated, flag
from minrisk.cli.log_flags import LogFlags
from minrisk.cli.monitor import CHECK_FAILED
from minrisk.cli.outputs import OutputFlags
from minrisk.cli.pairs import shares
from minrisk.cli.policy_file import loaded

_CELLS_SEARCHED_FOR_COPIES = 2_000_000


def evaluate(
    policy_path: flags.PolicyPath,
    data: flags.Data,
    target: Annotated[str, flag("--target", "COLUMN", "The column that holds each row's class, or number.")],
    by: Annotated[str | None, flag("--by", "COLUMN", "Break the figures down by this column's values.")] = None,
    prior: flags.NewPrior = None,
    reweight: Annotated[
        Repeated, flag("--reweight", "CLASS=P", "Count the rows as these class shares, and keep the rule.")
    ] = None,
    strict: Annotated[bool, flag("--strict", None, "Exit with 4 if a limit is broken.")] = False,
    *,
    out: OutputFlags,
    log: LogFlags,
    reading: flags.DataFlags,
    loss_reading: flags.LossFileFlags,
) -> None:
    """Measure a policy on labelled rows, and check its promises."""
    from minrisk.assess.evaluate import evaluate_batches
    from minrisk.assess.remembered import roles_for
    from minrisk.tables.whole_periods import read_to_measure

    policy, options = loaded(policy_path, prior), reading.options()
    roles = roles_for(policy, y=target, by=by, **log.arguments(loss_reading.options(options), policy.loss))
    read = partial(read_to_measure, data, options, policy.decider, roles, "Evaluating", _CELLS_SEARCHED_FOR_COPIES)
    # Immature periods take a second pass, and a pipe cannot be read twice.
    kept = list(read()) if roles.skips and roles.time is not None and not os.path.isfile(data) else None
    summary = evaluate_batches(policy, lambda: kept or read(), roles, shares(reweight, "--reweight"))
    if out.report is not None:
        mr.write_report(policy, out.report, summary=summary, **out.report_names(data))
    out.show(summary)
    if strict and any(check.verdict == "broken" for check in summary.limit_checks):
        raise SystemExit(CHECK_FAILED)
