"""The synthetic tables of a web shop. Each is made from the rows of `spark.range`."""

from collections.abc import Container, Iterator
from typing import Any

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

from ferro.bench.etl.columns import at, chance, measure, money, pick, skewed, sparse, text, uniform

# Sixty days that include a leap day and the US and EU changes to summer time.
_FIRST_DAY = "2024-02-15"
_FIRST_SECOND = 1_707_955_200
_DAYS = 60
_SECONDS = _DAYS * 86_400

_CRAWLER = 0  # The hot key: this user produces a tenth of all events.
_PRODUCTS = 50_000
_IP_BLOCKS = 512
_WIDE_FEATURES = 199  # With the id, 200 columns.

ZONES = {
    "US": "America/New_York",
    "DE": "Europe/Berlin",
    "IN": "Asia/Kolkata",
    "GB": "Europe/London",
    "BR": "America/Sao_Paulo",
    "JP": "Asia/Tokyo",
    "NL": "Europe/Amsterdam",
    "AU": "Australia/Sydney",
}
_COUNTRIES = tuple(ZONES)
STEPS = ("view", "search", "cart", "checkout", "purchase")
_CHANNELS = ("direct", "organic", "paid", "email", "social", "affiliate")
_CATEGORIES = ("fashion", "home", "electronics", "books", "toys", "garden", "sports", "food")
_SEGMENTS = ("consumer", "student", "business", "enterprise")
_CITIES = ("New York", "München", "Mumbai", "London", "São Paulo", "東京", "Den Haag", "Perth")
_NAMES = ("Smith", "Müller", "Patel", "O'Brien", "da Silva", "佐藤", "de Vries", "Nguyễn")
_TERMS = ("shoes", "usb+cable", "caf%C3%A9+table", "lego", "rain+jacket", "gift%20card")
_SYLLABLES = (
    *("the", "an", "re", "in", "con", "ter", "ing", "al", "pro", "ly"),
    *("ver", "mo", "sta", "ké", "un", "dis", "or", "ty", "men", "ble"),
)
_SYSTEMS = ("Android", "iOS", "Windows", "macOS", "Linux")
_AGENTS = (
    "Mozilla/5.0 (Linux; Android 14; Pixel 8) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/",
    "Mozilla/5.0 (iPhone; CPU iPhone OS 17_3 like Mac OS X) AppleWebKit/605.1.15 CriOS/",
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Edg/",
    "Mozilla/5.0 (Macintosh; Intel Mac OS X 10.15) Gecko/20100101 Firefox/",
    "Mozilla/5.0 (compatible; ExampleBot; +https://bot.example.org/about) Crawler/",
)


def _day(offset: Column) -> Column:
    return F.date_add(F.lit(_FIRST_DAY).cast("date"), offset.cast("int"))


def _instant(salt: str) -> Column:
    return F.timestamp_seconds(uniform(salt, _SECONDS) + _FIRST_SECOND)


def _url(key: str) -> Column:
    host = pick("host", ("www", "m", "shop", "api"), key)
    product = skewed("product", _PRODUCTS, key)
    category = at(_CATEGORIES, product % len(_CATEGORIES))
    query = text("?utm_source=", pick("channel", _CHANNELS, key), "&q=", pick("q", _TERMS))
    tail = F.when(chance("query", 60), query).otherwise("")
    return text("https://", host, ".example.com/", category, "/item/", product, tail)


def _agent(key: str) -> Column:
    return text(pick("system", _AGENTS, key), 124 - skewed("release", 25, key), ".0")


