"""Table formats, the Hive metastore and remote file systems, with their own jars."""

import subprocess
from pathlib import Path

import pyspark
import pytest
import servers
import sessions
from differential import ONCE, PLAIN_SPARK, PROFILES, assert_native, compare, run, settings

LINE = pyspark.__version__[:3]
# No release of Delta is for Spark 4.3, and none of Iceberg for 4.2 or later.
DELTA = {"3.5": "2.12:3.3.2", **{line: f"{line}_2.13:4.4.1" for line in ("4.0", "4.1", "4.2")}}.get(
    LINE
)
ICEBERG = {"3.5": "2.12:1.10.0", "4.0": "2.13:1.10.0", "4.1": "2.13:1.11.0"}.get(LINE)
ROWS = """SELECT id, int(id % 3) AS part, IF(id % 7 = 0, NULL, concat('text ', id)) AS text,
    named_struct('a', id / 4, 'b', array(timestamp_seconds(id))) AS nested,
    CAST(id AS DECIMAL(20, 2)) AS price FROM range(0, 3000, 1, 2)"""
needs_hadoop_3_3 = pytest.mark.skipif(LINE != "3.5", reason="the jars are for Spark 3.5's Hadoop")


@pytest.fixture(scope="module")
def s3():
    with servers.s3() as server:
        yield server


@pytest.fixture(scope="module")
def spark(probe_jar, tmp_path_factory, s3):
    folder = tmp_path_factory.mktemp("sources")
    jars, extensions, conf = [*servers.S3_JARS] if LINE == "3.5" else [], [], dict(s3.settings)
    if DELTA:
        jars += [f"io.delta:delta-spark_{DELTA}", f"io.delta:delta-storage:{DELTA.split(':')[1]}"]
        extensions += ["io.delta.sql.DeltaSparkSessionExtension"]
        conf["spark.sql.catalog.spark_catalog"] = "org.apache.spark.sql.delta.catalog.DeltaCatalog"
    if ICEBERG:
        jars += [f"org.apache.iceberg:iceberg-spark-runtime-{LINE}_{ICEBERG}"]
        extensions += ["org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions"]
        conf["spark.sql.catalog.ice"] = "org.apache.iceberg.spark.SparkCatalog"
    conf |= {
        "spark.sql.extensions": ",".join(extensions),
        "spark.databricks.delta.snapshotPartitions": "1",
        "spark.sql.catalog.ice.type": "hadoop",
        "spark.sql.catalog.ice.warehouse": str(folder / "iceberg"),
        "spark.sql.catalogImplementation": "hive",
        "spark.hadoop.javax.jdo.option.ConnectionURL": "jdbc:derby:memory:metastore;create=true",
    }
    sessions.end_jvm()
    session = sessions.start(probe_jar, folder, conf=conf, jars=servers.maven_jars(jars))
    session._jvm.System.setProperty("derby.stream.error.file", str(folder / "derby.log"))
    session.sql(ROWS).write.parquet(str(folder / "rows"))
    session.read.parquet(str(folder / "rows")).createOrReplaceTempView("rows")
    yield session
    session.stop()
    sessions.end_jvm()


def scanned(spark, query, profiles=ONCE):
    """Checks that it runs natively, and returns how many splits went to the table's own reader."""
    outcomes = compare(spark, query, profiles=profiles)
    for outcome in outcomes:
        assert outcome.rows, outcome.message
        assert_native(outcome)
    return outcomes[0].metric("splitsReadBySpark")


def change(spark, table):
    """Changes rows on Ferro, and checks the table against the same changes as a query."""
    spark.sql(f"DELETE FROM {table} WHERE part = 0 AND id % 10 = 0")
    spark.sql(f"UPDATE {table} SET price = -price WHERE part = 0 AND id < 50")
    spark.sql(f"""MERGE INTO {table} t
        USING (SELECT id * 3 AS id FROM rows WHERE id IN (1, 2000)) s ON t.id = s.id
        WHEN MATCHED THEN UPDATE SET price = 0
        WHEN NOT MATCHED THEN INSERT (id, part, price) VALUES (s.id, 0, 9)""")
    expected = """SELECT id, IF(id = 3, 0, IF(part = 0 AND id < 50, -price, price)) FROM rows
        WHERE part > 0 OR id % 10 > 0 UNION ALL SELECT 6000, 9"""
    actual = run(spark, f"SELECT id, price FROM {table}")
    assert sorted(actual.rows) == sorted(run(spark, expected, PLAIN_SPARK).rows), actual.message


@pytest.mark.parametrize(("mapping", "vectors"), [("name", True), ("id", False)])
@pytest.mark.skipif(not DELTA, reason="no Delta for this Spark")
def test_delta(spark, mapping, vectors):
    table = f"delta_{mapping}"
    properties = (
        f"'delta.columnMapping.mode' = '{mapping}', 'delta.enableDeletionVectors' = {vectors}"
    )
    spark.sql(
        f"CREATE TABLE {table} USING delta PARTITIONED BY (part) "
        f"TBLPROPERTIES ({properties}) AS SELECT * FROM rows"
    )
    change(spark, table)
    spark.sql(f"ALTER TABLE {table} RENAME COLUMN nested.a TO renamed")
    assert (scanned(spark, f"SELECT * FROM {table}", PROFILES) > 0) == vectors
    assert scanned(spark, f"SELECT id, nested.renamed FROM {table} WHERE part = 1 AND id > 9") == 0
    assert scanned(spark, f"SELECT * FROM {table} VERSION AS OF 0") == 0


