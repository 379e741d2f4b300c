"""What differs between databases, beyond the spelling that sqlglot takes care of."""

from dataclasses import dataclass, replace
from math import inf
from typing import Literal

from minrisk.basics.errors import InputError
from minrisk.data.names import suggestion

_DECIMAL = "[+-]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][+-]?[0-9]{1,4})?"
_TRY_CAST = "TRY_CAST(x AS DOUBLE)"
# DuckDB reads '1_000', '+-1' and 'nan(1)'.
_DUCKDB_NUMBER = f"""CASE WHEN NOT (REGEXP_MATCHES(TYPEOF(x), 'VARCHAR|ENUM') AND REGEXP_MATCHES(x::TEXT, '[_(]|[+]-'))
    THEN {_TRY_CAST} END"""
# PostgreSQL casts no boolean to a double, and stops at a word, an overflow or an underflow. Every type casts to text,
# which is then checked. A column's own collation may ignore case, and refuse regular expressions.
_POSTGRES_NUMBER = f"""CASE
    WHEN PG_TYPEOF(x) = 'boolean'::REGTYPE THEN x::TEXT::BOOLEAN::INT
    WHEN PG_TYPEOF(x) = 'real'::REGTYPE THEN x::TEXT::REAL
    WHEN PG_TYPEOF(x) = 'float8'::REGTYPE OR x::TEXT COLLATE "C" ~* '^\\s*([+-]?inf(inity)?|nan)\\s*$'
    THEN x::TEXT::FLOAT8
    WHEN LENGTH(x::TEXT) < 5000 AND x::TEXT COLLATE "C" ~ '^\\s*{_DECIMAL}\\s*$' THEN CASE
        WHEN ABS(x::TEXT::NUMERIC) > 1.7976931348623158e308 THEN SIGN(x::TEXT::NUMERIC) * 'Infinity'::FLOAT8
        WHEN ABS(x::TEXT::NUMERIC) < 2.4703282292062328e-324 THEN 0
        ELSE x::TEXT::FLOAT8 END END"""
# Only in JSON does it write a date in ISO's form under every DateStyle. COALESCE gives a domain's base type.
_POSTGRES_TEXT = """(CASE WHEN PG_TYPEOF(COALESCE(x, NULL)) IN ('date'::REGTYPE, 'timestamp', 'timestamptz')
    THEN TRANSLATE(TO_JSON(x)::TEXT, 'T"', ' ') ELSE x::TEXT END COLLATE "default")"""
# SQLite and MySQL cast any text to a number, such as 'n/a' to 0, and SQL Server does so to blank text.
_SQLITE_NUMBER = "CASE WHEN CAST(x AS REAL) = x OR TYPEOF(x) = 'integer' THEN CAST(x AS REAL) END"
_MYSQL_NUMBER = f"CASE WHEN REGEXP_INSTR(CAST(x AS CHAR), '^ *{_DECIMAL}[[:space:]]*$') = 1 THEN CAST(x AS DOUBLE) END"
_TSQL_NUMBER = "CASE WHEN CAST(x AS NVARCHAR(400)) LIKE '%[0-9]%' THEN TRY_CAST(x AS FLOAT) END"
# Spark reads '3d' and '3f' as 3, as Java does.
_SPARK_NUMBER = f"""CASE WHEN TYPEOF(x) NOT LIKE 'string%' OR CAST(x AS STRING) NOT RLIKE '[0-9.][dDfF]'
    THEN {_TRY_CAST} END"""
# Snowflake's TRY_CAST takes only text, which would round a double. A boolean becomes a double only as a variant.
_SNOWFLAKE_NUMBER = """CASE WHEN IS_BOOLEAN(TO_VARIANT(x)) OR TRY_TO_DOUBLE(CAST(x AS TEXT)) IS NOT NULL
    THEN TO_DOUBLE(TO_VARIANT(x)) END"""
# BigQuery refuses a query that casts a boolean to a double, even in a branch that no row takes.
_BIGQUERY_NUMBER = """CASE TO_JSON_STRING(x) WHEN 'true' THEN 1 WHEN 'false' THEN 0
    ELSE SAFE_CAST(CAST(x AS STRING) AS FLOAT64) END"""
_UNCOLLATED = "COLLATE(CAST(x AS STRING), '')"

_ZONED = "'^[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9:.]+ ?(Z|UTC|[+-][0-9]{2}(:?[0-9]{2})?)$'"
_DUCKDB_UTC = f"""CASE WHEN REGEXP_MATCHES(x::TEXT, {_ZONED})
    THEN MAKE_TIMESTAMP(EPOCH_US(TRY_CAST(x::TEXT AS TIMESTAMPTZ)))::TEXT END"""
# PostgreSQL stops at a time that does not exist.
_REAL_TIME = (
    "'^(?!0000)(....-(0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8])|....-(0[13-9]|1[0-2])-(29|30)|....-(0[13578]|1[02])-31"
    "|(..(0[48]|[2468][048]|[13579][26])|([02468][048]|[13579][26])00)-02-29)"
    ".([01]?[0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9]([.][0-9]{1,9})?)? ?(Z|UTC|[+-](0[0-9]|1[0-5])(:?[0-5][0-9])?)$'"
)
_POSTGRES_UTC = f"""CASE WHEN {_POSTGRES_TEXT} ~ ALL(ARRAY[{_ZONED}, {_REAL_TIME}])
    THEN TRANSLATE(TO_JSON(TIMEZONE('UTC', {_POSTGRES_TEXT}::TIMESTAMPTZ))::TEXT, 'T"', ' ') END"""
