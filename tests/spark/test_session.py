"""The switch, adaptive execution and metrics."""

import itertools
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from differential import ONCE, PLAIN_SPARK, assert_native, compare, run, settings
from pyspark.errors import PySparkException

SWITCHES = ["spark.ferro.runtime", "spark.dataproc.lightningEngine.runtime"]


@pytest.mark.parametrize("switch", SWITCHES)
def test_the_switch_works_between_queries(spark, switch):
    query = "SELECT id % 3, count(*) FROM range(100) GROUP BY 1"
    for value in ["default", "native", "DEFAULT"]:
        assert ("Ferro" in run(spark, query, {switch: value}).plan) == (value == "native")


@pytest.mark.parametrize("switch", SWITCHES)
def test_a_wrong_value_names_the_valid_ones(spark, switch):
    with pytest.raises(PySparkException, match="native, default, explain"):
        spark.conf.set(switch, "fast")


def test_show_prints_what_spark_prints(spark, folder):
    columns = "id, id / 7, id / 1e9BD, nullif(id, 2) > 1, date_add(DATE'2020-01-01', int(id)), text"
    query = f"SELECT {columns} FROM t ORDER BY id"
    with settings(spark, PLAIN_SPARK):
        expected = spark.sql(query)._jdf.showString(5, 20, False)
    assert spark.sql(query)._jdf.showString(5, 20, False) == expected


@pytest.mark.parametrize(
    "look",
    [
        lambda frame: frame.show(3),
        lambda frame: frame.take(3),
        lambda frame: frame.tail(3),
        lambda frame: next(frame.toLocalIterator()),
    ],
    ids=["show", "take", "tail", "toLocalIterator"],
)
def test_a_look_at_a_few_rows_runs_no_more_tasks_than_on_spark(spark, look):
    context, tasks = spark.sparkContext, {}
    for runtime in ("default", "native"):
        group = str(uuid.uuid4())
        context.setLocalProperty("spark.jobGroup.id", group)
        with settings(spark, {"spark.ferro.runtime": runtime}):
            look(spark.range(0, 100_000, 1, 50).where("id % 3 = 0").selectExpr("hex(id)"))
        context._jsc.sc().listenerBus().waitUntilEmpty()
        tracker = context.statusTracker()
        jobs = map(tracker.getJobInfo, tracker.getJobIdsForGroup(group))
        tasks[runtime] = sum(tracker.getStageInfo(s).numTasks for j in jobs for s in j.stageIds)
    context.setLocalProperty("spark.jobGroup.id", None)
    assert 0 < tasks["native"] <= tasks["default"]


def test_concurrent_sessions_keep_their_own_settings(spark):
    query = """SELECT hour(timestamp_seconds(id * 86400)), sum(CAST(id + 120 AS TINYINT))
        FROM range(0, 10, 1, 2) GROUP BY 1"""

    def work(choice):
        hour, ansi, runtime = choice
        conf = {
            "spark.sql.session.timeZone": f"+0{hour}:00",
            "spark.sql.ansi.enabled": ansi,
            "spark.ferro.runtime": runtime,
        }
        session = spark.newSession()
        for outcome in (run(session, query, conf) for _ in range(3)):
            assert outcome.rows == ([] if ansi == "true" else [f"({hour}, 733)"])
            assert ansi == "false" or "CAST_OVERFLOW" in outcome.error
            assert ansi == "true" or ("Ferro" in outcome.plan) == (runtime == "native")

    choices = [*itertools.product(range(4), ["true", "false"], ["native", "default"])]
    with ThreadPoolExecutor(len(choices)) as threads:
        list(threads.map(work, choices))


def test_the_configuration_page_is_current(spark):
    page = Path(__file__).parents[2] / "docs" / "configuration.md"
    assert spark._jvm.org.apache.spark.sql.ferro.FerroConf.reference() in page.read_text()


def test_small_partitions_are_coalesced(spark, folder):
    [outcome] = compare(spark, "SELECT skewed, count(*) FROM t GROUP BY 1", profiles=ONCE)
    assert_native(outcome)
    assert "AQEShuffleRead coalesced" in outcome.plan


def test_a_join_becomes_a_broadcast_once_its_side_proves_small(spark, folder):
    query = "SELECT a.id, b.text FROM t a JOIN (SELECT * FROM t WHERE id % 999 = 0) b USING (id)"
    with settings(spark, {"spark.sql.autoBroadcastJoinThreshold": "20k"}):
        [outcome] = compare(spark, query, profiles=ONCE)
    final, initial = outcome.plan.split("== Initial Plan ==")
    assert "FerroBroadcastHashJoin" in final
    assert "AQEShuffleRead local" in final
    assert "Broadcast" not in initial


@pytest.mark.parametrize("join", ["JOIN", "LEFT JOIN"])
def test_a_skewed_partition_is_split(spark, folder, join):
    query = f"SELECT a.text, b.id FROM t a {join} t b ON a.skewed = b.id"
    conf = {
        "spark.sql.autoBroadcastJoinThreshold": "-1",
        "spark.sql.adaptive.skewJoin.skewedPartitionThresholdInBytes": "100k",
        "spark.sql.adaptive.advisoryPartitionSizeInBytes": "100k",
    }
    with settings(spark, conf):
        [outcome] = compare(spark, query, profiles=ONCE)
    assert_native(outcome)
    assert "FerroHashJoin(skew=true)" in outcome.plan


def test_each_operator_reports_rows_and_time(spark, folder):
    query = "SELECT skewed, max(id) + 1 FROM t WHERE id % 2 = 0 GROUP BY 1 ORDER BY 2"
    for node in run(spark, query).nodes:
        if node["native"] and node["name"] != "FerroToRow":
            assert node["metrics"]["numOutputRows"] > 0, node
            assert node["metrics"]["time"] > 0, node


@pytest.mark.parametrize(
    "query",
    [
        "SELECT text FROM t ORDER BY text",
        "SELECT text, count(*) FROM t GROUP BY text",
        "SELECT text, sum(id) OVER (PARTITION BY skewed ORDER BY id) FROM t",
        "SELECT /*+ MERGE(a) */ a.id, b.id FROM t a JOIN t b USING (text)",
    ],
)
def test_operators_spill_when_memory_is_refused(spark, folder, query):
    profile = {"tight": {"spark.ferro.memory.taskLimit": "200k"}}
    [outcome] = compare(spark, query, query.endswith("ORDER BY text"), profile)
    assert outcome.error is None, outcome.message
    spilled = {node["name"] for node in outcome.nodes if node["metrics"].get("spillSize")}
    assert spilled - {"FerroExchange"}
    assert "FerroExchange" in spilled


def test_a_panic_fails_the_task_and_spares_the_jvm(spark):
    plan = (
        spark.sql("SELECT text FROM VALUES ('a') AS v(text)")._jdf.queryExecution().executedPlan()
    )
    message = spark._jvm.dev.ferro.testing.Probe.feedDamagedRow(spark.sparkContext._jsc, plan)
    assert "Ferro's engine panicked" in message
    assert run(spark, "SELECT count(*) FROM range(9)").rows == ["(9)"]
