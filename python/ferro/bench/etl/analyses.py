"""Jobs with windows, text, wide tables, sorted exports, ranges and caches."""

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from ferro.bench.etl.registry import Data, checksum, job
from ferro.bench.etl.tables import ZONES


@job
def sessionize(data: Data) -> DataFrame:
    """Cuts each user's events into sessions at pauses of half an hour."""
    timeline = Window.partitionBy("user_id").orderBy("ts", "event_id")
    pause = F.col("ts").cast("long") - F.lag("ts").over(timeline).cast("long")
    sessions = (
        data.read("events")
        .where(F.col("user_id").isNotNull())
        .withColumn("starts", F.coalesce(pause > 1800, F.lit(True)).cast("int"))
        .withColumn("session", F.sum("starts").over(timeline))
        .groupBy("user_id", "session")
        .agg(F.count("*"), F.min("ts"), F.max("ts"), F.sum("amount"))
    )
    return checksum(sessions)


@job
def rolling_spend(data: Data) -> DataFrame:
    """Gives each product's daily sales, with a week's rolling sum and a rank within the day."""
    daily = (
        data.read("events")
        .groupBy("product_id", F.to_date("ts").alias("day"))
        .agg(F.sum("amount").alias("sales"))
    )
    week = Window.partitionBy("product_id").orderBy(F.unix_date("day")).rangeBetween(-6, 0)
    best = Window.partitionBy("day").orderBy(F.desc("sales"))
    return checksum(daily.select("*", F.sum("sales").over(week), F.dense_rank().over(best)))


@job
def parse_access_log(data: Data) -> DataFrame:
    """Takes web server lines apart with a regular expression and the URL functions."""
    pattern = r'^(\S+) \S+ \S+ \[([^\]]+)\] "(\w+) (\S+) [^"]*" (\d{3}) (\d+) "(.*)"$'
    names = ["ip", "day", "verb", "url", "status", "bytes", "agent"]
    fields = (F.regexp_extract("line", pattern, n + 1).alias(name) for n, name in enumerate(names))
    requests = data.read("access_log").select(*fields).where(F.col("status") != "")
    return checksum(
        requests.select(
            "ip",
            F.to_date("day"),
            "verb",
            F.parse_url("url", F.lit("HOST")),
            F.split("url", "/")[3],
            F.col("bytes").cast("long"),
            F.lower("agent").contains("bot"),
            "status",
        ),
        "status",
    )


@job
def app_log_latency(data: Data) -> DataFrame:
    """Reads JSON lines, and gives each service's daily errors and percentiles of latency."""
    schema = (
        "time timestamp, level string, service string, message string, "
        "http struct<status: int, took_ms: double>, labels array<string>"
    )
    log = data.spark.read.json(f"{data.root}/app_log_jsonl", schema)
    return log.groupBy("service", F.to_date("time")).agg(
        F.count_if((F.col("level") == "ERROR") | (F.col("http.status") >= 500)),
        F.percentile("http.took_ms", [0.5, 0.99]),
        F.max(F.length("message")),
        F.count_if(F.array_contains("labels", "student")),
    )


@job
def clean_wide(data: Data) -> DataFrame:
    """Cleans each of 200 columns by its type, and writes them."""

    def cleaned(name: str, kind: str) -> Column:
        if kind == "string":
            value = F.upper(F.trim(name))
            return F.when(~value.isin("", "UNKNOWN", "N/A"), value)
        return F.year(name) if kind == "date" else F.coalesce(name, F.lit(0))

    wide, target = data.read("wide"), f"{data.scratch}/clean_wide"
    wide.select([cleaned(*column).alias(column[0]) for column in wide.dtypes]).write.parquet(
        target, "overwrite"
    )
    return checksum(data.spark.read.parquet(target))


@job
def profile_wide(data: Data) -> DataFrame:
    """Gives the count and the range of each of 200 columns."""
    wide = data.read("wide")
    return wide.select([f(name) for name in wide.columns for f in (F.count, F.min, F.max)])


@job
def sorted_export(data: Data) -> DataFrame:
    """Writes the later steps of visits in one global order."""
    target = f"{data.scratch}/sorted_export"
    (
        data.read("events")
        .where(F.col("event_type") != "view")
        .select("country", "user_id", "ts", "event_id", "event_type", "amount", "url")
        .orderBy("country", "user_id", "ts", "event_id")
        .write.parquet(target, "overwrite")
    )
    return checksum(data.spark.read.parquet(target))


@job
def locate_addresses(data: Data) -> DataFrame:
    """Joins events to the address range that each falls in, if any."""
    events, blocks = (
        data.read("events").where(F.col("event_type") == "purchase"),
        data.read("ip_blocks"),
    )
    located = events.join(blocks, events.ip.between(blocks.first_ip, blocks.last_ip), "left")
    return located.groupBy("network").agg(F.count("*"), F.sum("amount"))


@job
def top_words(data: Data) -> DataFrame:
    """Splits phrases into words, and finds the ten most frequent of each decade."""
    counts = (
        data.read("ngrams")
        .select(F.explode(F.split("ngram", " ")).alias("word"), "year", "occurrences")
        .groupBy((F.floor(F.col("year") / 10) * 10).alias("decade"), "word")
        .agg(F.sum("occurrences").alias("total"))
    )
    frequent = Window.partitionBy("decade").orderBy(F.desc("total"), "word")
    return counts.withColumn("place", F.row_number().over(frequent)).where("place <= 10")


@job
def local_hours(data: Data) -> DataFrame:
    """Pivots events by the hour of the day in each user's own time zone."""
    zones = F.create_map(*(F.lit(part) for entry in ZONES.items() for part in entry))
    local = F.from_utc_timestamp("ts", F.coalesce(zones[F.col("country")], F.lit("UTC")))
    return (
        data.read("events")
        .groupBy(F.date_format(local, "E").alias("weekday"), F.hour(local).alias("hour"))
        .pivot("channel", ["direct", "organic", "paid"])
        .agg(F.count(F.lit(1)), F.sum("amount"))
    )


@job
def cached_reports(data: Data) -> DataFrame:
    """Caches a cleaned table, and makes three reports from it."""
    columns = "user_id", "product_id", "country", "channel", "event_type", "amount", "ts"
    events = data.read("events").where(F.col("user_id").isNotNull()).select(*columns).cache()
    reports = [
        checksum(events.groupBy(*keys).agg(F.count("*"), F.sum("amount"), F.max("ts"))).collect()
        for keys in (["country", "channel"], ["product_id"], ["user_id"])
    ]
    events.unpersist()
    return data.spark.sql(
        "VALUES " + ", ".join(f"({rows}, {total})" for [(rows, total)] in reports)
    )


@job
def common_journeys(data: Data) -> DataFrame:
    """Collects each user's steps of a day in order, and counts the commonest sequences."""
    steps = F.sort_array(F.collect_list(F.struct("ts", "event_id", "event_type")))
    journeys = (
        data.read("events")
        .where(F.col("user_id") > 0)
        .groupBy("user_id", F.to_date("ts"))
        .agg(F.concat_ws(">", steps["event_type"]).alias("journey"))
    )
    return journeys.groupBy("journey").count().orderBy(F.desc("count"), "journey").limit(50)
