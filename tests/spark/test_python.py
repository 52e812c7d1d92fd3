"""Python functions get the same values, in the same batches, as they do from Spark."""

import edges
import pandas as pd
import pytest
from differential import ONCE, PLAIN_SPARK, PROFILES, assert_native, compare, settings
from pyspark.sql import functions as F

SMALL_BATCHES = {"spark.sql.execution.arrow.maxRecordsPerBatch": "64"}
FEW = {name: PROFILES[name] for name in ("default", "tiny batches and spills")}

# Spark's own Arrow code cannot take invalid UTF-8, months, or times beyond pandas' range.
COLUMNS = [
    f"{kind.lower()}0"
    for kind in edges.KINDS
    if kind not in ("STRING", "MONTHS", "DATE", "TIME", "NTZ")
]
MOMENTS = [
    "date_add(DATE'2024-03-01', small0) AS day",
    "timestamp_seconds(int0) AS instant",
    "CAST(timestamp_seconds(int1) AS TIMESTAMP_NTZ) AS local",
]
NESTED = "named_struct('m', map0, 'i', array(items0), 'd', decimal0, 'b', boolean0) AS deep"


@pytest.fixture(scope="module")
def table(spark, tmp_path_factory):
    path = str(tmp_path_factory.mktemp("python") / "t")
    with settings(spark, PLAIN_SPARK | {"spark.sql.codegen.wholeStage": "false"}):
        spark.sql(edges.table(300)).selectExpr(
            "id", "kind", *COLUMNS, *MOMENTS, NESTED
        ).write.parquet(path)
    with settings(spark, SMALL_BATCHES | {"spark.sql.session.timeZone": "America/New_York"}):
        yield lambda: spark.read.parquet(path)


def check(spark, query, *called):
    for outcome in compare(spark, query, profiles=FEW):
        assert outcome.error is None, outcome.message
        assert_native(outcome, jvm_expressions=[f"{name} in Python" for name in called])
        assert "FerroFromRow" not in outcome.plan


def test_map_in_arrow_gives_back_every_type(spark, table):
    def same(batches):
        yield from batches

    check(spark, lambda: table().mapInArrow(same, table().schema), "same")


def test_map_in_pandas_sees_the_same_batches_and_runs_on_no_rows(spark, table):
    def sizes(frames):
        yield pd.DataFrame({"n": [-1, *(len(frame) for frame in frames)]})

    for condition in ("id % 3 > 0", "id % 3 > 5"):
        check(
            spark,
            lambda c=condition: table().select("id").where(c).mapInPandas(sizes, "n long"),
            "sizes",
        )


@pytest.mark.parametrize("keys", [["kind"], [], ["double0", "short0"]])
def test_apply_in_pandas(spark, table, keys):
    def describe(key, frame):
        return pd.DataFrame(
            {"key": [str(key)], "ids": [sorted(frame.id)], "last": [frame.instant.max()]}
        )

    def query():
        groups = (
            table()
            .select("id", "kind", "double0", "short0", "instant")
            .where("id < 150")
            .groupBy(*keys)
        )
        return groups.applyInPandas(describe, "key string, ids array<long>, last timestamp")

    check(spark, query, "describe")


def test_pandas_and_plain_udfs_in_one_stage(spark, table):
    @F.pandas_udf("double")
    def centred(values: pd.Series) -> pd.Series:
        return values - values.mean()

    @F.pandas_udf("a long, b string")
    def pair(a: pd.Series, b: pd.Series) -> pd.DataFrame:
        return pd.DataFrame({"a": a, "b": b})

    @F.udf("array<string>", useArrow=False)
    def shown(*values):
        return [repr(value) for value in values]

    @F.udf("decimal(35, 3)", useArrow=False)
    def wrong(value):
        return value

    def query():
        rows = table().where("id > 4")
        return rows.select(
            "*",
            centred(centred(F.col("id") * 2)),
            pair("id", "short0"),
            shown("items0", "day", "wide0", centred("id"), F.lit(None)),
            wrong("int0"),
            wrong("wide0"),
        )

    check(spark, query, "centred", "pair", "shown", "wrong")
    check(spark, lambda: table().groupBy(shown("kind")).count(), "shown")


@pytest.mark.parametrize("arrow", [False, True])
def test_an_error_in_python_is_raised_unless_a_limit_stops_short_of_it(spark, table, arrow):
    inverse = F.udf(lambda n: 1 / (n - 250), "double", useArrow=arrow)
    [outcome] = compare(spark, lambda: table().select(inverse("id")), profiles=ONCE)
    assert "ZeroDivisionError" in outcome.message
    [outcome] = compare(
        spark,
        lambda: table().where(inverse("id") < 0).select("id").limit(3),
        profiles=ONCE,
    )
    # From 4.2 on, an Arrow UDF gets the scan's whole batch.
    assert len(outcome.rows) == (0 if arrow and spark.version >= "4.2" else 3)


def test_to_pandas(spark, table):
    arrow = {
        "spark.sql.execution.arrow.pyspark.enabled": "true",
        "spark.sql.execution.arrow.pyspark.fallback.enabled": "false",
    }
    for query in (table, lambda: table().groupBy("short0").count().orderBy("short0")):
        with settings(spark, arrow | PLAIN_SPARK):
            expected = query().toPandas()
        with settings(spark, arrow):
            assert query()._jdf.toArrowBatchRdd().name() == "Ferro's Arrow batches"
            actual = query().toPandas()
        assert actual.dtypes.equals(expected.dtypes)
        assert actual.to_csv() == expected.to_csv()
