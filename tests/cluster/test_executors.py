"""Faults on a cluster of real executor processes. No row may be lost or doubled."""

import os
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil
import pyspark
import pytest
import sessions
from differential import assert_native, run

ROWS = 40_000
MARKER = "in-the-clear"
TABLE = f"(SELECT id, concat('{MARKER}', id) AS text FROM range(0, {ROWS}, 1, 4))"
TOTALS = "SELECT count(*), count(DISTINCT text), sum(id) FROM"
ANSWER = [f"({ROWS}, {ROWS}, {sum(range(ROWS))})"]


@pytest.fixture(scope="module")
def service(probe_jar):
    class_path = f"{sessions.SPARK_HOME}/jars/*:{probe_jar}"
    command = ["java", "-cp", class_path, "dev.ferro.testing.ShuffleService"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as java:
        yield next(line.split()[1] for line in java.stdout if line.startswith("port"))


@pytest.fixture(scope="module", params=["plain", "service and encryption"])
def spark(request, probe_jar, tmp_path_factory):
    conf = {
        "spark.executor.memory": "600m",
        "spark.speculation": "true",
        "spark.speculation.minTaskRuntime": "3s",
        "spark.shuffle.io.maxRetries": "0",
        "spark.shuffle.readHostLocalDisk": "false",
        "spark.sql.adaptive.coalescePartitions.enabled": "false",
        "spark.locality.wait": "0",
    }
    if request.param != "plain":
        conf |= {
            "spark.shuffle.service.enabled": "true",
            "spark.shuffle.service.port": request.getfixturevalue("service"),
            "spark.io.encryption.enabled": "true",
        }
    session = sessions.start(
        probe_jar, tmp_path_factory.mktemp("c"), "local-cluster[2,1,1024]", conf
    )
    yield session
    session.stop()


def executors():
    found = []
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            found += [child] if "--executor-id" in child.cmdline() else []
    return found


def files(pattern):
    folders = {path for e in executors() for path in e.environ()["SPARK_EXECUTOR_DIRS"].split(":")}
    return [file for folder in folders for file in Path(folder).rglob(pattern)]


def faulty(marker, row=ROWS // 2):
    """The table after a round robin, with a fault in the stage that reads that shuffle."""
    shuffled = f"(SELECT /*+ REPARTITION(5) */ * FROM {TABLE})"
    struck = f"fault(id, IF(id = {row}, '{marker}', NULL)) AS id"
    return f"{TOTALS} (SELECT /*+ REPARTITION(3) */ * FROM (SELECT {struck}, text FROM {shuffled}))"


@pytest.mark.parametrize("fault", ["halt", "exception"])
def test_a_fault_between_two_round_robins(spark, tmp_path, fault):
    outcome = run(spark, faulty(tmp_path / fault))
    assert (tmp_path / fault).exists()
    assert outcome.rows == ANSWER, outcome.message
    assert_native(outcome, jvm_expressions=["fault"])


@pytest.mark.skipif(pyspark.__version__ < "4.2", reason="Spark does not look for it by default")
def test_a_retried_task_that_deals_its_rows_otherwise_loses_none(spark, tmp_path):
    """The halt takes map outputs with it, after other tasks have read theirs."""
    dealt = f"(SELECT * FROM {TABLE} DISTRIBUTE BY reflect('java.util.UUID', 'randomUUID'))"
    last = f"spark_partition_id() = 3, '{tmp_path}/halt', NULL"
    struck = f"SELECT /*+ REPARTITION(3, text) */ fault(id, IF({last})) AS id, text FROM {dealt}"
    outcome = run(spark, f"{TOTALS} ({struck})")
    assert (tmp_path / "halt").exists()
    assert outcome.rows == ANSWER, outcome.message


def test_speculation_overtakes_a_stalled_task(spark, tmp_path):
    """Spark speculates only on another host, for which the loopback address's name passes."""
    assert run(spark, f"{TOTALS} {TABLE}").rows == ANSWER
    model = executors()[0]
    command = model.cmdline()[: model.cmdline().index("--worker-url")]
    for option, value in {"--executor-id": "99", "--hostname": "localhost"}.items():
        command[command.index(option) + 1] = value
    with subprocess.Popen(
        command, env=model.environ(), cwd=tmp_path, stderr=subprocess.DEVNULL
    ) as other:
        outcome = run(spark, faulty(tmp_path / "stall"))
        other.terminate()
    assert (tmp_path / "stall").exists()
    assert outcome.rows == ANSWER, outcome.message


def test_an_executor_that_dies_while_writing_leaves_no_partial_or_doubled_file(spark, tmp_path):
    struck = f"fault(id, IF(id = {ROWS - 1}, '{tmp_path}/halt', NULL)) AS id"
    rows = spark.sql(f"SELECT {struck}, text FROM {TABLE}")
    rows.write.option("maxRecordsPerFile", 2000).parquet(str(tmp_path / "t"))
    assert (tmp_path / "halt").exists()
    assert run(spark, f"{TOTALS} parquet.`{tmp_path}/t`").rows == ANSWER


@pytest.mark.parametrize("damage", ["lost", "cut short", "flipped"])
def test_a_bad_shuffle_file_is_made_again(spark, damage):
    shuffled = spark.sql(f"SELECT /*+ REPARTITION(3) */ id FROM {TABLE}")._jdf.javaRDD()
    assert shuffled.count() == ROWS
    victim = max(files("shuffle_*.data"), key=lambda f: [int(n) for n in f.stem.split("_")[1:]])
    content = victim.read_bytes()
    victim.unlink()
    if damage != "lost":
        flipped = content[:100] + bytes([content[100] ^ 1]) + content[101:]
        victim.write_bytes(flipped if damage == "flipped" else content[:-9])
    rows = shuffled.collect().toString().strip("[]").split("], [")
    assert sorted(map(int, rows)) == list(range(ROWS))
    assert max(files("shuffle_*.data"), key=os.path.getmtime) != victim


def test_no_row_reaches_the_disk_in_the_clear_if_encryption_is_on(spark):
    """The query stops at its first sorted row, so its spill files are open while it is read."""
    encrypted = spark.conf.get("spark.io.encryption.enabled", "false") == "true"
    sorted_rows = (
        f"(SELECT * FROM {TABLE.replace(str(ROWS), '1500000')} DISTRIBUTE BY id SORT BY text)"
    )
    spark.conf.set("spark.ferro.memory.taskLimit", "2m")
    folders = [str(file.parents[1]) for file in files("shuffle_*")]

    def read_disk(rows):
        next(rows)
        found = [file for folder in folders for file in Path(folder).rglob("*") if file.is_file()]
        for file in found:
            with suppress(FileNotFoundError):
                yield file.name.split("_")[0], MARKER.encode() in file.read_bytes()

    kinds = set(spark.sql(f"SELECT * FROM {sorted_rows}").rdd.mapPartitions(read_disk).collect())
    spark.conf.unset("spark.ferro.memory.taskLimit")
    assert {"shuffle", "temp"} <= {kind for kind, _ in kinds}
    assert {kind for kind, clear in kinds if clear} == (set() if encrypted else {"shuffle", "temp"})


def test_each_process_has_its_own_library_that_no_path_leads_to(spark):
    assert run(spark, f"{TOTALS} {TABLE}").rows == ANSWER
    mapped = [
        Path(f"/proc/{executor.pid}/maps").read_text().splitlines() for executor in executors()
    ]
    paths = {line.split(None, 5)[5] for lines in mapped for line in lines if "libferro" in line}
    assert len(paths) > 1
    assert all(
        path.startswith(tempfile.gettempdir()) and path.endswith("(deleted)") for path in paths
    )
