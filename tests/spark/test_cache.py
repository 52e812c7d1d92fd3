"""Cached tables, whichever engine fills them and whichever reads them."""

import edges
import pytest
from differential import OLD_DATES, PLAIN_SPARK, PROFILES, assert_native, assert_same, run, settings

QUERIES = [
    "SELECT * FROM {} WHERE id <> 7",
    "SELECT count(*) FROM {}",
    "SELECT string1, id FROM {} WHERE double0 > 1e300 OR wide0 < 0 "
    "OR string0 LIKE 'é%' OR time0 IS NULL",
    "SELECT a.struct0, count(*) FROM {0} a JOIN {0} b USING (id) "
    "WHERE a.id BETWEEN 90 AND 130 GROUP BY 1",
]


@pytest.fixture(scope="module")
def source(spark, tmp_path_factory):
    path = str(tmp_path_factory.mktemp("cache") / "t")
    with settings(spark, PLAIN_SPARK | OLD_DATES | {"spark.sql.codegen.wholeStage": "false"}):
        table = spark.sql(edges.table(400))
        table.select([c for c in table.columns if c[-1] in "d0" or c == "string1"]).write.parquet(
            path
        )
    spark.read.parquet(path).createOrReplaceTempView("source")
    return {query: run(spark, query.format("source"), PLAIN_SPARK) for query in QUERIES}


@pytest.fixture
def cache(spark, source):
    def fill(conf, level="MEMORY_AND_DISK"):
        with settings(spark, conf | {"spark.sql.inMemoryColumnarStorage.batchSize": "50"}):
            spark.sql(
                f"CACHE TABLE cached OPTIONS ('storageLevel' '{level}') "
                "AS SELECT * FROM source WHERE id >= 0"
            )

    yield fill
    spark.catalog.dropTempView("cached")


@pytest.mark.parametrize(
    ("conf", "level"), [({}, "MEMORY_ONLY"), (PROFILES["no adaptive execution"], "DISK_ONLY")]
)
def test_ferros_cache_is_read_with_the_switch_either_way(spark, source, cache, conf, level):
    cache(conf, level)
    for query, expected in source.items():
        assert_same(run(spark, query.format("cached"), PLAIN_SPARK), expected)
        for profile in PROFILES.values():
            outcome = run(spark, query.format("cached"), profile)
            assert_same(outcome, expected)
            assert_native(outcome)
            assert "FerroCacheScan" in outcome.plan


def test_a_table_that_was_cached_while_ferro_was_off(spark, source, cache):
    cache(PLAIN_SPARK)
    for query in QUERIES[:2]:
        assert_same(run(spark, query.format("cached")), source[query])


def test_a_filter_skips_batches(spark, cache):
    cache({})
    outcome = run(spark, "SELECT id FROM cached WHERE id = 170")
    [scan] = [node for node in outcome.nodes if node["name"] == "FerroCacheScan"]
    assert (outcome.rows, scan["metrics"]["numOutputRows"]) == (["(170)"], 50)
