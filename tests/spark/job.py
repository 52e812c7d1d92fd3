"""A job that knows nothing of Ferro, for `test_submit.py`. Prints its answer and its plan."""

import json
import sys
import threading
import time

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

print(json.dumps(report), flush=True)

# Stopping Spark under running tasks must not crash the JVM.
endless = spark.range(0, 10**15, 1, 2).selectExpr("max(hash(id))")
threading.Thread(target=endless.collect, daemon=True).start()
while not spark.sparkContext.statusTracker().getActiveJobsIds():
    time.sleep(0.1)
time.sleep(1)
spark.stop()
