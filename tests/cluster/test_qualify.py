"""`ferro qualify`, on the logs of applications that ran on plain Spark."""

import csv
import json

import pytest
import sessions
from pyspark.sql import functions

from ferro.cli import main

NAME = '=HYPERLINK("x")\t<b>'


def sql(spark, table):
    spark.read.parquet(table).createOrReplaceTempView("t")
    spark.sql("SELECT a.k, count(*) FROM t a JOIN t b USING (id), range(30) GROUP BY 1").collect()


def python(spark, table):
    pickled = functions.udf(str, useArrow=False)
    spark.range(0, 300_000, 1, 2).select(functions.max(pickled("id"))).collect()


def rdd(spark, table):
    spark.sparkContext.parallelize(range(1000), 2).sum()


@pytest.fixture(scope="module")
def logs(probe_jar, tmp_path_factory):
    """One log is rolled and compressed, one is plain, and one is in progress and cut short."""
    folder, work = tmp_path_factory.mktemp("logs"), tmp_path_factory.mktemp("work")
    for job, name, rolled in [(sql, NAME, True), (python, "python", False), (rdd, "rdd", False)]:
        conf = {
            "spark.plugins": "",
            "spark.app.name": name,
            "spark.eventLog.enabled": "true",
            "spark.eventLog.dir": str(folder),
            "spark.eventLog.rolling.enabled": str(rolled),
            "spark.eventLog.compress": str(rolled),
        }
        spark = sessions.start(probe_jar, work, conf=conf)
        if job is sql:
            rows = spark.range(0, 600_000, 1, 2).selectExpr("id", "id % 7 AS k")
            rows.write.option("maxRecordsPerFile", 5000).parquet(str(work / "t"))
        job(spark, str(work / "t"))
        last = folder / spark.sparkContext.applicationId
        spark.stop()
    text = last.read_text()
    last.unlink()
    last.with_suffix(".inprogress").write_text(text[:-20])
    (folder / "damaged").write_text(text[:3000] + "\n" + text)
    (folder / "notes.txt").write_text("not a log\n")
    return folder


def table(path):
    return list(csv.DictReader(path.open(), delimiter="\t", quoting=csv.QUOTE_NONE))


def test_the_table_the_files_and_the_advice(logs, tmp_path, capfd):
    assert main(["qualify", str(logs), "--out", str(tmp_path)]) == 0
    printed, warnings = capfd.readouterr()
    assert [name in warnings for name in ("damaged", "notes.txt", "local-")] == [True, True, False]

    first, *others = table(tmp_path / "AppsRecommendedForBoost.tsv")
    assert first["applicationName"] == "'" + NAME.replace("\t", " ")
    assert float(first["expectedRuntimeReduction"][:-1]) > 10
    by_name = {row["applicationName"]: row for row in others}
    assert (by_name["rdd"]["rddPercentage"], by_name["rdd"]["recommendedForBoost"]) == (
        "100.00%",
        "FALSE",
    )
    assert float(by_name["python"]["unsupportedSqlPercentage"][:-1]) > 50
    operators = {
        row["unsupportedOperator"]: row for row in table(tmp_path / "UnsupportedOperators.tsv")
    }
    assert operators["BatchEvalPython"]["count"] == "1"

    page = (tmp_path / "report.html").read_text()
    assert "&lt;b&gt;" in page
    for setting in ["pythonUDF.arrow.enabled=true", "openCostInBytes"]:
        assert setting in printed
        assert setting in page


def test_advice_for_a_cluster(logs, tmp_path, capfd):
    """A local run's log, edited to show small idle executors, a spill and a straggler."""
    events = [
        json.loads(line) for line in next(logs.glob("*.inprogress")).read_text().splitlines()[:-1]
    ]
    tasks = [event for event in events if event["Event"] == "SparkListenerTaskEnd"]
    tasks[0]["Task Metrics"]["Executor Run Time"] = 60_000
    for event in events:
        event.get("Spark Properties", {}).update(
            {"spark.master": "yarn", "spark.executor.memory": "2g"}
        )
        event.get("Executor Info", {}).update({"Total Cores": 1})
        if event["Event"] == "SparkListenerStageCompleted":
            figures = {"executorRunTime": 61_000, "diskBytesSpilled": 1 << 30}
            event["Stage Info"]["Accumulables"] = [
                {"ID": n, "Name": f"internal.metrics.{name}", "Value": value}
                for n, (name, value) in enumerate(figures.items())
            ]
    events.append(
        {
            "Event": "SparkListenerApplicationEnd",
            "Timestamp": tasks[0]["Task Info"]["Finish Time"] + 300_000,
        }
    )
    (tmp_path / "log").write_text("".join(json.dumps(event) + "\n" for event in events))
    assert main(["qualify", str(tmp_path / "log"), "--out", str(tmp_path / "out")]) == 0
    printed = capfd.readouterr().out
    for setting in ["dynamicAllocation.enabled", "executor.cores=4", "memory=4096m", "SkewedJoin"]:
        assert setting in printed


def test_a_missing_folder_is_named(tmp_path, capfd):
    assert main(["qualify", str(tmp_path / "none")]) == 2
    assert f"there is no event log at {tmp_path}/none" in capfd.readouterr().err
