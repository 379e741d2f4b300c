"""Real engines behind one face: `load` an Arrow table, then `run` a query for its column names and rows."""

import sqlite3
from datetime import date
from urllib.parse import urlsplit

import pyarrow as pa

_TYPES = {"double": "DOUBLE PRECISION", "float": "REAL", "int64": "BIGINT", "string": "TEXT", "bool": "BOOLEAN"}
_TYPES |= {"date32[day]": "DATE", "timestamp[us]": "TIMESTAMP", "timestamp[us, tz=UTC]": "TIMESTAMPTZ"}
ZONE = "Asia/Kolkata"
"""The sessions' time zone. In UTC, a query that forgot the zone would pass."""


def quoted(name, mark='"'):
    return mark + name.replace(mark, mark * 2) + mark


class _Database:
    def run(self, query):
        cursor = self.connection.execute(query)
        return [column[0] for column in cursor.description], cursor.fetchall()

    def _create(self, table, name):
        columns = ", ".join(f"{quoted(field.name)} {_TYPES.get(str(field.type), 'NUMERIC')}" for field in table.schema)
        self.connection.execute(f"DROP TABLE IF EXISTS {quoted(name)}")
        self.connection.execute(f"CREATE TEMPORARY TABLE {quoted(name)} ({columns})")
        return zip(*table.to_pydict().values(), strict=True)


class DuckDB(_Database):
    dialect = "duckdb"

    def __init__(self):
        import duckdb

        self.connection = duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False})
        self.connection.execute(f"SET TimeZone = '{ZONE}'")

    def load(self, table, name="cases"):
        self.connection.register("loaded", table)
        self.connection.execute(f"CREATE OR REPLACE TABLE {quoted(name)} AS FROM loaded")


class SQLite(_Database):
    dialect = "sqlite"

    def __init__(self):
        self.connection = sqlite3.connect(":memory:")

    def load(self, table, name="cases"):
        rows = ([str(x) if isinstance(x, date) else x for x in row] for row in self._create(table, name))
        self.connection.executemany(f"INSERT INTO {quoted(name)} VALUES ({', '.join('?' * table.num_columns)})", rows)


class Postgres(_Database):
    dialect = "postgres"

    def __init__(self, address, **settings):
        import psycopg

        self.connection = psycopg.connect(address, autocommit=True, client_encoding="utf8", **settings)
        # As the manual advises: compiling a long query takes far longer than running it.
        self.connection.execute("SET jit = off")
        self.connection.execute(f"SET TimeZone = '{ZONE}'")

    def load(self, table, name="cases"):
        rows = self._create(table, name)
        with self.connection.cursor().copy(f"COPY {quoted(name)} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)


class MariaDB:
    dialect = "mysql"

    def __init__(self, address):
        import pymysql

        url = urlsplit(address)
        self.connection = pymysql.connect(
            host=url.hostname, port=url.port, user=url.username, password=url.password, database=url.path[1:]
        )

    def load(self, table, name="cases"):
        types = _TYPES | {"float": "FLOAT"}
        columns = [f"{quoted(one.name, '`')} {types.get(str(one.type), 'DECIMAL(30, 10)')}" for one in table.schema]
        rows = ", ".join(map(self.connection.escape, zip(*table.to_pydict().values(), strict=True)))
        self.connection.query(f"DROP TEMPORARY TABLE IF EXISTS {quoted(name, '`')}")
        self.connection.query(f"CREATE TEMPORARY TABLE {quoted(name, '`')} ({', '.join(columns)})")
        self.connection.query(f"INSERT INTO {quoted(name, '`')} VALUES {rows}")

    def run(self, query):
        with self.connection.cursor() as cursor:
            cursor.execute(query)
            return [column[0] for column in cursor.description], list(cursor.fetchall())


class SparkSQL:
    dialect = "spark"

    def __init__(self, session):
        self.session = session

    def load(self, table, name="cases"):
        from pyspark.sql.pandas.types import from_arrow_schema

        # Spark would take a time without a zone for a local one.
        schema = from_arrow_schema(table.schema, prefer_timestamp_ntz=True)
        self.session.createDataFrame(table, schema).coalesce(1).createOrReplaceTempView(quoted(name, "`"))

    def run(self, query):
        frame = self.session.sql(query)
        return frame.columns, [tuple(row) for row in frame.collect()]


def numbered(columns):
    """An Arrow table whose first column counts the rows. None is NULL, and NaN stays NaN."""
    return pa.table({"row": range(len(next(iter(columns.values())))), **columns})
