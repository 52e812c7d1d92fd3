"""Cases from other engines' bug reports, and Parquet files from other writers."""

import json

import pytest
from differential import PLAIN_SPARK, PROFILES, SHARED, compare, settings

CASES = [json.loads(line) for path in SHARED.glob("cases.jsonl") for line in path.open()]
FILES = sorted(SHARED.glob("parquet-files/*.parquet"))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_case(spark, tmp_path, case):
    if case["name"].startswith("spark4-") and spark.version < "4":
        pytest.skip("needs Spark 4")
    with settings(spark, case["conf"]):
        for name, sql in case["tables"].items():
            with settings(spark, PLAIN_SPARK):
                spark.sql(sql).write.parquet(str(tmp_path / name))
            spark.read.parquet(str(tmp_path / name)).createOrReplaceTempView(name)
        try:
            compare(spark, case["query"], case["ordered"])
        finally:
            for name in case["tables"]:
                spark.catalog.dropTempView(name)


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_parquet_file(spark, path):
    profiles = {"default": PROFILES["default"], "odd batches": {"spark.ferro.batchSize": "77"}}
    compare(spark, f"SELECT * FROM parquet.`{path}`", ordered=True, profiles=profiles)
