"""A plain PySpark job: sales reports over the TPC-DS tables. It knows nothing of Ferro.

spark-submit example.py DATA_DIR RESULT.json
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

TABLES = "store_sales store_returns catalog_sales web_sales date_dim item customer customer_address"


def revenue_by_category(spark: SparkSession) -> DataFrame:
    return spark.sql("""
        SELECT d_year, i_category, sum(ss_net_paid) AS revenue, avg(ss_quantity) AS units
        FROM store_sales
        JOIN date_dim ON ss_sold_date_sk = d_date_sk
        JOIN item ON ss_item_sk = i_item_sk
        GROUP BY d_year, i_category
        ORDER BY d_year, i_category""")


def best_customers(spark: SparkSession) -> DataFrame:
    return (
        spark.table("store_sales")
        .join(spark.table("customer"), F.col("ss_customer_sk") == F.col("c_customer_sk"))
        .join(spark.table("customer_address"), F.col("c_current_addr_sk") == F.col("ca_address_sk"))
        .groupBy("c_customer_id", "c_last_name", "ca_state")
        .agg(F.sum("ss_net_paid").alias("spent"), F.count("*").alias("items"))
        .orderBy(F.desc("spent"), "c_customer_id")
        .limit(100)
    )


def returns_by_class(spark: SparkSession) -> DataFrame:
    return spark.sql("""
        SELECT i_class, count(*) AS sold, count(sr_item_sk) AS returned, sum(sr_net_loss) AS loss
        FROM store_sales
        LEFT JOIN store_returns ON ss_item_sk = sr_item_sk AND ss_ticket_number = sr_ticket_number
        JOIN item ON ss_item_sk = i_item_sk
        GROUP BY i_class
        ORDER BY loss DESC, i_class""")


def brands_across_channels(spark: SparkSession) -> DataFrame:
    return spark.sql("""
        WITH sales(item, day, profit) AS (
            SELECT ss_item_sk, ss_sold_date_sk, ss_net_profit FROM store_sales
            UNION ALL SELECT cs_item_sk, cs_sold_date_sk, cs_net_profit FROM catalog_sales
            UNION ALL SELECT ws_item_sk, ws_sold_date_sk, ws_net_profit FROM web_sales)
        SELECT i_brand, sum(profit) AS profit
        FROM sales JOIN date_dim ON day = d_date_sk JOIN item ON item = i_item_sk
        WHERE d_qoy = 4
        GROUP BY i_brand
        ORDER BY profit DESC, i_brand
        LIMIT 50""")


def basket_sizes(spark: SparkSession) -> DataFrame:
    return (
        spark.table("store_sales")
        .groupBy("ss_ticket_number")
        .agg(F.count("*").alias("items"), F.sum("ss_net_paid").alias("paid"))
        .groupBy("items")
        .agg(F.count("*").alias("baskets"), F.avg("paid").alias("average_paid"))
        .orderBy("items")
    )


REPORTS: list[Callable[[SparkSession], DataFrame]] = [
    revenue_by_category,
    best_customers,
    returns_by_class,
    brands_across_channels,
    basket_sizes,
]


def main(data: str, result: str) -> None:
    spark = SparkSession.builder.appName("sales reports").getOrCreate()
    for table in TABLES.split():
        spark.read.parquet(f"{data}/{table}.parquet").createOrReplaceTempView(table)

    reports = {}
    for report in REPORTS:
        start = time.perf_counter()
        frame = report(spark)
        rows = frame.collect()
        seconds = time.perf_counter() - start
        print(f"  {report.__name__:<24}{seconds:7.2f} s", flush=True)
        plan = frame._jdf.queryExecution().executedPlan().toString()
        reports[report.__name__] = {"seconds": seconds, "rows": rows, "plan": plan}
    Path(result).write_text(json.dumps(reports, default=str))
    spark.stop()


if __name__ == "__main__":
    main(*sys.argv[1:])
