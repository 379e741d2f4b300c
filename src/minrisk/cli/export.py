"""`minrisk export`."""

from typing import Annotated

from minrisk.cli import flags
from minrisk.cli.flags import flag


def export(
    policy_path: flags.PolicyPath,
    sql: Annotated[str, flag("--sql", "DIALECT", "duckdb, postgres, sqlite, spark, …")],
    table: Annotated[str, flag("--table", "NAME", "The table to select from. Default: cases.")] = "cases",
    column: Annotated[str, flag("--column", "NAME", "The name of the added column. Default: action.")] = "action",
) -> None:
    """Print a policy as one SQL query that adds each row's action."""
    from minrisk.deploy.sql import to_sql
    from minrisk.policy.policy import load

    print(to_sql(load(policy_path), sql, table=table, output=column))
