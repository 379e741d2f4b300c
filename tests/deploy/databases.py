"""Real engines behind one face: `load` an Arrow table, then `run` a query for its column names and rows."""

import sqlite3

import pyarrow as pa

_TYPES = {"double": "DOUBLE PRECISION", "float": "REAL", "int64": "BIGINT", "string": "TEXT", "bool": "BOOLEAN"}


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

    def load(self, table, name="cases"):
        self.connection.register("loaded", table)
        self.connection.execute(f"CREATE OR REPLACE TABLE {quoted(name)} AS FROM loaded")


class SQLite(_Database):
    dialect = "sqlite"

    def __init__(self):
        self.connection = sqlite3.connect(":memory:")

    def load(self, table, name="cases"):
        rows = self._create(table, name)
        self.connection.executemany(f"INSERT INTO {quoted(name)} VALUES ({', '.join('?' * table.num_columns)})", rows)


class Postgres(_Database):
    dialect = "postgres"

    def __init__(self, address):
        import psycopg

        self.connection = psycopg.connect(address, autocommit=True)

    def load(self, table, name="cases"):
        rows = self._create(table, name)
        with self.connection.cursor().copy(f"COPY {quoted(name)} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)


class SparkSQL:
    dialect = "spark"

    def __init__(self, session):
        self.session = session

    def load(self, table, name="cases"):
        self.session.createDataFrame(table).coalesce(1).createOrReplaceTempView(quoted(name, "`"))

    def run(self, query):
        frame = self.session.sql(query)
        return frame.columns, [tuple(row) for row in frame.collect()]


def numbered(columns):
    """An Arrow table whose first column counts the rows. None is NULL, and NaN stays NaN."""
    return pa.table({"row": range(len(next(iter(columns.values())))), **columns})
