"""Large but ordinary shapes of queries and data."""

import pytest
from differential import ONCE, assert_native, compare, run, settings
from pyspark.sql import functions


@pytest.fixture
def table(spark, tmp_path):
    def write(*columns, rows=200):
        spark.range(0, rows, 1, 2).selectExpr("id", *columns).write.parquet(str(tmp_path / "t"))
        frame = spark.read.parquet(str(tmp_path / "t"))
        frame.createOrReplaceTempView("t")
        return frame

    return write


def test_two_thousand_columns(spark, table):
    table(*(f"id * {n} AS c{n}" for n in range(2000)), rows=20)
    [outcome] = compare(spark, "SELECT * FROM t WHERE c7 > 20 ORDER BY c9 DESC", True, ONCE)
    assert_native(outcome)


def test_strings_of_five_megabytes(spark, table):
    table("repeat(CAST(id % 5 AS STRING), 5000000) AS text", rows=20)
    query = "SELECT hash(text), count(*) FROM (SELECT /*+ REPARTITION(3) */ * FROM t) GROUP BY text"
    [outcome] = compare(spark, query, profiles=ONCE)
    assert_native(outcome)


def test_ten_thousand_partitions(spark, table):
    table(rows=50_000)
    with settings(spark, {"spark.sql.shuffle.partitions": "10000"}):
        outcome = run(
            spark, "SELECT count(*), sum(id) FROM (SELECT DISTINCT id % 40000 AS id FROM t)"
        )
    assert outcome.rows == [f"(40000, {sum(range(40_000))})"]
    assert_native(outcome)


def test_a_join_that_multiplies_rows_ten_thousandfold(spark, table):
    table("id % 2 AS k", rows=20_000)
    query = "SELECT count(*), sum(a.id - b.id) FROM t a JOIN t b USING (k) WHERE a.id < 500"
    [outcome] = compare(spark, query, profiles=ONCE)
    assert_native(outcome)


def test_a_long_in_list(spark, table):
    table()
    outcome = run(spark, f"SELECT * FROM t WHERE id IN {tuple(range(0, 300_000, 3))}")
    assert len(outcome.rows) == 67
    assert_native(outcome)


def test_a_predicate_of_five_thousand_terms(spark, table):
    table()
    terms = " OR ".join(f"id * 2 = {6 * n}" for n in range(5000))
    assert len(run(spark, f"SELECT * FROM t WHERE {terms}").rows) == 67


def test_a_deep_expression(spark, table):
    table()
    query = "SELECT id" + "".join(f" + id % {n + 2}" for n in range(150)) + " FROM t"
    compare(spark, query, profiles=ONCE)


def test_a_deep_stage(spark, table):
    def chain():
        frame = source
        for step in range(100):
            frame = frame.withColumn("id", frame.id + functions.spark_partition_id()).where(
                f"id != {step}"
            )
        return frame

    source = table()
    [outcome] = compare(spark, chain, profiles=ONCE)
    assert outcome.error is None


def test_sliding_frames_take_linear_time(spark, table):
    """At this size a quadratic method runs for minutes."""
    table(rows=300_000)
    frame = "ORDER BY id ROWS BETWEEN 100000 PRECEDING AND UNBOUNDED FOLLOWING"
    calls = f"sum(id) OVER ({frame}) AS s, avg(id) OVER ({frame}) AS a, min(id) OVER ({frame}) AS m"
    query = f"SELECT min(s), max(a), max(m) FROM (SELECT {calls} FROM t)"
    outcome = run(spark, query, {"spark.sql.ansi.enabled": "true"})
    assert outcome.rows == [f"({sum(range(199_999, 300_000))}, 249999.0, 199999)"]
