"""Times queries on Spark, with or without a plugin."""

import time
from collections.abc import Callable, Iterator
from typing import Any

from pyspark.sql import DataFrame, SparkSession

from ferro.bench.answers import encode_rows
from ferro.bench.jobs.plan_metrics import last_execution
from ferro.bench.jobs.session import as_uri, find_tables, start_session
from ferro.bench.worker import Event, describe, serve
from ferro.errors import FerroError


def work(job: dict[str, Any]) -> Iterator[Event]:
    spark = start_session(f"ferro bench: {job['label']}", job["settings"])
    frame_of = _frames(spark, job)
    context: Any = spark.sparkContext
    java = context._jvm.System.getProperty("java.version")
    yield {"versions": {"spark": spark.version, "java": java}}

    for name, text in job["queries"]:
        context.setJobDescription(name)
        try:
            start = time.perf_counter()
            frame = frame_of(name, text)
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


def _frames(spark: SparkSession, job: dict[str, Any]) -> Callable[[str, str], DataFrame]:
    """Makes a query's DataFrame from its name and its text."""
    location = job["location"]
    if job["suite"] == "etl":
        from ferro.bench import etl

        data = etl.Data(spark, as_uri(location))
        return lambda name, _: etl.JOBS[name](data)
    _register_tables(spark, location, job["renamed_columns"])
    return lambda _, text: spark.sql(text)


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
