"""Each rewrite fires where it should, keeps Spark's answer, and stays away where it must."""

import pytest
from differential import LARGE_TABLES, ONCE, assert_native, compare, settings

import ferro

TABLES = {
    "sales": (40_000, "id % 500 AS item, IF(id % 97 = 0, NULL, id % 400) AS day, id AS ticket"),
    "stock": (60_000, "id % 500 AS item, id div 500 AS day, id % 7 AS amount"),
    "days": (400, "id AS day, id div 10 AS week, CAST(id AS STRING) AS label"),
    "many": (1_000_000, "id, IF(id = 0, 'rare', 'common') AS kind"),
    "items": (500, "id % 450 AS item, IF(id % 9 = 0, NULL, id % 40) AS brand, id / 4 AS weight"),
    "returns": (30_000, "IF(id % 50 = 0, NULL, id) AS ticket, id % 1000 AS reason"),
}


@pytest.fixture(scope="module", autouse=True)
def tables(spark, tmp_path_factory):
    folder = tmp_path_factory.mktemp("rewrites")
    for name, (rows, columns) in TABLES.items():
        spark.sql(f"SELECT {columns} FROM range(0, {rows}, 1, 2)").write.parquet(str(folder / name))
        spark.read.parquet(str(folder / name)).createOrReplaceTempView(name)


def outcome(spark, query, conf=None):
    with settings(spark, LARGE_TABLES | (conf or {})):
        [result] = compare(spark, query, profiles=ONCE)
    return result


def most_rows(result, operator):
    return max(n["metrics"].get("numOutputRows", 0) for n in result.nodes if operator in n["name"])


STAR = """SELECT count(*), sum(amount) FROM sales s JOIN stock k ON s.item = k.item
    JOIN days a ON s.day = a.day JOIN days b ON k.day = b.day
    WHERE a.week = b.week AND a.week = 3"""


def test_joins_are_reordered_to_keep_results_small(spark):
    query = STAR.replace("AND a.week = 3", "AND a.label LIKE '3_'")
    written = outcome(spark, query, {"spark.ferro.rewrites.enabled": "false"})
    assert most_rows(outcome(spark, query), "Join") < most_rows(written, "Join") / 20


def test_a_condition_that_may_raise_is_not_moved_ahead_of_the_join_that_guards_it(spark):
    query = f"{STAR} AND 10 / (s.item - k.item + 1) > 0"
    assert outcome(spark, query, {"spark.sql.ansi.enabled": "true"}).error is None


FEW_RETURNS = "(SELECT * FROM returns WHERE reason = 1 OR reason = 50)"


@pytest.mark.parametrize("join", ["JOIN", "LEFT JOIN", "SEMI JOIN", "ANTI JOIN"])
def test_a_side_that_proves_small_spares_the_other_its_shuffle(spark, join):
    result = outcome(spark, f"SELECT s.* FROM sales s {join} {FEW_RETURNS} r USING (ticket)")
    assert_native(result)
    assert "FerroPendingJoin" in result.plan.split("== Initial Plan ==")[1]
    assert most_rows(result, "Exchange") == 30


@pytest.mark.parametrize("join", ["LEFT JOIN", "SEMI JOIN", "ANTI JOIN"])
def test_a_small_side_that_cannot_be_broadcast_filters_the_other(spark, join):
    query = f"SELECT * FROM {FEW_RETURNS} r {join} sales s ON r.ticket = s.ticket"
    result = outcome(spark, query, {"spark.ferro.rewrites.minSize": "1"})
    assert_native(result)
    assert most_rows(result, "Exchange") <= 60


def test_the_side_that_a_join_keeps_is_never_filtered(spark):
    result = outcome(spark, f"SELECT * FROM {FEW_RETURNS} r FULL JOIN sales s USING (ticket)")
    assert most_rows(result, "Exchange") == 40_000


def test_a_smaller_side_that_may_raise_does_not_overtake_the_other(spark):
    risky = f"(SELECT ticket, 1 div (reason - 7) AS n FROM {FEW_RETURNS})"
    query = f"SELECT * FROM sales LEFT JOIN {risky} USING (ticket)"
    for ansi in (False, True):
        plan = outcome(spark, query, {"spark.sql.ansi.enabled": ansi}).plan
        assert ("FerroPendingJoin" in plan) != ansi


