"""`minrisk decide`."""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from minrisk.basics.errors import InputError
from minrisk.cli import flags
from minrisk.cli.flags import flag
from minrisk.cli.outputs import check_outputs, tell
from minrisk.cli.pairs import shares

if TYPE_CHECKING:
    from minrisk.policy.policy import Policy
    from minrisk.tables.options import ReadOptions


def decide(
    policy_path: flags.PolicyPath,
    data: flags.Data,
    output: Annotated[
        Path | None, flag("--output -o", "FILE", "Write CSV or Parquet here. Default: CSV on standard output.")
    ] = None,
    details: Annotated[bool, flag("--details", None, "Add each class's posterior and each action's risk.")] = False,
    prior: Annotated[
        list[str] | None, flag("--prior", "CLASS=P|estimate", "New class shares, or estimate them from these rows.")
    ] = None,
    hard_capacity: Annotated[
        bool, flag("--hard-capacity", None, "Keep the capacity on this input exactly, not on average.")
    ] = False,
    id: Annotated[str | None, flag("--id", "COLUMN", "The key by which a random rule draws. Default: the row.")] = None,
    seed: flags.Seed = 0,
    on_missing: Annotated[
        str | None, flag("--on-missing", "ACTION", "The action for a row that lacks a score or a loss's column.")
    ] = None,
    explain: Annotated[
        int | None, flag("--explain", "ROW", "Print the worked steps for one row instead; the first is 1.")
    ] = None,
    encoding: flags.Encoding = "utf-8",
    sheet: flags.Sheet = None,
    separator: flags.Separator = None,
    decimal: flags.Decimal = None,
    missing: flags.Missing = None,
) -> None:
    """Add each row's action to a table."""
    from minrisk.cli.decide_stream import decide_file
    from minrisk.policy.policy import load
    from minrisk.tables.options import ReadOptions

    check_outputs([output], [policy_path])
    policy, estimate = load(policy_path), prior == ["estimate"]
    if not estimate and (priors := shares(prior, "--prior", "CLASS=P or as 'estimate' alone")):
        policy = policy.with_prior(priors)
    options = ReadOptions(encoding, sheet, separator, decimal, missing or ())
    if explain is not None:
        if output or hard_capacity or estimate:
            raise InputError("--explain prints one row on its own. Leave out -o, --hard-capacity and --prior estimate.")
        _explain_row(policy, data, options, explain, id, seed)
        return
    counts = decide_file(
        policy,
        data,
        output,
        options,
        details=details,
        estimate_prior=estimate,
        hard_capacity=hard_capacity,
        id=id,
        seed=seed,
        on_missing=on_missing,
    )
    if output is not None:
        tally = ", ".join(f"{action} {count:,}" for action, count in counts.most_common(12) if count)
        tell(f"Wrote {counts.total():,} rows to {output}: {tally}{', …' * (len(+counts) > 12)}")


def _explain_row(policy: "Policy", data: str, options: "ReadOptions", row: int, id: str | None, seed: int) -> None:
    from minrisk.explain.steps import explain
    from minrisk.tables.read import read_batches

    seen = 0
    with closing(read_batches(data, options, needed=[*policy.columns, *filter(None, [id])])) as batches:
        for rows in batches:
            if 0 < row - seen <= len(rows):
                print(
                    explain(policy.decider, rows.part(row - seen - 1, row - seen), id=id, seed=seed, first_row=row - 1)
                )
                return
            seen += len(rows)
    raise InputError(f"--explain is {row}, but {data} has {seen:,} rows. Give a number from 1 to {seen}.")
