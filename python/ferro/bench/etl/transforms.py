"""Jobs that deduplicate, enrich, unnest and aggregate."""

import pandas as pd
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from ferro.bench.etl.columns import text
from ferro.bench.etl.registry import Data, checksum, job
from ferro.bench.etl.tables import STEPS


@job
def dedupe_latest(data: Data) -> DataFrame:
    """Keeps the newest event for each user and product."""
    newest = Window.partitionBy("user_id", "product_id").orderBy(F.desc("ts"), F.desc("event_id"))
    return checksum(
        data.read("events")
        .select("event_id", "user_id", "product_id", "ts", "event_type", "url", "amount", "device")
        .withColumn("position", F.row_number().over(newest))
        .where(F.col("position") == 1)
        .drop("position")
    )


@job
def funnel(data: Data) -> DataFrame:
    """Counts the users who reach each step in order, by channel."""
    firsts = (F.min(F.when(F.col("event_type") == s, F.col("ts"))).alias(s) for s in STEPS)
    carted = F.col("cart") > F.col("view")
    checked_out = carted & (F.col("checkout") > F.col("cart"))
    bought = checked_out & (F.col("purchase") <= F.col("checkout") + F.expr("INTERVAL 1 DAY"))
    per_user = data.read("events").groupBy("channel", "user_id").agg(*firsts)
    return per_user.groupBy("channel").agg(
        F.count("view").alias("viewed"),
        F.count("search").alias("searched"),
        F.sum(F.when(carted, 1).otherwise(0)).alias("carted"),
        F.count_if(checked_out).alias("checked_out"),
        F.round(F.avg(F.when(bought, 1.0).otherwise(0.0)), 6).alias("conversion"),
    )


@job
def distinct_counts(data: Data) -> DataFrame:
    """Several exact and approximate distinct counts in one daily aggregate."""
    buyer = F.when(F.col("event_type") == "purchase", F.col("user_id"))
    events = data.read("events")
    return events.groupBy(F.to_date("ts").alias("day")).agg(
        F.countDistinct("user_id").alias("users"),
        F.countDistinct(buyer).alias("buyers"),
        F.countDistinct("product_id", "channel").alias("placements"),
        F.approx_count_distinct("url").alias("urls"),
        F.approx_count_distinct("ip").alias("addresses"),
    )


@job
def json_extract(data: Data) -> DataFrame:
    """Pulls fields out of a JSON string column that has nulls, escapes and cut-off documents."""
    parsed = F.from_json("payload", "scroll double, seen array<bigint>, note string")
    return checksum(
        data.read("events")
        .where(F.col("event_type").isin("cart", "checkout", "purchase"))
        .select(
            "event_id",
            F.get_json_object("payload", "$.experiment.id").cast("int").alias("experiment"),
            F.get_json_object("payload", "$.experiment.arm").alias("arm"),
            F.get_json_object("payload", "$.seen[0]").alias("first_seen"),
            parsed.alias("body"),
        )
        .select("event_id", "experiment", "arm", "first_seen", "body.*"),
        "arm",
    )


@job
def explode_items(data: Data) -> DataFrame:
    """Works on each basket with higher-order functions, then flattens it to order lines."""
    costs = F.transform("items", lambda item: (item.price * item.quantity * 100).cast("long"))
    baskets = data.read("orders").select(
        "order_id",
        F.aggregate(costs, F.lit(0).cast("long"), lambda total, cost: total + cost).alias("cents"),
        F.exists("items", lambda item: item.category == "electronics").alias("insured"),
        F.array_distinct(F.transform("items", lambda item: F.upper(item.category))).alias("aisles"),
        F.filter("items", lambda item: item.price >= 5).alias("billable"),
    )
    lines = baskets.select("*", F.posexplode_outer("billable").alias("line_no", "item"))
    return checksum(lines.select("order_id", "cents", "insured", "aisles", "line_no", "item.*"))


@job
def nested_pruning(data: Data) -> DataFrame:
    """Needs only a few leaves of deep structs, an array of structs and a map."""
    return (
        data.read("orders")
        .where(F.col("shipping.address.geo.lat") < 60)
        .groupBy("shipping.address.country", "shipping.carrier")
        .agg(
            F.count("*").alias("orders"),
            F.sum(F.array_max("items.quantity")).alias("largest_lines"),
            F.count(F.col("attributes")["coupon"]).alias("coupons"),
        )
    )


