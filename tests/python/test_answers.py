from decimal import Decimal

import pytest

from ferro.bench.answers import compare, encode_rows
from ferro.bench.ordering import Ordering, ordering_of

NAN = float("nan")


def verdict(expected, actual, sql="SELECT a, b FROM t"):
    return compare(encode_rows(expected), encode_rows(actual), ordering_of(sql, ["a", "b"]))[0]


@pytest.mark.parametrize(
    ("left", "right", "expected"),
    [
        (0.1 + 0.2, 0.3, "same"),
        (0.3001, 0.3, "different"),
        (NAN, NAN, "same"),
        (NAN, 1.0, "different"),
        (None, 0, "different"),
        (2**62, 2**62 + 1, "different"),
        (Decimal("1.50"), Decimal("1.5"), "same"),
        (Decimal("12345678901234.50"), Decimal("12345678901234.51"), "different"),
        (Decimal("0.333333"), 1 / 3, "same"),
        ([{"k": 0.1 + 0.2}], [{"k": 0.3}], "same"),
        ("1", 1, "different"),
    ],
)
def test_values(left, right, expected):
    assert verdict([(1, left)], [(1, right)]) == expected


def test_rows_are_a_multiset_without_order_by():
    assert verdict([(1, "x"), (None, "y")], [(None, "y"), (1, "x")]) == "same"
    assert verdict([(1, 1), (1, 1), (2, 2)], [(1, 1), (2, 2), (2, 2)]) == "different"
    assert verdict([(1, 1)], []) == "different"


def test_only_ties_may_be_reordered():
    sql = "SELECT a, b FROM t ORDER BY a"
    assert verdict([(1, "x"), (1, "y")], [(1, "y"), (1, "x")], sql) == "same"
    assert verdict([(1, "x"), (2, "y")], [(2, "y"), (1, "x")], sql) == "different"


def test_a_limit_may_cut_through_the_last_tie_only():
    sql, rows = "SELECT a, b FROM t ORDER BY a LIMIT 2", [(1, "x"), (2, "y")]
    assert verdict(rows, [(1, "x"), (2, "z")], sql) == "ties"
    assert verdict(rows, [(1, "z"), (2, "y")], sql) == "different"
    assert verdict(rows, [(1, "x"), (2, "z")], sql.replace("2", "3")) == "different"
    assert verdict(rows, [(1, "x"), (2, "z")], sql.replace("BY a", "BY a, c")) == "unverified"
    assert verdict(rows, [(1, "z"), (2, "z")], sql.replace("BY a", "BY c")) == "different"


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELECT x AS a, sum(y) b FROM t GROUP BY x ORDER BY SUM(y), x", Ordering((1, 0))),
        ("SELECT * FROM t ORDER BY 2 DESC, t.a LIMIT 5", Ordering((1, 0), limit=5)),
        ("SELECT a, b FROM t UNION ALL SELECT c, d FROM u ORDER BY b", Ordering((1,))),
        ("SELECT * FROM (SELECT a, b FROM t ORDER BY a LIMIT 5)", Ordering()),
        ("not ( sql", Ordering()),
    ],
)
def test_ordering(sql, expected):
    assert ordering_of(sql, ["a", "b"]) == expected