def _events(ids: DataFrame, rows: int, users: int) -> DataFrame:
    """Clickstream in visits of five events, roughly in time order."""
    step = F.col("id") % 5
    began = F.floor(F.col("visit") * (5 * _SECONDS / rows)) + _FIRST_SECOND
    millis = (began + step * 90) * 1000 + uniform("delay", 200_000)
    user = F.when(chance("crawler", 10, "visit"), _CRAWLER).otherwise(
        skewed("user", users - 1, "visit") + 1
    )
    document = text(
        '{"experiment":{"id":', skewed("experiment", 40), ',"arm":"', pick("arm", "ABC"),
        '"},"scroll":', measure("scroll", 100), ',"seen":[', skewed("seen 1", _PRODUCTS), ",",
        skewed("seen 2", _PRODUCTS), '],"note":',
        pick("note", ("null", '"ok"', '"said \\"later\\""', '"caf\\u00e9"', '"東京"')), "}",
    )  # fmt: skip
    payload = F.when(chance("cut", 0.5), '{"experiment":{"id":7,"ar').otherwise(document)
    tags = F.array(*(pick(f"tag {i}", _CATEGORIES) for i in range(3)))
    return ids.withColumn("visit", F.floor(F.col("id") / 5)).select(
        F.col("id").alias("event_id"),
        sparse("user", 3, user, "visit").alias("user_id"),
        F.timestamp_millis(millis).alias("ts"),
        at(STEPS, F.least(step, uniform("depth", 5, "visit"))).alias("event_type"),
        skewed("product", _PRODUCTS, "visit").alias("product_id"),
        sparse("country", 2, pick("country", _COUNTRIES, "visit"), "visit").alias("country"),
        pick("channel", _CHANNELS, "visit").alias("channel"),
        uniform("ip", 1 << 32, "visit").alias("ip"),
        _url("visit").alias("url"),
        sparse("agent", 1, _agent("visit")).alias("user_agent"),
        sparse("amount", 20, money("amount", 50_000)).alias("amount"),
        sparse("latency", 1, measure("latency", 2_000)).alias("latency_ms"),
        sparse("payload", 5, payload).alias("payload"),
        F.slice(tags, 1, uniform("tags", 4).cast("int")).alias("tags"),
        F.struct(
            pick("system", _SYSTEMS, "visit").alias("os"),
            pick("screen", (390, 412, 1920, 1440), "visit").alias("width"),
        ).alias("device"),
        F.create_map(F.lit("consent"), pick("consent", ("all", "needed", "none"))).alias("props"),
    )


def _customers(ids: DataFrame) -> DataFrame:
    return ids.select(
        F.col("id").alias("customer_id"),
        text(pick("name", _NAMES), ", ", at("ABCDEFGH", uniform("initial", 8)), ".").alias("name"),
        sparse("email", 4, text(F.hex(uniform("email", 1 << 44)), "@example.net")).alias("email"),
        pick("home", _COUNTRIES).alias("country"),
        sparse("city", 10, pick("city", _CITIES)).alias("city"),
        pick("segment", _SEGMENTS).alias("segment"),
        money("limit", 2_000_000).alias("credit_limit"),
        _day(-1 - uniform("since", 3_000)).alias("valid_from"),
    )


def _customer_changes(ids: DataFrame) -> DataFrame:
    """A daily feed of changed, unchanged and new customers; ids run past the last known one."""
    moved = chance("moved", 50, "customer_id")
    return _customers(ids.where(chance("in feed", 25))).withColumns(
        {
            "city": F.when(moved, pick("new city", _CITIES, "customer_id")).otherwise(
                F.col("city")
            ),
            "valid_from": _day(F.lit(_DAYS)),
        }
    )


def _orders(ids: DataFrame, users: int) -> DataFrame:
    def item(n: int) -> Column:
        return F.struct(
            text("SKU-", skewed(f"sku {n}", _PRODUCTS)).alias("sku"),
            pick(f"category {n}", _CATEGORIES).alias("category"),
            (skewed(f"quantity {n}", 5) + 1).cast("int").alias("quantity"),
            money(f"price {n}", 20_000).alias("price"),
        )

    address = F.struct(
        text(uniform("house", 900), " ", pick("street", _NAMES), " Street").alias("street"),
        pick("city", _CITIES).alias("city"),
        pick("country", _COUNTRIES).alias("country"),
        F.struct(measure("lat", 90).alias("lat"), measure("lon", 180).alias("lon")).alias("geo"),
    )
    shipping = F.struct(
        address.alias("address"),
        pick("carrier", ("post", "courier", "locker")).alias("carrier"),
        F.hex(uniform("tracking", 1 << 60)).alias("tracking"),
        _agent("id").alias("booked_with"),
    )
    attributes = F.create_map(
        F.lit("channel"), pick("channel", _CHANNELS),
        F.lit("coupon"), sparse("coupon", 70, text("SAVE", skewed("coupon", 50))),
    )  # fmt: skip
    return ids.select(
        F.col("id").alias("order_id"),
        skewed("buyer", users).alias("customer_id"),
        sparse("shipping", 5, shipping).alias("shipping"),
        F.slice(F.array(*map(item, range(5))), 1, uniform("items", 6).cast("int")).alias("items"),
        attributes.alias("attributes"),
    )


