"""The switch, adaptive execution, metrics, and files that cannot be read."""

import itertools
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from differential import PLAIN_SPARK, assert_native, compare, run, settings
from pyspark.errors import PySparkException
from pyspark.sql.types import ArrayType, LongType, StructField, StructType

SWITCHES = ["spark.ferro.runtime", "spark.dataproc.lightningEngine.runtime"]
ADAPTIVE = {"default": {}}


@pytest.fixture
def folder(spark, tmp_path):
    """A table `t` of 20,000 rows in 20 sorted row groups, most of them with one `skewed` key."""
    rows = spark.range(0, 20_000, 1, 1).selectExpr(
        "id", "IF(id % 10 < 8, 0, id) AS skewed", "sha2(CAST(id AS STRING), 256) AS text"
    )
    rows.write.option("maxRecordsPerFile", 1000).parquet(str(tmp_path / "t"))
    spark.read.parquet(str(tmp_path / "t")).createOrReplaceTempView("t")
    return tmp_path / "t"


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
    [outcome] = compare(spark, "SELECT skewed, count(*) FROM t GROUP BY 1", profiles=ADAPTIVE)
    assert_native(outcome)
    assert "AQEShuffleRead coalesced" in outcome.plan


def test_a_join_becomes_a_broadcast_once_its_side_proves_small(spark, folder):
    query = "SELECT a.id, b.text FROM t a JOIN (SELECT * FROM t WHERE id % 999 = 0) b USING (id)"
    with settings(spark, {"spark.sql.autoBroadcastJoinThreshold": "20k"}):
        [outcome] = compare(spark, query, profiles=ADAPTIVE)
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
        [outcome] = compare(spark, query, profiles=ADAPTIVE)
    assert_native(outcome)
    assert "FerroHashJoin(skew=true)" in outcome.plan


def test_statistics_and_a_joins_keys_skip_row_groups(spark, folder):
    [filtered] = compare(spark, "SELECT * FROM t WHERE id IN (5, 7)", profiles=ADAPTIVE)
    assert filtered.metric("prunedRowGroups") == 19
    query = "SELECT text FROM t JOIN range(2100, 2900, 100) USING (id)"
    [joined] = compare(spark, query, profiles=ADAPTIVE)
    rows = {node["name"]: node["metrics"].get("numOutputRows") for node in joined.nodes}
    assert (rows["FerroScan"], rows["FerroFilter"]) == (1000, 8)
    assert joined.metric("rowsDroppedEarly") == 992


@pytest.mark.parametrize("adaptive", ["true", "false"])
def test_dynamic_pruning_reads_fewer_partitions(spark, tmp_path, folder, adaptive):
    spark.sql("SELECT id, id % 10 AS p FROM t").write.partitionBy("p").parquet(str(tmp_path / "p"))
    query = f"""SELECT /*+ BROADCAST(t) */ f.id FROM parquet.`{tmp_path}/p` f
        JOIN t ON f.p = t.id WHERE t.text < '5'"""
    [outcome] = compare(spark, query, profiles={"one": {"spark.sql.adaptive.enabled": adaptive}})
    assert_native(outcome)
    assert 0 < outcome.metric("numPartitions") < 10
    assert "ReusedExchange" in outcome.plan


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


def test_other_file_systems_are_read_through_hadoop(spark, folder):
    [outcome] = compare(spark, f"SELECT * FROM parquet.`remote://{folder}`", profiles=ADAPTIVE)
    assert_native(outcome)
    assert len(outcome.rows) == 20_000
    assert outcome.metric("splitsReadBySpark") == 0


@pytest.mark.parametrize("damage", ["truncated", "garbled", "deleted"])
def test_a_bad_file_gives_sparks_error(spark, folder, damage):
    victim = sorted(folder.glob("*.parquet"))[3]
    content = victim.read_bytes()
    victim.with_name(f".{victim.name}.crc").unlink()
    if damage == "deleted":
        victim.unlink()
    else:
        victim.write_bytes(
            content[:500] if damage == "truncated" else b"PAR1" + b"\xff" * 60 + content[64:]
        )
    [outcome] = compare(spark, "SELECT * FROM t", profiles=ADAPTIVE)
    assert outcome.error
    assert victim.name in outcome.message


