"""What differs between databases, beyond the spelling that sqlglot takes care of."""

from dataclasses import dataclass, replace
from typing import Literal

from minrisk.basics.errors import InputError
from minrisk.data.names import suggestion


@dataclass(frozen=True)
class Engine:
    dialect: str
    helpers: Literal["dropped", "subquery"] | None = None
    """How helper columns stay out of the result: `SELECT * EXCEPT`, or a subquery. None: only cuts are exported."""
    infinity: str | None = None
    """The text that reads as +∞."""
    double_literals: bool = False
    """`1e0` is a double, not a decimal."""
    try_cast: bool = False
    """It has TRY_CAST, which gives NULL for text that is no number."""
    traps: bool = False
    """An overflow or an underflow stops the query."""
    most_columns: int | None = None
    inlines: bool = False
    """A filter on the action makes it paste each helper into all its uses, which grows exponentially."""
    substitutes: bool = False
    """It replaces `${name}` before parsing, even within quotes."""


_SPARK = Engine("spark", "dropped", "Infinity", double_literals=True, try_cast=True, inlines=True, substitutes=True)
_ENGINES = [
    Engine("duckdb", "dropped", "Infinity", double_literals=True, try_cast=True),
    Engine("postgres", "subquery", "Infinity", traps=True, most_columns=1664),
    Engine("sqlite", "subquery", "9e999", double_literals=True, most_columns=2000),
    _SPARK,
    Engine("bigquery", "dropped", "inf", traps=True),
    replace(_SPARK, dialect="databricks"),
    Engine("snowflake", "dropped", "inf"),
    Engine("mysql", double_literals=True),
    Engine("redshift", infinity="Infinity"),
    Engine("trino", infinity="Infinity", double_literals=True),
    Engine("tsql", double_literals=True),
]
ENGINES = {engine.dialect: engine for engine in _ENGINES}
TESTED = ("duckdb", "postgres", "sqlite", "spark")


def engine_of(dialect: str) -> Engine:
    name = str(dialect).strip().lower()
    if (engine := ENGINES.get("postgres" if name == "postgresql" else name)) is None:
        raise InputError(f"Unknown SQL dialect {dialect!r}. {suggestion(name, list(ENGINES))}")
    return engine