@job
def scd_upsert(data: Data) -> DataFrame:
    """Merges a feed into a dimension by md5 row hash, adds sha2 keys and writes partitions."""
    tracked = ["name", "email", "country", "city", "segment", "credit_limit"]
    row_hash = F.md5(F.concat_ws("|", *(F.coalesce(text(F.col(c)), F.lit("")) for c in tracked)))
    old = data.read("customers").withColumn("row_hash", row_hash)
    new = data.read("customer_changes").withColumn("row_hash", row_hash)
    changed = new.row_hash.isNotNull() & ~new.row_hash.eqNullSafe(old.row_hash)
    columns = [*tracked, "valid_from", "row_hash"]
    merged = old.join(new, "customer_id", "full_outer").select(
        "customer_id",
        *(F.when(changed, new[c]).otherwise(old[c]).alias(c) for c in columns),
        F.when(~changed, "keep").when(old.row_hash.isNull(), "add").otherwise("update").alias("op"),
    )
    key = F.sha2(text(F.col("customer_id"), "|", F.col("valid_from")), 256)
    target = f"{data.scratch}/scd_upsert"
    merged.withColumn("customer_key", key).write.parquet(target, "overwrite", ["country"])
    return checksum(data.spark.read.parquet(target), "op")


@job
def csv_report(data: Data) -> DataFrame:
    """Aggregates quoted CSV read with a declared schema."""
    schema = (
        "invoice_no string, issued date, vendor string, country string, quantity int, "
        "unit_price decimal(12,2), paid boolean, memo string"
    )
    invoices = data.spark.read.csv(f"{data.root}/invoices_csv", schema, header=True, escape='"')
    return invoices.groupBy("country", F.trunc("issued", "month").alias("month"), "paid").agg(
        F.sum(F.col("quantity") * F.col("unit_price")).alias("total"),
        F.max("invoice_no").alias("last_invoice"),
        F.min("vendor").alias("first_vendor"),
        F.sum(F.length("memo")).alias("memo_characters"),
    )


@job
def skewed_join(data: Data) -> DataFrame:
    """Enriches events from a large dimension, with one hot key and null keys."""
    events = data.read("events").select("event_id", "user_id", "amount", "channel")
    customers = data.read("customers").drop("valid_from", "city")
    return checksum(events.join(customers, events.user_id == customers.customer_id, "left"))


@job
def url_rollup(data: Data) -> DataFrame:
    """Groups by long strings of high cardinality, where partial aggregation gains little."""
    return checksum(
        data.read("events")
        .groupBy("url", "user_agent")
        .agg(F.count("*").alias("hits"), F.max("ts"), F.round(F.sum("latency_ms"), 3).alias("ms"))
    )


@job
def small_files(data: Data) -> DataFrame:
    """Scans most partitions of a folder of many small Parquet files."""
    return (
        data.read("readings")
        .where(F.col("day") >= "2024-02-22")
        .groupBy(F.weekofyear("day").alias("week"), "site")
        .agg(F.count("value").alias("n"), F.round(F.avg("value"), 6), F.max("sensor_id"))
    )


@job
def iban_udfs(data: Data) -> DataFrame:
    """Runs a pandas UDF and a plain Python UDF between a filter and an aggregate."""

    # Defined locally so that they are pickled by value and workers need not import this module.
    def compact(ibans: pd.Series) -> pd.Series:
        return ibans.str.replace(" ", "", regex=False).str.upper()

    def is_valid(iban: str | None) -> bool:
        if iban is None or not iban.isalnum():
            return False
        return int("".join(str(int(c, 36)) for c in iban[4:] + iban[:4])) % 97 == 1

    transfers = data.read("transfers").where(F.col("status") != "cancelled")
    checked = (
        transfers.withColumn("iban", F.pandas_udf(compact, "string")("iban"))  # type: ignore[attr-defined, call-overload]
        .withColumn("valid", F.udf(is_valid, "boolean", useArrow=False)("iban"))
        .withColumn("country", F.substring("iban", 1, 2))
    )
    return checksum(checked, "country", "valid")
