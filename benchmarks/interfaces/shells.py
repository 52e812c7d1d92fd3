"""Times start-up, SQL through `spark-sql` and Thrift, and Scala Datasets. Arguments choose some."""

import os
import re
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable

import servers
from workload import COLUMNS, QUERIES, SIZES, report, runtimes

from ferro.installation import spark_home
from ferro.plugin import with_flags

OPTIONS = ["--master=local[2]", "--driver-memory=6g", "--conf=spark.sql.shuffle.partitions=8"]
TOOK = re.compile(r"took ([\d.E-]+)$", re.MULTILINE)
START_UP = """import time
from pyspark.sql import SparkSession
started = time.perf_counter()
SparkSession.builder.getOrCreate().sql("SELECT 1").collect()
print("took", time.perf_counter() - started)"""
SCALA = """case class Reading(id: Long, sensor: Long, reading: Double, place: String)
def now = System.nanoTime / 1e9
def timed(runtime: String)(work: => Any) = {
  spark.conf.set("spark.ferro.runtime", runtime)
  val start = now
  work
  println("took " + (now - start))
}
def t = spark.table("t").as[Reading]
"""
DATASETS = {
    "map and reduce": "t.map(row => row.sensor + row.place.length).reduce(_ + _)",
    "typed filter": 't.filter(_.reading > 700).groupBy("sensor").count().agg(max("count")).head()',
    "groupByKey": "t.groupByKey(_.sensor % 100).count().collect()",
    "collect": 't.where("sensor < 99").collect()',
}


def run(program: str, arguments: list[str], typed: str = "") -> str:
    command = [str(spark_home() / "bin" / program), *arguments]
    done = subprocess.run(command, input=typed, capture_output=True, text=True, check=True)
    return done.stdout + done.stderr


def start_up() -> None:
    with open("start.py", "w") as script:
        script.write(START_UP)
    plain = ["--master=local[2]", script.name]
    said = "".join(run("spark-submit", words) for words in [plain, with_flags(plain)] * 5)
    seconds = [float(time) for time in TOOK.findall(said)]
    theirs, ours = statistics.median(seconds[::2]), statistics.median(seconds[1::2])
    print(f"start-up: {theirs:.2f} s on Spark, {ours:.2f} s on Ferro")


def statements(name: str, rows: int) -> list[str]:
    path, query = f"{os.getcwd()}/{name}{rows}", f"SELECT {', '.join(COLUMNS)} FROM range({rows})"
    return [
        f"INSERT OVERWRITE DIRECTORY '{path}' USING parquet {query}",
        f"CREATE OR REPLACE TEMPORARY VIEW t AS SELECT * FROM parquet.`{path}`",
    ]


def time_sql(name: str, execute: Callable[[str], list[str]]) -> None:
    """`execute` runs a script, and gives each statement's seconds."""
    script = []
    for rows in SIZES:
        script += statements(name, rows)
        for query in QUERIES.values():
            for runtime in runtimes(rows):
                script += [f"SET spark.ferro.runtime={runtime}", query]
    with open("script.sql", "w") as file:
        file.writelines(f"{statement};\n" for statement in script)
    timed = zip(script, execute(file.name), strict=True)
    seconds = (float(time) for statement, time in timed if statement.startswith("SELECT"))
    for rows in SIZES:
        for query in QUERIES:
            report(f"{name}: {query}", rows, [next(seconds) for _ in runtimes(rows)])


def spark_sql() -> None:
    def execute(script: str) -> list[str]:
        return re.findall(
            r"Time taken: ([\d.]+)", run("spark-sql", [*with_flags(OPTIONS), "-f", script])
        )

    time_sql("spark-sql", execute)


def thrift() -> None:
    port, server = servers.vacant_port(), "org.apache.spark.sql.hive.thriftserver.HiveThriftServer2"
    command = [
        spark_home() / "bin/spark-submit",
        *with_flags([*OPTIONS, "--class", server, "spark-internal"]),
    ]
    for setting in ("bind.host=127.0.0.1", f"port={port}"):
        command += ["--hiveconf", f"hive.server2.thrift.{setting}"]

    def execute(script: str) -> list[str]:
        said = run("beeline", ["-u", f"jdbc:hive2://127.0.0.1:{port}", "-n", "timer", "-f", script])
        return re.findall(r"\(([\d.]+) seconds\)", said)

    with servers.listening(command, port, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL):
        time_sql("Thrift", execute)


def scala() -> None:
    lines = [SCALA]
    for rows in SIZES:
        lines += [f'spark.sql("{statement}")' for statement in statements("scala", rows)]
        listed = ", ".join(f'"{runtime}"' for runtime in runtimes(rows))
        lines += [
            f"for (runtime <- Seq({listed})) timed(runtime)({work})" for work in DATASETS.values()
        ]
    said = run("spark-shell", with_flags(OPTIONS), "\n".join([*lines, ""]))
    seconds = map(float, TOOK.findall(said))
    for rows in SIZES:
        for name in DATASETS:
            report(f"Scala: {name}", rows, [next(seconds) for _ in runtimes(rows)])


if __name__ == "__main__":
    os.environ |= {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        for part in (start_up, spark_sql, thrift, scala):
            if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
                part()
