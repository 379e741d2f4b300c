import os
import shutil
import sys
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.deploy.databases import DuckDB, Postgres, SparkSQL, SQLite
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


@pytest.fixture(params=["duckdb", "sqlite", "postgres", pytest.param("spark", marks=pytest.mark.xdist_group("spark"))])
def database(request):
    if request.param == "spark":
        yield SparkSQL(request.getfixturevalue("spark"))
        return
    if request.param == "postgres":
        address = os.environ.get("MINRISK_TEST_POSTGRES")
        need(address, "MINRISK_TEST_POSTGRES, as printed by `.ci/postgres start DIR`")
        engine = Postgres(address)
    else:
        engine = DuckDB() if request.param == "duckdb" else SQLite()
    with closing(engine.connection):
        yield engine