def _wide(ids: DataFrame) -> DataFrame:
    def feature(n: int) -> Column:
        salt = f"f{n}"
        if n % 5 == 0:
            return skewed(salt, 1_000).cast("int")
        if n % 5 == 1:
            return measure(salt, 500)
        if n % 5 == 2:
            return pick(salt, ("Y", "N", " y", "", "unknown"))
        if n % 5 == 3:
            return pick(salt, ("0", "1", "12", "007", " 42 ", "-3", "n/a"))
        return _day(-uniform(salt, 1_000))

    features = (sparse(f"f{n}", n % 40, feature(n)).alias(f"f{n}") for n in range(_WIDE_FEATURES))
    return ids.select("id", *features)


def _access_log(ids: DataFrame) -> DataFrame:
    line = text(
        "10.", skewed("a", 256), ".", uniform("b", 256), ".", uniform("c", 256), " - - [",
        _day(uniform("day", _DAYS)), '] "', pick("verb", ("GET", "GET", "POST", "PUT")), " ",
        _url("id"), ' HTTP/1.1" ', pick("status", (200, 200, 200, 304, 302, 404, 500)), " ",
        skewed("bytes", 200_000), ' "', _agent("id"), '"',
    )  # fmt: skip
    return ids.select(F.when(chance("junk", 1), "upstream timed out").otherwise(line).alias("line"))


def _invoices(ids: DataFrame) -> DataFrame:
    return ids.select(
        F.lpad(F.col("id").cast("string"), 10, "0").alias("invoice_no"),
        _day(uniform("issued", _DAYS)).alias("issued"),
        text(pick("vendor", _NAMES), ", Unit ", skewed("unit", 2_000)).alias("vendor"),
        pick("country", _COUNTRIES).alias("country"),
        sparse("quantity", 3, skewed("quantity", 40) + 1).alias("quantity"),
        money("price", 90_000).alias("unit_price"),
        chance("paid", 80).alias("paid"),
        sparse("memo", 60, pick("memo", ("net 30", '27" screen', "rush, fragile"))).alias("memo"),
    )


def _app_log(ids: DataFrame) -> DataFrame:
    return ids.select(
        _instant("time").alias("time"),
        pick("level", ("INFO", "INFO", "DEBUG", "WARN", "ERROR")).alias("level"),
        pick("service", STEPS).alias("service"),
        F.hex(uniform("trace", 1 << 60)).alias("trace_id"),
        text('request for "', pick("city", _CITIES), '" done\n').alias("message"),
        sparse(
            "http",
            15,
            F.struct(
                pick("status", (200, 200, 404, 503)).alias("status"),
                measure("took", 3_000).alias("took_ms"),
            ),
        ).alias("http"),
        sparse("labels", 50, F.array(pick("label", _SEGMENTS))).alias("labels"),
    )


def _readings(ids: DataFrame) -> DataFrame:
    return ids.select(
        skewed("sensor", 5_000).alias("sensor_id"),
        pick("site", _CITIES).alias("site"),
        sparse("value", 2, measure("value", 120)).alias("value"),
        _day(F.col("id") % _DAYS).alias("day"),
    )


