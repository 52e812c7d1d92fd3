"""Times features through each interface on Spark and on Ferro, on few rows and on many."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable

from pyspark.sql import DataFrame, SparkSession, Window
from pyspark.sql import functions as F

import ferro
from ferro.installation import spark_submit
from ferro.plugin import with_flags

# The rows, and how often each feature is timed after a warm-up.
SIZES = {1000: 9, 20_000_000: 1}

COLUMNS = [
    "id",
    "pmod(xxhash64(id), 50000) AS sensor",
    "timestamp_seconds(1700000000 + id % 9999999) AS time",
    "pmod(xxhash64(id, 1), 99999) / 128 AS reading",
    "concat('site-', id % 97, '/bay-', id % 1013) AS place",
]

START_UP = """import time
started = time.perf_counter()
from pyspark.sql import SparkSession
SparkSession.builder.getOrCreate().sql("SELECT 1").collect()
print(time.perf_counter() - started)"""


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
    return {
        "SQL: SELECT 1": sql("SELECT 1"),
        "SQL: lookup": sql("SELECT * FROM t WHERE id = 777"),
        "SQL: count": sql("SELECT count(*) FROM t"),
        "SQL: aggregate": sql("SELECT hour(time), avg(reading) FROM t GROUP BY 1 ORDER BY 1"),
        "SQL: join": sql("SELECT max(a.place) FROM t a JOIN t b ON a.id = b.id + b.sensor"),
        "show": lambda: table._jdf.showString(20, 20, False),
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


def report(name: str, on_spark: list[float], on_ferro: list[float]) -> None:
    theirs, ours = statistics.median(on_spark), statistics.median(on_ferro)
    print(f"{name:30}{theirs * 1000:8.0f} ms{ours * 1000:8.0f} ms{theirs / ours:6.2f}x", flush=True)


def start_up(folder: str) -> None:
    with open(f"{folder}/start.py", "w") as script:
        script.write(START_UP)
    plain = ["--master", "local[2]", script.name]
    printed = (
        subprocess.check_output([spark_submit(), *words], stderr=subprocess.DEVNULL)
        for words in [plain, with_flags(plain)] * 5
    )
    seconds = [float(text.split()[-1]) for text in printed]
    report("start-up", seconds[::2], seconds[1::2])


def main(folder: str) -> None:
    os.environ |= {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    start_up(folder)
    builder = SparkSession.builder.master("local[2]").config("spark.driver.memory", "6g")
    builder = builder.config("spark.sql.execution.arrow.pyspark.enabled", "true")
    spark = ferro.enable(builder.config("spark.sql.shuffle.partitions", "8")).getOrCreate()
    for rows, repeats in SIZES.items():
        out = f"{folder}/{rows}"
        spark.range(rows).selectExpr(*COLUMNS).write.parquet(f"{out}/table")
        table = spark.read.parquet(f"{out}/table")
        table.createOrReplaceTempView("t")
        for name, feature in features(spark, table, out).items():
            seconds = []
            for runtime in ["default", "native"] * (repeats + 1):
                spark.conf.set("spark.ferro.runtime", runtime)
                started = time.perf_counter()
                feature()
                seconds.append(time.perf_counter() - started)
            report(f"{rows:,} {name}", seconds[2::2], seconds[3::2])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        main(directory)
