"""Generates a suite's missing tables in Spark tasks, into any place that Spark can write."""

import math
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import duckdb
from pyspark import SparkFiles
from pyspark.sql import DataFrame, SparkSession

from ferro.bench import etl
from ferro.bench.datagen import generator_path, run_generator
from ferro.bench.jobs.session import as_uri, find_tables, start_session
from ferro.bench.suites import SUITES, Suite
from ferro.bench.worker import Event, serve


def work(job: dict[str, Any]) -> Iterator[Event]:
    suite, location = SUITES[job["suite"]], job["location"]
    spark = start_session(f"ferro bench: generate {suite.name}", job["settings"])
    present = find_tables(spark, location)
    root = as_uri(location)
    if suite.name == "etl":
        yield from ({"table": table} for table in etl.generate(spark, root, job["scale"], present))
        return
    spark.sparkContext.addFile(str(generator_path()))  # So that executors need nothing installed.
    for table in suite.tables:
        if table not in present:
            frame = _generate(spark, suite, table, job["scale"])
            column = suite.partition_columns.get(table) if job["partitioned"] else None
            writer = frame.repartition(column).write.partitionBy(column) if column else frame.write
            writer.mode("overwrite").parquet(f"{root}/{table}")
        yield {"table": table}


def _generate(spark: SparkSession, suite: Suite, table: str, scale: float) -> DataFrame:
    is_fact = table in suite.partition_columns
    parts = math.ceil(scale if is_fact else scale / 50)
    program = generator_path().name
    arguments = [suite.name, suite.text_format, "--stdout", "--quiet", f"--scale-factor={scale}"]
    arguments += [f"--tables={table}", f"--parts={parts}", "--num-threads=1"]

    def lines(part: int) -> Iterator[str]:
        command = [SparkFiles.get(program), *arguments, f"--part={part}"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8") as generator:
            yield from (
                line.removesuffix("\n").removesuffix("|") for line in generator.stdout or ()
            )
        if generator.returncode != 0:
            raise subprocess.CalledProcessError(generator.returncode, command)

    text: Any = spark.sparkContext.parallelize(range(1, parts + 1), parts).flatMap(lines)
    return spark.read.csv(text, schema=_schema(suite, table), sep="|", quote="", mode="FAILFAST")


def _schema(suite: Suite, table: str) -> str:
    """The types that the generator gives the table when it writes Parquet itself."""
    with tempfile.TemporaryDirectory() as directory:
        run_generator(suite, table, 0.001, Path(directory))
        sample = duckdb.read_parquet(f"{directory}/{table}.parquet")
        columns = zip(sample.columns, sample.types, strict=True)
        return ", ".join(
            f"{name} {str(kind).replace('VARCHAR', 'STRING')}" for name, kind in columns
        )


if __name__ == "__main__":
    serve(work)
