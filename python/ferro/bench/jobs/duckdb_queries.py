"""Times queries on DuckDB, translated from Spark's dialect."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import duckdb
import sqlglot

from ferro.bench.answers import encode_rows
from ferro.bench.worker import Event, describe, serve


def work(job: dict[str, Any]) -> Iterator[Event]:
    with tempfile.TemporaryDirectory() as spill:
        connection = duckdb.connect(config={**job["settings"], "temp_directory": spill})
        _register_tables(connection, Path(job["location"]), job["renamed_columns"])
        yield {"versions": {"duckdb": duckdb.__version__}}

        for _, text in job["queries"]:
            try:
                sql = sqlglot.transpile(text, read="spark", write="duckdb", identify=True)[0]
                start = time.perf_counter()
                rows = connection.execute(sql).fetchall()
                seconds = time.perf_counter() - start
            except Exception as error:
                yield {"error": describe(error), "restart": False}
                continue
            yield {"planning_seconds": None, "execution_seconds": seconds}
            columns = [column[0] for column in connection.description or ()]
            yield {"columns": columns, "rows": encode_rows(rows), "plan": {}}


def _register_tables(
    connection: duckdb.DuckDBPyConnection, directory: Path, renamed: dict[str, str]
) -> None:
    for path in directory.glob("[!_.]*"):
        if path.is_dir() and any(path.rglob("*.parquet")):
            table = connection.read_parquet(f"{path}/**/*.parquet", hive_partitioning=True)
        elif path.suffix == ".parquet":
            table = connection.read_parquet(str(path))
        elif path.suffix == ".csv" and path.is_file():
            table = connection.read_csv(str(path), header=True)
        else:
            continue
        columns = ", ".join(f'"{name}" AS "{renamed.get(name, name)}"' for name in table.columns)
        table.project(columns).create_view(path.name.partition(".")[0])


if __name__ == "__main__":
    serve(work)
