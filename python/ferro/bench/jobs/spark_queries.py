"""Times queries on Spark, with or without a plugin."""

import time
from collections.abc import Iterator
from typing import Any

from pyspark.sql import SparkSession

from ferro.bench.answers import encode_rows
from ferro.bench.jobs.plan_metrics import last_execution
from ferro.bench.jobs.session import find_tables, start_session
from ferro.bench.worker import Event, describe, serve
from ferro.errors import FerroError


def work(job: dict[str, Any]) -> Iterator[Event]:
    spark = start_session(f"ferro bench: {job['label']}", job["settings"])
    _register_tables(spark, job["location"], job["renamed_columns"])
    context: Any = spark.sparkContext
    java = context._jvm.System.getProperty("java.version")
    yield {"versions": {"spark": spark.version, "java": java}}

    for name, text in job["queries"]:
        context.setJobDescription(name)
        try:
            start = time.perf_counter()
            frame = spark.sql(text)
            frame._jdf.queryExecution().executedPlan()
            planned = time.perf_counter()
            rows = frame.collect()
            end = time.perf_counter()
        except Exception as error:
            yield {"error": describe(error), "restart": not _is_alive(context)}
            continue
        yield {"planning_seconds": planned - start, "execution_seconds": end - planned}
        plan = last_execution(spark, job["engine"], job["breakdown"])
        yield {"columns": frame.columns, "rows": encode_rows(rows), "plan": plan}


def _register_tables(spark: SparkSession, location: str, renamed: dict[str, str]) -> None:
    tables = find_tables(spark, location)
    if not tables:
        raise FerroError(f"there are no tables in {location}")
    for name, (source, path) in tables.items():
        options = {"header": "true", "inferSchema": "true"} if source == "csv" else {}
        frame = spark.read.format(source).options(**options).load(path)
        for column in renamed.keys() & frame.columns:
            frame = frame.withColumnRenamed(column, renamed[column])
        frame.createOrReplaceTempView(f"`{name}`")


def _is_alive(context: Any) -> bool:
    try:
        return not context._jsc.sc().isStopped()
    except Exception:
        return False


if __name__ == "__main__":
    serve(work)
