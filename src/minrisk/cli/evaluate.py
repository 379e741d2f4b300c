"""`minrisk evaluate`."""

import os
import sys
from collections.abc import Iterator
from contextlib import closing
from typing import Annotated, Any

import minrisk as mr
from minrisk.cli import flags
from minrisk.cli.flags import Repeated, flag
from minrisk.cli.log_flags import LogFlags
from minrisk.cli.monitor import CHECK_FAILED
from minrisk.cli.outputs import print_summary, report_names, tell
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
    report: flags.Report = None,
    title: flags.Title = None,
    unit: flags.Unit = None,
    json: flags.Json = False,
    *,
    log: LogFlags,
    reading: flags.DataFlags,
    loss_reading: flags.LossFileFlags,
) -> None:
    """Measure a policy on labelled rows, and check its promises."""
    from minrisk.assess.evaluate import evaluate_batches
    from minrisk.assess.remembered import roles_for
    from minrisk.tables.header import Wanted
    from minrisk.tables.whole_periods import read_whole_periods

    policy, options = loaded(policy_path, prior), reading.options()
    roles = roles_for(policy, y=target, by=by, **log.arguments(loss_reading.options(options), policy.loss))
    needed = list(dict.fromkeys([*policy.decider.columns_in(()), *roles.columns]))
    wanted = Wanted(
        needed, only=not policy.decider.has_optional_columns, for_policy=policy.columns, optional=roles.optional
    )

    def read() -> Iterator[Any]:
        # A log's chances are judged on all its rows: a part of one that is sorted by action shows one action alone.
        first = _CELLS_SEARCHED_FOR_COPIES if roles.taken is None else sys.maxsize
        batches = read_whole_periods(data, options, wanted, policy.decider, "Evaluating", roles.time, first_cells=first)
        with closing(batches):
            yield from batches

    # Immature periods take a second pass, and a pipe cannot be read twice.
    kept = list(read()) if roles.skips and roles.time is not None and not os.path.isfile(data) else None
    summary = evaluate_batches(policy, lambda: kept or read(), roles, shares(reweight, "--reweight"))
    if report is not None:
        mr.write_report(policy, report, summary=summary, **report_names(title, unit, data))
    print_summary(summary, json)
    if report is not None:
        tell(f"Wrote the report to {report}")
    if strict and any(check.verdict == "broken" for check in summary.limit_checks):
        raise SystemExit(CHECK_FAILED)
