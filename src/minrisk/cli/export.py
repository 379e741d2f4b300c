"""`minrisk export`."""

from pathlib import Path
from typing import Annotated

import minrisk as mr
from minrisk.basics.atomic import atomic_file
from minrisk.cli import flags
from minrisk.cli.flags import flag
from minrisk.cli.policy_file import loaded


def export(
    policy_path: flags.PolicyPath,
    sql: Annotated[str, flag("--sql", "DIALECT", "duckdb, postgres, sqlite, spark, …")],
    table: Annotated[str, flag("--table", "NAME", "The table to select from. Default: cases.")] = "cases",
    column: Annotated[str, flag("--column", "NAME", "The name of the added column. Default: action.")] = "action",
    prior: flags.NewPrior = None,
    output: Annotated[Path | None, flag("--output -o", "FILE", "Write the query here, not to standard output.")] = None,
) -> None:
    """Print a policy as one SQL query that adds each row's action."""
    policy = loaded(policy_path, prior)
    query = mr.to_sql(policy, sql, table=table, output=column)
    if output is None:
        print(query)
        return
    with atomic_file(output) as stream:
        stream.write(f"{query}\n".encode())
