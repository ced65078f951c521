"""Databases that load an export, and join a Parquet log to it. Each gives the joined rows."""

import getpass
import io
import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import polars as pl
import pytest

from tests.support import servers


def statements(folder):
    """Those that load the tables, and the join."""
    load = (folder / "load.sql").read_text().split(";\n")
    return list(filter(str.strip, load)), (folder / "join.sql").read_text().rstrip(";\n")


def duckdb(folder, log):
    import duckdb

    load, join = statements(folder)
    with duckdb.connect() as database:
        database.execute(";".join(load))
        database.execute(f"CREATE VIEW logs AS FROM '{log}'; COPY ({join}) TO 'joined.parquet'")
    return pl.read_parquet("joined.parquet")


def clickhouse(folder, log):
    sessions = pytest.importorskip("chdb.session", reason="needs the `engines` extra")
    load, join = statements(folder)
    with sessions.Session() as database:
        for statement in [*load, f"CREATE OR REPLACE VIEW logs AS SELECT * FROM file('{log}')"]:
            database.query(statement)
        return pl.read_parquet(io.BytesIO(database.query(join, "Parquet").bytes()))


@cache
def spark_session():
    pyspark = pytest.importorskip("pyspark.sql", reason="needs the `engines` extra")
    if not shutil.which("java"):
        pytest.skip("needs java on the PATH")
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.memory": "3g",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "2",
    }
    return pyspark.SparkSession.builder.master("local[*]").config(map=settings).getOrCreate()


def spark(folder, log):
    session, (load, join) = spark_session(), statements(folder)
    for statement in load:
        session.sql(statement)
    session.read.parquet(str(log)).createOrReplaceTempView("logs")
    session.sql(join).write.parquet(str(Path("joined").resolve()))
    return pl.read_parquet("joined/*.parquet")


def postgresql(folder, log):
    frame, (_, join) = pl.read_parquet(log), statements(folder)
    columns = ", ".join(
        f"{name} {'BIGINT' if kind.is_integer() else 'TEXT'}" for name, kind in frame.schema.items()
    )
    frame.write_csv("log.csv")
    script = (
        f"{(folder / 'load.sql').read_text()}\nCREATE TABLE logs ({columns});\n"
        f"\\copy logs FROM log.csv CSV HEADER\nANALYZE logs; COPY ({join}) TO STDOUT CSV HEADER;"
    )
    with _postgres() as psql:
        joined = subprocess.check_output(psql, input=script.encode())
    return pl.read_csv(joined, infer_schema=False).cast(dict(frame.schema))


@contextmanager
def _postgres():
    debian = map(str, Path("/usr/lib/postgresql").glob("*/bin"))
    initdb = shutil.which("initdb", path=os.pathsep.join([*debian, os.environ["PATH"]]))
    programs = Path(initdb or pytest.skip("needs PostgreSQL's initdb")).parent
    user, port = "nobody" if os.geteuid() == 0 else getpass.getuser(), servers.free_port()
    with tempfile.TemporaryDirectory() as data:
        shutil.chown(data, user)  # it will not run as root
        as_user = {"user": user, "cwd": data}
        subprocess.run([initdb, "-NE", "UTF8", data], check=True, capture_output=True, **as_user)
        command = [programs / "postgres", "-FD", data, "-p", port, "-h", "127.0.0.1", "-k", data]
        with servers.running(command, port, **as_user):
            target = ["-h", "127.0.0.1", "-p", str(port), "-U", user, "-d", "postgres"]
            servers.until(lambda: subprocess.call([programs / "pg_isready", "-q", *target]) == 0)
            yield [programs / "psql", "-Xq", *target]