def test_a_subclass_of_the_parquet_format_stays_on_spark(spark, folder):
    outcome = run(spark, lambda: spark.read.load(str(folder), "dev.ferro.testing.TableFormat"))
    assert len(outcome.rows) == 20_000
    assert "this is TableFormat" in outcome.fallbacks["Scan parquet"]


def test_a_schema_that_differs_from_the_files(spark, folder):
    def read(schema):
        return lambda: spark.read.schema(schema).parquet(str(folder))

    [outcome] = compare(spark, read("ID long, added string"), profiles=ADAPTIVE)
    assert (len(outcome.rows), outcome.metric("splitsReadBySpark")) == (20_000, 0)
    [outcome] = compare(spark, read("id string"), profiles=ADAPTIVE)
    assert outcome.error


def test_fields_are_matched_by_id(spark, tmp_path):
    if spark.version.startswith("4.0"):
        pytest.skip("Spark 4.0's own reader fails on nested fields that have changed places")

    def numbered(**ids):
        return StructType(
            [
                StructField(name, LongType(), True, {"parquet.field.id": id})
                for name, id in ids.items()
            ]
        )

    def read(folder):
        inner = StructField("renamed", ArrayType(numbered(y=4, x=5)), True, {"parquet.field.id": 3})
        return lambda: spark.read.schema(numbered(b=1, a=2, c=9).add(inner)).parquet(
            str(tmp_path / folder)
        )

    inner = StructField("s", ArrayType(numbered(x=4, y=5)), True, {"parquet.field.id": 3})
    spark.createDataFrame([(1, 2, 3, [(4, 5)])], numbered(a=1, b=2, c=6).add(inner)).write.parquet(
        str(tmp_path / "ids")
    )
    spark.range(3).toDF("a").write.parquet(str(tmp_path / "names"))
    with settings(spark, {"spark.sql.parquet.fieldId.read.enabled": "true"}):
        [outcome] = compare(spark, read("ids"), profiles=ADAPTIVE)
        assert (outcome.rows, outcome.metric("splitsReadBySpark")) == (
            ["(1, 2, null, [(4, 5)])"],
            0,
        )
        assert_native(outcome)
        assert compare(spark, read("names"), profiles=ADAPTIVE)[0].error


def test_a_count_reads_only_footers(spark, folder):
    outcome = run(spark, "SELECT count(*) FROM t")
    [scan] = [node for node in outcome.nodes if node["name"] == "FerroScan"]
    assert (outcome.rows, scan["metrics"]["dataSize"]) == (["(20000)"], 0)


@pytest.mark.parametrize("option", ["ignoreMissingFiles", "ignoreCorruptFiles"])
@pytest.mark.parametrize("source", ["parquet", "json"])
def test_a_remote_file_that_has_gone_is_ignored_on_request(spark, tmp_path, option, source):
    spark.range(0, 90, 1, 9).write.save(str(tmp_path / "t"), source)
    frame = spark.read.option(option, True).load(f"remote://{tmp_path}/t", source)
    sorted((tmp_path / "t").glob("part*"))[4].unlink()
    [outcome] = compare(spark, lambda: frame.select("id"), profiles=ADAPTIVE)
    assert option == "ignoreCorruptFiles" or len(outcome.rows) == 80


def test_files_are_chosen_by_sparks_options(spark, tmp_path):
    for number, folder in enumerate(["a", "a/b c", "d"]):
        spark.range(number, number + 1).write.parquet(str(tmp_path / folder), "append")
    reader = spark.read.options(recursiveFileLookup=True, pathGlobFilter="*.parquet")
    [outcome] = compare(
        spark,
        lambda: reader.parquet(str(tmp_path)).selectExpr("id", "input_file_name()", "_metadata.*"),
        profiles=ADAPTIVE,
    )
    assert len(outcome.rows) == 3
    assert_native(outcome)


def test_a_panic_fails_the_task_and_spares_the_jvm(spark):
    plan = (
        spark.sql("SELECT text FROM VALUES ('a') AS v(text)")._jdf.queryExecution().executedPlan()
    )
    message = spark._jvm.dev.ferro.testing.Probe.feedDamagedRow(spark.sparkContext._jsc, plan)
    assert "Ferro's engine panicked" in message
    assert run(spark, "SELECT count(*) FROM range(9)").rows == ["(9)"]
