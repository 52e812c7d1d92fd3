"""A task that cannot go on fails clearly and leaves nothing behind, and the next query works."""

import resource
import threading
import time
from pathlib import Path

import psutil
import pytest
from differential import ONCE, compare, run, settings

TEXT = "(SELECT id, sha2(CAST(id AS STRING), 256) AS text FROM range(0, {}, 1, 2))"
SPILLING = {"spark.ferro.memory.taskLimit": "100k"}


@pytest.fixture
def jvm(spark):
    """The driver's process. Afterwards it must hold no execution memory and no spill file."""
    yield psutil.Process(spark._jvm.ProcessHandle.current().pid())
    await_idle(spark)
    assert spark._jvm.dev.ferro.testing.Probe.executionMemory() == 0
    assert not local_files(spark, "temp_*") + local_files(spark, "*.data.*")
    assert run(spark, "SELECT count(*) FROM range(0, 9, 1, 2)").rows == ["(9)"]


def local_files(spark, pattern):
    folders = spark._jvm.dev.ferro.testing.Probe.localDirectories()
    return [file for folder in folders for file in Path(folder).rglob(pattern)]


def running_tasks(spark):
    return spark._jsc.sc().taskScheduler().runningTasksByExecutors().apply("driver")


def await_idle(spark):
    while running_tasks(spark):
        time.sleep(0.01)


def cancel(spark, query, after):
    """Cancels a query once it has run for a while. Returns how long its tasks took to stop."""
    outcomes = []
    thread = threading.Thread(target=lambda: outcomes.append(run(spark, query)))
    thread.start()
    time.sleep(after)
    while thread.is_alive() and not running_tasks(spark):
        time.sleep(0.01)
    started = time.monotonic()
    while thread.is_alive():
        spark.sparkContext.cancelAllJobs()
        thread.join(0.05)
    await_idle(spark)
    assert "cancel" in outcomes[0].message
    return time.monotonic() - started


ENDLESS = {
    "join": "SELECT count(*) FROM range(1000000000000) a JOIN range(999) b ON a.id < -b.id",
    "sort": "SELECT * FROM range(0, 1000000000000, 1, 2) SORT BY xxhash64(id)",
    "aggregate": "SELECT count(DISTINCT xxhash64(id)) FROM range(1000000000000)",
    "window": """SELECT max(s) FROM (SELECT stddev(id) OVER (ORDER BY id ROWS 900000 PRECEDING) AS s
        FROM range(2000000))""",
    "function on the JVM": "SELECT reflect('java.lang.Thread', 'sleep', 99 + id) FROM range(9999)",
}


@pytest.mark.parametrize("loop", ENDLESS)
def test_a_cancelled_query_frees_its_cores(spark, jvm, loop):
    print("stopped after", cancel(spark, ENDLESS[loop], after=2), "s")


@pytest.mark.parametrize(
    "query", ["SELECT * FROM {} SORT BY text", "SELECT * FROM {} DISTRIBUTE BY id"]
)
def test_a_full_disk(spark, jvm, query):
    unlimited = jvm.rlimit(resource.RLIMIT_FSIZE)
    jvm.rlimit(resource.RLIMIT_FSIZE, (50_000, unlimited[1]))
    try:
        outcome = run(
            spark, query.format(TEXT.format(50_000)), {"spark.ferro.memory.taskLimit": "2m"}
        )
    finally:
        jvm.rlimit(resource.RLIMIT_FSIZE, unlimited)
    assert "File too large" in outcome.message


@pytest.mark.parametrize("fault", ["exception", "error"])
def test_a_callback_that_throws(spark, jvm, tmp_path, fault):
    struck = f"fault(id, IF(id = 9000, '{tmp_path / fault}', NULL))"
    outcome = run(spark, f"SELECT {struck}, text FROM {TEXT.format(20_000)} SORT BY 1", SPILLING)
    assert f"an {fault} in a callback" in outcome.message


def test_an_interrupt_in_a_callback(spark, jvm, tmp_path):
    struck = f"fault(id, IF(id = 9000, '{tmp_path}/stall', NULL))"

    def query():
        spark.sparkContext.setInterruptOnCancel(True)
        return spark.sql(f"SELECT {struck}, text FROM {TEXT.format(20_000)} SORT BY 1")

    with settings(spark, SPILLING):
        cancel(spark, query, after=2)
    assert (tmp_path / "stall").exists()


@pytest.mark.parametrize(
    "query",
    [
        "SELECT text FROM {0} SORT BY text",
        "SELECT text FROM {0} GROUP BY text",
        "SELECT /*+ MERGE(a) */ concat(a.id, b.id) FROM {0} a FULL JOIN {0} b USING (text)",
        "SELECT CAST(sum(id) OVER (ORDER BY id) AS STRING) FROM {0}",
    ],
)
def test_operators_give_memory_back_when_spark_asks(spark, jvm, query):
    spark.udf.registerJavaFunction("greedy", "dev.ferro.testing.Greedy", "string")
    query = f"SELECT greedy(v) FROM ({query.format(TEXT.format(60_000))}) AS t(v)"
    [outcome] = compare(spark, query, profiles=ONCE)
    assert outcome.error is None, outcome.message
    assert outcome.metric("spillSize") > 0, outcome.plan


def test_a_join_that_is_held_on_spark_can_spill(spark, jvm, tmp_path):
    spark.range(100).write.parquet(str(tmp_path / "t"))
    table = f"parquet.`{tmp_path}/t`"
    query = f"SELECT /*+ MERGE(a) */ id, input_file_name() FROM {table} a JOIN range(50) USING (id)"
    for outcome in compare(spark, query):
        assert "SortMergeJoin" in outcome.plan.split("== Initial Plan ==")[0]


@pytest.mark.full
def test_resources_level_off_over_two_thousand_queries(spark, jvm, tmp_path):
    spark.sql(f"SELECT * FROM {TEXT.format(60_000)}").write.parquet(str(tmp_path / "t"))
    table = f"parquet.`{tmp_path}/t`"
    queries = [
        f"SELECT * FROM {table} WHERE id > {{}} LIMIT 3",
        f"SELECT * FROM (SELECT * FROM {table} WHERE id > {{}} SORT BY text) LIMIT 3",
        f"SELECT * FROM {table} a JOIN {table} b USING (text) WHERE a.id > {{}} LIMIT 3",
        f"SELECT count(DISTINCT text) FROM {table} WHERE id > {{}}",
    ]

    def usage():
        spark._jvm.System.gc()
        time.sleep(3)
        return (
            jvm.memory_info().rss >> 20,
            jvm.num_threads(),
            jvm.num_fds(),
            len(local_files(spark, "*_*")),
        )

    levels = []
    for number in range(2000):
        with settings(spark, SPILLING if number % 3 == 0 else {}):
            if number % 10 == 9:
                cancel(spark, ENDLESS["sort"], after=0.1)
            else:
                assert run(spark, queries[number % 4].format(number)).rows
        if number % 500 == 499:
            levels.append(usage())
    print("resident MB, threads, open files, files on disk:", levels)
    assert all(last <= 1.1 * middle + 10 for middle, last in zip(levels[1], levels[3], strict=True))
