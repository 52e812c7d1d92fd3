"""Times features through PySpark, or with the argument `connect` through Spark Connect."""

import contextlib
import io
import os
import sys
import tempfile
import time
from collections.abc import Callable

from pyspark.sql import DataFrame, SparkSession, Window
from pyspark.sql import functions as F
from workload import COLUMNS, QUERIES, SIZES, report, runtimes

import ferro


def features(spark: SparkSession, table: DataFrame, out: str) -> dict[str, Callable[[], object]]:
    def drain(frame: DataFrame) -> None:
        frame.write.format("noop").mode("overwrite").save()

    def stream() -> None:
        source = spark.readStream.schema(table.schema).parquet(f"{out}/table")
        totals = source.groupBy(F.split("place", "/")[0]).agg(F.max("reading")).writeStream
        totals = totals.format("noop").outputMode("complete").trigger(availableNow=True)
        totals.start().awaitTermination()

    def cached() -> None:
        frame = table.where("reading > 400").cache()
        frame.groupBy("sensor").count().agg(F.max("count")).collect()
        frame.unpersist(blocking=True)

    def sql(text: str) -> Callable[[], object]:
        return lambda: spark.sql(text).collect()

    latest = F.row_number().over(Window.partitionBy("sensor").orderBy(F.desc("time")))
    halved = F.pandas_udf(lambda readings: readings / 2, "double")
    sparse = table.where("id % 50 = 0")
    return {name: sql(text) for name, text in QUERIES.items()} | {
        "show": table.show,
        "take": lambda: table.where("reading > 700").take(5),
        "tail": lambda: table.tail(5),
        "toLocalIterator": lambda: sum(1 for _ in table.where("sensor < 99").toLocalIterator()),
        "describe": lambda: table.describe().collect(),
        "window": lambda: drain(table.withColumn("n", latest).where("n = 1")),
        "rdd": lambda: sparse.select("sensor").rdd.map(lambda row: row[0]).sum(),
        "pandas UDF": lambda: drain(table.select("place", halved("reading"))),
        "toPandas": sparse.toPandas,
        "cache": cached,
        "write Parquet": lambda: table.write.mode("overwrite").parquet(f"{out}/copy"),
        "write CSV": lambda: sparse.write.mode("overwrite").csv(f"{out}/copy"),
        "stream": stream,
    }


def main(folder: str, connect: bool) -> None:
    os.environ |= {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    settings = {
        "spark.remote" if connect else "spark.master": "local[2]",
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.driver.memory": "6g",
        "spark.sql.execution.arrow.pyspark.enabled": "true",
        "spark.sql.shuffle.partitions": "8",
    }
    spark = ferro.enable(SparkSession.builder.config(map=settings)).getOrCreate()
    for rows in SIZES:
        out = f"{folder}/{rows}"
        spark.range(rows).selectExpr(*COLUMNS).write.parquet(f"{out}/table")
        table = spark.read.parquet(f"{out}/table")
        table.createOrReplaceTempView("t")
        for name, feature in features(spark, table, out).items():
            if connect and name == "rdd":
                continue
            seconds = []
            for runtime in runtimes(rows):
                spark.conf.set("spark.ferro.runtime", runtime)
                started = time.perf_counter()
                with contextlib.redirect_stdout(io.StringIO()):
                    feature()
                seconds.append(time.perf_counter() - started)
            report(name, rows, seconds)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        main(directory, sys.argv[1:] == ["connect"])
