"""Each rewrite fires where it should, keeps Spark's answer, and stays away where it must."""

import pytest
from differential import LARGE_TABLES, assert_native, compare, settings

TABLES = {
    "sales": (40_000, "id % 500 AS item, IF(id % 97 = 0, NULL, id % 400) AS day, id AS ticket"),
    "stock": (60_000, "id % 500 AS item, id div 500 AS day, id % 7 AS amount"),
    "days": (400, "id AS day, id div 10 AS week, CAST(id AS STRING) AS label"),
    "many": (1_000_000, "id, IF(id = 0, 'rare', 'common') AS kind"),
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
        [result] = compare(spark, query, profiles={"default": {}})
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
    result = outcome(spark, f"SELECT * FROM {FEW_RETURNS} r {join} sales s ON r.ticket = s.ticket")
    assert_native(result)
    assert most_rows(result, "Exchange") <= 60


def test_the_side_that_a_join_keeps_is_never_filtered(spark):
    result = outcome(spark, f"SELECT * FROM {FEW_RETURNS} r FULL JOIN sales s USING (ticket)")
    assert most_rows(result, "Exchange") == 40_000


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
