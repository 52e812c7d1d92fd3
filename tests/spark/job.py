"""A job that knows nothing of Ferro, for `test_submit.py`. Prints its answer and its plan."""

import json
import sys
from pathlib import Path

from pyspark.sql import SparkSession

spark = SparkSession.builder.getOrCreate()
spark.udf.registerJavaFunction("twice", "dev.ferro.testing.Probe$Twice", "int")
numbers = spark.range(0, 10_000, 1, 4).selectExpr("CAST(id AS INT) AS id", "id % 10 AS digit")
numbers.write.parquet(sys.argv[1])
spark.read.parquet(sys.argv[1]).createOrReplaceTempView("numbers")
query = spark.sql("""
    SELECT /*+ MERGE(b), BROADCAST(d) */ a.digit, sum(twice(a.id + 100)) AS total
    FROM numbers a JOIN numbers b ON a.id = b.id JOIN range(3) d ON a.digit = d.id
    GROUP BY a.digit ORDER BY a.digit DESC
""")
report = {
    "rows": query.collect(),
    "plan": query._jdf.queryExecution().executedPlan().toString(),
    "own extensions": spark._jvm.System.getProperty("own.extensions"),
}

# A bit that flips in a shuffle file must be noticed, and its map task run again.
if spark.sparkContext.master == "local[2]":
    shuffled = spark.table("numbers").repartition(3).rdd
    expected = sorted(shuffled.collect())
    disk = spark._jvm.org.apache.spark.SparkEnv.get().blockManager().diskBlockManager()
    paths = [Path(p) for p in disk.getAllFiles().mkString("\n").split("\n") if p.endswith(".data")]
    victim = max(paths, key=lambda path: [int(part) for part in path.stem.split("_")[1:]])
    content = victim.read_bytes()
    victim.write_bytes(content[:100] + bytes([content[100] ^ 1]) + content[101:])
    assert sorted(shuffled.collect()) == expected

print(json.dumps(report))
spark.stop()
