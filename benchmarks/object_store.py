"""Times scans of S3 on the loopback address, with 30 ms added to each request. Needs Spark 3.5."""

import time

import servers
from pyspark.sql import SparkSession

import ferro

LAYOUTS = {"small files": (2_000_000, 200), "large files": (24_000_000, 8)}


def main(s3: servers.S3) -> None:
    jars = ",".join(servers.maven_jars(servers.S3_JARS))
    settings = {"spark.driver.host": "127.0.0.1", "spark.driver.memory": "4g", "spark.jars": jars}
    builder = SparkSession.builder.master("local[2]").config(map=s3.settings | settings)
    spark = ferro.enable(builder).getOrCreate()
    for name, (rows, files) in LAYOUTS.items():
        s3.delay, path = 0, f"s3a://data/{rows}"
        columns = "id % 999 AS k", "hash(id) AS a", "id AS b", "concat('c', id % 9999) AS c"
        spark.range(0, rows, 1, files).selectExpr(*columns).write.parquet(path)
        table = spark.read.parquet(path)
        s3.delay = 0.03
        for runtime in ["default", "native"] * 2:
            spark.conf.set("spark.ferro.runtime", runtime)
            s3.requests.clear()
            start = time.perf_counter()
            table.where("c LIKE '%7%'").groupBy("k").sum("a").collect()
            seconds = time.perf_counter() - start
            print(f"{name}, {runtime}: {seconds:.2f} s, {len(s3.requests)} requests")


if __name__ == "__main__":
    with servers.s3() as server:
        main(server)