@pytest.mark.parametrize("mode", ["copy-on-write", "merge-on-read"])
@pytest.mark.skipif(not ICEBERG, reason="no Iceberg for this Spark")
def test_iceberg(spark, mode):
    table = f"ice.db.{mode[:4]}_table"
    properties = ", ".join(
        f"'write.{kind}.mode' = '{mode}'" for kind in ("delete", "update", "merge")
    )
    spark.sql(
        f"CREATE TABLE {table} USING iceberg PARTITIONED BY (part) "
        f"TBLPROPERTIES ({properties}) AS SELECT * FROM rows"
    )
    spark.sql(f"ALTER TABLE {table} CREATE TAG first")
    change(spark, table)
    spark.sql(f"ALTER TABLE {table} RENAME COLUMN nested.a TO renamed")
    assert (scanned(spark, f"SELECT * FROM {table}", PROFILES) > 0) == (mode == "merge-on-read")
    assert scanned(spark, f"SELECT * FROM {table} VERSION AS OF 'first'") == 0
    pruned = f"SELECT t.id, t.nested.renamed FROM {table} t JOIN rows r USING (part) WHERE r.id = 4"
    assert scanned(spark, pruned, PROFILES) == 0

    # The name comes back, and the old values must not.
    spark.sql(f"ALTER TABLE {table} DROP COLUMN text")
    spark.sql(f"ALTER TABLE {table} ADD COLUMN text STRING")
    scanned(spark, f"SELECT id, text FROM {table}")
    [outcome] = compare(spark, f"SELECT id, _pos FROM {table}", profiles=ONCE)
    assert "Iceberg's metadata" in "".join(outcome.fallbacks.values())


def test_hive_tables_partitioned_and_bucketed(spark):
    with settings(spark, {"hive.exec.dynamic.partition.mode": "nonstrict"}):
        spark.sql(
            "CREATE TABLE parted (id BIGINT, text STRING) "
            "PARTITIONED BY (part INT) STORED AS parquet"
        )
        spark.sql("INSERT INTO parted SELECT id, text, part FROM rows")
    assert scanned(spark, "SELECT * FROM parted WHERE part > 0") == 0
    spark.table("rows").write.bucketBy(4, "id").sortBy("id").saveAsTable("bucketed")
    join = "SELECT /*+ MERGE(a) */ a.id, b.text FROM bucketed a JOIN bucketed b USING (id)"
    assert scanned(spark, join, PROFILES) == 0
    assert "Exchange" not in run(spark, join).plan


def test_a_hive_udf_runs_inside_the_native_stage(spark):
    spark.sql(
        "CREATE TEMPORARY FUNCTION hive_upper "
        "AS 'org.apache.hadoop.hive.ql.udf.generic.GenericUDFUpper'"
    )
    [outcome] = compare(
        spark, "SELECT hive_upper(text), count(*) FROM rows GROUP BY 1", profiles=ONCE
    )
    assert (outcome.fallbacks, outcome.metric("jvmRows")) == ({}, 3000)


def test_binary_files_and_jdbc_feed_native_operators(spark, tmp_path):
    (tmp_path / "blob").write_bytes(bytes(range(256)))
    url = "jdbc:derby:memory:source;create=true"
    spark.table("rows").select("id", "part").write.jdbc(url, "numbers")
    for source in (
        spark.read.load(str(tmp_path), "binaryFile").select("content"),
        spark.read.jdbc(url, "numbers"),
    ):
        [outcome] = compare(spark, lambda s=source: s.groupBy(s.columns[-1]).count(), profiles=ONCE)
        assert [name.split()[0] for name in outcome.fallbacks] == ["Scan"]


@needs_hadoop_3_3
def test_hdfs(spark, tmp_path):
    jars = servers.maven_jars(
        ["org.apache.hadoop:hadoop-client-minicluster:3.3.4", "junit:junit:4.13.2"]
    )
    class_path = ":".join([f"{sessions.SPARK_HOME}/jars/*", *jars])
    command = ["java", "-cp", class_path, Path(__file__).with_name("Hdfs.java"), tmp_path]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as java:
        uri = next(line.strip() for line in java.stdout if line.startswith("hdfs://"))
        for source in ("parquet", "json"):
            spark.table("rows").write.save(f"{uri}/{source}", source, partitionBy="part")
            assert scanned(spark, f"SELECT id, text, part FROM {source}.`{uri}/{source}`") == 0


@needs_hadoop_3_3
@pytest.mark.parametrize(("rows", "files"), [(1000, 5), (900_000, 1)])
def test_s3_gets_no_more_requests_than_from_spark_and_short_reads_fail(spark, s3, rows, files):
    path = f"s3a://data/{rows}"
    spark.range(0, rows, 1, files).selectExpr(
        "id", "xxhash64(id) AS a", "hash(id) AS b"
    ).write.parquet(path)
    spark.read.parquet(path).createOrReplaceTempView("remote")
    query, requests = "SELECT max(a), min(id) FROM remote", []
    assert scanned(spark, query) == 0
    for conf in (PLAIN_SPARK, {}):
        s3.requests.clear()
        run(spark, query, conf)
        requests.append(len(s3.requests))
    assert requests[1] <= requests[0]

    s3.damage = lambda body: b""
    try:
        assert compare(spark, query, profiles=ONCE)[0].error
    finally:
        s3.damage = None
