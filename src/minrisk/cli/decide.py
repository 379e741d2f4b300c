"""`minrisk decide`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from minrisk.basics.errors import InputError
from minrisk.cli import flags
from minrisk.cli.flags import Repeated, flag
from minrisk.cli.outputs import tell
from minrisk.cli.policy_file import loaded

_MOST_TALLIED = 12


def decide(
    policy_path: flags.PolicyPath,
    data: flags.Data,
    output: Annotated[
        Path | None, flag("--output -o", "FILE", "Write CSV or Parquet here. Default: CSV on standard output.")
    ] = None,
    details: Annotated[bool, flag("--details", None, "Add each class's posterior and each action's risk.")] = False,
    reasons: Annotated[
        int | None, flag("--reasons", "N", "Add the N features that pushed each row most towards its action.")
    ] = None,
    prior: Annotated[
        Repeated, flag("--prior", "CLASS=P|estimate", "New class shares, or estimate them from these rows.")
    ] = None,
    hard_capacity: Annotated[
        bool, flag("--hard-capacity", None, "Keep the capacity on this input exactly, not on average.")
    ] = False,
    limit: Annotated[
        Repeated, flag("--limit", "QUOTA", "A count or a sum for this run, in place of the policy's like it.")
    ] = None,
    after: Annotated[
        Path | None,
        flag("--after", "FILE", "Rows already decided, with their action. Their places in a quota are used."),
    ] = None,
    id: Annotated[
        str | None, flag("--id", "COLUMN", "The key for a random rule and for ties. Default: the row.")
    ] = None,
    seed: flags.Seed = 0,
    on_missing: Annotated[
        str | None, flag("--on-missing", "ACTION", "The action for a row that lacks a score or a loss's column.")
    ] = None,
    explain: Annotated[
        int | None, flag("--explain", "ROW", "Print the worked steps for one row instead; the first is 1.")
    ] = None,
    *,
    reading: flags.DataFlags,
) -> None:
    """Add each row's action to a table."""
    from minrisk.cli.decide_stream import decide_file, explain_row

    estimate = prior == ["estimate"]
    policy = loaded(policy_path, None if estimate else prior, "CLASS=P or as 'estimate' alone")
    policy, options = replace(policy, decider=policy.decider.with_quotas(limit)), reading.options()
    if explain is not None:
        if output or hard_capacity or estimate or limit or after:
            raise InputError(
                "--explain prints one row on its own. Leave out -o, --hard-capacity, --limit, --after and --prior "
                "estimate."
            )
        print(explain_row(policy, data, options, explain, id, seed))
        return
    how = {"id": id, "seed": seed, "hard_capacity": hard_capacity, "on_missing": on_missing}
    counts = decide_file(
        policy, data, output, options, how, details=details, reasons=reasons, estimate_prior=estimate, after=after
    )
    if output is not None:
        tally = [f"{action} {count:,}" for action, count in counts.most_common() if count]
        more = ", …" if len(tally) > _MOST_TALLIED else ""
        tell(f"Wrote {counts.total():,} rows to {output}: {', '.join(tally[:_MOST_TALLIED])}{more}")