def test_a_wrong_estimate_leads_to_a_shuffle_not_a_broadcast(spark):
    nearly_all = "(SELECT * FROM many WHERE kind = 'common')"
    result = outcome(spark, f"SELECT count(*) FROM many JOIN {nearly_all} USING (id)")
    final, initial = result.plan.split("== Initial Plan ==")
    assert "FerroPendingJoin" in initial
    assert "Broadcast" not in final


def test_a_users_own_broadcast_limit_holds(spark):
    query = f"SELECT s.* FROM sales s JOIN {FEW_RETURNS} r USING (ticket)"
    assert (
        "Broadcast"
        not in outcome(spark, query, {"spark.sql.autoBroadcastJoinThreshold": "-1"}).plan
    )


ROLLUP, EARLY = "aggregate before rollup", "aggregate before join"
SHARED, CARRIED = "one scan for several aggregates", "keys carried into an aggregate"
DELAYED = "EXISTS tested after joins"
DISTINCT = "duplicates dropped before a semi join"
SKETCH = "sketches apart from distinct aggregates"
BOTH_COUNTS = "count(DISTINCT ticket) - approx_count_distinct({}), sum(DISTINCT item)"
MEASURES = "count(*), count(day), sum(day), avg(int(day)), min(day), sum(ticket * 0.01)"
BRANDS = "FROM sales {} items USING (item) GROUP BY brand"
COUNTS = """(SELECT count(*) a, max(ticket) b FROM sales WHERE {}),
    (SELECT sum(day) c FROM sales WHERE {})"""
ABOVE_MEAN = """SELECT ticket FROM sales s JOIN items i USING (item)
    WHERE brand = 3 AND ticket > (SELECT {} FROM sales WHERE item = i.item)"""
OTHER_DAY = "SELECT ticket FROM sales s WHERE ticket < 2000 AND {} (SELECT * FROM {} WHERE {})"

AFTER_JOIN = """SELECT ticket FROM sales s {} days d ON s.day = d.day AND d.week = 3 AND {}
    WHERE NOT EXISTS (SELECT * FROM returns WHERE ticket = s.ticket AND reason <> s.item)"""

# Each query with the rewrite that it invites, and whether that may fire.
CASES = [
    (DELAYED, True, AFTER_JOIN.format("JOIN", "true")),
    (DELAYED, False, AFTER_JOIN.format("LEFT JOIN", "true")),
    (DELAYED, False, AFTER_JOIN.format("JOIN", "twice(int(s.day + d.week) + 20) > 0")),
    (ROLLUP, True, f"SELECT item % 3, day, {MEASURES} FROM sales GROUP BY CUBE (item % 3, day)"),
    (ROLLUP, True, f"SELECT {MEASURES} FROM sales WHERE item < 0 GROUP BY ROLLUP (item, day)"),
    (ROLLUP, False, "SELECT count(DISTINCT ticket) FROM sales GROUP BY ROLLUP (item, day)"),
    (ROLLUP, False, "SELECT sum(weight) FROM items GROUP BY ROLLUP (item, brand)"),
    (EARLY, True, f"SELECT brand, {MEASURES} {BRANDS.format('JOIN')}"),
    (EARLY, True, "SELECT count(*), sum(day) FROM sales s JOIN items i ON s.item = i.item + 999"),
    (EARLY, False, f"SELECT brand, {MEASURES} {BRANDS.format('RIGHT JOIN')}"),
    (
        EARLY,
        False,
        f"SELECT sum(element_at(array(1), int(item div 450 * 9 + 1))) {BRANDS.format('JOIN')}",
    ),
    (SHARED, True, f"SELECT * FROM {COUNTS.format('day < 9', 'day > 300 AND item = 7')}"),
    (SHARED, True, f"SELECT * FROM {COUNTS.format('day < 0', 'true')}, days WHERE week = 1"),
    (
        SHARED,
        True,
        "SELECT (SELECT count(day) FROM sales WHERE item = 1), (SELECT min(day) FROM sales)",
    ),
    (SHARED, False, f"SELECT * FROM {COUNTS.format('day < 9', 'twice(int(day) + 20) > 99')}"),
    (CARRIED, True, ABOVE_MEAN.format("avg(ticket)")),
    (CARRIED, True, ABOVE_MEAN.format("count(day)")),
    (CARRIED, False, ABOVE_MEAN.format("max(twice(int(day) + 20))")),
    (DISTINCT, True, "SELECT day FROM days INTERSECT SELECT day FROM sales"),
    (DISTINCT, True, "SELECT day FROM days WHERE day NOT IN (SELECT day FROM sales)"),
    (DISTINCT, True, OTHER_DAY.format("EXISTS", "stock", "item = s.item AND day > s.day")),
    (DISTINCT, True, OTHER_DAY.format("NOT EXISTS", "sales", "day = s.day AND item % 2 <> s.item")),
    (DISTINCT, True, OTHER_DAY.format("NOT EXISTS", "sales", "item = s.item AND day <> s.day")),
    (
        DISTINCT,
        True,
        "SELECT * FROM days WHERE day IN "
        "(SELECT a.day FROM stock a JOIN sales b USING (item) WHERE a.day < 9)",
    ),
    (SKETCH, True, f"SELECT day % 7, {BOTH_COUNTS.format('ticket')} FROM sales GROUP BY 1"),
    (SKETCH, True, f"SELECT {BOTH_COUNTS.format('day')} FROM sales WHERE item < 0"),
    (SKETCH, False, f"SELECT {BOTH_COUNTS.format('day')} FROM sales WHERE rand(1) < 0.5"),
    (DISTINCT, False, "SELECT day FROM days INTERSECT ALL SELECT day FROM sales"),
]


