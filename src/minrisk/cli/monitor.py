"""`minrisk monitor`."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

from minrisk.cli import flags
from minrisk.cli.flags import flag
from minrisk.cli.log_flags import GROUP_HELP, groups_of
from minrisk.cli.outputs import OutputFlags
from minrisk.cli.policy_file import loaded

CHECK_FAILED = 4
"""The exit status when a check that was asked for fails."""


def monitor(
    policy_path: flags.PolicyPath,
    data: flags.Data,
    target: Annotated[str | None, flag("--target", "COLUMN", "The class or number, where it is known.")] = None,
    time: Annotated[str | None, flag("--time", "COLUMN", "Each row's date or period; judge each period too.")] = None,
    every: Annotated[str | None, flag("--every", "SPAN", "The length of a period, such as 7d or 1mo.")] = None,
    group: Annotated[str | None, flag("--group", "COLUMN", GROUP_HELP)] = None,
    count: Annotated[str | None, flag("--count", "COLUMN", "How many independent cases each line stands for.")] = None,
    at_random: Annotated[bool, flag("--unlabelled-at-random", None, "Labels are missing by pure chance.")] = False,
    taken: Annotated[str | None, flag("--taken", "COLUMN", "The action taken, if it changes the outcome.")] = None,
    propensity: Annotated[str | None, flag("--propensity", "COLUMN", "The chance that this action had.")] = None,
    ignore: Annotated[flags.Repeated, flag("--ignore", "COLUMN", "A column that is known to move.")] = None,
    prior: flags.NewPrior = None,
    *,
    out: OutputFlags,
    reading: flags.DataFlags,
) -> None:
    """Check that a policy is still right, with or without labels. Exits with 4 if it is not now."""
    from minrisk.assess.evaluate import accumulate
    from minrisk.monitoring.judge import judge
    from minrisk.monitoring.monitor import ignored_columns, roles_and_watch
    from minrisk.tables.whole_periods import read_to_measure

    policy = loaded(policy_path, prior)
    unlabelled, groups = "random" if at_random else "skip", groups_of(group)
    roles, watch = roles_and_watch(
        policy, target, every, unlabelled, time=time, groups=groups, counts=count, taken=taken, propensity=propensity
    )
    ignored = ignored_columns(policy, ignore)
    with closing(read_to_measure(data, reading.options(), policy.decider, roles, "Monitoring")) as batches:
        accumulator = accumulate(policy, batches, roles, watch=watch)
    result = judge(policy, accumulator, ignored, out.title, out.unit)
    if out.report is not None:
        from minrisk.report.monitor import write_monitoring_report

        write_monitoring_report(result, out.report, out.report_names(data)["data_name"], Path(policy_path).name)
    out.show(result)
    if not result.ok:
        raise SystemExit(CHECK_FAILED)