def _ngrams(ids: DataFrame, phrases: int) -> DataFrame:
    def word(n: int) -> Column:
        return F.concat(*(pick(f"word {n} {i}", _SYLLABLES, "phrase") for i in range(n + 2)))

    volumes = skewed("volumes", 20) + 1
    return ids.withColumn("phrase", skewed("phrase", phrases)).select(
        text(word(0), " ", word(1)).alias("ngram"),
        (2008 - skewed("year", 209)).cast("int").alias("year"),
        (volumes * (skewed("repeats", 30) + 1)).alias("occurrences"),
        volumes.cast("int").alias("volumes"),
    )


def _transfers(ids: DataFrame) -> DataFrame:
    def iban(country: str, digits: int) -> Column:
        account = uniform("account", 10**digits)
        suffix = int("".join(str(int(letter, 36)) for letter in country)) * 100
        check = 98 - (account % 97 * 1_000_000 + suffix) % 97
        mistyped = account + chance("typo", 7).cast("long")
        return text(country, F.lpad(text(check), 2, "0"), F.lpad(text(mistyped), digits, "0"))

    compact = (
        F.when(chance("DE", 60), iban("DE", 18))
        .when(chance("AT", 50), iban("AT", 16))
        .otherwise(iban("BE", 12))
    )
    by_hand = F.lower(F.regexp_replace(compact, "(.{4})", "$1 "))
    return ids.select(
        F.col("id").alias("transfer_id"),
        sparse("iban", 2, F.when(chance("by hand", 15), by_hand).otherwise(compact)).alias("iban"),
        money("amount", 500_000).alias("amount"),
        pick("status", ("booked", "booked", "pending", "cancelled")).alias("status"),
    )


def _ip_blocks(ids: DataFrame) -> DataFrame:
    """Disjoint address ranges with gaps between them."""
    size = (1 << 32) // _IP_BLOCKS
    first = F.col("id") * size
    return ids.select(
        first.alias("first_ip"),
        (first + size - 1 - skewed("gap", size // 2)).alias("last_ip"),
        text("AS", 64_512 + skewed("network", 60)).alias("network"),
    )


def generate(
    spark: SparkSession, root: str, scale: float, present: Container[str]
) -> Iterator[str]:
    """Writes the missing tables, and names each table in turn. Scale 1 is ten million events."""

    def scaled(at_full_scale: int, least: int = 100) -> int:
        return max(least, round(at_full_scale * scale))

    def ids(rows: int, files: int) -> DataFrame:
        return spark.range(0, rows, 1, scaled(files, least=2))

    events, users = scaled(10_000_000), scaled(1_000_000)
    tables = {
        "events": _events(ids(events, 16), events, users),
        "customers": _customers(ids(users, 4)),
        "customer_changes": _customer_changes(ids(users * 11 // 10, 2)),
        "orders": _orders(ids(scaled(2_000_000), 8), users),
        "wide": _wide(ids(scaled(400_000), 4)),
        "access_log": _access_log(ids(scaled(2_000_000), 4)),
        "ngrams": _ngrams(ids(scaled(10_000_000), 8), scaled(1_000_000)),
        "transfers": _transfers(ids(scaled(2_000_000), 4)),
        "ip_blocks": _ip_blocks(spark.range(0, _IP_BLOCKS, 1, 1)),
        "invoices_csv": _invoices(ids(scaled(3_000_000), 4)),
        "app_log_jsonl": _app_log(ids(scaled(2_000_000), 4)),
        # Every task writes one file for each day: 1,200 files at full scale.
        "readings": _readings(ids(scaled(2_000_000), 20)),
    }
    layouts: dict[str, dict[str, Any]] = {
        "invoices_csv": {"format": "csv", "header": True, "escape": '"'},
        "app_log_jsonl": {"format": "json"},
        "readings": {"partitionBy": "day"},
    }
    # Fused into one method, these projections can pass the size the JVM is willing to compile.
    spark.conf.set("spark.sql.codegen.wholeStage", "false")
    for name, table in tables.items():
        if name not in present:
            table.write.save(f"{root}/{name}", mode="overwrite", **layouts.get(name, {}))
        yield name