@pytest.mark.parametrize(("rewrite", "fires", "query"), CASES)
def test_a_rewrite_fires_only_where_it_is_sound(spark, rewrite, fires, query):
    with settings(spark, LARGE_TABLES):
        assert (rewrite in ferro.explain(spark.sql(query))) == fires
    assert outcome(spark, query).error is None


def test_an_overflow_in_a_group_that_the_join_drops_stays_unseen(spark):
    query = f"SELECT sum(IF(item > 460, 9000000000000000000, 1)) {BRANDS.format('JOIN')}"
    assert outcome(spark, query, {"spark.sql.ansi.enabled": "true"}).error is None


@pytest.mark.parametrize("groups", ["id % 1000", "id div 3", "id"])
def test_a_limit_on_ranks_thins_unsorted_rows_before_their_shuffle(spark, groups):
    ranked = (
        f"SELECT id, rank() OVER (PARTITION BY {groups} ORDER BY id % 5000 DESC) AS n FROM many"
    )
    result = outcome(spark, f"SELECT count(*), sum(id * n) FROM ({ranked}) WHERE n <= 2")
    assert_native(result)
    assert (most_rows(result, "Exchange") < 700_000) == (groups != "id")


def test_a_top_k_filters_its_scan_unless_that_would_hide_an_error(spark):
    top = "SELECT * FROM many ORDER BY id LIMIT 5"
    assert outcome(spark, top).metric("rowsDroppedEarly") > 900_000
    query = "SELECT id, id div (id - 400000) AS q FROM many ORDER BY id, q LIMIT 5"
    assert outcome(spark, query, {"spark.sql.ansi.enabled": "true"}).error == "DIVIDE_BY_ZERO"


def test_plans_for_ten_terabytes_on_five_hundred_executors(spark, tmp_path):
    """Sizes are made up by a sparse file among those whose footers are not sampled."""
    gigabytes = {"facts": 9000, "people": 30, "things": 0.2, "shops": 0.02}
    for name, size in gigabytes.items():
        spark.range(0, 400_000, 1, 4).selectExpr("xxhash64(id) AS k").write.parquet(
            str(tmp_path / name)
        )
        with (
            sorted((tmp_path / name).glob("part*"))[2]
            .with_suffix(".z.parquet")
            .open("wb") as sparse
        ):
            sparse.truncate(int(size * 2**30))
        spark.read.schema("k long").parquet(str(tmp_path / name)).createOrReplaceTempView(name)

    def broadcasts(large, small):
        plan = spark.sql(f"SELECT * FROM {large} JOIN {small} USING (k)")._jdf.queryExecution()
        return "BroadcastExchange" in plan.executedPlan().toString()

    assert broadcasts("things", "shops")
    spark._jsc.sc().conf().set("spark.executor.instances", "500")
    try:
        assert broadcasts("facts", "shops")
        assert not broadcasts("facts", "people"), "more than the driver can hold"
        assert not broadcasts("facts", "things"), "more than a sixteenth of a heap"
        assert not broadcasts("things", "shops"), "more bytes in all than the shuffle"
    finally:
        spark._jsc.sc().conf().remove("spark.executor.instances")
