"""TPC-DS and TPC-H give Spark's answers with nothing on the JVM.

`--full` adds the other ANSI mode, the partitioned layout and no adaptive execution.
"""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from differential import PLAIN_SPARK, PROFILES, SHARED, run, settings

from ferro.bench.suites import SUITES

QUERIES = sorted(SHARED.glob("queries/*/*.sql"))
SCALE = "0.05"
PARTITION_COLUMNS = {**SUITES["tpcds"].partition_columns, **SUITES["tpch"].partition_columns}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tpc")
    for suite in ("tpcds", "tpch"):
        generator = Path(sys.executable).with_name("tpcgen-cli")
        subprocess.run([generator, suite, "parquet", "-s", SCALE, "-o", folder], check=True)
    return folder


@pytest.fixture(
    scope="module", params=["flat", pytest.param("partitioned", marks=pytest.mark.full)]
)
def tables(request, spark, data):
    for path in data.glob("*.parquet"):
        table = spark.read.parquet(str(path))
        table = table.withColumnRenamed("c_last_review_date_sk", "c_last_review_date")
        if request.param == "partitioned" and (column := PARTITION_COLUMNS.get(path.stem)):
            # One date in sixteen keeps the files few.
            kept = table.where(f"{column} IS NULL OR hash({column}) % 16 = 0")
            with settings(spark, PLAIN_SPARK):
                kept.repartition(column).write.partitionBy(column).parquet(str(data / path.stem))
            table = spark.read.parquet(str(data / path.stem))
        table.createOrReplaceTempView(path.stem)


def rounded(rows):
    """Sums of doubles depend on the order of their terms."""
    long_fraction = re.compile(r"\d+\.\d{10,}(E-?\d+)?")
    return sorted(long_fraction.sub(lambda number: f"{float(number[0]):.9g}", row) for row in rows)


@pytest.mark.parametrize("ansi", ["default", pytest.param("other", marks=pytest.mark.full)])
@pytest.mark.parametrize("path", QUERIES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_query(request, spark, tables, path, ansi):
    sql = path.read_text().strip().rstrip(";")
    enabled = (spark.version >= "4") == (ansi == "default")
    # At this scale every table would be broadcast.
    conf = {
        "spark.sql.ansi.enabled": enabled,
        "spark.sql.sources.fileCompressionFactor": "50",
        "spark.ferro.rewrites.minSize": "200k",
    }
    profiles = ["default", "no adaptive execution"][: 2 if request.config.option.full else 1]
    with settings(spark, conf):
        expected = run(spark, sql, PLAIN_SPARK)
        for profile in profiles:
            actual = run(spark, sql, PROFILES[profile])
            assert actual.error == expected.error, actual.message
            assert rounded(actual.rows) == rounded(expected.rows), profile
            # From 4.3 on, Spark takes merged subqueries from a row of its own.
            assert set(actual.fallbacks) in (set(), {"Scan OneRowRelation", "Project"}), profile
            assert not actual.jvm_expressions, profile
            assert actual.metric("jvmRows") == actual.metric("splitsReadBySpark") == 0, profile