_SQLITE_UTC = "CASE WHEN x GLOB '????-??-?????:*[+-]??:??' THEN STRFTIME('%Y-%m-%d %H:%M:%f', x) END"
# Spark writes a timestamp in the session's zone, and does not say so.
_SPARK_UTC = f"""CASE WHEN TYPEOF(x) = 'timestamp' OR CAST(x AS STRING) RLIKE {_ZONED}
    THEN CAST(TO_UTC_TIMESTAMP(TRY_CAST(CAST(x AS STRING) AS TIMESTAMP), CURRENT_TIMEZONE()) AS STRING) END"""

_ASCII_SPACES = "' ' || CHR(9) || CHR(10) || CHR(13)"
# PostgreSQL stops at a character that its database's encoding lacks.
_POSTGRES_SPACES = f"""{_ASCII_SPACES}
    || CHR(CASE WHEN GETDATABASEENCODING() IN ('UTF8', 'WIN1252', 'LATIN1') THEN 160 ELSE 32 END)
    || CHR(CASE WHEN GETDATABASEENCODING() = 'UTF8' THEN 12288 ELSE 32 END)"""


@dataclass(frozen=True)
class Engine:
    dialect: str
    helpers: Literal["dropped", "subquery"] | None = None
    """How helper columns stay out of the result: `SELECT * EXCEPT`, or a subquery. None: only cuts are exported."""
    infinity: str | None = None
    """The text that reads as +∞."""
    number: str = "CAST(x AS DOUBLE)"
    """SQL for the column x as a double. Text that is no number must give NULL or an error, never a number."""
    text: str = "CAST(x AS TEXT)"
    """SQL for the column x as text that compares by its characters, whatever its collation, with dates as in ISO."""
    spaces: str = f"{_ASCII_SPACES} || CHR(160) || CHR(12288)"
    """SQL for the characters trimmed from a category. It is in ASCII, so that no file's encoding can spoil it."""
    utc: str = "NULL"
    """SQL for the column x as text in UTC, if it is a time with a zone; else NULL."""
    utf8_hex: str | None = None
    """SQL for the bytes of the text x, where a category that the database's encoding lacks would stop the query."""
    double_literals: bool = False
    """`1e0` is a double, not a decimal."""
    traps: bool = False
    """An overflow or an underflow stops the query."""
    most_columns: int | None = None
    longest_query: float = inf
    longest_view: float = inf
    """In characters."""
    inlines: bool = False
    """A filter on the action makes it paste each helper into all its uses, which grows exponentially."""
    substitutes: bool = False
    """It replaces `${name}` before parsing, even within quotes."""
    upper_case: bool = False
    """It stores a name that was not quoted in upper case, and matches a quoted one exactly."""


_SPARK = Engine(
    "spark",
    "dropped",
    "Infinity",
    number=_SPARK_NUMBER,
    spaces="CAST(UNHEX('20090A0DC2A0E38080') AS STRING)",
    utc=_SPARK_UTC,
    double_literals=True,
    inlines=True,
    substitutes=True,
)
_ENGINES = [
    Engine(
        "duckdb",
        "dropped",
        "Infinity",
        number=_DUCKDB_NUMBER,
        text='(x::TEXT COLLATE "C")',
        utc=_DUCKDB_UTC,
        double_literals=True,
    ),
    Engine(
        "postgres",
        "subquery",
        "Infinity",
        number=_POSTGRES_NUMBER,
        text=_POSTGRES_TEXT,
        spaces=_POSTGRES_SPACES,
        utc=_POSTGRES_UTC,
        utf8_hex="ENCODE(CONVERT_TO(x, 'UTF8'), 'hex')",
        traps=True,
        most_columns=1664,
    ),
    Engine(
        "sqlite",
        "subquery",
        "9e999",
        number=_SQLITE_NUMBER,
        spaces="CHAR(32, 9, 10, 13, 160, 12288)",
        utc=_SQLITE_UTC,
        double_literals=True,
        most_columns=2000,
    ),
    _SPARK,
    Engine("mysql", number=_MYSQL_NUMBER, double_literals=True),
    Engine(
        "bigquery",
        "dropped",
        "inf",
        number=_BIGQUERY_NUMBER,
        text=_UNCOLLATED,
        traps=True,
        longest_query=1_024_000,
        longest_view=256_000,
    ),
    replace(_SPARK, dialect="databricks"),
    Engine("snowflake", "dropped", "inf", number=_SNOWFLAKE_NUMBER, text=_UNCOLLATED, upper_case=True),
    Engine("redshift", infinity="Infinity"),
    Engine("trino", infinity="Infinity", number=_TRY_CAST, double_literals=True),
    Engine("tsql", number=_TSQL_NUMBER, double_literals=True),
]
ENGINES = {engine.dialect: engine for engine in _ENGINES}
TESTED = ("duckdb", "postgres", "sqlite", "spark", "mysql")
_OTHER_NAMES = {"postgresql": "postgres", "mariadb": "mysql"}


def engine_of(dialect: str) -> Engine:
    name = str(dialect).strip().lower()
    if (engine := ENGINES.get(_OTHER_NAMES.get(name, name))) is None:
        raise InputError(f"Unknown SQL dialect {dialect!r}. {suggestion(name, list(ENGINES))}")
    return engine
