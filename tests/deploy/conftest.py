import os
import shutil
import sys
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.deploy.databases import ZONE, DuckDB, MariaDB, Postgres, SparkSQL, SQLite
from tests.support import need

# Short jobs never repay the optimising compiler.
_QUICK_START = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    """Two executors in processes of their own, so that everything sent to them is really serialised."""
    need(shutil.which("java") and find_spec("pyspark"), "Java and pyspark")
    import pyspark
    from pyspark.sql import SparkSession

    folder = tmp_path_factory.mktemp("spark")
    # A local cluster's workers write under SPARK_HOME, which would be the installed package.
    for part in ("bin", "jars", "python"):
        (folder / part).symlink_to(Path(pyspark.__file__).parent / part)
    (folder / "RELEASE").touch()
    environment = {
        "SPARK_HOME": str(folder),
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_LOCAL_HOSTNAME": "127.0.0.1",
        "SPARK_SCALA_VERSION": "2.13",
        "PYSPARK_PYTHON": sys.executable,
    }
    settings = {
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.master.rest.enabled": "false",
        "spark.driver.host": "127.0.0.1",
        "spark.executorEnv.SPARK_LOCAL_IP": "127.0.0.1",
        "spark.local.dir": str(folder / "local"),
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
        "spark.sql.session.timeZone": ZONE,
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.execution.arrow.maxRecordsPerBatch": "500",
        "spark.task.maxFailures": "1",
        "spark.driver.extraJavaOptions": _QUICK_START,
        "spark.executor.extraJavaOptions": _QUICK_START,
    }
    with pytest.MonkeyPatch.context() as patch:
        for name, value in environment.items():
            patch.setenv(name, value)
        session = SparkSession.builder.master("local-cluster[2,1,1024]").config(map=settings).getOrCreate()
    yield session
    session.stop()


def server(variable, script):
    need(address := os.environ.get(variable), f"{variable}, as printed by `.ci/{script} start DIR`")
    return address


_OPEN = {
    "duckdb": DuckDB,
    "sqlite": SQLite,
    "postgres": lambda: Postgres(server("MINRISK_TEST_POSTGRES", "postgres")),
    "mysql": lambda: MariaDB(server("MINRISK_TEST_MYSQL", "mariadb")),
}
_FOR_ALL_POLICIES = ["duckdb", "sqlite", "postgres", pytest.param("spark", marks=pytest.mark.xdist_group("spark"))]


def _opened(request):
    if request.param == "spark":
        yield SparkSQL(request.getfixturevalue("spark"))
        return
    engine = _OPEN[request.param]()
    with closing(engine.connection):
        yield engine


@pytest.fixture(params=_FOR_ALL_POLICIES)
def database(request):
    yield from _opened(request)


@pytest.fixture(params=[*_FOR_ALL_POLICIES, "mysql"])
def any_database(request):
    """For one score column with a fixed loss, which is all that MySQL takes."""
    yield from _opened(request)


@pytest.fixture
def western_postgres():
    """A database in the encoding WIN1252."""
    address, name = server("MINRISK_TEST_POSTGRES", "postgres"), f"western_{os.getpid()}"
    with Postgres(address).connection as admin:
        admin.execute(f"CREATE DATABASE {name} ENCODING 'WIN1252' LOCALE 'C' TEMPLATE template0")
        engine = Postgres(address, dbname=name)
        with closing(engine.connection):
            yield engine
        admin.execute(f"DROP DATABASE {name} WITH (FORCE)")
